import numpy as np
import pytest

from schemas.costs import Costs
from stream.core.batch import SECOND, Batch, objects
from stream.core.commands import Correction, LabelsComplete
from stream.core.entries import entries_for, keys_of
from stream.core.labels import OneLabel
from stream.core.model import Model
from tests.models import history_model
from tests.stream.core.desk import MODEL, NOON, Desk, label, payment

DAY = 86_400


def day_zero(**options):
    return Desk(**options).feed(*(payment(n, n >= 990, card_id=f"c{n}") for n in range(1000)))


def chargeback(sequence, fraud=1.0):
    row = {"transaction_id": objects(["0"]), "card_id": objects(["c0"]), "time": np.array([NOON * SECOND])}
    row = Batch(
        row
        | {
            "@worth": np.array([80.0]),
            "@alert": np.array([False]),
            "@overruled": False,
            "fraud": np.array([np.nan]),
        }
    )
    heard = OneLabel("0", "c0", fraud, "chargeback", (NOON + 45 * DAY + sequence) * SECOND, 0)
    return Correction(sequence, entries_for(row, keys_of(row), Costs()).tobytes(), MODEL.name, heard)


def days(desk):
    return desk.report()["windows"]["day"]


def test_unlabelled_permits_are_provisionally_genuine_and_unlabelled_alerts_give_a_range():
    desk = day_zero()
    assert days(desk)[0]["provisional"] == {"permits": 15_840, "alerts_low": -350, "alerts_high": -300}
    assert (days(desk)[0]["profit"], days(desk)[0]["expected_profit"]) == (0, 15_540)

    desk.feed(label(999, card_id="c999"), label(998, False, card_id="c998"))

    assert days(desk)[0]["provisional"] == {"permits": 15_840, "alerts_low": -345, "alerts_high": -305}


@pytest.mark.parametrize("remember", [10_000, 256])
def test_a_correction_books_into_the_original_day_at_its_costs_once(remember):
    desk = day_zero(remember=remember).restart(Costs(permit_fraud={"share": -1}))
    desk.feed(payment("later"), now=NOON + 45 * DAY)

    desk.feed(chargeback(1), chargeback(1)).restart()
    desk.feed(*(payment(f"y{n}", time=NOON + DAY) for n in range(300))).feed(chargeback(1))

    assert [day["provisional"]["permits"] for day in days(desk)] == [15_768, 4800, 16]
    assert desk.report()["corrections"] == 1


def test_a_correction_and_its_retraction_in_one_batch_leave_the_books_as_they_were():
    desk = day_zero(remember=256).feed(chargeback(1), chargeback(2, np.nan))

    assert days(desk) == days(day_zero())


def test_a_day_is_mature_only_once_labels_are_declared_complete_past_its_disputes():
    desk = day_zero().feed(payment("a year on"), now=NOON + 365 * DAY)
    end_of_disputes = (NOON + DAY // 2 + 120 * DAY) * SECOND
    assert days(desk)[0]["mature"] is None, "a dead feed must not look like a perfect model"

    assert days(desk.feed(LabelsComplete(end_of_disputes - 1)))[0]["mature"] is None
    desk.feed(LabelsComplete(end_of_disputes)).restart()

    assert [day["mature"] for day in days(desk)] == [{"low": 15_490, "high": 15_540}, None]


def test_each_models_figures_stay_apart_even_when_their_labels_come_together():
    desk, second = Desk().feed(payment("a")), Model(history_model())

    report = (
        desk.restart(model=second)
        .feed(payment("b"), payment("c"))
        .feed(label("a"), label("b", False))
        .report()
    )

    found = {name: (each["transactions"], each["profit"]) for name, each in report["models"].items()}
    assert found == {MODEL.name: (1, -56), second.name: (2, 16)}
