"""A third party's plugin, installed by putting this folder on the path."""

import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path

from fusekit import Fuser, hookimpl
from fusekit.errors import DownloadError


@dataclass(frozen=True, kw_only=True)
class Trouble(Fuser):
    """Average the sources, but misbehave on gray ones."""

    name = "trouble"
    how: str = "never"
    log: str = ""
    note: str = ""
    company: int = 1  # It waits until the log names this many processes.
    device: str = "auto"

    def fuse(self, stack):
        if self.log and stack.shape[2] != 64:  # Not the corner that warms it up.
            with open(self.log, "a") as file:  # noqa: PTH123
                print(os.getpid(), file=file)
            while len(set(Path(self.log).read_text().split())) < self.company:
                time.sleep(0.01)
        if stack.shape[3] == 1 and not os.environ.get("BEHAVE"):
            if self.how == "raise":
                raise RuntimeError("out of cheese")
            if self.how == "kernel":
                raise RuntimeError("CUDA error: device-side assert triggered")
            if self.how == "crash":
                os.kill(os.getpid(), signal.SIGKILL)
            if self.how == "hang":
                Path(self.note or os.devnull).write_text("hanging")
                time.sleep(1000)
        return stack.mean(axis=0)


@dataclass(frozen=True, kw_only=True)
class Offline(Trouble):
    name = "offline"

    def prepare(self):
        raise DownloadError("No network.")


@dataclass(frozen=True, kw_only=True)
class Impostor(Trouble):
    name = "laplacian"


@hookimpl
def register_methods():
    return [Trouble, Offline, Impostor]
