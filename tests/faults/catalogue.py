"""The faults. Each returns only once it is known to have struck; the suite then replaces what it ended."""

import signal
import time
from functools import partial

from confluent_kafka.admin import NewPartitions

from tests.deployment import events, wait_for
from tests.faults.ageing import STATE
from tests.faults.cluster import NODES, compacted_to
from tests.faults.proxy import ANSWER_LOST, END_TRANSACTION, PRODUCE, REQUEST_LATE, REQUEST_LOST
from tests.faults.rig import HOMES, share


def kill_at(step, rig):
    rig.traps.set(step, "kill")
    _bury(rig, step)


def kill_on_taking_over(step, rig):
    rig.traps.set(step, "kill")
    rig.stop(rig.take())
    _bury(rig, step)


def _bury(rig, step):
    assert rig.take(rig.traps.caught(step)).process.wait(10) == -signal.SIGKILL
    rig.traps.release(step)


def kill_at_random(rig):
    time.sleep(rig.draw.random() / 2)
    (process := rig.take().process).kill()
    assert process.wait() == -signal.SIGKILL


def pause_at(step, rig):
    """It wakes only when others have decided the batch that it holds."""
    rig.traps.set(step, "freeze")
    sleeper = rig.find(rig.traps.caught(step))
    try:
        others = [worker for worker in rig.workers if worker is not sleeper]
        rig.wait(lambda: share(others, HOMES), "the paused worker kept its homes")
        rig.flow()
    finally:
        rig.traps.release(step)
        sleeper.process.send_signal(signal.SIGCONT)


def scale_down_and_up(rig):
    for leaving in [rig.take(), rig.take()]:
        rig.stop(leaving)
    rig.wait(lambda: share(rig.workers, HOMES), "the last worker did not get every home")
    rig.flow()


def rebalance_in_a_restore(rig):
    """A worker joins while another has fenced a home's last owner, and not yet restored it."""
    rig.traps.set("fenced", "hold")
    rig.stop(rig.take())
    rig.traps.caught("fenced")
    rig.scale_up()
    rig.traps.release("fenced")


def stop_in_a_rebalance(rig):
    """One worker's leaving starts a rebalance, at a random point of which another is told to stop."""
    first, second = rig.take(), rig.take()
    first.process.terminate()
    time.sleep(rig.draw.random() * 0.7)
    rig.stop(second)
    assert first.process.wait(30) == 0


def kill_a_leader(rig):
    _kill_broker(
        rig, _leader(rig, rig.deployment.topic(rig.draw.choice([*STATE, "transactions", "permits"])))
    )


def kill_the_transaction_coordinator(rig):
    """Of a worker that is between a transaction's last delivery and its commit."""
    rig.traps.set("delivered", "hold")
    home = events(rig.find(rig.traps.caught("delivered")), "assigned")[-1]["homes"][0]
    number = _java_hash(f"{rig.deployment.prefix}.home-{home}") % len(NODES)
    _kill_broker(rig, _leader(rig, "__transaction_state", number), lambda: rig.traps.release("delivered"))


def kill_the_group_coordinator(rig):
    _kill_broker(rig, _leader(rig, "__consumer_offsets"))


def restart_without_a_broker(rig):
    """The new worker starts while the cluster still lists the dead broker."""
    leaving = rig.take()
    rig.launch()
    _kill_broker(rig, rig.draw.choice(NODES), lambda: (rig.stop(leaving), rig.scale_up()))


def _java_hash(text):
    return sum(ord(letter) * 31**power for power, letter in enumerate(reversed(text))) & 0xFFFFFFFF


def _leader(rig, topic, number=None):
    partitions = rig.deployment.admin.list_topics(topic, timeout=20).topics[topic].partitions
    return partitions[rig.draw.randrange(len(partitions)) if number is None else number].leader


def _kill_broker(rig, number, then=lambda: None):
    """Decisions must go on without it. Then it comes back, and catches up."""

    def in_sync():
        topics = rig.deployment.admin.list_topics(timeout=20).topics.values()
        return all(len(each.isrs) == len(NODES) for topic in topics for each in topic.partitions.values())

    rig.cluster.kill(number)
    then()
    rig.flow()
    rig.cluster.start(number)
    rig.wait(in_sync, "the broker did not catch up", 120)
    for worker in rig.workers:
        assert not events(worker, "broker not answering"), f"{worker.log} takes one broker for the cluster"


def cut(request, how, rig):
    rig.proxy.cut(request, how)
    rig.wait(rig.proxy.struck.is_set, "the proxy saw no such request")


def reject_a_batch(rig):
    role = rig.draw.choice(["permits", "alerts", "rerouted", *STATE])
    limit = rig.deployment.settings(role)["max_message_bytes"]
    rig.traps.set("rejected", "note")
    rig.deployment.configure(role, max_message_bytes=80)  # a transaction's marker must still fit
    rig.traps.release("rejected")
    rig.deployment.configure(role, max_message_bytes=limit)


def wear_out(rig):
    rig.traps.set("wrapped", "note")
    rig.traps.set("wear", "note")
    rig.traps.release("wear")
    rig.traps.release("wrapped")


def restart_after_compaction(rig):
    """Every copy of the state is first compacted further than it has ever been."""
    eager = {"segment_ms": 500, "min_cleanable_dirty_ratio": 0}
    usual = {role: {name: rig.deployment.settings(role)[name] for name in eager} for role in STATE}
    before = _compacted(rig)
    for role in STATE:
        rig.deployment.configure(role, **eager)

    def further():
        after = _compacted(rig)
        return (
            sum(offset > before.get(at, 0) for at, offset in after.items()) == len(NODES) * len(STATE) * HOMES
        )

    rig.wait(further, "Kafka did not compact")
    for role in STATE:
        rig.deployment.configure(role, **usual[role])
    rig.stop(rig.take())


def _compacted(rig):
    topics = set(map(rig.deployment.topic, STATE))
    return {
        (folder, at): offset
        for folder in rig.cluster.folders.values()
        for at, offset in compacted_to(folder).items()
        if at[0] in topics
    }


def add_partitions(rig):
    for role, count in list(rig.traffic.partitions.items()):
        topic = rig.deployment.topic(role)
        rig.deployment.admin.create_partitions([NewPartitions(topic, count + 1)])[topic].result()
        wait_for(partial(rig.traffic.grow, role, count + 1))
    rig.wait(lambda: rig.traffic.newest_partition_used, "nothing was sent to the new partition")


FAULTS = {
    "kill -9 after fencing": partial(kill_on_taking_over, "fenced"),
    "kill -9 during a restore": partial(kill_on_taking_over, "restoring"),
    "kill -9 after a fetch": partial(kill_at, "fetched"),
    "kill -9 after computing": partial(kill_at, "computed"),
    "kill -9 after beginning": partial(kill_at, "begun"),
    "kill -9 while sending": partial(kill_at, "sending"),
    "kill -9 before the commit": partial(kill_at, "delivered"),
    "kill -9 after the commit": partial(kill_at, "committed"),
    "kill -9 after the table": partial(kill_at, "tabled"),
    "kill -9 at random": kill_at_random,
    "pause before a transaction": partial(pause_at, "computed"),
    "pause in a transaction": partial(pause_at, "delivered"),
    "scale 3-1-3": scale_down_and_up,
    "rebalance in a restore": rebalance_in_a_restore,
    "stop in a rebalance": stop_in_a_rebalance,
    "restart after compaction": restart_after_compaction,
    "kill a leader": kill_a_leader,
    "kill a transaction coordinator": kill_the_transaction_coordinator,
    "kill the group coordinator": kill_the_group_coordinator,
    "restart without a broker": restart_without_a_broker,
    "cut before a produce": partial(cut, PRODUCE, REQUEST_LOST),
    "cut after a produce": partial(cut, PRODUCE, ANSWER_LOST),
    "cut before a commit": partial(cut, END_TRANSACTION, REQUEST_LOST),
    "cut after a commit": partial(cut, END_TRANSACTION, ANSWER_LOST),
    "cut, and the commit comes late": partial(cut, END_TRANSACTION, REQUEST_LATE),
    "reject a batch": reject_a_batch,
    "sequence near its wrap": wear_out,
    "add input partitions": add_partitions,
}
