"""What a run records for its tables: labels, printed names, the order of rows, training, cost."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
import torch

import fusekit
from fusekit.metric import metric
from fusekit.nn.fuser import TorchFuser
from fusekit.plugin_host.methods import split_label
from fusekit.results.info import method_infos
from fusekit.results.merge import select
from fusekit_classic.general.dwt import Dwt
from scenes import load, read_csv


@dataclass(frozen=True, kw_only=True)
class Trained(fusekit.Fuser):
    name, title, retrained = "trained", "Trained-Net", True
    weights: Path | None = None

    def trained_on(self):
        return ("coco",) if self.weights else ("coco", "Brackets")

    def fuse(self, stack):
        return stack[0]


@metric(better="higher", sources="none", title="L_{max}")
def peak(fused, sources):
    return fused.pixels.max()


@pytest.fixture
def run(brackets, out):
    return lambda *methods, **more: fusekit.run(methods, brackets, metrics=["sd"], out=out, **more)


def titles(results):
    return [info.title for info in results.method_info.values()]


@pytest.mark.parametrize(
    ("text", "label", "spec"),
    [
        ("dwt:levels=1", None, "dwt:levels=1"),
        ("Ours = dwt:levels=1", "Ours", "dwt:levels=1"),
        ("w/o λ=0.1=net.py:f:weights=a=b.pt", "w/o λ=0.1", "net.py:f:weights=a=b.pt"),
        (r"Ours=C:\net.py:f", "Ours", r"C:\net.py:f"),
        ("lr=0.1/net.py:f", None, "lr=0.1/net.py:f"),
        ("Ours=lr=0.1/net.py:f", "Ours", "lr=0.1/net.py:f"),
    ],
)
def test_a_label_is_told_from_options_and_paths(text, label, spec, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("lr=0.1").mkdir()
    Path("lr=0.1/net.py").touch()

    assert split_label(text) == (label, spec)


def test_the_command_takes_a_label(brackets, out, cli):
    words = "--dataset", brackets, "--metric", "sd", "--workers", 0, "--out", out

    assert cli("run", "--method", "Ours=dwt:levels=1", *words).exit_code == 0
    assert [row["method"] for row in read_csv(out / "summary.csv")] == ["Ours"]
    assert fusekit.Results.load(out).methods["Ours"]["options"]["levels"] == 1
    assert "own label" in cli("run", "--method", "A=dwt", "--method", "A=mean", *words).stderr
    assert "must not be empty" in cli("run", "--method", "=dwt", *words).stderr


def test_results_follow_their_methods_when_labels_are_swapped(run, out):
    before = run("A=mean", "B=dwt", "C=dwt:levels=1")
    mean = load(out / "fused/A/cup.png")

    after = run("B=mean", "A=dwt", "Old=dwt:levels=1", "C=dwt:levels=2")

    for old, new in {"A": "B", "B": "A", "C": "Old"}.items():
        assert after.fusions[new, "cup"] == before.fusions[old, "cup"]  # With the very time.
    assert after.fusions["C", "cup"].checksum != before.fusions["C", "cup"].checksum
    assert (load(out / "fused/B/cup.png") == mean).all()
    assert sorted(path.name for path in (out / "fused").iterdir()) == ["A", "B", "C", "Old"]


def test_outside_results_follow_their_label_too(run, out, tmp_path):
    run("mean", "dwt")
    first, second = (shutil.copytree(out / "fused" / m, tmp_path / m) for m in ("mean", "dwt"))
    run(results={"X": first})
    written = (out / "fused/X/cup.png").stat().st_mtime_ns

    results = run(results={"Z": second, "Y": first})

    assert list(results.methods) == ["mean", "dwt", "Z", "Y"]
    assert (out / "fused/Y/cup.png").stat().st_mtime_ns == written
    assert results.summary["Z"] == results.summary["dwt"]


def test_rows_are_in_the_order_named_unless_all_chose_them(run, brackets):
    assert run("mean", "mertens", "dwt").order == ["mean", "mertens", "dwt"]
    assert run("mean").order == ["mean", "mertens", "dwt"]
    results = run("dwt", "mean")
    assert results.order == ["dwt", "mertens", "mean"]

    results.methods["mertens"]["named"] = False
    assert results.order == sorted(results.methods, key=lambda m: -results.summary[m]["sd"])
    assert select(results, ["mean", "mertens"], []).order == ["mean", "mertens"]


def test_methods_and_metrics_have_printed_names_and_citations(brackets, tmp_path):
    class Tuned(Dwt):
        name = "tuned"

    (mine := tmp_path / "mine.py").write_text("def net(stack, k=1):\n    return stack[0]")
    methods = ["dwt", "dwt:levels=1", "My_DWT=dwt:levels=2", f"{mine}:net:k=2", Tuned]

    results = fusekit.run(methods, brackets, metrics=[peak, "qabf"], limit=1)

    assert titles(results) == ["DWT", "DWT (levels=1)", "My_DWT", "net (k=2)", "tuned"]
    assert results.method_info["My_DWT"].citations == ("li1995multisensor",)
    assert results.metric_info["peak"] == ("L_{max}", ())
    assert results.metric_info["qabf"].title == "Q^{AB/F}"
    assert results.dataset_info == ("brackets", ())


def test_two_rows_never_print_alike(run):
    assert titles(run("dwt", "DWT=dwt:levels=1")) == ["dwt", "DWT"]


def test_only_the_default_weights_count_as_retrained(run, tmp_path):
    (weights := tmp_path / "best.pt").touch()

    default, own = run(Trained(), Trained(weights=weights)).method_info.values()

    assert (default.title, default.retrained, default.trained_here) == ("Trained-Net", True, True)
    assert own.title == "Trained-Net (weights=best.pt)"
    assert (own.retrained, own.trained_on, own.trained_here) == (False, ("coco",), False)


def test_an_old_run_gets_its_printed_names_from_the_plugins():
    results = fusekit.Results.load(Path(__file__).parent / "run_format_1")

    assert results.method_info["dwt:levels=1"][:2] == ("DWT (levels=1)", ("li1995multisensor",))
    assert results.metric_info["qabf"].title == "Q^{AB/F}"
    assert results.order == list(results.mean_ranks)


def test_an_old_run_tells_the_default_weights_from_a_users():
    old = {
        "transmef": {"method": "transmef", "options": {"weights": None}},
        "transmef:weights=out/a.pt": {"method": "transmef", "options": {"weights": "a.pt"}},
        "gone": {"method": "gone", "options": {}},
    }

    infos = method_infos(old, "mefb").values()

    assert [info.title for info in infos] == ["TransMEF", "TransMEF (weights=a.pt)", "gone"]
    assert [info.retrained for info in infos] == [True, False, False]


class Blend(TorchFuser):
    name = "blend"

    def load_network(self):
        layer = torch.nn.Conv2d(2, 1, kernel_size=1, bias=False)
        torch.nn.init.constant_(layer.weight, 1 / 2)
        return layer

    def infer(self, network, stack):
        return network(stack.transpose(0, 1))[:, 0]


def test_a_networks_cost_is_recorded_and_outlasts_a_new_label(run, brackets, out):
    run(Blend(), "mean")

    results = fusekit.run({"Ours": Blend()}, brackets, metrics=["sd"], out=out)

    assert results.method_info["Ours"][-2:] == (2, 2 * 3 * 256 * 256)
    assert results.method_info["mean"][-2:] == (None, None)


def test_a_built_in_networks_cost_is_counted_once_on_a_machine(brackets, monkeypatch):
    def cost():
        results = fusekit.run("transmef", brackets, metrics=["sd"], limit=1)
        return results.method_info["transmef"][-2:]

    first = cost()
    monkeypatch.delattr("fusekit.nn.cost.measure_cost")

    assert cost() == first
    assert min(first) > 1000


def test_a_network_that_cannot_be_measured_still_runs(run):
    class Small(Blend):
        def infer(self, network, stack):
            return super().infer(network, stack) if stack.shape[2] < 256 else 1 / 0

    results = run(Small())

    assert (results.failures, results.method_info["blend"].multiply_adds) == ([], None)
