from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from model_build import curves
from model_build.evaluation import DAY, Evaluation
from schemas.costs import Costs


def drawn(rows=3000, seed=0, **more):
    random = np.random.default_rng(seed)
    probability = random.random(rows) ** 3
    return Evaluation(
        Costs(), probability, random.random(rows) < probability, random.random(rows) * 300, **more
    )


def test_money_is_what_one_works_out_by_hand():
    rows = [  # probability, fraud, worth, current decision
        (0.8, 1, 100, 0),  # alert: -30, for -70
        (0.8, 0, 100, 1),  # alert: -35, for +20
        (0.1, 1, 200, 1),  # permit: -140
        (0.95, 1, 10, np.nan),  # alert by the cap alone: -30, for -7
        (np.nan, 1, -50, 1),  # a refund
        (0.9, np.nan, 100, 1),  # no label
    ]
    probability, fraud, worth, current = np.array(rows).T
    money = Evaluation(Costs(), probability, fraud, worth, current=current).money
    assert (money.profit.value, money.approve_all, money.perfect, money.cap) == (-235, -197, -47, -23)
    assert money.share_of_perfect == pytest.approx(-38 / 150)
    assert money.comparison.model == (1, 1, 1, 0, -205)
    assert money.comparison.current == (1, 1, 1, 0, -135)
    assert money.comparison.gain.value == -70


def test_a_weight_counts_as_that_many_copies():
    weight = np.arange(3000) % 3 + 1
    weighted, copied = drawn(weight=weight.astype(float)), drawn().take(np.repeat(np.arange(3000), weight))
    assert weighted.tally(weighted.alert) == pytest.approx(copied.tally(copied.alert))
    assert weighted.expected_saving == pytest.approx(copied.expected_saving)
    np.testing.assert_allclose(curves.reliability(weighted), curves.reliability(copied))


def test_the_interval_is_as_wide_as_the_spread_between_samples():
    spread = np.std([(each := drawn(seed=seed)).earned(each.alert).sum() for seed in range(300)])
    profit = drawn().money.profit
    assert profit.high - profit.low == pytest.approx(2 * 1.96 * spread, rel=0.15)


@pytest.mark.parametrize(("field", "unit"), [("card", "cards"), ("time", "days")])
def test_rows_that_move_together_widen_the_interval(field, unit):
    group = np.repeat(np.arange(100), 25)
    apart = drawn(100).take(group)
    together = replace(apart, **{field: group * DAY}).money
    assert (apart.money.resampled, together.resampled) == ("transactions", unit)
    ratio = (together.profit.high - together.profit.low) / (apart.money.profit.high - apart.money.profit.low)
    assert ratio == pytest.approx(5, rel=0.2)


def test_the_curves_agree_with_their_slow_twins():
    evaluation = drawn(time=np.arange(3000)[::-1] * DAY // 100)
    thresholds, profits = curves.profit_by_threshold(evaluation)
    np.testing.assert_allclose(profits, [evaluation.earned(evaluation.score >= t).sum() for t in thresholds])
    expected = average_precision_score(evaluation.fraud, evaluation.probability)
    assert curves.precision_recall(evaluation).average_precision == pytest.approx(expected)
    assert curves.profit_over_time(evaluation).model[-1] == pytest.approx(evaluation.money.profit.value)
    assert (
        curves.alerts_a_day(evaluation).alerts.tolist()
        == evaluation.alert[::-1].reshape(30, 100).sum(1).tolist()
    )


def test_importance_is_in_money_whether_or_not_rows_are_sampled(monkeypatch):
    evaluation = drawn(20_000)
    matrix = np.c_[evaluation.probability, evaluation.worth]
    used, unused = curves.importance(evaluation, matrix, lambda rows: rows[:, 0].copy())
    assert unused == (0, 0, 0)
    assert used.low > evaluation.money.saving.value  # alerts at random do worse than none
    monkeypatch.setattr(curves, "MOST_SHUFFLED", 4000)
    sampled, _ = curves.importance(evaluation, matrix, lambda rows: rows[:, 0].copy())
    assert sampled.value == pytest.approx(used.value, rel=0.1)
