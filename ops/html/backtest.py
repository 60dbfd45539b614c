"""The page that `backtest --report` writes."""

from model_build.backtest import Backtest
from model_build.curves import importance
from ops.html.evaluation import evaluation_sections
from ops.html.page import Prose, Section, Table
from stream.core.model import Model


def backtest_sections(backtest: Backtest, model: Model) -> list[Section]:
    if not backtest.report.transactions:
        return [_data(backtest)]
    evaluation, losses = backtest.evaluation, None
    if evaluation.labelled.any():
        each = importance(evaluation, backtest.decided["@matrix"], model.probabilities)
        losses = {feature.name: loss for feature, loss in zip(model.features, each, strict=True)}
    return [*evaluation_sections(evaluation, losses), _data(backtest)]


def _data(backtest: Backtest) -> Section:
    report = backtest.report
    counts = {
        "Alerts": report.alerts,
        "Permits": report.permits - report.refunds,
        "Refunds": report.refunds,
        "Duplicates": report.duplicates,
        "Bad rows": report.dead_letters,
        "All rows": len(backtest.dataset),
    }
    notes = [*backtest.dataset.notes, *(f"Bad row on {row}." for row in backtest.first_bad_rows)]
    notes.append("A model looks better than it is on rows that it was trained on.")
    table = Table(["Ended as", "Rows"], [[name, f"{count:,}"] for name, count in counts.items()])
    return Section("The data", [table, *map(Prose, notes)])
