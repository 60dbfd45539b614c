"""One JSON object a line. Nested objects become columns with dotted names."""

from collections.abc import Iterator
from itertools import chain
from types import NoneType
from typing import Any

import polars as pl
from pydantic_core import from_json, to_json

from model_build.files.table import Table, check_width
from schemas.refusal import Refusal

_CHUNK = 20_000


def read_json_lines(lines: pl.Series) -> Table:
    """Line by line, since polars' reader gives up on a whole file for one broken line."""
    filled = lines.str.contains(r"\S")
    texts = lines.filter(filled)
    if texts[0].lstrip().startswith("[") or texts[0].strip() == "{":
        raise Refusal("it is one JSON document; write one object a line, as `jq -c '.[]'` does")
    chunks, problems = [], []
    for start in range(0, len(texts), _CHUNK):
        records = list(map(_parse, texts.slice(start, _CHUNK).to_list()))
        problems += ["is not a JSON object" if record is None else None for record in records]
        chunks.append(pl.DataFrame(dict(_columns(records, "")), height=len(records)))
    check_width(len({name for chunk in chunks for name in chunk.columns}))
    return Table(
        pl.concat(chunks, how="diagonal"), filled.arg_true() + 1, pl.Series(problems, dtype=pl.String)
    )


def _parse(line: str) -> dict[str, Any] | None:
    try:
        record = from_json(line)
    except ValueError:
        return None
    return record if isinstance(record, dict) else None


def _columns(records: list[Any], prefix: str) -> Iterator[tuple[str, pl.Series]]:
    """As text, like the cells of a CSV file, since one key may hold a number here and a string there."""
    objects = [record if isinstance(record, dict) else {} for record in records]
    keys = dict.fromkeys(chain.from_iterable(objects))
    check_width(len(keys))
    for key in keys:
        cells = [each.get(key) for each in objects]
        types = set(map(type, cells)) - {NoneType}
        if types != {str} and types != {float}:
            texts = [
                cell if cell is None or isinstance(cell, str) else to_json(cell).decode() for cell in cells
            ]
        else:
            texts = cells
        yield prefix + key, pl.Series(texts).cast(pl.String)
        if dict in types:
            yield from _columns(cells, f"{prefix}{key}.")
