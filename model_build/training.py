"""From examples to a model file: split, compare, test, refit, export."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from model_build.evaluation import Evaluation
from model_build.examples import Examples
from model_build.export.agreement import Agreement
from model_build.export.graph import graph_of
from model_build.export.seal import seal, synthetic_rows
from model_build.kinds.catalogue import KINDS, scores_of
from model_build.parallel import Progress, side_by_side
from model_build.sampling import Resampling, kept_shares, thinned
from model_build.selection import Candidate, Trial, compare, tied_for_best
from model_build.splitting import folds, split_off_test
from model_build.summary import summary
from schemas.costs import Costs
from schemas.refusal import Refusal
from stream.core.model import Graph, Model

_COMPARED_ROWS = 10_000


@dataclass(frozen=True)
class Trained:
    onnx: bytes  # the winner, refitted on all rows
    agreement: Agreement
    trials: list[Trial]
    tied: list[Trial]
    folds: int
    tested: Model  # the winner as fitted without `test`
    test: Examples
    evaluation: Evaluation

    @property
    def winner(self) -> Trial:
        return self.tied[0]


def train(
    examples: Examples,
    costs: Costs,
    kinds: Sequence[str] = tuple(KINDS),
    resampling: Resampling = "none",
    seed: int = 0,
    progress: Progress = lambda done, total: None,
) -> Trained:
    """No choice sees the test part. Raises `Refusal`."""
    fitting, test = split_off_test(examples, seed)
    splits = folds(fitting, seed)
    candidates = [
        Candidate(kind, setting, kept_shares(examples.fraud, kind.most_rows, resampling), resampling, seed)
        for kind in KINDS.values()
        if kind.name in kinds
        for setting in kind.settings
    ]
    with side_by_side(len(candidates) * (len(splits) + 1) + 2, progress) as jobs:
        trials = compare(candidates, splits, costs, jobs)
        tied = tied_for_best(trials)
        (before, _), (onnx, agreement) = jobs.run(
            [partial(_export, tied[0], part, costs) for part in (fitting, examples)]
        )
    tested = Model(before)
    evaluation = test.evaluate(tested.probabilities(test.rows), costs)
    return Trained(onnx, agreement, trials, tied, len(splits), tested, test, evaluation)


def _export(trial: Trial, examples: Examples, costs: Costs) -> tuple[bytes, Agreement]:
    """Fit, and compare the file with scikit-learn: on real rows, and on synthetic ones with every gap."""
    candidate, features = trial.candidate, examples.features
    fitted = candidate.fit(examples)
    training = summary(examples, trial.evaluation)
    graph = graph_of(fitted, len(features))
    onnx = seal(graph, candidate.kind.name, features, trial.calibration, examples.rows, training)

    real, synthetic = (
        thinned(examples, _COMPARED_ROWS, candidate.seed),
        synthetic_rows(features, examples.rows),
    )
    rows = np.vstack([real.rows, synthetic])
    worth = np.concatenate([real.facts["@worth"], np.full(len(synthetic), costs.average_amount)])
    original, exported = scores_of(fitted, rows), Graph(onnx).scores(rows)
    agreement = Agreement.between(original, exported, worth, costs, trial.calibration)
    if agreement.differing:
        raise Refusal(f"the export disagrees with scikit-learn: {agreement}; choose another kind with --kind")
    return onnx, agreement
