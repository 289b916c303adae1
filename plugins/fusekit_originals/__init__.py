"""This project's own methods: `refine` for exposure and `layered` for focus."""
