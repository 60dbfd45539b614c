"""The books of a deployment, read from Kafka. No worker needs to be running."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from itertools import chain

from aiokafka import TopicPartition

from schemas.deployment import Deployment
from schemas.refusal import Refusal
from schemas.report import Report
from stream import deployment
from stream.core import figures
from stream.core.ledger import Ledger
from stream.core.parcel import Role
from stream.core.runs import LIVE, books, totals
from stream.kafka.admin import Admin
from stream.kafka.compacted import Compacted
from stream.kafka.reader import Reader
from stream.settings import Place
from stream.tenure import OFFSETS, offsets_in


class Books:
    def __init__(self, records: list[Deployment], ledger: Compacted) -> None:
        self.deployment = records
        self._ledger = ledger

    @classmethod
    @asynccontextmanager
    async def open(cls, place: Place, admin: Admin) -> AsyncIterator["Books"]:
        records = await deployment.read_existing(place, admin)
        partitions = [TopicPartition(place.topic(Role.LEDGER), home) for home in range(records[0].homes)]
        async with Reader.open(place) as reader:
            yield cls(records, await Compacted.read(reader, partitions))

    async def follow(self) -> None:
        """Wait some seconds for the next commit."""
        await self._ledger.follow()

    def offsets(self) -> dict[TopicPartition, int]:
        """How far the workers have read each input partition."""
        records = (ledger.get(OFFSETS) for ledger in self._ledger.values.values())
        return {at: offset for record in records for at, offset in offsets_in(record).items()}

    async def ends(self, admin: Admin, reader: Reader) -> dict[TopicPartition, int]:
        """Where the topics that the workers read end now. The stored offsets name them."""
        counts = await admin.partition_counts(at.topic for at in self.offsets())
        partitions = [TopicPartition(topic, n) for topic, count in counts.items() for n in range(count)]
        return dict(zip(partitions, await asyncio.gather(*map(reader.latest, partitions)), strict=True))

    def lag(self, ends: dict[TopicPartition, int]) -> int:
        """How many records before these ends are not yet in the books."""
        offsets = self.offsets()
        return sum(max(end - offsets.get(at, 0), 0) for at, end in ends.items())

    def records(self) -> Iterator[tuple[bytes, bytes]]:
        return chain.from_iterable(values.items() for values in self._ledger.values.values())

    def totals(self) -> dict[str, Ledger]:
        """By run, with no windows, which makes it cheap enough to call after each `follow`."""
        return totals(self.records())

    def ledger(self, run: str | None = None) -> tuple[str, Ledger]:
        """A run's name and ledger. By default live traffic if there is any, else the latest replay."""
        ledgers = books(self.records())
        if run is None:
            run = next(iter(ledgers), LIVE)
        elif run not in ledgers:
            kept = ", ".join(name for name in ledgers if name != LIVE) or "none"
            raise Refusal(f"the books have no run {run}; the runs that they keep: {kept}")
        return run, ledgers.get(run, Ledger())

    def report(self, run: str | None = None) -> tuple[str, Report]:
        """As `ledger`, in the figures that users see."""
        run, ledger = self.ledger(run)
        return run, figures.report(ledger, self.deployment[-1].costs)


def title(run: str) -> str:
    return "Live traffic" if run == LIVE else f"Run {run}"
