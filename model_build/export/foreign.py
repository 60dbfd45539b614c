"""Rewrites another tool's ONNX graph to take one float32 input and give one score a row."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import numpy as np
import onnx
from onnx import ModelProto, TensorProto, ValueInfoProto, compose, helper, numpy_helper

from model_build.export.sketch import DOUBLE, FLOAT, INPUT, IR_VERSION, OPSETS, Sketch
from schemas.manifest import METADATA_KEY, Feature
from schemas.refusal import Refusal

MAX_FILE_BYTES = 1 << 30
_PREFIX = "foreign/"
_OLDEST_OPSET = 9  # that has every operation which we add


class Foreign:
    """A classifier whose inputs are bound to feature names: by name if they all match, else in order."""

    def __init__(self, model: ModelProto, names: Sequence[str]) -> None:
        _check_usable(model)
        self._model = compose.add_prefix(model, _PREFIX)
        constants = {constant.name for constant in self._model.graph.initializer}
        self._inputs = [each for each in self._model.graph.input if each.name not in constants]
        self._columns = _bind(self._inputs, names)

    @classmethod
    def read(cls, path: Path, names: Sequence[str]) -> Self:
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise Refusal(f"{path} is over 1 GiB; is it the model that you meant?")
            model = onnx.load_model_from_string(path.read_bytes())
        except OSError as error:
            raise Refusal(f"cannot read {path}: {error.strerror}") from None
        except Exception:  # each of protobuf's parsers has errors of its own
            model = ModelProto()
        if not model.graph.node:
            raise Refusal(f"{path} is not an ONNX model; export one with skl2onnx or onnxmltools")
        return cls(model, names)

    def categories(self, position: int) -> tuple[str, ...] | None:
        """None unless the graph takes this feature as text; then every text that its encoders know."""
        for each, columns in zip(self._inputs, self._columns, strict=True):
            if position in columns and each.type.tensor_type.elem_type == TensorProto.STRING:
                return tuple(dict.fromkeys(self._attribute_values("cats_strings", "keys_strings")))
        return None

    def rewritten(self, features: Sequence[Feature], fraud_class: str) -> ModelProto:
        add, theirs = Sketch(), self._model.graph
        for each, columns in zip(self._inputs, self._columns, strict=True):
            fed = _feed(add, each, columns, features[columns[0]])
            add.nodes.append(helper.make_node("Identity", [fed], [each.name]))
        add.nodes += [node for node in theirs.node if node.op_type != "ZipMap"]
        add.constants += theirs.initializer
        graph = add.graph(self._score(add, fraud_class), len(features))
        versions = {"": OPSETS[""]} | {each.domain: each.version for each in self._model.opset_import}
        versions[""] = max(versions[""], _OLDEST_OPSET)
        return helper.make_model(
            graph,
            opset_imports=[helper.make_opsetid(*each) for each in sorted(versions.items())],
            ir_version=max(self._model.ir_version, IR_VERSION),
            functions=self._model.functions,
        )

    def _score(self, add: Sketch, fraud_class: str) -> str:
        probabilities, width = self._probabilities()
        classes = self._classes() or [str(number) for number in range(max(width or 2, 2))]
        if fraud_class not in classes:
            raise Refusal(f"the model has no class {fraud_class}; give --fraud-class {' or '.join(classes)}")
        if width != 1:
            return add.columns(probabilities, np.array(classes.index(fraud_class)))
        of_second = add("Cast", probabilities, to=FLOAT)
        return of_second if classes.index(fraud_class) else add("Sub", np.ones(1, np.float32), of_second)

    def _probabilities(self) -> tuple[str, int | None]:
        """The name and width of their tensor. A list of maps is made from one, which we take instead."""
        graph = self._model.graph
        if maps := [node.input[0] for node in graph.node if node.op_type == "ZipMap"]:
            return maps[0], None
        outputs = [each for each in graph.output if each.type.tensor_type.elem_type in (FLOAT, DOUBLE)]
        outputs = [each for each in outputs if "prob" in each.name.lower()] or outputs
        if len(outputs) != 1:
            raise Refusal("cannot tell which output holds the probabilities; export the model with only that")
        return outputs[0].name, _width(outputs[0])

    def _classes(self) -> list[str]:
        listed = [*self._attribute_values("classlabels_strings", "classlabels_int64s", "classlabels_ints")]
        stored = [each for each in self._model.graph.initializer if each.name == f"{_PREFIX}classes"]
        return list(
            dict.fromkeys(listed or [str(label) for each in stored for label in numpy_helper.to_array(each)])
        )

    def _attribute_values(self, *names: str) -> Iterator[str]:
        # From the last node back, since the outermost classifier's classes are the model's.
        for node in reversed(self._model.graph.node):
            for attribute in node.attribute:
                if attribute.name in names:
                    yield from (text.decode(errors="replace") for text in attribute.strings)
                    yield from map(str, attribute.ints)


def _check_usable(model: ModelProto) -> None:
    if any(each.key == METADATA_KEY for each in model.metadata_props):
        raise Refusal("this is a fraudgate model already; use it as it is")
    if any(constant.external_data for constant in model.graph.initializer):
        raise Refusal("the model keeps its weights in another file; export it as one file")
    for node in model.graph.node:
        if node.op_type == "OneHotEncoder" and any(
            each.name == "zeros" and not each.i for each in node.attribute
        ):
            raise Refusal(
                "the model fails on a category that is new, which would stop the worker; "
                'export it with OneHotEncoder(handle_unknown="ignore")'
            )


def _bind(inputs: Sequence[ValueInfoProto], names: Sequence[str]) -> list[list[int]]:
    """For each input, the positions of its features."""
    theirs = [each.name.removeprefix(_PREFIX) for each in inputs]
    if sorted(theirs) == sorted(names):
        return [[names.index(name)] for name in theirs]
    widths = [_width(each) or (len(names) if len(inputs) == 1 else 1) for each in inputs]
    if sum(widths) != len(names):
        raise Refusal(f"the model takes {sum(widths)} features, and --features names {len(names)}")
    return [part.tolist() for part in np.split(np.arange(len(names)), np.cumsum(widths)[:-1])]


def _width(tensor: ValueInfoProto) -> int | None:
    dimensions = tensor.type.tensor_type.shape.dim
    return 1 if len(dimensions) == 1 else (dimensions and dimensions[-1].dim_value) or None


def _feed(add: Sketch, wanted: ValueInfoProto, columns: list[int], first: Feature) -> str:
    tensor = wanted.type.tensor_type
    values = add.columns(INPUT, np.array(columns[0] if len(tensor.shape.dim) == 1 else columns))
    if tensor.elem_type != TensorProto.STRING:
        return add("Cast", values, to=tensor.elem_type)
    # An empty text stands for a category that is absent or new.
    codes = add("Where", add("IsNaN", values), np.array(len(first.categories), np.float32), values)
    return add("Gather", np.array([*first.categories, ""], object), add("Cast", codes, to=TensorProto.INT64))
