"""Image containers, axes, regions, and dtype and colour conversion."""
