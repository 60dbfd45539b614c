"""Sets bad rows aside, one check after another, so that the good ones go on as columns."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np

from stream.core.batch import NO_TIME, Batch, Mask, objects


class Sieve:
    """Rows on their way from raw cells to a checked batch.

    `cells` are the fields that are still unchecked. `batch` starts as where each row came from, and gains a
    column as each field passes. `rejects` get the row's origin, `@field`, `@reason`, and its `run`,
    `transaction_id` and `time` if those had passed.
    """

    def __init__(self, origin: Batch) -> None:
        self.batch = Batch(dict(origin.columns))
        self.cells: dict[str, Sequence[Any]] = {}
        self._origin = list(origin.columns)
        self._rejects: list[Batch] = []

    @property
    def rejects(self) -> Batch:
        return Batch.concat(self._rejects)

    def reject(self, mask: Mask, field: str | None, reason: str) -> None:
        if mask.any():
            self.reject_each(dict.fromkeys(np.flatnonzero(mask).tolist(), reason), field)

    def reject_each(self, reasons: Mapping[int, str], field: str | None) -> None:
        rows = np.fromiter(reasons, np.int64)
        known = self.batch.take(rows).columns
        unknown = np.full(len(rows), None)
        self._rejects.append(
            Batch(
                {name: known[name] for name in self._origin}
                | {name: known.get(name, unknown) for name in ("run", "transaction_id")}
                | {
                    "time": known.get("time", np.full(len(rows), NO_TIME)),
                    "@field": np.full(len(rows), field, object),
                    "@reason": objects(reasons.values()),
                }
            )
        )
        keep = np.ones(len(self.batch), bool)
        keep[rows] = False
        self.batch = self.batch.where(keep)
        kept = keep.tolist()
        self.cells = {name: list(compress(cells, kept)) for name, cells in self.cells.items()}
