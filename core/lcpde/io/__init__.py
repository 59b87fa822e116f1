"""Reading, writing and discovery of images and stacks, with their metadata."""
