"""Score the network in training on a data set, by a run of its weights as a method."""

from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fusekit.errors import FusekitError
from fusekit.harness.datasets import load_dataset
from fusekit.harness.plan import make_plan
from fusekit.harness.run import run
from fusekit.nn.data import Data
from fusekit.nn.fuser import forget_networks
from fusekit.nn.training.benchmarks import benchmarks_among, thumbnails_of
from fusekit.nn.training.recipe import BaseRecipe
from fusekit.results.results import COSTS
from fusekit.typing import Device


class Validation:
    """A data set and its metrics, of which the first decides which weights are kept.

    Without `metrics`, they are those that rank the methods in a run on that data set.
    """

    def __init__(
        self, recipe: BaseRecipe[Any], dataset: Data, metrics: Sequence[Any], device: Device
    ) -> None:
        self._recipe, self._device = recipe, device
        self._dataset = load_dataset(dataset)
        plan = make_plan(recipe.method(Path("weights.safetensors")), self._dataset, metrics=metrics)
        self._task = plan.task.name
        self._metrics = [each for each in plan.metrics if each.name in plan.ranked_by]

    @property
    def settings(self) -> list[str]:
        return [self._dataset.name, *(each.name for each in self._metrics)]

    def benchmarks(self) -> set[str]:
        return benchmarks_among(self._dataset, thumbnails_of)

    def cost(self, figures: dict[str, float]) -> float:
        """Return what should be lowest."""
        return COSTS[self._metrics[0].better](figures[self._metrics[0].name])

    def scores(self, save: Callable[[Path], None], limit: int | None = None) -> dict[str, float]:
        """Return each metric's mean for the weights that `save` writes."""
        with TemporaryDirectory() as folder:
            save(weights := Path(folder, "weights.safetensors"))
            results = run(
                {self._recipe.name: self._recipe.method(weights)},
                self._dataset,
                metrics=self._metrics,
                task=self._task,
                limit=limit,
                device=self._device,
            )
        forget_networks()
        if results.failures:
            raise FusekitError(f"The validation on {self._dataset.name} failed.")
        means = results.summary[self._recipe.name]
        return {each.name: means[each.name] for each in self._metrics}
