"""The networks. These modules import torch, so the methods import them on first use."""
