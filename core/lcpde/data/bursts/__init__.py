"""Training pairs from repeated frames of a static field of view."""
