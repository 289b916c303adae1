"""Start two processes as ``torchrun`` does, on the loopback interface alone."""

import os
import subprocess
import sys

_LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"


def run_in_two_processes(*words):
    """Run a script, or ``-m`` and a module. A process that fails raises."""
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    rendezvous = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    variables = {**os.environ, "GLOO_SOCKET_IFNAME": _LOOPBACK}
    return subprocess.run([*torchrun, *rendezvous, *words], check=True, timeout=200, env=variables)
