"""Finds a commit that Kafka has made but not shown.

Kafka 4.3 and 4.4.0 take a partition that has no leader for a deleted one, and write no marker there
(KAFKA-20734). A broker that is killed in a commit does so as it starts again. The transaction then stays open
in that partition, and holds back its readers, until the same producer ends another one there.
"""

from collections.abc import Iterable
from typing import NamedTuple

from aiokafka import TopicPartition, errors
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.types import CompactArray, CompactString, Int16, Int32, Int64, Schema, TaggedFields

from stream.kafka.brokers import Brokers, raise_for
from stream.kafka.offsets import Edge, offsets
from stream.kafka.producer import Identity

_TEXT = CompactString("utf-8")
_NO_SUCH_ID = 105


# aiokafka has no DescribeTransactions.
class _Response(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 65, 0
    _TRANSACTION = Schema(
        ("error_code", Int16),
        ("transactional_id", _TEXT),
        ("state", _TEXT),
        ("timeout_ms", Int32),
        ("start_time_ms", Int64),
        ("producer_id", Int64),
        ("epoch", Int16),
        ("topics", CompactArray(("topic", _TEXT), ("numbers", CompactArray(Int32)), ("tags", TaggedFields))),
        ("tags", TaggedFields),
    )
    SCHEMA = Schema(
        ("throttle_time_ms", Int32), ("transactions", CompactArray(_TRANSACTION)), ("tags", TaggedFields)
    )


class _Struct(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, RESPONSE_TYPE, FLEXIBLE_VERSION = 65, 0, _Response, True
    SCHEMA = Schema(("transactional_ids", CompactArray(_TEXT)), ("tags", TaggedFields))


class _Request(Request[_Struct]):  # type: ignore[misc]
    API_KEY = 65

    def __init__(self, transactional_id: str) -> None:
        self._transactional_id = transactional_id

    def build(self, struct: type[_Struct]) -> _Struct:
        return struct([self._transactional_id], {})


class Suspicion(NamedTuple):
    """That these partitions lack the markers of this producer's last commit."""

    partitions: list[TopicPartition]  # each has an open transaction, though perhaps another producer's
    committed_by: Identity

    def passes_to(self, identity: Identity) -> bool:
        """Whether it still holds for a producer that has just started.

        Its start raised the epoch by one. So would an abort, so if that is all, nothing was aborted since.
        """
        return identity == self.committed_by._replace(epoch=self.committed_by.epoch + 1)


async def suspect(brokers: Brokers, transactional_id: str, topics: Iterable[str]) -> Suspicion | None:
    """Ask before starting a producer, which makes the coordinator forget how the last transaction ended.

    After an abort there is none: what is open may then be an earlier commit's, and aborting would lose it.
    """
    partitions = [
        TopicPartition(topic, number)
        for topic in set(topics)
        for number in range(await brokers.partition_count(topic))
    ]
    ends = await offsets(brokers, partitions, Edge.END)
    first_open = await offsets(brokers, partitions, Edge.FIRST_OPEN)
    held = [each for each in partitions if first_open[each] < ends[each]]
    committer = await _committer(brokers, transactional_id) if held else None
    return Suspicion(held, committer) if committer else None


async def _committer(brokers: Brokers, transactional_id: str) -> Identity | None:
    """The producer that has the id now, if its last transaction is committed."""
    try:
        response = await brokers.ask(await brokers.coordinator(transactional_id), _Request(transactional_id))
    except errors.IncompatibleBrokerVersion:  # one before 3.0, which loses no markers
        return None
    code, _, state, _, _, producer_id, epoch, *_ = response.transactions[0]
    if code != _NO_SUCH_ID:
        raise_for(code, transactional_id)
    committed = state in ("PrepareCommit", "CompleteCommit")
    return Identity(transactional_id, producer_id, epoch) if committed else None
