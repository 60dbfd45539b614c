"""The books: counts and integer money for each minute, hour and day of event time, and in total."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
from msgspec import json

from schemas.report import Confusion, Figures, LabelCounts, Report
from stream.core.batch import SECOND, Column, Ints
from stream.core.policy import MONEY_UNIT

Row = Counter[str]  # a figure that was never booked is 0
Entries = Mapping[str, Column]  # for some figures, what each transaction adds

_MOST_SUMMED = 4096  # so many of the largest payoff still fit in an int64


class Grain(NamedTuple):
    seconds: int
    kept: int


GRAINS = {"minute": Grain(60, 1440), "hour": Grain(3600, 2160), "day": Grain(86_400, 100_000)}


class Windows:
    """The newest windows of one grain, by their start in seconds.

    There is no watermark. A window goes only once `kept` newer ones exist, and then it can never return, so
    the same entries in any order leave the same windows.
    """

    def __init__(self, grain: Grain) -> None:
        self.grain = grain
        self.rows: dict[int, Row] = {}
        self.changed: set[int] = set()
        self._starts: list[int] = []  # a heap

    def add(self, start: int, figures: Iterable[tuple[str, int]]) -> None:
        if start not in self.rows:
            if len(self.rows) < self.grain.kept:
                heapq.heappush(self._starts, start)
            elif start < self._starts[0]:
                return
            else:
                dropped = heapq.heapreplace(self._starts, start)
                del self.rows[dropped]
                self.changed.add(dropped)
            self.rows[start] = Row()
        _add(self.rows[start], figures)
        self.changed.add(start)


class Ledger:
    def __init__(self) -> None:
        self.total = Row()
        self.windows = {name: Windows(grain) for name, grain in GRAINS.items()}
        self.started: int | None = None  # the timestamp of the first record, which orders runs

    def count(self, **figures: int) -> None:
        """Add to the total alone what belongs in no window."""
        _add(self.total, figures.items())

    def book(self, times: Ints, entries: Entries) -> None:
        """Add each transaction's entries to its windows. Negative entries take a booking back."""
        if not len(times):
            return
        order = np.argsort(times, kind="stable")
        seconds = times[order] // SECOND
        table = np.array(list(entries.values()), np.int64).take(order, axis=1)
        for windows in self.windows.values():
            sums = _sum_by_window(seconds, table, windows.grain)
            for start, figures in sums:
                windows.add(start, zip(entries, figures, strict=True))
        for _, figures in sums:  # of days, none of which is ever dropped
            _add(self.total, zip(entries, figures, strict=True))

    def changes(self) -> Iterator[tuple[str, bytes | None]]:
        """The total and each window that changed since the last call. None stands for a dropped one."""
        yield "total", json.encode({"started": self.started, **self.total})
        for name, windows in self.windows.items():
            for start in windows.changed:
                row = windows.rows.get(start)
                yield f"{name}/{start}", None if row is None else json.encode(row)
            windows.changed.clear()

    def absorb(self, key: str, value: bytes) -> None:
        """Add one stored row. Rows of several partitions add up to the books of them all."""
        row = json.decode(value)
        if key == "total":
            started = row.pop("started")
            self.started = min(started, self.started or started)
            _add(self.total, row.items())
        else:
            name, start = key.split("/")
            self.windows[name].add(int(start), row.items())
            self.windows[name].changed.discard(int(start))

    def report(self, currency: str) -> Report:
        windows = {
            name: [
                {"start": datetime.fromtimestamp(start, UTC), **_figures(row)}
                for start, row in sorted(each.rows.items())
            ]
            for name, each in self.windows.items()
        }
        labels = {name: self.total[f"labels_{name}"] for name in LabelCounts.model_fields}
        return Report.model_validate(
            {**_figures(self.total), "currency": currency, "labels": labels, "windows": windows}
        )


def _add(row: Row, figures: Iterable[tuple[str, int]]) -> None:
    for name, value in figures:
        if value:
            row[name] = row.get(name, 0) + int(value)


def _sum_by_window(seconds: Ints, table: Ints, grain: Grain) -> list[tuple[int, list[int]]]:
    """Sums of sorted entries, for those windows that are new enough to be kept. One may come in parts."""
    starts = seconds - seconds % grain.seconds
    opens = np.ones(len(starts), bool)
    opens[1:] = starts[1:] != starts[:-1]
    oldest = np.flatnonzero(opens)[-grain.kept :][0]
    opens[::_MOST_SUMMED] = True
    cuts = oldest + np.flatnonzero(opens[oldest:])
    return list(zip(starts[cuts].tolist(), np.add.reduceat(table, cuts, axis=1).T.tolist(), strict=True))


def _figures(row: Row) -> dict[str, Any]:
    figures = {
        name: row[name] / MONEY_UNIT if "profit" in name else row[name] for name in Figures.model_fields
    }
    return figures | {
        "transactions": row["alerts"] + row["permits"],
        "confusion": {name: row[name] for name in Confusion.model_fields},
    }
