"""Labels that come in a file of their own."""

import numpy as np
import polars as pl

from model_build.files.column import Typed
from model_build.files.fields import Fields
from model_build.files.problems import Finding, first_problems
from schemas.refusal import Refusal
from stream.core.batch import NO_TIME, Batch
from stream.core.labels import best_of_each, rank


def join_labels(data: Fields, labels: Fields) -> list[str]:
    """Put each transaction's latest label in place of its own, and say what did not match."""
    data.require(["transaction_id"], "labels are matched by")
    labels.require(["transaction_id", "fraud"], "a file of labels needs")
    refuse_bad_rows(labels)
    pairs = _pairs(data, labels)
    if pairs.is_empty():
        raise Refusal(f"no label in {labels.path} has the id and card of a transaction in {data.path}")
    rank(messages := _messages(labels))
    best = pairs[best_of_each(messages.take(pairs["label"].to_numpy()), pairs["row"].to_numpy())]
    own = data["fraud"] if "fraud" in data else Typed(pl.Series(dtype=pl.Boolean).clear(len(data.line)))
    fraud = own.values.clone().scatter(best["row"], labels["fraud"].values.gather(best["label"]))
    data["fraud"] = Typed(fraud, None if own.text is None else own.text.clone().scatter(best["row"], None))

    notes = []
    matched = pl.int_range(len(labels.line), dtype=pl.UInt32, eager=True).is_in(pairs["label"].implode())
    if len(strays := labels.line.filter(~matched)):
        notes.append(
            f"{labels.path}: {len(strays):,} of {len(matched):,} labels match no transaction; "
            f"the first is on line {strays[0]}"
        )
    if fraud.null_count():
        notes.append(f"{data.path}: {fraud.null_count():,} of {len(fraud):,} transactions have no label")
    return notes


def refuse_bad_rows(labels: Fields, *more: Finding) -> None:
    findings = [(labels["transaction_id"].values.is_null(), "transaction_id", "is blank"), *more]
    if "fraud" in labels:
        findings.append((labels["fraud"].unfit(), "fraud", "should be true or false, or 1 or 0"))
    if "labeled_at" in labels:
        findings.append((labels["labeled_at"].unfit(), "labeled_at", "should be a time"))
    problems = first_problems(labels, findings).with_columns(line=labels.line).drop_nulls("reason")
    if len(problems):
        reason, field, line = problems.row(0)
        raise Refusal(f"{labels.path}, {labels.describe(line, field, reason)}; mend or remove that row")


def _pairs(data: Fields, labels: Fields) -> pl.DataFrame:
    """Each `row` of the data with each `label` about it. A label with no card goes by the id alone."""
    by_card = "card_id" in data and "card_id" in labels
    rows, given = (
        _keys(data, "card_id" in data).with_row_index("row"),
        _keys(labels, by_card).with_row_index("label"),
    )
    exact = rows.join(given, on=["id", "card"])
    cardless = given.filter(pl.col("card").is_null()).drop("card")
    cards = rows.join(cardless, on="id", how="semi").group_by("id").agg(pl.col("card").n_unique())
    if (cards["card"] > 1).any():
        raise Refusal(
            f"two cards in {data.path} share a transaction id; give each label in {labels.path} its card"
        )
    return pl.concat([exact, rows.join(cardless, on="id")], how="diagonal").select("row", "label")


def _keys(fields: Fields, with_card: bool) -> pl.DataFrame:
    card = fields["card_id"].values if with_card else pl.lit(None, pl.String)
    return fields["transaction_id"].values.to_frame("id").with_columns(card=card)


def _messages(labels: Fields) -> Batch:
    """As the worker would see them, so that the same one counts: where there is no time, the last."""
    count = len(labels.line)
    times = labels["labeled_at"].values.cast(pl.Int64) if "labeled_at" in labels else None
    return Batch(
        {
            "fraud": labels["fraud"].values.cast(pl.Float64).to_numpy(),
            "labeled_at": np.full(count, NO_TIME) if times is None else times.fill_null(NO_TIME).to_numpy(),
            "@timestamp": np.zeros(count, np.int64),
            "@offset": np.arange(count),
        }
    )
