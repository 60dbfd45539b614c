"""Which of a transaction's labels counts, and what it adds to the books."""

import numpy as np

from stream.core.batch import NO_TIME, Batch, Column, Floats, Ints, Mask
from stream.core.recent import KEY, keys_of

UNKNOWN, GENUINE, FRAUD = 0, 1, 2  # verdicts; a retraction makes one unknown again
NEVER_LABELED, INLINE = NO_TIME, NO_TIME + 1  # older than any `labeled_at`

LABEL = np.dtype([("key", KEY), ("verdict", "i1"), ("labeled_at", "<i8"), ("tiebreak", "<i8")])


def verdicts(fraud: Floats) -> Ints:
    return np.where(fraud == 1, FRAUD, np.where(fraud == 0, GENUINE, UNKNOWN))


def ranked(labels: Batch) -> Column:
    """Each label as a LABEL. Of two for one transaction, the greater (labeled_at, tiebreak) counts.

    Record timestamps are too coarse to order a quick correction, so the offset settles those. Where the
    sender gave two labels one time, the graver verdict counts, whichever came first.
    """
    rows = np.empty(len(labels), LABEL)
    untimed = labels["labeled_at"] == NO_TIME
    rows["key"] = keys_of(labels)
    rows["verdict"] = verdicts(labels["fraud"])
    rows["labeled_at"] = np.where(untimed, labels["@timestamp"], labels["labeled_at"])
    rows["tiebreak"] = np.where(untimed, labels["@offset"] + FRAUD + 1, rows["verdict"])
    return rows


def outranks(label: Column, other: Column) -> Mask:
    tied = label["labeled_at"] == other["labeled_at"]
    return np.where(tied, label["tiebreak"] > other["tiebreak"], label["labeled_at"] > other["labeled_at"])


def best_of_each(labels: Column, slots: Ints) -> Ints:
    """The row of the label that counts, for each slot that these labels are about."""
    order = np.lexsort((labels["tiebreak"], labels["labeled_at"], slots))
    return order.compress(np.append(slots[order][1:] != slots[order][:-1], True))


def observed(entries: Column) -> dict[str, Column]:
    """What remembered decisions add to the books, by their verdicts."""
    counted = ~entries["refund"]
    fraud, genuine = counted & (entries["verdict"] == FRAUD), counted & (entries["verdict"] == GENUINE)
    alert = entries["alert"]
    return {
        "alert_fraud": alert & fraud,
        "alert_genuine": alert & genuine,
        "permit_fraud": ~alert & fraud,
        "permit_genuine": ~alert & genuine,
        "profit": fraud * entries["if_fraud"] + genuine * entries["if_genuine"],
        "approve_all_profit": fraud * entries["permit_if_fraud"] + genuine * entries["permit_if_genuine"],
    }
