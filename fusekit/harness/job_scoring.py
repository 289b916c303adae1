"""The end of a job: save its image, and score it."""

from __future__ import annotations

import math
from pathlib import Path
from typing import TYPE_CHECKING

from fusekit.errors import InputError, NotApplicableError
from fusekit.files import sha256_of
from fusekit.fusion.scoring import has_lost_color, read_result, require_size
from fusekit.harness.loaded_scene import LoadedScene, has_references
from fusekit.image.arrays import Image
from fusekit.image.io.focus_maps import map_to_picture
from fusekit.image.io.levels import FULL_WHITE
from fusekit.image.io.writing import write_image
from fusekit.image.reading import read_image
from fusekit.metric import Metric
from fusekit.picture import Picture
from fusekit.plugin_host.faults import describe_error
from fusekit.results import layout
from fusekit.results.records import FusionRecord, Outcome, Score

if TYPE_CHECKING:
    from fusekit.harness.jobs import Fused, Job

_IF_CROPPED = "If it is a crop, --common scores every method on the area that all cover."


def save_and_score(job: Job, scene: LoadedScene, made: Fused | None) -> Outcome:
    record, focus_map = None, None
    if made:
        record, stored, focus_map = _as_stored(made, scene)
    elif job.given:
        record, stored = _take(job.given, job, scene)
    else:
        stored, focus_map = _saved(job, scene)
    # Score what the file holds, so that scoring it again later gives the same numbers.
    fused = scene.picture(scene.files.from_file_scale(stored), "the fused image", job.crop)
    _require_fair_color(job, fused, scene)
    if job.folder:
        profile = scene.files.headers.profile
        image_path, map_path, preview = layout.picture_paths(job.folder, job.method, scene.name)
        if record:
            write_image(image_path, stored, profile)
            record = record._replace(checksum=sha256_of(image_path))
            if focus_map is not None:
                write_image(map_path, focus_map)
        # The report shows what was scored. A browser would show 12-bit values as nearly black.
        if (job.area or scene.files.white < FULL_WHITE) and (record or not preview.exists()):
            write_image(preview, fused.pixels, profile)
    decision = None if focus_map is None else scene.picture(focus_map, "the method's focus map")
    scores = {
        metric.name: _score(metric, decision if metric.sources == "map" else fused, job, scene)
        for metric in job.metrics
    }
    return Outcome(record, scores)


def _as_stored(fused: Fused, scene: LoadedScene) -> tuple[FusionRecord, Image, Image | None]:
    record, (image, focus_map) = FusionRecord(fused.seconds), fused.fusion
    if focus_map is not None:
        focus_map = map_to_picture(focus_map, len(scene.images))
    return record, scene.files.to_file_scale(image), focus_map


def _take(path: Path, job: Job, scene: LoadedScene) -> tuple[FusionRecord, Image]:
    _require_size(path, job, scene)
    return FusionRecord(origin=sha256_of(path)), read_result(path, scene.files)


def _require_size(path: Path, job: Job, scene: LoadedScene) -> None:
    shape = (job.crop.height, job.crop.width) if job.crop else scene.images[0].shape
    require_size(path, shape, _IF_CROPPED)


def _require_fair_color(job: Job, fused: Picture, scene: LoadedScene) -> None:
    sees_color = any(
        job.suite.color(metric.name) != "gray"
        and not metric.prefers_gray
        and metric.sources != "map"
        for metric in job.metrics
    )
    if sees_color and has_lost_color(fused.pixels, scene.images):
        raise InputError(
            "The result is gray but the sources have colour, so it would score lower than the same "
            "picture in colour. Pass --color gray to score every method in gray."
        )


def _saved(job: Job, scene: LoadedScene) -> tuple[Image, Image | None]:
    assert job.folder
    image_path, map_path, _ = layout.picture_paths(job.folder, job.method, job.scene.name)
    _require_size(image_path, job, scene)
    return read_image(image_path), read_image(map_path) if map_path.exists() else None


def _score(metric: Metric, result: Picture | None, job: Job, scene: LoadedScene) -> Score:
    if result is None or not has_references(job.scene, metric):
        return Score("not_applicable")
    try:
        value = metric.score(result, scene.compared_with(metric), job.suite.color(metric.name))
    except NotApplicableError:
        return Score("not_applicable")
    except Exception as error:
        return Score("failed", error=describe_error(error))
    return Score("undefined") if math.isnan(value) else Score("ok", value)
