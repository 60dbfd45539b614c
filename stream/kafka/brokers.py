"""Finds the broker that a request is for, and asks again while the cluster moves its work around."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any, Self, TypeVar

from aiokafka import TopicPartition, errors
from aiokafka.client import ConnectionGroup, CoordinationType
from aiokafka.protocol.coordination import FindCoordinatorRequest
from aiokafka.protocol.metadata import MetadataRequest

from stream.kafka import wire
from stream.kafka.connection import Connection

T = TypeVar("T")

_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS, _GIVE_UP_SECONDS = 0.01, 0.1, 10
_STALE_SECONDS = 300  # after which a topic may have grown


class Outage(errors.KafkaError):  # type: ignore[misc]
    """No broker takes a connection."""


class Brokers:
    """One client's connections. A broker answers the requests on each in turn."""

    def __init__(self, client: wire.Client, outlasts_outage: bool) -> None:
        self._client, self._outlasts_outage = client, outlasts_outage
        self._leaders: dict[str, dict[int, int]] = {}  # by topic and partition; -1 if there is none
        self._coordinators: dict[str, int] = {}
        self._fresh_until = 0.0

    @classmethod
    @asynccontextmanager
    async def open(cls, connection: Connection, outlasts_outage: bool = True) -> AsyncIterator[Self]:
        client = wire.Client(**connection.client_options())
        try:
            await client.bootstrap()
            yield cls(client, outlasts_outage)
        finally:
            await asyncio.shield(client.close())  # it would swallow the caller's cancellation

    async def send(self, broker: int, request: Any) -> Any:
        return await self._client.send(broker, request)

    async def ask(self, broker: int | None, request: Any) -> Any:
        """On a second connection, so as not to queue behind records. None stands for any broker."""
        broker = self._client.get_random_node() if broker is None else broker
        return await self._client.send(broker, request, group=ConnectionGroup.COORDINATION)

    def hang_up(self, broker: int) -> None:
        """Drop the connection that `send` uses, and the requests that wait on it."""
        if connection := self._client._conns.get((broker, ConnectionGroup.DEFAULT)):
            connection.close()

    async def partition_count(self, topic: str) -> int:
        if (now := time.monotonic()) > self._fresh_until:
            self._leaders.clear()
            self._fresh_until = now + _STALE_SECONDS
        return len(self._leaders.get(topic) or await self.retrying(lambda: self._describe(topic)))

    async def leader(self, partition: TopicPartition) -> int:
        topic, number = partition
        if (leader := self._leaders.get(topic, {}).get(number, -1)) < 0:
            leader = (await self._describe(topic)).get(number, -1)
        if leader < 0:
            raise errors.LeaderNotAvailableError(topic)
        return leader

    async def coordinator(self, transactional_id: str) -> int:
        if transactional_id not in self._coordinators:
            request = FindCoordinatorRequest(transactional_id, CoordinationType.TRANSACTION)
            found = await self.ask(None, request)
            raise_for(found.error_code, transactional_id)
            self._coordinators[transactional_id] = found.coordinator_id
        return self._coordinators[transactional_id]

    async def retrying(self, attempt: Callable[[], Awaitable[T]], seconds: float = _GIVE_UP_SECONDS) -> T:
        """Ride out a change of leader or coordinator; raise if the trouble lasts."""
        deadline, pause = None, _FIRST_RETRY_SECONDS
        while True:
            try:
                return await attempt()
            except errors.KafkaError as error:
                deadline = deadline or time.monotonic() + seconds
                if not may_pass(error) or time.monotonic() > deadline:
                    raise
                if not self._outlasts_outage and self._client.refused_by_all:
                    raise Outage from error
            self._leaders.clear()
            self._coordinators.clear()
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LAST_RETRY_SECONDS)

    async def _describe(self, topic: str) -> dict[int, int]:
        metadata = await self.ask(None, MetadataRequest([topic], allow_auto_topic_creation=False))
        code, _, _, partitions, *_ = metadata.topics[0]
        raise_for(code, topic)
        self._client.cluster.update_metadata(metadata)
        self._leaders[topic] = {number: leader for _, number, leader, *_ in partitions}
        return self._leaders[topic]


def may_pass(error: errors.KafkaError) -> bool:
    return bool(error.retriable or error.invalid_metadata)


def raise_for(code: int, about: Any) -> None:
    if code:
        raise errors.for_code(code)(about)
