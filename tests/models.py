"""A model simple enough to work out by hand: the probability is the first feature."""

import numpy as np
from onnx import TensorProto, helper

from model_build.export.seal import seal
from schemas.manifest import Feature, Unchanged
from stream.core.features import DERIVED

RISK = Feature(name="risk")


def first_feature_model(*features):
    features = features or (RISK,)
    graph = helper.make_graph(
        [helper.make_node("Gather", ["rows", "first"], ["score"], axis=1)],
        "first feature",
        [helper.make_tensor_value_info("rows", TensorProto.FLOAT, [None, len(features)])],
        [helper.make_tensor_value_info("score", TensorProto.FLOAT, [None])],
        [helper.make_tensor("first", TensorProto.INT64, [], [0])],
    )
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 18)])
    like = np.linspace(0, 1, 10 * len(features), dtype=np.float32).reshape(10, -1)
    return seal(model, "plain", features, Unchanged(), like)


def history_model(time_zone=None):
    """The same, with every derived feature along for the ride."""
    derived = [Feature(name=name, gaps=True, derived=True, time_zone=time_zone) for name in DERIVED]
    return first_feature_model(RISK, *derived)
