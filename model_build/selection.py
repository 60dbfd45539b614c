"""Compares candidates by their profit on held-out folds."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from model_build.calibration import clearly_beats, fit_calibration
from model_build.evaluation import Evaluation
from model_build.examples import Examples
from model_build.export.graph import graph_of
from model_build.kinds.catalogue import Kind, Setting
from model_build.parallel import Jobs
from model_build.sampling import Resampling, sample
from model_build.splitting import Split
from schemas.costs import Costs
from schemas.manifest import Calibration
from stream.core.batch import Batch, Floats
from stream.core.model import Graph


@dataclass(frozen=True)
class Candidate:
    """One way to fit. Every fit keeps the same shares of each class, so one calibration serves them all."""

    kind: Kind
    setting: Setting
    shares: Floats
    resampling: Resampling
    seed: int

    def fit(self, examples: Examples) -> Pipeline:
        rows, fraud, weight = sample(
            examples, self.shares, self.resampling, self.seed, self.kind.weighs_stakes
        )
        pipeline = self.kind.pipeline(examples.features, len(rows), self.seed, self.setting)
        name, last = pipeline.steps[-1]
        weights = {f"{name}__sample_weight": weight} if has_fit_parameter(last, "sample_weight") else {}
        return pipeline.fit(rows, fraud, **weights)


@dataclass(frozen=True)
class Trial:
    """How a candidate did on rows that it had not seen."""

    candidate: Candidate
    calibration: Calibration
    evaluation: Evaluation
    seconds_a_row: float

    @property
    def profit(self) -> float:
        return self.evaluation.tally(self.evaluation.alert).profit


def compare(candidates: Sequence[Candidate], folds: Sequence[Split], costs: Costs, jobs: Jobs) -> list[Trial]:
    """Each kind's most profitable setting. A candidate takes one job a fold, and one to calibrate."""
    results = iter(jobs.run([partial(_score, each, fold) for each in candidates for fold in folds]))
    parts = [fold.held_out for fold in folds]
    facts = Batch.concat([part.facts for part in parts])
    held_out = replace(parts[0], rows=np.vstack([part.rows for part in parts]), facts=facts)
    trials = jobs.run(
        [partial(_judge, each, [next(results) for _ in folds], held_out, costs) for each in candidates]
    )
    by_kind = groupby(trials, lambda trial: trial.candidate.kind.name)
    return [max(settings, key=lambda trial: trial.profit) for _, settings in by_kind]


def tied_for_best(trials: Sequence[Trial]) -> list[Trial]:
    """Those that the most profitable does not clearly beat, in their order."""
    best = max(trials, key=lambda trial: trial.profit)
    return [trial for trial in trials if not clearly_beats(best.evaluation, trial.evaluation)]


def _score(candidate: Candidate, fold: Split) -> tuple[Floats, float]:
    """Through ONNX Runtime, so that the scores and their cost are the worker's."""
    fitted = candidate.fit(fold.fitting)
    graph = Graph(graph_of(fitted, len(fold.fitting.features)).SerializeToString())
    batches = np.array_split(fold.held_out.rows, len(fold.held_out) // 1000 + 1)
    start = time.thread_time()
    scores = np.concatenate([graph.scores(batch) for batch in batches])
    return scores, time.thread_time() - start


def _judge(
    candidate: Candidate, results: Sequence[tuple[Floats, float]], held_out: Examples, costs: Costs
) -> Trial:
    scores, seconds = zip(*results, strict=True)
    calibration, evaluation = fit_calibration(np.concatenate(scores), held_out, costs, len(results))
    return Trial(candidate, calibration, evaluation, sum(seconds) / len(held_out))
