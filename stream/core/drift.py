"""How far a model's inputs and scores have moved from its training. It needs no labels."""

from collections.abc import Sequence

import numpy as np

from schemas.deployment import Deployment
from schemas.manifest import BINS, Feature, Training
from schemas.report import Drift, ScoreBin
from stream.core.batch import Floats, Ints
from stream.core.ledger import Ledger

LIMIT = 0.25  # of the population stability index; by convention a major shift
FEWEST_ROWS = 500  # with fewer, chance alone moves the index too far
_LEAST_SHARE = 1e-3  # keeps an empty bin from counting as an endless shift
_CLOCKS = {"hour", "last_hour"}  # the latest payments always differ from a whole year's in these


def compare(ledger: Ledger, records: Sequence[Deployment]) -> list[Drift]:
    """For each model that has traffic and a training summary, the one that started last first."""
    newest = {record.model: record for record in reversed(records)}
    return [
        _drift(name, ledger.samples[name].halves.sum(axis=0), record.features, record.training)
        for name in dict.fromkeys(record.model for record in reversed(records))
        if name in ledger.samples and (record := newest[name]).training
    ]


def _drift(model: str, counts: Ints, features: Sequence[Feature], training: Training) -> Drift:
    rows = int(counts[0].sum())
    recent = counts / max(rows, 1)
    trained = np.array([(*training.scores, 0), *(histogram.shares for histogram in training.features)])
    score_shift, *shifts = _stability_index(recent, trained).tolist()
    by_feature = {
        each.name: shift for each, shift in zip(features, shifts, strict=True) if each.name not in _CLOCKS
    }
    judged = {"score": score_shift} | by_feature if rows >= FEWEST_ROWS else {}
    return Drift(
        model=model,
        rows=rows,
        scores=[ScoreBin(low=n / BINS, recent=recent[0, n], training=trained[0, n]) for n in range(BINS)],
        score_shift=score_shift,
        features=by_feature,
        drifted=[name for name, shift in judged.items() if shift > LIMIT],
    )


def _stability_index(recent: Floats, trained: Floats) -> Floats:
    recent, trained = np.maximum(recent, _LEAST_SHARE), np.maximum(trained, _LEAST_SHARE)
    return np.asarray(((recent - trained) * np.log(recent / trained)).sum(axis=1))
