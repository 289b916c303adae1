"""SSIM's formula and its derivatives, in one compiled pass."""

from fusekit.jit import kernel
from fusekit.typing import Floats


@kernel(fastmath={"contract", "reassoc"})
def sum_with_slopes(
    moments: tuple[Floats, Floats, Floats, Floats],
    stabilisers: tuple[float, float],
    with_luminance: bool,
    slopes: Floats,
) -> float:
    """Sum the windows' similarities, given their means of x, y, x² + y² and xy.

    The middle of `slopes` gets the derivatives by the means of x, x²/2 and xy.
    """
    means_x, means_y, squares, products = moments
    (c1, c2), (rows, columns) = stabilisers, squares.shape
    margin, total = (slopes.shape[1] - rows) // 2, 0.0
    for row in range(rows):
        by_mean = slopes[0, row + margin, margin:]
        by_square = slopes[1, row + margin, margin:]
        by_product = slopes[2, row + margin, margin:]
        for col in range(columns):
            x, y = means_x[row, col], means_y[row, col]
            per_energy = 1 / (x * x + y * y + c1) if with_luminance else 0.0
            per_variance = 1 / (squares[row, col] - x * x - y * y + c2)
            luminance = 1 - (x - y) ** 2 * per_energy
            structure = (2 * (products[row, col] - x * y) + c2) * per_variance
            total += luminance * structure

            gain = 2 * luminance * per_variance
            by_product[col], by_square[col] = gain, -gain * structure
            by_luminance = 2 * structure * per_energy * (y - luminance * x)
            by_mean[col] = by_luminance - gain * (y - structure * x)
    return total
