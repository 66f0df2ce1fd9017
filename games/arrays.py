"""Names for the arrays that pass between the parts. The first axis is always the batch."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Bools: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.float32]
Ints: TypeAlias = NDArray[np.int64]
Keys: TypeAlias = NDArray[np.uint64]

# What `get_state` returns: dicts with string keys and lists, down to arrays and JSON values.
# Its arrays may be the live ones, so save or copy them before the run goes on.
State: TypeAlias = dict[str, Any]
