"""Writes an ONNX graph one operation at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

from stream.core.batch import Column

INPUT, OUTPUT = "features", "score"
ML = "ai.onnx.ml"
FLOAT, DOUBLE = TensorProto.FLOAT, TensorProto.DOUBLE
# Fixed, so that a newer onnx package neither changes a model's bytes nor outruns the runtime.
OPSETS, IR_VERSION = {"": 17, ML: 3}, 8


class Sketch:
    """Calling it adds an operation and gives the name of its result. An array as an input is a constant."""

    def __init__(self, prefix: str = "v") -> None:
        self._prefix = prefix
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def __call__(self, operation: str, *inputs: str | Column, results: int = 1, **attributes: Any) -> str:
        """Of several results, the last is given."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        outputs = [f"{self._prefix}{len(self.nodes)}_{number}" for number in range(results)]
        self.nodes.append(helper.make_node(operation, names, outputs, **attributes))
        return outputs[-1]

    def _constant(self, values: Column) -> str:
        name = f"{self._prefix}_constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(values, name))
        return name

    def columns(self, rows: str, positions: Column) -> str:
        return self("Gather", rows, positions.astype(np.int64), axis=1)

    def each_row(self, rows: str, score: Callable[["Sketch", str], str]) -> str:
        """Score rows of doubles one by one, so that memory does not grow as rows times stored points."""
        body = Sketch("each")
        result = score(body, "row")
        row, output = (helper.make_tensor_value_info(name, DOUBLE, None) for name in ("row", result))
        graph = helper.make_graph(body.nodes, "each_row", [row], [output], body.constants)
        return self("Scan", rows, body=graph, num_scan_inputs=1)

    def graph(self, score: str, width: int) -> GraphProto:
        """The whole graph, in the form of a model file: `width` features in, and one score a row out."""
        flat = self("Reshape", self("Cast", score, to=FLOAT), np.array([-1], np.int64))
        nodes = [*self.nodes, helper.make_node("Identity", [flat], [OUTPUT])]
        features = helper.make_tensor_value_info(INPUT, FLOAT, ["rows", width])
        scores = helper.make_tensor_value_info(OUTPUT, FLOAT, ["rows"])
        return helper.make_graph(nodes, "fraudgate", [features], [scores], self.constants)

    def model(self, score: str, width: int) -> ModelProto:
        opsets = [helper.make_opsetid(domain, version) for domain, version in OPSETS.items()]
        return helper.make_model(self.graph(score, width), opset_imports=opsets, ir_version=IR_VERSION)
