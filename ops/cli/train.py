from pathlib import Path
from typing import Literal

from pydantic import Field

from ops.cli.command import Positional
from ops.cli.learning import Learns, fitting

KindName = Literal["tree", "lasso", "network", "logistic", "boosting", "svm", "forest", "knn"]


class Command(Learns):
    """Compare models by cross-validated profit, test the winner, refit it on all rows and export it."""

    data: Positional[Path] = Field(description="Labelled transactions")
    out: Path = Field(title="MODEL", description="Where to write the ONNX model")
    kind: KindName | None = Field(None, description="Fit this kind only")
    resample: Literal["none", "under", "smote"] = Field(
        "none", description="Make the classes equal in the rows that are fitted on"
    )

    def execute(self) -> None:
        from model_build.dataset import Dataset
        from model_build.examples import examples_of
        from model_build.files.output import check_output, whole
        from model_build.kinds.catalogue import KINDS
        from model_build.training import train
        from ops.findings.data import data_section
        from ops.findings.printout import print_sections
        from ops.findings.training import comparison_section, evaluation_with_importance, test_section
        from ops.html.page import write_page
        from ops.terminal import notes
        from schemas.column_map import ColumnMap
        from schemas.costs import Costs

        inputs = (self.data, self.labels, self.costs, self.columns)
        check_output(self.out, *inputs)
        check_output(self.report, self.out, *inputs)
        costs = Costs.load(self.costs)
        dataset = Dataset.read(self.data, ColumnMap.load(self.columns), costs, self.labels)
        examples, left_out = examples_of(dataset, self.features, self.skip_bad_rows)
        del dataset  # as large as the examples, and no longer needed
        with fitting("Training") as advance:
            kinds = [self.kind] if self.kind else list(KINDS)
            trained = train(examples, costs, kinds, self.resample, self.seed, advance)
        with whole(self.out) as draft:
            draft.write_bytes(trained.onnx)
        notes.print(f"Wrote {self.out}")
        data, comparison = data_section(examples, left_out), comparison_section(trained, examples)
        if self.report:
            sections = [*evaluation_with_importance(trained), comparison, data]
            write_page(self.report, f"Training on {self.data.name}", sections)
            notes.print(f"Wrote {self.report}")
        print_sections([data, comparison, test_section(trained)])
