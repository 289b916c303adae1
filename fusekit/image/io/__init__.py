"""Image files: codecs, colour profiles, tags, white level and writing."""
