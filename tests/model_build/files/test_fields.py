import json

import numpy as np
import polars as pl
import pytest

from schemas.manifest import Feature
from schemas.refusal import Refusal

X = [Feature(name="x")]


def test_ids_and_postcodes_stay_unchanged_text(read):
    rows = read("transaction_id,area,zip\n1234567890123456789,02134,10001\n,10001,10002\n007,,\n")
    assert rows["transaction_id"] == ["1234567890123456789", "row-2", "007"]
    assert rows.dataset.frame.select("area", "zip").row(0) == ("02134", "10001")


def test_an_id_that_a_spreadsheet_rounded_is_a_bad_row(read):
    assert "lost digits" in read("card_id,amount\n4.11111E+15,1\n").bad[0]
    assert "lost digits" in read(pl.DataFrame({"card_id": [4111111111111111111.0]}).write_parquet).bad[0]


def test_the_frame_tells_numbers_from_flags_from_categories(read):
    frame = read("a,b,c,d\n1.5,yes,shop,5411\noops,no,fuel,NA\n2,,fuel,5812.0\n").dataset.frame
    assert frame.dtypes == [pl.Float64, pl.Boolean, pl.String, pl.Int64]


def test_a_category_keeps_its_spelling_whatever_it_looks_like(read):
    features = [Feature(name=name, kind="category", gaps=True) for name in "abc"]
    rows = read("a,b,c\nY,5411,NA\nN,,US\n", features)
    assert (rows["a"], rows["b"], rows["c"]) == (["Y", "N"], ["5411", None], ["NA", "US"])


def test_a_blank_is_a_gap_only_where_the_model_allows_one(read):
    text = "x,fraud\n,0\nNA,0\nabout 3,0\ninf,0\n1e39,0\n2,\n2,0\n"
    rows = read(text, [Feature(name="x", gaps=True)])
    np.testing.assert_equal(rows["x"], [np.nan, np.nan, 2, 2])
    assert [each.split(":")[0] for each in rows.bad] == [f"line {n}, column x" for n in (4, 5, 6)]
    assert read(text, X).bad[0] == "line 2, column x: missing"


def test_cells_are_what_json_can_carry(read):
    dataset = read("x,time,amount\ninf,2026-01-01 00:00:00.25,NaN\n1,soon,2\n").dataset
    (_, cells), *_ = dataset.cells(["x", "amount", "absent"])
    assert json.loads(json.dumps(cells, allow_nan=False)) == {
        "transaction_id": ["row-1", "row-2"],
        "time": ["2026-01-01T00:00:00.250000Z", "soon"],
        "x": ["inf", 1],
        "amount": [None, 2],
    }


def test_a_blank_time_amount_or_currency_is_not_filled_in(read):
    rows = read(
        "When,Sum,currency\n,1,USD\n5,,USD\n5,1,\n5,1,EUR\n",
        columns={"time": "When", "amount": "Sum"},
        rates={"EUR": 2},
    )
    assert rows["@worth"] == [2]
    assert [each.split(":")[0] for each in rows.bad] == [
        "line 2, column When",
        "line 3, column Sum",
        "line 4, column currency",
    ]


def test_minor_units_follow_the_currency(read):
    text = "amount,currency\n500,USD\n500,jpy\n500,KWD\n500,ZZZ\n5_00,USD\n"
    rows = read(text, minor_units=True, rates={"JPY": 0.01, "KWD": 3, "ZZZ": 1})
    assert (rows["amount"], rows["@worth"]) == ([5, 500, 0.5], [5, 5, 1.5])
    assert len(rows.bad) == 2


@pytest.mark.parametrize(
    ("text", "amounts"),
    [
        ("amount;x\n1,234;1\n2,5;1\n", [1.234, 2.5]),
        ("amount;x\n1.234;1\n2,5;1\n", [1234, 2.5]),
        ("amount;x\n1,234;0,5\n2;1\n", [1.234, 2]),
        ('amount,x\n"1,234",0.5\n2,1\n', [1234, 2]),
        ("amount;x\n1\N{NO-BREAK SPACE}234,5;1\n\N{MINUS SIGN}2;1\n", [1234.5, -2]),
        ("amount;x\n1'234.50;1\n1.234;1\n", [1234.5, 1.234]),
    ],
)
def test_the_decimal_mark_is_the_one_that_the_file_shows(read, text, amounts):
    assert read(text)["amount"] == amounts


@pytest.mark.parametrize("text", ["amount;x\n1,234;1\n", "amount;x\n1.234;0,5\n"])
def test_a_number_that_reads_two_ways_is_refused(read, text):
    with pytest.raises(Refusal, match=r"column amount: 1.234 may have decimals or thousands"):
        read(text)


def test_weights_and_current_decisions_go_along(read):
    rows = read("sample_weight,current_decision\n2.5,Decline\n1,approve\n1,1\n1,\n0,1\ninf,1\n,1\n1,maybe\n")
    assert rows["@weight"] == [2.5, 1, 1, 1]
    np.testing.assert_equal(rows["@current"], [1, 0, 1, np.nan])
    assert len(rows.bad) == 4


def test_the_map_outranks_a_column_with_our_name(read):
    rows = read("amount,Amount,net\n1,2,3\n", columns={"amount": "net"})
    assert rows["amount"] == [3]


def test_a_feature_binds_in_another_case(read):
    assert read("X,Time\n1,7\n", [*X, Feature(name="Time")]).good["Time"] == [7]


@pytest.mark.parametrize(
    ("columns", "features", "cause"),
    [
        ({"amount": "amnt"}, [], "no column amnt, which the column map names; is it amt"),
        ({"amuont": "amt"}, [], "did you mean amount"),
        ({}, X, "no column x, which the model needs"),
    ],
)
def test_a_column_that_is_lacking_is_one_refusal(read, columns, features, cause):
    with pytest.raises(Refusal, match=cause):
        read("amt,fraud\n1,0\n", features, columns=columns)
