"""What the page shows of one run. It is worked out only when asked for, and at most once a round."""

import time
from collections.abc import Iterable, Iterator

from pydantic import BaseModel

from ops.books import Books
from ops.dashboard.watch import Watch
from ops.readings import maturity, observed, total
from schemas.decision import Decision
from schemas.report import Drift, Range, Report
from stream.core import figures, runs
from stream.core.drift import FEWEST_ROWS, LIMIT, compare
from stream.core.ledger import GRAINS, Ledger

_SLOTS = {"minute": 60, "hour": 72, "day": 180}  # how far back each chart reaches
_CLOCK_SKEW = 60


class View(BaseModel):
    run: str
    runs: list[str]
    report: Report  # with the windows that the charts show
    later: int  # live transactions dated on a future day, which no chart shows
    observed: Range
    observed_by_day: list[Range]
    mature: Range | None
    mature_days: int
    maturity: str
    model: str | None  # that of the worker that started last
    drift: list[Drift]
    drift_limit: float = LIMIT
    drift_rows: int = FEWEST_ROWS
    alerts: list[Decision]
    alerts_problem: str | None


class Views:
    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._round = -1
        self._runs: list[str] = []
        self._made: dict[str, str] = {}

    def json(self, wanted: str | None) -> str:
        """Of the wanted run if the books keep it, else of the one that `report` shows."""
        if not (books := self._watch.books):
            return "null"
        if self._round != self._watch.rounds:
            self._round, self._runs, self._made = self._watch.rounds, list(books.totals()), {}
        run = wanted if wanted is not None and wanted in self._runs else next(iter(self._runs), runs.LIVE)
        if run not in self._made:
            self._made[run] = self._view(books, run).model_dump_json(
                exclude={"alerts": {"__all__": {"features"}}}
            )
        return self._made[run]

    def _view(self, books: Books, run: str) -> View:
        horizon = time.time() + _CLOCK_SKEW if run == runs.LIVE else float("inf")
        ledger = runs.books(_charted(books.records(), run, horizon)).get(run, Ledger())
        latest = books.deployment[-1]
        report = figures.report(ledger, latest.costs)
        days = report.windows.day
        shown = _shown("day", [int(day.start.timestamp()) for day in days], horizon)
        ripe = [day.mature for day in days if day.mature]
        report.windows.day = [day for day in days if int(day.start.timestamp()) in shown]
        return View(
            run=run,
            runs=self._runs,
            report=report,
            later=sum(day.transactions for day in days if day.start.timestamp() > horizon),
            observed=observed(report),
            observed_by_day=list(map(observed, report.windows.day)),
            mature=total(ripe) if ripe else None,
            mature_days=len(ripe),
            maturity=maturity(report, latest.costs),
            model=latest.model,
            drift=compare(ledger, books.deployment),
            alerts=self._watch.alerts.latest(run),
            alerts_problem=self._watch.alerts.problem,
        )


def _charted(
    records: Iterable[tuple[bytes, bytes]], run: str, horizon: float
) -> Iterator[tuple[bytes, bytes]]:
    """A run's records, less the minutes and hours that no chart shows: decoding those is most of the cost."""
    own = f"{run}/".encode()
    rest = [record for record in records if record[0].startswith(own)]
    for grain in ("minute", "hour"):
        head = own + f"{grain}/".encode()
        dated = [(int(record[0][len(head) :]), record) for record in rest if record[0].startswith(head)]
        rest = [record for record in rest if not record[0].startswith(head)]
        shown = _shown(grain, [start for start, _ in dated], horizon)
        yield from (record for start, record in dated if start in shown)
    yield from rest


def _shown(grain: str, starts: list[int], horizon: float) -> range:
    newest, step = max((start for start in starts if start <= horizon), default=0), GRAINS[grain].seconds
    return range(newest, newest - _SLOTS[grain] * step, -step)
