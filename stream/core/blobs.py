"""Many byte strings in one buffer, so that a message on its way out is never a Python object."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream.core.batch import Column

Array = Any  # pyarrow's, of binary values
Parts = Array | Column | Sequence[Any]  # of bytes, texts or None

_BINARY = pa.binary()
_NOTHING, _NULLS_AS_EMPTY = pa.scalar(b""), pc.JoinOptions("replace")


def as_arrow(parts: Parts) -> Array:
    return parts if isinstance(parts, pa.Array) else pa.array(parts, _BINARY)


def cut(text: Any, offsets: Column) -> Array:
    """Without a copy of the text."""
    buffers = [None, pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(text)]
    return pa.Array.from_buffers(_BINARY, len(offsets) - 1, buffers)


def joined(*arrays: Array, between: Any = _NOTHING) -> Array:
    """Row by row. A null counts as empty."""
    return pc.call_function("binary_join_element_wise", [*arrays, between], _NULLS_AS_EMPTY)


def offsets_of(array: Array) -> Column:
    """Where each value starts in the array's buffer, and where the last one ends."""
    return np.frombuffer(array.buffers()[1], np.int32, len(array) + 1, 4 * array.offset)


def sizes_of(array: Array) -> Column:
    offsets = offsets_of(array)
    return np.subtract(offsets[1:], offsets[:-1])
