"""Trees, forests and boosting as ONNX.

skl2onnx 1.20 drops the side to which a tree sends gaps, so the nodes are copied here.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from model_build.export.categories import CategorySides
from model_build.export.sketch import ML, Sketch
from stream.core.batch import Column, Floats, Mask


class Nodes(NamedTuple):
    """One tree, as an array for each property of its nodes."""

    leaf: Mask
    feature: Column
    threshold: Floats
    left: Column
    right: Column
    gaps_go_left: Column
    value: Floats


def tree(add: Sketch, fitted: Any, rows: str) -> str:
    return _sum(add, rows, [_nodes(fitted.tree_)])


def forest(add: Sketch, fitted: Any, rows: str) -> str:
    total = _sum(add, rows, [_nodes(each.tree_) for each in fitted.estimators_])
    return add("Div", total, np.array(len(fitted.estimators_), np.float32))


def boosting(add: Sketch, fitted: Any, rows: str) -> str:
    """scikit-learn has no public way to these trees. The comparison before each export guards the names."""
    sides = CategorySides(fitted)
    trees = []
    for (grown,) in fitted._predictors:
        nodes = grown.nodes
        threshold = np.where(nodes["is_categorical"], 0.5, nodes["num_threshold"])
        others = (nodes[field] for field in ("left", "right", "missing_go_to_left", "value"))
        trees.append(Nodes(nodes["is_leaf"] == 1, sides.columns(grown), threshold, *others))
    total = _sum(add, sides.widen(add, rows), trees)
    return add("Add", total, fitted._baseline_prediction.astype(np.float32))


def _nodes(grown: Any) -> Nodes:
    left, right, fraud_share = grown.children_left, grown.children_right, grown.value[:, 0, 1]
    return Nodes(left < 0, grown.feature, grown.threshold, left, right, grown.missing_go_to_left, fraud_share)


def _sum(add: Sketch, rows: str, trees: Sequence[Nodes]) -> str:
    sizes = [len(each.leaf) for each in trees]
    tree_ids = np.repeat(np.arange(len(trees)), sizes)
    node_ids = np.concatenate([np.arange(size) for size in sizes])
    nodes = Nodes(*map(np.concatenate, zip(*trees, strict=True)))
    of_splits = {
        "nodes_featureids": nodes.feature,
        "nodes_values": _rounded_down(nodes.threshold),
        "nodes_truenodeids": nodes.left,
        "nodes_falsenodeids": nodes.right,
        "nodes_missing_value_tracks_true": nodes.gaps_go_left,
    }
    attributes = {name: np.where(nodes.leaf, 0, values) for name, values in of_splits.items()} | {
        "nodes_treeids": tree_ids,
        "nodes_nodeids": node_ids,
        "nodes_modes": np.where(nodes.leaf, "LEAF", "BRANCH_LEQ"),
        "target_treeids": tree_ids[nodes.leaf],
        "target_nodeids": node_ids[nodes.leaf],
        "target_ids": np.zeros(nodes.leaf.sum(), int),
        "target_weights": nodes.value[nodes.leaf],
    }
    lists = {name: values.tolist() for name, values in attributes.items()}
    return add("TreeEnsembleRegressor", rows, domain=ML, n_targets=1, **lists)


def _rounded_down(thresholds: Floats) -> Column:
    """The float32 thresholds that part all float32 inputs as these do. The nearest ones might not."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
