"""Turns scores into probabilities at the natural rate of fraud, by the method that earns more."""

from collections.abc import Callable

import numpy as np
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

from model_build.evaluation import Evaluation
from model_build.examples import Examples
from schemas.costs import Costs
from schemas.manifest import Calibration, Isotonic, Sigmoid
from stream.core.batch import Floats, Mask
from stream.core.model import calibrate, log_odds

Method = Callable[[Floats, Mask, Floats], Calibration]

_STANDARD_ERRORS_IN_AN_INTERVAL = 3.92
_FEWEST_TO_CALIBRATE = 100  # of each class


def fit_calibration(
    scores: Floats, held_out: Examples, costs: Costs, folds: int = 5
) -> tuple[Calibration, Evaluation]:
    """A sigmoid, unless isotonic clearly earns more; and what it earns on rows that it was not fitted to."""
    smooth, stepped = (
        held_out.evaluate(_cross_fitted(method, scores, held_out, max(folds, 2)), costs)
        for method in (sigmoid, isotonic)
    )
    method, evaluation = (isotonic, stepped) if clearly_beats(stepped, smooth) else (sigmoid, smooth)
    rows = _most_like_the_refit(held_out, folds)
    return method(scores[rows], held_out.fraud[rows], held_out.weight[rows]), evaluation


def _most_like_the_refit(held_out: Examples, folds: int) -> slice:
    """Earlier folds in time were fitted on far fewer rows, and would make the final model seem less sure."""
    last = slice(-(len(held_out) // folds), None)
    enough = np.bincount(held_out.fraud[last], minlength=2).min() >= _FEWEST_TO_CALIBRATE
    return last if held_out.timed and enough else slice(None)


def clearly_beats(one: Evaluation, other: Evaluation) -> bool:
    """Whether it earns more on the same rows, by over one standard error of the difference."""
    difference = one.earned(one.alert) - other.earned(other.alert)
    if difference.sum() <= 0:
        return False
    gain = one.estimate(difference)
    return gain.value > (gain.high - gain.low) / _STANDARD_ERRORS_IN_AN_INTERVAL


def sigmoid(scores: Floats, fraud: Mask, weight: Floats) -> Sigmoid:
    # The mild penalty keeps the slope finite where scores part the classes perfectly.
    line = LogisticRegression(solver="newton-cholesky", tol=1e-8)
    line.fit(log_odds(scores)[:, None], fraud, weight / weight[fraud].mean())
    return Sigmoid(slope=line.coef_.item(), intercept=line.intercept_.item())


def isotonic(scores: Floats, fraud: Mask, weight: Floats) -> Isotonic:
    steps = IsotonicRegression(y_min=0, y_max=1).fit(np.clip(scores, 0, 1), fraud, weight)
    return Isotonic(scores=steps.X_thresholds_.tolist(), probabilities=steps.y_thresholds_.tolist())


def _cross_fitted(method: Method, scores: Floats, examples: Examples, count: int) -> Floats:
    """Each row's probability by a calibration of other rows: on its own rows, isotonic always looks best.

    The parts are runs of rows, as the folds are, since a calibration has to carry over to another fit.
    """
    fraud, probability = examples.fraud, np.empty(len(scores))
    parts = np.empty(len(scores), int)
    for members in (fraud, ~fraud):
        parts[members] = np.arange(members.sum()) * count // members.sum()
    for part in range(count):
        own = parts == part
        probability[own] = calibrate(scores[own], method(scores[~own], fraud[~own], examples.weight[~own]))
    return probability
