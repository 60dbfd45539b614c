"""What we change in aiokafka's client and connections, mostly for messages of some megabytes.

Once this is imported, every aiokafka client in the process uses our connection.
"""

import weakref
from collections import defaultdict
from collections.abc import Mapping
from itertools import chain
from typing import Any

from aiokafka import AIOKafkaClient, TopicPartition, conn
from aiokafka.protocol.produce import ProduceRequest
from aiokafka.protocol.types import String
from aiokafka.util import wait_for

from stream.kafka.connection import REQUEST_TIMEOUT_MS
from stream.kafka.framing import Pieces

_ALL_REPLICAS = -1
_SIZE_BYTES = 4
_text = String("utf-8").encode


class Produce(ProduceRequest):  # type: ignore[misc]
    """Its batches reach the socket as they are. aiokafka's encoder would copy each nine times."""

    def __init__(self, transactional_id: str | None, batches: Mapping[TopicPartition, Pieces]) -> None:
        super().__init__(transactional_id, _ALL_REPLICAS, REQUEST_TIMEOUT_MS, topics=[])
        by_topic: dict[str, list[Pieces]] = defaultdict(list)
        for (topic, number), batch in batches.items():
            by_topic[topic].append([number.to_bytes(4), *_sized(batch)])
        self.topics: Pieces = [len(by_topic).to_bytes(4)]
        for topic, partitions in by_topic.items():
            self.topics += [_text(topic), len(partitions).to_bytes(4), *chain.from_iterable(partitions)]


class _Connection(conn.AIOKafkaConnection):  # type: ignore[misc]
    def send(self, request: Any, expect_response: bool = True) -> Any:
        if self._writer and self._writer.is_closing():  # uvloop would raise a RuntimeError
            self.close(conn.CloseReason.CONNECTION_BROKEN)
        if not (self._writer and isinstance(request, Produce)):
            return super().send(request, expect_response)
        bare, number = request.prepare(self._versions), self._next_correlation_id()
        header = bare.build_request_header(number, self._client_id).encode()
        front = bare.encode()[:-4]  # without its count of no topics
        self._writer.writelines(_sized([header, front, *request.topics]))
        self._requests.append((number, bare, answer := self._loop.create_future()))
        return wait_for(answer, self._request_timeout)

    async def connect(self) -> Any:
        reader, writer = await super().connect()
        # Else uvloop keeps a small request until the end of its turn, behind another home's batch.
        writer.transport.set_write_buffer_limits(0)
        return reader, writer

    def close(self, reason: Any = None, exc: BaseException | None = None) -> Any:
        """A transport would first write all that it holds, which to a frozen broker never ends."""
        if self._writer and not self._writer.is_closing() and self._writer.transport.get_write_buffer_size():
            self._writer.transport.abort()
        return super().close(reason, exc)

    def _create_reader_task(self) -> Any:
        """What arrives bypasses the StreamReader, whose task only notices the connection's end."""
        self._reader.feed_data = _Responses(self).feed
        return super()._create_reader_task()


class _Responses:
    """Copies each once. A StreamReader would twice, and aiokafka would keep each until the next."""

    def __init__(self, connection: _Connection) -> None:
        self._connection = weakref.ref(connection)  # so that one which nobody uses can be collected
        self._parts: list[memoryview] = []
        self._missing, self._of_size = _SIZE_BYTES, True

    def feed(self, data: bytes) -> None:
        rest = memoryview(data)
        while len(rest) >= self._missing:
            whole, rest = b"".join([*self._parts, rest[: self._missing]]), rest[self._missing :]
            self._parts.clear()
            self._missing = int.from_bytes(whole) if self._of_size else _SIZE_BYTES
            if not self._of_size and (connection := self._connection()) and connection.connected():
                connection._handle_frame(whole)
            self._of_size = not self._of_size
        if rest:
            self._parts.append(rest)
            self._missing -= len(rest)


class Client(AIOKafkaClient):  # type: ignore[misc]
    _refused_by: frozenset[int] = frozenset()  # since the last connection that worked

    @property
    def refused_by_all(self) -> bool:
        return all(broker.nodeId in self._refused_by for broker in self.cluster.brokers())

    async def ready(self, broker: int, **options: Any) -> bool:
        ready: bool = await super().ready(broker, **options)
        self._refused_by = frozenset() if ready else self._refused_by | {broker}
        return ready

    async def _metadata_update(self, cluster: Any, topics: Any) -> Any:
        """Of the brokers alone. Given an empty list, aiokafka would ask about every topic in the cluster."""
        return await super()._metadata_update(cluster, iter(()))


def _sized(pieces: Pieces) -> Pieces:
    return [sum(map(len, pieces)).to_bytes(_SIZE_BYTES), *pieces]


conn.AIOKafkaConnection = _Connection  # a client has no setting for it
