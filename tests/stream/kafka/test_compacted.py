import asyncio

import pytest
from aiokafka import TopicPartition
from structlog.testing import capture_logs

from stream.kafka.compacted import read_compacted, read_newest
from stream.kafka.connection import Connection
from stream.kafka.reader import Reader


@pytest.mark.parametrize("ending", ["aborted", "open"])
def test_the_newest_value_is_the_committed_one_however_much_follows_it(deployment, ending):
    deployment.create("state", 1)
    producer = deployment.producer(**{"transactional.id": deployment.prefix})
    producer.init_transactions()
    producer.begin_transaction()
    deployment.send("state", [b"old", b"new"], producer, key=b"key")
    deployment.send("state", [b"other"] * 500, producer, key=b"other")
    producer.commit_transaction()
    producer.begin_transaction()
    deployment.send("state", [b"uncommitted"] * 50, producer, key=b"key")
    if ending == "aborted":
        producer.abort_transaction()

    async def read():
        async with Reader.open(Connection(broker=deployment.broker)) as reader:
            partition = TopicPartition(deployment.topic("state"), 0)
            return [await read_newest(reader, partition, key) for key in (b"key", b"absent")]

    assert asyncio.run(read()) == [b"new", None]


def test_a_restore_says_so_while_it_waits_for_an_open_transaction(deployment):
    deployment.create("state", 1)
    producer = deployment.producer(**{"transactional.id": deployment.prefix})
    producer.init_transactions()
    producer.begin_transaction()
    deployment.send("state", [b"value"], producer, key=b"key")

    async def read(logs):
        async with Reader.open(Connection(broker=deployment.broker)) as reader, asyncio.timeout(30):
            reading = asyncio.create_task(
                read_compacted(reader, TopicPartition(deployment.topic("state"), 0))
            )
            while not (logs or reading.done()):
                await asyncio.wait([reading], timeout=0.1)
            producer.commit_transaction()
            return await reading

    with capture_logs() as logs:
        assert asyncio.run(read(logs)) == {b"key": b"value"}
    assert (logs[0]["event"], logs[0]["offset"]) == ("waiting for an open transaction", 0)
