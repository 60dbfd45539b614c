import re
from html.parser import HTMLParser

import pytest

from model_build.backtest import backtest
from model_build.dataset import Dataset
from ops.html.backtest import backtest_sections
from ops.html.page import render
from schemas.column_map import ColumnMap
from schemas.costs import Costs
from stream.core.model import Model
from tests.model_build.echo import echo_model

pytestmark = pytest.mark.filterwarnings("error")

NAMES = ("<script>", "$x$", "城市")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.html, self.tags, self.links, self.texts = html, [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.texts.append(data.strip())


@pytest.fixture
def page(tmp_path):
    def page(header, *rows):
        lines = [f"{','.join(NAMES)},{header}", *(f"{p},0,0,{rest}" for p, rest in rows)]
        (tmp_path / "data.csv").write_text("\n".join(lines), encoding="utf-8")
        model = Model(echo_model(*NAMES))
        result = backtest(Dataset.read(tmp_path / "data.csv", ColumnMap(), Costs()), model, Costs())
        return Page(render("<b>title", backtest_sections(result, model)))

    return page


def test_a_report_leads_with_money_loads_nothing_and_keeps_names_as_text(page):
    report = page(
        "time,fraud,current_decision", (1, "2026-01-01,1,0"), (0, "2026-01-09,0,1"), (0, "2026-01-09,0,")
    )
    assert re.findall("<strong>(.*?)</strong>", report.html) == ["+26 USD", "+77 USD", "100.0%"]
    assert report.tags.count("svg") == 6
    assert {*NAMES, "<b>title"} <= set(report.texts)
    assert not {"script", "link", "img"} & set(report.tags)
    assert all(link.startswith("#") for link in report.links)


def test_with_no_labels_the_saving_is_called_a_forecast(page):
    report = page("time", (1, "2026-01-01"), (0, "2026-01-01"))
    assert {"+26 USD", "A forecast, not a measurement", "Alerts a day"} <= set(report.texts)
    assert "Calibration" not in report.texts


@pytest.mark.parametrize(
    "row", [(0, "5,80,0"), (1, "5,80,1"), (1, "5,-80,1")], ids=["genuine", "fraud", "refund"]
)
def test_one_transaction_is_enough_for_a_page(page, row):
    report = page("time,amount,fraud", row)
    assert "Money" in report.texts
    assert not re.search(r"\b(nan|inf)\b", " ".join(report.texts))
