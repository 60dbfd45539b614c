"""Each card's last payments, in one table of fixed-size rows."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import compress, repeat

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from xxhash import xxh32_intdigest

from stream.core.batch import SECOND, Batch, Column, Ints, absent, as_bytes
from stream.core.past import DEPTH, HORIZON, PAYMENT, PLACE, PLACES, Past

CARD = np.dtype(
    [
        ("touched", "<u4"),  # by the worker's clock, since one event time from next year must expire nothing
        ("home", "<f4", 2),
        ("payments", PAYMENT, DEPTH),  # in order of arrival, the last at the end
        ("places", PLACE, PLACES),
    ]
)
_NEW_CARD = np.zeros((), CARD)
_NEW_CARD["home"] = _NEW_CARD["places"]["point"] = np.nan
_SWEEP_SECONDS, _MOST_SWEPT = 3600, 10_000


class History:
    """Row 0 is that of every payment with no card, and stays new."""

    def __init__(self) -> None:
        self._rows = np.full(1, _NEW_CARD)
        self._row_of: dict[str, int] = {}
        self._free: list[int] = []
        self._changed: set[str] = set()
        self._next_sweep = 0

    def __len__(self) -> int:
        return len(self._row_of)

    def observe(self, transactions: Batch, now: int) -> Past:
        """What preceded each transaction, those earlier in the batch included. Then they join the history."""
        counted = ~absent(transactions["card_id"]) & (transactions["@worth"] >= 0)
        rows = np.zeros(len(transactions), np.int64)
        rows[counted] = self._rows_for(transactions["card_id"][counted].tolist())
        queues = _Queues(rows)
        cards = self._rows.take(queues.rows)
        payments, places = _payments(transactions), _places(transactions)
        sent_homes = _points(transactions, "home_latitude", "home_longitude")

        earlier = queues.push(cards["payments"], payments)
        earlier_places = queues.push(cards["places"], places)
        homes = queues.carry(cards["home"], sent_homes)
        cards["touched"] = now // SECOND
        self._rows.put(queues.rows, cards)
        self._rows[0] = _NEW_CARD
        return Past.of(transactions, payments, places, homes, earlier, earlier_places)

    def _rows_for(self, cards: list[str]) -> Ints:
        self._changed.update(cards)
        rows = np.fromiter(map(self._row_of.get, cards, repeat(0)), np.int64, len(cards))
        for position in np.flatnonzero(rows == 0).tolist():
            rows[position] = self._row_of.get(cards[position]) or self._add(cards[position])
        return rows

    def _add(self, card: str) -> int:
        if not self._free:
            self._grow()
        row = self._row_of[card] = self._free.pop()
        return row

    def _grow(self) -> None:
        size = len(self._rows)
        more = max(size // 32, 64)
        self._rows.resize(size + more, refcheck=False)  # in place, so that memory never doubles
        self._rows[size:] = _NEW_CARD
        self._free += range(size + more - 1, size - 1, -1)

    def forget(self, card: str) -> None:
        if row := self._row_of.pop(card, 0):
            self._rows[row] = _NEW_CARD
            self._free.append(row)
            self._changed.add(card)

    def sweep(self, now: int) -> bool:
        """Forget cards that are so long idle that no feature would see their payments. Say if any were."""
        if now // SECOND < self._next_sweep:
            return False
        expired = self._rows["touched"] < now // SECOND - HORIZON
        rows = np.fromiter(self._row_of.values(), np.int64, len(self))
        idle = list(compress(self._row_of, expired[rows].tolist()))
        for card in idle[:_MOST_SWEPT]:
            self.forget(card)
        if len(idle) <= _MOST_SWEPT:
            self._next_sweep = now // SECOND + _SWEEP_SECONDS
        return len(idle) > 0

    def seed(self, records: Mapping[str, bytes], now: int) -> None:
        """Put exported histories behind what has been seen here since each ends. A repeat changes nothing."""
        rows = self._rows_for(list(records))
        seeded, live = np.frombuffer(b"".join(records.values()), CARD).copy(), self._rows.take(rows)
        newer = live["payments"]["time"] > seeded["payments"]["time"].max(axis=1, keepdims=True)
        for card in np.flatnonzero(newer.any(axis=1)).tolist():
            for field, depth in (("payments", DEPTH), ("places", PLACES)):
                since = live[field][card][newer[card, -depth:]]
                seeded[field][card] = np.concatenate([seeded[field][card], since])[-depth:]
        moved = (newer.any(axis=1) | np.isnan(seeded["home"][:, 0])) & ~np.isnan(live["home"][:, 0])
        seeded["home"][moved], seeded["touched"] = live["home"][moved], now // SECOND
        self._rows.put(rows, seeded)

    def changes(self) -> Iterator[tuple[str, bytes | None]]:
        """One record for each card that changed since the last call. None stands for a forgotten one."""
        cards, self._changed = list(self._changed), set()
        rows = np.fromiter(map(self._row_of.get, cards, repeat(0)), np.int64, len(cards))
        records: list[bytes | None] = [*as_bytes(self._rows.take(rows))]
        for position in np.flatnonzero(rows == 0).tolist():
            records[position] = None
        return zip(cards, records, strict=True)

    def restore(self, records: Iterable[tuple[str, bytes | None]]) -> None:
        """Load some of the records that `changes` gave, at most one a card. Later calls overwrite."""
        kept = {}
        for card, record in records:
            if record is None:
                self.forget(card)
            else:
                kept[card] = record
        rows = self._rows_for(list(kept))
        self._rows.put(rows, np.frombuffer(b"".join(kept.values()), CARD))
        self._changed.clear()


class _Queues:
    """Lines a batch's payments up behind each card's stored ones, in one flat array."""

    def __init__(self, rows: Ints) -> None:
        pairs = np.sort(rows << 32 | np.arange(len(rows)))
        by_card, self._order = pairs >> 32, pairs & 0xFFFFFFFF
        self._opens = np.ones(len(rows), bool)
        self._opens[1:] = (by_card[1:] != by_card[:-1]) | (by_card[1:] == 0)
        self._card = np.cumsum(self._opens) - 1
        self._firsts = np.flatnonzero(self._opens)
        self._ends = np.append(self._firsts[1:], len(rows))
        self.rows = by_card[self._firsts]

    def push(self, stored: Column, new: Column) -> Column:
        """Give the items that precede each new one, and leave each card's last ones in `stored`."""
        count, depth = stored.shape
        item, gaps = f"V{new.itemsize}", depth * np.arange(count)
        flat = np.empty(count * depth + len(new), item)
        windows = sliding_window_view(flat, depth, writeable=True)
        starts = np.empty(len(new), np.int64)
        starts[self._order] = np.arange(len(new)) + depth * self._card
        windows[self._firsts + gaps] = stored.view(item)
        flat[starts + depth] = new.view(item)
        stored.view(item)[:] = windows[self._ends + gaps]
        return np.asarray(windows[starts]).view(new.dtype)

    def carry(self, stored: Column, sent: Column) -> Column:
        """Give the point that was last sent as of each payment, and leave each card's last in `stored`."""
        points = sent[self._order]
        unsent = np.isnan(points).any(axis=1)
        inherits = self._opens & unsent
        points[inherits] = stored[self._card[inherits]]
        points = points[np.maximum.accumulate(np.arange(len(points)) * (self._opens | ~unsent))]
        stored[:] = points[self._ends - 1]
        carried = np.empty_like(points)
        carried[self._order] = points
        return np.asarray(carried)


def _payments(transactions: Batch) -> Column:
    payments = np.empty(len(transactions), PAYMENT)
    payments["time"] = (
        transactions["time"] // SECOND + HORIZON + 1
    )  # so that an empty place is too old to see
    payments["amount"] = transactions["@worth"]
    return payments


def _places(transactions: Batch) -> Column:
    places = np.empty(len(transactions), PLACE)
    places["point"] = _points(transactions, "latitude", "longitude")
    merchants = transactions["merchant_id"].tolist()
    places["merchant"] = [xxh32_intdigest(merchant.encode()) | 1 if merchant else 0 for merchant in merchants]
    return places


def _points(transactions: Batch, latitude: str, longitude: str) -> Column:
    return np.stack([transactions[latitude], transactions[longitude]], axis=1, dtype=np.float32)
