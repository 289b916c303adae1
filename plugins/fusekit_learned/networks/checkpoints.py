"""What the authors' checkpoints hold besides tensors, for `load_checkpoint` to allow."""

import numpy as np

# A training's losses or scores, as scalars of NumPy 1.
NUMPY_SCALARS = [
    (np.float64(0).__reduce__()[0], "numpy.core.multiarray.scalar"),
    np.dtype,
    np.dtypes.Float64DType,
]
