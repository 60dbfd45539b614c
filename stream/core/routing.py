"""Finds each message's home partition, and wraps those that arrived elsewhere for their one hop."""

from itertools import repeat

import numpy as np
from murmurhash2 import murmurhash2

from stream.core.batch import Batch, Column, Ints, objects
from stream.core.encoding import encode_messages
from stream.core.intake import ORIGIN
from stream.core.parcel import Parcel, Role

_KAFKA_SEED = 0x9747B28C
# A rerouted record's key says what it is and where it first arrived.
_ENVELOPE = np.dtype([("@label", "?"), *((name, ">i8") for name in ORIGIN)])


def route(keys: list[bytes]) -> Ints:
    """The hash that Java's default partitioner takes modulo the number of partitions."""
    return np.fromiter(map(murmurhash2, keys, repeat(_KAFKA_SEED)), np.int64, len(keys)) & 0x7FFFFFFF


def address(messages: Batch) -> None:
    """Add `@key`, the card or else the transaction's id, and its `@route`."""
    pairs = zip(messages["card_id"].tolist(), messages["transaction_id"].tolist(), strict=True)
    keys = [(card or id_).encode() for card, id_ in pairs]
    messages["@key"], messages["@route"] = objects(keys, len(keys)), route(keys)


def forward(messages: Batch, role: Role) -> Parcel:
    envelopes = np.empty(len(messages), _ENVELOPE)
    envelopes["@label"] = role is Role.LABELS
    for name in ORIGIN:
        envelopes[name] = messages[name]
    keys = envelopes.view(f"V{_ENVELOPE.itemsize}").tolist()
    return Parcel(Role.REROUTED, keys, encode_messages(messages), messages["@route"])


def unwrap(keys: list[bytes]) -> dict[str, Column]:
    """The `@label` and ORIGIN columns of rerouted records, as they were where the records first arrived."""
    envelopes = np.frombuffer(b"".join(keys), _ENVELOPE)
    return {"@label": envelopes["@label"]} | {name: envelopes[name].astype(np.int64) for name in ORIGIN}
