"""Live traffic for the demo: a file's rows as payments of today, each labelled half a minute later."""

import asyncio
import csv
import heapq
import random
import time
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from itertools import cycle, tee
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from stream import topics
from stream.core.murmur import route
from stream.core.parcel import Parcel, Role
from stream.kafka.admin import Admin
from stream.kafka.writer import Writer
from stream.settings import Place

_RATE = 10  # payments a second, if the file has no times
_LABEL_SECONDS = 30
_TICK_SECONDS = 0.2
# Traffic begins in the past, so that the page has something to show at once.
_UNTIMED_PAST, _TIMED_PAST = timedelta(hours=1), timedelta(days=60)

Row = dict[str, Any]


class _Message(NamedTuple):
    due: float
    role: Role
    fields: Row


async def publish(place: Place, file: Path, check: Callable[[], None]) -> None:
    """Until cancelled, or until `check` raises."""
    for_payments, for_labels = tee(_payments(file))
    messages = heapq.merge(
        map(_transaction, for_payments), map(_label, for_labels), key=lambda each: each.due
    )
    async with Admin.open(place), Writer.open(place, topics.names(place)) as writer:
        ready: list[_Message] = []
        for message in messages:
            while message.due > time.time():
                await writer.send([_parcel(role, ready) for role in {each.role for each in ready}])
                ready.clear()
                await asyncio.sleep(_TICK_SECONDS)
                check()
            ready.append(message)


def _payments(file: Path) -> Iterator[Row]:
    with file.open(newline="") as lines:
        rows = list(csv.DictReader(lines))
    return _moved(rows) if "time" in rows[0] else _steady(rows)


def _steady(rows: list[Row]) -> Iterator[Row]:
    chance, at = random.Random(0), time.time() - _UNTIMED_PAST.total_seconds()
    for number, row in enumerate(cycle(rows)):
        at += chance.expovariate(_RATE)
        yield row | {
            "transaction_id": f"t{number}",
            "time": at,
            "amount": round(chance.lognormvariate(4.2, 0.7), 2),
        }


def _moved(rows: list[Row]) -> Iterator[Row]:
    """By whole days and at their own pace, since the model has learnt each card's hours and tempo."""
    times = [datetime.fromisoformat(row["time"]) for row in rows]
    shift = timedelta((datetime.now(times[0].tzinfo) - _TIMED_PAST - times[0]).days)
    return (row | {"time": (at + shift).timestamp()} for row, at in zip(rows, times, strict=True))


def _transaction(row: Row) -> _Message:
    return _Message(row["time"], Role.TRANSACTIONS, {name: row[name] for name in row if name != "fraud"})


def _label(row: Row) -> _Message:
    fields = {name: row.get(name) for name in ("transaction_id", "card_id", "fraud")}
    return _Message(row["time"] + _LABEL_SECONDS, Role.LABELS, fields)


def _parcel(role: Role, messages: list[_Message]) -> Parcel:
    rows = [message.fields for message in messages if message.role is role]
    keys = [row.get("card_id") or row["transaction_id"] for row in rows]
    return Parcel(role, keys, list(map(msgspec.json.encode, rows)), route(keys))
