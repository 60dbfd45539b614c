"""Checks raw cells against the types in `schemas`, a column at a time. Messages and files both pass here."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from typing import Any

import numpy as np
from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from schemas.fields import FIRST_YEAR, LAST_YEAR, MAX_NUMBER
from stream.core.batch import NO_TIME, SECOND, Column, all_equal
from stream.core.shortcuts import NOT_PLAIN, shortcut_for
from stream.core.sieve import Sieve

FEWEST_FOR_A_SHORTCUT = 400  # cells; with fewer, it costs more than it saves
_FIRST_TIME = datetime(FIRST_YEAR, 1, 1, tzinfo=UTC).timestamp() * SECOND
_END_OF_TIME = datetime(LAST_YEAR + 1, 1, 1, tzinfo=UTC).timestamp() * SECOND


class FieldCheck:
    """Turns one field's cells into a column, and rejects the rows whose cell does not fit its type."""

    def __init__(self, name: str, annotation: Any, zone: tzinfo | None) -> None:
        self._name = name
        self._zone = zone
        config = ConfigDict(ser_json_temporal="milliseconds")
        self._cells = TypeAdapter(list[annotation], config=config)
        schema = TypeAdapter(annotation).json_schema(mode="serialization")
        value = schema.get("anyOf", [schema])[0]
        self._holds = value.get("format", value["type"])
        self._shortcut = shortcut_for(value)
        optional = {"type": "null"} in schema.get("anyOf", ())
        self._blank = self._column([None]) if optional else None  # for a field left out

    def apply(self, sieve: Sieve) -> None:
        column = self._all_at_once(sieve.cells[self._name])
        if column is None:
            column = self._one_by_one(sieve)
        sieve.batch[self._name] = column
        del sieve.cells[self._name]
        if self._holds == "date-time":
            outside = (column != NO_TIME) & ((column < _FIRST_TIME) | (column >= _END_OF_TIME))
            column[outside] = NO_TIME
            sieve.reject(outside, self._name, f"should be in the years {FIRST_YEAR} to {LAST_YEAR}")

    def _all_at_once(self, cells: Sequence[Any]) -> Column | None:
        if self._blank is not None and cells and cells[0] is None and all_equal(cells):
            return self._blank.repeat(len(cells))
        if len(cells) >= FEWEST_FOR_A_SHORTCUT:
            with suppress(*NOT_PLAIN):
                return self._shortcut(cells, self._cells.validate_python)
        return None

    def _one_by_one(self, sieve: Sieve) -> Column:
        try:
            return self._column(self._cells.validate_python(sieve.cells[self._name]))
        except ValidationError as error:
            problems = error.errors(include_url=False)
            sieve.reject_each({int(each["loc"][0]): _reason(each) for each in problems}, self._name)
            return self._column(self._cells.validate_python(sieve.cells[self._name]))

    def _column(self, values: list[Any]) -> Column:
        if self._holds == "date-time":
            return self._micros(values)
        return np.fromiter(values, object if self._holds == "string" else np.float64, len(values))

    def _micros(self, times: list[datetime | None]) -> Column:
        if self._zone:
            times = [time.replace(tzinfo=self._zone) if time and not time.tzinfo else time for time in times]
        micros = np.rint(np.array(self._cells.dump_python(times, mode="json"), np.float64) * 1000)
        return np.where(np.isnan(micros), NO_TIME, micros).astype(np.int64)


def _reason(problem: ErrorDetails) -> str:
    cell, limits = problem["input"], problem.get("ctx")
    if cell is None or cell is ...:
        return "missing"
    if limits in ({"le": MAX_NUMBER}, {"ge": -MAX_NUMBER}):
        return "is too large for float32"
    return problem["msg"].removeprefix("Input ").removeprefix("String ")


class Validator:
    """All the checks of one kind of message. A row is rejected for the first field that fails."""

    def __init__(self, fields: Mapping[str, Any], zone: tzinfo | None = None) -> None:
        self._checks = [FieldCheck(name, annotation, zone) for name, annotation in fields.items()]

    def validate(self, sieve: Sieve) -> None:
        for check in self._checks:
            check.apply(sieve)
