"""Delivers record batches to their partitions, once each and in order.

AIOKafkaProducer keeps one request in flight, commits after a batch has failed, and lets its sequence numbers
go negative after 2**31 records, which the broker rejects.
"""

import asyncio
from collections import defaultdict, deque
from collections.abc import Iterable
from itertools import chain, islice
from typing import NamedTuple

from aiokafka import TopicPartition, errors

from stream.kafka.brokers import Brokers, may_pass
from stream.kafka.framing import Pieces, RecordBatch
from stream.kafka.wire import Produce

SEQUENCE_NUMBERS = 2**31
_IN_FLIGHT = 5  # a broker knows a repeat only among a producer's last five batches
_PATIENCE_SECONDS = 120
_WRITTEN = (errors.NoError.errno, errors.DuplicateSequenceNumber.errno)

Batches = dict[TopicPartition, Pieces]
Queues = dict[TopicPartition, deque[Pieces]]
Outcomes = dict[TopicPartition, errors.KafkaError | None]


class Identity(NamedTuple):
    transactional_id: str | None
    producer_id: int = -1  # until a broker gives one
    epoch: int = -1

    def error(self, code: int, topic: str | None) -> errors.KafkaError:
        """Names what it is about."""
        match kind := errors.for_code(code):
            case errors.InvalidProducerEpoch:
                return errors.ProducerFenced()
            case errors.TransactionalIdAuthorizationFailed:
                return kind(self.transactional_id)
        return kind(topic) if topic and kind is not errors.ClusterAuthorizationFailedError else kind()


class Producer:
    def __init__(self, brokers: Brokers, identity: Identity) -> None:
        self._brokers, self._identity = brokers, identity
        self._next_sequence: dict[TopicPartition, int] = defaultdict(int)
        self._known_to: set[TopicPartition] = set()
        self._turn = asyncio.Lock()

    async def deliver(self, batches: Iterable[tuple[TopicPartition, RecordBatch]]) -> None:
        """If this raises, any of them may be written, and the producer is of no more use."""
        async with self._turn:
            queues: Queues = defaultdict(deque)
            for partition, batch in batches:
                sequence = self._next_sequence[partition]
                queues[partition].append(batch.sealed(*self._identity, sequence))
                self._next_sequence[partition] = (sequence + batch.size) % SEQUENCE_NUMBERS
            while any(queues.values()):
                await self._brokers.retrying(lambda: self._send_some(queues), _PATIENCE_SECONDS)

    async def _send_some(self, queues: Queues) -> None:
        """Those that are acknowledged leave their queues. Raises if none is, or if one never will be."""
        sending = [self._send(leader, batches) for leader, batches in await self._requests(queues)]
        # One request needs no task, which would start only after another home's batch.
        answers = [await sending[0]] if len(sending) == 1 else await asyncio.gather(*sending)
        failed: dict[TopicPartition, errors.KafkaError] = {}
        moved = False
        for partition, error in chain.from_iterable(outcomes.items() for outcomes in answers):
            if error:
                failed.setdefault(partition, error)  # those behind it fail for being out of order
            elif partition not in failed:
                queues[partition].popleft()
                self._known_to.add(partition)
                moved = True
        for error in sorted(failed.values(), key=may_pass):  # the lasting ones first
            if not (moved and may_pass(error)):
                raise error

    async def _requests(self, queues: Queues) -> list[tuple[int, Batches]]:
        """Each with its broker, in the order of sending. A request holds one batch a partition at most."""
        requests: dict[tuple[int, int], Batches] = defaultdict(dict)
        for partition, queue in queues.items():
            # A partition that has not seen us takes any number, so a second batch could overtake the first.
            for position, batch in enumerate(islice(queue, _IN_FLIGHT if partition in self._known_to else 1)):
                requests[position, await self._brokers.leader(partition)][partition] = batch
        return [(leader, batches) for (_, leader), batches in sorted(requests.items())]

    async def _send(self, leader: int, batches: Batches) -> Outcomes:
        try:
            response = await self._brokers.send(leader, Produce(self._identity.transactional_id, batches))
        except errors.KafkaError as error:
            return dict.fromkeys(batches, error)
        return {
            TopicPartition(topic, number): None if code in _WRITTEN else self._identity.error(code, topic)
            for topic, partitions in response.topics
            for number, code, *_ in partitions
        }
