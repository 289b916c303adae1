"""Fuse multi-exposure and multi-focus images, score the results and compare methods."""
