"""The network paper: how accurate its network is with each set of features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

from model_build.examples import Examples
from model_build.kinds.inputs import Inputs
from model_build.kinds.network import Network
from model_build.parallel import Progress, side_by_side
from model_build.sampling import smote
from model_build.studies.published import RANKING
from model_build.studies.source import is_the_papers
from schemas.manifest import Feature
from stream.core.batch import Floats, Mask
from stream.core.model import Matrix

TEST_SHARE = 0.3

FeatureSet = frozenset[str]


class Parts(NamedTuple):
    features: Sequence[Feature]
    rows: Matrix
    test_rows: Matrix
    fraud: Mask
    test_fraud: Mask


class Epoch(NamedTuple):
    accuracy: float  # on the test rows, as is the loss
    loss: float


class Natural(NamedTuple):
    """With SMOTE after the split, on test rows at their natural rate."""

    accuracy: float
    approve_all_accuracy: float
    recall: float
    precision: float


class FlagShare(NamedTuple):
    name: str
    value: int
    fraud_share: float


@dataclass(frozen=True)
class FeatureStudy:
    rows: int  # after SMOTE
    with_dropout: list[Epoch]
    without_dropout: list[Epoch]
    natural: Natural
    ranking: list[str]  # the strongest first
    tables: dict[str, list[FeatureSet]]
    accuracy: dict[FeatureSet, float]
    flags: list[FlagShare]


def study_features(examples: Examples, seed: int, progress: Progress) -> FeatureStudy:
    rows, fraud = smote(examples.features, examples.rows, examples.fraud, seed)
    parts = Parts(examples.features, *train_test_split(rows, fraud, test_size=TEST_SHARE, random_state=seed))
    names = [feature.name for feature in examples.features]
    every = frozenset(names)
    with side_by_side(len(_distinct(feature_sets(names))) + 3, progress) as jobs:
        curves = jobs.run([partial(_curve, parts, dropout, seed) for dropout in (0.3, 0)])
        accuracy: dict[FeatureSet, float] = {}

        def measure(sets: list[FeatureSet]) -> None:
            new = [each for each in sets if each and each not in accuracy]
            accuracy.update(
                zip(new, jobs.run([partial(_accuracy, parts, each, seed) for each in new]), strict=True)
            )

        measure([every - {name} for name in names])
        ranking = (
            [*RANKING]
            if is_the_papers(examples)
            else sorted(names, key=lambda name: accuracy.get(every - {name}, 0))
        )
        tables = feature_sets(ranking)
        measure(_distinct(tables))
        (natural,) = jobs.run([partial(_natural, examples, seed)])
    flags = _flag_shares(examples.features, rows, fraud)
    return FeatureStudy(len(rows), curves[0], curves[1], natural, ranking, tables, accuracy, flags)


def feature_sets(ranking: Sequence[str]) -> dict[str, list[FeatureSet]]:
    """The paper's tables, for features from the strongest to the weakest."""
    every, top, weak = frozenset(ranking), ranking[:3], ranking[3:][-4:]
    tables: dict[str, list[Sequence[str] | FeatureSet]] = {
        "Without one feature": [every - {name} for name in ranking],
        "Without two of the weakest": [every - {*pair} for pair in combinations(ranking[2:][-5:], 2)],
        "One feature alone": [[name] for name in ranking],
        "The strongest together": [*combinations(top, 2), top],
        "The weakest together": [*combinations(weak, 2), weak],
        "The weakest with the third strongest": _beside(top[2:], weak),
        "The weakest with the strongest": _beside(top[:1], weak),
        "The weakest with the second strongest": _beside(top[1:2], weak),
    }
    distinct = {title: [*filter(None, dict.fromkeys(map(frozenset, sets)))] for title, sets in tables.items()}
    return {title: sets for title, sets in distinct.items() if sets}


def _beside(strong: Sequence[str], weak: Sequence[str]) -> list[Sequence[str] | FeatureSet]:
    return [*([*strong, name] for name in weak), [*strong, *weak]] if weak else []


def _distinct(tables: dict[str, list[FeatureSet]]) -> list[FeatureSet]:
    return list(dict.fromkeys(chain.from_iterable(tables.values())))


def _inputs(parts: Parts, names: FeatureSet | None = None) -> tuple[Floats, Floats]:
    """Of the fitting rows and of the test rows."""
    chosen = [position for position, each in enumerate(parts.features) if not names or each.name in names]
    inputs = Inputs([parts.features[position] for position in chosen]).fit(parts.rows[:, chosen])
    return inputs.transform(parts.rows[:, chosen]), inputs.transform(parts.test_rows[:, chosen])


def _alerts(parts: Parts, names: FeatureSet | None, seed: int) -> Mask:
    fitting, test = _inputs(parts, names)
    return Network(random_state=seed).fit(fitting, parts.fraud).predict(test)


def _accuracy(parts: Parts, names: FeatureSet, seed: int) -> float:
    return float(np.mean(_alerts(parts, names, seed) == parts.test_fraud))


def _curve(parts: Parts, dropout: float, seed: int) -> list[Epoch]:
    fitting, test = _inputs(parts)
    network, epochs = Network(dropout, random_state=seed), []
    for _ in network.fit_by_epoch(fitting, parts.fraud):
        probability = network.predict_proba(test)[:, 1]
        accuracy = float(np.mean((probability >= 0.5) == parts.test_fraud))
        epochs.append(Epoch(accuracy, log_loss(parts.test_fraud, probability)))
    return epochs


def _natural(examples: Examples, seed: int) -> Natural:
    split = train_test_split(
        np.arange(len(examples)), test_size=TEST_SHARE, stratify=examples.fraud, random_state=seed
    )
    fitting, test = map(examples.take, split)
    rows, fraud = smote(examples.features, fitting.rows, fitting.fraud, seed)
    alert = _alerts(Parts(examples.features, rows, test.rows, fraud, test.fraud), None, seed)

    def share(which: Mask, among: Mask | slice = slice(None)) -> float:
        return float(np.average(which[among], weights=test.weight[among])) if len(which[among]) else 0

    return Natural(
        share(alert == test.fraud), share(~test.fraud), share(alert, test.fraud), share(test.fraud, alert)
    )


def _flag_shares(features: Sequence[Feature], rows: Matrix, fraud: Mask) -> list[FlagShare]:
    return [
        FlagShare(feature.name, value, float(fraud[column == value].mean()))
        for feature, column in zip(features, rows.T, strict=True)
        for value in (1, 0)
        if feature.kind == "flag" and (column == value).any()
    ]
