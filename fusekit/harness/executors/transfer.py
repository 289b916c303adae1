"""Carry a job and its files to a machine that shares no disk with ours, and its pictures back."""

import importlib
import pickle
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from shutil import rmtree
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, TypeAlias

from fusekit.errors import PluginError
from fusekit.files import DRAFT, atomic_path
from fusekit.harness.jobs import Job, JobRunner
from fusekit.harness.keys import digest, package_key, package_of
from fusekit.plugin_host.faults import describe_error
from fusekit.plugin_host.metrics import FileMetric
from fusekit.results import layout
from fusekit.results.records import Outcome

Files: TypeAlias = dict[str, bytes]
"""Contents by relative path."""


class RemoteJob(NamedTuple):
    """A pickled job, and what the worker must know to run it as this machine would.

    Attributes
    ----------
    run
        Tells one run's jobs from another's.
    packages
        The key of each package whose code decides the result.
    """

    run: str
    job: bytes
    packages: dict[str, str]
    timeout: float


def packages_of(job: Job) -> dict[str, str]:
    code: list[Any] = [
        Job,
        *(each.formula for each in job.metrics if not isinstance(each, FileMetric)),
    ]
    code += filter(None, [job.fuser and type(job.fuser), job.suite.preprocess])
    names = {name for name in map(package_of, code) if name and name != "__main__"}
    return {name: package_key(name) for name in names}


def option_paths(job: Job) -> dict[str, Path]:
    """Return the method's options that name a file or folder, such as its weights."""
    options = job.fuser.options if job.fuser else {}
    return {name: value for name, value in options.items() if isinstance(value, Path)}


def input_paths(job: Job) -> list[Path]:
    scene = job.scene
    inputs = (*scene.sources, scene.truth, scene.focus_map, job.given)
    return [each for each in inputs if isinstance(each, Path)]


def pack(path: Path) -> Files:
    """Read a file or a folder, under the name by which the worker will look for it."""
    if path.is_dir():
        return {f"{_alias(path)}/{name}": data for name, data in _read(path).items()}
    return {_alias(path): path.read_bytes()}


def pack_saved(job: Job) -> Files:
    """Read the pictures that a job which only scores takes from the run folder."""
    if job.makes_image or not job.folder:
        return {}
    paths = layout.picture_paths(Path(), job.method, job.scene.name)
    present = (path for path in paths if (job.folder / path).exists())
    return {path.as_posix(): (job.folder / path).read_bytes() for path in present}


def unpack(files: Files, folder: Path) -> None:
    for name, data in files.items():
        with atomic_path(folder / name) as draft:
            draft.write_bytes(data)


def unpack_pictures(files: Files, job: Job) -> None:
    """Put what a worker made into the run folder. A scene's sources appear whole or not at all."""
    if not job.folder or not files:
        return
    with TemporaryDirectory(prefix=DRAFT, dir=job.folder) as drafts:
        unpack(files, Path(drafts))
        made = layout.picture_paths(Path(), job.method, job.scene.name)
        for path in (layout.sources_folder(Path(), job.scene.name), *made):
            if (draft := drafts / path).exists():
                (job.folder / path).parent.mkdir(parents=True, exist_ok=True)
                draft.replace(job.folder / path)


def run_remote_job(
    remote: RemoteJob, scratch: str, options: list[Files], inputs: list[Files], saved: Files
) -> tuple[Outcome, Files]:
    """Run a job on a worker, and return its outcome with the files that it wrote."""
    _require_same_code(remote.packages)
    job = pickle.loads(remote.job)
    if getattr(_local, "run", None) != remote.run:
        _local.run, _local.workspace = remote.run, _Workspace(scratch)
    try:
        return _local.workspace.run(job, options, inputs, saved, remote.timeout)
    except TimeoutError:
        _local.run = None  # A thread cannot be stopped, so later jobs get another.
        return job.timed_out(remote.timeout), {}
    except OSError as error:
        return job.failed(describe_error(error)), {}


_local = threading.local()


class _Workspace:
    """One worker thread's runner and scratch folder, for the length of a run."""

    def __init__(self, scratch: str) -> None:
        self._runner, self._thread = JobRunner(), ThreadPoolExecutor(1)
        self._scratch = TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True)

    def run(
        self, job: Job, options: list[Files], inputs: list[Files], saved: Files, timeout: float
    ) -> tuple[Outcome, Files]:
        kept, passing = Path(self._scratch.name, "options"), Path(self._scratch.name, "job")
        for files in options:  # Written once, so that a network is loaded once.
            unpack({name: data for name, data in files.items() if not (kept / name).exists()}, kept)
        try:
            for files in inputs:
                unpack(files, passing)
            unpack(saved, passing / "run")
            moved = _moved(job, kept, passing)
            outcome = self._thread.submit(self._runner, moved).result(timeout)
            made = _read(passing / "run")
            return outcome, {name: data for name, data in made.items() if name not in saved}
        finally:
            rmtree(passing, ignore_errors=True)


def _moved(job: Job, kept: Path, passing: Path) -> Job:
    def move(source: Any) -> Any:
        return passing / _alias(source) if isinstance(source, Path) else source

    scene = job.scene
    options: dict[str, Any] = {key: kept / _alias(path) for key, path in option_paths(job).items()}
    return replace(
        job,
        scene=replace(
            scene,
            sources=list(map(move, scene.sources)),
            truth=move(scene.truth),
            focus_map=move(scene.focus_map),
        ),
        fuser=job.fuser and replace(job.fuser, **options),
        given=move(job.given),
        folder=job.folder and passing / "run",
    )


def _require_same_code(packages: Mapping[str, str]) -> None:
    for name, key in packages.items():
        importlib.import_module(name)
        if package_key(name) != key:
            raise PluginError(
                f"The worker's {name} differs from this machine's. "
                "Install the same on both, and restart the worker."
            )


def _alias(path: Path) -> str:
    return f"{digest(path.as_posix())[:16]}/{path.name or 'folder'}"


def _read(folder: Path) -> Files:
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
