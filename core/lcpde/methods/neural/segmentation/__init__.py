"""Networks that predict a level-set function φ, positive on the objects."""
