"""What a model's decisions earn on labelled transactions, and how sure that figure is."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from schemas.costs import Costs
from stream.core import policy
from stream.core.batch import SECOND, Column, Floats, Ints, Mask

DAY = 86_400 * SECOND

_RESAMPLES = 1000
_FEWEST_UNITS = 30  # with fewer cards or days, resampling them understates the doubt
_MOST_BUNDLES = 2000


class Estimate(NamedTuple):
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float


class Tally(NamedTuple):
    """One way of deciding: its confusion matrix and its profit, all weighted."""

    alert_fraud: float
    alert_genuine: float
    permit_fraud: float
    permit_genuine: float
    profit: float

    @property
    def precision(self) -> float | None:
        alerts = self.alert_fraud + self.alert_genuine
        return self.alert_fraud / alerts if alerts else None

    @property
    def recall(self) -> float | None:
        frauds = self.alert_fraud + self.permit_fraud
        return self.alert_fraud / frauds if frauds else None


class Comparison(NamedTuple):
    """The model beside current decisions, on the labelled transactions that have one."""

    transactions: int
    model: Tally
    current: Tally
    gain: Estimate


class Money(NamedTuple):
    """In major units, over labelled transactions, each counted as often as its weight says."""

    profit: Estimate
    saving: Estimate  # over approving everything
    approve_all: float
    perfect: float
    cap: float  # what `max_threshold` earned over break-even alone; negative if it cost
    resampled: str  # "cards", "days" or "transactions"
    comparison: Comparison | None

    @property
    def share_of_perfect(self) -> float | None:
        """Of a perfect model's saving. None if there was nothing to save."""
        return (
            self.saving.value / (self.perfect - self.approve_all) if self.perfect > self.approve_all else None
        )


@dataclass(frozen=True)
class Evaluation:
    """Scored transactions, as columns of equal length. Refunds may be among them, and count for nothing."""

    costs: Costs
    probability: Floats
    fraud: Column  # 1 or 0, or NaN where there is no label
    worth: Floats
    time: Ints | None = None
    weight: Floats | None = None
    current: Floats | None = None  # 1 for an alert, 0 for a permit, NaN where there is no decision
    card: Column | None = None

    @cached_property
    def score(self) -> Floats:
        """What could not be scored is alerted on, as if it were certain fraud."""
        return np.fmin(self.probability, 1)

    @cached_property
    def alert(self) -> Mask:
        return (self.score >= policy.threshold(self.worth, self.costs)) & (self.worth >= 0)

    @cached_property
    def is_fraud(self) -> Mask:
        return np.equal(self.fraud, 1)

    @cached_property
    def labelled(self) -> Mask:
        return ~np.isnan(self.fraud) & (self.worth >= 0)

    @cached_property
    def weights(self) -> Floats:
        return np.ones(len(self.worth)) if self.weight is None else self.weight

    @cached_property
    def counted(self) -> Floats:
        """How many labelled transactions each row stands for."""
        return self.weights * self.labelled

    def take(self, rows: Ints) -> "Evaluation":
        columns = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        return replace(self, **{name: column[rows] for name, column in columns.items() if column is not None})

    def earned(self, alert: Mask | bool) -> Floats:
        """What each row adds to the profit, if these are the alerts."""
        return np.where(alert, *self._earned_by_alert_and_permit)

    def tally(self, alert: Mask | bool, among: Mask | bool = True) -> Tally:
        outcome = 2 * np.logical_not(alert) + ~self.is_fraud
        counts = np.bincount(outcome, self.counted * among, minlength=4).tolist()
        return Tally._make([*counts, float((self.earned(alert) * among).sum())])

    @cached_property
    def best_alerts(self) -> Mask:
        """Those of a perfect model: it knows every label, and lets through fraud too small to stop."""
        return self.earned(True) > self.earned(False)

    @cached_property
    def money(self) -> Money:
        earned, approved = self.earned(self.alert), self.earned(False)
        uncapped = self.earned(self.score >= policy.break_even(self.worth, self.costs))
        return Money(
            profit=self.estimate(earned),
            saving=self.estimate(earned - approved),
            approve_all=float(approved.sum()),
            perfect=float(self.earned(self.best_alerts).sum()),
            cap=float((earned - uncapped).sum()),
            resampled=self._units[0],
            comparison=self._comparison(),
        )

    @property
    def expected_saving(self) -> float:
        """Over approving everything, on all rows, from the probabilities alone."""
        chosen, permitted = (policy.payoffs(alert, self.worth, self.costs) for alert in (self.alert, False))
        units = chosen.expected(self.score) - permitted.expected(self.score)
        return float(self.weights @ units / policy.MONEY_UNIT)

    def estimate(self, each: Floats) -> Estimate:
        """The sum of a figure that each labelled row has, with a bootstrap interval. It is seeded."""
        sums = np.bincount(self._units[1], each[self.labelled], minlength=1)
        draws = np.random.default_rng(0).integers(len(sums), size=(_RESAMPLES, len(sums)))
        low, high = np.quantile(sums[draws].sum(axis=1), [0.025, 0.975]).tolist()
        return Estimate(float(sums.sum()), low, high)

    def _comparison(self) -> Comparison | None:
        if self.current is None or not (among := self.labelled & ~np.isnan(self.current)).any():
            return None
        theirs = self.current == 1
        gain = self.estimate((self.earned(self.alert) - self.earned(theirs)) * among)
        return Comparison(int(among.sum()), self.tally(self.alert, among), self.tally(theirs, among), gain)

    @cached_property
    def _earned_by_alert_and_permit(self) -> tuple[Floats, Floats]:
        def earned(alert: bool) -> Floats:
            units = policy.payoffs(alert, self.worth, self.costs).given(self.is_fraud)
            return units * self.counted / policy.MONEY_UNIT

        return earned(True), earned(False)

    @cached_property
    def _units(self) -> tuple[str, Ints]:
        """What is resampled, and the bundle of each labelled row.

        Fraud comes in bursts on one card and on one day, so single rows would give too narrow an interval.
        Units are dealt at random into bundles, which keeps the variance of a sum and bounds the work.
        """
        name, units = "transactions", np.arange(self.labelled.sum())
        days = None if self.time is None else self.time // DAY
        for candidate, column in (("cards", self.card), ("days", days)):
            if column is not None and (codes := _codes(column[self.labelled])) is not None:
                name, units = candidate, codes
                break
        order = np.random.default_rng(0).permutation(int(units.max(initial=0)) + 1)
        return name, order[units] % _MOST_BUNDLES


def _codes(column: Column) -> Ints | None:
    """A number for each distinct value. None if they are too few, or a row has none."""
    values = column.tolist()
    codes = {value: code for code, value in enumerate(dict.fromkeys(values))}
    if len(codes) < _FEWEST_UNITS or None in codes:
        return None
    return np.fromiter(map(codes.get, values), np.int64, len(values))
