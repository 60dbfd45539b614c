"""Two of scikit-learn's estimators, changed so that the same input always gives the same result."""

from threading import Lock
from typing import Self

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from stream.core.batch import Floats, Mask

_LIBLINEAR = Lock()
_NUDGE = 1e-4  # standard deviations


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
