import asyncio
import signal
from unittest.mock import Mock

import pytest
import uvloop
from aiokafka.protocol.metadata import MetadataRequest
from hypothesis import given
from hypothesis import strategies as st

from ops.broker import local_broker
from stream.core.parcel import Parcel, Role
from stream.kafka.admin import Admin
from stream.kafka.brokers import Brokers
from stream.kafka.connection import Connection
from stream.kafka.wire import _Responses
from stream.kafka.writer import Writer


def test_a_writer_closes_although_a_frozen_broker_takes_no_more_of_its_request(tmp_path):
    parcels = [Parcel(Role.PERMITS, [None] * 5, [bytes(900_000)] * 5, number) for number in range(8)]

    async def write(connection, process):
        async with Admin.open(connection) as admin:
            await admin.create({"out": (8, {})})
        async with asyncio.timeout(20), Writer.open(connection, {Role.PERMITS: "out"}) as writer:
            await writer.send([Parcel(Role.PERMITS, [None], [b"first"], number) for number in range(8)])
            process.send_signal(signal.SIGSTOP)
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(writer.send(parcels), 0.5)

    with local_broker(tmp_path) as (address, process):
        try:
            uvloop.run(write(Connection(broker=address), process))
        finally:
            process.kill()


def test_news_of_the_brokers_does_not_bring_every_topic_of_the_cluster(deployment):
    deployment.create("input", 1)

    async def known():
        async with Brokers.open(Connection(broker=deployment.broker)) as brokers:
            assert (await brokers.ask(None, MetadataRequest(None))).topics
            assert await brokers._client.force_metadata_update()
            return brokers._client.cluster.topics()

    assert asyncio.run(known()) == set()


@given(st.lists(st.binary(max_size=9)), st.integers(1, 30))
def test_responses_come_out_whole_however_the_socket_cuts_them(responses, size):
    connection = Mock()
    feed, stream = _Responses(connection).feed, b"".join(len(each).to_bytes(4) + each for each in responses)
    for start in range(0, len(stream), size):
        feed(stream[start : start + size])
    assert [call.args[0] for call in connection._handle_frame.call_args_list] == responses
