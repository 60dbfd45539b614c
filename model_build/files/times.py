"""Times as files hold them, into microseconds since the epoch."""

from itertools import product

import polars as pl

from model_build.files.column import as_numbers, as_text
from model_build.files.numbers import Mark
from schemas.column_map import ColumnMap
from schemas.refusal import Refusal
from stream.core.batch import SECOND

_DAY_AND_MONTH = r"^(\d{1,2})[/.-](\d{1,2})[/.-](\d{4}|\d{2})\b,?"
_COMPACT = r"^((?:19|20)\d\d)(0[1-9]|1[0-2])([0-2]\d|3[01])(?:T?([0-2]\d)([0-5]\d)([0-5]\d))?(Z?)$"
_USUAL = ("%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S")
_DAYS = ("%Y-%m-%d", "%d %B %Y", "%d-%B-%Y", "%B %d %Y")
_CLOCKS = (" %H:%M:%S%.f", " %H:%M:%S%.f%#z", " %H:%M", " %H:%M%#z", "", " %I:%M:%S%.f %p", " %I:%M %p")
_LAST_SECOND = 2e10  # as in a message, a greater number is in a finer unit
_SPREADSHEET_DAYS = (40_179, 49_674)  # the years 2010 to 2035


def parse_times(raw: pl.Series, columns: ColumnMap, mark: Mark) -> pl.Series:
    """Null where a cell is no time. Raises `Refusal` if the column can be read in two ways."""
    zone = columns.time_zone.key if columns.time_zone else None
    if raw.dtype in (pl.Datetime, pl.Date):
        return _micros(raw if raw.dtype == pl.Datetime else raw.cast(pl.Datetime), zone)
    text = as_text(raw)
    for form in _USUAL:  # these take a twentieth of the time
        if (_in_form(text.head(1), form, zone) > 0).any() and not (
            times := _in_form(text, form, zone)
        ).has_nulls():
            return times
    if 2 * text.str.contains(_COMPACT).sum() > text.count():  # 20260115 is not a second of 1970
        spelt = text.str.replace(_COMPACT, "$1-$2-$3 $4:$5:$6$7").str.strip_suffix(" ::")
        return _from_text(spelt, zone)
    is_number = text.str.contains(r"^\d[\d.,]*([eE]\+?\d+)?$") & ~text.str.contains(_DAY_AND_MONTH)
    times = _from_text(_year_first(text.set(is_number.fill_null(False), None), columns.day_first), zone)
    if is_number.any():
        times = times.fill_null(
            _from_epoch(as_numbers(text.set(~is_number.fill_null(False), None), mark).values)
        )
    return times


def _from_epoch(numbers: pl.Series) -> pl.Series:
    if numbers.is_between(*_SPREADSHEET_DAYS).all():
        raise Refusal("it seems to hold a spreadsheet's day numbers; format it as dates, and save it again")
    number = pl.first().cast(pl.Float64)
    micros = (
        pl.when(number <= _LAST_SECOND)
        .then(number * SECOND)
        .when(number <= _LAST_SECOND * 1e3)
        .then(number * 1e3)
        .when(number <= _LAST_SECOND * 1e6)
        .then(number)
        .otherwise(number / 1e3)
    )
    return numbers.to_frame().select(micros.round().cast(pl.Int64, strict=False)).to_series()


def _year_first(text: pl.Series, day_first: bool | None) -> pl.Series:
    dated = text.filter(text.str.contains(_DAY_AND_MONTH))
    if dated.is_empty():
        return text
    if day_first is None:
        first, second, year = dated.str.extract_groups(_DAY_AND_MONTH).struct.unnest().cast(pl.Int32)
        day_first = (first > 12).any()
        if day_first == (second > 12).any() or (year < 100).any():
            raise Refusal(
                "its dates, like 01/02/2026, leave the order of day and month open; "
                "put `day_first = true` or `false` at the top of a column map (--columns)"
            )
    turned = text.str.replace(_DAY_AND_MONTH, "$3-$2-$1" if day_first else "$3-$1-$2")
    return turned.str.replace(r"^(\d\d)-", "20$1-")


def _from_text(text: pl.Series, zone: str | None) -> pl.Series:
    """Each form is tried on the cells that the forms before it left."""
    times = pl.repeat(None, len(text), dtype=pl.Int64, eager=True)
    text = text.str.replace_many(["T", "/", ",", " UTC", " GMT"], [" ", "-", "", "Z", "Z"], leftmost=True)
    for day, clock in product(_DAYS, _CLOCKS):
        rows = (times.is_null() & text.is_not_null()).arg_true()
        if rows.is_empty():
            break
        times = times.scatter(rows, _in_form(text.gather(rows), day + clock, zone))
    return times


def _in_form(text: pl.Series, form: str, zone: str | None) -> pl.Series:
    parsed = text.str.to_datetime(form, time_unit="us", strict=False, cache=False)
    return _micros(parsed, None if form.endswith("Z") else zone)


def _micros(times: pl.Series, zone: str | None) -> pl.Series:
    if zone is None or getattr(times.dtype, "time_zone", None):
        return times.dt.epoch("us")

    def in_zone(local: pl.Series) -> pl.Series:
        return local.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null").dt.epoch("us")

    # As in the worker, an hour that the clocks repeat or skip has the offset from before the change.
    return in_zone(times).fill_null(in_zone(times.dt.offset_by("-3h")) + 3 * 3600 * SECOND)
