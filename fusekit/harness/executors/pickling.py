"""Pickle jobs for a local worker, with the code that it cannot import: a script's or a notebook's.

Such code is sent by value, and only once, so that what it keeps in its globals, such as a network,
lasts from job to job.
"""

import io
import pickle
from functools import cache, lru_cache
from types import FunctionType
from typing import Any, NamedTuple

import cloudpickle

from fusekit.errors import InputError
from fusekit.harness.executors import main_script
from fusekit.harness.jobs import Job

_CachedFunction = type(cache(int))


class PickledJob(NamedTuple):
    """A job, and the definitions that its worker has not had yet, by the keys that the job uses."""

    job: bytes
    definitions: dict[int, bytes]


class JobPickler:
    """Pickles the jobs of one worker process."""

    def __init__(self) -> None:
        self._sent: dict[int, object] = {}  # Held, so that no id is used again.

    def dumps(self, job: Job) -> PickledJob:
        pickler = _WithoutDefinitions(file := io.BytesIO())
        pickler.dump(job)
        new = {key: each for key, each in pickler.definitions.items() if key not in self._sent}
        definitions = {key: _dump_definition(each) for key, each in new.items()}
        self._sent |= new
        return PickledJob(file.getvalue(), definitions)


class _ByValue(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, _CachedFunction) and _is_unimportable(value):  # cloudpickle misses it.
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


class _WithoutDefinitions(_ByValue):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.definitions: dict[int, object] = {}

    def persistent_id(self, value: object) -> int | None:
        if isinstance(value, type | FunctionType | _CachedFunction) and _is_unimportable(value):
            self.definitions[id(value)] = value
            return id(value)
        return None


def _is_unimportable(definition: Any) -> bool:
    return definition.__module__ == "__main__" or "<" in getattr(definition, "__qualname__", "")


def _dump_definition(definition: Any) -> bytes:
    try:
        _ByValue(file := io.BytesIO()).dump(definition)
        return file.getvalue()
    except Exception as error:  # It uses a lock or an open session, which its script can make anew.
        if main_script.is_guarded() and "<" not in definition.__qualname__:
            return pickle.dumps(definition)
        raise InputError(
            f"{definition.__name__} uses something that cannot be pickled ({error}). Create that "
            "where it is used, or pass workers=0, or define it in a script whose run starts under "
            '`if __name__ == "__main__":`.'
        ) from error


# What follows runs in the workers.
_received: dict[int, bytes] = {}


def loads(pickled: PickledJob) -> Job:
    _received.update(pickled.definitions)
    return _Unpickler(io.BytesIO(pickled.job)).load()


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, key: int) -> object:
        return _definition(key)


@cache
def _definition(key: int) -> object:
    return pickle.loads(_received[key])


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)
