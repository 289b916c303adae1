"""Every score of a run, held in arrays so that many scenes take little memory."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from fusekit.results.records import STATUSES, Score, Status

Key: TypeAlias = tuple[str, str, str]
"""A method, a scene and a metric."""


class Scores(Mapping[Key, Score]):
    """The score of each method, scene and metric. One that was never set is ``not_run``.

    Attributes
    ----------
    numbers
        The values as a methods × scenes × metrics array, NaN where there is none.
    errors
        Why each failed score failed.
    """

    def __init__(self, methods: Iterable[str], scenes: Iterable[str], metrics: Iterable[str]):
        self._axes = [
            {name: place for place, name in enumerate(names)}
            for names in (methods, scenes, metrics)
        ]
        self.numbers = np.full([len(axis) for axis in self._axes], np.nan)
        self.errors: dict[Key, str] = {}
        self._statuses = np.full(self.numbers.shape, STATUSES.index("not_run"), np.uint8)

    def having(self, status: Status) -> NDArray[np.bool_]:
        """Return a mask for `numbers`."""
        return self._statuses == STATUSES.index(status)

    def __setitem__(self, key: Key, score: Score) -> None:
        place = self._place(key)
        self.numbers[place], self._statuses[place] = score.value, STATUSES.index(score.status)
        self.errors.pop(key, None)
        if score.status == "failed":
            self.errors[key] = score.error

    def __getitem__(self, key: Key) -> Score:
        place = self._place(key)
        status = STATUSES[self._statuses.item(place)]
        if status == "ok":
            return Score(status, self.numbers.item(place))
        return Score(status, error=self.errors.get(key, ""))

    def __iter__(self) -> Iterator[Key]:
        methods, scenes, metrics = self._axes
        return ((method, scene, id_) for scene, method, id_ in product(scenes, methods, metrics))

    def __len__(self) -> int:
        return self.numbers.size

    def _place(self, key: Key) -> tuple[int, int, int]:
        methods, scenes, metrics = self._axes
        return methods[key[0]], scenes[key[1]], metrics[key[2]]
