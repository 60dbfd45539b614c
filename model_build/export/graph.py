"""A fitted pipeline as an ONNX graph, step by step.

Sums of products are taken in double precision. In float32 their rounding depends on the size of the batch,
and a large input overflows.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import ModelProto
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from model_build.export import trees
from model_build.export.sketch import DOUBLE, INPUT, Sketch
from model_build.kinds.inputs import Inputs, Interactions
from model_build.kinds.mended import Boosting, Lasso, Neighbours
from model_build.kinds.network import Network
from stream.core.batch import Floats


def graph_of(fitted: Pipeline, width: int) -> ModelProto:
    add, rows = Sketch(), INPUT
    for _, step in fitted.steps:
        rows = _WRITERS[type(step)](add, step, rows)
    return add.model(rows, width)


def _inputs(add: Sketch, inputs: Inputs, rows: str) -> str:
    parts = []
    if len(inputs.numbers_):
        numbers = add.columns(rows, inputs.numbers_)
        filled = add("Cast", add("Where", add("IsNaN", numbers), inputs.median_, numbers), to=DOUBLE)
        parts.append(add("Div", add("Sub", filled, inputs.mean_), inputs.scale_))
    if len(inputs.gappy_):
        parts.append(add("Cast", add("IsNaN", add.columns(rows, inputs.gappy_)), to=DOUBLE))
    if len(inputs.codes_):
        parts.append(
            add("Cast", add("Equal", add.columns(rows, inputs.categorical_), inputs.codes_), to=DOUBLE)
        )
    return add("Concat", *parts, axis=1)


def _interactions(add: Sketch, pairs: Interactions, rows: str) -> str:
    products = add("Mul", add.columns(rows, pairs.left_), add.columns(rows, pairs.right_))
    return add("Concat", rows, products, axis=1)


def _linear(add: Sketch, fitted: LogisticRegression, rows: str) -> str:
    return add("Sigmoid", _dense(add, rows, fitted.coef_.T, fitted.intercept_))


def _network(add: Sketch, network: Network, rows: str) -> str:
    *hidden, weights, biases = (parameter.astype(np.float64) for parameter in network.parameters_)
    for layer in zip(hidden[::2], hidden[1::2], strict=True):
        rows = add("Relu", _dense(add, rows, *layer))
    # A softmax of two is the sigmoid of their difference.
    return add("Sigmoid", _dense(add, rows, np.diff(weights), np.diff(biases)))


def _boosting(add: Sketch, fitted: Boosting, rows: str) -> str:
    return add("Sigmoid", add("Cast", trees.boosting(add, fitted, rows), to=DOUBLE))


def _svm(add: Sketch, svm: SVC, rows: str) -> str:
    gamma = np.array(1 / svm.n_features_in_)

    def margin(add: Sketch, row: str) -> str:
        kernel = add("Exp", add("Mul", _closeness(add, row, svm.support_vectors_), gamma))
        return _dense(add, kernel, svm.dual_coef_.T, svm.intercept_)

    return add("Sigmoid", add.each_row(rows, margin))


def _neighbours(add: Sketch, fitted: Neighbours, rows: str) -> str:
    def vote(add: Sketch, row: str) -> str:
        count = np.array([fitted.n_neighbors], np.int64)
        nearest = add("TopK", _closeness(add, row, fitted.points_), count, results=2)
        return add("ReduceMean", add("Gather", fitted.fraud_.astype(np.float64), nearest))

    return add.each_row(rows, vote)


def _closeness(add: Sketch, row: str, points: Floats) -> str:
    """Minus the squared distance from one row to each point."""
    products = _dense(add, row, 2 * points.T, -np.square(points).sum(axis=1))
    return add("Min", add("Sub", products, add("ReduceSumSquare", row)), np.array(0.0))


def _dense(add: Sketch, rows: str, weights: Floats, biases: Floats) -> str:
    return add("Add", add("MatMul", rows, weights), biases)


_WRITERS: dict[type, Callable[[Sketch, Any, str], str]] = {
    Inputs: _inputs,
    Interactions: _interactions,
    LogisticRegression: _linear,
    Lasso: _linear,
    Network: _network,
    SVC: _svm,
    Neighbours: _neighbours,
    DecisionTreeClassifier: trees.tree,
    RandomForestClassifier: trees.forest,
    Boosting: _boosting,
}
