"""Puts messages together from pieces: text that all of them share, and columns of texts."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from stream.core.batch import Column, Ints
from stream.core.blobs import Array, as_arrow, cut, offsets_of


class Texts(NamedTuple):
    table: Array
    picks: Column | None = None  # each row's place in the table, unless that is the row's own number


Piece = bytes | Texts


def filled(pieces: Iterable[Piece], rows: Ints) -> Array:
    """A message for each of these rows. One `take` from all the pieces is faster than Arrow's join."""
    shared, columns = [b""], []  # which alternate
    for piece in pieces:
        if isinstance(piece, bytes):
            shared[-1] += piece
        else:
            columns.append(piece)
            shared.append(b"")
    tables = [as_arrow(shared), *(each.table for each in columns)]
    starts = np.add.accumulate(list(map(len, tables[:-1])), dtype=np.int32)
    wanted = np.empty((len(rows), len(shared) + len(columns)), np.int32)
    wanted[:, ::2] = np.arange(len(shared))
    places = [rows if each.picks is None else each.picks[rows] for each in columns]
    np.add(np.array(places, np.int32).T, starts, out=wanted[:, 1::2])
    taken = pa.concat_arrays(tables).take(wanted.ravel())
    return cut(taken.buffers()[2], offsets_of(taken)[:: wanted.shape[1]])
