"""Compacted partitions, read as the maps that they stand for."""

from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from operator import attrgetter
from typing import Self

import structlog
from aiokafka import TopicPartition

from stream.kafka.cursor import Cursor
from stream.kafka.markers import without_commit_markers
from stream.kafka.reader import Reader

Part = dict[bytes, bytes | None]  # the newest value of some keys; None is a deletion

log = structlog.get_logger()


class _StateCursor(Cursor):
    def load(self, data: bytes, aborted: list[tuple[int, int]], end: int) -> None:
        super().load(without_commit_markers(data), aborted, end)


class Compacted:
    """The newest committed value of each key in several partitions, kept up to date."""

    def __init__(self, reader: Reader, cursors: list[_StateCursor]) -> None:
        self._reader = reader
        self._cursors = cursors
        self.values: dict[TopicPartition, dict[bytes, bytes]] = {cursor.partition: {} for cursor in cursors}

    @classmethod
    async def read(cls, reader: Reader, partitions: Iterable[TopicPartition]) -> Self:
        compacted = cls(reader, [_StateCursor(each, await reader.earliest(each)) for each in partitions])
        await compacted.follow()
        return compacted

    async def follow(self) -> None:
        """Wait some seconds for news, and read on to the end, which is never inside a transaction."""
        pending = self._cursors
        while pending:
            await self._reader.fetch(pending)
            for cursor in self._cursors:
                for part in _parts(cursor):
                    _apply(part, self.values[cursor.partition])
            pending = [cursor for cursor in self._cursors if cursor.behind]


async def read_in_parts(reader: Reader, partition: TopicPartition) -> AsyncIterator[Part]:
    """All that has been written so far. If a transaction is open there, this waits for its end."""
    end = await reader.latest(partition)
    cursor = _StateCursor(partition, await reader.earliest(partition))
    while cursor.behind or cursor.position < end:
        held_at = None if cursor.behind else cursor.position
        await reader.fetch([cursor])
        for part in _parts(cursor):
            yield part
        if cursor.position == held_at:
            log.warning("waiting for an open transaction", **partition._asdict(), offset=held_at)


async def read_compacted(reader: Reader, partition: TopicPartition) -> dict[bytes, bytes]:
    """The same as one map, in the order in which its keys were first written."""
    values: dict[bytes, bytes] = {}
    async for part in read_in_parts(reader, partition):
        _apply(part, values)
    return values


async def read_newest(reader: Reader, partition: TopicPartition, key: bytes) -> bytes | None:
    """The committed value of a key that is written often, sought from the partition's end."""
    first, start, step = await reader.earliest(partition), await reader.latest(partition), 16
    newest = None
    while newest is None and start > first:
        start, step = max(start - step, first), 8 * step
        cursor = _StateCursor(partition, start)
        while cursor.behind:
            await reader.fetch([cursor])
            for part in _parts(cursor):
                newest = part.get(key, newest)
    return newest


def _parts(cursor: Cursor) -> Iterator[Part]:
    while records := cursor.peek(10_000):
        cursor.advance(len(records))
        yield dict(map(attrgetter("key", "value"), records))


def _apply(part: Mapping[bytes, bytes | None], values: dict[bytes, bytes]) -> None:
    for key, value in part.items():
        if value is None:
            values.pop(key, None)
        else:
            values[key] = value
