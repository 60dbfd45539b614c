"""The columns of the archive's files, and how messages become rows of them."""

from collections.abc import Mapping, Sequence

import polars as pl

from schemas.manifest import Feature
from stream.core.batch import Batch
from stream.core.labels import OneLabel

TIME = pl.Datetime("us", "UTC")
KEY = ["transaction_id", "card_id"]

_MODEL = ',"model":"{}","costs":'  # within a text these quotes would be escaped

Columns = Mapping[str, pl.DataType | type[pl.DataType]]

# A row also has `recorded_at`, its record's timestamp; a decision has `features` and its inline `fraud` too.
DECISION: Columns = {
    **dict.fromkeys(KEY, pl.String),
    "time": TIME,
    "amount": pl.Float64,
    "currency": pl.String,
    "decision": pl.String,
    "probability": pl.Float64,
    "threshold": pl.Float64,
    **dict.fromkeys(("reason", "model", "costs"), pl.String),
}
LABEL: Columns = {
    **dict.fromkeys(KEY, pl.String),
    "fraud": pl.Boolean,
    "source": pl.String,
    "labeled_at": TIME,
    "tiebreak": pl.Int64,
}
BOOKED: Columns = {**LABEL, "time": TIME, "confirmed": pl.Boolean}


def parse(records: pl.DataFrame, columns: Columns) -> pl.DataFrame:
    """The live messages among the JSON texts in `value`, beside the records' other columns."""
    times = [name for name, kind in columns.items() if kind == TIME]
    schema = pl.Schema({**columns, **dict.fromkeys([*times, "run"], pl.String)})
    lines = records["value"].str.join("\n").cast(pl.Binary).item()
    messages = pl.read_ndjson(lines, schema=schema) if lines else pl.DataFrame(schema=schema)
    live = messages.hstack(records.drop("value")).filter(pl.col("run").is_null()).drop("run")
    return live.with_columns(pl.col(times).str.to_datetime("%+", time_unit="us", cache=False).cast(TIME))


def parse_decisions(records: pl.DataFrame, features: Sequence[Feature]) -> pl.DataFrame:
    """Of one model."""
    scored = {each.name: pl.String if each.kind == "category" else pl.Float64 for each in features}
    return parse(records, {**DECISION, "features": pl.Struct(scored)})


def by_model(records: pl.DataFrame) -> dict[str | None, pl.DataFrame]:
    """Models differ in their features, so a decision's must be known before it is parsed."""
    first = records["value"].head(1).str.extract(_MODEL.format('([^"]+)')).item()
    if first and records["value"].str.contains(_MODEL.format(first), literal=True).all(ignore_nulls=False):
        return {first: records}
    named = records.with_columns(model=pl.col("value").str.extract(_MODEL.format('([^"]+)')))
    groups = named.partition_by("model", as_dict=True, include_key=False)
    return {model: rows for (model,), rows in groups.items()}


def label_batch(labels: pl.DataFrame) -> Batch:
    """As stream.core takes them."""
    plain = labels.with_columns(pl.col("fraud").cast(pl.Float64), pl.col("labeled_at").cast(pl.Int64))
    return Batch({name: plain[name].to_numpy() for name in OneLabel._fields})


def label_rows(labels: Sequence[OneLabel]) -> pl.DataFrame:
    plain = pl.Schema({**LABEL, "fraud": pl.Float64, "labeled_at": pl.Int64})
    rows = pl.DataFrame(list(labels), plain, orient="row")
    return rows.with_columns(pl.col("fraud").fill_nan(None)).cast(pl.Schema(LABEL))
