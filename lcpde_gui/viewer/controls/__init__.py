"""The controls around the image panes."""
