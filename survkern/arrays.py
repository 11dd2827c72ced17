"""Names for the array types that the layers pass to each other."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Rows = NDArray[np.intp]
# Unsigned, so that compiled code needs no check for negative indices.
Codes = NDArray[np.uint32]
Fold = tuple[Rows, Rows]
