from pathlib import Path
from typing import Literal

from pydantic import Field

from ops.cli.command import Positional
from ops.cli.learning import Learns, fitting


class Command(Learns):
    """Run one of the two papers as written, and show its published figures beside ours.

    Both papers use the "Credit Card Fraud" data set of a million rows. Give openml:45955 as DATA to fetch
    it, or download it from kaggle.com/datasets/dhanushnarayananr/credit-card-fraud.
    """

    paper: Positional[Literal["profit", "features"]] = Field(
        description="Six models compared by profit, or the features that matter to a neural network"
    )
    data: Positional[str] = Field(description="Labelled transactions: a file, or openml:NUMBER")

    def execute(self) -> None:
        from model_build.examples import examples_of
        from model_build.files.output import check_output
        from model_build.studies.features import study_features
        from model_build.studies.profit import study_profit
        from model_build.studies.source import read_source
        from ops.findings.data import data_section
        from ops.findings.feature_study import feature_sections
        from ops.findings.printout import print_sections
        from ops.findings.profit_study import profit_sections
        from ops.html.page import write_page
        from ops.terminal import notes
        from schemas.column_map import ColumnMap
        from schemas.costs import Costs

        check_output(self.report, Path(self.data), self.labels, self.costs, self.columns)
        costs = Costs.load(self.costs)
        dataset = read_source(self.data, ColumnMap.load(self.columns), costs, self.labels)
        examples, left_out = examples_of(dataset, self.features, self.skip_bad_rows)
        with fitting("Fitting") as advance:
            if self.paper == "profit":
                found = profit_sections(study_profit(examples, costs, self.seed, advance), costs)
            else:
                found = feature_sections(study_features(examples, self.seed, advance), examples)
        sections = [data_section(examples, left_out), *found]
        if self.report:
            write_page(self.report, f"The {self.paper} study on {Path(self.data).name}", sections)
            notes.print(f"Wrote {self.report}")
        print_sections(sections)
