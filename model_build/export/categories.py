"""Boosting's splits on sets of categories, as plain splits on extra columns.

skl2onnx 1.20 exports such a split as if the codes were numbers, in silence.
"""

from typing import Any

import numpy as np
from onnx import TensorProto

from model_build.export.sketch import Sketch
from stream.core.batch import Column, Ints


class CategorySides:
    """Each distinct split gets a column that is 1 where a row goes right, looked up by the row's code."""

    def __init__(self, fitted: Any) -> None:
        marked = fitted.is_categorical_
        marked = np.zeros(fitted.n_features_in_, bool) if marked is None else marked
        self._original = np.argsort(~marked, kind="stable")  # scikit-learn moves the categories to the front
        encoded = fitted._preprocessor.named_transformers_["encoder"].categories_ if marked.any() else []
        self._codes = [codes[~np.isnan(codes)].astype(int) for codes in encoded]
        self._splits: list[dict[bytes, int]] = [{} for _ in encoded]
        self._count = 0

    def columns(self, tree: Any) -> Ints:
        """The column that each node of a tree tests."""
        columns: Ints = self._original[tree.nodes["feature_idx"]]
        for position in np.flatnonzero(tree.nodes["is_categorical"] & (tree.nodes["is_leaf"] == 0)):
            node = tree.nodes[position]
            sides = self._sides(node, tree.raw_left_cat_bitsets[node["bitset_idx"]]).tobytes()
            if sides not in (known := self._splits[node["feature_idx"]]):
                known[sides], self._count = self._count, self._count + 1
            columns[position] = len(self._original) + known[sides]
        return columns

    def widen(self, add: Sketch, rows: str) -> str:
        """The rows with all the columns that `columns` has promised."""
        extra = None
        for feature, splits in enumerate(self._splits):
            if splits:
                found = self._look_up(add, rows, feature)
                extra = add("Add", extra, found) if extra else found
        return add("Concat", rows, extra, axis=1) if extra else rows

    def _sides(self, node: Any, left: Column) -> Column:
        """By code. The last is for a gap, whose way every code takes that the fit never saw."""
        codes = self._codes[node["feature_idx"]]
        right = np.full(codes.max() + 2, not node["missing_go_to_left"])
        right[codes] = np.unpackbits(left.astype("<u4").view(np.uint8), bitorder="little")[: len(codes)] == 0
        return right

    def _look_up(self, add: Sketch, rows: str, feature: int) -> str:
        gap = self._codes[feature].max() + 1
        table = np.zeros((gap + 1, self._count), np.float32)
        for sides, column in self._splits[feature].items():
            table[:, column] = np.frombuffer(sides, bool)
        code, last = add.columns(rows, np.array(self._original[feature])), np.array(gap, np.float32)
        known = add("Where", add("Less", code, last), code, last)  # NaN is less than nothing
        return add("Gather", table, add("Cast", known, to=TensorProto.INT64), axis=0)
