"""Sends an operator's commands to the home partitions, where they commit like any other input."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from aiokafka import TopicPartition

from ops.books import Books
from schemas.refusal import Refusal
from stream import deployment, topics
from stream.core import routing
from stream.core.batch import Ints
from stream.core.commands import Command
from stream.core.murmur import route
from stream.core.parcel import Role
from stream.kafka.admin import Admin
from stream.kafka.reader import Reader
from stream.kafka.writer import Writer
from stream.settings import CardIds, Place

QUEUED = "No worker is running. The next one to start, within 7 days, does this before anything else."


class Orders:
    def __init__(self, place: Place, admin: Admin, books: Books, writer: Writer) -> None:
        self._place, self.admin, self.books, self._writer = place, admin, books, writer
        self.homes = books.deployment[0].homes

    @classmethod
    @asynccontextmanager
    async def open(cls, place: Place) -> AsyncIterator["Orders"]:
        async with (
            Admin.open(place) as admin,
            Books.open(place, admin) as books,
            Writer.open(place, topics.names(place)) as writer,
        ):
            yield cls(place, admin, books, writer)

    def token(self, card: str, ids: CardIds) -> str:
        """What the deployment knows a card as. A token needs no key; a card number needs the deployment's."""
        token = deployment.tokeniser_of(ids, self.books.deployment[-1]).token(card)
        if token is None:
            raise Refusal(f"that looks like a card number; give its token, or {deployment.SET_THE_KEY}")
        return token

    async def send(self, commands: Sequence[Command], routes: int | Ints) -> None:
        """A home takes its commands in the order in which they were sent."""
        if commands:
            await self._writer.send([routing.order(commands, routes)])

    async def send_about(self, card: str, command: Command) -> None:
        await self.send([command], route([card.encode()]))

    async def wait(self) -> bool:
        """Wait until all that was sent has been done. False if it stays queued, because no worker runs."""
        return await self._read_through(self._place.topic(Role.REROUTED))

    async def wait_for_labels(self) -> bool:
        """The same for every label that has been published, which may have a hop still to make."""
        return await self._read_through(self.books.deployment[-1].topics[Role.LABELS]) and await self.wait()

    async def _read_through(self, topic: str) -> bool:
        count = (await self.admin.partition_counts([topic])).get(topic, 0)
        partitions = [TopicPartition(topic, number) for number in range(count)]
        async with Reader.open(self._place) as reader:
            ends = {partition: await reader.latest(partition) for partition in partitions}
        while any(self.books.offsets().get(partition, 0) < end for partition, end in ends.items()):
            if not await self.admin.has_members(self._place.prefix):
                return False
            await self.books.follow()
            await asyncio.sleep(0.02)
        return True
