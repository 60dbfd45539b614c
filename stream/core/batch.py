"""Rows held as columns: the one shape in which the core passes data."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Column = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

# Times are microseconds since the epoch.
SECOND = 1_000_000
NO_TIME = np.iinfo(np.int64).min


class Batch:
    """Named columns of equal length.

    A column is named as the message field that it holds, or starts with "@" if we added it. An absent
    value is NaN among numbers and flags, None among texts, and NO_TIME among times.
    """

    __slots__ = ("columns",)

    def __init__(self, columns: dict[str, Column]) -> None:
        self.columns = columns

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def __getitem__(self, name: str) -> Column:
        return self.columns[name]

    def __setitem__(self, name: str, column: Column) -> None:
        self.columns[name] = column

    def take(self, rows: Ints | slice) -> "Batch":
        return Batch({name: column[rows] for name, column in self.columns.items()})

    def slices(self, size: int) -> Iterator["Batch"]:
        """Views, so that what is written into their columns is written into ours."""
        return (self.take(slice(start, start + size)) for start in range(0, len(self), size))

    def where(self, mask: Mask) -> "Batch":
        """The rows that are marked: this very batch if all are."""
        return self if mask.all() else self.take(np.flatnonzero(mask))

    def split_by(self, name: str) -> Iterator[tuple[Any, "Batch"]]:
        """Each value of a column with the rows that have it, in their order."""
        values = self[name].tolist()
        if all_equal(values):
            yield values[0], self
            return
        rows: dict[Any, list[int]] = {}
        for row, value in enumerate(values):
            rows.setdefault(value, []).append(row)
        for value, chosen in rows.items():
            yield value, self.take(np.array(chosen))

    @staticmethod
    def concat(batches: Sequence["Batch"]) -> "Batch":
        filled = [batch for batch in batches if len(batch)]
        if len(filled) < 2:
            return filled[0] if filled else Batch({})
        return Batch({name: np.concatenate([batch[name] for batch in filled]) for name in filled[0].columns})


def objects(values: Iterable[Any], count: int = -1) -> Column:
    """A column of Python objects, which numpy does not look into."""
    return np.fromiter(values, object, count)


def as_bytes(rows: Column) -> list[bytes]:
    """Each row of a structured array."""
    return list(np.ascontiguousarray(rows).view(f"V{rows.itemsize}").tolist())


def all_equal(cells: Sequence[Any]) -> bool:
    """Of one or more."""
    return len(cells) > 0 and cells.count(cells[0]) == len(cells)


def absent(texts: Column) -> Mask:
    """Which are None, by their addresses: asking each text would fetch it from memory."""
    assert texts.dtype == object
    marked: Mask = np.frombuffer(texts.tobytes(), np.uintp) == id(None)
    return marked
