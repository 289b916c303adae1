"""Device, precision, tiling, weights and training for torch plugins.

Only `fusekit.nn.fuser`, `fusekit.nn.weights` and `fusekit.nn.training.command` are free of torch.
Import the other modules where they are used.
"""
