"""The newest decisions: what spots a repeat, and what a label is booked against."""

from collections.abc import Iterable, Iterator
from secrets import randbits

import numpy as np
from xxhash import xxh3_128_digest

from stream.core.batch import Batch, Column, Ints, Mask

KEY = np.dtype([("high", "<u8"), ("low", "<u8")])
ENTRY = np.dtype(
    [
        ("key", KEY),
        ("time", "<i8"),
        ("alert", "?"),
        ("refund", "?"),
        # Payoffs are fixed when the decision is made, so new costs never rewrite old books.
        ("if_fraud", "<i8"),
        ("if_genuine", "<i8"),
        ("permit_if_fraud", "<i8"),
        ("permit_if_genuine", "<i8"),
        # The label that counts, as `labels` defines it.
        ("verdict", "i1"),
        ("labeled_at", "<i8"),
        ("tiebreak", "<i8"),
    ]
)
PAGE = 256  # entries in a full journal record


def keys_of(messages: Batch) -> Column:
    """A 128-bit hash of each (card, id): wide enough that no two payments will ever share one."""
    pairs = zip(messages["card_id"].tolist(), messages["transaction_id"].tolist(), strict=True)
    texts = [f"{len(card)}:{card}{id_}" if card else f":{id_}" for card, id_ in pairs]
    return np.frombuffer(b"".join(map(xxh3_128_digest, map(str.encode, texts))), KEY)


def first_of_each(keys: Column) -> Mask:
    """Marks the rows whose key no earlier row has."""
    high = np.sort(keys["high"])
    if (high[1:] != high[:-1]).all():
        return np.ones(len(keys), bool)
    first = np.zeros(len(keys), bool)
    first[np.unique(keys.view("V16"), return_index=True)[1]] = True
    return first


class Recent:
    """A ring of the newest entries, looked up a whole batch at a time.

    Entries are only ever added: a changed one is added again, and hides its older self. They are numbered
    from 1, and each links to the previous one in its hash bucket. A lookup follows those links until the
    numbers are too old to be in the ring, so forgetting takes no work at all.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity = -(-capacity // PAGE) * PAGE
        self._entries = np.zeros(self._capacity, ENTRY)
        self._previous = np.zeros(self._capacity, np.int64)
        bits = self._capacity.bit_length()
        self._newest_in_bucket = np.zeros(1 << bits, np.int64)
        self._shift = np.uint64(64 - bits)
        self._scramble = np.uint64(randbits(64) | 1)  # so that nobody can craft ids that share a bucket
        self._added = 0
        self._journaled = 0

    def find(self, keys: Column) -> Ints:
        """The slot of each key's entry, or -1."""
        slots = np.full(len(keys), -1)
        rows = np.arange(len(keys))
        numbers = self._newest_in_bucket[self._bucket(keys)]
        forgotten = max(self._added - self._capacity, 0)
        while len(held := np.flatnonzero(numbers > forgotten)):
            rows, slot = rows[held], (numbers[held] - 1) % self._capacity
            stored = self._entries["key"]
            same = (stored["high"][slot] == keys["high"][rows]) & (stored["low"][slot] == keys["low"][rows])
            slots[rows[same]] = slot[same]
            numbers = np.where(same, 0, self._previous[slot])
        return slots

    def entries(self, slots: Ints) -> Column:
        return self._entries.take(slots)

    def add(self, entries: Column) -> None:
        self._added += max(len(entries) - self._capacity, 0)
        entries = entries[-self._capacity :]
        if not len(entries):
            return
        start = self._added % self._capacity
        fit = min(len(entries), self._capacity - start)
        self._entries[start : start + fit] = entries[:fit]
        self._entries[: len(entries) - fit] = entries[fit:]
        self._link(self._bucket(entries["key"]))
        self._added += len(entries)

    def _link(self, buckets: Ints) -> None:
        # Sorting (bucket, row) pairs packed into integers is several times faster than a stable argsort.
        pairs = np.sort(buckets << 32 | np.arange(len(buckets)))
        buckets, numbers = pairs >> 32, (pairs & 0xFFFFFFFF) + self._added + 1
        follows = buckets[1:] == buckets[:-1]
        previous = self._newest_in_bucket[buckets]
        previous[1:][follows] = numbers[:-1][follows]
        self._previous[(numbers - 1) % self._capacity] = previous
        np.maximum.at(self._newest_in_bucket, buckets, numbers)

    def _bucket(self, keys: Column) -> Ints:
        return np.asarray(keys["high"] * self._scramble >> self._shift, np.int64)

    def changes(self) -> Iterator[tuple[str, bytes]]:
        """Journal records for what was added since the last call: each page that filled up, then the rest.

        Keys come round again as the ring does, so compaction bounds the journal without any tombstone,
        and a million commits of one entry leave no more to restore than a few large ones.
        """
        oldest = self._added - self._capacity
        for start in range(max(self._journaled, oldest) // PAGE * PAGE, self._added - PAGE + 1, PAGE):
            yield f"page/{start % self._capacity // PAGE}", self._record(max(start, oldest), start + PAGE)
        start = max(self._journaled, self._added // PAGE * PAGE)
        if start < self._added:
            yield f"rest/{start % PAGE}", self._record(start, self._added)
        self._journaled = self._added

    def _record(self, start: int, end: int) -> bytes:
        slot = start % self._capacity
        return start.to_bytes(8) + self._entries[slot : slot + end - start].tobytes()

    def restore(self, records: Iterable[bytes]) -> None:
        """Load the newest journal record of each key. Stale and overlapping ones do no harm."""
        pieces: list[memoryview] = []
        end = 0
        for record in sorted(records, key=lambda record: record[:8]):
            start = int.from_bytes(record[:8])
            if start > end:
                pieces, self._added, end = [], start, start
            pieces.append(memoryview(record)[8 + (end - start) * ENTRY.itemsize :])
            end += len(pieces[-1]) // ENTRY.itemsize
        self.add(np.frombuffer(b"".join(pieces), ENTRY))
        self._journaled = self._added
