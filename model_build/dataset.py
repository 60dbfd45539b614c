"""A file of transactions, as training, backtest and replay all see it."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from secrets import token_hex
from typing import Any, Self

import numpy as np
import polars as pl

from model_build.files.column import Typed
from model_build.files.fields import Fields
from model_build.files.labels import join_labels
from model_build.files.problems import Finding, find_problems, first_problems
from schemas.column_map import CURRENT_DECISION, WEIGHT, ColumnMap
from schemas.costs import Costs
from schemas.manifest import Feature
from stream.core.batch import SECOND, Batch, Floats
from stream.core.currency import minor_units_in_one
from stream.core.intake import TransactionIntake
from stream.core.sieve import Sieve
from stream.core.tokens import Tokeniser

_CHUNK = 32_768
_START = int(datetime(2026, 1, 1, tzinfo=UTC).timestamp())  # of a file with no times
_OF_LABELS = {"labeled_at", "source"}


class Dataset:
    """A file's rows in time order, under our names and conventions. A bad row is kept, to be reported."""

    def __init__(self, fields: Fields, columns: ColumnMap, costs: Costs, notes: list[str]) -> None:
        self._fields, self._columns, self._costs = fields, columns, costs
        self.notes = notes  # what the user should hear, such as labels that matched nothing
        self.names = list(fields.theirs)
        self.timed, self.time_zone = "time" in fields, columns.time_zone
        findings = list(find_problems(fields, costs))
        if columns.minor_units and "amount" in fields:
            findings += _to_major_units(fields, costs)
        rows = first_problems(fields, findings).with_columns(line=fields.line).with_row_index("row")
        if self.timed:
            rows = rows.sort(fields["time"].values, nulls_last=True, maintain_order=True)
        self._rows = rows

    @classmethod
    def read(cls, path: Path, columns: ColumnMap, costs: Costs, labels: Path | None = None) -> Self:
        """Raises `Refusal` if a file as a whole is unreadable or ambiguous."""
        fields = Fields(path, columns)
        elsewhere = _OF_LABELS | ({"fraud"} if labels else set())
        fields.require([field for field in columns.columns if field not in elsewhere], "the column map names")
        return cls(fields, columns, costs, join_labels(fields, Fields(labels, columns)) if labels else [])

    def __len__(self) -> int:
        return len(self._rows)

    @cached_property
    def frame(self) -> pl.DataFrame:
        """Numbers, booleans, text, and `time` in UTC. A cell that does not fit its column is null here."""
        frame = pl.DataFrame({name: self._fields.values(name) for name in self.names})
        return frame[self._rows["row"]] if self.timed else frame

    def require(self, features: Sequence[Feature]) -> None:
        """Refuse a file that lacks a column which these need, or a map with a name that nothing reads."""
        self._columns.check_names(feature.name for feature in features)
        self._fields.require([feature.name for feature in features if not feature.gaps], "the model needs")

    def cells(self, fields: Sequence[str]) -> Iterator[tuple[Batch, dict[str, list[Any]]]]:
        """Chunks of rows: where each came from, and its cells as JSON could carry them.

        A row that is unreadable has the reason in `@problem`, and in `@blamed` the field at fault, if one is.
        """
        # `run` is for a replay to set, whatever a file holds under that name.
        keys = {field: self._fields.find(field) for field in fields if field != "run"}
        always = {"transaction_id": Typed(self.ids()), "time": self._times()}
        columns = always | {field: always.get(key) or self._fields[key] for field, key in keys.items() if key}
        for rows in self._rows.iter_slices(_CHUNK):
            origin = {
                "@row": rows["row"].to_numpy().astype(np.int64),
                "@line": rows["line"].to_numpy().astype(np.int64),
                "@problem": rows["reason"].to_numpy(),
                "@blamed": rows["field"].to_numpy(),
            }
            yield Batch(origin), {field: column.cells(rows["row"]) for field, column in columns.items()}

    def checked(self, features: Sequence[Feature], tokeniser: Tokeniser | None = None) -> Iterator[Sieve]:
        """The chunks as the worker would check them, with `@weight` and `@current` besides."""
        self.require(features)
        intake = _FileIntake(features, self._costs, tokeniser or Tokeniser(token_hex()), ColumnMap())
        weight, current = self._numbers(WEIGHT, 1), self._numbers(CURRENT_DECISION, np.nan)
        for origin, cells in self.cells(intake.fields):
            origin["@weight"], origin["@current"] = weight[origin["@row"]], current[origin["@row"]]
            yield intake.read_cells(origin, cells)

    def describe(self, rejects: Batch) -> Iterator[str]:
        """Each of a sieve's rejects, in the file's order, as "line N, column THEIR_NAME: reason"."""
        for row in np.argsort(rejects["@line"]) if len(rejects) else ():
            yield self._fields.describe(
                rejects["@line"][row], rejects["@field"][row], rejects["@reason"][row]
            )

    def ids(self) -> pl.Series:
        """Each row's transaction id, in the file's order."""
        made = pl.format("row-{}", pl.int_range(1, len(self) + 1))
        if "transaction_id" not in self._fields:
            return pl.select(made).to_series()
        # In a ragged row any cell but the first may be another column's, such as a card number.
        trusted = self._fields.problem.is_null() | (self.names[0] == "transaction_id")
        given = self._fields["transaction_id"].values
        if given.has_nulls() or not trusted.all():
            return pl.select(pl.coalesce(pl.when(trusted).then(given), made)).to_series()
        return given

    def _times(self) -> Typed:
        """As epoch seconds where those are exact, since they are the quickest to check."""
        if not self.timed:
            return Typed(pl.int_range(_START, _START + len(self), eager=True))
        times, text = self._fields["time"]
        micros = times.cast(pl.Int64)
        whole = (micros % SECOND == 0).all()
        return Typed(micros // SECOND if whole else times.dt.to_string("%Y-%m-%dT%H:%M:%S%.6fZ"), text)

    def _numbers(self, field: str, default: float) -> Floats:
        if field not in self._fields:
            return np.full(len(self), default, float)
        return self._fields[field].values.cast(pl.Float64).to_numpy()


class _FileIntake(TransactionIntake):
    """Rejects the rows that have a `@problem` before any of their cells is judged."""

    def _check(self, sieve: Sieve) -> Sieve:
        while (unreadable := sieve.batch["@problem"].astype(bool)).any():
            blamed, reasons = sieve.batch["@blamed"], sieve.batch["@problem"]
            field = blamed[unreadable.argmax()]
            rows = np.flatnonzero(unreadable & (blamed == field))
            sieve.reject_each(dict(zip(rows.tolist(), reasons[rows], strict=True)), field)
        return super()._check(sieve)


def _to_major_units(fields: Fields, costs: Costs) -> list[Finding]:
    amount = fields["amount"]
    currencies = (
        fields["currency"].values.to_numpy() if "currency" in fields else np.full(len(fields.line), None)
    )
    units = minor_units_in_one(currencies, costs)
    # numpy divides as the worker does; polars may multiply by a reciprocal, and differ in the last digit.
    major = amount.values.cast(pl.Float64).to_numpy() / units
    fields["amount"] = Typed(pl.Series(major, nan_to_null=True), amount.text)
    return [
        (amount.unfit(), "amount", "should be a number"),
        (pl.Series(np.isnan(units)), "currency", "is not in ISO 4217, so its minor unit is unknown"),
    ]
