"""Measure how well each default metric orders fusions as the truth, or people, do.

    python scripts/metric_agreement.py focus
    python scripts/metric_agreement.py exposure MEFDatabase/

For each scene, this takes Spearman's correlation between a metric and the judge, and prints the
means. For focus, the judge is `gt_psnr` across methods. For exposure, it is the opinion scores of
the Waterloo database, over the scenes that the folder holds.
"""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np
import scipy
import skimage.data
from numpy.typing import ArrayLike

import fusekit
from fusekit.image.reading import images_in
from fusekit.plugin_host.registry import installed
from fusekit.results.results import COSTS
from fusekit.simulate import Layer, focus_stack, random_matte
from fusekit.threads import thread_count

FOCUS_METHODS = (
    "mean dwt laplacian gff gfdf dsift cbf brw bf mwgf mst_sr cnn mmfnet ifcnn_max sesf layered"
)
PHOTOGRAPHS = ("astronaut", "chelsea", "coffee", "rocket", "immunohistochemistry")


@dataclass(kw_only=True)
class Listed(fusekit.Dataset):
    """Scenes that are at hand."""

    name: str
    task: str
    listed: Sequence[fusekit.Scene]

    def scenes(self, limit: int | None = None) -> Sequence[fusekit.Scene]:
        return self.listed


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
def focus() -> None:
    simulated = Listed(name="simulated", task="focus", listed=list(map(simulated_pair, range(20))))
    for dataset in ("mfi_whu", simulated):
        results = fusekit.run(FOCUS_METHODS.split(), dataset, limit=20, workers=thread_count())
        judge = results.scores.numbers[..., list(results.metrics).index("gt_psnr")]
        rows = [agreement(results, scene, judge[:, scene]) for scene in range(20)]
        show(results.facts["dataset"], rows)


@main.command()
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
def exposure(folder: Path) -> None:
    opinions = scipy.io.loadmat(folder / "MOS.mat")["MOS"]
    names = scipy.io.loadmat(folder / "imgName.mat", squeeze_me=True)["imgName"]
    rows = []
    for files, judge in zip(names, opinions, strict=True):
        prefix = files[0].partition("_")[0].casefold()
        for sources in (folder / "source").iterdir():
            if sources.name.partition("_")[0].replace(" ", "").casefold().startswith(prefix):
                fused = [folder / "fused" / name for name in files]
                rows.append(agreement(score_files(images_in(sources), fused), 0, judge))
    show("waterloo", rows)


def simulated_pair(seed: int) -> fusekit.Scene:
    """Put one photograph in front of another, with 2 to 8 pixels of blur and 0 to 3 of noise."""
    chosen = np.random.default_rng(seed).choice(PHOTOGRAPHS, 2, replace=False)
    near, far = (getattr(skimage.data, name)()[:288, :384] for name in chosen)
    layers = [Layer(near, 0, random_matte((288, 384), seed=seed)), Layer(far, 2 + seed % 7)]
    stack = focus_stack(layers, noise=seed % 4 / 255, seed=seed)
    return fusekit.Scene(str(seed), stack.sources, stack.truth)


def score_files(sources: Sequence[Path], fused: Sequence[Path]) -> fusekit.Results:
    with tempfile.TemporaryDirectory() as scratch:
        folders = {str(index): Path(scratch, str(index)) for index in range(len(fused))}
        for folder, file in zip(folders.values(), fused, strict=True):
            folder.mkdir()
            (folder / "scene.png").write_bytes(file.read_bytes())
        scene = Listed(name="waterloo", task="exposure", listed=[fusekit.Scene("scene", sources)])
        return fusekit.run(dataset=scene, results=folders)


def agreement(results: fusekit.Results, scene: int, judge: ArrayLike) -> dict[str, float]:
    """Return the correlation of each metric, and of the default rank, with a higher-is-better."""
    numbers, costs = results.scores.numbers[:, scene], {}
    for column, (metric, about) in enumerate(results.metrics.items()):
        if not metric.startswith("gt_") and np.isfinite(numbers[:, column]).all():
            costs[metric] = COSTS[about["better"]](numbers[:, column])
    ranked_by = installed().suites[results.facts["suite"]].ranked_by
    ranks = [scipy.stats.rankdata(costs[name]) for name in ranked_by if name in costs]
    costs["rank"] = np.mean(ranks, axis=0)
    return {name: -scipy.stats.spearmanr(cost, judge).statistic for name, cost in costs.items()}


def show(title: str, rows: Sequence[dict[str, float]]) -> None:
    means = (f"{name} {np.mean([row[name] for row in rows]):.2f}" for name in rows[0])
    print(f"{title}, {len(rows)} scenes:", ", ".join(means))


if __name__ == "__main__":
    main()
