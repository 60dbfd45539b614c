"""The profit paper: six models on a half-fraud sample, compared by mean profit over ten folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import StratifiedKFold, train_test_split

from model_build.evaluation import Evaluation
from model_build.examples import Examples
from model_build.kinds.catalogue import KINDS, Setting
from model_build.parallel import Progress, side_by_side
from model_build.sampling import draw, kept_shares
from model_build.studies.exploration import Cluster, Summary, clusters, summaries
from schemas.costs import Costs
from stream.core.batch import Ints

SAMPLE, TEST_SHARE, FOLDS = 10_000, 0.1, 10

# For each kind, the paper's setting and then the others that are searched.
SEARCHES: dict[str, list[Setting]] = {
    "logistic": [{"cost": np.inf}],
    "lasso": [{"penalty": penalty} for penalty in (1e-4, 1e-3, 1e-2, 1e-1)],
    "svm": [{"cost": cost} for cost in (50, 1, 10, 100)],
    "knn": [{"neighbours": count} for count in (1, 3, 5, 15)],
    "tree": [{"leaves": leaves} for leaves in (9, 3, 5, 15, 30)],
    "forest": [
        {"trees": trees, "split_features": features, "leaf_rows": rows}
        for trees, features, rows in ((400, 2, 5), (100, 2, 5), (100, 4, 5), (100, 2, 1))
    ],
}


class Tried(NamedTuple):
    setting: Setting
    mean_profit: float  # of a fold
    deviation: float


class Outcome(NamedTuple):
    """Of one kind. `fitted` and `test` are with the paper's setting, which is the first that was tried."""

    tried: list[Tried]
    fitted: Any
    test: Evaluation


@dataclass(frozen=True)
class ProfitStudy:
    summaries: list[Summary]
    clusters: list[Cluster]
    fitting: Examples
    test: Examples
    outcomes: dict[str, Outcome]

    @property
    def winner(self) -> str:
        return max(self.outcomes, key=lambda kind: self.outcomes[kind].tried[0].mean_profit)


def study_profit(examples: Examples, costs: Costs, seed: int, progress: Progress) -> ProfitStudy:
    fitting, test = _balanced_parts(examples, seed)
    with side_by_side((FOLDS * sum(map(len, SEARCHES.values()))) + len(SEARCHES) + 1, progress) as jobs:
        (found,) = jobs.run([partial(clusters, examples, seed)])
        folds = list(
            StratifiedKFold(FOLDS, shuffle=True, random_state=seed).split(fitting.rows, fitting.fraud)
        )
        finals = jobs.run(
            [partial(_fit, kind, search[0], fitting, seed) for kind, search in SEARCHES.items()]
        )
        outcomes = {}
        for (kind, search), fitted in zip(SEARCHES.items(), finals, strict=True):
            profits = jobs.run(
                [
                    partial(_profit, kind, setting, fitting, fold, costs, seed)
                    for setting in search
                    for fold in folds
                ]
            )
            outcomes[kind] = Outcome(_tried(search, profits), fitted, _evaluate(fitted, test, costs))
    return ProfitStudy(summaries(examples), found, fitting, test, outcomes)


def _balanced_parts(examples: Examples, seed: int) -> tuple[Examples, Examples]:
    sample = draw(examples.fraud, kept_shares(examples.fraud, SAMPLE, "under"), seed)
    parts = train_test_split(sample, test_size=TEST_SHARE, stratify=examples.fraud[sample], random_state=seed)
    return examples.take(parts[0]), examples.take(parts[1])


def _fit(kind: str, setting: Setting, examples: Examples, seed: int) -> Any:
    model = KINDS[kind].pipeline(examples.features, len(examples), seed, setting)
    if kind == "svm":  # the one that has no probability of its own
        model = CalibratedClassifierCV(model, cv=3, ensemble=False)
    return model.fit(examples.rows, examples.fraud)


def _evaluate(fitted: Any, examples: Examples, costs: Costs) -> Evaluation:
    """As in the paper: no calibration, no weights, and every payment at the average amount."""
    worth = np.full(len(examples), costs.average_amount, np.float64)
    return Evaluation(costs, fitted.predict_proba(examples.rows)[:, 1], examples.facts["fraud"], worth)


def _profit(
    kind: str, setting: Setting, examples: Examples, fold: Sequence[Ints], costs: Costs, seed: int
) -> float:
    fitting, held_out = map(examples.take, fold)
    evaluation = _evaluate(_fit(kind, setting, fitting, seed), held_out, costs)
    return evaluation.tally(evaluation.alert).profit


def _tried(search: Sequence[Setting], profits: list[float]) -> list[Tried]:
    by_setting = zip(search, np.reshape(profits, (-1, FOLDS)), strict=True)
    return [Tried(setting, folds.mean(), folds.std(ddof=1)) for setting, folds in by_setting]
