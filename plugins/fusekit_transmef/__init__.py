"""TransMEF: a transformer and CNN autoencoder for multi-exposure fusion."""
