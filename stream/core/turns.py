"""Keeps a label that causes an action in its place among the messages of its card, or else its id."""

import heapq
from collections import Counter
from collections.abc import Iterator

import numpy as np

from stream.core.batch import Batch


def in_turns(transactions: Batch, labels: Batch, keys: set[str]) -> Iterator[tuple[Batch, Batch]]:
    """Pairs in which the transactions go first. Each label of one of `keys` ends a turn for that key."""
    if not keys:
        yield transactions, labels
        return
    batches = (labels, transactions)  # with equal timestamps, the label goes first
    turns = [np.zeros(len(batch), int) for batch in batches]
    labelled: Counter[str] = Counter()
    for _, which, row, key in heapq.merge(
        *(_events(batch, which, keys) for which, batch in enumerate(batches))
    ):
        turns[which][row] = labelled[key]
        labelled[key] += which == 0
    for turn in range(max(labelled.values()) + 1):
        yield transactions.where(turns[1] == turn), labels.where(turns[0] == turn)


def _events(batch: Batch, which: int, keys: set[str]) -> Iterator[tuple[int, int, int, str]]:
    for row, key in enumerate(batch["@key"].tolist() if len(batch) else ()):
        if key in keys:
            yield batch["@timestamp"][row], which, row, key
