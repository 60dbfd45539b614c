"""Histograms of a model's latest inputs and scores, to set against those of its training."""

import numpy as np

from schemas.manifest import BINS, Training
from stream.core.batch import Column, Floats, Ints

SCORE_EDGES = np.arange(1, BINS) / BINS
_ROWS_A_BATCH = 256  # bounds the cost on a backlog
_ROWS_A_HALF = 2_500
_ROWS_A_WRITE = 50


def edges_of(training: Training) -> Floats:
    """One row for the score, then one for each feature."""
    return np.array([SCORE_EDGES, *(histogram.edges for histogram in training.features)])


def bins(values: Column, edges: Floats) -> Ints:
    """For rows by columns, how many of its column's edges each value is above. A gap gets BINS."""
    above = (values[:, :, None] > edges).sum(axis=2)
    return np.where(np.isnan(values), BINS, above)


class Sample:
    """Counts by column and bin, in two halves. When the newer is full, the older goes."""

    def __init__(self, halves: Ints) -> None:
        self.halves = halves
        self._unwritten = 0

    @classmethod
    def empty(cls, columns: int) -> "Sample":
        return cls(np.zeros((2, columns, BINS + 1), np.int64))

    def add(self, probability: Floats, matrix: Column, edges: Floats) -> bool:
        """Say if it is worth storing again. Losing a few rows to a restart does no harm."""
        scored = np.flatnonzero(~np.isnan(probability))
        rows = scored[:: len(scored) // _ROWS_A_BATCH + 1]
        cells = bins(np.column_stack([probability[rows], matrix[rows]]), edges) + (BINS + 1) * np.arange(
            len(edges)
        )
        if self.halves[1, 0].sum() >= _ROWS_A_HALF:
            self.halves[0], self.halves[1] = self.halves[1], 0
        self.halves[1] += np.bincount(cells.ravel(), minlength=self.halves[1].size).reshape(len(edges), -1)
        self._unwritten += len(rows)
        if self._unwritten < _ROWS_A_WRITE:
            return False
        self._unwritten = 0
        return True
