"""Makes a model file: a graph, with the manifest that says how to feed it and how to check it."""

from collections.abc import Sequence

import numpy as np
from onnx import ModelProto, helper

from schemas.manifest import METADATA_KEY, Calibration, Feature, Manifest, Training
from stream.core.batch import Column
from stream.core.model import Graph, Matrix, calibrate

_DRAWN, _KEPT = 2_000, 32
_QUANTILES = (0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 0.99)


def seal(
    graph: ModelProto,
    kind: str,
    features: Sequence[Feature],
    calibration: Calibration,
    like: Matrix,
    training: Training | None = None,
) -> bytes:
    """The bytes of the model file. Its check rows take their ranges from `like`, but none of its rows."""
    runnable = Graph(graph.SerializeToString())
    rows = _check_rows(runnable, features, like)
    manifest = Manifest(
        kind=kind,
        features=tuple(features),
        calibration=calibration,
        training=training,
        check_rows=np.where(np.isnan(rows), np.array(None), rows.astype(np.float64)).tolist(),
        check_probabilities=calibrate(runnable.scores(rows), calibration).tolist(),
    )
    sealed = ModelProto()
    sealed.CopyFrom(graph)
    helper.set_model_props(sealed, {METADATA_KEY: manifest.model_dump_json()})
    return bytes(sealed.SerializeToString(deterministic=True))


def synthetic_rows(features: Sequence[Feature], like: Matrix, count: int = _DRAWN) -> Matrix:
    """Rows whose cells are drawn independently. The first ones hold every category and every gap."""
    random = np.random.default_rng(0)
    columns = []
    for feature, seen in zip(features, like.T, strict=True):
        values = _values(feature, seen)
        columns.append(np.concatenate([random.permutation(values), random.choice(values, count)])[:count])
    return np.column_stack(columns).astype(np.float32)


def _check_rows(graph: Graph, features: Sequence[Feature], like: Matrix) -> Matrix:
    """Every value at least once, and then rows from the lowest score to the highest."""
    covering = max(len(_values(feature, seen)) for feature, seen in zip(features, like.T, strict=True))
    first, rest = np.split(synthetic_rows(features, like, covering + _DRAWN), [covering])
    _, by_score = np.unique(graph.scores(rest).round(3), return_index=True)
    spread = np.unique(np.linspace(0, len(by_score) - 1, _KEPT).astype(int))
    return np.vstack([first, rest[by_score[spread]]])


def _values(feature: Feature, seen: Column) -> Column:
    if feature.kind == "number":
        present = seen[~np.isnan(seen)].astype(np.float64)
        quantiles = np.quantile(present, _QUANTILES) if len(present) else [0]
        values = [float(f"{quantile:.2g}") for quantile in quantiles]  # too coarse to be anybody's data
    else:
        values = [*range(len(feature.categories) if feature.kind == "category" else 2)]
    return np.array(values + [np.nan] * feature.gaps)
