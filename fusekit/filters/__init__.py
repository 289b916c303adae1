"""Filters that every plugin shares."""
