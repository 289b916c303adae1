"""One stack to one image: load, decide, correct, apply the method, save."""
