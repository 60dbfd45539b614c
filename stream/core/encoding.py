"""From columns to JSON messages, with no Python step for each row."""

from collections.abc import Iterable, Mapping
from functools import cache
from itertools import repeat
from typing import Any

import msgspec
import numpy as np
import orjson
from pydantic import BaseModel

from schemas.dead_letter import DeadLetter
from schemas.decision import Decision
from stream.core.batch import NO_TIME, Batch, Ints
from stream.core.model import Model, feature_values

_encode = msgspec.json.Encoder().encode
_CHOICES = np.array(["permit", "alert"], object)
_FLAGS = {0.0: False, 1.0: True}


def encode_decisions(decided: Batch, model: Model) -> list[bytes]:
    features = {feature.name: feature_values(decided, feature).tolist() for feature in model.features}
    copied = ("transaction_id", "card_id", "amount", "currency", "run")
    return _encode_as(
        Decision,
        {name: decided[name].tolist() for name in copied}
        | {name: decided[f"@{name}"].tolist() for name in ("probability", "threshold", "reason")}
        | {
            "time": rfc3339(decided["time"]),
            "decision": _CHOICES[decided["@alert"].view(np.int8)].tolist(),
            "model": repeat(model.name),
            "features": _rows(features),
        },
    )


def encode_dead_letters(rejects: Batch, topic: str) -> list[bytes]:
    return _encode_as(
        DeadLetter,
        {name: rejects[name].tolist() for name in ("transaction_id", "run")}
        | {name: rejects[f"@{name}"].tolist() for name in ("partition", "offset", "field", "reason")}
        | {"topic": repeat(topic)},
    )


def encode_messages(messages: Batch) -> list[bytes]:
    """Checked transactions or labels, under our names, as messages that read back as the same rows."""
    fields: dict[str, Iterable[Any]] = {}
    for name, column in messages.columns.items():
        if name == "fraud":
            fields[name] = map(_FLAGS.get, column.tolist())
        elif not name.startswith("@"):
            fields[name] = rfc3339(column) if column.dtype == np.int64 else column.tolist()
    return encode_rows(fields)


def encode_rows(columns: Mapping[str, Iterable[Any]]) -> list[bytes]:
    return list(map(_encode, _rows(columns)))


def rfc3339(times: Ints) -> list[str | None]:
    """Several times faster than numpy's own formatting, and it leaves out a fraction of zero."""
    if not len(times):
        return []
    options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NAIVE_UTC | orjson.OPT_UTC_Z
    array = orjson.dumps(np.maximum(times, 0).view("datetime64[us]"), option=options)
    texts: list[str | None] = list(array.decode()[2:-2].split('","'))
    for row in np.flatnonzero(times == NO_TIME):
        texts[row] = None
    return texts


def _encode_as(message: type[BaseModel], columns: Mapping[str, Iterable[Any]]) -> list[bytes]:
    rows = map(_mirror(message), *(columns[name] for name in message.model_fields))
    return list(map(_encode, rows))


def _rows(columns: Mapping[str, Iterable[Any]]) -> Iterable[Any]:
    return map(_struct(tuple(columns)), *columns.values())


@cache
def _mirror(message: type[BaseModel]) -> type:
    """A struct with the message's fields. Those with a default are left out of the JSON when null."""
    fields = message.model_fields.items()
    specs: list[Any] = [name if field.is_required() else (name, Any, None) for name, field in fields]
    return msgspec.defstruct(message.__name__, specs, omit_defaults=True, gc=False)


@cache
def _struct(keys: tuple[str, ...]) -> type:
    names = {f"field{n}": key for n, key in enumerate(keys)}
    return msgspec.defstruct("Row", list(names), rename=names, gc=False)
