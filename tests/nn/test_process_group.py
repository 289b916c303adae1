import os
import subprocess
import sys

LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"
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
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]

    ended = subprocess.run(
        [*torchrun, *loopback, script],
        env={**os.environ, "GLOO_SOCKET_IFNAME": LOOPBACK},
        capture_output=True,
        text=True,
        timeout=200,
    )

    assert ended.returncode == 0, ended.stderr
