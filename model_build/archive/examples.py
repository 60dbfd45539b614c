"""From an archive to the examples that a model learns from: mature days, with the features as scored."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime, time, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from model_build.archive import standing
from model_build.archive.folder import DECISIONS, Archive, day_of, name_of
from model_build.examples import Examples, LeftOut, check_classes
from model_build.feature_choice import fitted_to, named_by
from schemas.manifest import Feature
from schemas.refusal import Refusal
from stream.core.batch import SECOND, Batch
from stream.core.entries import FRAUD, UNKNOWN
from stream.core.figures import is_mature
from stream.core.model import matrix

_AMOUNT = Feature(name="amount")  # every decision has it, whether or not its model looked


def examples_in(archive: Archive, patterns: Sequence[str] = ()) -> tuple[Examples, LeftOut]:
    """With the features of the newest model that has mature decisions, or those that `patterns` name."""
    parts = archive.parts(DECISIONS)
    archive.refresh()
    mature = _mature(archive, parts)
    wanted = _features(archive, {name_of(part) for part in mature}, patterns)
    log, counts, batches = standing.read_log(archive), Counter[str](), []
    for part in parts:
        if part in mature and _has(archive.catalogue.models[name_of(part)], wanted):
            batches.append(_lessons(archive, part, wanted, log, counts))
        else:
            reason = "scored on other features" if part in mature else "on days that are not mature"
            counts[reason] += len(archive.read(part, columns=["time"]))
    batch = Batch.concat(batches)
    check_classes(batch.columns.get("fraud", np.empty(0)), "wait for mature days")
    batch = batch.take(np.argsort(batch["time"], kind="stable"))
    features = [
        _refitted(each, batch) for each in wanted if not (each.derived and np.isnan(batch[each.name]).all())
    ]
    facts = Batch({name: batch[name] for name in ("fraud", "time", "card_id", "@worth")})
    facts.columns |= {"@weight": np.ones(len(batch)), "@current": np.full(len(batch), np.nan)}
    note = f"Mature permits with no label, counted as genuine: {batch['@assumed'].sum():,}."
    return Examples(features, matrix(batch, features), facts, timed=True), LeftOut(counts, [note])


def _mature(archive: Archive, parts: Sequence[Path]) -> set[Path]:
    through, costs = archive.catalogue.complete_through, archive.catalogue.latest_costs
    declare = f"`fraudgate reconcile {archive.root} --complete-through DATE`"
    if through is None:
        raise Refusal(f"no day is mature until the labels are declared complete; do that with {declare}")
    ends = {part: datetime.combine(day_of(part) + timedelta(1), time(), UTC) for part in parts}
    mature = {part for part, end in ends.items() if is_mature(int(end.timestamp()) * SECOND, through, costs)}
    if not mature:
        raise Refusal(
            f"no day is mature: labels must be complete for {costs.dispute_days} days (dispute_days) "
            f"after it; once they are, say so with {declare}"
        )
    return mature


def _features(archive: Archive, models: set[str], patterns: Sequence[str]) -> list[Feature]:
    newest_first = [features for model, features in archive.catalogue.models.items() if model in models]
    if not patterns:
        return list(newest_first[0])
    offered = {each.name: each for features in [[_AMOUNT], *reversed(newest_first)] for each in features}
    wanted = [offered[name] for name in named_by(patterns, list(offered))]
    if not any(_has(features, wanted) for features in newest_first):
        raise Refusal("--features: no one model scored all of these; name fewer")
    return wanted


def _has(features: Sequence[Feature], wanted: Sequence[Feature]) -> bool:
    """The same name is not enough: an hour in another time zone is another feature."""
    meanings = {(each.name, each.kind, each.time_zone) for each in (*features, _AMOUNT)}
    return all((each.name, each.kind, each.time_zone) in meanings for each in wanted)


def _lessons(
    archive: Archive, part: Path, features: Sequence[Feature], log: pl.DataFrame, counts: Counter[str]
) -> Batch:
    decisions = archive.read(part)
    archive.refresh()
    entries = standing.entries_now(archive, decisions, log)
    refund, unlabelled = entries["worth"] < 0, entries["verdict"] == UNKNOWN
    counts["refunded"] += int(refund.sum())
    counts["alerted and never labelled"] += int((unlabelled & entries["alert"]).sum())
    scored = decisions["features"].struct.unnest()
    batch = Batch({each.name: scored[each.name].to_numpy() for each in features if each.name != "amount"})
    batch.columns |= {
        "fraud": (entries["verdict"] == FRAUD).astype(float),
        "time": entries["time"].copy(),
        "card_id": decisions["card_id"].to_numpy(),
        "@worth": entries["worth"].copy(),
        "@assumed": unlabelled,
    }
    return batch.where(~refund & ~(unlabelled & entries["alert"]))


def _refitted(feature: Feature, batch: Batch) -> Feature:
    """A feature that producers could leave out stays so, or the new model would reject their messages."""
    fitted = fitted_to(feature, batch)
    return fitted.model_copy(update={"gaps": feature.gaps or fitted.gaps})
