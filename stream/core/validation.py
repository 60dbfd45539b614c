"""Checks raw cells against the types in `schemas`, a column at a time. Messages and files both pass here."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, tzinfo
from typing import Any

import numpy as np
from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from schemas.fields import FIRST_YEAR, LAST_YEAR, MAX_NUMBER
from stream.core.batch import NO_TIME, SECOND, Column
from stream.core.sieve import Sieve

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
        blank = np.array([NO_TIME]) if self._holds == "date-time" else self._column([None])
        self._blank = blank if {"type": "null"} in schema.get("anyOf", ()) else None  # for a field left out

    def apply(self, sieve: Sieve) -> None:
        cells = sieve.cells[self._name]
        if self._blank is not None and cells and cells[0] is None and cells.count(None) == len(cells):
            del sieve.cells[self._name]
            sieve.batch[self._name] = self._blank.repeat(len(cells))
            return
        try:
            values = self._cells.validate_python(sieve.cells[self._name])
        except ValidationError as error:
            problems = error.errors(include_url=False)
            sieve.reject_each({int(each["loc"][0]): _reason(each) for each in problems}, self._name)
            values = self._cells.validate_python(sieve.cells[self._name])
        del sieve.cells[self._name]
        if self._holds == "date-time":
            self._add_times(values, sieve)
        else:
            sieve.batch[self._name] = self._column(values)

    def _column(self, values: Sequence[Any]) -> Column:
        return np.fromiter(values, object if self._holds == "string" else np.float64, len(values))

    def _add_times(self, times: list[datetime | None], sieve: Sieve) -> None:
        if self._zone:
            times = [time.replace(tzinfo=self._zone) if time and not time.tzinfo else time for time in times]
        micros = np.rint(np.array(self._cells.dump_python(times, mode="json"), np.float64) * 1000)
        outside = (micros < _FIRST_TIME) | (micros >= _END_OF_TIME)
        sieve.reject(outside, self._name, f"should be in the years {FIRST_YEAR} to {LAST_YEAR}")
        sieve.batch[self._name] = np.where(np.isnan(micros), NO_TIME, micros)[~outside].astype(np.int64)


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
