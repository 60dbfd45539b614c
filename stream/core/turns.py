"""Keeps a label that blocks or vouches for a card in its place among that card's payments."""

import heapq
from collections import Counter
from collections.abc import Iterator

import numpy as np

from stream.core.batch import Batch


def in_turns(transactions: Batch, labels: Batch, cards: set[str]) -> Iterator[tuple[Batch, Batch]]:
    """Pairs in which the transactions go first. Each label of one of `cards` ends a turn for that card."""
    if not cards:
        yield transactions, labels
        return
    batches = (labels, transactions)  # with equal timestamps, the label goes first
    turns = [np.zeros(len(batch), int) for batch in batches]
    labelled: Counter[str] = Counter()
    for _, which, row, card in heapq.merge(
        *(_events(batch, which, cards) for which, batch in enumerate(batches))
    ):
        turns[which][row] = labelled[card]
        labelled[card] += which == 0
    for turn in range(max(labelled.values()) + 1):
        yield transactions.where(turns[1] == turn), labels.where(turns[0] == turn)


def _events(batch: Batch, which: int, cards: set[str]) -> Iterator[tuple[int, int, int, str]]:
    for row, card in enumerate(batch["card_id"].tolist() if len(batch) else ()):
        if card in cards:
            yield batch["@timestamp"][row], which, row, card
