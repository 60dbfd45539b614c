"""Where partitions begin and end."""

from collections import defaultdict
from collections.abc import Collection
from enum import Enum

from aiokafka import TopicPartition
from aiokafka.protocol.offset import OffsetRequest

from stream.kafka.brokers import Brokers, raise_for

READ_UNCOMMITTED, READ_COMMITTED = 0, 1


class Edge(Enum):
    START = -2, READ_UNCOMMITTED
    END = -1, READ_UNCOMMITTED
    FIRST_OPEN = -1, READ_COMMITTED  # the start of the oldest open transaction, or else the end


async def offsets(
    brokers: Brokers, partitions: Collection[TopicPartition], edge: Edge
) -> dict[TopicPartition, int]:
    when, isolation = edge.value
    wanted: dict[int, dict[str, list[tuple[int, int]]]] = defaultdict(lambda: defaultdict(list))
    for partition in partitions:
        wanted[await brokers.leader(partition)][partition.topic].append((partition.partition, when))
    found = {}
    for leader, topics in wanted.items():
        response = await brokers.ask(leader, OffsetRequest(-1, isolation, list(topics.items())))
        for topic, answers in response.topics:
            for number, code, _, offset, *_ in answers:
                raise_for(code, topic)
                found[TopicPartition(topic, number)] = offset
    return found
