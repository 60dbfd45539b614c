"""A deployment with a year of live traffic behind it, and its archive. Each is made when first needed."""

import asyncio
from contextlib import ExitStack
from functools import cached_property

import polars as pl

from ops.books import Books
from ops.broker import local_broker
from ops.timings import inputs
from ops.timings.inputs import Size
from ops.timings.on_files import OnFiles
from ops.timings.shell import Cost, Running, Shell
from stream import topics
from stream.core.murmur import route
from stream.core.parcel import Parcel, Role
from stream.kafka.admin import Admin
from stream.kafka.writer import Writer
from stream.settings import Place

_SENT_AT_ONCE = 20_000


class Deployment:
    def __init__(self, files: OnFiles, size: Size, stack: ExitStack) -> None:
        self.files, self.size, self._stack = files, size, stack
        self.folder = files.folder / "deployment"
        self.archive = self.folder / "archive"

    @cached_property
    def place(self) -> Place:
        broker, _ = self._stack.enter_context(local_broker(self.folder))
        return Place(broker=broker)

    @cached_property
    def shell(self) -> Shell:
        return Shell(self.folder, FRAUDGATE_BROKER=self.place.broker)

    @cached_property
    def payments(self) -> pl.DataFrame:
        return inputs.payments(self.size.payments, seed=5)

    @cached_property
    def seeded(self) -> Cost:
        says = f"from {self.size.payments:,} payments"
        return self.shell.run("seed", *self.files.export, "--partitions", self.size.partitions, says=says)

    @cached_property
    def drained(self) -> Cost:
        """Of a worker, from its launch until it has taken the seeds and decided every payment."""
        _ = self.seeded
        asyncio.run(self._publish())
        with self.shell.start("worker", "--model", self.files.history_model) as worker:
            worker.wait_until(lambda: asyncio.run(self._catch_up(worker)))
        return worker.cost

    @cached_property
    def worker(self) -> Running:
        """One that has restored every home, for the commands that wait for it."""
        _ = self.drained
        worker = self._stack.enter_context(self.shell.start("worker", "--model", self.files.history_model))
        worker.wait_until(lambda: worker.log.read_text().count("home restored") >= self.size.partitions)
        return worker

    @cached_property
    def archived(self) -> Cost:
        _ = self.drained
        return self.shell.run("archive", self.archive, "--once", says=f"Archived {self.decided:,} decisions")

    @property
    def decided(self) -> int:
        return self.size.payments - self.size.payments // inputs.ONE_IN

    async def _publish(self) -> None:
        async with Writer.open(self.place, topics.names(self.place)) as writer:
            for some in self.payments.iter_slices(_SENT_AT_ONCE):
                keys = some["card_id"].cast(pl.Binary).to_list()
                await writer.send([Parcel(Role.TRANSACTIONS, keys, inputs.messages(some), route(keys))])

    async def _catch_up(self, worker: Running) -> bool:
        """False if the worker has stopped."""
        async with Admin.open(self.place) as admin, Books.open(self.place, admin) as books:
            topic = self.place.topic(Role.TRANSACTIONS)
            while sum(offset for at, offset in books.offsets().items() if at.topic == topic) < len(
                self.payments
            ):
                if worker.process.poll() is not None:
                    return False
                await books.follow()
                await asyncio.sleep(0.05)
        return True
