"""A scene in memory, as a suite prepares it."""

import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from fusekit.dataset import ImageSource, Scene
from fusekit.errors import InputError
from fusekit.files import DRAFT
from fusekit.fusion.scoring import load_for_scoring, require_size
from fusekit.harness.areas import Area
from fusekit.image.arrays import Image, require_same_size
from fusekit.image.io.focus_maps import map_to_picture, read_focus_map
from fusekit.image.io.headers import Headers
from fusekit.image.io.writing import write_image
from fusekit.image.reading import is_image_name, read_image
from fusekit.metric import Metric
from fusekit.picture import Picture
from fusekit.results import layout
from fusekit.suite import Suite
from fusekit.task import Task

# The fields of a scene that a metric is given in place of the sources.
_REFERENCES = {"truth": ("truth",), "map": ("focus_map",), "boundary": ("truth", "focus_map")}


def has_references(scene: Scene, metric: Metric) -> bool:
    return all(getattr(scene, field) is not None for field in _REFERENCES.get(metric.sources, ()))


class LoadedScene:
    """A scene's pictures, which remember their features from one method to the next.

    Methods get the whole `images`. Metrics and the report get only the `area`, if there is one.
    """

    def __init__(
        self,
        scene: Scene,
        headers: Headers,
        task: Task,
        suite: Suite,
        white: int | None,
        area: Area | None = None,
    ) -> None:
        self.name, self._scene, self._suite, self._area = scene.name, scene, suite, area
        self.files = load_for_scoring(headers, white, has_roles=bool(task.roles))
        images, labels = self.files.images, self.files.headers.labels
        self._order = task.role_order(labels)
        self.images = [self._preprocess(images[index]) for index in self._order]
        self._sources = list(map(self.picture, self.images, (labels[i] for i in self._order)))
        self._references: dict[str, Picture] = {}

    def read(self, path: Path) -> Image:
        return self.files.from_file_scale(read_image(path))

    def picture(self, image: Image, label: str, covered: Area | None = None) -> Picture:
        """Return what is scored of an image of the scene, or of the `covered` part of it."""
        if not self._area:
            return Picture(image, label)
        if not covered:
            require_same_size([self.images[0], image], ["the scene", label])
        return Picture(self._area.cut(image, covered), label)

    def compared_with(self, metric: Metric) -> list[Picture]:
        if metric.sources not in _REFERENCES:
            return self._sources
        return [self._reference(field) for field in _REFERENCES[metric.sources]]

    def save_sources(self, run: Path) -> None:
        """Keep the sources and the truth for the report, which must not need the data set."""
        target = layout.sources_folder(run, self.name)
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=DRAFT, dir=target.parent) as drafts:
            draft = Path(drafts, "scene")
            draft.mkdir()
            one_each = len(self._scene.sources) == len(self.images)
            for index, image in enumerate(self.images):
                source = self._scene.sources[self._order[index]] if one_each else image
                self._save(draft / str(index + 1), source, self._sources[index].pixels)
            if self._scene.truth is not None:
                with suppress(InputError):  # The metrics that need it will say what is wrong.
                    truth = self._reference("truth").pixels
                    self._save(draft / layout.TRUTH, self._scene.truth, truth)
            draft.rename(target)

    def _save(self, stem: Path, source: ImageSource, image: Image) -> None:
        is_jpeg = isinstance(source, Path) and source.suffix.lower() in (".jpg", ".jpeg")
        if is_jpeg and not (self._suite.preprocess or self._area):  # A PNG is ten times the size.
            shutil.copyfile(str(source), stem.with_suffix(".jpg"))
        else:
            write_image(stem.with_suffix(".png"), image, self.files.headers.profile)

    def _preprocess(self, image: Image) -> Image:
        # A copy, since a data set may share one array among its scenes.
        return self._suite.preprocess(image.copy()) if self._suite.preprocess else image

    def _reference(self, field: str) -> Picture:
        if field not in self._references:
            source, count = getattr(self._scene, field), len(self.images)
            if isinstance(source, Path) and is_image_name(source) and not self._suite.preprocess:
                require_size(source, self.files.headers.shape)
            if field == "focus_map":
                image = map_to_picture(read_focus_map(source, count), count)
            else:
                image = self._preprocess(self.read(source) if isinstance(source, Path) else source)
            label = str(source) if isinstance(source, Path) else f"the scene's {field}"
            self._references[field] = self.picture(image, label)
        return self._references[field]
