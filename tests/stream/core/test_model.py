import json

import onnx
import pytest

from schemas.refusal import Refusal
from stream.core.model import Model
from tests.models import first_feature_model


def with_manifest(**changes):
    model = onnx.load_from_string(first_feature_model())
    (entry,) = model.metadata_props
    manifest = json.loads(entry.value)
    entry.value = json.dumps(manifest | {name: change(manifest[name]) for name, change in changes.items()})
    return model.SerializeToString()


def without_manifest():
    model = onnx.load_from_string(first_feature_model())
    del model.metadata_props[:]
    return model.SerializeToString()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            with_manifest(check_probabilities=lambda each: [abs(each[0] - 0.01), *each[1:]]),
            "check row scores 0.01",
        ),
        (with_manifest(format=lambda _: 2), "upgrade"),
        (with_manifest(features=lambda each: each * 2), "named twice"),
        (with_manifest(features=lambda _: [{"name": "fraud"}]), "fraud cannot be a feature"),
        (
            with_manifest(
                features=lambda each: [*each, {"name": "x"}],
                check_rows=lambda rows: [row * 2 for row in rows],
            ),
            "does not fit",
        ),
        (without_manifest(), "fraudgate import"),
        (first_feature_model()[:-20], "not an ONNX model"),
        (b"", "not an ONNX model"),
    ],
    ids=range(8),
)
def test_a_model_that_cannot_be_trusted_is_refused_in_one_line(tmp_path, content, message):
    (tmp_path / "m.onnx").write_bytes(content)

    with pytest.raises(Refusal, match=rf"^.*m\.onnx: .*{message}.*$"):
        Model.load(tmp_path / "m.onnx")
