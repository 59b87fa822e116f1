"""Consistency checks of training pairs."""
