"""What a writer asks of its transaction coordinator."""

import asyncio
from collections import defaultdict
from collections.abc import Collection
from typing import Any

from aiokafka import TopicPartition, errors
from aiokafka.protocol.transaction import AddPartitionsToTxnRequest, EndTxnRequest, InitProducerIdRequest

from stream.kafka.brokers import Brokers
from stream.kafka.cancelling import to_the_end
from stream.kafka.lost_markers import Suspicion, suspect
from stream.kafka.producer import Identity

TRANSACTION_SECONDS = 10
_FIRST_PAUSE, _LAST_PAUSE = 0.001, 0.02  # seconds, while the last transaction's markers are being written


class CommitUnanswered(errors.KafkaConnectionError):  # type: ignore[misc]
    """The transaction may or may not be committed."""

    retriable = invalid_metadata = False


class Transactions:
    """One after another. After any error, only a new `start` settles what became of the last."""

    def __init__(self, brokers: Brokers, transactional_id: str | None) -> None:
        """With no id, all that can be had is an `identity`."""
        self._brokers = brokers
        self.identity = Identity(transactional_id)

    async def start(self, topics: Collection[str]) -> None:
        """Fence whoever had the id, and end its transaction, also where Kafka lost a commit's markers."""
        name, brokers = self.identity.transactional_id, self._brokers
        suspicion = await brokers.retrying(lambda: suspect(brokers, name, topics)) if name else None
        # Cut short, a repair would abort the records that it is meant to show.
        await (to_the_end(self._repair(suspicion)) if suspicion else self._fence())

    async def _repair(self, suspicion: Suspicion) -> None:
        await self._fence()
        if suspicion.passes_to(self.identity):
            async with asyncio.timeout(TRANSACTION_SECONDS):
                await self.include(suspicion.partitions)
                await self.commit()

    async def _fence(self) -> None:
        name, patience = self.identity.transactional_id, 2 * TRANSACTION_SECONDS
        request = InitProducerIdRequest(name, TRANSACTION_SECONDS * 1000)
        async with asyncio.timeout(patience):
            given = await self._brokers.retrying(lambda: self._ask(request), patience)
        self.identity = Identity(name, given.producer_id, given.producer_epoch)

    async def include(self, partitions: Collection[TopicPartition]) -> None:
        """Begin a transaction that may write to these."""
        numbers = defaultdict(list)
        for topic, number in partitions:
            numbers[topic].append(number)
        request = AddPartitionsToTxnRequest(*self.identity, list(numbers.items()))
        await self._brokers.retrying(lambda: self._ask(request))

    async def commit(self) -> None:
        await self._brokers.retrying(self._commit_once)

    async def _commit_once(self) -> None:
        """A request does not say which of a producer's transactions it ends, so none may be left in doubt.

        If the first was only held up, it would commit the half of a later one that had been sent (KIP-890).
        """
        await self._coordinator()  # failing to find it leaves nothing in doubt
        try:
            await self._ask(EndTxnRequest(*self.identity, True))
        except (errors.KafkaConnectionError, errors.RequestTimedOutError) as error:
            raise CommitUnanswered from error

    async def _coordinator(self) -> int | None:
        name = self.identity.transactional_id
        return await self._brokers.coordinator(name) if name else None

    async def _ask(self, request: Any) -> Any:
        coordinator, pause = await self._coordinator(), _FIRST_PAUSE
        while True:
            response = await self._brokers.ask(coordinator, request)
            code, topic = _outcome(response)
            if not code:
                return response
            if code != errors.ConcurrentTransactions.errno:
                raise self.identity.error(code, topic)
            await asyncio.sleep(pause)
            pause = min(1.5 * pause, _LAST_PAUSE)


def _outcome(response: Any) -> tuple[int, str | None]:
    """Its error code or 0, and the topic that this is about."""
    if hasattr(response, "error_code"):
        return response.error_code, None
    codes = ((code, topic) for topic, partitions in response.errors for _, code in partitions if code)
    return next((each for each in codes if each[0] != errors.OperationNotAttempted.errno), (0, None))
