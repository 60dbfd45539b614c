"""Sends parcels, as one Kafka transaction if it has a transactional id."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager

from stream.core.parcel import Parcel, Role
from stream.kafka.brokers import Brokers
from stream.kafka.connection import Connection
from stream.kafka.packing import Packed, pack
from stream.kafka.producer import Producer
from stream.kafka.transactions import TRANSACTION_SECONDS, Transactions

DEFAULT_BATCH_BYTES = 1_000_000


class Writer:
    def __init__(
        self, brokers: Brokers, transactions: Transactions, topics: Mapping[Role, str], batch_bytes: int
    ) -> None:
        self._brokers, self._transactions = brokers, transactions
        self._producer = Producer(brokers, transactions.identity)
        self._topics, self._batch_bytes = topics, batch_bytes

    @classmethod
    @asynccontextmanager
    async def open(
        cls,
        connection: Connection,
        topics: Mapping[Role, str],
        batch_bytes: int = DEFAULT_BATCH_BYTES,
        transactional_id: str | None = None,
    ) -> AsyncIterator["Writer"]:
        """Once this opens, an earlier writer with the same id is fenced and its transaction is over.

        With an id it needs Write on all `topics`, and ends with any outage, which may have lost markers.
        """
        async with Brokers.open(connection, outlasts_outage=not transactional_id) as brokers:
            transactions = Transactions(brokers, transactional_id)
            await transactions.start(topics.values())
            yield cls(brokers, transactions, topics, batch_bytes)

    async def send(self, parcels: Sequence[Parcel]) -> None:
        """Outside any transaction. Returns once every message is delivered."""
        await self._producer.deliver(await self.pack(parcels))

    async def commit(self, packed: Packed) -> None:
        """If this raises, the transaction may or may not be committed, and the writer is of no more use."""
        async with asyncio.timeout(TRANSACTION_SECONDS):
            await self._transactions.include({partition for partition, _ in packed})
            await self._producer.deliver(packed)
            packed.clear()  # some megabytes, which would else wait behind another home's batch
            await self._transactions.commit()

    async def pack(self, parcels: Sequence[Parcel]) -> Packed:
        """Record batches that refer to no parcel, so that the parcels can go before the wait."""
        names = {parcel.role: self._topics[parcel.role] for parcel in parcels}
        topics = {role: (name, await self._brokers.partition_count(name)) for role, name in names.items()}
        return pack(parcels, topics, self._batch_bytes)
