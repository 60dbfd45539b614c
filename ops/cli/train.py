from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from ops.cli.command import Positional
from ops.cli.learning import Learns, fitting
from schemas.column_map import ColumnMap
from schemas.costs import Costs
from schemas.refusal import Refusal

if TYPE_CHECKING:
    from model_build.examples import Examples, LeftOut

KindName = Literal["tree", "lasso", "network", "logistic", "boosting", "svm", "forest", "knn"]


class Command(Learns):
    """Compare models by cross-validated profit, test the winner, refit it on all rows and export it."""

    data: Positional[Path] = Field(description="Labelled transactions, or an archive")
    out: Path = Field(title="MODEL", description="Where to write the ONNX model")
    kind: KindName | None = Field(None, description="Fit this kind only")
    resample: Literal["none", "under", "smote"] = Field(
        "none", description="Make the classes equal in the rows that are fitted on"
    )

    def execute(self) -> None:
        from model_build.files.output import check_output, whole
        from model_build.kinds.catalogue import KINDS
        from model_build.training import train
        from ops.findings.data import data_section
        from ops.findings.printout import print_sections
        from ops.findings.training import comparison_section, evaluation_with_importance, test_section
        from ops.html.page import write_page
        from ops.terminal import notes

        archived = (self.data / "archive.json", *self.data.rglob("*.parquet"))
        inputs = (self.data, *archived, self.labels, self.costs, self.columns)
        check_output(self.out, *inputs)
        check_output(self.report, self.out, *inputs)
        costs, examples, left_out = self._from_archive() if self.data.is_dir() else self._from_file()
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

    def _from_file(self) -> tuple[Costs, "Examples", "LeftOut"]:
        from model_build.dataset import Dataset
        from model_build.examples import examples_of

        costs = Costs.load(self.costs)
        dataset = Dataset.read(self.data, ColumnMap.load(self.columns), costs, self.labels)
        return costs, *examples_of(dataset, self.features, self.skip_bad_rows)

    def _from_archive(self) -> tuple[Costs, "Examples", "LeftOut"]:
        from model_build.archive.examples import examples_in
        from model_build.archive.folder import Archive

        archive = Archive(self.data)
        if self.labels:
            raise Refusal(
                f"an archive has its own labels; add more with `fraudgate reconcile {self.data} FILE`"
            )
        books = archive.catalogue.latest_costs
        costs = Costs.load(self.costs) if self.costs else books
        if costs.currency != books.currency:
            raise Refusal(
                f"the archive is in {books.currency}, but the costs are in {costs.currency}; fix --costs"
            )
        return costs, *examples_in(archive, self.features)
