"""Fetch pinned files from GitHub, or from ``FUSEKIT_MIRROR``, into the cache."""

import logging
import os
import shutil
import tempfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

from fusekit.errors import DownloadError

_GITHUB = "https://raw.githubusercontent.com"
_CONNECTIONS = 8
_CONNECT_SECONDS, _READ_SECONDS = 4, 30
_RETRIED_STATUSES = (429, *range(500, 600))

log = logging.getLogger(__name__)


def cache_folder() -> Path:
    import pooch

    return Path(os.environ.get("FUSEKIT_CACHE") or pooch.os_cache("fusekit")).expanduser()


def fetch(repository: str, commit: str, checksums: Mapping[str, str]) -> dict[str, Path]:
    """Return the cached copy of each file, downloading those that are absent or damaged.

    Parameters
    ----------
    repository
        ``owner/name`` on GitHub.
    checksums
        The sha256 of each path in the repository.
    """
    import pooch

    pooch.get_logger().setLevel(logging.WARNING)
    origin = os.environ.get("FUSEKIT_MIRROR") or _GITHUB
    folder = cache_folder() / repository / commit
    if absent := sum(not (folder / path).exists() for path in checksums):
        log.info("Fetching %d file(s) of %s into %s.", absent, repository, cache_folder())

    def fetch_one(path: str) -> Path:
        address, local = f"{repository}/{commit}/{path}", folder / path
        if not local.exists():
            _require_writable(local.parent)
        try:
            pooch.retrieve(
                address,
                f"sha256:{checksums[path]}",
                local.name,
                local.parent,
                downloader=lambda _address, target, _pooch: _copy(origin, address, target),
            )
        except (OSError, ValueError) as error:  # A wrong checksum is a ValueError.
            raise DownloadError(
                f"Cannot fetch {address} from {origin}: {_root_cause(error)}\n"
                "Try again with a network, set FUSEKIT_MIRROR to a folder or URL that holds that "
                "path, or set FUSEKIT_CACHE to a cache that was filled elsewhere."
            ) from error
        return local

    with ThreadPoolExecutor(_CONNECTIONS) as pool:  # The first error cancels what has not begun.
        return dict(zip(checksums, pool.map(fetch_one, checksums), strict=True))


def _require_writable(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise DownloadError(
            f"Cannot write to the download cache, {cache_folder()}: {error.strerror}. "
            "Set FUSEKIT_CACHE to a folder of your own."
        ) from error


def _copy(origin: str, address: str, target: str) -> None:
    if not origin.startswith(("http://", "https://")):
        shutil.copyfile(Path(origin.removeprefix("file://")).expanduser() / address, target)
        return

    import requests
    from requests.adapters import HTTPAdapter
    from urllib3 import Retry

    retry = Retry(
        total=5, connect=0, read=2, status_forcelist=_RETRIED_STATUSES, backoff_factor=0.5
    )
    with requests.Session() as session:
        session.mount(origin, HTTPAdapter(max_retries=retry))
        url = f"{origin.rstrip('/')}/{quote(address)}"
        response = session.get(url, timeout=(_CONNECT_SECONDS, _READ_SECONDS))
        response.raise_for_status()
        Path(target).write_bytes(response.content)


def _root_cause(error: BaseException) -> BaseException:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return error
