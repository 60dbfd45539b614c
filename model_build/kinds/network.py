"""The network paper's model, in NumPy: dense 64, dropout, dense 32, softmax; trained by RMSProp."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin

from stream.core.batch import Column, Floats, Mask

HIDDEN = (64, 32)
BATCH = 1024
EPOCHS = 20
# The paper names the optimiser only, so these are Keras's defaults, as is the Glorot start.
_RATE, _DECAY, _EPSILON = 1e-3, 0.9, 1e-7


class Network(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """`parameters_` holds each layer's weights, then its biases."""

    def __init__(self, dropout: float = 0.3, epochs: int = EPOCHS, random_state: int = 0) -> None:
        self.dropout = dropout
        self.epochs = epochs
        self.random_state = random_state

    def fit(self, inputs: Floats, fraud: Mask, sample_weight: Floats | None = None) -> Self:
        for _ in self.fit_by_epoch(inputs, fraud, sample_weight):
            pass
        return self

    def fit_by_epoch(self, inputs: Floats, fraud: Mask, sample_weight: Floats | None = None) -> Iterator[int]:
        """Fit from the start, and pause after each epoch, when the network can be used as it stands."""
        random = np.random.default_rng(self.random_state)
        rows, targets = inputs.astype(np.float32), np.eye(2, dtype=np.float32)[fraud.astype(int)]
        weight = np.ones(len(rows), np.float32) if sample_weight is None else sample_weight.astype(np.float32)
        self.classes_ = np.array([False, True])
        self.parameters_ = list(_glorot((rows.shape[1], *HIDDEN, 2), random))
        mean_squares = [np.zeros_like(parameter) for parameter in self.parameters_]
        for epoch in range(1, self.epochs + 1):
            for batch in np.split(random.permutation(len(rows)), range(BATCH, len(rows), BATCH)):
                kept = random.random((len(batch), HIDDEN[0]), np.float32) >= self.dropout
                mask = kept * np.float32(1 / (1 - self.dropout))
                slopes = gradients(self.parameters_, rows[batch], targets[batch], weight[batch], mask)
                for parameter, mean_square, slope in zip(self.parameters_, mean_squares, slopes, strict=True):
                    mean_square += (1 - _DECAY) * (slope * slope - mean_square)
                    parameter -= _RATE * slope / np.sqrt(mean_square + _EPSILON)
            yield epoch

    def predict_proba(self, inputs: Floats) -> Floats:
        pieces = np.split(inputs, range(BATCH, len(inputs), BATCH))
        return np.vstack([forward(self.parameters_, piece)[-1] for piece in pieces])

    def predict(self, inputs: Floats) -> Mask:
        return self.predict_proba(inputs)[:, 1] >= 0.5


def forward(parameters: list[Column], rows: Column, mask: Column | float = 1) -> list[Column]:
    """Each layer's output. `mask` is dropout's: zero for a dropped unit, and more than 1 for the others."""
    first = np.maximum(rows @ parameters[0] + parameters[1], 0) * mask
    second = np.maximum(first @ parameters[2] + parameters[3], 0)
    return [first, second, softmax(second @ parameters[4] + parameters[5], axis=1)]


def gradients(
    parameters: list[Column], rows: Column, targets: Column, weight: Column, mask: Column
) -> list[Column]:
    """Of the mean weighted cross-entropy, with respect to each parameter."""
    first, second, output = forward(parameters, rows, mask)
    at_output = (output - targets) * (weight / len(rows))[:, None]
    at_second = at_output @ parameters[4].T * (second > 0)
    at_first = at_second @ parameters[2].T * (first > 0) * mask
    layers = ((rows, at_first), (first, at_second), (second, at_output))
    return [slope for before, error in layers for slope in (before.T @ error, error.sum(axis=0))]


def _glorot(widths: tuple[int, ...], random: np.random.Generator) -> Iterator[Column]:
    for before, after in pairwise(widths):
        limit = np.sqrt(6 / (before + after))
        yield random.uniform(-limit, limit, (before, after)).astype(np.float32)
        yield np.zeros(after, np.float32)
