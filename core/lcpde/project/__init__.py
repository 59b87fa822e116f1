"""The project file, which stores pairs, their split, runs and models."""
