"""Narrow a run to the scenes and the area that every outside result covers."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from fusekit.dataset import Scene
from fusekit.errors import InputError
from fusekit.fusion.scoring import fits_inside
from fusekit.harness.areas import Area, CropFinder, overlap
from fusekit.harness.loaded_scene import LoadedScene
from fusekit.harness.outside import OutsideResults
from fusekit.harness.plan import CommonArea, Plan
from fusekit.image.io.headers import Headers
from fusekit.image.reading import only_page
from fusekit.plugin_host.faults import FAULTS
from fusekit.threads import thread_map


class _Crops(NamedTuple):
    """By label: where each cropped result lies in one scene, or why that cannot be told."""

    found: dict[str, Area]
    problems: dict[str, str]
    scene_pixels: int = 0


def on_common_ground(plan: Plan, earlier: Mapping[str, OutsideResults]) -> Plan:
    """Return the plan for all that its outside results cover, and those of `earlier` commands."""
    rivals = {**earlier, **plan.outside}
    lacking = {
        scene.name: labels
        for scene in plan.scenes
        if (labels := [label for label, rival in rivals.items() if scene.name in rival.missing])
    }
    if not (scenes := [scene for scene in plan.scenes if scene.name not in lacking]):
        raise InputError(f"The results of {', '.join(rivals)} have no scene in common.")
    areas, outside = {}, dict(plan.outside)
    searches = thread_map(partial(_find_crops, plan, rivals), scenes)
    for scene, crops in zip(scenes, searches, strict=True):
        for label in crops.problems.keys() & outside.keys():
            outside[label] = outside[label].without(scene.name, crops.problems[label])
        if crops.found:
            if not (area := overlap(crops.found.values())):
                raise InputError(
                    f"The crops of {', '.join(crops.found)} share no pixel of {scene.name}."
                )
            share = area.height * area.width / crops.scene_pixels
            areas[scene.name] = CommonArea(area, share, crops.found)
    return replace(plan, scenes=scenes, outside=outside, areas=areas, left_out=lacking)


def _find_crops(plan: Plan, rivals: Mapping[str, OutsideResults], scene: Scene) -> _Crops:
    files = {label: file for label, each in rivals.items() if (file := each.files.get(scene.name))}
    try:
        headers = Headers(scene.sources)
        if not (files and (plan.suite.preprocess or _smaller(files, headers.shape))):
            return _Crops({}, {})
        loaded = LoadedScene(scene, headers, plan.task, plan.suite, plan.white)
    except FAULTS:  # The scene's jobs will say what is wrong with it.
        return _Crops({}, {})
    height, width = loaded.images[0].shape[:2]
    crops, finder = _Crops({}, {}, height * width), CropFinder(loaded.images)
    for label, file in _smaller(files, (height, width)).items():
        try:
            crops.found[label] = finder.locate(loaded.read(file), str(file))
        except InputError as error:
            crops.problems[label] = str(error)
    return crops


def _smaller(files: Mapping[str, Path], shape: tuple[int, ...]) -> dict[str, Path]:
    def is_smaller(file: Path) -> bool:
        try:
            return fits_inside(only_page(file).shape, shape)
        except (InputError, OSError):  # Its job will say what is wrong with it.
            return False

    return {label: file for label, file in files.items() if is_smaller(file)}
