import numpy as np
import polars as pl

from model_build.backtest import backtest
from model_build.simulation import raw_payments
from model_build.training import train
from schemas.costs import Costs
from stream.core.model import Model
from tests.model_build.payments import examples, read


def test_training_sees_the_features_that_a_backtest_scores_and_learns_from_restarted_histories(tmp_path):
    frame = raw_payments(8000, seed=1).with_columns(pl.when(pl.int_range(pl.len()) % 7 > 0).then("fraud"))
    found = examples(frame, tmp_path, ())
    model = Model(train(found, Costs(), ["tree"]).onnx)

    decided = backtest(read(frame, tmp_path), model, Costs()).decided

    np.testing.assert_array_equal(decided["@matrix"][~np.isnan(decided["fraud"])], found.rows)
    length = [feature.name for feature in found.features].index("history_length")
    truly, taught = found.rows[:, length] == 0, found.lessons[:, length] == 0
    assert taught.sum() > 1.5 * truly.sum()
    assert not found.fraud[taught & ~truly].any()


def test_only_what_the_columns_allow_is_derived_and_a_column_that_is_given_is_not(tmp_path):
    frame = raw_payments(4000, seed=1).select("card_id", "amount", "merchant_id", "fraud", repeat_retailer=1)

    features = {each.name: each.derived for each in examples(frame, tmp_path, ()).features}

    assert features == {"ratio_to_median_purchase_price": True, "repeat_retailer": False, "amount": False}
