from pathlib import Path

from pydantic import Field

from ops.cli.command import AsJson, Positional, ReadsInput


class Command(ReadsInput):
    """Decide a file of transactions as the worker would, with no broker, and print the books."""

    data: Positional[Path] = Field(description="CSV, TSV or JSON Lines (plain or gzip), Parquet or xlsx")
    model: Path = Field(title="MODEL.onnx", description="A model from `train` or `import`")
    labels: Path | None = Field(
        None, title="FILE", description="Labels by transaction_id, if DATA lacks them"
    )
    json_: AsJson = Field(False, description="Print the books as JSON")
    decisions: Path | None = Field(
        None, title="OUT.csv", description="Write each row's probability and decision"
    )
    report: Path | None = Field(None, title="FILE.html", description="Write a page with charts")

    def execute(self) -> None:
        from model_build.backtest import backtest
        from model_build.dataset import Dataset
        from model_build.files.output import check_output
        from ops.backtest_printout import print_backtest, print_notes
        from ops.printout import print_report
        from ops.terminal import progress
        from schemas.column_map import ColumnMap
        from schemas.costs import Costs
        from stream.core.model import Model

        inputs = (self.data, self.model, self.labels, self.costs, self.columns)
        check_output(self.decisions, *inputs)
        check_output(self.report, self.decisions, *inputs)
        costs, model = Costs.load(self.costs), Model.load(self.model)
        dataset = Dataset.read(self.data, ColumnMap.load(self.columns), costs, self.labels)
        dataset.require(model.features)
        with progress("Deciding") as advance:
            result = backtest(dataset, model, costs, advance)
        print_notes(result)
        if self.decisions:
            result.write_decisions(self.decisions)
        title = f"Backtest of {model.name} on {self.data.name}"
        if self.report:
            from ops.html.backtest import backtest_sections
            from ops.html.page import write_page

            write_page(self.report, title, backtest_sections(result, model))
        if self.json_:
            print_report(result.report, title, as_json=True)
        else:
            print_backtest(result, title)
