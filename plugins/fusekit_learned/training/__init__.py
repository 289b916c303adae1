"""Recipes for the two networks whose authors' weights cannot be fetched."""
