from pathlib import Path

from pydantic import Field

from ops.cli.command import BaseCommand, Positional


class Command(BaseCommand):
    """Write synthetic transactions: the papers' kind, 8.7% fraud by a fixed rule, or raw payments."""

    out: Positional[Path] = Field(description="File to write: .csv, .csv.gz, .tsv, .parquet or .jsonl")
    rows: int = Field(100_000, ge=1, le=50_000_000, title="N", description="How many transactions")
    seed: int = Field(0, ge=0, title="S", description="The same seed gives the same rows")
    raw: bool = Field(False, description="Simulate cards, merchants and places, with about 1% fraud")

    def execute(self) -> None:
        from model_build.files.output import check_output
        from model_build.generate import paper_like, write
        from model_build.simulation import raw_payments
        from ops.terminal import notes

        check_output(self.out)
        frame = (raw_payments if self.raw else paper_like)(self.rows, self.seed)
        write(frame, self.out)
        notes.print(
            f"Wrote {self.rows:,} transactions, {frame['fraud'].sum():,} of them fraud, to {self.out}"
        )
