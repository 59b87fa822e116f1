"""Widgets that draw charts and coefficient heatmaps."""
