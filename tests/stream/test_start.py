import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import ConfigResource

from tests.stream.core.desk import payment

WORKER = ("worker", "--model", "model.onnx")
KEY = "sixteen or more characters"


def trim(deployment, before):
    partition = TopicPartition(deployment.topic("transactions"), 0, before)
    deployment.admin.delete_records([partition])[partition].result()


def test_a_first_start_takes_what_retention_left_but_a_later_gap_stops_the_worker(deployment):
    deployment.create("transactions", 1)
    deployment.send("transactions", [payment(n) for n in range(5)])
    trim(deployment, 2)
    worker = deployment.start_worker()
    assert deployment.report(3)["transactions"] == 3
    deployment.stop(worker)

    deployment.send("transactions", [payment(n) for n in range(5, 10)])
    trim(deployment, 8)
    refusal = deployment.refusal(*WORKER)
    assert "offsets 5 to 7 were deleted" in refusal
    assert "--accept-gap" in refusal

    deployment.start_worker("--accept-gap")
    assert [each["transaction_id"] for each in deployment.decisions(5)] == ["2", "3", "4", "8", "9"]


@pytest.mark.parametrize(
    ("role", "partitions", "policy", "message"),
    [
        ("ledger", 4, "delete", "cleanup.policy=delete"),
        ("journal", 4, "compact,delete", "set it to compact"),
        ("ledger", 3, "compact", "has 3 partitions, but it must have 4"),
        ("alerts", 4, "compact", "set it to delete"),
    ],
)
def test_a_topic_that_would_lose_data_is_refused(deployment, role, partitions, policy, message):
    deployment.create(role, partitions, cleanup_policy=policy)

    assert message in deployment.refusal(*WORKER)


def test_a_worker_that_differs_from_the_deployment_is_refused(deployment):
    deployment.stop(deployment.start_worker())
    deployment.stop(deployment.start_worker(FRAUDGATE_CARD_KEY=KEY))

    assert "FRAUDGATE_CARD_KEY" in deployment.refusal(*WORKER, FRAUDGATE_CARD_KEY=KEY + "!")
    assert "FRAUDGATE_CARD_KEY" in deployment.refusal(*WORKER)
    costs = deployment.write("costs.toml", 'currency = "EUR"')
    assert "kept in USD" in deployment.refusal(*WORKER, "--costs", costs, FRAUDGATE_CARD_KEY=KEY)
    deployment.admin.delete_topics([deployment.topic("journal")])[deployment.topic("journal")].result()
    assert "journal is gone" in deployment.refusal(*WORKER, FRAUDGATE_CARD_KEY=KEY)


def test_existing_topics_are_used_as_they_are(deployment):
    deployment.create("transactions", 2)
    deployment.create("ok", 3, max_message_bytes=40_000)
    deployment.send("transactions", [payment(n) for n in range(5000)])

    deployment.start_worker("--permits-topic", deployment.topic("ok"))

    assert len(deployment.messages("ok", at_least=5000)) == 5000
    assert {record.partition() for record in deployment.records("ok")} == {0, 1, 2}
    assert len(deployment.topics()[deployment.topic("ledger")].partitions) == 2
    ledger = ConfigResource("topic", deployment.topic("ledger"))
    assert deployment.admin.describe_configs([ledger])[ledger].result()["cleanup.policy"].value == "compact"


def test_an_output_that_is_also_an_input_is_refused(deployment):
    assert "holds the transactions" in deployment.refusal(
        *WORKER, "--alerts-topic", deployment.topic("transactions")
    )
