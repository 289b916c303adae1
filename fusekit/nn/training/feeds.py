"""What the trainer draws its batches from: photographs or stacks, behind one interface."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor

from fusekit.harness.keys import content_key
from fusekit.nn.data import Stacks
from fusekit.nn.training.benchmarks import benchmarks_among, thumbnails_of
from fusekit.nn.training.photos import Photos

_MOST_VALIDATION_PHOTOS = 256
_VALIDATION_STACKS = 64  # A few scenes give several crops each.


class Feed(ABC):
    """Named items. `torch.utils.data.DataLoader` asks for each by its index and a seed."""

    @property
    @abstractmethod
    def contents(self) -> Sequence[tuple[str, object]]:
        """Each item's name, and something that changes with the item."""

    @property
    @abstractmethod
    def validation_count(self) -> int:
        """How many items to draw, if these are the ones held out."""

    @abstractmethod
    def subset(self, indices: Sequence[int]) -> Self: ...

    @abstractmethod
    def benchmarks(self) -> set[str]:
        """Return the installed data sets whose scenes are among the items."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitem__(self, index_and_seed: tuple[int, int]) -> dict[str, Tensor]: ...

    @property
    def fingerprint(self) -> str:
        return _digest(repr(list(self.contents)))

    def split(self, holdout: float) -> tuple[Self, Self]:
        """Return the training and validation parts, which depend on the names alone."""
        digests = [_digest(name) for name, _ in self.contents]
        shuffled = sorted(range(len(self)), key=digests.__getitem__)
        held = max(round(holdout * len(self)), 1)
        return self.subset(shuffled[held:]), self.subset(shuffled[:held])


@dataclass(frozen=True)
class PhotoFeed(Feed):
    """Gives ``"photos"``, in uint8."""

    photos: Photos

    @property
    def contents(self) -> Sequence[tuple[str, object]]:
        return [(photo.name, photo.size) for photo in self.photos.entries]

    @property
    def validation_count(self) -> int:
        return min(len(self), _MOST_VALIDATION_PHOTOS)

    def subset(self, indices: Sequence[int]) -> Self:
        return replace(self, photos=self.photos.subset(indices))

    def benchmarks(self) -> set[str]:
        return benchmarks_among(range(len(self)), lambda index: [self.photos.thumbnail(index)])

    def __len__(self) -> int:
        return len(self.photos)

    def __getitem__(self, index_and_seed: tuple[int, int]) -> dict[str, Tensor]:
        return {"photos": torch.from_numpy(self.photos[index_and_seed[0]])}


@dataclass(frozen=True)
class StackFeed(Feed):
    """Gives the items of `Stacks`, and their truth only if it is to be used."""

    stacks: Stacks
    with_truth: bool

    @cached_property
    def contents(self) -> Sequence[tuple[str, object]]:
        if self.stacks.simulate:
            return PhotoFeed(self.stacks.photos).contents
        return [(scene.name, list(map(_mark, scene.sources))) for scene in self.stacks.scenes]

    @property
    def validation_count(self) -> int:
        return _VALIDATION_STACKS

    def subset(self, indices: Sequence[int]) -> Self:
        return replace(self, stacks=self.stacks.subset(indices))

    def benchmarks(self) -> set[str]:
        simulated = PhotoFeed(self.stacks.photos).benchmarks()
        return simulated | benchmarks_among(self.stacks.scenes, thumbnails_of)

    def __len__(self) -> int:
        return len(self.stacks)

    def __getitem__(self, index_and_seed: tuple[int, int]) -> dict[str, Tensor]:
        item = self.stacks.draw(*index_and_seed)
        if not self.stacks.has_roles:  # Users' files come in any order.
            order = np.random.default_rng(index_and_seed[::-1]).permutation(len(item["sources"]))
            item["sources"] = item["sources"][order]
        return item if self.with_truth else {"sources": item["sources"]}


def _mark(source: Path | np.ndarray) -> object:
    return source.stat().st_size if isinstance(source, Path) else content_key(source)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()
