"""The training loop."""

import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from fusekit.errors import FusekitError, InputError
from fusekit.files import atomic_path
from fusekit.nn.device import autocast, inference, place
from fusekit.nn.training.photos import Photos
from fusekit.nn.training.plots import save_history, save_pictures
from fusekit.nn.training.process_group import ProcessGroup, join_process_group
from fusekit.nn.training.random_stream import RandomStream, derive_seed
from fusekit.nn.training.recipe import Examples, Recipe
from fusekit.nn.weights import load_checkpoint, save_weights
from fusekit.threads import thread_count
from fusekit.throttle import Throttle
from fusekit.typing import Device, Precision

CHECKPOINT_VERSION = 1

_MOST_VALIDATION_PHOTOS = 256
_SECONDS_BETWEEN_CHECKPOINTS = 60
_ORDER, _EXAMPLES, _DROPOUT, _VALIDATION = range(4)  # Independent streams of random numbers.

log = logging.getLogger(__name__)


def train(recipe: Recipe, data: Sequence[Path], out: Path, device: Device = "auto") -> Path:
    """Train, or resume the training in `out`, and return the file of the best weights."""
    photos = Photos.find(data, recipe.size, recipe.color)
    with join_process_group(device) as processes:
        trainer = Trainer(recipe, photos, out, processes)
        trainer.resume()
        trainer.run()
    return trainer.weights_file


class Trainer:
    """One training. All its randomness follows from the seed and the step."""

    def __init__(self, recipe: Recipe, photos: Photos, out: Path, processes: ProcessGroup) -> None:
        self.recipe, self.out, self.processes = recipe, out, processes
        self.weights_file, self.checkpoint_file = out / "weights.safetensors", out / "checkpoint.pt"
        self.photos, self.held_out = photos.split(recipe.holdout)
        self.settings = {**asdict(recipe), "data": photos.fingerprint}
        self.steps = recipe.steps or math.ceil(recipe.epochs * len(self.photos) / recipe.batch)
        self.share = processes.share_of(recipe.batch)
        self.step = 0
        self.history: list[dict[str, float]] = []
        self.recent_loss = torch.zeros((), device=processes.device)

        torch.manual_seed(recipe.seed)
        self.network = place(recipe.build_network(), processes.device)
        self.optimizer = recipe.build_optimizer(self.network)
        precisions: dict[str, Precision] = {
            "cuda": recipe.gpu_precision,
            "cpu": recipe.cpu_precision,
        }
        self.precision = precisions.get(processes.device.type, "float32")
        self.scaler = torch.amp.GradScaler(enabled=self.precision == "float16")

    def run(self) -> None:
        torch.backends.cudnn.benchmark = True
        network = self.processes.averaging_gradients(self.network)
        interval = math.ceil(self.steps / self.recipe.validations)
        checkpoints = Throttle(_SECONDS_BETWEEN_CHECKPOINTS)
        for photos in self._load(self.photos, self._remaining_batches()):
            self._learn(network, photos)
            validates = self.step % interval == 0 or self.step == self.steps
            if self.processes.is_main and validates:
                self._validate()
            if checkpoints.is_due() or validates:
                self._save_checkpoint()

    def resume(self) -> None:
        found = self.processes.is_main and self.checkpoint_file.exists()
        saved: Any = self.processes.broadcast(
            load_checkpoint(self.checkpoint_file) if found else None
        )
        if saved is None:
            if self.processes.is_main and self.weights_file.exists():
                raise InputError(f"{self.weights_file} would be replaced. Choose another folder.")
            self._save_checkpoint()
            return
        if saved.get("format") != CHECKPOINT_VERSION:
            raise InputError(f"{self.checkpoint_file} is not a checkpoint of this fusekit.")
        if changed := [
            key for key, was in saved["settings"].items() if self.settings.get(key) != was
        ]:
            raise InputError(
                f"{self.out} holds a training with other settings: {', '.join(changed)}. "
                "Repeat its command to resume it, or choose another folder."
            )
        self.network.load_state_dict(saved["network"])
        self.optimizer.load_state_dict(saved["optimizer"])
        if saved["scaler"]:
            self.scaler.load_state_dict(saved["scaler"])
        self.step, self.history = saved["step"], saved["history"]
        self.recent_loss += saved["recent_loss"]
        log.info("Resuming after step %d of %d.", self.step, self.steps)

    def _save_checkpoint(self) -> None:
        if not self.processes.is_main:
            return
        state = {
            "format": CHECKPOINT_VERSION,
            "settings": self.settings,
            "step": self.step,
            "history": self.history,
            "recent_loss": float(self.recent_loss),
            "network": self.network.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "scaler": self.scaler.state_dict(),
        }
        with atomic_path(self.checkpoint_file) as draft:
            torch.save(state, draft)

    def _remaining_batches(self) -> Iterator[list[int]]:
        """Yield this process's part of each batch, from one shuffled epoch after another."""
        recipe, total = self.recipe, len(self.photos)
        first_epoch, used = divmod(self.step * recipe.batch, total)
        epochs = (
            np.random.default_rng([recipe.seed, _ORDER, epoch]).permutation(total).tolist()
            for epoch in count(first_epoch)
        )
        order = islice(chain.from_iterable(epochs), used, None)
        for _ in range(self.step, self.steps):
            yield list(islice(order, recipe.batch))[self.share]

    def _load(self, photos: Photos, batches: Iterable[list[int]]) -> Iterator[Tensor]:
        on_gpu = self.processes.device.type == "cuda"
        # A CPU decodes between its steps. A GPU is fed by other processes, so that it never waits.
        workers = min(thread_count(), 4) if on_gpu and photos is self.photos else 0
        loader: DataLoader[Tensor] = DataLoader(
            photos,  # type: ignore[arg-type]
            batch_sampler=batches,
            num_workers=workers,
            multiprocessing_context="spawn" if workers else None,
            pin_memory=on_gpu,
        )
        return (batch.to(self.processes.device, non_blocking=True) / 255 for batch in loader)

    def _learn(self, network: torch.nn.Module, photos: Tensor) -> None:
        recipe, device = self.recipe, self.processes.device
        random = RandomStream(
            derive_seed(recipe.seed, _EXAMPLES, self.step), recipe.batch, device, self.share
        )
        examples = recipe.examples(photos, random)
        _seed_dropout(derive_seed(recipe.seed, _DROPOUT, self.step, self.processes.rank), device)
        with autocast(device, self.precision):
            outputs = network(examples.inputs)
        loss = recipe.loss(outputs.float(), examples)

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
        loss = float(self.recipe.loss(outputs, examples))
        if not math.isfinite(loss):
            raise FusekitError(f"The training diverged by step {self.step}. Lower the rate.")
        since = self.step - (self.history[-1]["step"] if self.history else 0)
        figures = {
            "training_loss": float(self.recent_loss) / since,
            "validation_loss": loss,
            **self.recipe.figures(outputs, examples),
        }
        self.recent_loss.zero_()
        if all(loss < earlier["validation_loss"] for earlier in self.history):
            about = {"recipe": self.settings, "step": self.step, "figures": figures}
            save_weights(self.weights_file, self.network, self.recipe.name, about)
        self.history.append({"step": self.step, **figures})
        save_history(self.out, self.history)
        pictures = self.recipe.pictures(outputs, examples)
        save_pictures(self.out / "pictures" / f"step-{self.step:07d}.png", pictures)
        listing = ", ".join(f"{name} {value:.4g}" for name, value in figures.items())
        log.info("Step %d of %d: %s", self.step, self.steps, listing)

    def _run_held_out(self) -> tuple[Tensor, Examples]:
        """Run the same examples every time, in float32, as users will."""
        recipe, device = self.recipe, self.processes.device
        total = min(len(self.held_out), _MOST_VALIDATION_PHOTOS)
        (photos,) = self._load(self.held_out, [list(range(total))])
        examples = recipe.examples(photos, RandomStream(derive_seed(_VALIDATION), total, device))
        self.network.eval()
        with inference(device):
            outputs = torch.cat([self.network(x) for x in examples.inputs.split(recipe.batch)])
        self.network.train()
        return outputs, examples


def _seed_dropout(seed: int, device: torch.device) -> None:
    # torch.manual_seed would record a stack trace for every kind of device, at every step.
    module = torch.default_generator if device.type == "cpu" else getattr(torch, device.type)
    module.manual_seed(seed)
