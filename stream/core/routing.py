"""Finds each message's home partition, and wraps those that arrived elsewhere for their one hop."""

from collections.abc import Sequence

import numpy as np

from stream.core import commands
from stream.core.batch import Batch, Column, Ints, absent, as_bytes
from stream.core.encoding import encode_messages
from stream.core.intake import ORIGIN
from stream.core.murmur import route
from stream.core.parcel import Parcel, Role

TRANSACTION, LABEL, COMMAND = range(3)  # what a record is, in its `@kind`
KINDS = {Role.TRANSACTIONS: TRANSACTION, Role.LABELS: LABEL}

# A rerouted record's key says what it is and where it first arrived.
_ENVELOPE = np.dtype([("@kind", "i1"), *((name, ">i8") for name in ORIGIN)])


def address(messages: Batch) -> None:
    """Add `@key`, the card or else the transaction's id, and its `@route`."""
    keys = messages["card_id"]
    if (cardless := absent(keys)).any():
        keys = np.where(cardless, messages["transaction_id"], keys)
    messages["@key"], messages["@route"] = keys, route(keys)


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
