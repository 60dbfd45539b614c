"""What the kinds that are not trees see in place of raw features."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import r_regression

from schemas.manifest import Feature
from stream.core.batch import Floats, Mask
from stream.core.model import Matrix

MOST_INTERACTING = 12  # pairs grow with the square of this


class Inputs(BaseEstimator):  # type: ignore[misc]
    """Standardised numbers and flags, then a flag for each of them that has gaps, then one for each category.

    A gap is filled with the median. A category that is absent or new sets none of its flags.
    """

    def __init__(self, features: Sequence[Feature]) -> None:
        self.features = features

    def fit(self, rows: Matrix, _fraud: Mask | None = None) -> Self:
        self.numbers_ = np.flatnonzero([feature.kind != "category" for feature in self.features])
        self.gappy_ = np.flatnonzero(
            [feature.gaps and feature.kind != "category" for feature in self.features]
        )
        counts = [len(feature.categories) for feature in self.features]
        self.categorical_ = np.repeat(np.arange(len(counts)), counts)
        self.codes_ = np.concatenate([np.arange(count, dtype=np.float32) for count in counts])
        present = [column[~np.isnan(column)].astype(np.float64) for column in rows.T[self.numbers_]]
        self.median_ = np.array([np.median(column) if len(column) else 0 for column in present], np.float32)
        filled = self._filled(rows)
        self.mean_, spread = filled.mean(axis=0), filled.std(axis=0)
        self.scale_ = np.where(spread > 0, spread, 1)
        return self

    def transform(self, rows: Matrix) -> Floats:
        standardised = (self._filled(rows) - self.mean_) / self.scale_
        gaps, categories = np.isnan(rows[:, self.gappy_]), rows[:, self.categorical_] == self.codes_
        return np.hstack([standardised, gaps, categories])

    def inverse_transform(self, inputs: Floats) -> Matrix:
        """The nearest rows that could be real: flags are 0 or 1, and a row has at most one category."""
        numbers, gaps, categories = np.hsplit(inputs, np.cumsum([len(self.numbers_), len(self.gappy_)]))
        rows = np.full((len(inputs), len(self.features)), np.nan, np.float32)
        rows[:, self.numbers_] = numbers * self.scale_ + self.mean_
        flags = [feature.kind == "flag" for feature in self.features]
        rows[:, flags] = rows[:, flags] > 0.5
        rows[:, self.gappy_] = np.where(gaps > 0.5, np.nan, rows[:, self.gappy_])
        row, category = np.nonzero(categories > 0.5)
        rows[row, self.categorical_[category]] = self.codes_[category]
        return rows

    def _filled(self, rows: Matrix) -> Floats:
        numbers = rows[:, self.numbers_]
        return np.where(np.isnan(numbers), self.median_, numbers).astype(np.float64)


class Interactions(BaseEstimator):  # type: ignore[misc]
    """Adds the product of each pair among the inputs that correlate most with fraud."""

    def fit(self, inputs: Floats, fraud: Mask) -> Self:
        with np.errstate(invalid="ignore"):  # an input that never varies
            strength = np.abs(r_regression(inputs, fraud))
        chosen = np.sort(np.argsort(-strength, kind="stable")[:MOST_INTERACTING])
        self.left_, self.right_ = (chosen[side] for side in np.triu_indices(len(chosen), 1))
        return self

    def transform(self, inputs: Floats) -> Floats:
        return np.hstack([inputs, inputs[:, self.left_] * inputs[:, self.right_]])
