"""The newest decisions: what spots a repeat, and what a label is booked against."""

from collections.abc import Iterator, Mapping
from secrets import randbits

import numpy as np

from stream.core.batch import Column, Ints
from stream.core.entries import ENTRY

PAGE = 256  # entries in a full journal record
_OPAQUE = f"V{ENTRY.itemsize}"  # numpy copies this in one go, and a structure field by field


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
        ring, new = self._entries.view(_OPAQUE), entries.view(_OPAQUE)
        ring[start : start + fit], ring[: len(entries) - fit] = new[:fit], new[fit:]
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

    def restore(self, records: Mapping[str, bytes]) -> None:
        """Pick our own from a run's journal records. Stale and overlapping ones do no harm."""
        own = (record for key, record in records.items() if key.startswith(("page/", "rest/")))
        pieces: list[memoryview] = []
        end = 0
        for record in sorted(own, key=lambda record: record[:8]):
            start = int.from_bytes(record[:8])
            if start > end:
                pieces, self._added, end = [], start, start
            pieces.append(memoryview(record)[8 + (end - start) * ENTRY.itemsize :])
            end += len(pieces[-1]) // ENTRY.itemsize
        self.add(np.frombuffer(b"".join(pieces), ENTRY))
        self._journaled = self._added
