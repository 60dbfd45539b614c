"""What every format is read into, and how a header is told from the rows around it."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import polars as pl

from schemas.refusal import Refusal

MAX_BYTES = 4 << 30
MAX_COLUMNS = 2000
TOP_ROWS = 30  # a title or an export's details may come before the header, within these

Known = Mapping[str, str]  # from the `fold` of a name that a header may hold, to the field that it stands for


class Table(NamedTuple):
    """A file's cells, under its own names and in its own order."""

    cells: pl.DataFrame
    line: pl.Series  # of each row, from 1
    problem: pl.Series  # why a row as a whole is unreadable, or null


def no_problems(rows: int) -> pl.Series:
    return pl.Series(dtype=pl.String).clear(rows)


def fold(name: str) -> str:
    """What `card_id`, `Card ID` and `cardId` have in common."""
    return re.sub(r"[\s_-]+", "", name).casefold()


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise Refusal(f"it holds over {MAX_BYTES >> 30} GiB; split it by date")


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise Refusal(f"it has over {MAX_COLUMNS:,} columns; export only those that you need")


def find_header(rows: Sequence[Sequence[str]], known: Known) -> int:
    """The row with the most names that we know; failing that, the first that is too full to be a title."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    merits = [
        (count_known(row, known), 2 * cells > max(filled)) for row, cells in zip(rows, filled, strict=True)
    ]
    return merits.index(max(merits))


def count_known(row: Sequence[str], known: Known) -> int:
    return len(known.keys() & map(fold, row))


def from_grid(
    names: Sequence[str], columns: Sequence[pl.Series], line: pl.Series, problem: pl.Series
) -> Table:
    """From a spreadsheet's rows. Empty ones go, as do columns with no name, such as a data frame's index."""
    named: dict[str, pl.Series] = {}
    for name, column in zip(map(str.strip, names), columns, strict=False):
        if name and named.setdefault(name, column) is not column and not named[name].equals(column):
            places = [str(place) for place, other in enumerate(names, 1) if other.strip() == name]
            raise Refusal(f"columns {' and '.join(places)} have the same name; is the header missing?")
    cells = pl.DataFrame(named)
    if cells.is_empty():
        return Table(cells, line, problem)
    if len(empty := _empty_among(problem.is_null().arg_true(), cells)):
        keep = pl.repeat(True, len(cells), eager=True).scatter(empty, False)
        cells, line, problem = cells.filter(keep), line.filter(keep), problem.filter(keep)
    if len(cells) and _is_total(cells.row(-1)):
        problem = problem.scatter(len(cells) - 1, "is a row of totals, not a transaction")
    return Table(cells, line, problem)


def _empty_among(rows: pl.Series, cells: pl.DataFrame) -> pl.Series:
    for column in cells:
        left = column.gather(rows)
        rows = rows.filter(
            left.str.strip_chars().fill_null("") == "" if left.dtype == pl.String else left.is_null()
        )
    return rows


def _is_total(row: Sequence[object]) -> bool:
    first = next((cell for cell in row if cell), "")
    return bool(re.fullmatch(r"\s*((grand )?totals?|sum):?\s*", str(first), re.IGNORECASE))
