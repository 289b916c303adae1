"""Focus stacking that undoes the spread of a blurred foreground."""
