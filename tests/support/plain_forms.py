"""Find the plain form of a learned method, for the tests and for ``benchmarks/learned.py``.

Each ``learned_plain*.py`` in this folder has a dict `FORMS`, from methods' names to functions that
map a K×H×W×C uint8 stack to H×W×C uint8. A function with a parameter `task` is told the task.
"""

from functools import partial
from importlib import import_module
from inspect import signature
from pathlib import Path

import torch

FORMS = {
    name: form
    for path in Path(__file__).parent.glob("learned_plain*.py")
    for name, form in import_module(path.stem).FORMS.items()
}


def plain_form(method, task):
    form = FORMS[method]
    if "task" in signature(form).parameters:
        form = partial(form, task=task)
    return torch.inference_mode()(form)
