"""Finds each message's home partition, and wraps those that arrived elsewhere for their one hop."""

from collections.abc import Sequence
from itertools import repeat

import numpy as np
from murmurhash2 import murmurhash2

from stream.core import commands
from stream.core.batch import Batch, Column, Ints, as_bytes, objects
from stream.core.encoding import encode_messages
from stream.core.intake import ORIGIN
from stream.core.parcel import Parcel, Role

TRANSACTION, LABEL, COMMAND = range(3)  # what a record is, in its `@kind`
KINDS = {Role.TRANSACTIONS: TRANSACTION, Role.LABELS: LABEL}

_KAFKA_SEED = 0x9747B28C
# A rerouted record's key says what it is and where it first arrived.
_ENVELOPE = np.dtype([("@kind", "i1"), *((name, ">i8") for name in ORIGIN)])


def route(keys: list[bytes]) -> Ints:
    """The hash that Java's default partitioner takes modulo the number of partitions."""
    return np.fromiter(map(murmurhash2, keys, repeat(_KAFKA_SEED)), np.int64, len(keys)) & 0x7FFFFFFF


def address(messages: Batch) -> None:
    """Add `@key`, the card or else the transaction's id, and its `@route`."""
    cards = messages["card_id"]
    keys = list(map(str.encode, np.where(cards.astype(bool), cards, messages["transaction_id"]).tolist()))
    messages["@key"], messages["@route"] = objects(keys, len(keys)), route(keys)


def forward(messages: Batch, role: Role) -> Parcel:
    envelopes = np.empty(len(messages), _ENVELOPE)
    envelopes["@kind"] = KINDS[role]
    for name in ORIGIN:
        envelopes[name] = messages[name]
    return Parcel(Role.REROUTED, as_bytes(envelopes), encode_messages(messages), messages["@route"])


def order(orders: Sequence[commands.Command], routes: int | Ints) -> Parcel:
    """Their timestamp is 0, so a home takes them ahead of any backlog on the input topics."""
    envelopes = np.zeros(len(orders), _ENVELOPE)
    envelopes["@kind"] = COMMAND
    return Parcel(Role.REROUTED, as_bytes(envelopes), list(map(commands.encode, orders)), routes)


def unwrap(keys: list[bytes]) -> dict[str, Column]:
    """The `@kind` and ORIGIN columns of rerouted records, as they were where the records first arrived."""
    envelopes = np.frombuffer(b"".join(keys), _ENVELOPE)
    return {"@kind": envelopes["@kind"]} | {name: envelopes[name].astype(np.int64) for name in ORIGIN}
