"""The figures behind a report's charts."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from model_build.evaluation import DAY, Estimate, Evaluation
from stream.core.batch import Column, Floats, Ints, Mask
from stream.core.model import Matrix

_POINTS = 400  # more than a chart can show
MOST_SHUFFLED = 25_000  # of frauds, and of other transactions
_CALIBRATION_EDGES = np.array([0.001, 0.01, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.99])


class PrecisionRecall(NamedTuple):
    precision: Floats
    recall: Floats
    average_precision: float


class Reliability(NamedTuple):
    """For each band of probability that holds a transaction."""

    predicted: Floats
    observed: Floats
    transactions: Floats


class OverTime(NamedTuple):
    """Running totals of profit."""

    time: Column
    model: Floats
    approve_all: Floats
    perfect: Floats


class Daily(NamedTuple):
    """For each day, in UTC, that has a transaction."""

    day: Column
    alerts: Floats
    on_genuine: Floats


def profit_by_threshold(evaluation: Evaluation) -> tuple[Floats, Floats]:
    """Thresholds, and the profit if each held for every amount."""
    thresholds = np.arange(1, 201) / 200
    approved = evaluation.earned(False)
    passed = np.searchsorted(thresholds, evaluation.score, side="right")
    gains = np.bincount(passed, evaluation.earned(True) - approved, minlength=len(thresholds) + 1)
    return thresholds, approved.sum() + gains[::-1].cumsum()[::-1][1:]


def precision_recall(evaluation: Evaluation) -> PrecisionRecall:
    """From the highest threshold down. There must be a labelled fraud."""
    from sklearn.metrics import precision_recall_curve  # a second to import, which only a report should pay

    rows = evaluation.labelled
    falling = precision_recall_curve(
        evaluation.is_fraud[rows], evaluation.score[rows], sample_weight=evaluation.weights[rows]
    )
    precision, recall = falling[0][-2::-1], falling[1][-2::-1]
    shown = np.unique(np.searchsorted(recall, np.linspace(0, recall[-1], _POINTS)))
    return PrecisionRecall(precision[shown], recall[shown], float(np.diff(recall, prepend=0) @ precision))


def reliability(evaluation: Evaluation) -> Reliability:
    band, counted = np.searchsorted(_CALIBRATION_EDGES, evaluation.score), evaluation.counted
    count, predicted, observed = (
        np.bincount(band, counted * each) for each in (np.ones(1), evaluation.score, evaluation.is_fraud)
    )
    held = count > 0
    return Reliability(predicted[held] / count[held], observed[held] / count[held], count[held].astype(float))


def profit_over_time(evaluation: Evaluation) -> OverTime | None:
    if evaluation.time is None:
        return None
    order = np.argsort(evaluation.time, kind="stable")
    shown = np.unique(np.linspace(0, len(order) - 1, _POINTS).round().astype(int))
    choices: tuple[Mask | bool, ...] = (evaluation.alert, False, evaluation.best_alerts)
    totals = [evaluation.earned(alert)[order].cumsum()[shown] for alert in choices]
    return OverTime(evaluation.time[order][shown].astype("datetime64[us]"), *totals)


def alerts_a_day(evaluation: Evaluation) -> Daily | None:
    if evaluation.time is None:
        return None
    days, day = np.unique(evaluation.time // DAY, return_inverse=True)
    wrong = evaluation.alert & evaluation.labelled & ~evaluation.is_fraud
    counts = [np.bincount(day, evaluation.weights * each).astype(float) for each in (evaluation.alert, wrong)]
    return Daily(days.astype("datetime64[D]"), *counts)


def importance(evaluation: Evaluation, matrix: Matrix, score: Callable[[Matrix], Floats]) -> list[Estimate]:
    """For each column of the evaluation's matrix, the profit that is lost when it is shuffled."""
    random = np.random.default_rng(0)
    rows, weight = _sample(evaluation, random)
    evaluation, matrix = replace(evaluation.take(rows), weight=weight), matrix[rows]
    shuffled = matrix.copy()
    earned = evaluation.earned(evaluation.alert)
    # By weight, so that a sample which is rich in fraud does not hand out too many of fraud's values.
    chances = evaluation.weights / evaluation.weights.sum()
    donors = random.choice(len(matrix), len(matrix), p=chances)
    losses = []
    for column in range(matrix.shape[1]):
        shuffled[:, column] = matrix[donors, column]
        alert = replace(evaluation, probability=score(shuffled)).alert
        losses.append(evaluation.estimate(earned - evaluation.earned(alert)))
        shuffled[:, column] = matrix[:, column]
    return losses


def _sample(evaluation: Evaluation, random: np.random.Generator) -> tuple[Ints, Floats]:
    """Labelled rows, few enough to score once for each feature, with weights that stand for the rest."""
    rows, weights = [], []
    for kind in (evaluation.is_fraud, ~evaluation.is_fraud):
        alike = np.flatnonzero(kind & evaluation.labelled)
        rows.append(random.permutation(alike)[:MOST_SHUFFLED])
        weights.append(evaluation.weights[rows[-1]] * max(len(alike) / MOST_SHUFFLED, 1))
    return np.concatenate(rows), np.concatenate(weights)
