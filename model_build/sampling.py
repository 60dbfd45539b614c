"""What a model is fitted on, out of a fitting part. Held-out rows are never resampled."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from imblearn.over_sampling import SMOTE

from model_build.examples import Examples
from model_build.kinds.inputs import Inputs
from schemas.manifest import Feature
from stream.core.batch import Floats, Ints, Mask
from stream.core.model import Matrix

Resampling = Literal["none", "under", "smote"]

_NEIGHBOURS = 5


class Sample(NamedTuple):
    rows: Matrix
    fraud: Mask
    weight: Floats


def kept_shares(fraud: Mask, most_rows: int, resampling: Resampling = "none") -> Floats:
    """What share of the genuine rows, and of the frauds, to keep. The commoner class gives way first."""
    counts = np.bincount(fraud, minlength=2)
    rare = min(counts.min(), most_rows // 2)
    common = {"none": most_rows - rare, "under": rare, "smote": most_rows // 2}[resampling]
    return np.minimum(np.where(np.arange(2) == counts.argmin(), rare, common) / np.maximum(counts, 1), 1)


def sample(
    examples: Examples, shares: Floats, resampling: Resampling, seed: int, by_stake: bool = False
) -> Sample:
    """Weights count within each class only. How common fraud is, calibration puts right."""
    kept = examples.take(draw(examples.fraud, shares, seed))
    fraud = kept.fraud
    weight = kept.weight / np.where(fraud, kept.weight[fraud].mean(), kept.weight[~fraud].mean())
    if by_stake:  # a mistake on a large payment costs more; the root keeps a few from ruling the fit
        worth = kept.facts["@worth"]
        stake = np.sqrt(1 + 2 * worth / (worth.mean() or 1))
        weight = weight * stake / stake.mean()
    if resampling != "smote":
        return Sample(kept.lessons, fraud, weight)
    rows, fraud = smote(kept.features, kept.lessons, fraud, seed)
    return Sample(rows, fraud, np.concatenate([weight, np.ones(len(rows) - len(weight))]))


def thinned(examples: Examples, most_rows: int, seed: int) -> Examples:
    """Fewer rows, which stand for all by their weights."""
    shares = kept_shares(examples.fraud, most_rows)
    kept = examples.take(draw(examples.fraud, shares, seed))
    kept.facts["@weight"] = kept.weight / shares[kept.fraud.astype(int)]
    return kept


def draw(fraud: Mask, shares: Floats, seed: int) -> Ints:
    """The positions, in order, of a random share of each class."""
    random = np.random.default_rng(seed)
    classes = (np.flatnonzero(~fraud), np.flatnonzero(fraud))
    drawn = [
        random.permutation(rows)[: max(round(share * len(rows)), 2)]
        for rows, share in zip(classes, shares, strict=True)
    ]
    return np.sort(np.concatenate(drawn))


def smote(features: Sequence[Feature], rows: Matrix, fraud: Mask, seed: int) -> tuple[Matrix, Mask]:
    """The rows, followed by synthetic ones that make the classes equal."""
    inputs = Inputs(features).fit(rows)
    neighbours = min(_NEIGHBOURS, int(np.bincount(fraud).min()) - 1)
    grown, labels = SMOTE(k_neighbors=neighbours, random_state=seed).fit_resample(
        inputs.transform(rows), fraud
    )
    return np.vstack([rows, inputs.inverse_transform(grown[len(rows) :])]), labels
