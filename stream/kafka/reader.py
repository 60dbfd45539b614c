"""Fetches committed records into cursors.

AIOKafkaConsumer would do, but it spends more on wrapping each record than we do on deciding it, and it hides
whether a partition has more to give, which merging transactions with labels needs to know.
"""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from aiokafka import TopicPartition, errors
from aiokafka.protocol.fetch import FetchRequest

from stream.kafka.brokers import Brokers, raise_for
from stream.kafka.connection import Connection
from stream.kafka.cursor import Cursor
from stream.kafka.offsets import READ_COMMITTED, Edge, offsets

_LONG_POLL_MS = 5000


class OutOfRange(Exception):
    """The partition no longer has, or never had, the cursor's position."""

    def __init__(self, cursor: Cursor) -> None:
        self.cursor = cursor


class Reader:
    """Has connections of its own, since a broker answers nothing else on one while a fetch is waiting."""

    def __init__(self, brokers: Brokers, fetch_bytes: int) -> None:
        self._brokers = brokers
        self.fetch_bytes = fetch_bytes
        self._fetches: dict[int, asyncio.Task[None]] = {}
        self._fetching: set[Cursor] = set()
        self._polling: set[int] = set()  # the leaders whose fetch waits for records

    @classmethod
    @asynccontextmanager
    async def open(
        cls, connection: Connection, fetch_bytes: int = 4 << 20, *, outlasts_outage: bool = True
    ) -> AsyncIterator["Reader"]:
        async with Brokers.open(connection, outlasts_outage) as brokers:
            reader = cls(brokers, fetch_bytes)
            try:
                yield reader
            finally:
                for fetch in reader._fetches.values():
                    fetch.cancel()
                await asyncio.gather(*reader._fetches.values(), return_exceptions=True)

    async def fetch(self, cursors: Sequence[Cursor]) -> None:
        """Wait for a broker's answer for the cursors that ran dry: records, or none after some seconds."""
        await self._brokers.retrying(lambda: self._fetch_once(cursors))

    async def earliest(self, partition: TopicPartition) -> int:
        return await self._brokers.retrying(lambda: self._offset(partition, Edge.START))

    async def latest(self, partition: TopicPartition) -> int:
        """The end of the partition, counting what is not yet committed."""
        return await self._brokers.retrying(lambda: self._offset(partition, Edge.END))

    async def _fetch_once(self, cursors: Sequence[Cursor]) -> None:
        by_leader = defaultdict(list)
        for cursor in cursors:
            if cursor not in self._fetching:
                by_leader[await self._brokers.leader(cursor.partition)].append(cursor)
        for leader, led in by_leader.items():
            if leader in self._polling:  # which covered all its cursors: these are new, or have a new leader
                await self._interrupt(leader)
                return
            dry = [cursor for cursor in led if not cursor.peek(1)]
            # A poll that waits for some cursors would block the connection when the others run dry too.
            if leader not in self._fetches and (dry == led or any(cursor.behind for cursor in dry)):
                self._fetching.update(dry)
                self._fetches[leader] = asyncio.create_task(self._fetch_from(leader, dry))
        if self._fetches:
            await asyncio.wait(self._fetches.values(), return_when=asyncio.FIRST_COMPLETED)
        for leader in [leader for leader, fetch in self._fetches.items() if fetch.done()]:
            self._fetches.pop(leader).result()

    async def _interrupt(self, leader: int) -> None:
        self._fetches[leader].cancel()
        await asyncio.wait([self._fetches.pop(leader)])
        self._brokers.hang_up(leader)

    async def _fetch_from(self, leader: int, cursors: list[Cursor]) -> None:
        wanted = defaultdict(list)
        for cursor in cursors:
            topic, number = cursor.partition
            wanted[topic].append((number, cursor.position, self.fetch_bytes))
        wait = 0 if any(cursor.behind for cursor in cursors) else _LONG_POLL_MS
        request = FetchRequest(wait, 1, 2 * self.fetch_bytes, READ_COMMITTED, list(wanted.items()))
        if wait:
            self._polling.add(leader)
        try:
            response = await self._brokers.send(leader, request)
        finally:
            self._polling.discard(leader)
            self._fetching.difference_update(cursors)
        by_partition = {cursor.partition: cursor for cursor in cursors}
        for topic, partitions in response.topics:
            for number, code, _, committed_end, _, aborted, _, data in partitions:
                cursor = by_partition[topic, number]
                if code == errors.OffsetOutOfRangeError.errno:
                    await self._confirm_gap(cursor)
                raise_for(code, topic)
                cursor.load(data or b"", aborted or [], committed_end)

    async def _confirm_gap(self, cursor: Cursor) -> None:
        """A broker that no longer leads still answers fetches, from a copy that may be behind."""
        start, end = [await self._offset(cursor.partition, edge) for edge in (Edge.START, Edge.END)]
        if start <= cursor.position <= end:
            raise errors.NotLeaderForPartitionError(cursor.partition.topic)
        raise OutOfRange(cursor)

    async def _offset(self, partition: TopicPartition, edge: Edge) -> int:
        return (await offsets(self._brokers, [partition], edge))[partition]
