"""Sends an operator's commands to the home partitions, where they commit like any other input."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from itertools import cycle

from aiokafka import TopicPartition

from schemas.deployment import Deployment
from schemas.refusal import Refusal
from stream import deployment, topics
from stream.core import routing
from stream.core.batch import Ints
from stream.core.commands import Command
from stream.core.murmur import route
from stream.core.parcel import Role
from stream.kafka.admin import Admin
from stream.kafka.compacted import read_newest
from stream.kafka.reader import Reader
from stream.kafka.writer import Writer
from stream.settings import CardIds, Place
from stream.tenure import OFFSETS, offsets_in

QUEUED = "No worker is running. The next one to start, within 7 days, does this before anything else."
_POLLS_A_SECOND = 20


class Orders:
    """It leaves the books unread, so that however large they are, a block takes effect at once."""

    def __init__(self, place: Place, admin: Admin, workers: Deployment, writer: Writer) -> None:
        self._place, self.admin, self._writer = place, admin, writer
        self.workers = workers

    @classmethod
    @asynccontextmanager
    async def open(cls, place: Place) -> AsyncIterator["Orders"]:
        async with Admin.open(place) as admin:
            records = await deployment.read_existing(place, admin)
            async with Writer.open(place, topics.names(place)) as writer:
                yield cls(place, admin, records[-1], writer)

    def token(self, card: str, ids: CardIds) -> str:
        """What the deployment knows a card as. A token needs no key; a card number needs the deployment's."""
        token = deployment.tokeniser_of(ids, self.workers).token(card)
        if token is None:
            raise Refusal(f"that looks like a card number; give its token, or {deployment.SET_THE_KEY}")
        return token

    async def send(self, commands: Sequence[Command], routes: int | Ints) -> None:
        """A home takes its commands in the order in which they were sent."""
        if commands:
            await self._writer.send([routing.order(commands, routes)])

    async def send_about(self, card: str, command: Command) -> None:
        await self.send([command], route([card]))

    async def wait(self) -> bool:
        """Wait until all that was sent has been done. False if it stays queued, because no worker runs."""
        return await self._read_through(self._place.topic(Role.REROUTED))

    async def wait_for_labels(self) -> bool:
        """The same for every label that has been published, which may have a hop still to make."""
        return await self._read_through(self.workers.topics[Role.LABELS]) and await self.wait()

    async def _read_through(self, topic: str) -> bool:
        count = (await self.admin.partition_counts([topic])).get(topic, 0)
        async with Reader.open(self._place) as reader:
            partitions = [TopicPartition(topic, number) for number in range(count)]
            ends = {partition: await reader.latest(partition) for partition in partitions}
            polls = cycle(range(_POLLS_A_SECOND))
            for partition, end in ends.items():
                while end and await self._read_so_far(reader, partition) < end:
                    if next(polls) == 0 and not await self.admin.has_members(self._place.prefix):
                        return False
                    await asyncio.sleep(1 / _POLLS_A_SECOND)
        return True

    async def _read_so_far(self, reader: Reader, partition: TopicPartition) -> int:
        ledger = TopicPartition(self._place.topic(Role.LEDGER), partition.partition % self.workers.homes)
        return offsets_in(await read_newest(reader, ledger, OFFSETS)).get(partition, 0)
