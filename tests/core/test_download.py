import hashlib
import os
import re
import signal
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from fusekit import download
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
    """A loopback mirror that answers with each of `statuses`, and then with the content.

    A status may be a fault's name instead.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            mirror.requests.append(self.path)
            status = mirror.statuses.pop(0) if mirror.statuses else 200
            mirror.asked.set()
            if status == "silence":
                mirror.closing.wait()
            if status in ("silence", "hang up"):
                return
            self.send_response(status if isinstance(status, int) else 200)
            if status != "cut, of no length":
                self.send_header("Content-Length", str(len(mirror.content)))
            if mirror.retry_after:
                self.send_header("Retry-After", mirror.retry_after)
            self.end_headers()
            self.wfile.write(mirror.content[: None if isinstance(status, int) else 3])

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as mirror:
        mirror.requests, mirror.statuses, mirror.content = [], [], CONTENT
        mirror.asked, mirror.closing, mirror.retry_after = threading.Event(), threading.Event(), ""
        monkeypatch.setenv("FUSEKIT_MIRROR", f"http://127.0.0.1:{mirror.server_port}/")
        threading.Thread(target=mirror.serve_forever, args=[0.01]).start()
        yield mirror
        mirror.closing.set()
        mirror.shutdown()


@pytest.fixture
def waits(monkeypatch):
    """The seconds that each try waits for, on a clock that moves only by those."""
    waits = []

    class Event(threading.Event):
        def wait(self, timeout):
            waits.append(timeout)
            return self.is_set()

    clock = SimpleNamespace(monotonic=lambda: sum(waits))
    monkeypatch.setattr(download, "time", clock)
    monkeypatch.setattr(
        download, "threading", SimpleNamespace(**vars(threading) | {"Event": Event})
    )
    return waits


@pytest.mark.parametrize("fault", ["cut", "cut, of no length", "hang up"])
def test_a_transfer_that_breaks_off_is_tried_again(server, fault):
    server.statuses = [fault]

    assert fetch("o/r", "c", CHECKSUMS)[PATH].read_bytes() == CONTENT


def test_a_rate_limit_is_waited_out_aloud_and_then_named(server, waits, caplog):
    server.statuses = [429] * 9

    with pytest.raises(DownloadError, match="limits the rate") as raised:
        fetch("o/r", "c", CHECKSUMS)

    assert waits == [0, 1, 4, 15, 60, 120]
    assert "with a network" not in str(raised.value)
    assert re.findall(r"Waiting (\d+) s", caplog.text) == ["4", "15", "60", "120"]


@pytest.mark.parametrize(("header", "seconds"), [("45", 45), ("soon", 1)])
def test_the_servers_own_wait_is_obeyed(server, waits, header, seconds):
    server.statuses, server.retry_after = [429], header

    fetch("o/r", "c", CHECKSUMS)

    assert waits == [0, seconds]


def test_a_wait_of_an_hour_is_left_to_the_user(server, waits):
    server.statuses, server.retry_after = [429], "3600"

    with pytest.raises(DownloadError, match="asks to wait 3600 s"):
        fetch("o/r", "c", CHECKSUMS)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("status", ["silence", 429])
def test_ctrl_c_does_not_wait_for_the_server(server, status):
    server.statuses, server.retry_after = [status], "200"
    program = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "from fusekit import download; download._READ_SECONDS = 200;"
        "download.fetch('o/r', 'c', {'file': '0'})"
    )
    with subprocess.Popen([sys.executable, "-c", program]) as process:
        try:
            assert server.asked.wait(120)
            process.send_signal(signal.SIGINT)

            assert process.wait(20) == -signal.SIGINT
        finally:
            process.kill()


@pytest.mark.skipif(os.name != "posix", reason="needs a umask")
def test_the_cache_follows_the_umask(server):
    before = os.umask(0o002)
    try:
        file = fetch("o/r", "c", CHECKSUMS)[PATH]
    finally:
        os.umask(before)

    assert (file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777) == (0o664, 0o775)


@pytest.mark.usefixtures("waits")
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
