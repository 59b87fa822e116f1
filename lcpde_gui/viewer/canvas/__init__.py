"""The image panes and their camera."""
