"""Numbers as people write them: 1,234.5 and 1.234,5 and 1 234,5."""

from typing import Literal

import polars as pl

from schemas.refusal import Refusal

Mark = Literal[".", ","] | None  # the decimal mark, if it is known

_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"  # 1,234 is a thousand times more in London than in Paris
_GROUPS = {".": r"[,'\s]", ",": r"[.'\s]"}
_SAMPLE = 1000


def decimal_mark(cells: pl.DataFrame) -> Mark:
    """The mark that most of a file's first cells show."""
    texts = cells.head(_SAMPLE).select(pl.selectors.string()).get_columns()
    return _vote(pl.concat(texts).str.strip_chars()) if texts else None


def parse_numbers(text: pl.Series, mark_of_file: Mark) -> pl.Series:
    """By the column's own decimal mark, else by the file's. Raises `Refusal` rather than guess."""
    text = text.str.replace("\N{MINUS SIGN}", "-", literal=True)
    mark = _vote(text)
    if mark is None:
        doubtful = text.filter(text.str.contains(_EITHER))
        if doubtful.str.contains({None: ",", ",": r"\.", ".": "^$"}[mark_of_file]).any():
            raise Refusal(
                f"{doubtful[0]} may have decimals or thousands; save it with no thousands separator"
            )
        mark = mark_of_file or "."
    plain = text.str.replace_all(_GROUPS[mark], "").str.replace(",", ".", literal=True)
    return plain.zip_with(text.str.contains(_pattern(mark)), text).cast(pl.Float64, strict=False)


def _pattern(mark: str) -> str:
    whole = rf"\d*|[1-9]\d{{0,2}}(?:{_GROUPS[mark]}\d{{2,3}})*{_GROUPS[mark]}\d{{3}}"
    return rf"^[-+]?(?:{whole})(?:[{mark}]\d+)?(?:[eE][-+]?\d+)?$"


def _vote(text: pl.Series) -> Mark:
    """By the cells that can be read in one way only."""
    points, commas = (int(text.str.contains(_pattern(mark)).sum()) for mark in ".,")
    return None if points == commas else "." if points > commas else ","
