"""The adversarial regularizer of Lunz, Öktem and Schönlieb, NeurIPS 2018."""
