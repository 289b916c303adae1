"""Cut work into pieces whose temporaries stay in the cache."""

_BAND_PIXELS = 96 * 256


def spans(length: int, longest: int) -> list[slice]:
    """Cover ``range(length)`` with slices of one length, and a shorter last one."""
    return [slice(start, min(start + longest, length)) for start in range(0, length, longest)]


def bands(shape: tuple[int, ...], pixels: int = _BAND_PIXELS) -> list[slice]:
    """Cover the rows of an H×W image with bands of about this many pixels."""
    return spans(shape[0], max(pixels // shape[1], 1))
