from pathlib import Path

from pydantic import Field

from ops.cli.command import CommaList, Positional, ReadsInput


class Command(ReadsInput):
    """Adopt an ONNX classifier from scikit-learn, XGBoost or LightGBM, if it agrees with its original."""

    file: Positional[Path] = Field(description="The ONNX file")
    features: CommaList = Field(title="A,B", description="The model's inputs, in its order")
    fraud_class: str = Field(title="C", description="The class that means fraud, such as 1")
    check: Path = Field(title="ROWS", description="Rows with the features, and the original's `probability`")
    out: Path = Field(title="MODEL", description="Where to write the model")
    calibrate: Path | None = Field(
        None,
        title="DATA",
        description="Calibrate on these labelled transactions, which it was not trained on",
    )

    def execute(self) -> None:
        from model_build.adoption import adopt
        from model_build.dataset import Dataset
        from model_build.files.output import check_output, whole
        from ops.findings.adoption import adoption_section
        from ops.findings.printout import print_sections
        from ops.terminal import notes
        from schemas.column_map import ColumnMap
        from schemas.costs import Costs

        check_output(self.out, self.file, self.check, self.calibrate, self.costs, self.columns)
        costs, columns = Costs.load(self.costs), ColumnMap.load(self.columns)

        def read(path: Path, wanted: set[str]) -> Dataset:
            """One map serves two files, and neither need have the other's columns."""
            own = {ours: theirs for ours, theirs in columns.columns.items() if ours in wanted}
            return Dataset.read(path, columns.model_copy(update={"columns": own}), costs)

        columns.check_names([*self.features, "probability"])
        check = read(self.check, {*self.features, "currency", "probability"})
        labelled = read(self.calibrate, {*columns.columns} - {"probability"}) if self.calibrate else None
        adopted = adopt(self.file, self.features, self.fraud_class, check, costs, labelled)
        with whole(self.out) as draft:
            draft.write_bytes(adopted.onnx)
        print_sections([adoption_section(adopted)])
        notes.print(f"Wrote {self.out}")
