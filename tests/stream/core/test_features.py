import random
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream.core.commands import Forget, Seed
from stream.core.features import DERIVED, derivable
from stream.core.model import Model
from stream.core.parcel import Role
from stream.core.past import HORIZON
from tests import feature_oracle
from tests.models import history_model
from tests.stream.core.desk import NOON, Desk, label, payment

MODEL = Model(history_model())
DAY = 86_400
PARIS, LONDON = {"latitude": 48.8566, "longitude": 2.3522}, {"latitude": 51.5074, "longitude": -0.1278}
HOME = {"home_latitude": 48.8566, "home_longitude": 2.3522}


@st.composite
def payments(draw):
    """Payments of two cards and of none, some late and some from next year, with gaps and refunds."""
    choose, time, rows = random.Random(draw(st.integers())), NOON, []
    disorder = draw(st.sampled_from([0, 0.05, 0.5]))
    for number in range(draw(st.integers(1, 120))):
        time += choose.choice([0, 1, 600, 1800, 3600, DAY // 2, DAY] * 9 + [HORIZON])
        off = choose.choice([-1, -3600, -3 * DAY, 365 * DAY]) if choose.random() < disorder else 0
        row = payment(number, time=time + off, amount=choose.randrange(-400, 40_000) / 4)
        row |= {
            "card_id": choose.choice(["a", "a", "a", "b", None]),
            "merchant_id": choose.choice(["x", "y", None]),
        }
        for prefix, share in (("", 0.8), ("home_", 0.1)):
            if choose.random() < share:
                row |= {
                    f"{prefix}latitude": choose.randrange(-360, 360) / 4,
                    f"{prefix}longitude": choose.randrange(-720, 720) / 4,
                }
        rows.append(row)
    return rows


def features_of(desk):
    return [{name: each["features"][name] for name in DERIVED} for each in desk.decisions]


def on_card(id_, time, amount=10, **fields):
    return payment(id_, card_id="c", time=time, amount=amount, **fields)


@given(payments(), st.data())
def test_features_are_the_oracles_however_input_is_cut_and_across_restarts(rows, data):
    cuts = sorted(data.draw(st.sets(st.integers(1, len(rows)), max_size=8)) | {0, len(rows)})
    desk = Desk(MODEL)
    for start, end in pairwise(cuts):
        desk.feed(*rows[start:end])
        if data.draw(st.booleans()):
            desk.restart()

    assert features_of(desk) == features_of(Desk(MODEL).feed(*rows))
    for found, expected in zip(features_of(desk), feature_oracle.features(rows), strict=True):
        for name, feature in DERIVED.items():
            value = expected.get(name)
            close = (
                None if value is None else pytest.approx(value, abs=0.51 * 10**-feature.decimals, rel=1e-6)
            )
            assert found[name] == close, name


@given(payments(), st.data())
def test_no_feature_sees_the_future(rows, data):
    """Neither a later arrival nor anything about a payment with a later time changes a feature."""
    chosen = data.draw(st.integers(0, len(rows) - 1))
    future = {"amount": 7777, "merchant_id": "z", "fraud": 1} | PARIS
    altered = [
        row | future if row["amount"] >= 0 and (n > chosen or row["time"] > rows[chosen]["time"]) else row
        for n, row in enumerate(rows)
    ]

    assert (
        features_of(Desk(MODEL).feed(*altered))[chosen]
        == features_of(Desk(MODEL).feed(*rows[: chosen + 1]))[chosen]
    )


def test_a_late_payment_is_in_no_earlier_decision_and_does_not_become_the_latest():
    ten = NOON - 7200
    rows = [
        on_card("early", ten - 600),
        on_card("10:05", ten + 300, 20, **PARIS),
        on_card("10:00", ten, 500, **LONDON),
    ]

    _, five_past, late, after = features_of(Desk(MODEL).feed(*rows, on_card("10:15", ten + 900, **PARIS)))

    assert (five_past["sum_1h"], late["sum_1h"], after["sum_1h"]) == (10, 10, 530)
    assert (after["last_amount"], after["seconds_since_last"], after["distance_from_last_transaction"]) == (
        20,
        600,
        0,
    )


def test_a_new_cards_features_are_missing_and_a_home_sent_once_is_remembered():
    desk = Desk(MODEL).feed(on_card(1, NOON, **HOME)).restart().feed(on_card(2, NOON, **LONDON))

    first, second = features_of(desk)

    assert {name: value for name, value in first.items() if value is not None} == {
        "history_length": 0,
        "hour": 12,
    }
    assert second["distance_from_home"] == pytest.approx(343.56, abs=0.01)
    assert "latitude" not in repr(desk.sent)


def test_a_feature_that_is_sent_wins_and_repeats_and_refunds_stay_out_of_history():
    rows = [
        on_card("t1", NOON, 5000),
        on_card("t2", NOON, count_1h=7),
        on_card("t1", NOON),
        on_card("r", NOON, -5000),
    ]

    _, sent, _, last = features_of(Desk(MODEL).feed(*rows, on_card("t3", NOON)))

    assert (sent["count_1h"], sent["sum_1h"]) == (7, 5000)
    assert (last["count_1h"], last["sum_1h"]) == (2, 5010)


def test_hours_and_nights_are_those_of_the_models_time_zone():
    july = NOON + 181 * DAY
    desk = Desk(Model(history_model("America/New_York")))

    winter, _, summer = features_of(
        desk.feed(on_card(1, NOON), on_card(2, july - 5 * 3600), on_card(3, july))
    )

    assert (winter["hour"], summer["hour"], summer["last_hour"], summer["night_count_48h"]) == (7, 8, 3, 1)


def test_a_data_set_gets_the_features_that_its_columns_allow():
    assert derivable(["amount", "latitude"]) == []
    assert derivable(["card_id", "amount", "merchant_id"]) == [
        "ratio_to_median_purchase_price",
        "repeat_retailer",
    ]


def test_history_is_one_record_of_one_size_a_card_and_idle_cards_expire_by_the_workers_clock():
    desk = Desk(MODEL).feed(
        *(on_card(n, NOON) for n in range(100)), payment(card_id="next year", time=NOON + 365 * DAY)
    )
    assert len({len(record) for record in desk.stored[Role.HISTORY].values()}) == 1
    assert set(desk.stored[Role.HISTORY]) == {b"/c", b"/next year"}

    desk.feed(on_card("again", NOON), now=NOON + DAY).restart().feed(now=NOON + HORIZON + 1)

    assert set(desk.stored[Role.HISTORY]) == {b"/c"}
    assert features_of(desk.feed(payment(card_id="heir to its row")))[-1]["history_length"] == 0


def test_a_seed_goes_behind_what_was_seen_since_and_twice_is_as_once():
    rows = [on_card(n, NOON + 60 * n, n, **(HOME if n == 0 else LONDON)) for n in range(40)]
    seed = Seed("c", Desk(MODEL).feed(*rows[:30]).stored[Role.HISTORY][b"/c"])
    expected = features_of(Desk(MODEL).feed(*rows))[-1]

    assert features_of(Desk(MODEL).feed(seed).feed(*rows[30:]))[-1] == expected
    assert features_of(Desk(MODEL).feed(*rows[28:39]).feed(seed).feed(seed).feed(rows[39]))[-1] == expected
    assert Desk(MODEL).feed(seed).ledgers == {}, "a seed is no traffic"


def test_a_forgotten_card_is_in_no_state_record():
    card = "card-to-forget"
    rows = [payment(1, 1, card_id=card), payment(1, card_id=card, run="r"), payment(card_id="other")]
    heard = [
        label(1, False, card_id=card, source="cardholder"),
        label("early", card_id=card, source="analyst"),
    ]
    desk = Desk(MODEL).feed(*rows).feed(*heard)
    assert repr(desk.stored).count(card) == 5

    desk.feed(Forget(card))

    assert card not in repr(desk.stored)
    last = desk.feed(payment(2, card_id=card)).sent[Role.PERMITS][-1]
    assert (last["transaction_id"], last["features"]["history_length"]) == ("2", 0)
