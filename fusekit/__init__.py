"""Fuse multi-exposure and multi-focus images, score the results and compare methods."""

from fusekit.dataset import Dataset, Scene
from fusekit.errors import FusekitError, InputError
from fusekit.fuser import FocusMapFuser, Fuser, Stack, StreamingFuser, StreamingMapFuser
from fusekit.fusion.fuse import fuse
from fusekit.harness.datasets import load_dataset
from fusekit.harness.run import run
from fusekit.hookspecs import hookimpl
from fusekit.image.arrays import Image
from fusekit.image.reading import read_image
from fusekit.metric import Metric
from fusekit.picture import Picture
from fusekit.regression.compare import compare
from fusekit.regression.comparison import Comparison
from fusekit.results.results import Results
from fusekit.suite import PublishedTable, Suite
from fusekit.task import Task

__all__ = [
    "Comparison",
    "Dataset",
    "FocusMapFuser",
    "FusekitError",
    "Fuser",
    "Image",
    "InputError",
    "Metric",
    "Picture",
    "PublishedTable",
    "Results",
    "Scene",
    "Stack",
    "StreamingFuser",
    "StreamingMapFuser",
    "Suite",
    "Task",
    "compare",
    "fuse",
    "hookimpl",
    "load_dataset",
    "read_image",
    "run",
]
