"""Rows that stream.core would take, but that a file must not pass on.

A message with no amount is given the average. In a file that has amounts, a blank one is a fault.
"""

from collections.abc import Iterator
from datetime import UTC, datetime

import polars as pl

from model_build.files.fields import Fields
from schemas.column_map import CURRENT_DECISION, WEIGHT
from schemas.costs import Costs
from schemas.fields import FIRST_YEAR, LAST_YEAR

Finding = tuple[pl.Series, str, str]  # the rows, the field and the reason

_ROUNDED_ID = r"^(\d([.,]\d+)?[eE]\+\d\d|(9\d{15}|\d{17,})\.0)$"


def first_problems(fields: Fields, findings: list[Finding]) -> pl.DataFrame:
    """For each row, the `reason` why it is unreadable and the `field` at fault, or nulls."""
    reasons = fields.problem
    blamed = reasons.clear(len(reasons))
    for marked, field, reason in findings:
        if len(rows := (marked & reasons.is_null()).arg_true()):
            reasons, blamed = reasons.clone().scatter(rows, reason), blamed.scatter(rows, field)
    return pl.DataFrame({"reason": reasons, "field": blamed})


def rounded_ids(fields: Fields) -> Iterator[Finding]:
    for field in ("transaction_id", "card_id"):
        if field in fields:
            rounded = fields[field].values.str.contains(_ROUNDED_ID)
            yield rounded, field, "was stored as a number and may have lost digits; export it as text"


def find_problems(fields: Fields, costs: Costs) -> Iterator[Finding]:
    yield from rounded_ids(fields)
    if "time" in fields:
        time = fields["time"]
        span = datetime(FIRST_YEAR, 1, 1, tzinfo=UTC), datetime(LAST_YEAR + 1, 1, 1, tzinfo=UTC)
        yield time.unfit(), "time", "should be a time, such as 2026-01-31 14:05:00, or epoch seconds"
        yield time.values.is_null(), "time", "has no value"
        yield (
            ~time.values.is_between(*span, "left"),
            "time",
            f"should be in the years {FIRST_YEAR} to {LAST_YEAR}",
        )
    if "amount" in fields:
        priced = fields["amount"].values.is_not_null()
        yield ~priced & ~fields["amount"].unfit(), "amount", "has no value"
    if "currency" in fields and (fields["currency"].values != costs.currency).any():
        yield fields["currency"].values.is_null(), "currency", "is blank, in a file with foreign currencies"
    if WEIGHT in fields:
        yield (fields[WEIGHT].values <= 0).fill_null(True), WEIGHT, "should be a number above 0"
    if CURRENT_DECISION in fields:
        yield fields[CURRENT_DECISION].unfit(), CURRENT_DECISION, "should be alert or permit, or 1 or 0"
