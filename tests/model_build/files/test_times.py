from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from schemas.refusal import Refusal


def micros(text, zone="UTC"):
    return round(datetime.fromisoformat(text).replace(tzinfo=ZoneInfo(zone)).timestamp() * 1e6)


@pytest.mark.parametrize(
    "cell",
    [
        "2026-01-15T14:05:00Z",
        "2026-01-15 14:05:00.000",
        "2026-01-15 14:05",
        "2026-01-15T19:35:00+05:30",
        "2026-01-15 15:05:00 +0100",
        "2026-01-15 14:05:00+00",
        "2026-01-15 14:05:00 UTC",
        "2026/01/15 14:05:00",
        "15.01.2026 14:05",
        "1/15/2026 2:05:00 PM",
        "20260115140500",
        "1768485900",
        "1768485900.0",
        "1768485900000",
        "1768485900000000000",
    ],
)
def test_each_spelling_gives_the_same_instant(read, cell):
    assert read(f"time,x\n{cell},1\n")["time"] == [micros("2026-01-15 14:05")]


def test_a_date_alone_is_its_midnight(read):
    for cell in ("2026-01-15", "20260115", "15/01/2026", "15-Jan-2026", '"January 15, 2026"'):
        assert read(f"time,x\n{cell},1\n")["time"] == [micros("2026-01-15")]


@pytest.mark.parametrize("cells", ["01/02/2026", "13/01/2026\n01/13/2026", "26/01/15"])
def test_an_open_order_of_day_and_month_is_asked_for(read, cells):
    with pytest.raises(Refusal, match="day_first"):
        read(f"time\n{cells}\n")


def test_the_column_map_gives_the_order(read):
    assert read("time\n01/02/2026\n", day_first=True)["time"] == [micros("2026-02-01")]
    assert read("time\n1/2/26 0:00\n", day_first=False)["time"] == [micros("2026-01-02")]


@pytest.mark.parametrize("cell", ["2026-07-01 12:00:00", "2026-11-01 01:30", "2026-03-08 02:30:00"])
def test_a_time_with_no_zone_is_utc_unless_the_map_says_otherwise(read, cell):
    assert read(f"time\n{cell}\n")["time"] == [micros(cell)]
    assert read(f"time\n{cell}\n", time_zone="America/New_York")["time"] == [micros(cell, "America/New_York")]


def test_a_time_that_names_its_zone_keeps_it(read):
    for more in ("", "2026-07-02 00:00\n"):
        rows = read(f"time\n2026-07-01T12:00:00Z\n{more}", time_zone="Asia/Tokyo")
        assert rows["time"][0] == micros("2026-07-01 12:00")


def test_day_numbers_are_not_taken_for_seconds(read):
    with pytest.raises(Refusal, match="day numbers"):
        read("time\n46037\n46038\n")


def test_a_time_that_cannot_be_is_a_bad_row(read):
    assert len(read("time\n9999-12-31 00:00:00\n2026-02-30\n10:30\n1969-01-01\n2026-01-01\n").bad) == 4


def test_rows_are_in_time_order_and_ties_in_the_files(read):
    rows = read("time,amount\n9,1\n0,2\n9,3\n4,4\n")
    assert rows["transaction_id"] == ["row-2", "row-4", "row-1", "row-3"]
    assert rows.dataset.frame["amount"].to_list() == rows["amount"] == [2, 4, 1, 3]


def test_a_file_with_no_times_gets_a_fixed_start_and_step(read):
    assert read("amount\n1\n2\n")["time"] == [micros("2026-01-01 00:00:00"), micros("2026-01-01 00:00:01")]
