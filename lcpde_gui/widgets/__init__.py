"""Reusable widgets that depend on no state object or controller."""
