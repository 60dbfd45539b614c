import asyncio
from collections import defaultdict
from itertools import count

import pytest
from aiokafka import errors

from stream.core.parcel import Parcel, Role
from stream.kafka.connection import Connection
from stream.kafka.producer import SEQUENCE_NUMBERS
from stream.kafka.writer import Writer

VALUES = [b"%0400d" % number for number in range(40)]


def written(deployment, prepare, sends=1):
    """What a topic holds after VALUES were sent to it, two in a batch."""
    deployment.create("permits", 1)
    topics, size = {Role.PERMITS: deployment.topic("permits")}, len(VALUES) // sends
    parcels = [Parcel(Role.PERMITS, [None] * size, VALUES[at : at + size], 0) for at in range(0, 40, size)]

    async def write():
        async with Writer.open(Connection(broker=deployment.broker), topics, 1000) as writer:
            await writer.pack(parcels)  # learns of the topic, so that no send waits for that
            prepare(writer)
            await asyncio.gather(*(writer.send([parcel]) for parcel in parcels))

    asyncio.run(write())
    return [record.value() for record in deployment.records("permits")]


@pytest.mark.parametrize("arrives", [True, False], ids=["answer lost", "request lost"])
@pytest.mark.parametrize("failing", [{0}, {1}, {3, 9}, set(range(1, 6))], ids=str)
def test_batches_in_flight_are_written_once_and_in_order_whichever_fail(deployment, failing, arrives):
    numbers = count()

    def prepare(writer):
        async def unreliable(broker, request):
            if next(numbers) not in failing:
                return await send(broker, request)
            if arrives:
                await send(broker, request)
            raise errors.KafkaConnectionError

        send, writer._brokers.send = writer._brokers.send, unreliable

    assert written(deployment, prepare) == VALUES
    assert next(numbers) >= len(VALUES) // 2 + len(failing)


def test_sequence_numbers_go_on_from_zero_as_the_broker_expects(deployment):
    def prepare(writer):
        writer._producer._next_sequence = defaultdict(lambda: SEQUENCE_NUMBERS - 5)

    assert written(deployment, prepare) == VALUES


def test_sends_of_several_tasks_keep_their_order(deployment):
    assert written(deployment, lambda _: None, sends=4) == VALUES
