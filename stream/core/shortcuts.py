"""Checks a long column by a few cells that stand for all, where its cells are as plain as usual.

A shortcut has no rule of its own: `admit` is the field's pydantic type, and judges those few. If it raises
one of NOT_PLAIN, each cell is judged by itself, which also finds the bad ones and their reasons.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream.core.batch import Column, objects

Cells = Sequence[Any]
Admit = Callable[[Cells], Cells]

NOT_PLAIN = (TypeError, ValueError, OverflowError, pa.ArrowException)
_SHORTEST_UTC = len("2026-01-01T00:00:00Z")


def shortcut_for(schema: Mapping[str, Any]) -> Callable[[Cells, Admit], Column]:
    """By the JSON schema of a field's value."""
    shortcuts = {"number": _numbers, "boolean": _flags, "string": _texts, "date-time": _times}
    return _codes if "pattern" in schema else shortcuts[schema.get("format", schema["type"])]


def _numbers(cells: Cells, admit: Admit) -> Column:
    array = pa.array(cells, pa.float64())
    column: Column = array.to_numpy(zero_copy_only=False, writable=True)
    if np.isnan(column).sum() > array.null_count:
        raise ValueError("NaN")
    flaglike = np.flatnonzero((column == 0) | (column == 1)).tolist()  # Arrow takes `true` for 1
    admit([*_extremes(cells, array), *map(cells.__getitem__, flaglike)])
    return column


def _flags(cells: Cells, admit: Admit) -> Column:
    try:
        column = np.frombuffer(bytes(cells), np.uint8)
    except TypeError:
        return np.array(_codes(cells, admit), np.float64)
    admit([cells[int(column.argmax())]])
    return column.astype(np.float64)


def _texts(cells: Cells, admit: Admit) -> Column:
    admit(_extremes(cells, pc.utf8_length(pa.array(cells, pa.string()))))
    return objects(cells, len(cells))


def _codes(cells: Cells, admit: Admit) -> Column:
    distinct = list(set(cells))
    return objects(map(dict(zip(distinct, admit(distinct), strict=True)).get, cells), len(cells))


def _times(cells: Cells, admit: Admit) -> Column:
    """In microseconds. Only for whole times in UTC, since Arrow reads some forms that pydantic won't."""
    texts = pa.array(cells, pa.string())
    whole = pc.and_(pc.ends_with(texts, "Z"), pc.greater_equal(pc.binary_length(texts), _SHORTEST_UTC))
    if whole.true_count < len(cells):
        raise ValueError("another form")
    micros = texts.cast(pa.timestamp("us", "UTC")).view(pa.int64())
    admit(_extremes(cells, micros))
    return np.array(micros)


def _extremes(cells: Cells, measures: Any) -> Cells:
    """The cells with the least and the greatest measure, and a null if there is one."""
    column = measures.to_numpy(zero_copy_only=False)
    if measures.null_count:
        return [cells[int(np.nanargmin(column))], cells[int(np.nanargmax(column))], None]
    return [cells[column.argmin()], cells[column.argmax()]]
