"""Excel workbooks."""

import logging
from io import BytesIO
from zipfile import BadZipFile, ZipFile

import fastexcel
import polars as pl

from model_build.files.table import (
    TOP_ROWS,
    Known,
    Table,
    check_size,
    check_width,
    count_known,
    find_header,
    from_grid,
    no_problems,
)
from schemas.refusal import Refusal

# It would tell the user of each empty column that it "could not determine dtype".
logging.getLogger("fastexcel").addHandler(logging.NullHandler())


def read_workbook(content: bytes, known: Known) -> Table:
    """The sheet whose header has the most names that we know. It must be the only one with so many."""
    try:
        if content.startswith(b"PK"):
            check_size(sum(part.file_size for part in ZipFile(BytesIO(content)).infolist()))
        book = fastexcel.read_excel(content)
        headers = {sheet: found for sheet in book.sheet_names if (found := _header(book, sheet, known))}
        if not headers:
            raise Refusal("it is empty")
        merits = {sheet: count_known(names, known) for sheet, (_, names) in headers.items()}
        sheet, *rivals = [sheet for sheet, merit in merits.items() if merit == max(merits.values())]
        if rivals:
            raise Refusal(
                f"sheets {sheet!r} and {rivals[0]!r} may both be the data; save one in a file of its own"
            )
        header, names = headers[sheet]
        cells = book.load_sheet(
            sheet, header_row=None, skip_rows=header + 1, schema_sample_rows=None
        ).to_polars()
    except (fastexcel.FastExcelError, BadZipFile):
        raise Refusal(
            "it is an archive, or a damaged or locked workbook; unpack it, or save it again"
        ) from None
    line = pl.int_range(len(cells), eager=True) + header + 2
    return from_grid(names, cells.get_columns(), line, no_problems(len(cells)))


def _header(book: fastexcel.ExcelReader, sheet: str, known: Known) -> tuple[int, list[str]] | None:
    top = book.load_sheet(sheet, header_row=None, skip_rows=0, n_rows=TOP_ROWS, dtypes="string")
    if top.visible != "visible" or not top.width:
        return None
    check_width(top.width)
    rows = top.to_polars().fill_null("").rows()
    header = find_header(rows, known)
    return header, list(rows[header])
