"""The network's layers and wiring, which its torch form and its compiled form share."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

from fusekit_originals.layered.clues import FEATURES, TERMS

Maps = TypeVar("Maps", bound=Any)

WIDTHS = (32, 32, 48, 64)
"""Channels at a half, a quarter, an eighth and a sixteenth of the frames' size."""


class Level(NamedTuple):
    """A 2×2 step down, residual convolutions of these sides, and a 2×2 step back up."""

    number: int
    inputs: int
    width: int
    outputs: int
    blocks: dict[str, tuple[int, ...]]


def levels() -> Iterator[Level]:
    for number, width in enumerate(WIDTHS):
        # A 3×3 kernel costs most at the finest level, so there it alternates with a 1×1.
        blocks: dict[str, tuple[int, ...]] = {f"encode{number}": (3, 3) if number else (1, 3)}
        if number < len(WIDTHS) - 1:
            blocks[f"decode{number}"] = (3,) if number else (3, 1)
        yield Level(
            number, (FEATURES, *WIDTHS)[number], width, (TERMS + 1, *WIDTHS)[number], blocks
        )


def run(layers: Mapping[str, Callable[[Maps], Maps]], maps: Maps) -> Maps:
    """Pass features through the layers, and return each term's weight, then the focus logit."""
    skipped = []
    for level in range(len(WIDTHS)):
        maps = layers[f"encode{level}"](layers[f"down{level}"](maps))
        skipped.append(maps)
    for level in reversed(range(len(WIDTHS) - 1)):
        maps = layers[f"decode{level}"](skipped[level] + layers[f"up{level + 1}"](maps))
    return layers["up0"](maps)
