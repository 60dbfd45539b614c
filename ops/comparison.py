"""Two deployments on the same input, compared in money over the windows that hold the same transactions."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from math import inf, sqrt
from statistics import stdev
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field
from scipy.special import stdtrit

from ops.readings import labelled, observed, total
from schemas.costs import Costs
from schemas.refusal import Refusal
from schemas.report import Confusion, Range, Report, Window
from stream.core.ledger import GRAINS

_FEWEST_UNITS, _ENOUGH_UNITS = 5, 30
_NOT_PRICES = {"max_threshold", "dispute_days"}

Reason = Literal["in_one_only", "unfinished", "other_transactions", "other_labels"]
Pair = tuple[Window, Window]


@dataclass(frozen=True)
class Side:
    prefix: str
    report: Report
    costs: list[Costs]  # all that it has ever booked by
    inputs: set[str]
    lag: int


class Result(BaseModel):
    """One deployment's figures, over the compared windows."""

    prefix: str
    alerts: int
    confusion: Confusion
    profit: float = Field(description="Over labelled transactions.")
    observed: Range = Field(description="Over all; an unlabelled permit counts as genuine.")
    left_out: int = Field(description="Its transactions outside the compared windows.")


class Comparison(BaseModel):
    currency: str
    grain: str
    windows: int
    first: datetime
    last: datetime
    windows_left_out: dict[Reason, int]
    transactions: int
    labelled: int
    ours: Result
    theirs: Result
    gain: float = Field(description="Our profit less theirs, over labelled transactions.")
    interval: Range | None = Field(description="95%, of the gain. Null with no label or too few windows.")
    observed_gain: Range = Field(description="Over all, at the worst and the best for unlabelled alerts.")
    caveats: list[str]


class _Match(NamedTuple):
    grain: str
    pairs: list[Pair]
    left_out: Counter[Reason]

    @property
    def transactions(self) -> int:
        return sum(window.transactions for window, _ in self.pairs)


def compare(ours: Side, theirs: Side) -> Comparison:
    """By the grain that covers the most transactions. Raises `Refusal` if nothing can be compared."""
    _refuse_strangers(ours, theirs)
    match = max(_matches(ours, theirs), key=lambda each: each.transactions)
    if not match.pairs:
        raise Refusal(
            f"{ours.prefix} and {theirs.prefix} have finished no window with the same payments and labels "
            f"(they lag by {ours.lag:,} and {theirs.lag:,} records); let both run, and try again"
        )
    our_windows, their_windows = map(list, zip(*match.pairs, strict=True))
    we, they = _result(ours, our_windows), _result(theirs, their_windows)
    known = sum(map(labelled, our_windows))
    scored = sum(each.transactions - each.refunds for each in our_windows)
    return Comparison(
        currency=ours.report.currency,
        grain=match.grain,
        windows=len(match.pairs),
        first=our_windows[0].start,
        last=our_windows[-1].start,
        windows_left_out=match.left_out,
        transactions=match.transactions,
        labelled=known,
        ours=we,
        theirs=they,
        gain=round(we.profit - they.profit, 4),
        interval=_interval(match),
        observed_gain=_range(we.observed.low - they.observed.high, we.observed.high - they.observed.low),
        caveats=list(_caveats(ours, theirs, scored - known)),
    )


def _refuse_strangers(ours: Side, theirs: Side) -> None:
    if ours.report.currency != theirs.report.currency:
        raise Refusal(
            f"{ours.prefix} keeps its books in {ours.report.currency} and {theirs.prefix} in "
            f"{theirs.report.currency}; start a challenger with costs in the same currency"
        )
    if not ours.inputs & theirs.inputs:
        raise Refusal(
            f"{ours.prefix} and {theirs.prefix} read different topics; start a challenger with --shadow-of"
        )


def _matches(ours: Side, theirs: Side) -> Iterator[_Match]:
    """Finest first. An hour's counts can agree by chance, so one whose minutes differ is left out too."""
    same_prices = not _other_prices(ours, theirs)
    unlike: dict[float, Reason] = {}
    for name, grain in GRAINS.items():
        unlike = {start - start % grain.seconds: reason for start, reason in unlike.items()}
        our_windows, their_windows = _windows(ours, name), _windows(theirs, name)
        front = min(_front(ours, our_windows), _front(theirs, their_windows))
        starts = sorted(our_windows.keys() | their_windows.keys())[-grain.kept :]  # both still keep these
        match = _Match(name, [], Counter())
        for start in starts:
            we, they = our_windows.get(start), their_windows.get(start)
            if start >= front:
                match.left_out["unfinished"] += 1
            elif reason := _difference(we, they, same_prices) or unlike.get(start):
                unlike[start] = reason
                match.left_out[reason] += 1
            elif we and they:
                match.pairs.append((we, they))
        yield match


def _windows(side: Side, grain: str) -> dict[float, Window]:
    return {each.start.timestamp(): each for each in getattr(side.report.windows, grain) if each.transactions}


def _front(side: Side, starts: Iterable[float]) -> float:
    """One that lags may be anywhere in its newest window. A stray time in the future is not its newest."""
    now = time.time()
    return max((start for start in starts if start <= now), default=-inf) if side.lag else inf


def _difference(we: Window | None, they: Window | None, same_prices: bool) -> Reason | None:
    """What no decision changes must agree. The profit of approving everything is a checksum of amounts."""
    if not (we and they):
        return "in_one_only"
    if (we.transactions, we.refunds) != (they.transactions, they.refunds):
        return "other_transactions"
    if (_frauds(we), labelled(we)) != (_frauds(they), labelled(they)):
        return "other_labels"
    return "other_transactions" if same_prices and we.approve_all_profit != they.approve_all_profit else None


def _frauds(window: Window) -> int:
    return window.confusion.alert_fraud + window.confusion.permit_fraud


def _result(side: Side, windows: list[Window]) -> Result:
    outcomes = {
        name: sum(getattr(each.confusion, name) for each in windows) for name in Confusion.model_fields
    }
    return Result(
        prefix=side.prefix,
        alerts=sum(each.alerts for each in windows),
        confusion=Confusion(**outcomes),
        profit=round(sum(each.profit for each in windows), 4),
        observed=total(list(map(observed, windows))),
        left_out=side.report.transactions - sum(each.transactions for each in windows),
    )


def _interval(match: _Match) -> Range | None:
    """Student's, on paired differences. Fraud comes in bursts, so they are days' or hours' if enough."""
    for grain in reversed(GRAINS.values()):
        gains: dict[float, float] = {}
        for we, they in match.pairs:
            if labelled(we):
                unit = we.start.timestamp() // grain.seconds
                gains[unit] = gains.get(unit, 0) + we.profit - they.profit
        if len(gains) >= _ENOUGH_UNITS:
            break
    if len(gains) < _FEWEST_UNITS:
        return None
    margin = stdtrit(len(gains) - 1, 0.975) * stdev(gains.values()) * sqrt(len(gains))
    return _range(sum(gains.values()) - margin, sum(gains.values()) + margin)


def _other_prices(ours: Side, theirs: Side) -> list[str]:
    first, *others = [costs.model_dump(exclude=_NOT_PRICES) for costs in ours.costs + theirs.costs]
    return [name for name in first if any(other[name] != first[name] for other in others)]


def _caveats(ours: Side, theirs: Side, unlabelled: int) -> Iterator[str]:
    if names := _other_prices(ours, theirs):
        yield (
            f"The books were not all kept at the same costs ({', '.join(names)}), "
            "so part of the gain may come from the prices and not from the decisions."
        )
    if alone := ours.inputs ^ theirs.inputs:
        yield f"Only one of the two reads {', '.join(sorted(alone))}, so their payments may differ."
    if unlabelled:
        yield (
            f"{unlabelled:,} transactions have no label. If only fraud gets one, the labelled gain favours "
            "whichever alerts more; weigh the range on all transactions too."
        )


def _range(low: float, high: float) -> Range:
    return Range(low=round(low, 4), high=round(high, 4))
