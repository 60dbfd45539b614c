"""Follows one deployment in rounds, for all viewers at once, and starts again after any trouble."""

import asyncio
import time
from typing import Literal, NoReturn

from aiokafka import TopicPartition
from pydantic import BaseModel

from ops.books import Books
from ops.dashboard.alerts import Alerts
from schemas.refusal import Refusal
from stream import deployment
from stream.core.parcel import Role
from stream.kafka.admin import Admin
from stream.kafka.reader import OutOfRange, Reader
from stream.settings import Place

_PAUSE_SECONDS = 1
_STALE_SECONDS = 5
_TAIL_BYTES = 64 << 10


class Status(BaseModel):
    prefix: str
    state: Literal["connecting", "unfounded", "current", "lost"]
    problem: str | None
    age: float | None  # seconds since Kafka last answered a whole round
    working: bool
    lag: int


class Watch:
    def __init__(self, place: Place) -> None:
        self.books: Books | None = None
        self.alerts = Alerts(place.topic(Role.ALERTS))
        self.rounds = 0
        self._place = place
        self._heard: float | None = None
        self._problem: str | None = None
        self._registered: int | None = None  # where the deployment topic ended
        self._working, self._lag = False, 0

    def status(self) -> Status:
        """Silence counts as loss, since a client takes far longer to give up on a broker."""
        age = None if self._heard is None else time.monotonic() - self._heard
        problem = self._problem
        if age is not None and age > _STALE_SECONDS:
            problem = problem or f"Kafka at {self._place.broker} does not answer"
        return Status(
            prefix=self._place.prefix,
            state="lost"
            if problem
            else "connecting"
            if age is None
            else "current"
            if self.books
            else "unfounded",
            problem=problem,
            age=age,
            working=self._working,
            lag=self._lag,
        )

    async def run(self) -> NoReturn:
        while True:
            try:
                async with Admin.open(self._place) as admin, Reader.open(self._place, _TAIL_BYTES) as reader:
                    await self._await_founding(admin)
                    async with Books.open(self._place, admin) as books:
                        await self._follow(books, admin, reader)
            except Refusal as refusal:
                self._problem = str(refusal)
            except (OutOfRange, OSError):
                self._problem = f"reading from Kafka at {self._place.broker} broke off"
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _await_founding(self, admin: Admin) -> None:
        while not await deployment.read(self._place, admin):
            self.books = None
            await self._end_round()

    async def _follow(self, books: Books, admin: Admin, reader: Reader) -> NoReturn:
        following = asyncio.create_task(books.follow())
        self.alerts, self._registered = Alerts(self._place.topic(Role.ALERTS)), None
        try:
            while True:
                ends = await books.ends(admin, reader)  # first, or what arrives meanwhile would count as lag
                if following.done():
                    following.result()
                    following = asyncio.create_task(books.follow())
                # Quiet books keep `follow` waiting, and must not hold up the news of lag and workers.
                await asyncio.wait([following], timeout=_PAUSE_SECONDS / 2)
                await self._look_around(books, admin, reader)
                self.books, self._lag = books, books.lag(ends)
                await self._end_round()
        finally:
            following.cancel()
            await asyncio.gather(following, return_exceptions=True)

    async def _look_around(self, books: Books, admin: Admin, reader: Reader) -> None:
        registered = await reader.latest(TopicPartition(self._place.topic(Role.DEPLOYMENT), 0))
        if registered != self._registered:
            books.deployment = await deployment.read(self._place, admin) or books.deployment
            self._registered = registered
        self._working = await admin.has_members(self._place.prefix)
        await self.alerts.follow(admin, reader)

    async def _end_round(self) -> None:
        self._heard, self._problem = time.monotonic(), None
        self.rounds += 1
        await asyncio.sleep(_PAUSE_SECONDS)
