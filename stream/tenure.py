"""One unbroken spell of owning a home partition: fence, restore, then one batch after another."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator, MutableMapping
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, field

import msgspec
from aiokafka import TopicPartition

from stream import topics
from stream.core.batch import Batch
from stream.core.home import Home
from stream.core.ledger import Row
from stream.core.parcel import Parcel, Role
from stream.core.rules import Rules
from stream.core.runs import LIVE
from stream.inbox import Inbox
from stream.kafka.compacted import read_compacted, read_in_parts
from stream.kafka.reader import Reader
from stream.kafka.writer import Writer
from stream.settings import WorkerSettings

OFFSETS, _LIVE_TOTAL = b"offsets", f"{LIVE}/total".encode()
# A batch is sized to take this long, so that a slow model can't hold a transaction open for too long.
_BATCH_SECONDS, _FEWEST_RECORDS, _MOST_RECORDS = 0.1, 64, 16_384
_HISTORY_BATCH_SECONDS = 0.05  # with card history, a record takes three times the memory on its way out
# On a backlog, so many homes at a time fetch much. Else many homes would mean small batches, or much memory.
_LANES = 4
_LANE_BYTES, _FEWEST_BYTES, _BYTES_A_RECORD = 4_500_000, 1 << 20, 300

Table = MutableMapping[tuple[int, bytes], bytes]  # the committed ledger records, by home and key


@dataclass
class Site:
    """What the tenures of one worker share."""

    settings: WorkerSettings
    rules: Rules
    batch_bytes: int
    partitions: dict[str, int]  # of the input topics, which may grow
    lanes: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_LANES))

    @property
    def fetch_bytes(self) -> int:
        """For a home that is not in a lane."""
        return max(_LANES * _LANE_BYTES // max(self.rules.homes, _LANES), _FEWEST_BYTES)


def offsets_in(record: bytes | None) -> dict[TopicPartition, int]:
    """How far a home has read, from its ledger's record under OFFSETS."""
    rows = msgspec.json.decode(record or b"[]")
    return {TopicPartition(topic, partition): offset for topic, partition, offset in rows}


class Tenure:
    """After any error, what this holds may differ from what Kafka holds. Open a new one."""

    def __init__(self, number: int, site: Site, table: Table, writer: Writer, reader: Reader) -> None:
        self.number = number
        self.offsets: dict[TopicPartition, int] = {}  # as committed
        self.progressed = time.monotonic()  # when it last finished a batch, even an empty one
        self._site, self._table, self._writer, self._reader = site, table, writer, reader
        self._limit = _FEWEST_RECORDS
        derives = any(feature.derived for feature in site.rules.decider.model.features)
        self._seconds = _HISTORY_BATCH_SECONDS if derives else _BATCH_SECONDS

    @classmethod
    @asynccontextmanager
    async def open(cls, number: int, site: Site, table: Table) -> AsyncIterator["Tenure"]:
        settings, name = site.settings, f"{site.settings.prefix}.home-{number}"
        written = {role: site.rules.topics[role] for role in topics.WRITTEN_BY_HOMES}
        async with (
            Writer.open(settings, written, site.batch_bytes, name) as writer,
            Reader.open(settings, site.fetch_bytes, outlasts_outage=False) as reader,
        ):
            tenure = cls(number, site, table, writer, reader)
            try:
                await tenure._restore()
                yield tenure
            finally:
                for key in [key for key in table if key[0] == number]:
                    del table[key]

    async def _restore(self) -> None:
        """The writer has fenced the last owner, so no more records will reach the state topics."""
        self._home = Home(self.number, self._site.rules)
        at = {role: TopicPartition(self._site.rules.topics[role], self.number) for role in topics.STATE}
        ledger = await read_compacted(self._reader, at[Role.LEDGER])
        self._table.update(((self.number, key), value) for key, value in ledger.items())
        self._home.restore(Role.LEDGER, ledger)
        self._home.restore(Role.JOURNAL, await read_compacted(self._reader, at[Role.JOURNAL]))
        async for part in read_in_parts(self._reader, at[Role.HISTORY]):
            self._home.restore(Role.HISTORY, part)
        self.offsets = offsets_in(ledger.get(OFFSETS))
        self._inbox = Inbox(
            self._reader,
            self.offsets,
            accept_gap=self._site.settings.accept_gap,
            mapped=self._site.rules.mapped,
        )
        self._inherited = self._live_total()
        self.progressed = time.monotonic()

    def booked(self) -> Row:
        """What this tenure's commits have added to the total of live traffic."""
        total = self._live_total()
        total.subtract(self._inherited)
        return total

    def _live_total(self) -> Row:
        return Row(msgspec.json.decode(self._table.get((self.number, _LIVE_TOTAL), b"{}")))

    @property
    def lag(self) -> dict[TopicPartition, int]:
        return self._inbox.lag

    @asynccontextmanager
    async def batch(self) -> AsyncIterator[Batch]:
        """Whatever has arrived. Commit it within the block, since on a backlog other homes wait for that."""
        await self._inbox.follow(self._sources())
        behind = not self._inbox.caught_up
        affordable = min(self._limit * _BYTES_A_RECORD, _LANE_BYTES) if behind else 0
        self._reader.fetch_bytes = max(affordable, self._site.fetch_bytes)
        async with self._site.lanes if behind else nullcontext():
            yield await self._inbox.receive(self._limit)

    def _sources(self) -> Iterator[tuple[Role, TopicPartition]]:
        names, homes = self._site.rules.topics, self._site.rules.homes
        yield Role.REROUTED, TopicPartition(names[Role.REROUTED], self.number)
        for role in topics.INPUTS:
            for partition in range(self.number, self._site.partitions[names[role]], homes):
                yield role, TopicPartition(names[role], partition)

    def process(self, records: Batch) -> list[Parcel]:
        started = time.perf_counter()
        parcels = self._home.process(records, time.time_ns() // 1000, caught_up=self._inbox.caught_up)
        if len(records) >= _FEWEST_RECORDS:
            affordable = int(len(records) * self._seconds / (time.perf_counter() - started))
            self._limit = max(min(affordable, 8 * self._limit, _MOST_RECORDS), _FEWEST_RECORDS)
        return parcels

    async def commit(self, parcels: list[Parcel]) -> None:
        """Decisions, state changes and the next offsets, all or none; and only then the table."""
        offsets = self._inbox.offsets
        if not parcels and offsets == self.offsets:
            return
        rows = [(*partition, offset) for partition, offset in offsets.items()]
        parcels.append(Parcel(Role.LEDGER, [OFFSETS], [msgspec.json.encode(rows)], self.number))
        packed = await self._writer.pack(parcels)
        parcels[:] = [parcel for parcel in parcels if parcel.role is Role.LEDGER]
        await self._writer.commit(packed)
        self.offsets = offsets
        for parcel in parcels:
            self._update_table(parcel)

    def _update_table(self, parcel: Parcel) -> None:
        for key, value in zip(parcel.keys, parcel.values, strict=True):
            assert key is not None
            if value is None:
                self._table.pop((self.number, key), None)
            else:
                self._table[self.number, key] = value
