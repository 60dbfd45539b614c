"""Gives a column its type: text, numbers or flags. Whether a value is valid is for stream.core to say."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import polars as pl

from model_build.files.numbers import Mark, parse_numbers

FLAG_WORDS = dict.fromkeys(("true", "t", "yes", "y"), True) | dict.fromkeys(("false", "f", "no", "n"), False)

_DIGITS = {"1": True, "1.0": True, "1,0": True, "0": False, "0.0": False, "0,0": False}
_NO_VALUE = [
    "na",
    "n/a",
    "#n/a",
    "nan",
    "null",
    "none",
    "<na>",
    "nat",
    "\\n",
]  # as R, pandas and SQL write it
_EXACT = 2.0**53  # a float holds every whole number below this
_NUMBER = r"(?i)^[-+\u2212]?([.,]?\d[\d.,'\s]*(e[-+]?\d+)?|inf|infinity)$"
_SAMPLE = 1000


class Typed(NamedTuple):
    values: pl.Series  # null where a cell is blank or does not fit the type
    text: pl.Series | None = None  # the cells that are passed on as they were written, else null

    def cells(self, rows: pl.Series) -> list[Any]:
        values = self.values.gather(rows).to_list()
        if self.text is not None:
            text = self.text.gather(rows)
            for row, cell in zip(text.is_not_null().arg_true(), text.drop_nulls(), strict=True):
                values[row] = cell
        return values

    def unfit(self) -> pl.Series:
        return self.values.is_null() & (self.text is not None and self.text.is_not_null())


def as_text(raw: pl.Series) -> pl.Series:
    """Without the spaces around it, and null where blank. A whole number has no ".0"."""
    if raw.dtype.is_nested() or raw.dtype in (pl.Binary, pl.Duration):
        raw = pl.Series([_spell(cell) for cell in raw.to_list()], dtype=pl.String)
    if raw.dtype.is_float():
        raw = raw.fill_nan(None)
        whole = raw.cast(pl.Int64, strict=False).cast(pl.String)
        rounded = raw.abs() >= _EXACT
        raw = whole.zip_with((raw == raw.floor()) & ~rounded, raw.cast(pl.String))
    text = raw.cast(pl.String).str.strip_chars()
    return _where(text != "", text)


def as_numbers(raw: pl.Series, mark: Mark) -> Typed:
    """Integers if all are whole, so that a code such as 5411 can still be a category."""
    if raw.dtype.is_integer():
        return Typed(raw)
    # A float32 goes through text, so that its 19.99 stays 19.99.
    source = raw if raw.dtype in (pl.Float64, pl.String) else as_text(raw)
    numbers = source.cast(pl.Float64, strict=False)
    text = None
    if mark == "," or numbers.is_finite().sum() < len(raw) - raw.null_count():
        written = _filled(source)
        numbers = numbers if raw.dtype == pl.Float64 else parse_numbers(written, mark)
        numbers = _where(numbers.is_finite(), numbers)
        text = _where(numbers.is_null(), written)
    whole = ((numbers == numbers.floor()) & (numbers.abs() < _EXACT)).all()
    return Typed(numbers.cast(pl.Int64) if whole else numbers, text)


def as_flags(raw: pl.Series, words: Mapping[str, bool]) -> Typed:
    """Booleans, from 1 and 0 and these words."""
    spellings = raw.unique().drop_nulls()
    written = _filled(spellings)
    meanings = written.str.to_lowercase().replace_strict(
        {**words, **_DIGITS}, default=None, return_dtype=pl.Boolean
    )
    meanings = meanings.fill_null(
        written.cast(pl.Float64, strict=False).replace_strict({0: False, 1: True}, default=None)
    )
    unfit = _where(meanings.is_null(), written)
    if raw.dtype != pl.String:
        raw, spellings = as_text(raw), as_text(spellings)
    values = raw.replace_strict(spellings, meanings, default=None, return_dtype=pl.Boolean)
    return Typed(values, raw.replace_strict(spellings, unfit, default=None) if unfit.count() else None)


def as_found(raw: pl.Series, mark: Mark) -> Typed:
    """For a column that we know nothing about: the type that most of its cells have."""
    if raw.dtype == pl.Boolean:
        return Typed(raw)
    if raw.dtype.is_numeric():
        return as_numbers(raw, mark)
    text = as_text(raw)
    filled = text.drop_nulls()
    sample = _filled(filled.gather_every(len(filled) // _SAMPLE + 1)).drop_nulls()
    if len(sample) and sample.str.to_lowercase().is_in(list(FLAG_WORDS)).all():
        flags = as_flags(text, FLAG_WORDS)
        if flags.text is None:  # the words go on unchanged, as a model may know them as categories
            return Typed(flags.values, _where(flags.values.is_not_null(), text))
    mostly_numbers = 2 * sample.str.contains(_NUMBER).sum() > len(sample)
    # As numbers, a postcode would lose its leading zero and a long id its last digits.
    if sample.is_empty() or (mostly_numbers and not text.str.contains(r"^(0\d+|\d{16,})$").any()):
        return as_numbers(text, mark)
    return Typed(text.str.normalize("NFC"))


def _filled(raw: pl.Series) -> pl.Series:
    """As text, and null also where a word says that there is no value."""
    text = as_text(raw)
    return _where(~text.str.to_lowercase().is_in(_NO_VALUE), text)


def _where(mask: pl.Series, values: pl.Series) -> pl.Series:
    return pl.select(pl.when(mask).then(values)).to_series()


def _spell(cell: object) -> str | None:
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return None if cell is None else str(cell)
