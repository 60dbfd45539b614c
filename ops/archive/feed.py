"""Reads topics on from where an archive stopped."""

from collections.abc import AsyncGenerator, Sequence
from itertools import repeat
from operator import attrgetter

import numpy as np
import polars as pl
from aiokafka import TopicPartition

from model_build.archive.catalogue import Offsets
from model_build.archive.rows import TIME
from ops.terminal import notes
from stream.core.outbox import INLINE_LABEL
from stream.core.parcel import Role
from stream.kafka.admin import Admin
from stream.kafka.cursor import Cursor, Record
from stream.kafka.gaps import accept_gap
from stream.kafka.reader import OutOfRange, Reader
from stream.settings import Place

DECIDED = (Role.ALERTS, Role.PERMITS)

_CHUNK = 50_000


class Feed:
    def __init__(self, place: Place, admin: Admin, stored: Offsets, *, accept_gap: bool) -> None:
        self._place, self._admin, self._accept_gap = place, admin, accept_gap
        self._stored = stored
        self.offsets: Offsets = {}  # past all that has been yielded

    async def catch_up(self, reader: Reader, roles: Sequence[Role]) -> AsyncGenerator[pl.DataFrame, None]:
        """At least all that is committed by now: `value`, `recorded_at`, and a decision's `fraud`."""
        counts = await self._admin.partition_counts(map(self._place.topic, roles))
        partitions = [TopicPartition(topic, n) for topic, count in counts.items() for n in range(count)]
        ends = {partition: await reader.latest(partition) for partition in partitions}
        cursors = [await self._cursor(reader, partition, end) for partition, end in ends.items()]
        starts = {cursor.partition: cursor.position for cursor in cursors}

        def share_read(cursor: Cursor) -> float:
            at = cursor.partition
            return (cursor.position - starts[at]) / (ends[at] - starts[at])

        while cursors := [cursor for cursor in cursors if cursor.position < ends[cursor.partition]]:
            # A broker fills its answer in the order asked. Were one partition's year read before the next's,
            # every commit of a long backlog would rewrite the file of every day.
            cursors.sort(key=share_read)
            try:
                await reader.fetch(cursors)
            except OutOfRange as error:  # retention overtook us
                at = error.cursor.partition
                cursors[cursors.index(error.cursor)] = await self._cursor(reader, at, ends[at])
            for cursor in cursors:
                while records := cursor.peek(_CHUNK):
                    cursor.advance(len(records))
                    self._note(cursor)
                    yield _frame(records, with_labels=roles[0] in DECIDED)
                self._note(cursor)

    def _note(self, cursor: Cursor) -> None:
        self.offsets.setdefault(cursor.partition.topic, {})[cursor.partition.partition] = cursor.position

    async def _cursor(self, reader: Reader, partition: TopicPartition, end: int) -> Cursor:
        topic, number = partition
        start = await reader.earliest(partition)
        wanted = (self._stored.get(topic, {}) | self.offsets.get(topic, {})).get(number, start)
        if not start <= wanted <= end:
            notes.print(f"Accepted a {accept_gap(partition, wanted, start, told_to=self._accept_gap)}.")
            wanted = start
        self._note(cursor := Cursor(partition, wanted))
        return cursor


def _frame(records: list[Record], *, with_labels: bool) -> pl.DataFrame:
    milliseconds = np.fromiter(map(attrgetter("timestamp"), records), np.int64, len(records))
    columns = {
        "value": pl.Series(list(map(attrgetter("value"), records)), dtype=pl.Binary).cast(pl.String),
        "recorded_at": pl.Series(milliseconds * 1000).cast(TIME),
    }
    if with_labels:
        headers = map(dict, map(attrgetter("headers"), records))
        inline = pl.Series(list(map(dict.get, headers, repeat(INLINE_LABEL))), dtype=pl.Binary)
        columns["fraud"] = inline.cast(pl.String) == "1"
    return pl.DataFrame(columns)
