"""Array types, and the array helpers that the engine's parts share."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
Flags = NDArray[np.bool_]


def columns_of(table: pa.Table) -> dict[str, np.ndarray]:
    return {name: table[name].to_numpy() for name in table.column_names}


def ranges(starts: Ints, counts: Ints) -> Ints:
    """The runs start, start + 1, ... of the given lengths, joined."""
    ends = np.cumsum(counts)
    return np.repeat(starts - ends + counts, counts) + np.arange(ends[-1] if len(ends) else 0)


def floored_exp(values: Floats) -> Floats:
    """Results too small to matter are kept off the slow subnormal range."""
    return np.exp(np.maximum(values, -50))
