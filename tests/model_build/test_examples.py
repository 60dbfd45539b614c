import numpy as np
import polars as pl
import pytest

from model_build.examples import examples_of
from schemas.refusal import Refusal
from tests.model_build.payments import examples, payments, read


def names(found):
    return [feature.name for feature in found.features]


def test_only_known_features_are_used_unless_others_are_named(tmp_path):
    assert names(examples(payments(), tmp_path, [])) == ["used_chip", "amount", "category"]
    assert names(examples(payments(), tmp_path, ["r*", "amount", "risk"])) == ["risk", "amount"]


def test_no_wildcard_takes_an_id_an_index_a_weight_or_the_answer(tmp_path):
    row = pl.int_range(pl.len())
    extra = {"id": row, "unique_id": row, "Unnamed: 0": row, "transaction_id": row, "card_id": row}
    frame = payments().with_columns(**extra, sample_weight=2, current_decision=pl.col("fraud"))
    assert names(examples(frame, tmp_path, ["*"])) == ["amount", "category", "used_chip", "risk"]


def test_a_feature_has_gaps_only_if_the_rows_had_and_rare_texts_are_not_kept(tmp_path):
    frame = payments()
    frame[0, "category"] = "Ms Smith"
    found = examples(frame, tmp_path)
    assert [feature.gaps for feature in found.features] == [False, True, False, True]
    assert found.features[1].categories == ("food", "fuel", "jewels")
    assert np.isnan(found.rows[0, 1])


def test_a_column_of_card_numbers_never_reaches_a_model(tmp_path):
    frame = payments().with_columns(pan=pl.format("4111-1111-1111-111{}", pl.col("used_chip")))
    with pytest.raises(Refusal, match="column pan holds what look like card numbers") as refusal:
        examples(frame, tmp_path, ["*"])
    assert "4111" not in str(refusal.value)


def test_repeats_refunds_and_unlabelled_rows_are_left_out_and_counted(tmp_path):
    frame = payments().with_columns(transaction_id=pl.int_range(pl.len()), card_id=pl.lit("a"))
    frame[1, "transaction_id"] = frame[2, "transaction_id"] = 0
    frame[2, "card_id"] = "b"
    frame[3, "amount"] = frame[4, "amount"] = -5
    frame[4, "fraud"] = frame[5, "fraud"] = None
    found, left_out = examples_of(read(frame, tmp_path))
    assert +left_out.counts == {"repeated": 1, "refunded": 2, "unlabelled": 1}
    assert found.facts["@worth"][:3].tolist() == frame["amount"][[0, 2, 6]].to_list()


def test_a_bad_row_stops_training_unless_it_is_to_be_skipped(tmp_path):
    frame = payments().cast({"risk": pl.String})
    frame[10, "risk"] = "high"
    with pytest.raises(Refusal, match=r"1 of 1,200 rows is bad \(line 12, column risk: .*--skip-bad-rows"):
        examples_of(read(frame, tmp_path), ["risk"])
    found, left_out = examples_of(read(frame, tmp_path), ["risk"], skip_bad_rows=True)
    assert (len(found), left_out.counts["bad"]) == (1199, 1)


@pytest.mark.parametrize(
    ("frame", "features", "cause"),
    [
        (payments().drop("fraud"), [], "no fraud column"),
        (payments().with_columns(fraud=0), [], "0 payments are labelled fraud"),
        (payments().with_columns(fraud=1), [], "and 0 genuine"),
        (payments(60), [], "at least 20 of each"),
        (payments().select("risk", "fraud"), [], "no column is a known feature"),
        (payments(), ["rusk"], "did you mean risk"),
        (payments(), ["fraud"], "fraud cannot be a feature"),
        (payments().with_columns(risk=None), ["risk"], "blank throughout"),
        (payments().with_columns(note=pl.format("n{}", pl.int_range(pl.len()))), ["note"], "hardly repeats"),
    ],
)
def test_what_cannot_be_learned_from_is_refused_with_its_cause(tmp_path, frame, features, cause):
    with pytest.raises(Refusal, match=cause):
        examples(frame, tmp_path, features)
