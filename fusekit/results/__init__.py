"""A run folder: its layout, its store, and the `Results` that are read from it."""
