import json
import re

import polars as pl
import pytest

from model_build.kinds.catalogue import KINDS
from ops.cli import main
from tests.model_build.payments import payments


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    payments(500).write_csv("rows.csv")


def test_every_kind_is_compared_and_the_winner_earns_money_on_new_rows(capsys):
    assert main(["train", "rows.csv", "--out", "m.onnx", "--features", "*"]) == 0
    printed = capsys.readouterr().out
    assert re.findall(r"^ (\w+) +-?[\d,]+ +-?[\d,]+ to .* all ", printed, re.MULTILINE) == list(KINDS)
    payments(seed=1).write_csv("new.csv")
    assert main(["backtest", "new.csv", "--model", "m.onnx", "--json"]) == 0
    books = json.loads(capsys.readouterr().out)
    assert books["dead_letters"] == 0
    assert books["profit"] > books["approve_all_profit"] + 10_000


def test_a_team_s_own_file_trains_with_a_map_and_a_file_of_labels(tmp_path, capsys):
    frame = payments().with_row_index("ref").rename({"amount": "Amt", "risk": "<b>risk"})
    frame.drop("fraud").with_columns(current_decision=pl.lit(0)).write_csv("theirs.csv")
    frame.select("ref", bad="fraud").reverse().head(1000).write_csv("labels.csv")
    (tmp_path / "map.toml").write_text('[columns]\namount = "Amt"\nfraud = "bad"\ntransaction_id = "ref"\n')
    flags = "--kind tree --columns map.toml --labels labels.csv --features amount,*risk --report r.html"
    assert main(["train", "theirs.csv", "--out", "m.onnx", *flags.split()]) == 0
    assert "200 unlabelled" in capsys.readouterr().out
    page = (tmp_path / "r.html").read_text()
    for text in ("Against current decisions", "Cross-validation", "Feature importance", "&lt;b&gt;risk"):
        assert text in page
    assert "<b>risk" not in page


@pytest.mark.parametrize("flags", ["--out rows.csv", "--out m.onnx --report rows.csv", "--out m --report m"])
def test_no_output_goes_over_another_file_of_the_command(tmp_path, capsys, flags):
    before = (tmp_path / "rows.csv").read_bytes()
    assert main(["train", "rows.csv", *flags.split()]) == 1
    assert "would overwrite" in capsys.readouterr().err
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]
