from dataclasses import replace

import numpy as np
import pytest

from ops.comparison import Side, compare
from schemas.costs import Costs
from schemas.refusal import Refusal
from stream.core.batch import SECOND
from stream.core.figures import report
from stream.core.ledger import Ledger
from stream.core.policy import MONEY_UNIT
from tests.deployment import Deployment
from tests.stream.core.desk import payment

START = 1_767_225_600


def side(prefix, profits, lag=0, **changed):
    """One labelled permit a minute, with that profit; None is a minute without any."""
    minutes = np.array([n for n, profit in enumerate(profits) if profit is not None])
    ones = np.ones(len(minutes), int)
    entries = {"permits": ones, "permit_genuine": ones, "profit": [profits[n] * MONEY_UNIT for n in minutes]}
    ledger = Ledger()
    ledger.book((START + 60 * minutes) * SECOND, entries | changed)
    return Side(prefix, report(ledger, Costs()), [Costs()], {"in"}, lag)


def test_windows_that_one_missed_or_has_not_finished_are_left_out_and_counted():
    result = compare(side("new", [None, 5, 5, 5], lag=9), side("old", [1, 1, 1, 1, 1]))

    assert (result.gain, result.transactions, result.interval) == (8, 2, None)
    assert result.windows_left_out == {"in_one_only": 1, "unfinished": 2}
    assert (result.ours.left_out, result.theirs.left_out) == (1, 3)


@pytest.mark.parametrize(
    ("changed", "reason"),
    [
        ({"permits": [1, 2]}, "other_transactions"),
        ({"approve_all_profit": [0, 1]}, "other_transactions"),
        ({"permit_genuine": [1, 0]}, "other_labels"),
        ({"permit_genuine": [1, 0], "permit_fraud": [0, 1]}, "other_labels"),
    ],
)
def test_a_window_with_other_transactions_or_labels_is_not_compared(changed, reason):
    result = compare(side("new", [3, 100], **changed), side("old", [1, 1]))

    assert (result.gain, result.windows_left_out) == (2, {reason: 1})


def test_the_interval_holds_the_true_gain_about_19_times_in_20():
    random, theirs = np.random.default_rng(0), side("old", [0] * 8)
    intervals = [compare(side("new", random.normal(10, 50, 8).tolist()), theirs).interval for _ in range(400)]

    assert 0.92 < np.mean([each.low < 80 < each.high for each in intervals]) < 0.98


def test_other_costs_are_named_and_what_cannot_be_compared_is_refused():
    ours, theirs = side("new", [1]), side("old", [1])

    assert compare(replace(ours, costs=[Costs(max_threshold=0.5)]), theirs).caveats == []
    repriced = replace(ours, costs=[Costs(alert_fraud={"fixed": -1}), Costs()])
    assert "alert_fraud" in compare(repriced, theirs).caveats[0]
    for other, cause in [
        (replace(theirs, report=theirs.report.model_copy(update={"currency": "EUR"})), "USD and old in EUR"),
        (replace(theirs, inputs={"elsewhere"}), "different topics"),
        (side("old", [None, 1]), "no window"),
    ]:
        with pytest.raises(Refusal, match=cause):
            compare(ours, other)


def test_a_challenger_on_the_same_topics_is_compared_over_what_both_have_booked(deployment):
    folder = deployment.folder / "challenger"
    folder.mkdir()
    challenger = Deployment(deployment.broker, f"c{deployment.prefix}", folder, deployment.stack)
    challenger.write("eager.toml", "max_threshold = 0.5")
    deployment.start_worker()
    worker = challenger.start_worker(
        "--costs", "eager.toml", "--shadow-of", deployment.prefix, model="../model.onnx"
    )
    frauds = [payment(f"f{n}", 0.6, fraud=True, time=START + 60 * n) for n in range(6)]
    deployment.send("transactions", [*frauds, payment("unknown", 0.6, time=START)])
    challenger.report(7)
    challenger.stop(worker)
    deployment.send("transactions", [payment("unseen", fraud=True, time=START + 300)])
    deployment.report(8)

    result = challenger.json("report", "--against", deployment.prefix)

    # Five finished minutes, in each of which an alert costs 30 where a permit cost 56.
    assert (result["gain"], result["interval"]) == (130, {"low": 130, "high": 130})
    assert result["observed_gain"] == {"low": 130 - 35 - 16, "high": 130 - 30 - 16}
    assert result["windows_left_out"] == {"unfinished": 1}
    text = deployment.output("report", "--against", challenger.prefix)
    assert "-130.00 (95% interval" in text
    assert f"left out: 2 of {deployment.prefix}, 1 of {challenger.prefix}" in text
    assert "no worker has run as nobody" in deployment.refusal("report", "--against", "nobody")
