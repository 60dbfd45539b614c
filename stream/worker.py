"""The Faust app: its agent, its table, and a task for each home partition that the group assigns to it."""

import asyncio
import time
from collections.abc import AsyncIterable
from typing import Any

import structlog
from aiokafka.errors import KafkaError

from schemas.refusal import Refusal
from stream.core.batch import Batch
from stream.core.ledger import Row
from stream.core.parcel import Role
from stream.kafka.cancelling import to_the_end
from stream.kafka.connection import refusal_for
from stream.kafka.group import GroupApp
from stream.kafka.handshake import obstacle
from stream.tenure import Site, Table, Tenure

_OPEN_TRANSACTIONS = 8  # at once, so that one partition computes while others wait for the broker
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 1, 5

log = structlog.get_logger()


class Turn:
    """One batch of one home partition, on its way through the agent."""

    def __init__(self, tenure: Tenure, records: Batch) -> None:
        self.tenure, self.records = tenure, records
        self.done: asyncio.Future[None] = asyncio.get_running_loop().create_future()


async def decide(turns: AsyncIterable[Turn]) -> None:
    """The agent. It never raises, since Faust would restart it at the next batch as if nothing were lost."""
    async for turn in turns:
        try:
            parcels = turn.tenure.process(turn.records)
            turn.records.columns.clear()  # freed now, their memory is still in the cache for the next batch
            await turn.tenure.commit(parcels)
            turn.done.set_result(None)
        except Exception as error:
            turn.done.set_exception(error)
        del turn.tenure  # Faust holds on to each actor's last value


class Worker:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._app = GroupApp(site.settings.prefix, site.settings, self._assign)
        changelog = self._app.topic(site.rules.topics[Role.LEDGER], partitions=site.rules.homes)
        # `table[key] = ...` would send a second changelog record, outside the transaction.
        self.table: Table = self._app.Table("ledger", changelog_topic=changelog).data
        self._turns = self._app.channel()
        agent: Any = self._app.agent(self._turns, name="decide", concurrency=_OPEN_TRANSACTIONS)
        agent(decide)
        self._owners: dict[int, asyncio.Task[None]] = {}
        self.tenures: dict[int, Tenure] = {}  # of the homes that are restored
        self._booked = Row()  # by tenures that have ended
        self._joined = False
        self._stopping = asyncio.Event()
        self._refusal: Refusal | None = None

    @property
    def homes(self) -> set[int] | None:
        """Those that are assigned, restored or not. None before the group is joined, and when leaving it."""
        return set(self._owners) if self._joined and not self._stopping.is_set() else None

    def booked(self) -> Row:
        """What this process has committed to the total of live traffic."""
        booked = self._booked.copy()
        for tenure in self.tenures.values():
            booked.update(tenure.booked())
        return booked

    def stop(self) -> None:
        self._stopping.set()

    async def run(self) -> None:
        """Until `stop`. Open transactions are finished before the worker leaves the group."""
        await self._app.start()  # not to be stopped halfway: it could join the group after we had left
        faust = asyncio.create_task(self._watch_faust())
        await self._stopping.wait()
        await self._assign(set())
        await self._app.stop()
        await faust
        if self._refusal:
            raise self._refusal

    async def _watch_faust(self) -> None:
        try:
            await self._app.wait_for_stopped()
            if self._app.crash_reason:
                raise self._app.crash_reason
        finally:
            self.stop()

    async def _assign(self, homes: set[int]) -> None:
        """Homes that stay go on undisturbed: it is fencing that keeps two owners from both committing."""
        if self._stopping.is_set():
            homes = set()
        else:
            self._joined = True
            log.info("assigned", homes=sorted(homes))
        lost = [self._owners.pop(number) for number in self._owners.keys() - homes]
        for number in homes - self._owners.keys():
            self._owners[number] = asyncio.create_task(self._own(number))
        for owner in lost:
            owner.cancel()
        await asyncio.gather(*lost, return_exceptions=True)

    async def _own(self, number: int) -> None:
        """Serve a home for as long as it is ours. After any fault, start over from what Kafka holds."""
        pause = 0
        try:
            while True:
                await self._app.settled.wait()
                started = time.monotonic()
                if await self._faults(number):
                    # If we were fenced, the group says so in this pause, before we fence the new owner.
                    again = pause and time.monotonic() - started < _LAST_RETRY_SECONDS
                    pause = min(2 * pause, _LAST_RETRY_SECONDS) if again else _FIRST_RETRY_SECONDS
                    await asyncio.sleep(pause)
        except Refusal as refusal:
            self._refusal = refusal
            self.stop()

    async def _faults(self, number: int) -> bool:
        """Whether one tenure ends in a fault. Raises `Refusal` for one that no retry will mend."""
        try:
            await self._serve(number)
            return False
        except Refusal:
            raise
        except (KafkaError, TimeoutError) as error:
            log.warning("home interrupted", home=number, cause=repr(error))
            if lasting := refusal_for(error):
                raise lasting from None
            if (found := await obstacle(self._site.settings, self._site.settings.servers)) and found.lasting:
                raise found.refusal from None
        except Exception:
            log.exception("home failed", home=number)
        return True

    async def _serve(self, number: int) -> None:
        started = time.monotonic()
        async with Tenure.open(number, self._site, self.table) as tenure:
            log.info("home restored", home=number, seconds=round(time.monotonic() - started, 2))
            self.tenures[number] = tenure
            try:
                while True:
                    async with tenure.batch() as records:
                        await self._hand_over(Turn(tenure, records))
                    tenure.progressed = time.monotonic()
            finally:
                self._booked.update(self.tenures.pop(number).booked())

    async def _hand_over(self, turn: Turn) -> None:
        await self._turns.put(turn)  # type: ignore[arg-type]
        # A transaction left open would block every read_committed consumer until it timed out.
        await to_the_end(turn.done)
