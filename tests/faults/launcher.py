"""Runs the real `fraudgate`, with a place for a trap at each step of its cycle, and perhaps a mutation.

TRAPS is the folder of the traps, and MUTANT names a safeguard to take out.
"""

import asyncio
import os
import signal
import sys
import uuid
from collections import defaultdict
from contextlib import asynccontextmanager, suppress

from aiokafka import AIOKafkaClient
from aiokafka.errors import KafkaError, MessageSizeTooLargeError
from aiokafka.protocol.transaction import EndTxnRequest

from ops.cli import main
from stream import topics
from stream.core.home import Home
from stream.core.parcel import Role
from stream.kafka.group import GroupApp
from stream.kafka.producer import SEQUENCE_NUMBERS, Producer
from stream.kafka.transactions import Transactions
from stream.kafka.writer import Writer
from stream.tenure import Tenure
from tests.faults.traps import Traps

traps = Traps(os.environ["TRAPS"])
_SIGNALS = {"kill": signal.SIGKILL, "freeze": signal.SIGSTOP}


def reach(step):
    if (action := traps.spring(step)) in _SIGNALS:
        os.kill(os.getpid(), _SIGNALS[action])
    return action


async def linger(step):
    """As `reach`, but "hold" keeps this one task here until the trap is released."""
    if reach(step) == "hold":
        while traps.holds(step):  # noqa: ASYNC110
            await asyncio.sleep(0.01)


def around(owner, name, before=None, after=None, when=lambda *_: True):
    original = getattr(owner, name)

    def plain(*arguments, **options):
        counts = when(*arguments)
        if counts and before:
            reach(before)
        result = original(*arguments, **options)
        if counts and after:
            reach(after)
        return result

    async def awaited(*arguments, **options):
        counts = when(*arguments)
        if counts and before:
            await linger(before)
        result = await original(*arguments, **options)
        if counts and after:
            await linger(after)
        return result

    setattr(owner, name, awaited if asyncio.iscoroutinefunction(original) else plain)


def lay_steps():
    around(Tenure, "_restore", "fenced")
    around(Home, "restore", after="restoring", when=lambda _, role, __: role is Role.JOURNAL)
    around(Tenure, "process", "fetched", "computed", when=lambda _, records: len(records))
    around(Transactions, "include", after="begun")
    around(Producer, "_send", after="sending")
    around(Transactions, "commit", "delivered", "committed")
    around(Tenure, "commit", after="tabled", when=lambda _, parcels: parcels)
    around(GroupApp, "on_stop", "stopping")


def lay_closing():
    """aiokafka waits here for a task that it has cancelled. A trap makes that take a while."""
    synchronise = AIOKafkaClient._md_synchronizer

    async def slow_to_end(client):
        try:
            await synchronise(client)
        finally:
            with suppress(asyncio.CancelledError):
                await linger("closing")

    AIOKafkaClient._md_synchronizer = slow_to_end


def lay_rejection():
    send = Producer._send

    async def watched(*arguments):
        outcomes = await send(*arguments)
        if any(isinstance(error, MessageSizeTooLargeError) for error in outcomes.values()):
            reach("rejected")
        return outcomes

    Producer._send = watched


def lay_wear():
    """End a tenure, and give the next a producer whose sequence numbers are nearly used up."""
    commit, open_writer, pending = Writer.commit, Writer.open, set()

    async def ends(writer, packed):
        await commit(writer, packed)
        if reach("wear"):
            pending.add(writer._transactions.identity.transactional_id)
            raise KafkaError("to be worn out")

    @asynccontextmanager
    async def opened(*arguments):
        async with open_writer(*arguments) as writer:
            if (name := writer._transactions.identity.transactional_id) in pending:
                pending.remove(name)
                async with _worn(open_writer, arguments) as writer:
                    yield writer
            else:
                yield writer

    Writer.commit, Writer.open = ends, opened


@asynccontextmanager
async def _worn(open_writer, arguments):
    """A broker lets only a producer that it has never seen begin at any number, hence another id."""
    arguments = *arguments[:-1], f"{arguments[-1]}.{uuid.uuid4()}"

    async def until_past_the_wrap(packed):
        await commit(packed)
        if any(20 < number < SEQUENCE_NUMBERS // 2 for number in numbers.values()):
            reach("wrapped")
            raise KafkaError("back to the home's own id")

    try:
        async with open_writer(*arguments) as writer:
            numbers = writer._producer._next_sequence = defaultdict(lambda: SEQUENCE_NUMBERS - 10)
            commit, writer.commit = writer.commit, until_past_the_wrap
            yield writer
    finally:
        async with open_writer(*arguments):  # aborts what it left open, as the home's own id would
            pass


def without_fencing():
    open_writer = Writer.open

    def opened(*arguments):
        return open_writer(*arguments[:3], *(f"{name}.{uuid.uuid4()}" for name in arguments[3:]))

    Writer.open = opened


def without_waiting():
    deliver = Producer.deliver

    async def heedless(producer, packed):
        if producer._identity.transactional_id is None:
            return await deliver(producer, packed)
        delivery = asyncio.create_task(deliver(producer, packed))
        return delivery.add_done_callback(lambda task: task.cancelled() or task.exception())

    Producer.deliver = heedless


def with_failures_ignored():
    deliver = Producer.deliver

    async def heedless(producer, packed):
        with suppress(KafkaError):
            await deliver(producer, packed)

    Producer.deliver = heedless


def with_commits_retried():
    Transactions._commit_once = lambda self: self._ask(EndTxnRequest(*self.identity, True))


MUTATIONS = {
    "no fencing": without_fencing,
    "no wait for deliveries": without_waiting,
    "failed deliveries ignored": with_failures_ignored,
    "commits retried": with_commits_retried,
}

if __name__ == "__main__":
    topics.DEFAULT_BATCH_BYTES = 600  # so that even this little traffic has several batches in flight
    for lay in (lay_steps, lay_closing, lay_rejection, lay_wear):
        lay()
    if mutant := os.environ.get("MUTANT"):
        MUTATIONS[mutant]()
    sys.exit(main())
