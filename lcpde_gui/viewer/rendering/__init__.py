"""Rendering of viewer frames on worker threads."""
