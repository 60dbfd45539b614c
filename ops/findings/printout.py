"""A page's sections in the terminal, without their charts."""

from collections.abc import Iterable

from ops.html.page import Prose, Section, Table
from ops.printout import table
from ops.terminal import results


def print_sections(sections: Iterable[Section]) -> None:
    for section in sections:
        results.print(section.heading, style="bold")
        for block in section.blocks:
            if isinstance(block, Prose):
                results.print(block.text)
            elif isinstance(block, Table):
                rows = table(*block.header)
                for row in block.rows:
                    rows.add_row(*row)
                results.print(rows)
        if not isinstance([each for each in section.blocks if isinstance(each, Prose | Table)][-1], Table):
            results.print()  # a table brings its own margin
