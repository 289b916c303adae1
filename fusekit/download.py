"""Fetch pinned files from GitHub, or from ``FUSEKIT_MIRROR``, into the cache."""

import hashlib
import logging
import os
import queue
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from fusekit.errors import DownloadError
from fusekit.files import atomic_path, sha256_of
from fusekit.throttle import Throttle

_GITHUB = "https://raw.githubusercontent.com"
_CONNECTIONS = 8
_CONNECT_SECONDS, _READ_SECONDS = 4, 30
# Seconds before each further try. GitHub asks for a minute and more where it names no time.
_WAITS, _RATE_LIMIT_WAITS = (0.5, 1, 2, 4, 8), (1, 4, 15, 60, 120)
_LONGEST_SILENT_WAIT, _LONGEST_WAIT = 2, 300
_SECONDS_BETWEEN_LOG_LINES = 15

_OTHER_WAYS = (
    "set FUSEKIT_MIRROR to a folder or URL that holds that path, or set FUSEKIT_CACHE to a cache "
    "that was filled elsewhere."
)

log = logging.getLogger(__name__)


def cache_folder() -> Path:
    from platformdirs import user_cache_dir

    return Path(os.environ.get("FUSEKIT_CACHE") or user_cache_dir("fusekit")).expanduser()


def fetch(repository: str, commit: str, checksums: Mapping[str, str]) -> dict[str, Path]:
    """Return the cached copy of each file, downloading those that are absent or damaged.

    Parameters
    ----------
    repository
        ``owner/name`` on GitHub.
    checksums
        The sha256 of each path in the repository.
    """
    origin = _Origin(os.environ.get("FUSEKIT_MIRROR") or _GITHUB)
    folder = cache_folder() / repository / commit
    if absent := sum(not (folder / path).exists() for path in checksums):
        log.info("Fetching %d file(s) of %s into %s.", absent, repository, cache_folder())

    def fetch_one(path: str) -> None:
        with suppress(OSError):
            if sha256_of(folder / path) == checksums[path]:
                return
        try:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=(folder / path).parent).close()  # Before a long download.
            content = origin.read(f"{repository}/{commit}/{path}", checksums[path])
            with atomic_path(folder / path) as draft:
                draft.write_bytes(content)
        except OSError as error:
            raise DownloadError(
                f"Cannot write to the download cache, {cache_folder()}: {error.strerror}. "
                "Set FUSEKIT_CACHE to a folder of your own."
            ) from error

    _for_each(fetch_one, checksums, origin.abandoned)
    return {path: folder / path for path in checksums}


def _for_each(work: Callable[[str], None], paths: Collection[str], stop: threading.Event) -> None:
    """Work on daemon threads: a pool's would hold up Ctrl-C for as long as a server is silent."""
    waiting = iter(list(paths))
    ended: queue.SimpleQueue[Exception | None] = queue.SimpleQueue()

    def take_turns() -> None:
        try:
            while not stop.is_set() and (path := next(waiting, None)):
                work(path)
                ended.put(None)
        except Exception as error:
            ended.put(error)
            stop.set()

    done, throttle = 0, Throttle(_SECONDS_BETWEEN_LOG_LINES)
    try:
        for _ in range(min(_CONNECTIONS, len(paths))):
            threading.Thread(target=take_turns, daemon=True).start()
        while done < len(paths):
            with suppress(queue.Empty):
                if error := ended.get(timeout=0.2):  # On Windows, Ctrl-C cannot end a wait.
                    raise error
                done += 1
            if throttle.is_due():
                log.info("%d of %d file(s) fetched.", done, len(paths))
    finally:
        stop.set()


class _PassingError(OSError):
    """A fault that another try may not meet. `wait` is the server's Retry-After, in seconds."""

    def __init__(self, reason: str, *, is_rate_limit: bool = False, wait: float = 0) -> None:
        super().__init__(reason)
        self.is_rate_limit, self.wait = is_rate_limit, wait


class _Origin:
    """A folder or server, for the length of one `fetch`. All its connections wait together."""

    def __init__(self, place: str) -> None:
        self.abandoned = threading.Event()
        self._place, self._resume_at, self._lock = place, 0.0, threading.Lock()

    def read(self, address: str, checksum: str) -> bytes:
        try:
            if self._place.startswith(("http://", "https://")):
                return self._download(f"{self._place.rstrip('/')}/{quote(address)}", checksum)
            folder = Path(self._place.removeprefix("file://")).expanduser()
            return _checked((folder / address).read_bytes(), checksum)
        except _PassingError as error:
            raise DownloadError(
                f"Cannot fetch {address} from {self._place}: {error}.\n"
                f"Try again later, which keeps the files that have arrived, {_OTHER_WAYS}"
            ) from error
        except (OSError, ValueError) as error:
            raise DownloadError(
                f"Cannot fetch {address} from {self._place}: {_root_cause(error)}\n"
                f"Try again with a network, {_OTHER_WAYS}"
            ) from error

    def _download(self, url: str, checksum: str) -> bytes:
        for wait, rate_limit_wait in zip(_WAITS, _RATE_LIMIT_WAITS, strict=True):
            try:
                return self._try(url, checksum)
            except _PassingError as error:
                if error.wait > _LONGEST_WAIT:
                    raise
                self._pause(error.wait or (rate_limit_wait if error.is_rate_limit else wait), error)
        return self._try(url, checksum)

    def _try(self, url: str, checksum: str) -> bytes:
        if self.abandoned.wait(max(self._resume_at - time.monotonic(), 0)):
            raise DownloadError("The download was abandoned.")
        return _get(url, checksum)

    def _pause(self, seconds: float, reason: _PassingError) -> None:
        with self._lock:
            resume_at = time.monotonic() + seconds
            is_news = resume_at > self._resume_at + 1  # Else another connection has just said it.
            if is_news and seconds > _LONGEST_SILENT_WAIT:
                log.warning("Waiting %.0f s for %s: %s.", seconds, self._place, reason)
            self._resume_at = max(self._resume_at, resume_at)


def _get(url: str, checksum: str) -> bytes:
    import requests
    from urllib3 import Retry
    from urllib3.exceptions import InvalidHeader, MaxRetryError

    broken = requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError
    try:
        response = requests.get(url, timeout=(_CONNECT_SECONDS, _READ_SECONDS))
    except broken as error:
        if isinstance(error.args[0], MaxRetryError):  # No connection was made, as when offline.
            raise
        raise _PassingError(f"the transfer broke off ({_root_cause(error)})") from error
    if (status := response.status_code) == 429 or status >= 500:
        wait = 0.0
        with suppress(InvalidHeader):
            wait = Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
        reason = "limits the rate of requests" if status == 429 else "is busy or failing"
        asks = f", and asks to wait {wait:.0f} s" if wait > _LONGEST_WAIT else ""
        raise _PassingError(
            f"the server {reason} (HTTP {status}){asks}", is_rate_limit=status == 429, wait=wait
        )
    response.raise_for_status()
    try:
        return _checked(response.content, checksum)
    except ValueError as error:
        if "Content-Length" in response.headers or "Transfer-Encoding" in response.headers:
            raise
        raise _PassingError(f"the transfer may have broken off: {error}") from error


def _checked(content: bytes, checksum: str) -> bytes:
    if (found := hashlib.sha256(content).hexdigest()) != checksum:
        raise ValueError(f"its SHA256 is {found}, not {checksum}")
    return content


def _root_cause(error: BaseException) -> BaseException:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return error
