"""The books: counts and integer money for each minute, hour and day of event time, and in total."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from msgspec import Struct, json

from stream.core.batch import SECOND, Column, Floats, Ints
from stream.core.sample import Sample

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


class Marks(Struct):
    """What a ledger knows besides sums. Only the first two mean anything once partitions are added up."""

    started: int | None = None  # the timestamp of the first record, which orders runs
    complete_through: int | None = None  # every label up to this time has been booked
    last_correction: int = 0
    models: list[str] = []


class Ledger:
    def __init__(self) -> None:
        self.total = Row()
        self.windows = {name: Windows(grain) for name, grain in GRAINS.items()}
        self.models: dict[str, Row] = defaultdict(Row)
        self.samples: dict[str, Sample] = {}
        self.marks = Marks()
        self._changed_samples: set[str] = set()
        self._changed_models: set[str] = set()
        self._stored_marks: bytes | None = None

    def start(self, timestamp: int) -> None:
        if self.marks.started is None:
            self.marks.started = timestamp

    def declare_complete(self, through: int) -> None:
        self.marks.complete_through = through

    def admits(self, correction: int) -> bool:
        """Whether a correction's sequence number is new. From then on it is not."""
        new = correction > self.marks.last_correction
        self.marks.last_correction = max(correction, self.marks.last_correction)
        return new

    def model_number(self, name: str) -> int:
        if name not in self.marks.models:
            self.marks.models.append(name)
        return self.marks.models.index(name)

    def sample(self, model: str, probability: Floats, matrix: Column, edges: Floats) -> None:
        if model not in self.samples:
            self.samples[model] = Sample.empty(len(edges))
        if self.samples[model].add(probability, matrix, edges):
            self._changed_samples.add(model)

    def count(self, **figures: int) -> None:
        """Add to the total alone what belongs in no window."""
        _add(self.total, figures.items())

    def book(self, times: Ints, entries: Entries, models: Column | None = None) -> None:
        """Add each transaction's entries to its windows and its model. Negative ones take a booking back."""
        if not len(times):
            return
        if models is not None and not (same := models == models[0]).all():
            for part in (same, ~same):
                self.book(times[part], {name: column[part] for name, column in entries.items()}, models[part])
            return
        seconds, table = times // SECOND, np.array(list(entries.values()), np.int64)
        if (seconds[1:] < seconds[:-1]).any():
            order = np.argsort(seconds)
            seconds, table = seconds[order], table.take(order, axis=1)
        for windows in self.windows.values():
            sums = _sum_by_window(seconds, table, windows.grain)
            for start, figures in sums:
                windows.add(start, zip(entries, figures, strict=True))
        days = (figures for _, figures in sums)  # the last grain, of which no window is ever dropped
        whole = list(zip(entries, map(sum, zip(*days, strict=True)), strict=True))
        _add(self.total, whole)
        if models is not None:
            self._changed_models.add(model := self.marks.models[models[0]])
            _add(self.models[model], whole)

    def changes(self) -> Iterator[tuple[str, bytes | None]]:
        """The total, and all else that changed since the last call. None stands for a dropped window."""
        yield "total", json.encode(self.total)
        if (marks := json.encode(self.marks)) != self._stored_marks:
            self._stored_marks = marks
            yield "marks", marks
        while self._changed_models:
            model = self._changed_models.pop()
            yield f"model/{model}", json.encode(self.models[model])
        while self._changed_samples:
            model = self._changed_samples.pop()
            yield f"sample/{model}", json.encode(self.samples[model].halves.tolist())
        for name, windows in self.windows.items():
            for start in windows.changed:
                row = windows.rows.get(start)
                yield f"{name}/{start}", None if row is None else json.encode(row)
            windows.changed.clear()

    def absorb(self, key: str, value: bytes) -> None:
        """Add one stored record. Those of several partitions add up to the books of them all."""
        match key.split("/"):
            case ["marks"]:
                self._absorb_marks(value)
            case ["total"]:
                _add(self.total, json.decode(value).items())
            case ["model", model]:
                _add(self.models[model], json.decode(value).items())
            case ["sample", model]:
                halves = np.array(json.decode(value))
                self.samples.setdefault(model, Sample(np.zeros_like(halves))).halves += halves
            case [grain, start]:
                self.windows[grain].add(int(start), json.decode(value).items())
                self.windows[grain].changed.clear()

    def _absorb_marks(self, value: bytes) -> None:
        marks = json.decode(value, type=Marks)
        if self._stored_marks:
            starts = [at for at in (marks.started, self.marks.started) if at is not None]
            marks.started = min(starts, default=None)
            marks.complete_through = (
                min(marks.complete_through or 0, self.marks.complete_through or 0) or None
            )
        self.marks, self._stored_marks = marks, value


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
