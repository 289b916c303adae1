"""How the network of `layered` is trained."""
