"""Many byte strings in one buffer, so that a message on its way out is never a Python object."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream.core.batch import Column, Ints, Mask

Array = Any  # pyarrow's, of binary values

_NOTHING, _NULLS_AS_EMPTY = pa.scalar(b""), pc.JoinOptions("replace")


class Blobs:
    """Some values of an Arrow array. Choosing among them copies nothing."""

    def __init__(self, array: Array, rows: Ints) -> None:
        self._array, self._rows = array, rows

    @classmethod
    def of_lines(cls, text: bytes) -> "Blobs":
        """Each line, without the newline that must end it. Lines must have 7 bytes or more."""
        marks = np.packbits(np.frombuffer(text, np.uint8) == ord("\n"), bitorder="little")
        marked = np.flatnonzero(marks != 0)  # an eighth as much to search
        bits = marks[marked]
        assert not (bits & (bits - 1)).any()
        ends = 8 * marked + np.bitwise_count(bits - 1)
        offsets = np.zeros(2 * len(ends) + 1, np.int32)
        offsets[1::2], offsets[2::2] = ends, ends + 1
        array = pa.Array.from_buffers(pa.binary(), 2 * len(ends), [None, *map(pa.py_buffer, (offsets, text))])
        return cls(array, np.arange(0, len(array), 2))

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[bytes]:
        yield from as_arrow(self).to_pylist()

    def __getitem__(self, rows: Ints | Mask) -> "Blobs":
        return Blobs(self._array, self._rows[rows])


Parts = Blobs | Column | Sequence[bytes | None]


def as_arrow(parts: Parts) -> Array:
    return parts._array.take(parts._rows) if isinstance(parts, Blobs) else pa.array(parts, pa.binary())


def joined(*arrays: Array, between: Any = _NOTHING) -> Array:
    """Row by row. A null counts as empty."""
    return pc.call_function("binary_join_element_wise", [*arrays, between], _NULLS_AS_EMPTY)


def offsets_of(array: Array) -> Column:
    """Where each value starts in the array's buffer, and where the last one ends."""
    return np.frombuffer(array.buffers()[1], np.int32, len(array) + 1, 4 * array.offset)


def sizes_of(array: Array) -> Column:
    offsets = offsets_of(array)
    return np.subtract(offsets[1:], offsets[:-1])
