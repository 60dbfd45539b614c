"""From columns to JSON messages. A library writes each column whole, and the rows are then put together."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import msgspec
import numpy as np
import orjson
import pyarrow as pa
from pydantic import BaseModel

from stream.core.batch import NO_TIME, Batch, Column, Floats, Ints, Mask, absent
from stream.core.blobs import Array, as_arrow, cut
from stream.core.template import Piece, Texts, filled

Value = list[Piece]  # of a field, in every row, from its colon on

_NULL = b":null"
_OPTIONS = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NAIVE_UTC | orjson.OPT_UTC_Z
_TIMES = {"time", "labeled_at", "until"}
_json, _lines = msgspec.json.encode, msgspec.json.Encoder().encode_lines


def encode_as(
    message: type[BaseModel], rows: Batch, made: Mapping[str, Value], order: Ints | None = None
) -> Array:
    """Each field comes from `made`, or else from the column of its name. An optional null is left out."""
    required, optional = _fields_of(message)
    pieces = _members({name: made.get(name) or _field(rows, name) for name in required}, b"{")
    for name in optional:
        if name in made:
            pieces += _members({name: made[name]}, b",")
        elif name in rows.columns:
            pieces += _where_present(rows[name], name)
    return filled([*pieces, b"}"], np.arange(len(rows)) if order is None else order)


def encode_messages(messages: Batch) -> Array:
    """Checked transactions or labels, under our names, as messages that read back as the same rows."""
    fields = {name: _field(messages, name) for name in messages.columns if not name.startswith("@")}
    # Blank columns are left out, such as two dozen derived features. But a label's null `fraud` retracts.
    sent = {name: value for name, value in fields.items() if name == "fraud" or value != [_NULL]}
    return filled([*_members(sent, b"{"), b"}"], np.arange(len(messages)))


def encode_rows(columns: Mapping[str, Sequence[Any]]) -> Array:
    fields: dict[str, Value] = {name: [Texts(_objects(each))] for name, each in columns.items()}
    (count,) = set(map(len, columns.values()))
    return filled([*_members(fields, b"{"), b"}"], np.arange(count))


def nested(fields: Mapping[str, Value]) -> Value:
    return [*_members(fields, b":{"), b"}"]


def constant(cell: Any) -> Value:
    return [_NULL if cell is None else b":" + _json(cell)]


def choices(*options: Any) -> Array:
    """A table to pick values from."""
    return _objects(options)


def cells(column: Column) -> Value:
    if column.dtype == object:
        return [_NULL if absent(column).all() else Texts(_objects(column.tolist()))]
    return [_NULL if np.isnan(column).all() else Texts(_numbers(column))]


def whole_numbers(column: Floats) -> Value:
    """Flags and counts as integers, if they all are."""
    small = np.fmin(np.abs(column), len(_SMALL) - 1).astype(np.int64)  # NaN picks the last, which is null
    exact = ((small == column) & (small < len(_SMALL) - 1)) | np.isnan(column)
    return [Texts(_SMALL, small)] if exact.all() else cells(column)


def _field(rows: Batch, name: str) -> Value:
    column = rows.columns.get(name)
    if column is None:
        return [_NULL]
    if name == "fraud":
        return [Texts(_FLAGS, np.fmin(column, 2).astype(np.int64))]
    if name not in _TIMES or column.dtype != np.int64:
        return cells(column)
    present = column != NO_TIME
    return [Texts(_times(column)) if present.all() else _or_else(_NULL, _times(column[present]), present)]


def _where_present(column: Column, name: str) -> Value:
    """An optional text or time."""
    present = column != NO_TIME if name in _TIMES else ~absent(column)
    if not present.any():
        return []
    texts = _times(column[present]) if name in _TIMES else _objects(column[present].tolist())
    return [Texts(as_arrow([b"", b"," + _json(name)]), present), _or_else(b"", texts, present)]


def _times(column: Ints) -> Array:
    """In RFC 3339, with no fraction where it is zero."""
    return _numbers(np.maximum(column, 0).view("datetime64[us]"))


def _numbers(column: Column) -> Array:
    """Neither a number nor a time has a comma in it."""
    text = orjson.dumps(np.ascontiguousarray(column), option=_OPTIONS)
    return _values(bytearray(text), ord(","))


def _objects(items: Sequence[Any]) -> Array:
    """Nor is there a newline in any compact JSON."""
    return _values(bytearray(b"[") + _lines(items), ord("\n"))


def _values(text: bytearray, separator: int) -> Array:
    """From one byte, separated values, and one more byte. What precedes each value becomes its colon."""
    text[0] = text[-1] = separator
    characters = np.frombuffer(text, np.uint8)
    (offsets,) = (characters == separator).nonzero()
    characters[offsets] = ord(":")
    return cut(text, offsets)


def _or_else(otherwise: bytes, texts: Array, present: Mask) -> Texts:
    """`texts` are of the rows that are marked."""
    return Texts(pa.concat_arrays([as_arrow([otherwise]), texts]), present.cumsum() * present)


def _members(fields: Mapping[str, Value], opening: bytes) -> Value:
    pieces: Value = []
    for name, value in fields.items():
        pieces += [(b"," if pieces else opening) + _json(name), *value]
    return pieces


@cache
def _fields_of(message: type[BaseModel]) -> tuple[list[str], list[str]]:
    """The required ones, and the others."""
    required = [name for name, field in message.model_fields.items() if field.is_required()]
    return required, [name for name in message.model_fields if name not in required]


_FLAGS, _SMALL = choices(False, True, None), choices(*range(64), None)
