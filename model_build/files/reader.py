"""Opens a file in whichever format it has."""

import gzip
import io
import zlib
from pathlib import Path

import polars as pl

from model_build.files.delimited import read_delimited
from model_build.files.json_lines import read_json_lines
from model_build.files.table import Known, Table, check_size, check_width, no_problems
from schemas.refusal import Refusal

_BLOCK = 1 << 20
_LONGEST_LINE = 16 << 20
_GZIP, _PARQUET, _WORKBOOKS = b"\x1f\x8b", b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(path: Path, known: Known) -> Table:
    """Raises `Refusal` if the file as a whole is unreadable, or has no rows."""
    try:
        check_size(path.stat().st_size)
        with path.open("rb") as file:
            table = _read(file, known, named_json=bool({".jsonl", ".ndjson"} & set(path.suffixes)))
        if table.cells.is_empty():
            raise Refusal("it has no rows")
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise Refusal(f"cannot read {path}: its gzip data is damaged or cut short") from None
    except OSError as error:
        raise Refusal(f"cannot read {path}: {error.strerror or error}") from None
    except UnicodeDecodeError:
        raise Refusal(f"cannot read {path}: it is not UTF-8 text; save it as CSV UTF-8") from None
    except Refusal as refusal:
        raise Refusal(f"cannot read {path}: {refusal}") from None
    return table


def _read(file: io.BufferedReader, known: Known, named_json: bool) -> Table:
    start = file.peek(4)
    if start.startswith(_PARQUET):
        return _read_parquet(file.read())
    if start.startswith(_WORKBOOKS):
        from model_build.files.workbook import read_workbook

        return read_workbook(file.read(), known)
    unpacked = gzip.GzipFile(fileobj=file) if start.startswith(_GZIP) else file
    with io.TextIOWrapper(unpacked, "utf-8-sig") as text:
        lines = _lines(text)
    first = next((line.strip() for line in lines if line.strip()), None)
    if first is None:
        raise Refusal("it is empty")
    is_json = named_json or first == "[" or first.startswith(("{", "[{"))
    return read_json_lines(lines) if is_json else read_delimited(lines, known)


def _lines(text: io.TextIOBase) -> pl.Series:
    blocks, size = [pl.Series(dtype=pl.String)], 0
    while block := text.read(_BLOCK):
        rest = text.readline(_LONGEST_LINE)
        if len(rest) == _LONGEST_LINE:
            raise Refusal("it has a line of over 16 MiB")
        check_size(size := size + len(block) + len(rest))
        blocks.append(pl.Series([(block + rest).removesuffix("\n")]).str.split("\n").explode())
    return pl.concat(blocks)


def _read_parquet(content: bytes) -> Table:
    try:
        cells = pl.read_parquet(content)
        while structs := [name for name, kind in cells.schema.items() if kind == pl.Struct]:
            cells = cells.unnest(structs, separator=".")
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise Refusal("its Parquet data is damaged or cut short") from None
    check_width(cells.width)
    rows = len(cells)
    return Table(cells, pl.int_range(1, rows + 1, eager=True), no_problems(rows))
