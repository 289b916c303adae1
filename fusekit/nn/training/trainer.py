"""The training loop."""

import logging
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count, islice
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from fusekit.dataset import Dataset
from fusekit.errors import FusekitError, InputError
from fusekit.files import atomic_path
from fusekit.nn.data import Data
from fusekit.nn.device import autocast, inference, place
from fusekit.nn.training.feeds import Feed
from fusekit.nn.training.plots import save_history, save_pictures
from fusekit.nn.training.process_group import ProcessGroup, join_process_group
from fusekit.nn.training.random_stream import RandomStream, derive_seed
from fusekit.nn.training.recipe import BaseRecipe, as_json
from fusekit.nn.training.validation import Validation
from fusekit.nn.weights import load_checkpoint, save_weights
from fusekit.spans import keep_freed_memory
from fusekit.threads import thread_count
from fusekit.throttle import Throttle
from fusekit.typing import Device, Precision
from fusekit.weights_header import benchmarks_behind

Draws: TypeAlias = list[tuple[int, int]]
"""The index and the seed of each item of a batch."""

CHECKPOINT_VERSION = 1

_SECONDS_BETWEEN_CHECKPOINTS = 60
_ORDER, _EXAMPLES, _DROPOUT, _VALIDATION, _ITEMS = range(5)  # Streams of random numbers.

log = logging.getLogger(__name__)


def train(
    recipe: BaseRecipe[Any],
    data: Data | Sequence[Data],
    out: str | os.PathLike[str],
    device: Device = "auto",
    *,
    validate: Data | None = None,
    metrics: Sequence[Any] = (),
    as_photos: bool = False,
    code: str | None = None,
) -> Path:
    """Train, or resume the training in `out`, and return the file of the best weights.

    The arguments are the options of ``fusekit train``. `code` stands for the recipe's source: a
    training that began with another is not resumed.
    """
    if metrics and validate is None:
        raise InputError("A metric needs a data set to score. Name one with --validate.")
    feed = recipe.feed([data] if isinstance(data, Dataset | str | os.PathLike) else data, as_photos)
    with join_process_group(device) as processes:
        validation = None
        if validate is not None and processes.is_main:
            metrics = [metrics] if isinstance(metrics, str) else metrics
            validation = Validation(recipe, validate, metrics, device)
        trainer = Trainer(recipe, feed, Path(out), processes, validation, code)
        trainer.resume()
        trainer.run()
    return trainer.weights_file


class Trainer:
    """One training. All its randomness follows from the seed and the step."""

    def __init__(
        self,
        recipe: BaseRecipe[Any],
        feed: Feed,
        out: Path,
        processes: ProcessGroup,
        validation: Validation | None = None,
        code: str | None = None,
    ) -> None:
        self.recipe, self.out, self.processes, self.validation = recipe, out, processes, validation
        self.weights_file, self.checkpoint_file = out / "weights.safetensors", out / "checkpoint.pt"
        self.feed = feed
        self.training, self.held_out = feed.split(recipe.holdout)
        self.settings = {**recipe.settings, "data": feed.fingerprint, "code": code}
        self.settings["validation"] = validation.settings if validation else None
        self.trained_on: list[str] = []
        self.steps = recipe.steps or math.ceil(recipe.epochs * len(self.training) / recipe.batch)
        self.share = processes.share_of(recipe.batch)
        self.step = 0
        self.history: list[dict[str, float]] = []
        self.recent_loss = torch.zeros((), device=processes.device)

        torch.manual_seed(recipe.seed)
        self.network = place(recipe.start_network(), processes.device)
        self.optimizer = recipe.build_optimizer(self.network)
        precisions: dict[str, Precision] = {
            "cuda": recipe.gpu_precision,
            "cpu": recipe.cpu_precision,
        }
        self.precision = precisions.get(processes.device.type, "float32")
        self.scaler = torch.amp.GradScaler(enabled=self.precision == "float16")

    def run(self) -> None:
        torch.backends.cudnn.benchmark = True
        keep_freed_memory()
        network = self.processes.averaging_gradients(self.network)
        interval = math.ceil(self.steps / self.recipe.validations)
        checkpoints = Throttle(_SECONDS_BETWEEN_CHECKPOINTS)
        for tensors in self._load(self.training, self._remaining_batches()):
            self._learn(network, tensors)
            validates = self.step % interval == 0 or self.step == self.steps
            if self.processes.is_main and validates:
                self._validate()
            if checkpoints.is_due() or validates:
                self._save_checkpoint()

    def resume(self) -> None:
        """Go on from the folder's checkpoint, or else write the first."""
        saved: Any = self.processes.broadcast(self._saved() if self.processes.is_main else None)
        if saved:
            self.network.load_state_dict(saved["network"])
            self.optimizer.load_state_dict(saved["optimizer"])
            if saved["scaler"]:
                self.scaler.load_state_dict(saved["scaler"])
            self.step, self.history = saved["step"], saved["history"]
            self.recent_loss += saved["recent_loss"]
            log.info("Resuming after step %d of %d.", self.step, self.steps)
        if not self.processes.is_main:
            return
        self.trained_on = saved["trained_on"] if "trained_on" in saved else self._benchmarks()
        if self.trained_on:
            names = ", ".join(self.trained_on)
            log.info("Scenes of %s train or pick these weights. Tables will say so.", names)
        if self.validation and not saved:  # A broken metric shows now, and not in an hour.
            self.validation.scores(self._save_weights, limit=1)
        self._save_checkpoint()

    def _saved(self) -> dict[str, Any]:
        saved = load_checkpoint(self.checkpoint_file) if self.checkpoint_file.exists() else None
        if saved is not None and saved.get("format") != CHECKPOINT_VERSION:
            raise InputError(f"{self.checkpoint_file} is not a checkpoint of this fusekit.")
        if saved is None or (saved["step"] == 0 and not self.weights_file.exists()):
            if self.weights_file.exists():
                raise InputError(f"{self.weights_file} would be replaced. Choose another folder.")
            return {}
        earlier = {"validation": None, **as_json(saved["settings"])}
        if changed := [key for key, was in earlier.items() if self.settings.get(key) != was]:
            raise InputError(
                f"{self.out} holds a training with other settings: {', '.join(changed)}. "
                "Repeat its command to resume it, or choose another folder with --out."
            )
        return saved

    def _benchmarks(self) -> list[str]:
        """Scenes that pick the weights count too, and so do those behind weights to start from."""
        picking = self.validation.benchmarks() if self.validation else set()
        inherited = benchmarks_behind(self.recipe.settings.values())
        return sorted({*self.feed.benchmarks(), *picking, *inherited})

    def _save_weights(self, path: Path, figures: dict[str, float] | None = None) -> None:
        about = {"recipe": self.settings, "step": self.step, "figures": figures}
        save_weights(path, self.network, self.recipe.name, {**about, "trained_on": self.trained_on})

    def _save_checkpoint(self) -> None:
        if not self.processes.is_main:
            return
        state = {
            "format": CHECKPOINT_VERSION,
            "settings": self.settings,
            "trained_on": self.trained_on,
            "step": self.step,
            "history": self.history,
            "recent_loss": float(self.recent_loss),
            "network": self.network.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "scaler": self.scaler.state_dict(),
        }
        with atomic_path(self.checkpoint_file) as draft:
            torch.save(state, draft)

    def _remaining_batches(self) -> Iterator[Draws]:
        """Yield this process's part of each batch, from one shuffled epoch after another."""
        recipe, total = self.recipe, len(self.training)
        first_epoch, used = divmod(self.step * recipe.batch, total)
        epochs = (
            np.random.default_rng([recipe.seed, _ORDER, epoch]).permutation(total).tolist()
            for epoch in count(first_epoch)
        )
        order = islice(chain.from_iterable(epochs), used, None)
        for step in range(self.step, self.steps):
            yield _draws(islice(order, recipe.batch), recipe.seed, _ITEMS, step)[self.share]

    def _load(self, feed: Feed, batches: Iterable[Draws]) -> Iterator[dict[str, Tensor]]:
        on_gpu = self.processes.device.type == "cuda"
        # A CPU decodes between its steps. A GPU is fed by other processes, so that it never waits.
        workers = min(thread_count(), 4) if on_gpu and feed is self.training else 0
        loader: DataLoader[dict[str, Tensor]] = DataLoader(
            feed,  # type: ignore[arg-type]
            batch_sampler=batches,
            num_workers=workers,
            multiprocessing_context="spawn" if workers else None,
            pin_memory=on_gpu,
        )
        for batch in loader:
            yield {key: batch[key].to(self.processes.device, non_blocking=True) for key in batch}

    def _learn(self, network: torch.nn.Module, tensors: dict[str, Tensor]) -> None:
        recipe, device = self.recipe, self.processes.device
        random = RandomStream(
            derive_seed(recipe.seed, _EXAMPLES, self.step), recipe.batch, device, self.share
        )
        examples = recipe.batch_of(tensors, random)
        _seed_dropout(derive_seed(recipe.seed, _DROPOUT, self.step, self.processes.rank), device)
        with autocast(device, self.precision):
            outputs = network(examples.inputs)
        recipe.check_outputs(outputs, examples)
        loss = recipe.loss(outputs.float(), examples).mean()

        self.optimizer.zero_grad()
        self.scaler.scale(loss).backward()
        if recipe.clip:
            self.scaler.unscale_(self.optimizer)
            torch.nn.utils.clip_grad_norm_(network.parameters(), recipe.clip)
        for group in self.optimizer.param_groups:
            group["lr"] = recipe.rate_at(self.step, self.steps)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.recent_loss += loss.detach()
        self.step += 1

    def _validate(self) -> None:
        outputs, examples = self._run_held_out()
        loss = float(self.recipe.loss(outputs, examples).mean())
        if not math.isfinite(loss):
            raise FusekitError(f"The training diverged by step {self.step}. Lower the rate.")
        since = self.step - (self.history[-1]["step"] if self.history else 0)
        figures = {
            "training_loss": float(self.recent_loss) / since,
            "validation_loss": loss,
            **self.recipe.figures(outputs, examples),
            **(self.validation.scores(self._save_weights) if self.validation else {}),
        }
        self.recent_loss.zero_()
        costs = [self._cost(each) for each in (*self.history, figures)]
        if costs.index(min(costs)) == len(self.history):
            self._save_weights(self.weights_file, figures)
        self.history.append({"step": self.step, **figures})
        save_history(self.out, self.history)
        if pictures := self.recipe.pictures(outputs, examples):
            save_pictures(self.out / "pictures" / f"step-{self.step:07d}.png", pictures)
        listing = ", ".join(f"{name} {value:.4g}" for name, value in figures.items())
        log.info("Step %d of %d: %s", self.step, self.steps, listing)

    def _cost(self, figures: dict[str, float]) -> tuple[float, float]:
        """Rank by the validation's first metric. The loss breaks ties, and stands in for NaN."""
        cost = self.validation.cost(figures) if self.validation else 0
        return math.inf if math.isnan(cost) else cost, figures["validation_loss"]

    def _run_held_out(self) -> tuple[Tensor, Any]:
        """Run the same examples every time, in float32, as users will."""
        recipe, device = self.recipe, self.processes.device
        total = self.held_out.validation_count
        draws = _draws((index % len(self.held_out) for index in range(total)), _VALIDATION)
        (tensors,) = self._load(self.held_out, [draws])
        examples = recipe.batch_of(tensors, RandomStream(derive_seed(_VALIDATION), total, device))
        self.network.eval()
        with inference(device):
            outputs = torch.cat([self.network(x) for x in examples.inputs.split(recipe.batch)])
        self.network.train()
        return outputs, examples


def _draws(indices: Iterable[int], *keys: int) -> Draws:
    return [(index, derive_seed(*keys, place)) for place, index in enumerate(indices)]


def _seed_dropout(seed: int, device: torch.device) -> None:
    # torch.manual_seed would record a stack trace for every kind of device, at every step.
    module = torch.default_generator if device.type == "cpu" else getattr(torch, device.type)
    module.manual_seed(seed)
