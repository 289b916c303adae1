"""VIFB's stored scores and published pictures, and the sets that are fetched by name."""

import io
import json

import numpy as np
import pytest
from PIL import Image

import fusekit
from fusekit.metric import as_pictures
from fusekit.plugin_host.registry import installed
from fusekit_datasets.folder import FolderDataset


def read(path):
    with Image.open(path) as image:
        return np.asarray(image)


@pytest.fixture
def published(mirror):
    origin = installed().datasets["vifb"].origin
    folder = mirror / origin.repository / origin.commit / "output/fused_images"
    return lambda scene, method: read(folder / f"{scene}_{method}.jpg")


@pytest.mark.parametrize(("name", "count"), [("vifb", 21), ("roadscene", 221)])
def test_a_set_and_its_clone_have_the_same_pairs_with_the_infrared_first(name, count, mirror):
    dataset = installed().datasets[name]
    clone = FolderDataset(mirror / dataset.origin.repository / dataset.origin.commit)

    ours, theirs = (
        [(scene.name, [path.parts[-2:] for path in scene.sources]) for scene in each.scenes()]
        for each in (dataset, clone)
    )

    assert len(ours) == count
    assert ours == theirs
    assert {files[0][0] for _, files in ours} <= {"IR", "cropinfrared"}


def test_the_suite_gives_vifbs_stored_score_for_each_published_picture(golden, published):
    stored, suite = json.loads((golden / "vifb.json").read_text()), installed().suites["vifb"]
    metrics = [installed().metrics[name] for name in suite.metrics]
    limits = [
        stored["tolerance"].get(name, stored["tolerance"]["default"]) for name in suite.metrics
    ]
    for scene in installed().datasets["vifb"].scenes():
        images = list(map(read, scene.sources))
        _, sources = as_pictures(images[0], images)
        for method, rows in stored["per_pair"].items():
            fused, _ = as_pictures(published(scene.name, method), [])

            scores = [metric.score(fused, sources, suite.color(metric.name)) for metric in metrics]

            assert scores == [
                pytest.approx(value, abs=limit["atol"] + limit["rtol"] * abs(value))
                for value, limit in zip(rows[scene.name], limits, strict=True)
            ], (scene.name, method)


@pytest.mark.parametrize(
    ("method", "name", "least_db"),
    [("cbf", "walking2", 80), ("cbf", "snow", 80), ("gff", "snow", 37)],
)
def test_a_method_gives_vifbs_picture_after_its_jpeg_step(method, name, least_db, published):
    (scene,) = (each for each in installed().datasets["vifb"].scenes() if each.name == name)
    fused = fusekit.fuse(list(map(read, scene.sources)), method, "infrared")
    Image.fromarray(fused).save(file := io.BytesIO(), "JPEG", quality=75)

    error = np.mean((read(file) / 255 - published(name, method.upper()) / 255) ** 2)

    assert error < 10 ** (-least_db / 10)
