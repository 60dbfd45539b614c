"""Three of scikit-learn's estimators, each with one change to how it is fitted."""

from threading import Lock
from typing import Self

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from stream.core.batch import Floats, Mask
from stream.core.model import Matrix

_LIBLINEAR = Lock()
_NUDGE = 1e-4  # standard deviations


class Boosting(HistGradientBoostingClassifier):  # type: ignore[misc]
    """scikit-learn 1.9 fails to bin a column that is all gaps, as a new field is in the early folds."""

    def fit(self, rows: Matrix, fraud: Mask, sample_weight: Floats | None = None) -> Self:
        super().fit(np.where(np.isnan(rows).all(axis=0), 0, rows), fraud, sample_weight)
        return self


class Lasso(LogisticRegression):  # type: ignore[misc]
    """liblinear has one random generator for the whole process, so its fits take turns."""

    def fit(self, inputs: Floats, fraud: Mask, sample_weight: Floats | None = None) -> Self:
        with _LIBLINEAR:
            super().fit(inputs, fraud, sample_weight)
        return self


class Neighbours(KNeighborsClassifier):  # type: ignore[misc]
    """Nudges its points apart: scikit-learn and ONNX Runtime choose differently among equally near ones."""

    def fit(self, inputs: Floats, fraud: Mask) -> Self:
        self.points_ = inputs + np.random.default_rng(0).normal(0, _NUDGE, inputs.shape)
        self.fraud_ = fraud
        super().fit(self.points_, fraud)
        return self
