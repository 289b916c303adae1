"""Methods of our own: `refine` for exposure and `layered` for focus."""
