"""Compacted partitions, read as the maps that they stand for."""

from collections.abc import Iterable
from typing import Self

from aiokafka import TopicPartition

from stream.kafka.cursor import Cursor
from stream.kafka.reader import Reader


class Compacted:
    """The newest committed value of each key, in the order in which the keys were first written."""

    def __init__(self, reader: Reader, cursors: list[Cursor]) -> None:
        self._reader = reader
        self._cursors = cursors
        self.values: dict[TopicPartition, dict[bytes, bytes]] = {cursor.partition: {} for cursor in cursors}

    @classmethod
    async def read(cls, reader: Reader, partitions: Iterable[TopicPartition]) -> Self:
        compacted = cls(reader, [Cursor(each, await reader.earliest(each)) for each in partitions])
        await compacted.follow()
        return compacted

    def position(self, partition: TopicPartition) -> int:
        return next(cursor.position for cursor in self._cursors if cursor.partition == partition)

    async def follow(self) -> None:
        """Wait some seconds for news, and read on to the end, which is never inside a transaction."""
        pending = self._cursors
        while pending:
            await self._reader.fetch(pending)
            for cursor in self._cursors:
                self._apply(cursor)
            pending = [cursor for cursor in self._cursors if cursor.behind]

    def _apply(self, cursor: Cursor) -> None:
        values = self.values[cursor.partition]
        while records := cursor.peek(10_000):
            for record in records:
                if record.value is None:
                    values.pop(record.key, None)
                else:
                    values[record.key] = record.value
            cursor.advance(len(records))


async def read_compacted(reader: Reader, partition: TopicPartition) -> dict[bytes, bytes]:
    """All that has been written so far. If a transaction is open there, this waits for its end."""
    end = await reader.latest(partition)
    compacted = await Compacted.read(reader, [partition])
    while compacted.position(partition) < end:
        await compacted.follow()
    return compacted.values[partition]
