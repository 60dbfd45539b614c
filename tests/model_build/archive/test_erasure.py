import polars as pl

from model_build.archive.erasure import erase, without_erased
from model_build.archive.folder import DECISIONS
from tests.stream.core.desk import MODEL, Desk, label, payment


def test_an_erasure_takes_one_cards_earlier_rows_and_no_others(archive_of):
    desk = Desk().feed(payment("a", card_id="gone"), payment("b", card_id="kept"), payment("cardless"))
    archive = archive_of(desk.feed(label("a", card_id="gone")), MODEL)
    (part,) = archive.parts(DECISIONS)
    before = archive.read(part)
    assert erase(archive, {"gone": 1}) == {"decisions": 1, "labels": 1}
    assert archive.read(part)["transaction_id"].to_list() == ["b", "cardless"]
    assert without_erased(before, archive.catalogue).equals(archive.read(part))
    later = before.with_columns(pl.col("recorded_at") + pl.duration(microseconds=1))
    assert without_erased(later, archive.catalogue).equals(later)
