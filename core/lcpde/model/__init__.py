"""The `Model` base class, its capabilities, tiled inference and serialization."""
