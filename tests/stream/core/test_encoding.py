import json
from datetime import UTC, datetime, timedelta

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from stream.core.batch import NO_TIME, Batch, absent, objects
from stream.core.encoding import cells, constant, encode_as, encode_rows, nested, whole_numbers

TEXTS = st.text(min_size=1) | st.sampled_from([",", "\n", '":"', "null", "\\", "\0", "a,b\nc"])
NUMBERS = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-2, 70).map(float)
TIMES = st.integers(0, 4 * 10**15) | st.integers(0, 4 * 10**9).map(lambda seconds: seconds * 10**6)
CELLS = {
    "note": TEXTS,
    "name": TEXTS,
    "time": TIMES,
    "amount": NUMBERS,
    "count": NUMBERS,
    "fraud": st.booleans(),
    "until": TIMES,
}
ROWS = st.lists(st.fixed_dictionaries({name: st.none() | cell for name, cell in CELLS.items()}))


class Message(BaseModel):
    note: str | None = None
    name: str | None
    time: datetime | None
    fraud: bool | None
    inner: dict
    kind: str
    until: datetime | None = None
    never: str | None = None


def column(rows, name):
    values = [row[name] for row in rows]
    if CELLS[name] is TIMES:
        return np.array([NO_TIME if value is None else value for value in values], np.int64)
    return objects(values) if CELLS[name] is TEXTS else np.array(values, float)


def plainly(row):
    def written(micros):
        time = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=micros)
        return time.isoformat().replace("+00:00", "Z")

    row = row | {name: written(row[name]) for name in ("time", "until") if row[name] is not None}
    message = {name: row[name] for name in ("name", "time", "fraud")}
    message |= {"inner": {'an "amount"': row["amount"], "count": row["count"]}, "kind": "a,\nb"}
    return message | {name: row[name] for name in ("note", "until") if row[name] is not None}


@given(ROWS, st.randoms())
def test_each_message_reads_back_as_its_row(rows, random):
    batch = Batch({name: column(rows, name) for name in CELLS})
    inner = nested({'an "amount"': cells(batch["amount"]), "count": whole_numbers(batch["count"])})
    made, order = {"inner": inner, "kind": constant("a,\nb")}, random.sample(range(len(rows)), len(rows))

    messages = encode_as(Message, batch, made, np.array(order, int)).to_pylist()

    assert list(map(json.loads, messages)) == [plainly(rows[row]) for row in order]


@given(st.lists(st.recursive(st.none() | TEXTS | NUMBERS, st.lists, max_leaves=4)))
def test_cells_of_any_kind_are_written_as_they_are(column):
    messages = encode_rows({"a": column, "b": column[::-1]}).to_pylist()
    rows = zip(column, reversed(column), strict=True)
    assert list(map(json.loads, messages)) == [{"a": a, "b": b} for a, b in rows]


def test_absent_texts_are_found_in_a_view_too():
    assert absent(objects(["a", "b", None, "c", "d"])[::-2]).tolist() == [False, True, False]
