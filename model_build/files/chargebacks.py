"""A file of labels for live decisions, such as an acquirer's list of chargebacks."""

import re
from pathlib import Path

import numpy as np
import polars as pl

from model_build.files.fields import Fields
from model_build.files.labels import refuse_bad_rows
from model_build.files.problems import rounded_ids
from model_build.files.table import fold
from schemas.column_map import ColumnMap
from schemas.refusal import Refusal
from stream.core.batch import NO_TIME, Batch
from stream.core.intake import LabelIntake
from stream.core.labels import rank
from stream.core.tokens import Tokeniser

_LIKE_FRAUD = re.compile(r"(is)?fraud(ulent|flag|label)?|label|class")


def read_chargebacks(path: Path, columns: ColumnMap, tokeniser: Tokeniser, now: int) -> Batch:
    """Ranked labels, with `@line` and `@undated`. One with no time gets `now`. Raises `Refusal`."""
    fields = Fields(path, columns)
    fields.require(["transaction_id"], "labels are matched by")
    fields.require({"fraud"} & columns.columns.keys(), "the column map names")
    refuse_bad_rows(fields, *rounded_ids(fields))
    line = fields.line.to_numpy().astype(np.int64)
    origin = Batch({"@line": line, "@offset": line, "@timestamp": np.full(len(line), now)})
    sieve = LabelIntake(tokeniser, ColumnMap()).read_cells(origin, _cells(fields))
    if len(rejects := sieve.rejects):
        row = rejects["@line"].argmin()
        problem = fields.describe(rejects["@line"][row], rejects["@field"][row], rejects["@reason"][row])
        raise Refusal(f"{path}, {problem}")
    sieve.batch["@undated"] = sieve.batch["labeled_at"] == NO_TIME
    rank(sieve.batch)
    return sieve.batch


def _cells(fields: Fields) -> dict[str, list[object]]:
    given = [name for name in ("transaction_id", "card_id", "fraud", "labeled_at") if name in fields]
    cells = {name: fields[name].values.to_list() for name in given}
    rows = pl.int_range(len(fields.line), eager=True)
    sources = fields["source"].cells(rows) if "source" in fields else [None] * len(rows)
    if "fraud" in fields:
        return cells | {"source": sources}
    if like := next((name for name in fields.theirs.values() if _LIKE_FRAUD.fullmatch(fold(name))), None):
        raise Refusal(
            f"{fields.path} has no column fraud, so every row would be a chargeback; if {like} says which "
            f'are fraud, put fraud = "{like}" in the column map (--columns), or else remove it'
        )
    return cells | {"fraud": [True] * len(rows), "source": ["chargeback"] * len(rows)}
