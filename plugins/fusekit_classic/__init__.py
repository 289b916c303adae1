"""Training-free fusion methods."""
