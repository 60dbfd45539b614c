import polars as pl
import pytest

from model_build.files.output import check_output, spreadsheet_safe, whole
from schemas.refusal import Refusal


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "out"
    path.write_text("old")

    def write_half():
        with whole(path) as draft:
            draft.write_text("half")
            raise OSError(28, "No space left on device")

    with pytest.raises(Refusal, match="No space"):
        write_half()
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_an_input_is_not_overwritten_through_a_link(tmp_path):
    (tmp_path / "data").touch()
    (tmp_path / "link").symlink_to("data")
    with pytest.raises(Refusal, match="would overwrite"):
        check_output(tmp_path / "link", None, tmp_path / "data")


def test_formulas_are_disarmed_and_ordinary_ids_are_not_touched():
    ordinary = ["tx-1", "-17", "007", "a=b", "a@b.c"]
    texts = pl.Series([*ordinary, "=1+1", "@A1", "+x", "-2+3", "a;=1"])
    assert spreadsheet_safe(texts).to_list() == [*ordinary, "'=1+1", "'@A1", "'+x", "'-2+3", "a;'=1"]
