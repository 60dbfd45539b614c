"""The eight kinds: how each is built, on how many rows, and which settings profit chooses among."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil, isqrt
from typing import Any, NamedTuple

from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from model_build.kinds.inputs import Inputs, Interactions
from model_build.kinds.mended import Boosting, Lasso, Neighbours
from model_build.kinds.network import BATCH, EPOCHS, Network
from schemas.manifest import Feature
from stream.core.batch import Floats
from stream.core.model import Matrix

Setting = Mapping[str, Any]

_CELLS_A_SPLIT = 80_000  # rows times features tried, which bounds the time that a forest's tree takes
_LEAST_STEPS = 1_500  # of the network, which twenty epochs of a small file would leave untrained


class Size(NamedTuple):
    rows: int
    features: int
    categories: list[int]  # the positions of the features that are


@dataclass(frozen=True)
class Kind:
    name: str
    steps: Callable[..., list[Any]]  # from a size, a seed and a setting
    most_rows: int
    settings: Sequence[Setting] = ({},)
    takes_raw_features: bool = False
    weighs_stakes: bool = False

    def pipeline(self, features: Sequence[Feature], rows: int, seed: int, setting: Setting) -> Pipeline:
        """Not yet fitted, but sized for that many rows."""
        first = [] if self.takes_raw_features else [Inputs(features)]
        categories = [position for position, feature in enumerate(features) if feature.kind == "category"]
        return make_pipeline(*first, *self.steps(Size(rows, len(features), categories), seed, **setting))


def scores_of(fitted: Pipeline, rows: Matrix) -> Floats:
    """scikit-learn's own score from 0 to 1, which an export has to match."""
    has_probability = hasattr(fitted, "predict_proba")
    scores: Floats = (
        fitted.predict_proba(rows)[:, 1] if has_probability else expit(fitted.decision_function(rows))
    )
    return scores


def _tree(_size: Size, seed: int, leaves: int, leaf_rows: int = 1) -> list[Any]:
    return [
        DecisionTreeClassifier(
            criterion="entropy", max_leaf_nodes=leaves, min_samples_leaf=leaf_rows, random_state=seed
        )
    ]


def _lasso(size: Size, seed: int, penalty: float = 1e-4) -> list[Any]:
    return [Lasso(C=1 / (penalty * size.rows), l1_ratio=1, solver="liblinear", tol=1e-3, random_state=seed)]


def _logistic(_size: Size, _seed: int, cost: float = 1) -> list[Any]:
    return [Interactions(), LogisticRegression(C=cost, solver="newton-cholesky")]


def _network(size: Size, seed: int) -> list[Any]:
    return [Network(epochs=max(EPOCHS, _LEAST_STEPS // ceil(size.rows / BATCH)), random_state=seed)]


def _boosting(size: Size, seed: int) -> list[Any]:
    # Without the penalty, a leaf of rare frauds takes a huge step. Stopping early, on the few frauds of a
    # held-out tenth, stops at random.
    return [
        Boosting(
            max_iter=150,
            max_depth=6,
            learning_rate=0.15,
            l2_regularization=10,
            max_features=0.4,
            categorical_features=size.categories or None,
            early_stopping=False,
            random_state=seed,
        )
    ]


def _forest(
    size: Size, seed: int, trees: int = 400, split_features: int | str = "sqrt", leaf_rows: int = 5
) -> list[Any]:
    return [
        RandomForestClassifier(
            trees,
            max_features=split_features,
            min_samples_leaf=leaf_rows,
            max_samples=min(size.rows, _CELLS_A_SPLIT // isqrt(size.features)),
            random_state=seed,
        )
    ]


def _svm(_size: Size, _seed: int, cost: float) -> list[Any]:
    return [SVC(C=cost, gamma="auto")]


def _knn(size: Size, _seed: int, neighbours: int) -> list[Any]:
    return [Neighbours(min(neighbours, size.rows))]


_TREES = ({"leaves": 16, "leaf_rows": 20}, {"leaves": 128, "leaf_rows": 20}, {"leaves": 128})

# From the cheapest to score to the dearest. Ties go by this order and not by a clock, so that runs repeat.
KINDS = {
    kind.name: kind
    for kind in (
        Kind("tree", _tree, 300_000, _TREES, takes_raw_features=True),
        Kind("lasso", _lasso, 50_000),
        Kind("network", _network, 100_000),
        Kind("logistic", _logistic, 50_000),
        Kind("boosting", _boosting, 300_000, takes_raw_features=True, weighs_stakes=True),
        Kind("svm", _svm, 10_000, ({"cost": 1}, {"cost": 50})),
        Kind("forest", _forest, 100_000, takes_raw_features=True),
        Kind("knn", _knn, 10_000, ({"neighbours": 1}, {"neighbours": 15})),
    )
}
