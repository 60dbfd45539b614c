"""What `train` and `study` share."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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


@contextmanager
def fitting(title: str) -> Iterator[Callable[[int, int], None]]:
    """A progress bar under which Ctrl-C ends the process at once, so nothing may be written there."""
    from ops.terminal import progress

    try:
        with progress(title) as advance:
            yield advance
    except KeyboardInterrupt:
        os._exit(130)  # a fit cannot be interrupted, and an ordinary exit would wait for its thread
