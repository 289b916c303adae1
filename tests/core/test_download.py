import hashlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from fusekit.download import fetch
from fusekit.errors import DownloadError

CONTENT, PATH = b"pixels", "a folder/é#1.png"
CHECKSUMS = {PATH: hashlib.sha256(CONTENT).hexdigest()}


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FUSEKIT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def server(monkeypatch):
    """A loopback mirror that answers with each of `statuses`, and then with the content."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            mirror.requests.append(self.path)
            self.send_response(mirror.statuses.pop(0) if mirror.statuses else 200)
            self.end_headers()
            self.wfile.write(mirror.content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as mirror:
        mirror.requests, mirror.statuses, mirror.content = [], [], CONTENT
        monkeypatch.setenv("FUSEKIT_MIRROR", f"http://127.0.0.1:{mirror.server_port}/")
        threading.Thread(target=mirror.serve_forever, args=[0.01]).start()
        yield mirror
        mirror.shutdown()


def test_a_busy_server_is_asked_again_and_the_file_is_cached(server):
    server.statuses = [429, 503]

    assert fetch("o/r", "c", CHECKSUMS)[PATH].read_bytes() == CONTENT
    fetch("o/r", "c", CHECKSUMS)

    assert server.requests == ["/o/r/c/a%20folder/%C3%A9%231.png"] * 3


def test_a_damaged_cached_file_is_fetched_again(server):
    fetch("o/r", "c", CHECKSUMS)[PATH].write_bytes(b"rot")

    assert fetch("o/r", "c", CHECKSUMS)[PATH].read_bytes() == CONTENT


def test_wrong_content_is_refused_and_not_kept(server, tmp_path):
    server.content = b"something else"

    with pytest.raises(DownloadError, match="SHA256"):
        fetch("o/r", "c", CHECKSUMS)
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_a_missing_file_is_not_asked_for_again(server):
    server.statuses = [404]

    with pytest.raises(DownloadError, match="404"):
        fetch("o/r", "c", CHECKSUMS)
    assert len(server.requests) == 1


def test_a_folder_can_be_the_mirror(tmp_path, monkeypatch):
    (original := tmp_path / "mirror/o/r/c" / PATH).parent.mkdir(parents=True)
    original.write_bytes(CONTENT)
    monkeypatch.setenv("FUSEKIT_MIRROR", str(tmp_path / "mirror"))

    assert fetch("o/r", "c", CHECKSUMS) == {PATH: tmp_path / "cache/o/r/c" / PATH}


def test_a_cache_that_cannot_be_written_is_not_blamed_on_the_network(server, tmp_path):
    (tmp_path / "cache").touch()  # Permissions would not stop root.

    with pytest.raises(DownloadError, match="Cannot write to the download cache"):
        fetch("o/r", "c", CHECKSUMS)
    assert not server.requests


def test_without_a_network_the_error_names_the_ways_out(cli, monkeypatch, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("FUSEKIT_MIRROR", f"http://127.0.0.1:{deaf.getsockname()[1]}")

        result = cli("run", "--method", "mean", "--dataset", "mefb", "--out", tmp_path / "run")

    assert result.exit_code == 1
    assert all(way in result.stderr for way in ("FUSEKIT_MIRROR", "--dataset FOLDER", "demo set"))
