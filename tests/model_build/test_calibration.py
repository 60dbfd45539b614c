import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit

from model_build.calibration import fit_calibration, sigmoid
from schemas.costs import Costs
from stream.core.model import calibrate
from tests.model_build.payments import examples


def calibrated(truth, scores, folder):
    fraud = np.random.default_rng(1).random(len(truth)) < truth
    held_out = examples(pl.DataFrame({"amount": np.full(len(truth), 80), "fraud": fraud}), folder, [])
    return fit_calibration(scores, held_out, Costs())[0]


def test_the_scores_of_a_half_fraud_sample_come_back_to_the_natural_rate(tmp_path):
    truth = expit(np.random.default_rng(0).normal(-4, 3, 20_000))
    scores = expit(logit(truth) + 3)
    calibration = calibrated(truth, scores, tmp_path)
    assert calibration.method == "sigmoid"
    assert calibrate(scores, calibration) == pytest.approx(truth, abs=0.03)


def test_isotonic_is_chosen_where_no_sigmoid_can_earn_as_much(tmp_path):
    scores = np.random.default_rng(0).random(5000)
    truth = np.select([scores < 0.1, scores < 0.9], [0, 0.5], 0.9)
    assert calibrated(truth, scores, tmp_path).method == "isotonic"


def test_with_times_the_final_calibration_follows_the_last_fold(tmp_path):
    fraud = np.tile([0, 1], 600)
    frame = pl.DataFrame({"time": np.arange(1200), "amount": 80, "fraud": fraud})
    scores = np.where(
        np.arange(1200) < 800, 0.5, np.where(fraud, 0.6, 0.4)
    )  # only the last fit knows anything

    calibration, _ = fit_calibration(scores, examples(frame, tmp_path, ["amount"]), Costs(), folds=3)

    assert calibrate(np.array([0.5]), calibration) == pytest.approx(0.5, abs=0.01)
    assert calibration == sigmoid(scores[800:], fraud[800:] == 1, np.ones(400))
