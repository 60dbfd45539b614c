"""Labels that came before their transaction."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec
import numpy as np

from stream.core.batch import SECOND, Column
from stream.core.labels import LABEL

PATIENCE = 3600 * SECOND


class Early(NamedTuple):
    since: int
    rank: tuple[int, int]
    label: bytes  # one LABEL
    message: bytes  # what to publish if its transaction never comes


class Waiting:
    """Holds the best label of each transaction that is yet to come, oldest first."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._labels: OrderedDict[bytes, Early] = OrderedDict()
        self._changed: set[bytes] = set()

    def __len__(self) -> int:
        return len(self._labels)

    def hold(self, labels: Column, messages: Iterable[bytes], now: int) -> None:
        ranks = labels[["labeled_at", "tiebreak"]].tolist()
        rows = zip(_as_bytes(labels["key"]), ranks, _as_bytes(labels), messages, strict=True)
        for key, rank, label, message in rows:
            held = self._labels.get(key)
            if held is None or rank > held.rank:
                self._labels[key] = Early(held.since if held else now, rank, label, message)
                self._changed.add(key)

    def claim(self, keys: Column) -> tuple[list[int], Column]:
        """Hand over the labels that were waiting for these transactions, with the row of each."""
        found = {
            row: self._remove(key).label for row, key in enumerate(_as_bytes(keys)) if key in self._labels
        }
        return list(found), np.frombuffer(b"".join(found.values()), LABEL)

    def overdue(self, now: int | None) -> bool:
        """Whether the oldest must go. Pass no time while there is unread input, which may hold its match."""
        if len(self._labels) > self._capacity:
            return True
        oldest = next(iter(self._labels.values()), None)
        return oldest is not None and now is not None and now - oldest.since >= PATIENCE

    def give_up(self, now: int | None) -> Iterator[bytes]:
        """Let go of each overdue label, and give its message."""
        while self.overdue(now):
            yield self._remove(next(iter(self._labels))).message

    def _remove(self, key: bytes) -> Early:
        self._changed.add(key)
        return self._labels.pop(key)

    def changes(self) -> Iterator[tuple[str, bytes | None]]:
        for key in self._changed:
            early = self._labels.get(key)
            yield key.hex(), None if early is None else msgspec.msgpack.encode(early)
        self._changed.clear()

    def restore(self, records: Iterable[tuple[str, bytes]]) -> None:
        held = [(msgspec.msgpack.decode(value, type=Early), bytes.fromhex(key)) for key, value in records]
        self._labels.update((key, early) for early, key in sorted(held))


def _as_bytes(rows: Column) -> list[bytes]:
    return list(np.ascontiguousarray(rows).view(f"V{rows.itemsize}").tolist())
