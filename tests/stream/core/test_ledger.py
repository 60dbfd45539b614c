import random

from schemas.fields import MAX_AMOUNT
from stream.core.parcel import Role
from tests.stream.core.desk import NOON, Desk, label, payment

YEAR = 365 * 86_400


def test_a_record_from_next_year_expires_nothing():
    desk = Desk()
    for id_, time in enumerate([NOON, NOON + YEAR, NOON + 60]):
        desk.feed(payment(id_, time=time))

    starts = [window["start"] for window in desk.report()["windows"]["minute"]]
    assert starts == ["2026-01-01T12:00:00Z", "2026-01-01T12:01:00Z", "2027-01-01T12:00:00Z"]


def test_the_newest_windows_are_kept_whatever_the_order_and_the_total_keeps_all():
    rows = [payment(hour, time=NOON + 3600 * hour, fraud=0) for hour in range(2500)]
    shuffled, desk = random.Random(0).sample(rows, len(rows)), Desk()
    for start in range(0, len(rows), 100):
        desk.feed(*shuffled[start : start + 100])

    report = desk.feed(label(0)).report()

    assert report == Desk().feed(*rows, label(0)).report()
    assert [len(windows) for windows in report["windows"].values()] == [1440, 2160, 105]
    assert len(desk.stored[Role.LEDGER]) == 1440 + 2160 + 105 + 3  # with the total, the model and the marks
    assert report["profit"] == sum(day["profit"] for day in report["windows"]["day"]) == 2499 * 16 - 56


def test_the_largest_amounts_do_not_overflow():
    rows = [payment(n, amount=MAX_AMOUNT, fraud=1) for n in range(140_000)]

    assert Desk().feed(*rows).restart().report()["profit"] == -7 * MAX_AMOUNT * 14_000
