from torchrun import run_in_two_processes

ONE_STEP = """
import weakref
import torch
from fusekit.nn.training.process_group import join_process_group

with join_process_group("cpu") as processes:
    group = weakref.ref(torch.distributed.group.WORLD)
    processes.averaging_gradients(torch.nn.Linear(1, 1))(torch.ones(1)).backward()
assert group() is None
"""


def test_the_group_is_gone_before_python_exits(tmp_path):
    """Its threads could otherwise abort a training that has ended well."""
    (script := tmp_path / "step.py").write_text(ONE_STEP)

    assert run_in_two_processes(script).returncode == 0
