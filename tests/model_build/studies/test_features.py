from itertools import chain

import numpy as np
import polars as pl
import pytest

from model_build.studies import published
from model_build.studies.features import feature_sets, study_features
from tests.model_build.payments import examples


def test_the_tables_hold_every_set_that_the_paper_gives_a_figure_for():
    tables = feature_sets(published.RANKING)
    assert [len(sets) for sets in tables.values()] == [7, 10, 7, 4, 7, 5, 5, 5]
    assert set(published.ACCURACY_BY_FEATURES) <= set(chain(*tables.values()))


@pytest.mark.parametrize("count", [1, 2, 3, 4, 30])
def test_any_number_of_features_gives_tables_with_no_empty_set(count):
    tables = feature_sets([f"v{number}" for number in range(count)])
    assert len(tables["One feature alone"]) == count
    assert all(chain(*tables.values()))


def test_other_data_is_ranked_by_its_own_results_and_also_tested_at_its_natural_rate(tmp_path):
    noise, signal = np.random.default_rng(0).normal(size=(2, 8000))
    frame = pl.DataFrame({"noise": noise, "signal": signal, "fraud": signal > 1.28})
    steps = []
    study = study_features(examples(frame, tmp_path, ["*"]), 0, lambda *step: steps.append(step))
    assert study.ranking == ["signal", "noise"]
    assert study.accuracy[frozenset({"noise"})] < 0.56 < 0.95 < study.accuracy[frozenset({"signal"})]
    assert study.with_dropout[-1].loss < study.with_dropout[0].loss
    assert study.rows == 2 * (~frame["fraud"]).sum()
    assert study.natural.approve_all_accuracy == pytest.approx(1 - frame["fraud"].mean(), abs=0.001)
    assert steps[-1] == (6, 6)
