"""Find out, in a new process, what listing a plugin imports."""

import os
import subprocess
import sys
from functools import cache

from fusekit.errors import NotApplicableError
from fusekit.fuser import Fuser
from fusekit.plugin_host.registry import installed
from fusekit.testing.trials import ContractError

# Each takes longer to import than NumPy. Every subpackage of SciPy and scikit-image that a method
# is likely to use imports one of those named here.
_HEAVY = (
    *("torch", "tensorflow", "jax", "cv2", "numba", "matplotlib", "pandas", "sklearn", "pywt"),
    *("OpenImageIO", "scipy.special", "scipy.linalg", "scipy.sparse", "scipy.ndimage"),
)

_LIST_ONE_PLUGIN = """
import sys
from importlib.metadata import EntryPoint
from fusekit.plugin_host.registry import Plugin, Registry
Registry().add(EntryPoint("", sys.argv[1], "").load(), Plugin(""))
print("", " ".join(sys.modules), sep="\\n")
"""


def require_light_import(fuser: Fuser) -> None:
    methods = installed().methods
    if not any(type(fuser) is method for method in methods.values()):
        raise NotApplicableError("It is in no installed plugin, so nothing lists it.")
    plugin = methods.provider(fuser.name)
    path = os.pathsep.join(sys.path)
    if heavy := [name for name in _HEAVY if name in _modules_loaded_by(plugin.module, path)]:
        raise ContractError(
            f"The plugin {plugin} imports {', '.join(heavy)} as it loads, which slows every "
            "fusekit command. Import inside the function that needs it."
        )


@cache
def _modules_loaded_by(entry_point: str, path: str) -> set[str]:
    child = subprocess.run(
        [sys.executable, "-P", "-c", _LIST_ONE_PLUGIN, entry_point],
        env={**os.environ, "PYTHONPATH": path},
        capture_output=True,
        text=True,
        errors="replace",
    )
    if child.returncode:
        cause = child.stderr.strip().rpartition("\n")[2]
        raise ContractError(f"{entry_point} does not load on its own. {cause}")
    return set(child.stdout.splitlines()[-1].split())
