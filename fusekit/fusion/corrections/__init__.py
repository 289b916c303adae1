"""What is done to frames before a method sees them."""
