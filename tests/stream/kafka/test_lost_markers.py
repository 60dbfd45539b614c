import asyncio

import pytest
from aiokafka import TopicPartition
from aiokafka.protocol.transaction import EndTxnRequest

from ops.broker import local_broker
from stream.core.parcel import Parcel, Role
from stream.kafka.brokers import Outage
from stream.kafka.connection import Connection
from stream.kafka.reader import Reader
from stream.kafka.transactions import Transactions
from stream.kafka.writer import Writer
from tests.deployment import wait_for
from tests.stream.core.desk import payment

ROLES = (Role.PERMITS, Role.ALERTS)


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    """It takes records for a partition that its coordinator was not told of, and which so gets no marker."""
    settings = {"transaction.partition.verification.enable": "false"}
    with local_broker(tmp_path_factory.mktemp("kafka"), settings=settings) as (address, _):
        yield address


def writer_of(deployment, roles=ROLES, name="home-0"):
    topics = {role: deployment.topic(role) for role in roles}
    return Writer.open(Connection(broker=deployment.broker), topics, 1000, deployment.topic(name))


async def write(writer, value, roles=ROLES, unmarked=()):
    """Leaves the transaction open."""
    packed = await writer.pack([Parcel(role, [b"key"], [value], 0) for role in roles])
    await writer._transactions.include({at for at, _ in packed if not at.topic.endswith(unmarked)})
    await writer._producer.deliver(packed)


async def succeed(deployment):
    async with writer_of(deployment):
        pass


def shown(deployment):
    return [[record.value() for record in deployment.records(role)] for role in ROLES]


@pytest.fixture
def half_shown(deployment):
    async def commit():
        async with writer_of(deployment) as writer:
            await write(writer, b"made", unmarked="alerts")
            await writer._transactions.commit()

    for role in ROLES:
        deployment.create(role, 2)
    asyncio.run(commit())
    wait_for(lambda: shown(deployment) == [[b"made"], []])
    return deployment


def test_the_next_writer_shows_the_rest_of_a_commit(half_shown):
    asyncio.run(succeed(half_shown))
    wait_for(lambda: shown(half_shown) == [[b"made"], [b"made"]], 10)


def test_it_does_so_even_if_it_is_cancelled_halfway(half_shown, monkeypatch):
    async def cancelled():
        async def slowly(transactions):
            task.cancel()
            await asyncio.sleep(0.1)
            await commit(transactions)

        commit, task = Transactions.commit, asyncio.create_task(succeed(half_shown))
        monkeypatch.setattr(Transactions, "commit", slowly)
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(cancelled())
    wait_for(lambda: shown(half_shown) == [[b"made"], [b"made"]], 5)


def test_it_leaves_alone_what_another_producer_has_open(half_shown):
    async def meanwhile():
        async with writer_of(half_shown, name="home-1") as other:
            await write(other, b"never committed")
            await succeed(half_shown)

    asyncio.run(meanwhile())
    wait_for(lambda: shown(half_shown) == [[b"made"], [b"made"]], 10)


@pytest.mark.parametrize("found", ["aborted", "open", "not begun"])
def test_it_commits_nothing_if_the_last_transaction_is_aborted(deployment, monkeypatch, found):
    """However the next writer finds that transaction when it asks the coordinator."""
    commits = []

    async def story():
        async with writer_of(deployment, name="home-1") as other, writer_of(deployment) as last:
            await write(last, b"made")
            await last._transactions.commit()
            await write(other, b"arouses suspicion")

            async def late(transactions):
                await write(last, b"aborted", unmarked="alerts")
                await fence(transactions)

            if found == "not begun":
                monkeypatch.setattr(Transactions, "_fence", late)
            else:
                await write(last, b"aborted", unmarked="alerts")
            if found == "aborted":
                await last._transactions._ask(EndTxnRequest(*last._transactions.identity, False))
            monkeypatch.setattr(Transactions, "commit", lambda self: asyncio.sleep(0, commits.append(self)))
            await succeed(deployment)

    fence = Transactions._fence
    for role in ROLES:
        deployment.create(role, 1)
    asyncio.run(story())
    assert not commits


def test_a_worker_restores_a_ledger_that_lacks_its_last_marker(deployment):
    async def commit():
        roles = (Role.LEDGER, Role.JOURNAL)
        async with writer_of(deployment, roles) as writer:
            await write(writer, None, roles, unmarked="ledger")
            await writer._transactions.commit()

    deployment.create("transactions", 1)
    deployment.stop(deployment.start_worker())
    asyncio.run(commit())
    deployment.start_worker()
    deployment.send("transactions", [payment("t1", 0.0)])
    assert [each["transaction_id"] for each in deployment.decisions(1)] == ["t1"]


def test_a_home_does_not_go_on_after_an_outage_however_short(tmp_path):
    async def outage(connection, kafka):
        async with (
            Writer.open(connection, {}, 1000, "home") as writer,
            Reader.open(connection, outlasts_outage=False) as reader,
        ):
            kafka.kill()
            with pytest.raises(Outage):
                await writer._transactions.include([TopicPartition("permits", 0)])
            with pytest.raises(Outage):
                await reader.latest(TopicPartition("permits", 0))

    with local_broker(tmp_path) as (address, kafka):
        asyncio.run(outage(Connection(broker=address), kafka))
