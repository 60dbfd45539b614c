import numpy as np
import polars as pl
import pytest
from skl2onnx import to_onnx
from sklearn.linear_model import LogisticRegression

from ops.cli import main
from tests.model_build.payments import payments

IMPORT = "import theirs.onnx --fraud-class 1 --check check.csv --columns map.toml --out m.onnx --features"


@pytest.fixture(autouse=True)
def original(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = payments().drop_nulls().select("risk", Amt="amount", bad="fraud")
    rows = frame.drop("bad").to_numpy().astype(np.float32)
    fitted = LogisticRegression().fit(rows, frame["bad"].to_numpy())
    probability = fitted.predict_proba(rows)[:, 1]
    frame.write_csv("rows.csv")
    frame.drop("bad").with_columns(probability=pl.Series(probability)).write_csv("check.csv")
    (tmp_path / "theirs.onnx").write_bytes(to_onnx(fitted, rows).SerializeToString())
    (tmp_path / "map.toml").write_text('[columns]\namount = "Amt"\nfraud = "bad"\n')
    return probability


def test_a_backtest_of_the_adopted_model_gives_the_originals_probabilities(original):
    assert main([*IMPORT.split(), "risk,amount"]) == 0
    flags = "--model m.onnx --columns map.toml --decisions d.csv"
    assert main(["backtest", "rows.csv", *flags.split()]) == 0
    assert pl.read_csv("d.csv")["probability"].to_numpy() == pytest.approx(original, abs=1e-5)


def test_one_map_serves_the_check_rows_and_the_labelled_ones(capsys):
    assert main([*IMPORT.split(), "risk,amount", "--calibrate", "rows.csv"]) == 0
    assert "Calibrated" in capsys.readouterr().out


def test_a_model_that_disagrees_is_not_written(tmp_path, capsys):
    assert main([*IMPORT.split(), "amount,risk"]) == 1
    assert "decisions flip" in capsys.readouterr().err
    assert not (tmp_path / "m.onnx").exists()
