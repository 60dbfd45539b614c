import numpy as np
import polars as pl
import pytest

from model_build import training
from model_build.generate import paper_like
from model_build.splitting import folds, split_off_test
from model_build.training import train
from schemas.costs import Costs
from schemas.refusal import Refusal
from stream.core.model import Model
from tests.model_build.payments import examples, payments


def timed(frame):
    return frame.with_columns(time=1_700_000_000 + 60 * pl.int_range(pl.len()))


def test_a_tree_captures_nearly_all_of_a_perfect_models_saving_on_new_rows(tmp_path):
    model = Model(train(examples(paper_like(60_000, 0), tmp_path, []), Costs(), ["tree"]).onnx)
    new = examples(paper_like(40_000, 1), tmp_path, [])
    assert new.evaluate(model.probabilities(new.rows), Costs()).money.share_of_perfect >= 0.995


def test_the_same_seed_gives_the_same_bytes_and_another_does_not(tmp_path):
    known = examples(payments(), tmp_path)
    first, again, other = (train(known, Costs(), ["lasso"], "smote", seed).onnx for seed in (1, 1, 2))
    assert first == again != other


def test_the_cheapest_of_those_that_tie_wins(tmp_path):
    frame = payments().with_columns(fraud=pl.col("category") == "jewels")
    trained = train(examples(frame, tmp_path), Costs(), ["svm", "tree", "lasso"])
    assert [trial.candidate.kind.name for trial in trained.tied] == ["tree", "lasso", "svm"]
    assert Model(trained.onnx).manifest.kind == "tree"


def test_a_dearer_kind_wins_when_it_clearly_earns_more(tmp_path):
    frame = payments().drop_nulls().with_columns(fraud=pl.col("risk").abs() > 1.5)
    assert Model(train(examples(frame, tmp_path), Costs(), ["lasso", "knn"]).onnx).manifest.kind == "knn"


def test_the_test_part_changes_no_choice_but_the_final_model_learns_from_it(tmp_path):
    frame = timed(payments())
    flipped = pl.concat([frame[:960], frame[960:].with_columns(fraud=1 - pl.col("fraud"))])
    one, other = (train(examples(each, tmp_path), Costs(), ["tree"]) for each in (frame, flipped))
    assert one.tested.name == other.tested.name
    assert one.evaluation.money.share_of_perfect > 0.8 > other.evaluation.money.share_of_perfect
    assert Model(one.onnx).manifest.training.rows == 1200
    assert (
        Model(one.onnx).probabilities(one.test.rows) != Model(other.onnx).probabilities(one.test.rows)
    ).any()


def test_with_a_time_nothing_is_judged_by_a_model_that_saw_later_rows(tmp_path):
    split = split_off_test(examples(timed(payments()), tmp_path), 0)
    for fitting, held_out in [split, *folds(split.fitting, 0)]:
        assert fitting.facts["time"].max() < held_out.facts["time"].min()


def test_twenty_frauds_in_a_thousand_are_oversampled_but_only_real_rows_are_judged(tmp_path):
    frame = payments(1000).with_columns(fraud=pl.col("amount").rank("ordinal") > 980)
    trained = train(examples(frame, tmp_path), Costs(), ["tree"], "smote")
    judged = [trained.evaluation, trained.trials[0].evaluation]
    assert [each.is_fraud.sum() for each in judged] == [4, 16]
    assert sorted(np.concatenate([each.worth for each in judged])) == sorted(frame["amount"])


@pytest.mark.parametrize("resampling", ["none", "under", "smote"])
def test_probabilities_are_at_the_rate_that_the_weights_restore(tmp_path, resampling):
    frame = payments(3000).with_columns(sample_weight=pl.when(fraud=1).then(1).otherwise(20))
    known = examples(frame, tmp_path, ["amount", "used_chip"])
    probability = Model(train(known, Costs(), ["lasso"], resampling).onnx).probabilities(known.rows)
    assert probability.mean() == pytest.approx(np.average(known.fraud, weights=known.weight), rel=0.15)


@pytest.mark.parametrize("frauds_last", [False, True])
def test_frauds_that_all_come_at_one_end_are_refused(tmp_path, frauds_last):
    frame = timed(payments().sort("fraud", descending=not frauds_last))
    with pytest.raises(Refusal, match="bunched in time"):
        train(examples(frame.slice(80, 1040), tmp_path), Costs(), ["tree"])


def test_an_export_that_differs_from_its_original_is_refused(tmp_path, monkeypatch):
    original = training.scores_of
    monkeypatch.setattr(training, "scores_of", lambda *arguments: 1 - original(*arguments))
    with pytest.raises(Refusal, match=r"disagrees with scikit-learn.* [1-9][\d,]* decisions flip"):
        train(examples(payments(), tmp_path), Costs(), ["tree"])
