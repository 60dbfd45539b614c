from pathlib import Path

from pydantic import Field

from ops.cli.command import BaseCommand, Positional


class Command(BaseCommand):
    """Write synthetic transactions like the papers'. A fixed rule labels about 8.7% of them as fraud."""

    out: Positional[Path] = Field(description="File to write: .csv, .csv.gz, .tsv, .parquet or .jsonl")
    rows: int = Field(100_000, ge=1, le=50_000_000, title="N", description="How many transactions")
    seed: int = Field(0, ge=0, title="S", description="The same seed gives the same rows")

    def execute(self) -> None:
        from model_build.files.output import check_output
        from model_build.generate import paper_like, write
        from ops.terminal import notes

        check_output(self.out)
        frame = paper_like(self.rows, self.seed)
        write(frame, self.out)
        notes.print(
            f"Wrote {self.rows:,} transactions, {frame['fraud'].sum():,} of them fraud, to {self.out}"
        )
