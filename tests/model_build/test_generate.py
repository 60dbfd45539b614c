import pytest

from model_build.dataset import Dataset
from model_build.generate import paper_like, write
from schemas.column_map import ColumnMap
from schemas.costs import Costs
from schemas.refusal import Refusal
from schemas.transaction import PAPER_FLAGS, PAPER_NUMBERS


def test_rows_have_the_papers_columns_and_fraud_rate():
    frame = paper_like(200_000, seed=0)
    assert frame.columns == [*PAPER_NUMBERS, *PAPER_FLAGS, "fraud"]
    assert frame["fraud"].mean() == pytest.approx(0.0874, abs=0.003)


def test_the_seed_alone_decides_the_rows():
    assert paper_like(50, 1).equals(paper_like(50, 1))
    assert not paper_like(50, 1).equals(paper_like(50, 2))


@pytest.mark.parametrize("name", ["a.csv", "a.CSV.GZ", "a.tsv", "a.parquet", "a.jsonl"])
def test_what_is_written_reads_back_exactly(tmp_path, name):
    write(paper_like(50, 0), tmp_path / name)
    assert Dataset.read(tmp_path / name, ColumnMap(), Costs()).frame.rows() == paper_like(50, 0).rows()


def test_an_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(Refusal, match=r"\.parquet"):
        write(paper_like(5, 0), tmp_path / "a.doc")
