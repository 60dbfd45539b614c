import polars as pl
import pytest

from model_build.studies.exploration import clusters, summaries
from tests.model_build.payments import examples, payments


def test_a_summary_is_of_the_cells_that_are_present(tmp_path):
    frame = payments()
    *_, risk = summaries(examples(frame, tmp_path))
    column, correlation = frame["risk"], frame.drop_nulls().select(pl.corr("risk", "fraud")).item()
    expected = (column.mean(), column.std(ddof=0), column.min(), column.median(), column.max(), correlation)
    assert risk[1:] == pytest.approx(expected, abs=1e-6)


def test_a_cluster_of_fraud_is_named_for_what_sets_it_apart(tmp_path):
    frame = payments().with_columns(risk=pl.col("fraud") * 50)
    found = clusters(examples(frame, tmp_path), 0)
    assert (found[0].marked_by, found[0].mean, found[0].fraud_share) == ("risk", pytest.approx(50), 1)
    assert sum(cluster.rows for cluster in found) == len(frame)
