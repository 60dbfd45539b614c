"""A model whose probability is its first feature, so that a test's file says what each row will score."""

from onnx import TensorProto, helper

from schemas.manifest import METADATA_KEY, Feature, Manifest


def echo_model(*names):
    names = names or ("p",)
    graph = helper.make_graph(
        [helper.make_node("Gather", ["rows", "first"], ["score"], axis=1)],
        "echo",
        [helper.make_tensor_value_info("rows", TensorProto.FLOAT, [None, len(names)])],
        [helper.make_tensor_value_info("score", TensorProto.FLOAT, [None])],
        [helper.make_tensor("first", TensorProto.INT64, [], [0])],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    manifest = Manifest(
        kind="echo",
        features=[Feature(name=name) for name in names],
        check_rows=[[0.5] * len(names)],
        check_probabilities=[0.5],
    )
    helper.set_model_props(model, {METADATA_KEY: manifest.model_dump_json()})
    return model.SerializeToString()
