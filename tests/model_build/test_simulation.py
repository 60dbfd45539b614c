import polars as pl
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import average_precision_score
from threadpoolctl import threadpool_limits

from model_build.generate import write
from model_build.simulation import raw_payments
from ops.cli import main
from schemas.transaction import RawFacts, Transaction


@pytest.fixture(scope="module")
def payments():
    return raw_payments(100_000, seed=0)


@pytest.mark.parametrize("rows", [1, 2, 7, 1000])
def test_there_are_as_many_rows_as_asked_in_time_order(rows):
    frame = raw_payments(rows, seed=3)
    assert frame["transaction_id"].n_unique() == len(frame) == rows
    assert frame["time"].is_sorted()


@pytest.mark.parametrize("cards", [1, 5000])
def test_there_are_as_many_cards_as_asked(cards):
    assert raw_payments(10_000, 0, cards)["card_id"].n_unique() == cards


def test_a_seed_gives_the_same_rows_and_another_seed_other_ids():
    first, second = raw_payments(2000, 1), raw_payments(2000, 2)
    assert first.equals(raw_payments(2000, 1))
    for name in ("transaction_id", "card_id"):
        assert not set(first[name]) & set(second[name])


def test_traffic_and_fraud_are_steady_over_time(payments):
    months = payments.group_by((pl.col("time").dt.ordinal_day() - 1) // 30).agg(pl.len(), pl.mean("fraud"))
    assert months["len"].to_list() == pytest.approx([len(payments) / 3] * 3, rel=0.05)
    assert months["fraud"].to_list() == pytest.approx([0.01] * 3, abs=0.004)


def test_some_cards_are_new_late_in_the_data(payments):
    first_days = payments.group_by("card_id").agg(pl.min("time").dt.ordinal_day())["time"]
    assert 0.03 < (first_days > 30).mean() < 0.3


def test_history_finds_much_of_another_seeds_fraud_but_far_from_all(payments):
    alone = [pl.col("amount", "online_order", "used_pin_number"), pl.col("time").dt.hour()]
    history = [
        (pl.col("amount") / pl.col("amount").shift().rolling_median(30, min_samples=1)).alias("ratio"),
        pl.col("time").diff().dt.total_seconds().alias("gap"),
        pl.col("time").diff(3).dt.total_seconds().alias("gaps"),
        pl.col("amount").shift().alias("last"),
        pl.col("merchant_id").is_first_distinct(),
        (pl.col("longitude") - pl.col("home_longitude")).abs(),
    ]
    other = raw_payments(100_000, seed=1)

    def precision(features):
        with threadpool_limits(1):
            model = HistGradientBoostingClassifier(max_iter=60, l2_regularization=5, random_state=0)
            model.fit(payments.select(features).to_numpy(), payments["fraud"])
            scores = model.predict_proba(other.select(features).to_numpy())[:, 1]
        return average_precision_score(other["fraud"], scores)

    assert 2 * precision(alone) < precision([*alone, *(each.over("card_id") for each in history)]) < 0.85


def test_each_row_is_a_valid_message(tmp_path):
    write(raw_payments(500, 0), tmp_path / "raw.jsonl")
    for line in (tmp_path / "raw.jsonl").read_text().splitlines():
        assert Transaction.model_validate_json(line).time.tzinfo
        assert None not in RawFacts.model_validate_json(line).model_dump().values()


def test_the_command_writes_raw_payments(tmp_path):
    assert main(["generate", str(tmp_path / "raw.parquet"), "--raw", "--rows", "300", "--seed", "4"]) == 0
    assert pl.read_parquet(tmp_path / "raw.parquet").equals(raw_payments(300, 4))
