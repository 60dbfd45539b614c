"""What is remembered of a decision, how a label revises that, and what it adds to the books."""

import numpy as np
import pyarrow as pa
from xxhash import xxh3_128_digest

from schemas.costs import Costs
from stream.core import policy
from stream.core.batch import NO_TIME, Batch, Column, Floats, Ints, Mask
from stream.core.blobs import as_arrow, joined

UNKNOWN, GENUINE, FRAUD = 0, 1, 2  # verdicts; a retraction makes one unknown again
NEVER_LABELED, INLINE = NO_TIME, NO_TIME + 1  # older than any `labeled_at`
SETTLED, ALERTED, HELD = 0, 1, 2  # whether the cardholder's word is awaited

_NEVER_IN_UTF8 = pa.scalar(b"\xff")
KEY = np.dtype([("high", "<u8"), ("low", "<u8")])
ENTRY = np.dtype(
    [
        ("key", KEY),
        ("time", "<i8"),
        ("worth", "<f8"),
        # Payoffs are fixed when the decision is made, so new costs never rewrite old books.
        ("if_fraud", "<i8"),
        ("if_genuine", "<i8"),
        ("permit_if_fraud", "<i8"),
        ("permit_if_genuine", "<i8"),
        ("labeled_at", "<i8"),
        ("tiebreak", "<i8"),
        ("model", "<u2"),  # its position in the ledger's list
        ("alert", "?"),
        ("overruled", "?"),  # by a block or a cardholder, so that the model is not to blame
        ("hold", "i1"),
        ("verdict", "i1"),
        ("confirmed", "?"),
    ]
)


def keys_of(messages: Batch) -> Column:
    """A 128-bit hash of each (card, id): wide enough that no two payments will ever share one."""
    cards, ids = as_arrow(messages["card_id"]), as_arrow(messages["transaction_id"])
    pairs = joined(cards, ids, between=_NEVER_IN_UTF8)
    return np.frombuffer(b"".join(map(xxh3_128_digest, pairs.to_pylist())), KEY)


def first_of_each(keys: Column) -> Mask:
    """Marks the rows whose key no earlier row has."""
    high = np.sort(keys["high"])
    if (high[1:] != high[:-1]).all():
        return np.ones(len(keys), bool)
    first = np.zeros(len(keys), bool)
    first[np.unique(keys.view("V16"), return_index=True)[1]] = True
    return first


def verdicts(fraud: Floats) -> Ints:
    return np.where(fraud == 1, FRAUD, np.where(fraud == 0, GENUINE, UNKNOWN))


def entries_for(decided: Batch, keys: Column, costs: Costs) -> Column:
    """From `time`, `@worth`, `@alert`, `@overruled`, and the inline label in `fraud`."""
    entries = np.zeros(len(keys), ENTRY)
    entries["key"], entries["time"], entries["worth"] = keys, decided["time"], decided["@worth"]
    entries["alert"], entries["overruled"] = decided["@alert"], decided["@overruled"]
    entries["if_fraud"], entries["if_genuine"] = policy.payoffs(decided["@alert"], decided["@worth"], costs)
    entries["permit_if_fraud"], entries["permit_if_genuine"] = policy.payoffs(False, decided["@worth"], costs)
    entries["verdict"] = verdicts(decided["fraud"])
    entries["labeled_at"] = np.where(np.isnan(decided["fraud"]), NEVER_LABELED, INLINE)
    return entries


def observed(entries: Column) -> dict[str, Column]:
    """What decisions add to the books, by their verdicts.

    Nobody labels a good payment, so an unlabelled permit is provisionally genuine. A stopped payment never
    gets a chargeback, so an unlabelled alert may be either, and gives a range.
    """
    scored = entries["worth"] >= 0
    alert, permit = entries["alert"] & scored, ~entries["alert"] & scored
    fraud, genuine = scored & (entries["verdict"] == FRAUD), scored & (entries["verdict"] == GENUINE)
    if_fraud, if_genuine = (
        np.ascontiguousarray(entries["if_fraud"]),
        np.ascontiguousarray(entries["if_genuine"]),
    )
    profit, unknown = fraud * if_fraud + genuine * if_genuine, ~(fraud | genuine)
    return {
        "alert_fraud": alert & fraud,
        "alert_genuine": alert & genuine,
        "permit_fraud": permit & fraud,
        "permit_genuine": permit & genuine,
        "profit": profit,
        "approve_all_profit": fraud * entries["permit_if_fraud"] + genuine * entries["permit_if_genuine"],
        "provisional_permits": permit * np.where(unknown, if_genuine, profit),
        "provisional_alerts_low": alert * np.where(unknown, np.minimum(if_fraud, if_genuine), profit),
        "provisional_alerts_high": alert * np.where(unknown, np.maximum(if_fraud, if_genuine), profit),
    }
