"""A table under our names and conventions."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path

import polars as pl

from model_build.files.column import FLAG_WORDS, Typed, as_flags, as_found, as_numbers, as_text
from model_build.files.numbers import decimal_mark
from model_build.files.reader import read_table
from model_build.files.table import fold
from model_build.files.times import parse_times
from schemas.column_map import CURRENT_DECISION, OUR_NAMES, WEIGHT, ColumnMap
from schemas.refusal import Refusal
from schemas.transaction import PAPER_FLAGS, PAPER_NUMBERS

_NUMBERS = {"amount", WEIGHT, "latitude", "longitude", "home_latitude", "home_longitude", *PAPER_NUMBERS}
_TEXTS = re.compile(r"(?i)(.*[\s_.-])?(id|zip|zip.?code|post(al)?.?code)")
_ALERTS = (
    "alert",
    "alerted",
    "decline",
    "declined",
    "deny",
    "denied",
    "reject",
    "rejected",
    "block",
    "blocked",
)
_PERMITS = ("permit", "permitted", "approve", "approved", "accept", "accepted", "allow", "allowed")
_WORDS = dict.fromkeys(PAPER_FLAGS, FLAG_WORDS) | {
    "fraud": FLAG_WORDS | {"fraud": True, "genuine": False, "legit": False, "legitimate": False},
    CURRENT_DECISION: FLAG_WORDS | dict.fromkeys(_ALERTS, True) | dict.fromkeys(_PERMITS, False),
}


class Fields:
    """Binds a file's columns to fields by name, and types each when it is first asked for."""

    def __init__(self, path: Path, columns: ColumnMap) -> None:
        self.path, self._columns = path, columns
        sources = {field: columns.source(field) for field in [*sorted(OUR_NAMES), *columns.columns]}
        cells, self.line, self.problem = read_table(
            path, {fold(name): field for field, name in sources.items()}
        )
        self._mark = decimal_mark(cells)
        found = {
            field: name for field, source in sources.items() if (name := self._find(source, cells.columns))
        }
        self.theirs: dict[str, str] = {}
        for name in cells.columns:
            bound = [field for field in found if found[field] == name]
            # A column that the map passes over, or gives to another field, does not stand for its own name.
            mapped = [field for field in bound if field in columns.columns]
            self.theirs |= dict.fromkeys(mapped or bound or ([] if name in sources else [name]), name)
        self._raw = {field: cells[name] for field, name in self.theirs.items()}
        self._typed: dict[str, Typed] = {}

    def find(self, field: str) -> str | None:
        """The key of a field's column. That of a model's own feature may differ from it in case."""
        return self._find(field, self.theirs) if field not in OUR_NAMES or field in self.theirs else None

    def __getitem__(self, field: str) -> Typed:
        """Raises `Refusal` if the column can be read in two ways."""
        if field not in self._typed:
            try:
                self._typed[field] = self._type(field, self._raw[field])
            except Refusal as refusal:
                raise Refusal(f"{self.path}, column {self.theirs[field]}: {refusal}") from None
            del self._raw[field]
        return self._typed[field]

    def __setitem__(self, field: str, column: Typed) -> None:
        self.theirs.setdefault(field, self._columns.source(field))
        self._typed[field] = column

    def __contains__(self, field: str) -> bool:
        return field in self.theirs

    def values(self, field: str) -> pl.Series:
        """For a look at a column that nothing may need: one that is ambiguous stays text."""
        try:
            return self[field].values
        except Refusal:
            return as_text(self._raw[field])

    def require(self, fields: Iterable[str], who: str) -> None:
        if lacking := [self._columns.source(field) for field in fields if not self.find(field)]:
            spare = [name for field, name in self.theirs.items() if field not in OUR_NAMES]
            like = get_close_matches(lacking[0], spare, n=1)
            hint = f"is it {like[0]}? If so" if like else "if it has another name"
            listed = ", ".join(lacking[:8]) + (f" or {len(lacking) - 8} more" if lacking[8:] else "")
            raise Refusal(
                f"{self.path} has no column {listed}, which {who}; "
                f"{hint}, say so in the column map (--columns)"
            )

    def describe(self, line: int, field: str | None, reason: str) -> str:
        column = f", column {self.theirs.get(self.find(field) or field, field)}" if field else ""
        return f"line {line}{column}: {reason}"

    def _find(self, source: str, names: Iterable[str]) -> str | None:
        alike = [name for name in names if fold(name) == fold(source)]
        if source in alike:
            return source
        if len(alike) > 1:
            raise Refusal(f"{self.path}: {source} may be column {alike[0]} or {alike[1]}; rename one")
        return alike[0] if alike else None

    def _type(self, field: str, raw: pl.Series) -> Typed:
        if field in ("time", "labeled_at"):
            micros = parse_times(raw, self._columns, self._mark)
            unfit = micros.is_null()
            text = as_text(raw).set(~unfit, None) if unfit.any() else None
            return Typed(micros.cast(pl.Datetime("us", "UTC")), text)
        if field in _NUMBERS:
            return as_numbers(raw, self._mark)
        if field in _WORDS:
            return as_flags(raw, _WORDS[field])
        if field == "currency":
            return Typed(as_text(raw).str.to_uppercase())
        if field == "category":
            return Typed(as_text(raw).str.normalize("NFC"))
        return Typed(as_text(raw)) if _TEXTS.fullmatch(field) else as_found(raw, self._mark)
