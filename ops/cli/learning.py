"""The settings that `train` and `study` share."""

from pathlib import Path

from pydantic import Field

from ops.cli.command import CommaList, ReadsInput


class Learns(ReadsInput):
    features: CommaList = Field(
        [],
        title="A,B",
        description="Columns to learn from, in place of the known ones; * and ? are wildcards",
    )
    labels: Path | None = Field(None, title="FILE", description="The labels, if DATA has none")
    seed: int = Field(0, ge=0, lt=2**32, description="The same seed gives the same result")
    skip_bad_rows: bool = Field(False, description="Leave out bad rows, where the default is to stop")
    report: Path | None = Field(None, title="FILE", description="Also write a self-contained HTML report")
