"""Shows a paper's figures only beside a study that they can be compared with."""

from collections.abc import Sequence
from typing import NamedTuple

from ops.html.page import Prose, Section, Table

_OTHER_DATA = "The paper's figures are not shown: they are for its own features and costs, and these differ."


class Paper(NamedTuple):
    comparable: bool

    def says(self, sentence: str) -> str:
        return f" {sentence}" if self.comparable else ""

    def table(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> Table:
        """Each row has one cell more than the header: the published figure, if there is one."""
        if self.comparable and any(row[-1] for row in rows):
            return Table([*header, "Paper"], rows)
        return Table(header, [row[:-1] for row in rows])

    def differences(self, texts: Sequence[str]) -> Section:
        texts = texts if self.comparable else [_OTHER_DATA, *texts]
        return Section("Where this differs from the paper", [*map(Prose, texts)])
