"""Questions to the cluster, and the creation of topics. Asking about a topic never creates it."""

from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any

import structlog
from aiokafka import TopicPartition, errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.client import CoordinationType
from aiokafka.protocol.commit import OffsetCommitRequest
from aiokafka.protocol.metadata import MetadataRequest

from schemas.refusal import Refusal
from stream.kafka.brokers import Outage, raise_for
from stream.kafka.connection import SEE_DOCTOR, Connection, refusal_for
from stream.kafka.handshake import obstacle, unreachable
from stream.kafka.rights import Rights

_NO_CONNECTION = (
    errors.KafkaConnectionError,
    errors.NodeNotReadyError,
    errors.RequestTimedOutError,
    Outage,
    TimeoutError,
)

log = structlog.get_logger()


class _Client(AIOKafkaAdminClient):  # type: ignore[misc]
    """aiokafka asks one broker at random, so that one dead broker would look like a dead cluster."""

    async def _send_request(self, request: Any, node_id: int | None = None) -> Any:
        if node_id is not None:
            return await super()._send_request(request, node_id)
        *others, last = [broker.nodeId for broker in self._client.cluster.brokers()] or [None]
        for node in others:
            with suppress(*_NO_CONNECTION):
                return await self._prefer(node, request)
        return await self._prefer(last, request)

    async def _prefer(self, node: int | None, request: Any) -> Any:
        """If this broker answers, it also gets the requests that don't come through here."""
        response = await self._client.send(node, request)
        self._client.get_random_node = lambda: node
        return response


class Admin:
    def __init__(self, client: AIOKafkaAdminClient) -> None:
        self._admin = client
        self._denied_groups: set[str] = set()
        self.rights = Rights(client._client)

    @classmethod
    @asynccontextmanager
    async def open(cls, connection: Connection) -> AsyncIterator["Admin"]:
        """Every command that uses Kafka runs inside this, which words Kafka's errors as a `Refusal`."""
        if found := await obstacle(connection, connection.servers):
            raise found.refusal
        client = _Client(**connection.client_options())
        admin = cls(client)
        try:
            await client.start()
            yield admin
        except _NO_CONNECTION:
            raise await admin._why_unreachable(connection) from None
        except errors.KafkaError as error:
            otherwise = Refusal(f"Kafka at {connection.broker} answered with an error: {error}")
            raise refusal_for(error) or otherwise from None
        finally:
            await client.close()

    async def _why_unreachable(self, connection: Connection) -> Refusal:
        """After the first contact a client uses the addresses that the brokers advertise."""
        if found := await obstacle(connection, connection.servers):
            return found.refusal
        advertised = {f"{each.host}:{each.port}" for each in self._admin._client.cluster.brokers()}
        if not (found := await obstacle(connection, sorted(advertised - set(connection.servers)))):
            return unreachable(connection.broker)
        return Refusal(f"the cluster's advertised.listeners lead elsewhere: {found.refusal}")

    async def partition_counts(self, topics: Iterable[str]) -> dict[str, int]:
        """For those of the topics that exist. One that is hidden from this account is an error."""
        request = MetadataRequest(sorted(set(topics)), allow_auto_topic_creation=False)
        metadata = await self._admin._send_request(request)
        for code, topic, *_ in metadata.topics:
            if code == errors.TopicAuthorizationFailedError.errno:
                raise_for(code, topic)
        return {topic: len(partitions) for _, topic, _, partitions, *_ in metadata.topics if partitions}

    async def settings(self, topics: Iterable[str]) -> dict[str, dict[str, str]]:
        """For those of the topics that this account may ask about."""
        resources = [ConfigResource(ConfigResourceType.TOPIC, topic) for topic in set(topics)]
        (response,) = await self._admin.describe_configs(resources)
        return {
            topic: {entry[0]: entry[1] for entry in entries}
            for code, _, _, topic, entries in response.resources
            if not code
        }

    async def create(self, topics: Mapping[str, tuple[int, Mapping[str, str]]]) -> None:
        """Create topics, each with its partitions and settings, and the cluster's default replication."""
        new = [
            NewTopic(name, partitions, -1, replica_assignments={}, topic_configs=dict(settings))
            for name, (partitions, settings) in topics.items()
        ]
        for topic, code, reason in (await self._admin.create_topics(new)).topic_errors:
            if code and code != errors.TopicAlreadyExistsError.errno:
                cause = reason or errors.for_code(code).__name__
                raise Refusal(f"cannot create the topic {topic} ({cause}); {SEE_DOCTOR}")

    async def has_members(self, group: str) -> bool:
        try:
            (response,) = await self._admin.describe_consumer_groups([group])
        except errors.GroupAuthorizationFailedError:
            raise errors.GroupAuthorizationFailedError(group) from None
        except errors.KafkaError as error:
            if error.retriable:  # a new cluster has no coordinator yet
                return False
            raise
        return bool(response.groups[0][5])

    async def publish_offsets(self, group: str, offsets: Mapping[TopicPartition, int]) -> None:
        """Commit offsets for a group that has no members. Only lag tools lose by it if that is denied."""
        try:
            if group not in self._denied_groups:
                await self._commit(group, offsets)
        except errors.GroupAuthorizationFailedError:
            self._denied_groups.add(group)
            log.warning(
                "lag not published", cause=str(refusal_for(errors.GroupAuthorizationFailedError(group)))
            )

    async def _commit(self, group: str, offsets: Mapping[TopicPartition, int]) -> None:
        topics = {topic for topic, _ in offsets}
        rows = [
            (topic, [(at.partition, offsets[at], "") for at in offsets if at.topic == topic])
            for topic in topics
        ]
        client = self._admin._client
        coordinator = await client.coordinator_lookup(CoordinationType.GROUP, group)
        response = await client.send(coordinator, OffsetCommitRequest(group, -1, "", -1, rows))
        for topic, partitions in response.topics:
            for _, code in partitions:
                raise_for(code, topic)
