"""Raw payments through the real broker, and the commands that touch a card's state."""

import polars as pl
import pytest

from model_build.simulation import raw_payments
from stream.core.features import DERIVED
from tests.deployment import events, wait_for
from tests.models import history_model
from tests.stream.core.desk import NOON, label, payment

CARD = "4111111111111111"
KEY = {"FRAUDGATE_CARD_KEY": "sixteen or more characters"}


@pytest.fixture
def deployment(deployment):
    (deployment.folder / "model.onnx").write_bytes(history_model())
    return deployment


def decided(deployment, id_, **fields):
    deployment.send("transactions", [payment(id_, **fields)])
    return wait_for(lambda: [each for each in deployment.decisions(1) if each["transaction_id"] == id_])[0]


def test_the_stream_gives_the_backtests_decisions_with_either_partitioner_and_across_a_kill(deployment):
    raw_payments(12_000, seed=1).write_parquet(deployment.folder / "train.parquet")
    rows = raw_payments(6000, seed=2)
    rows.write_parquet(deployment.folder / "test.parquet")
    trained = deployment.output("train", "train.parquet", "--kind", "boosting", "--out", "raw.onnx")
    assert all(name in trained for name in DERIVED)
    expected = deployment.json("backtest", "test.parquet", "--model", "raw.onnx", "--decisions", "out.csv")
    lines = rows.with_columns(pl.col("time").cast(pl.String)).to_dicts()
    producers = [deployment.producer(partitioner=name) for name in ("murmur2", "consistent")]

    def send(some):
        for number, producer in enumerate(producers):
            deployment.send(
                "transactions", [row for row in some if int(row["card_id"][-1]) % 2 == number], producer
            )

    first = deployment.start_worker(model="raw.onnx")
    send(lines[:2000])
    deployment.decisions(2000)
    send(lines[2000:4000])
    first.process.kill()
    deployment.start_worker(model="raw.onnx")
    send(lines[4000:])

    assert deployment.report(6000) == expected
    streamed = [
        (each["transaction_id"], each["probability"], each["decision"]) for each in deployment.decisions(6000)
    ]
    assert sorted(streamed) == sorted(pl.read_csv(deployment.folder / "out.csv").rows())
    assert deployment.records("rerouted")


def test_a_seed_before_the_first_worker_decides_nothing_and_forget_erases_it(deployment):
    deployment.write(
        "export.csv", f"card_id,time,amount\n{CARD},{NOON},10\n{CARD},{NOON + 1},30\nother,{NOON},5"
    )
    assert "FRAUDGATE_CARD_KEY" in deployment.refusal("seed", "export.csv")
    assert deployment.topics() == {}

    assert "2 cards" in deployment.output("seed", "export.csv", **KEY)
    deployment.start_worker(**KEY)

    first = decided(deployment, "t1", card_id=CARD, time=NOON + 2, amount=40)
    assert first["features"]["ratio_to_median_purchase_price"] == 2
    assert len(deployment.decisions(1)) == 1
    for wrong in ({}, {"FRAUDGATE_CARD_KEY": "another sixteen characters"}):
        assert "FRAUDGATE_CARD_KEY" in deployment.refusal("forget", CARD, **wrong)

    printed = deployment.output("forget", CARD, **KEY)

    assert f"{deployment.topic('permits')}: its permits, until 20" in printed
    assert CARD not in printed
    mine = [
        record.value()
        for record in deployment.records("history")
        if first["card_id"].encode() in record.key()
    ]
    assert mine[-1] is None
    assert decided(deployment, "t2", card_id=CARD, time=NOON + 3)["features"]["history_length"] == 0


def test_blocks_outlive_a_worker_and_each_action_is_published_once(deployment):
    worker = deployment.start_worker("--retrain-after", "6")
    assert decided(deployment, "t0", card_id="lost")["decision"] == "permit"
    deployment.output("block", "lost", "--reason", "reported lost")
    deployment.send("transactions", [payment(n, card_id=f"c{n}") for n in range(8)])
    deployment.decisions(9)
    deployment.send("labels", [label(n, card_id=f"c{n}", source="chargeback") for n in range(8)])
    deployment.messages("actions", at_least=18)
    deployment.stop(worker)

    assert "No worker is running" in deployment.output("unblock", "c0", "--reason", "card replaced")
    worker = deployment.start_worker("--retrain-after", "6")
    wait_for(lambda: len(events(worker, "home restored")) == 4)

    assert [
        decided(deployment, f"t{n}", card_id=card).get("reason")
        for n, card in ((1, "lost"), (2, "c1"), (3, "c0"))
    ] == ["blocked", "blocked", None]
    actions = pl.DataFrame(deployment.messages("actions"), infer_schema_length=None)
    assert dict(actions["action"].value_counts().rows()) == {
        "block": 9,
        "compensate": 8,
        "retrain": 1,
        "unblock": 1,
        "hold": 2,
    }
    assert {"reported lost", "card replaced"} <= set(actions["reason"])
