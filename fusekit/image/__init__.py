"""Images: their checks, sample types, colour and files."""
