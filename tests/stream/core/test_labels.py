from itertools import permutations

from schemas.costs import Costs
from stream.core.parcel import Role
from tests.stream.core.desk import NOON, Desk, label, payment

HOUR = 3600


def test_a_label_before_its_transaction_twice_and_retracted_gives_the_same_books_in_any_order():
    fraud, retraction = label(labeled_at=NOON + 1), label(fraud=None, labeled_at=NOON + 2)
    for order in permutations([payment(fraud=0), fraud, fraud, retraction]):
        desk = Desk()
        for message in order:
            desk.feed(message)

        report = desk.report()
        assert (report["profit"], sum(report["confusion"].values())) == (0, 0)
        assert (report["labels"]["booked"], report["labels"]["superseded"]) == (1, 3)


def test_of_two_untimed_labels_in_one_millisecond_the_later_record_counts():
    report = Desk().feed(payment(), label(fraud=True), label(fraud=False)).report()

    assert report["confusion"]["permit_genuine"] == 1


def test_a_late_label_books_into_its_transactions_window_at_the_costs_of_that_time():
    desk = Desk().feed(payment(amount=100)).restart(Costs(permit_fraud={"share": -1}))

    report = desk.feed(label(), now=NOON + 48 * HOUR).report()

    assert [(day["start"], day["profit"]) for day in report["windows"]["day"]] == [
        ("2026-01-01T00:00:00Z", -70)
    ]


def test_a_label_with_no_decision_is_passed_on_after_an_hour_but_not_while_input_is_unread():
    desk = Desk().feed(label(card_id="c", source="chargeback")).restart()

    desk.feed(now=NOON + HOUR - 1).feed(now=NOON + 2 * HOUR, caught_up=False)
    assert desk.report()["labels"]["waiting"] == 1

    desk.feed(now=NOON + HOUR).restart().feed(now=NOON + 3 * HOUR)
    (message,) = desk.sent[Role.UNMATCHED_LABELS]
    expected = label(card_id="c", source="chargeback", labeled_at="2026-01-01T12:00:00Z")
    assert message == expected | {"tiebreak": message["tiebreak"]}
    assert (desk.report()["labels"]["waiting"], desk.report()["labels"]["unmatched"]) == (0, 1)


def test_waiting_labels_are_bounded_and_none_is_dropped():
    desk = Desk(remember=1000).feed(*(label(n) for n in range(250)), caught_up=False)

    assert [each["transaction_id"] for each in desk.sent[Role.UNMATCHED_LABELS]] == [
        str(n) for n in range(150)
    ]
    assert desk.report()["labels"]["waiting"] == len(desk.stored[Role.JOURNAL]) == 100
