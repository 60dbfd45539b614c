import re

import pytest

from model_build.generate import paper_like
from ops.cli import main
from tests.model_build.payments import payments


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    paper_like(3000, 0).write_csv("paper.csv")


def test_the_profit_study_tests_on_half_fraud_and_shows_the_papers_figures_beside_ours(tmp_path, capsys):
    assert main(["study", "profit", "paper.csv", "--report", "r.html"]) == 0
    printed = capsys.readouterr().out
    tested = int(re.search(r"to fit and (\d+) to test", printed)[1])
    approving = int(re.search(r"Approving everything +(-[\d,]+) +-20,000", printed)[1].replace(",", ""))
    assert approving == pytest.approx(tested * (16 - 56) / 2, abs=36)
    assert 50 < float(re.search(r"forest saves +([\d.]+)% +64.35%", printed)[1]) < 67
    assert printed.count("─\N{NO-BREAK SPACE}") == 16  # the branches of nine leaves
    assert "<svg" in (tmp_path / "r.html").read_text()


def test_the_papers_figures_stand_only_beside_its_own_features(tmp_path, capsys):
    assert main(["study", "features", "paper.csv", "--report", "r.html"]) == 0
    assert re.search(r"Accuracy +[\d.]+% +99.81%", capsys.readouterr().out)
    assert (tmp_path / "r.html").read_text().count("<svg") == 2
    payments().write_csv("other.csv")
    assert main(["study", "features", "other.csv", "--features", "*"]) == 0
    assert "Paper" not in capsys.readouterr().out


def test_the_help_says_where_to_get_the_data(capsys):
    with pytest.raises(SystemExit):
        main(["study", "--help"])
    assert "openml:45955" in capsys.readouterr().out
