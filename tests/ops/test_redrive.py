import subprocess
from types import SimpleNamespace

import msgspec
from confluent_kafka import Consumer, TopicPartition

from ops.dead_letters import PAGE, Note, Page
from schemas.dead_letter import DeadLetter
from tests.deployment import FRAUDGATE, wait_for
from tests.stream.core.desk import NOON, payment

CARD, KEY = "4111111111111111", "sixteen or more characters"


def trim(deployment, role, before):
    partition = TopicPartition(deployment.topic(role), 0, before)
    deployment.admin.delete_records([partition])[partition].result()


def test_a_wrong_column_map_loses_nothing_and_a_second_redrive_sends_nothing(deployment):
    deployment.create("transactions", 2)
    rows = [{"score": n % 2} for n in range(6)]
    deployment.send(
        "transactions", [*rows, {"score": "high"}, b"{", {"run": "r1"}], partition=1, timestamp=NOON * 1000
    )
    deployment.start_worker()
    deployment.send("labels", [{"transaction_id": "1@1", "chargeback": True}])
    deployment.report(8, labels=1)
    columns = deployment.write("columns.toml", '[columns]\nrisk = "score"\nfraud = "chargeback"')

    said = deployment.output("redrive", "--columns", columns)

    assert "Sent again: 6 transactions, 1 labels" in said
    assert "1 transactions: risk: should be a valid number" in said
    assert "1 transactions: invalid JSON" in said
    decided = sorted((each["transaction_id"], each["time"]) for each in deployment.decisions(6))
    assert decided == [(f"1@{n}", "2026-01-01T12:00:00Z") for n in range(6)]
    assert len(deployment.records("transactions")) == 9
    again = deployment.output("redrive", "--columns", columns)
    assert again.startswith("Sent again: 0 transactions, 0 labels\nStill bad, and kept for a later run: 2\n")
    assert "Lost" not in again
    assert "since redriven: 6 transactions, 1 labels" in deployment.output("report")
    report = deployment.json("report")
    assert (report["transactions"], report["duplicates"], report["dead_letters"]) == (6, 0, 8)
    assert (report["redriven"], report["confusion"]["alert_fraud"]) == ({"transactions": 6, "labels": 1}, 1)


def test_a_missing_key_loses_only_what_retention_took_and_no_card_number_is_written(deployment):
    deployment.create("transactions", 1)
    columns = deployment.write("columns.toml", '[columns]\ncard_id = "pan"')
    deployment.send("transactions", [payment(n, pan=CARD) for n in range(6)])
    worker = deployment.start_worker("--columns", columns)
    deployment.messages("dead-letters", at_least=6)
    assert "restart the workers" in deployment.refusal("redrive", FRAUDGATE_CARD_KEY=KEY)
    deployment.stop(worker)
    deployment.start_worker("--columns", columns, FRAUDGATE_CARD_KEY=KEY)
    deployment.send("transactions", [payment("new", pan=CARD)])
    trim(deployment, "dead-letters", 1)
    trim(deployment, "transactions", 3)

    said = deployment.output("redrive", FRAUDGATE_CARD_KEY=KEY)  # the column map is the workers'

    assert "no longer has the record: 2" in said
    assert "dead letter itself has been deleted: 1" in said
    decisions = deployment.decisions(4)
    assert sorted(each["transaction_id"] for each in decisions) == ["3", "4", "5", "new"]
    assert len({each["card_id"] for each in decisions}) == 1
    ours = [name.partition(".")[2] for name in deployment.topics() if not name.endswith("transactions")]
    assert not [each for each in deployment.records(*ours) if CARD in repr((each.key(), each.value()))]


def test_each_is_sent_once_although_a_redrive_is_killed(deployment):
    bad, good, count = b'{"score": 0}', [b'{"risk": 0}'] * 6000, 8 * PAGE
    deployment.create("transactions", 2)
    deployment.send("transactions", [bad] * (count - 1))
    deployment.send("transactions", [*good, bad], partition=0)  # one lies far from the others
    deployment.start_worker()
    deployment.report(count + len(good))
    arguments = ["redrive", "--columns", deployment.write("columns.toml", '[columns]\nrisk = "score"')]
    notes = Consumer(deployment.client | {"group.id": "unused", "fetch.wait.max.ms": 10})
    notes.assign([TopicPartition(deployment.topic("redriven"), 0, 0)])

    with subprocess.Popen(
        [FRAUDGATE, *arguments], env=deployment.environment, cwd=deployment.folder
    ) as first:
        wait_for(lambda: notes.poll(1))
        first.kill()
    notes.close()
    rest = int(deployment.output(*arguments).split()[2].replace(",", ""))

    assert 0 < rest < count
    report = deployment.json("report")
    assert (report["transactions"], report["duplicates"]) == (count + len(good), 0)
    assert report["redriven"]["transactions"] == report["dead_letters"] == count

    deployment.admin.delete_topics([deployment.topic("redriven")])[deployment.topic("redriven")].result()
    wait_for(lambda: deployment.topic("redriven") not in deployment.topics())
    deployment.create("redriven", 1, cleanup_policy="compact")
    assert "has lost what was redriven" in deployment.refusal(*arguments)


def test_a_note_does_not_cover_the_letters_of_a_topic_that_was_made_anew():
    def page(note, timestamp):
        letter = DeadLetter(topic="t", partition=0, offset=0, transaction_id=None, field=None, reason="bad")
        value = letter.model_dump_json()
        return Page(b"", note, [SimpleNamespace(offset=n, timestamp=timestamp, value=value) for n in (0, 1)])

    note = msgspec.msgpack.decode(page(Note(), 100).note([0]).values[0], type=Note)

    assert (list(page(note, 100).pending), list(page(note, 101).pending)) == ([1], [0, 1])
