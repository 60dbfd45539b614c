import asyncio
import tracemalloc
from contextlib import suppress

from aiokafka import TopicPartition
from aiokafka.protocol.fetch import FetchRequest

from stream.kafka.connection import Connection
from stream.kafka.cursor import Cursor
from stream.kafka.reader import Reader


def test_a_new_partition_does_not_wait_for_the_end_of_a_poll_on_a_quiet_one(deployment):
    deployment.create("input", 2)
    deployment.send("input", [b"new"], partition=1)
    quiet, new = (Cursor(TopicPartition(deployment.topic("input"), number), 0) for number in range(2))

    async def read():
        async with Reader.open(Connection(broker=deployment.broker)) as reader:
            await reader.fetch([quiet])
            with suppress(TimeoutError):
                await asyncio.wait_for(reader.fetch([quiet]), 0.2)
            async with asyncio.timeout(3):  # the poll lasts for 5
                await reader.earliest(new.partition)
                while not new.peek(1):
                    await reader.fetch([quiet, new])

    asyncio.run(read())

    assert [record.value for record in new.peek(9)] == [b"new"]


def test_an_offset_that_only_a_lagging_copy_lacks_is_no_gap(deployment):
    deployment.create("input", 1)
    deployment.send("input", [b"first", b"second"])
    cursor = Cursor(TopicPartition(deployment.topic("input"), 0), 1)
    beyond_the_end = [FetchRequest(0, 1, 1000, 1, [(deployment.topic("input"), [(0, 99, 1000)])])]

    async def read():
        async def send_as_to_a_lagging_copy(node, request, **options):
            lags = isinstance(request, FetchRequest) and beyond_the_end
            return await send(node, beyond_the_end.pop() if lags else request, **options)

        async with Reader.open(Connection(broker=deployment.broker)) as reader:
            send, reader._brokers.send = reader._brokers.send, send_as_to_a_lagging_copy
            await reader.fetch([cursor])

    asyncio.run(read())

    assert not beyond_the_end
    assert [record.value for record in cursor.peek(9)] == [b"second"]


def test_a_fetch_that_was_read_takes_no_memory_while_its_reader_rests(deployment):
    deployment.create("input", 1)
    deployment.send("input", [bytes(100_000)] * 30)
    cursor = Cursor(TopicPartition(deployment.topic("input"), 0), 0)

    async def held_after_reading():
        async with Reader.open(Connection(broker=deployment.broker)) as reader:
            tracemalloc.start()
            try:
                await reader.fetch([cursor])
                cursor.advance(len(cursor.peek(100)))
                await asyncio.sleep(0)
                return tracemalloc.get_traced_memory()[0]
            finally:
                tracemalloc.stop()

    assert asyncio.run(held_after_reading()) < 1_000_000
    assert cursor.position == 30
