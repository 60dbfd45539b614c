import numpy as np
import pytest

from schemas.refusal import Refusal

DATA = "transaction_id,card_id,fraud\n1,a,\n1,b,\n2,a,0\n3,a,1\n"


def test_labels_join_on_id_and_card_and_outrank_the_files_own(read):
    rows = read(DATA, labels="transaction_id,card_id,fraud\n1,b,yes\n2,,yes\n9,a,no\n3,z,no\n")
    np.testing.assert_equal(rows["fraud"], [np.nan, 1, 1, 1])
    strays, unlabelled = rows.dataset.notes
    assert strays.endswith("2 of 4 labels match no transaction; the first is on line 4")
    assert unlabelled.endswith("1 of 4 transactions have no label")


def test_the_latest_label_counts_and_else_the_last(read):
    assert (
        read(DATA, labels="transaction_id,fraud,labeled_at\n2,1,2026-02-01\n2,0,2026-01-01\n")["fraud"][2]
        == 1
    )
    assert read(DATA, labels="transaction_id,fraud\n3,1\n3,0\n")["fraud"][3] == 0


def test_one_column_map_serves_both_files(read):
    rows = read("ref,amount\n1,5\n", labels="ref,cb\n1,1\n", columns={"transaction_id": "ref", "fraud": "cb"})
    assert (rows["fraud"], rows.dataset.notes) == ([1], [])


@pytest.mark.parametrize(
    ("data", "labels", "cause"),
    [
        (DATA, "transaction_id,fraud\n1,1\n", "two cards"),
        (DATA, "transaction_id,fraud\n7,1\n", "no label in"),
        (DATA, "transaction_id,fraud\n2,1\n3,perhaps\n", "line 3, column fraud"),
        (DATA, "transaction_id\n2\n", "no column fraud"),
        ("amount\n1\n", "transaction_id,fraud\n1,1\n", "no column transaction_id"),
    ],
)
def test_labels_that_cannot_be_matched_are_refused(read, data, labels, cause):
    with pytest.raises(Refusal, match=cause):
        read(data, labels=labels)
