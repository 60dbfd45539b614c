"""A file of transactions, as training, backtest and replay all see it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from secrets import token_hex
from typing import Any, Self

import numpy as np
import polars as pl

from schemas.column_map import CURRENT_DECISION, WEIGHT, ColumnMap
from schemas.costs import Costs
from schemas.manifest import Feature
from stream.core.batch import Batch
from stream.core.intake import TransactionIntake
from stream.core.sieve import Sieve
from stream.core.tokens import Tokeniser

_CHUNK = 16_384
_START = 1_767_225_600


class Dataset:
    def __init__(self, frame: pl.DataFrame, columns: ColumnMap, costs: Costs) -> None:
        self.frame, self.names, self.timed = frame, frame.columns, "time" in frame
        self._columns, self._costs = columns, costs

    @classmethod
    def read(cls, path: Path, columns: ColumnMap, costs: Costs, labels: Path | None = None) -> Self:
        frame = (
            pl.read_parquet(path)
            if path.suffix == ".parquet"
            else pl.read_csv(path, infer_schema_length=None)
        )
        return cls(frame.rename({theirs: ours for ours, theirs in columns.columns.items()}), columns, costs)

    def __len__(self) -> int:
        return len(self.frame)

    def cells(self, fields: Sequence[str]) -> Iterator[tuple[Batch, dict[str, list[Any]]]]:
        for start in range(0, len(self), _CHUNK):
            chunk = self.frame.slice(start, _CHUNK)
            rows = np.arange(start, start + len(chunk))
            made = {"transaction_id": [f"row-{row + 1}" for row in rows], "time": (rows + _START).tolist()}
            origin = Batch({"@row": rows, "@line": rows + 2, "@problem": np.full(len(rows), None)})
            yield origin, made | {name: chunk[name].to_list() for name in (*fields, *made) if name in chunk}

    def checked(self, features: Sequence[Feature]) -> Iterator[Sieve]:
        intake = TransactionIntake(features, self._costs, Tokeniser(token_hex()), ColumnMap())
        for origin, cells in self.cells([*intake.fields, WEIGHT, CURRENT_DECISION]):
            origin["@weight"] = np.array(cells.get(WEIGHT, np.ones(len(origin))), float)
            origin["@current"] = np.array(cells.get(CURRENT_DECISION, np.full(len(origin), np.nan)), float)
            yield intake.read_cells(origin, cells)

    def describe(self, rejects: Batch) -> Iterator[str]:
        """Each of a sieve's rejects as "line N, column THEIR_NAME: reason"."""
        for row in range(len(rejects)):
            field = rejects["@field"][row]
            column = f", column {self._columns.source(field)}" if field else ""
            yield f"line {rejects['@line'][row]}{column}: {rejects['@reason'][row]}"
