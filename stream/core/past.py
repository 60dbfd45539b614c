"""What a card had done before each of a batch's payments, as far as a feature may know."""

from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import cached_property
from typing import Self

import numpy as np

from stream.core.batch import SECOND, Batch, Column, Floats, Mask

DEPTH = 32  # payments kept for each card
PLACES = 4  # of those, the ones whose place and merchant are kept
HORIZON = 180 * 86_400  # seconds after which a payment no longer counts

PAYMENT = np.dtype([("time", "<u4"), ("amount", "<f4")])
PLACE = np.dtype([("point", "<f4", 2), ("merchant", "<u4")])


@dataclass
class Past:
    """`age` and `amounts` have a column for each payment, and in it DEPTH earlier ones, the latest last.

    Where there is none, or it is too old or lies in the future, the age is over HORIZON and the amount is 0.
    """

    transactions: Batch
    age: Column  # in seconds
    amounts: Column
    place: Column
    last_place: Column  # NaN and no merchant if unknown
    home: Column
    zone: tzinfo | None = None

    @classmethod
    def of(
        cls,
        transactions: Batch,
        payments: Column,
        places: Column,
        homes: Column,
        earlier: Column,
        visited: Column,
    ) -> Self:
        """`earlier` and `visited` have a row for each payment: what had arrived before it, in that order."""
        # Unsigned, the age of a payment from the future wraps round to far beyond the horizon.
        age = np.minimum(payments["time"] - np.ascontiguousarray(earlier["time"].T), HORIZON + 1)
        amounts = np.ascontiguousarray(earlier["amount"].T) * (age <= HORIZON)
        latest = np.full(len(payments), PLACES - 1)
        if len(late := np.flatnonzero((age[1:] > age[:-1]).any(axis=0))):
            order = np.argsort(~age[:, late], axis=0, kind="stable")
            age[:, late], amounts[:, late] = age[order, late], amounts[order, late]
            latest[late] = order[-1] - (DEPTH - PLACES)
        last_place = visited.ravel().take(np.arange(len(payments)) * PLACES + np.maximum(latest, 0))
        last_place[(latest < 0) | (age[-1] > HORIZON)] = (np.nan, 0)
        return cls(transactions, age, amounts, places, last_place, homes)

    @cached_property
    def second_of_day(self) -> Column:
        seconds = self.transactions["time"] // SECOND
        if self.zone:  # its offset changes on a quarter of an hour, if at all
            quarters, which = np.unique(seconds // 900 * 900, return_inverse=True)
            offsets = [datetime.fromtimestamp(each, self.zone).utcoffset() for each in quarters.tolist()]
            seconds = seconds + np.array(offsets, "timedelta64[s]").astype(np.int64)[which]
        return np.asarray(seconds % 86_400, np.uint32)

    @cached_property
    def known(self) -> Mask:
        return self.age <= HORIZON

    @cached_property
    def length(self) -> Column:
        return np.asarray(self.known.sum(axis=0, dtype=np.uint8), np.float64)

    @cached_property
    def unless_new(self) -> Floats:
        """Adding this makes a figure missing, rather than 0, for a card with no history."""
        return np.where(self.length > 0, 0, np.nan)

    def count(self, among: Mask) -> Floats:
        figure: Floats = among.sum(axis=0, dtype=np.uint8) + self.unless_new
        return figure

    def total(self, among: Mask) -> Floats:
        # Summed in float64, so that the order in which numpy adds, which varies with the batch, can't show.
        figure: Floats = (self.amounts * among).sum(axis=0, dtype=np.float64) + self.unless_new
        return figure

    def largest(self, among: Mask) -> Floats:
        figure: Floats = (self.amounts * among).max(axis=0) + self.unless_new
        return figure

    def back(self, values: Column, steps: int) -> Floats:
        """The age or amount of the payment so many before."""
        return np.where(self.known[-steps], values[-steps], np.float64("nan"))

    @cached_property
    def median(self) -> Floats:
        ranked = self.amounts.T.copy()
        ranked.sort(axis=1)  # the zeros that stand for no payment come first
        ends, length = DEPTH * np.arange(1, len(ranked) + 1), self.length.astype(np.int64)
        lower, upper = (ranked.take(ends - 1 - np.maximum(each, 0) // 2) for each in (length, length - 1))
        figure: Floats = (self.unless_new + lower + upper) / 2
        return figure
