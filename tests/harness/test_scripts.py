"""Workers for code that lives in ``__main__``: a script, ``python -c``, or standard input."""

import subprocess
import sys

import pytest

DEFINITIONS = """
import dataclasses, functools, os, sys, threading
import fusekit
from fusekit.metric import metric

with open("log", "a") as log:
    print("started", file=log)
level = None

@functools.cache
def network():
    with open("log", "a") as log:
        print("loaded", file=log)
    return 0.2

def function(stack):
    return stack[0] * 0 + network()

@dataclasses.dataclass(frozen=True, kw_only=True)
class Class(fusekit.Fuser):
    name = "class"

    def prepare(self):
        global level
        level = 0.4

    def fuse(self, stack):
        return stack[0] * 0 + level

@metric(better="higher", sources="none")
def peak(fused, sources):
    return fused.pixels.max()

lock = threading.Lock()

def locking(stack):
    with lock:
        return stack[0] * 0 + 0.6

def show(*methods):
    results = fusekit.run(methods, "brackets", metrics=[peak], workers=1)
    print(*(round(x) for x in results.scores.numbers.flat if x == x), *results.failures)
"""


@pytest.fixture
def python(brackets, tmp_path):
    def python(how, last_line):
        (tmp_path / "script.py").write_text(code := DEFINITIONS + last_line)
        words = {"file": ["script.py"], "-c": ["-c", code], "stdin": ["-"]}
        command = [sys.executable, *words[how]]
        return subprocess.check_output(command, input=code, text=True, cwd=tmp_path, timeout=300)

    return python


@pytest.mark.parametrize("how", ["file", "-c", "stdin"])
def test_functions_classes_and_metrics_reach_a_worker_once(python, how, tmp_path):
    printed = python(how, "show(function, Class, lambda stack: stack[0] * 0)")

    assert printed.split() == 3 * ["51"] + 3 * ["102"] + 3 * ["0"]
    assert (tmp_path / "log").read_text().split() == ["started", "loaded"]


def test_what_cannot_be_pickled_comes_from_a_guarded_script(python):
    assert python("file", "if __name__ == '__main__': show(locking)").split() == 3 * ["153"]


def test_a_guarded_script_sets_up_its_workers_and_its_latest_globals_count(python):
    lines = """
fusekit.a_setting = 0.1
def mine(stack):
    return stack[0] * 0 + fusekit.a_setting + level
if __name__ == "__main__":
    level = 0.1
    show(mine)
"""
    assert python("file", lines).split() == 3 * ["51"]


@pytest.mark.parametrize("how", ["file", "stdin"])
def test_what_can_reach_no_worker_is_named_once_and_fails_alone(python, how):
    (printed,) = python(how, "show(locking, function)").splitlines()

    assert printed.startswith("51 51 51 locking failed on cup, gray, pilot:")
    assert printed.count("cannot be pickled (cannot pickle '_thread.lock' object)") == 1
    assert '__name__ == "__main__"' in printed
