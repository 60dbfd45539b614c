"""The training summary in a manifest, against which drift is measured."""

import numpy as np

from model_build.evaluation import Evaluation
from model_build.examples import Examples
from schemas.manifest import BINS, Histogram, Training
from stream.core.batch import Column, Floats
from stream.core.sample import SCORE_EDGES, bins


def summary(examples: Examples, held_out: Evaluation) -> Training:
    """Scores come from held-out rows, because a model is surer of its own rows than of any that follow."""
    return Training(
        rows=len(examples),
        frauds=int(examples.fraud.sum()),
        scores=_shares(held_out.probability, SCORE_EDGES, held_out.weight)[:BINS],
        features=tuple(_histogram(column, examples.weight) for column in examples.rows.T),
    )


def _histogram(values: Column, weight: Floats) -> Histogram:
    present = values[~np.isnan(values)]
    deciles = np.quantile(present, np.arange(1, BINS) / BINS) if len(present) else np.zeros(BINS - 1)
    edges = tuple(float(f"{decile:.3g}") for decile in deciles)  # too coarse to be anybody's data
    return Histogram(edges=edges, shares=_shares(values, np.array(edges), weight))


def _shares(values: Column, edges: Floats, weight: Floats | None) -> tuple[float, ...]:
    counts = np.bincount(bins(values[:, None], edges[None])[:, 0], weight, minlength=BINS + 1)
    return tuple((counts / counts.sum()).round(5).tolist())
