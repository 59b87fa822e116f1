"""Utilities that do not depend on images or models."""
