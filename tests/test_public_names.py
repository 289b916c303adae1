"""What the manual names can be imported, and shows an example that runs."""

import doctest
import importlib
import inspect
from functools import reduce
from pathlib import Path

import numpy as np
import pytest

import fusekit
import fusekit.filters

LISTING = (Path(__file__).parent / "golden" / "public-names-0.2.0.txt").read_text().splitlines()
RELEASED = [line.split(":") for line in LISTING if not line.startswith("#")]
CORE = Path(fusekit.__file__).parent
WITH_EXAMPLES = [
    ".".join(path.relative_to(CORE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(CORE.rglob("*.py"))
    if ">>>" in path.read_text("utf-8")
]


@pytest.mark.parametrize(("path", "names"), RELEASED, ids=[path for path, _ in RELEASED])
def test_every_name_of_release_0_2_0_is_where_its_manual_shows_it(path, names):
    module = importlib.import_module(path)

    package, *parts = path.split(".")
    assert reduce(getattr, parts, importlib.import_module(package)) is module
    assert [name for name in names.split() if not hasattr(module, name)] == []


@pytest.mark.parametrize("package", [fusekit, fusekit.filters])
def test_every_public_function_and_class_has_an_example(package):
    public = {name: getattr(package, name) for name in package.__all__}
    defined = {n: x for n, x in public.items() if inspect.isfunction(x) or inspect.isclass(x)}

    assert len(defined) > 15
    assert [name for name, each in defined.items() if ">>>" not in each.__doc__] == []


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    outcome = doctest.testmod(
        importlib.import_module(name), extraglobs={"fusekit": fusekit, "np": np}
    )

    assert outcome.attempted
    assert not outcome.failed
