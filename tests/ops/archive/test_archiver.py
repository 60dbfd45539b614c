import json

import polars as pl
from confluent_kafka import OFFSET_END, TopicPartition

from ops.process import child
from schemas.manifest import Feature
from tests.deployment import FRAUDGATE, wait_for
from tests.models import RISK, first_feature_model


def payments(numbers, **fields):
    return [
        {"transaction_id": n, "time": 1_767_268_800 + n % 2 * 86_400, "risk": n % 5 / 4} | fields
        for n in numbers
    ]


def test_each_live_decision_is_archived_once_across_a_kill_and_a_change_of_model(deployment):
    root, log = deployment.folder / "dir", deployment.folder / "archive.log"

    def archived():
        return [
            row for file in root.glob("decisions/*/*.parquet") for row in pl.read_parquet(file).to_dicts()
        ]

    for name, kind in (("model.onnx", "number"), ("other.onnx", "category")):
        shop = Feature(name="shop", kind=kind, gaps=True, categories=("a",) * (kind == "category"))
        (deployment.folder / name).write_bytes(first_feature_model(RISK, shop))
    worker = deployment.start_worker("--partitions", "1")
    deployment.send(
        "transactions", payments(range(50), shop=0.1, fraud=True) + payments(range(9), run="test")
    )
    with child([FRAUDGATE, "archive", str(root)], log, deployment.environment) as archiver:
        wait_for(lambda: len(archived()) == 50)
        assert "another `fraudgate archive`" in deployment.refusal("archive", "dir", "--once")
        deployment.send("transactions", payments(range(50, 100), fraud=False))
        deployment.decisions(109)
        archiver.kill()
    with child([FRAUDGATE, "archive", str(root)], log, deployment.environment) as archiver:
        deployment.stop(worker)
        deployment.start_worker(model="other.onnx")
        deployment.send("transactions", payments(range(100, 150), shop='a "b"\n', time=1_767_268_800.25))
        wait_for(lambda: len(archived()) >= 150)
        archiver.terminate()
        assert archiver.wait(20) == 0, log.read_text()

    rows = sorted(archived(), key=lambda row: int(row["transaction_id"]))
    live = {each["transaction_id"]: each for each in deployment.decisions(159) if "run" not in each}
    assert [row["fraud"] for row in rows] == [True] * 50 + [False] * 50 + [None] * 50
    for row in rows:
        sent = live.pop(row["transaction_id"])
        assert {name: row[name] for name in sent} == sent | {"time": row["time"].fromisoformat(sent["time"])}
    assert len(list(root.rglob("*.parquet"))) == 3

    deployment.send("transactions", payments([150]))
    deployment.decisions(160)
    (deleted,) = deployment.admin.delete_records(
        [TopicPartition(deployment.topic("permits"), 0, OFFSET_END)]
    ).values()
    deleted.result()
    assert "were deleted before they were read" in deployment.refusal("archive", "dir", "--once")
    deployment.output("archive", "dir", "--once", "--accept-gap")

    catalogue = root / "archive.json"
    catalogue.write_text(json.dumps(json.loads(catalogue.read_text()) | {"founding": "another"}))
    assert "another deployment" in deployment.refusal("archive", "dir", "--once")
