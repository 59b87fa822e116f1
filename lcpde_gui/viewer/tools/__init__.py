"""Interactive tools and commands of the viewer."""
