"""Everything that one home partition reads, merged into batches."""

import time
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from operator import attrgetter

import numpy as np
import structlog
from aiokafka import TopicPartition

from schemas.fields import LAST_YEAR
from stream.core import routing
from stream.core.batch import Batch, Ints, Mask, objects
from stream.core.parcel import Role
from stream.kafka.cursor import Cursor, Record
from stream.kafka.gaps import accept_gap
from stream.kafka.reader import OutOfRange, Reader

# The header of a message that uses our names and units, whatever the worker's column map says.
OURS = ("fraudgate", b"1")

_LAST_TIMESTAMP = datetime(LAST_YEAR, 1, 1, tzinfo=UTC).timestamp() * 1000
log = structlog.get_logger()


class Inbox:
    def __init__(
        self, reader: Reader, stored: Mapping[TopicPartition, int], *, accept_gap: bool, mapped: bool = True
    ) -> None:
        """Unless input is `mapped` to our names, all of it uses them, and no header needs a look."""
        self._mapped = mapped
        self._reader = reader
        self._stored = stored
        self._accept_gap = accept_gap
        self._sources: dict[TopicPartition, tuple[Role, Cursor]] = {}

    @property
    def offsets(self) -> dict[TopicPartition, int]:
        """Where to resume once all that was taken has been committed."""
        return {**self._stored, **{at: cursor.position for at, (_, cursor) in self._sources.items()}}

    @property
    def lag(self) -> dict[TopicPartition, int]:
        """Offsets not yet taken, as of each partition's last fetch."""
        cursors = (cursor for _, cursor in self._sources.values())
        return {each.partition: max(each.end - each.position, 0) for each in cursors if each.end is not None}

    @property
    def caught_up(self) -> bool:
        return not any(cursor.behind for _, cursor in self._sources.values())

    async def follow(self, partitions: Iterable[tuple[Role, TopicPartition]]) -> None:
        """Start on those that are new: at the stored offset, or else at the earliest."""
        for role, partition in partitions:
            if partition not in self._sources:
                start = self._stored.get(partition)
                start = await self._reader.earliest(partition) if start is None else start
                self._sources[partition] = role, Cursor(partition, start)

    async def receive(self, limit: int) -> Batch:
        """Whatever has arrived, up to `limit` records a source. Empty if nothing came for some seconds."""
        if len(batch := self._take(limit)):
            return batch
        try:
            await self._reader.fetch([cursor for _, cursor in self._sources.values()])
        except OutOfRange as error:
            await self._cross_gap(error.cursor)
        return self._take(limit)

    def _take(self, limit: int) -> Batch:
        """Merge by timestamp, so that on a backlog labels neither outrun nor trail their transactions.

        A source with more to give holds the others back to the newest timestamp that we have seen of it.
        """
        peeked = [(role, cursor, cursor.peek(limit)) for role, cursor in self._sources.values()]
        if any(cursor.behind and not records for _, cursor, records in peeked):
            return Batch({})
        batches = [
            (cursor, _columns(role, cursor, records, self._mapped))
            for role, cursor, records in peeked
            if records
        ]
        horizons = [
            batch["@timestamp"].max() for cursor, batch in batches if cursor.has_more_than(len(batch))
        ]
        taken = []
        for cursor, batch in batches:
            later = np.flatnonzero(batch["@timestamp"] > min(horizons, default=np.inf))
            count = int(later[0]) if len(later) else len(batch)
            taken.append(batch.take(slice(count)))
            cursor.advance(count)
        return Batch.concat(taken)

    async def _cross_gap(self, cursor: Cursor) -> None:
        partition, wanted = cursor.partition, cursor.position
        start = await self._reader.earliest(partition)
        log.warning("gap accepted", gap=accept_gap(partition, wanted, start, told_to=self._accept_gap))
        self._sources[partition] = self._sources[partition][0], Cursor(partition, start)


def _columns(role: Role, cursor: Cursor, records: list[Record], mapped: bool) -> Batch:
    count = len(records)
    values = objects(map(attrgetter("value"), records), count)
    if role is Role.REROUTED:
        origin = routing.unwrap([record.key for record in records])
        return Batch({"@value": values, "@ours": np.ones(count, bool), **origin})
    timestamps = np.fromiter(map(attrgetter("timestamp"), records), np.int64, count)
    timestamps[timestamps < 0] = time.time_ns() // 1_000_000  # Kafka lets a producer send none
    return Batch(
        {
            "@value": values,
            "@ours": _marked_as_ours(records) if mapped else np.ones(count, bool),
            "@kind": np.full(count, routing.KINDS[role], np.int8),
            "@partition": np.full(count, cursor.partition.partition),
            "@offset": _offsets(records),
            "@timestamp": np.minimum(timestamps, int(_LAST_TIMESTAMP)) * 1000,
        }
    )


def _marked_as_ours(records: list[Record]) -> Mask:
    if not any(map(attrgetter("headers"), records)):
        return np.zeros(len(records), bool)
    return np.array([OURS in record.headers for record in records])


def _offsets(records: list[Record]) -> Ints:
    first, last = records[0].offset, records[-1].offset
    gapless = last - first + 1 == len(records)
    return np.arange(first, last + 1) if gapless else np.array([record.offset for record in records])
