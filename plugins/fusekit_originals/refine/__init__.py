"""`refine`: exposure fusion that solves for the picture which MEF-SSIM asks for."""

from fusekit_originals.refine.fuser import Refine

__all__ = ["Refine"]
