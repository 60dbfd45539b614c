from pathlib import Path
from typing import Literal

from pydantic import Field

from ops.cli.command import CommaList, Positional, ReadsInput

KindName = Literal["tree", "lasso", "logistic", "network", "boosting", "svm", "forest", "knn"]


class Command(ReadsInput):
    """Compare models by cross-validated profit, test the winner, refit it on all rows and export it."""

    data: Positional[Path] = Field(description="Labelled transactions")
    out: Path = Field(title="MODEL", description="Where to write the ONNX model")
    kind: KindName | None = Field(None, description="Fit this kind only")
    features: CommaList = Field(
        [],
        title="A,B",
        description="Columns to learn from, in place of the known ones; * and ? are wildcards",
    )
    labels: Path | None = Field(None, description="File of labels, if DATA has none")
    resample: Literal["none", "under", "smote"] = Field(
        "none", description="Make the classes equal in the rows that are fitted on"
    )
    seed: int = Field(0, ge=0, lt=2**32, description="The same seed gives the same model file")
    skip_bad_rows: bool = Field(False, description="Leave out bad rows, where the default is to stop")

    def execute(self) -> None:
        from model_build.dataset import Dataset
        from model_build.examples import examples_of
        from model_build.files.output import check_output, whole
        from model_build.kinds.catalogue import KINDS
        from model_build.training import train
        from ops.terminal import progress, results
        from ops.training_printout import print_examples, print_training
        from schemas.column_map import ColumnMap
        from schemas.costs import Costs

        check_output(self.out, self.data, self.labels, self.costs, self.columns)
        costs = Costs.load(self.costs)
        dataset = Dataset.read(self.data, ColumnMap.load(self.columns), costs, self.labels)
        examples, left_out = examples_of(dataset, self.features, self.skip_bad_rows)
        del dataset
        print_examples(examples, left_out)
        with progress("Training") as advance:
            kinds = [self.kind] if self.kind else list(KINDS)
            trained = train(examples, costs, kinds, self.resample, self.seed, advance)
        with whole(self.out) as draft:
            draft.write_bytes(trained.onnx)
        print_training(trained, examples)
        results.print(f"Wrote {self.out}, refitted with the test part.", soft_wrap=True)
