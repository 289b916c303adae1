"""Count each network's parameters and multiply-adds, and do so as seldom as is safe.

Loading torch's counter takes over a second, so the figures of a built-in method are cached.
"""

import json
import logging
from contextlib import suppress

from fusekit.download import cache_folder
from fusekit.files import atomic_path
from fusekit.fuser import Fuser
from fusekit.harness.keys import method_key
from fusekit.nn.fuser import TorchFuser
from fusekit.plugin_host.faults import FAULTS, describe_error
from fusekit.plugin_host.private_copies import is_built_in
from fusekit.results.records import Cost

log = logging.getLogger(__name__)


def cost_of(fuser: Fuser) -> Cost | None:
    """Return None for a method with no network, and for one that cannot be measured."""
    if not isinstance(fuser, TorchFuser):
        return None
    try:
        return _cached_cost(fuser) if is_built_in(type(fuser)) else _measured_cost(fuser)
    except FAULTS as error:  # It may refuse the size that is measured, and still fuse the scenes.
        log.warning("Cannot count the cost of %s. %s", fuser.name, describe_error(error))
        return None


def _cached_cost(fuser: TorchFuser) -> Cost:
    path = cache_folder() / "costs" / f"{method_key(fuser)}.json"
    with suppress(OSError, ValueError):
        return Cost(**json.loads(path.read_bytes()))
    cost = _measured_cost(fuser)
    with suppress(OSError), atomic_path(path) as draft:  # The cache may be read-only.
        draft.write_text(json.dumps(cost._asdict()))
    return cost


def _measured_cost(fuser: TorchFuser) -> Cost:
    from fusekit.nn.cost import measure_cost

    return Cost(*measure_cost(fuser))
