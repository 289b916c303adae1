"""Control groups as the kernel's documentation lays them out, in a temporary folder."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from fusekit import limits
from fusekit.threads import thread_count

MACHINE = 10**6
V2 = "30 1 0:26 / {}/ rw shared:4 - cgroup2 cgroup2 rw"
V1 = (
    "31 1 0:27 {root} {{0}}/memory rw - cgroup cgroup rw,memory\n"
    "32 1 0:28 {root} {{0}}/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
    "33 1 0:29 / {{0}}/unified rw - cgroup2 cgroup2 rw\n"
    "34 1 0:30 / /tmp rw - tmpfs  rw"
)


def v1(group, limit=9223372036854771712, quota=-1):
    return {
        f"memory/{group}/memory.limit_in_bytes": limit,
        f"memory/{group}/memory.usage_in_bytes": 300,
        f"memory/{group}/memory.stat": "inactive_file 1\ntotal_inactive_file 200",
        f"cpu,cpuacct/{group}/cpu.cfs_quota_us": quota,
        f"cpu,cpuacct/{group}/cpu.cfs_period_us": 100000,
    }


def v2(group, limit="max", quota="max"):
    return {
        f"{group}/memory.max": limit,
        f"{group}/memory.current": 300,
        f"{group}/memory.stat": "anon 100\ninactive_file 150\nactive_file 50",
        f"{group}/cpu.max": f"{quota} 100000",
    }


@pytest.mark.parametrize(
    ("mounts", "membership", "files", "memory", "cores"),
    [
        pytest.param(V2, "0::/", v2(".", 1000, 250000), 900, 3, id="docker v2"),
        pytest.param(V2, "0::/user", v2("user"), MACHINE, 64, id="unlimited v2"),
        pytest.param(V2, "0::/a", v2("a", 50, 9900000), 0, 64, id="full, with a loose quota"),
        pytest.param(
            V2,
            "0::/slurm/job_7/step_0/task_0",
            v2("slurm/job_7", 1000, 50000)
            | v2("slurm/job_7/step_0", 5000, 400000)
            | v2("slurm/job_7/step_0/task_0")
            | v2("slurm/job_8", 200),
            900,
            1,
            id="slurm v2",
        ),
        pytest.param(
            V1.format(root="/docker/abc"),
            "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc",
            v1(".", 1000, 200000),
            900,
            2,
            id="docker v1",
        ),
        pytest.param(
            V1.format(root="/"),
            "4:memory:/slurm/job_7/step_0\n2:cpu,cpuacct:/batch/a:b\n0::/",
            v1(".")
            | v1("slurm/job_7", 1000)
            | v1("slurm/job_7/step_0")
            | v1("batch", quota=400000),
            900,
            4,
            id="slurm v1",
        ),
        pytest.param("", "", {}, MACHINE, 64, id="none"),
    ],
)
def test_the_tightest_group_decides(
    tmp_path, monkeypatch, mounts, membership, files, memory, cores
):
    files = {**files, "self/cgroup": membership, "self/mountinfo": mounts.format(tmp_path)}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(limits, "_PROCESS", tmp_path / "self")
    monkeypatch.setattr("fusekit.threads.cpu_quota", limits.cpu_quota.__wrapped__)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=MACHINE))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)

    assert (limits.free_memory(), thread_count()) == (memory, cores)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces it")
def test_a_cap_on_the_address_space_counts():
    program = (
        "import psutil; from fusekit.limits import free_memory; me = psutil.Process();"
        "me.rlimit(psutil.RLIMIT_AS, [me.memory_info().vms + 10**8] * 2); print(free_memory())"
    )

    assert int(subprocess.check_output([sys.executable, "-c", program])) == pytest.approx(1e8, 0.1)
