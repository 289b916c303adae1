"""Compiled joint distributions of 3×3 windows. The last axis of each array runs over windows."""

from fusekit.jit import kernel
from fusekit.typing import Floats


@kernel(inline="always")
def _bound(p: float, q: float, correlation: float) -> float:
    """Return the joint cumulative distribution of greatest positive, or negative, dependence."""
    return min(p, q) if correlation >= 0 else max(p + q - 1, 0.0)


@kernel
def add_extreme_covariance(p: Floats, q: Floats, correlation: Floats, total: Floats) -> None:
    """Add the covariance that cumulative distributions `p` and `q` have at their bound."""
    for u in range(1, p.shape[0]):
        for v in range(1, q.shape[0]):
            for i in range(total.size):
                total[i] += _bound(p[u, i], q[v, i], correlation[i]) - p[u, i] * q[v, i]


@kernel
def mix_joint_row(
    p: Floats, q: Floats, correlation: Floats, dependence: Floats, u: int, cells: Floats
) -> None:
    """Fill in row `u` of the joint distribution: a mix of the bound and of independence."""
    before, after = p[u], p[u + 1]
    for v in range(cells.shape[0]):
        for i in range(cells.shape[1]):
            left, right, sign = q[v, i], q[v + 1, i], correlation[i]
            bound = _bound(after[i], right, sign) - _bound(before[i], right, sign)
            bound -= _bound(after[i], left, sign) - _bound(before[i], left, sign)
            independent = (after[i] - before[i]) * (right - left)
            cells[v, i] = dependence[i] * bound + (1 - dependence[i]) * independent
