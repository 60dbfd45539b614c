import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from schemas.costs import Costs
from schemas.decision import Decision
from stream.core.model import Model
from tests import oracle
from tests.models import first_feature_model
from tests.stream.core.desk import NOON, Desk, Label, label, payment

identities = {"transaction_id": st.sampled_from("abcdef"), "card_id": st.sampled_from([None, "x", "y"])}
verdicts = st.sampled_from([None, True, False])
transactions = st.fixed_dictionaries(
    identities
    | {
        "risk": st.integers(0, 64).map(lambda sixty_fourths: sixty_fourths / 64),
        "amount": st.integers(-2_000, 50_000).map(lambda cents: cents / 100),
        "time": st.integers(NOON - 90_000, NOON + 200),
        "fraud": verdicts,
    }
)
labels = st.fixed_dictionaries(
    identities | {"fraud": verdicts, "labeled_at": st.integers(NOON, NOON + 3)}
).map(Label)


def feed_in_any_way(messages, draw):
    desk, start = Desk(), 0
    while start < len(messages):
        size = draw(st.integers(1, 12))
        desk.feed(*messages[start : start + size])
        start += size
        if draw(st.booleans()):
            desk.restart()
    return desk


@given(st.lists(transactions, min_size=1, max_size=30), st.lists(labels, max_size=20), st.data())
def test_any_cut_any_order_of_labels_and_any_restart_give_the_oracles_result(rows, verdicts, data):
    messages = list(rows)
    for each in data.draw(st.permutations(verdicts)):
        messages.insert(data.draw(st.integers(0, len(messages))), each)

    desk = feed_in_any_way(messages, data.draw)

    decisions, figures = oracle.books([row | {"probability": row["risk"]} for row in rows], verdicts)
    assert {
        (each["card_id"], each["transaction_id"]): each["decision"] for each in desk.decisions
    } == decisions
    assert len(desk.decisions) == len(decisions)
    assert oracle.as_the_oracle_has_it(desk.report()) == figures
    assert desk.report() == Desk().feed(*messages).report()


@given(st.lists(transactions | labels, min_size=1, max_size=40), st.data())
def test_every_message_ends_in_exactly_one_count(messages, data):
    desk = feed_in_any_way(messages, data.draw)

    rows = [each for each in messages if not isinstance(each, Label)]
    firsts = {(row["card_id"], row["transaction_id"]): row for row in reversed(rows)}
    inline = sum(row["fraud"] is not None for row in firsts.values())
    report = desk.report()
    assert report["transactions"] + report["duplicates"] == len(rows)
    assert sum(report["labels"].values()) == len(messages) - len(rows) + inline


def test_a_decision_stands_alone():
    (decision,) = Desk().feed(payment(7, 0.75, card_id="c", amount=80, time=NOON + 0.25, other="x")).decisions

    assert decision == {
        "transaction_id": "7",
        "card_id": "c",
        "time": "2026-01-01T12:00:00.250000Z",
        "amount": 80,
        "decision": "alert",
        "probability": 0.75,
        "threshold": 51 / 77,
        "model": decision["model"],
        "costs": Costs().fingerprint,
        "features": {"risk": 0.75},
    }
    assert Decision.model_validate(decision).model.startswith("plain-")


def test_a_row_of_features_alone_gets_its_position_its_timestamp_and_the_average_amount():
    decisions = Desk().feed({"risk": 0}, {"risk": 0}).decisions

    assert [each["transaction_id"] for each in decisions] == ["0@0", "0@1"]
    assert {(each["time"], each["amount"], each["card_id"]) for each in decisions} == {
        ("2026-01-01T12:00:00Z", 80, None)
    }


def test_a_refund_is_permitted_unscored_and_stays_out_of_confusion_and_profit():
    desk = Desk().feed(payment("buy", 0, amount=5000, fraud=0), payment("back", 1, amount=-5000, fraud=1))

    refund = desk.feed(label("back")).decisions[1]
    assert (refund["decision"], refund["reason"], refund["probability"]) == ("permit", "refund", None)
    report = desk.report()
    assert (report["permits"], report["refunds"], report["profit"], report["expected_profit"]) == (
        2,
        1,
        1000,
        1000,
    )
    assert sum(report["confusion"].values()) == 1


def test_a_certain_card_test_alerts_because_of_the_cap_and_says_so():
    small, large = Desk().feed(payment("a", 0.95, amount=1), payment("b", 0.95, amount=100)).decisions

    assert (small["decision"], small["threshold"], small["reason"]) == ("alert", 0.9, "max_threshold")
    assert "reason" not in large


def test_a_score_that_is_no_number_alerts():
    model = Model(first_feature_model())
    model.probabilities = lambda rows: np.full(len(rows), np.nan)

    (decision,) = Desk(model).feed(payment()).decisions

    assert (decision["decision"], decision["reason"], decision["probability"]) == (
        "alert",
        "unscorable",
        None,
    )


def test_one_id_on_two_cards_is_no_repeat_however_the_two_texts_join():
    rows = [payment("bc", card_id="a"), payment("c", card_id="ab"), payment("abc"), payment("1:abc")]

    assert len(Desk().feed(*rows).decisions) == 4


def test_runs_share_nothing_and_only_the_last_three_are_kept():
    desk = Desk().feed(payment())
    for number in range(5):
        desk.feed(payment(run=f"r{number}"), label("early", run=f"r{number}"), now=NOON + number).restart()

    assert [each.get("run") for each in desk.decisions] == [None, "r0", "r1", "r2", "r3", "r4"]
    assert list(desk.ledgers) == ["", "r4", "r3", "r2"]
    assert {key.split(b"/")[0] for records in desk.stored.values() for key in records} == {
        b"",
        b"r2",
        b"r3",
        b"r4",
    }
