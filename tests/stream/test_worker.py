import json
import subprocess
import sys
import time

import psutil
from confluent_kafka import Consumer, TopicPartition
from confluent_kafka.admin import NewPartitions

from tests.deployment import events, wait_for
from tests.stream.core.desk import label, payment

CARD = "4111111111111111"


def ids(messages):
    return sorted(each["transaction_id"] for each in messages)


def test_a_repeat_is_decided_once_in_one_batch_in_two_and_across_a_restart(deployment):
    deployment.create("transactions", 4)
    deployment.send("transactions", [payment("t1", 1, fraud=1), payment("t2"), payment("t1")], partition=0)
    worker = deployment.start_worker()
    deployment.decisions(2)
    deployment.send("transactions", [payment("t2")])
    deployment.report(4)
    deployment.stop(worker)

    deployment.start_worker()
    deployment.send("transactions", [payment("t1")])
    deployment.send("labels", [label("t2")])

    report = deployment.report(5, labels=2)
    assert (ids(deployment.messages("alerts")), ids(deployment.messages("permits"))) == (["t1"], ["t2"])
    assert (report["duplicates"], report["profit"], report["approve_all_profit"]) == (3, -86, -112)


def test_committed_records_are_decided_once_whatever_their_codec(deployment):
    deployment.start_worker()
    expected = []
    for codec in ("none", "gzip", "snappy", "lz4", "zstd"):
        producer = deployment.producer(**{"transactional.id": deployment.prefix, "compression.type": codec})
        producer.init_transactions()
        for number, end in enumerate((producer.abort_transaction, producer.commit_transaction) * 2):
            rows = [payment(f"{codec}-{number}-{n}", card_id=f"c{n}") for n in range(50)]
            producer.begin_transaction()
            deployment.send("transactions", rows, producer)
            end()
            expected += rows * (number % 2)

    assert deployment.report(500)["duplicates"] == 0
    assert ids(deployment.decisions(500)) == ids(expected)


def test_a_card_has_one_home_whatever_the_partitioner_and_however_the_topics_grow(deployment):
    deployment.create("transactions", 12)
    deployment.create("labels", 5)
    deployment.start_worker()
    row = payment(card_id="card-1", note="not ours to keep")

    deployment.send("transactions", [row])
    deployment.send("transactions", [row], deployment.producer(partitioner="consistent"))
    deployment.send("transactions", [row], key=None, partition=0)
    topic = deployment.topic("transactions")
    deployment.admin.create_partitions([NewPartitions(topic, 14)])[topic].result()
    wait_for(lambda: len(deployment.topics()[topic].partitions) == 14)
    deployment.send("transactions", [row], partition=13)
    deployment.send("labels", [label(card_id="card-1")], partition=3)

    report = deployment.report(4, labels=1)
    assert {record.partition() for record in deployment.records("transactions")} == {0, 8, 11, 13}
    assert (report["transactions"], report["duplicates"], report["confusion"]["permit_fraud"]) == (1, 3, 1)
    assert [record.key() for record in deployment.records("permits")] == [b"card-1"]
    rerouted = [record for record in deployment.records("rerouted") if b"card-1" in record.value()]
    assert len(rerouted) == 4
    assert not any(b"note" in record.value() for record in rerouted)


def test_on_a_backlog_labels_keep_pace_with_their_transactions(deployment):
    """Either topic read on its own would overflow what the worker remembers."""
    deployment.create("transactions", 1)
    deployment.create("labels", 1)
    producer, now = deployment.producer(), int(time.time() - 60) * 1000
    for step in range(60):
        numbers = range(step * 1000, step * 1000 + 1000)
        rows = [payment(n, padding="x" * 300) for n in numbers]
        deployment.send("transactions", rows, producer, timestamp=now + 2 * step)
        deployment.send("labels", [label(n, False) for n in numbers], producer, timestamp=now + 2 * step + 1)

    deployment.start_worker("--remember", "40000")

    assert deployment.report(60_000, labels=60_000)["confusion"]["permit_genuine"] == 60_000


def test_a_card_number_reaches_no_topic_of_ours_and_no_log(deployment):
    worker = deployment.start_worker(FRAUDGATE_CARD_KEY="sixteen or more characters")
    broken = f'{{"card_id": "{CARD}", '.encode()

    deployment.send("transactions", [payment(n, n % 2, card_id=CARD) for n in range(4)], partition=1)
    deployment.send("transactions", [payment(4, card_id=CARD), broken, None], key=CARD, partition=2)
    deployment.send("labels", [label(0, card_id=CARD), label("early", card_id=int(CARD))])

    assert deployment.report(7, labels=2)["labels"]["booked"] == 1
    ours = {name.removeprefix(f"{deployment.prefix}.") for name in deployment.topics()} - {
        "transactions",
        "labels",
    }
    written = repr([(record.key(), record.value()) for record in deployment.records(*ours)])
    assert CARD not in written + worker.log.read_text()
    assert [letter["offset"] for letter in deployment.messages("dead-letters")] == [1, 2]


def test_the_worker_opens_no_port_writes_no_file_logs_json_and_shows_its_lag(
    deployment, monkeypatch, tmp_path_factory
):
    monkeypatch.chdir(empty := tmp_path_factory.mktemp("empty"))
    worker = deployment.start_worker()
    deployment.send("transactions", [payment(n) for n in range(3)], partition=0)
    lag = Consumer(deployment.client | {"group.id": f"{deployment.prefix}.lag"})

    wait_for(lambda: lag.committed([TopicPartition(deployment.topic("transactions"), 0)])[0].offset == 3)

    assert psutil.CONN_LISTEN not in {
        each.status for each in psutil.Process(worker.process.pid).net_connections()
    }
    deployment.stop(worker)
    assert not list(empty.iterdir())
    assert {json.loads(line)["level"] for line in worker.log.read_text().splitlines()} == {"info"}
    assert events(worker, "stopped")


def test_the_workers_start_imports_no_training_library():
    script = "import sys, ops.cli.worker, stream.start; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()

    assert "faust" in loaded
    assert not {"sklearn", "matplotlib", "polars", "scipy"} & set(loaded)
