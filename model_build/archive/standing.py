"""Archived decisions as the worker would remember them, with the labels that count for them now."""

import numpy as np
import polars as pl

from model_build.archive.folder import DECISIONS, LABELS, LOG, Archive
from model_build.archive.rows import BOOKED, DECISION, KEY, LABEL, TIME, Columns, label_batch
from stream.core import currency, labels
from stream.core.batch import Batch, Column
from stream.core.entries import ENTRY, entries_for, keys_of, verdicts

# Every label that `reconcile` has heard. Those that changed the books have a `sequence`.
LOGGED: Columns = {
    **LABEL,
    "undated": pl.Boolean,  # from a file that gave no time, so `labeled_at` is when it was first loaded
    "origin": pl.String,
    "recorded_at": TIME,
    "time": TIME,  # its decision's, once that is found
    "sequence": pl.Int64,
    **dict.fromkeys(("before", "after"), pl.Boolean),
    **dict.fromkeys(("if_fraud", "if_genuine"), pl.Float64),
}
_FACTS: Columns = {**DECISION, "recorded_at": TIME, "fraud": pl.Boolean}


def read_log(archive: Archive) -> pl.DataFrame:
    return archive.read(LOG) if (archive.root / LOG).exists() else pl.DataFrame(schema=pl.Schema(LOGGED))


def find(archive: Archive, ids: pl.Series) -> pl.DataFrame:
    """The decisions with these ids, without their features. Of a payment decided twice, the later."""
    wanted = pl.col("transaction_id").is_in(ids.unique().implode())
    parts = archive.parts(DECISIONS) if len(ids) else []
    found = [archive.read(part, wanted, list(_FACTS)) for part in parts]
    archive.refresh()
    rows = pl.concat([pl.DataFrame(schema=pl.Schema(_FACTS)), *found])
    return rows.sort("recorded_at", maintain_order=True).unique(KEY, keep="last", maintain_order=True)


def booked_for(archive: Archive, decisions: pl.DataFrame) -> pl.DataFrame:
    wanted = pl.col("transaction_id").is_in(decisions["transaction_id"].implode())
    parts = [part for day in decisions["time"].dt.date().unique() for part in archive.parts(LABELS, day)]
    found = [archive.read(part, wanted, list(BOOKED)) for part in parts]
    return pl.concat([pl.DataFrame(schema=pl.Schema(BOOKED)), *found])


def entries_as_booked(archive: Archive, decisions: pl.DataFrame, booked: pl.DataFrame) -> Column:
    """One entry for each decision, at the costs and rates of its own time."""
    entries = np.zeros(len(decisions), ENTRY)
    for (fingerprint,), rows in decisions.with_row_index("at").group_by("costs"):
        costs = archive.catalogue.costs[fingerprint]
        decided = _decided(rows)
        decided["@worth"] = decided["amount"] * currency.rates(decided["currency"], costs)
        entries[rows["at"].to_numpy()] = entries_for(decided, keys_of(decided), costs)
    # Each is a state and not a step, and a decision's states only ever rise in this order.
    states = about(decisions, booked).sort("labeled_at", "tiebreak", "confirmed").unique("at", keep="last")
    at, state = states["at"].to_numpy(), label_batch(states)
    entries["verdict"][at], entries["confirmed"][at] = (
        verdicts(state["fraud"]),
        states["confirmed"].to_numpy(),
    )
    entries["labeled_at"][at], entries["tiebreak"][at] = state["labeled_at"], state["tiebreak"]
    return entries


def entries_now(archive: Archive, decisions: pl.DataFrame, log: pl.DataFrame) -> Column:
    """With the corrections too, whose booking may not be archived yet."""
    entries = entries_as_booked(archive, decisions, booked_for(archive, decisions))
    revise(entries, about(decisions, log.drop_nulls("sequence")).sort("sequence"))
    return entries


def about(decisions: pl.DataFrame, heard: pl.DataFrame) -> pl.DataFrame:
    """The labels that are of these decisions, each with its decision's row in `at`."""
    rows = decisions.select(*KEY, "time").with_row_index("at")
    return heard.join(rows, on=[*KEY, "time"], nulls_equal=True, maintain_order="left")


def revise(entries: Column, heard: pl.DataFrame) -> tuple[Column, Column]:
    """Apply the labels in their order. Return each one's entry before it, and after."""
    batch, at = label_batch(heard), heard["at"].to_numpy()
    before, after = np.zeros(len(heard), ENTRY), np.zeros(len(heard), ENTRY)
    turns = heard.select(pl.int_range(pl.len()).over("at")).to_series().to_numpy()
    for turn in np.unique(turns):
        rows = np.flatnonzero(turns == turn)
        before[rows] = entries[at[rows]]
        after[rows] = entries[at[rows]] = labels.revised(before[rows], batch.take(rows))
    return before, after


def _decided(rows: pl.DataFrame) -> Batch:
    plain = rows.select(
        *KEY,
        "amount",
        "currency",
        pl.col("time").cast(pl.Int64),
        pl.col("fraud").cast(pl.Float64),
        pl.col("decision").eq("alert").alias("@alert"),
        pl.col("reason").is_in(["blocked", "cardholder"]).fill_null(False).alias("@overruled"),
    )
    return Batch({column.name: column.to_numpy() for column in plain})
