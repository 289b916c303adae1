"""Tell the infrared source from the visible one, by the words of their paths."""

import re
from collections import Counter
from collections.abc import Sequence

from fusekit_datasets import names


def own_bands(labels: Sequence[str]) -> list[set[str]]:
    """Return the bands that each of two paths names more often than the other does.

    So a word of a folder that holds both, such as ``ir_vis/``, tells nothing.
    """
    first, second = map(_named_bands, labels)
    return [set(first - second), set(second - first)]


def _named_bands(label: str) -> Counter[str]:
    words = [word.casefold() for word in names.WORD.findall(re.sub(r"[\\/]", " ", label))]
    bands = [names.INFRARED[word] for word in words if word in names.INFRARED]
    return Counter("visible" if place else "infrared" for place in bands)
