"""The way in: raw records become checked, complete rows, or are rejected with a field and a reason."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from schemas.column_map import ColumnMap
from schemas.costs import Costs
from schemas.fields import MAX_AMOUNT
from schemas.label import Label
from schemas.manifest import Feature
from schemas.transaction import field_types, transaction_fields
from stream.core import currency
from stream.core.batch import NO_TIME, Batch, absent
from stream.core.parsing import Parser
from stream.core.sieve import Sieve
from stream.core.tokens import Tokeniser
from stream.core.validation import Validator

ORIGIN = ("@partition", "@offset", "@timestamp")


class Intake:
    """Reads one kind of message. No batch affects the next, and bad input never makes it raise."""

    def __init__(
        self, fields: Mapping[str, Any], tokeniser: Tokeniser, columns: ColumnMap, **left_out: Any
    ) -> None:
        self.fields = list(fields)
        self._parser = Parser({field: columns.source(field) for field in fields}, left_out)
        self._validator = Validator(fields, columns.time_zone)
        self._tokeniser = tokeniser

    def read(self, records: Batch) -> Sieve:
        """From Kafka records: the ORIGIN columns, and each message in `@value`."""
        sieve = Sieve(Batch({name: records[name] for name in ORIGIN}))
        self._parser.parse(records["@value"].tolist(), sieve)
        return self._check(sieve)

    def read_cells(self, origin: Batch, cells: Mapping[str, Sequence[Any]]) -> Sieve:
        """From a file's rows: cells by our field names, as JSON would give them. `origin` goes along."""
        sieve = Sieve(origin)
        sieve.cells = {field: cells.get(field, [None] * len(origin)) for field in self.fields}
        return self._check(sieve)

    def _check(self, sieve: Sieve) -> Sieve:
        self._validator.validate(sieve)
        self._tokeniser.apply(sieve)
        return sieve


class LabelIntake(Intake):
    def __init__(self, tokeniser: Tokeniser, columns: ColumnMap) -> None:
        # A null retracts, so a label that merely lacks `fraud` must not read as one.
        super().__init__(field_types(Label), tokeniser, columns, fraud=...)


class TransactionIntake(Intake):
    """Gives every transaction an id, a time, an `amount` in major units and its `@worth` in the books."""

    def __init__(
        self, features: Sequence[Feature], costs: Costs, tokeniser: Tokeniser, columns: ColumnMap
    ) -> None:
        super().__init__(transaction_fields(features), tokeniser, columns)
        self._costs = costs
        self._minor_units = columns.minor_units

    def _check(self, sieve: Sieve) -> Sieve:
        super()._check(sieve)
        self._price(sieve)
        batch = sieve.batch
        unnamed = absent(batch["transaction_id"])
        if unnamed.any():
            positions = zip(
                batch["@partition"][unnamed].tolist(), batch["@offset"][unnamed].tolist(), strict=True
            )
            batch["transaction_id"][unnamed] = [f"{partition}@{offset}" for partition, offset in positions]
        untimed = batch["time"] == NO_TIME
        if untimed.any():
            batch["time"] = np.where(untimed, batch["@timestamp"], batch["time"])
        return sieve

    def _price(self, sieve: Sieve) -> None:
        batch, costs = sieve.batch, self._costs
        if self._minor_units:
            units = currency.minor_units_in_one(batch["currency"], costs)
            batch["amount"] = batch["amount"] / units
            sieve.reject(np.isnan(units), "currency", "is not in ISO 4217, so its minor unit is unknown")
            batch = sieve.batch
        unpriced = np.isnan(batch["amount"])
        batch["amount"][unpriced] = costs.average_amount
        batch["currency"][unpriced] = None
        batch["@worth"] = batch["amount"] * currency.rates(batch["currency"], costs)
        sieve.reject(np.isnan(batch["@worth"]), "currency", "has no rate; add one under [rates] in the costs")
        too_large = np.abs(sieve.batch["@worth"]) > MAX_AMOUNT
        sieve.reject(too_large, "amount", f"is worth over {MAX_AMOUNT:,.0f} {costs.currency}")
