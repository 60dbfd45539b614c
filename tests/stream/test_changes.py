"""Another model or other costs: on trial as a shadow, and then by a rolling restart."""

import threading
from collections import Counter

from schemas.manifest import Feature
from tests.deployment import events, wait_for
from tests.models import RISK, first_feature_model
from tests.stream.core.desk import NOON, payment

WORKER = ("worker", "--model", "model.onnx")
GAP = Feature(name="seconds_since_last", gaps=True, derived=True)


def test_a_shadow_reads_the_others_input_and_never_writes_its_output(deployment):
    shared = {"FRAUDGATE_ALERTS_TOPIC": deployment.topic("their-alerts")}
    shadow = shared | {
        "FRAUDGATE_PREFIX": deployment.topic("trial"),
        "FRAUDGATE_SHADOW_OF": deployment.prefix,
    }
    deployment.start_worker("--transactions-topic", deployment.topic("payments"), **shared)
    deployment.start_worker(**shadow)

    report = deployment.json("replay", deployment.write("rows.csv", "risk\n1\n0\n0\n"), **shadow)

    assert (report["alerts"], report["permits"]) == (1, 2)
    assert (
        len(deployment.messages("their-alerts", at_least=1)) == len(deployment.messages("trial.alerts")) == 1
    )
    assert not [name for name in deployment.topics() if name.endswith("transactions")]
    needs = deployment.output("doctor", **shadow)
    assert f"--topic {deployment.topic('payments')} --operation Read" in needs
    assert f"--topic {deployment.topic('deployment')} --operation Read" in needs
    assert "their-alerts" not in needs
    assert "is a shadow" in deployment.refusal(*WORKER, "--prefix", deployment.topic("trial"), **shared)


def test_a_shadow_of_itself_or_of_nothing_is_refused(deployment):
    assert "its own shadow" in deployment.refusal(*WORKER, "--shadow-of", deployment.prefix)
    assert "no worker has run as misspelt" in deployment.refusal(*WORKER, "--shadow-of", "misspelt")
    assert not deployment.topics()


def test_a_rolling_restart_under_load_keeps_each_decision_the_history_and_the_old_books(deployment):
    def load():
        producer = deployment.producer()
        while not stopping.wait(0.02):
            numbers = range(len(sent), len(sent) + 20)
            rows = [payment(n, card_id=f"c{n % 20}", amount=100, time=NOON + n, fraud=False) for n in numbers]
            deployment.send("transactions", rows, producer)
            sent.extend(numbers)

    (deployment.folder / "model.onnx").write_bytes(first_feature_model(RISK, GAP))
    (deployment.folder / "next.onnx").write_bytes(
        first_feature_model(RISK, GAP, Feature(name="x", gaps=True))
    )
    costs = deployment.write("costs.toml", "[permit_genuine]\nshare = 0.1")
    old = [deployment.start_worker(), deployment.start_worker()]
    sent, stopping = [], threading.Event()
    (loader := threading.Thread(target=load)).start()
    try:
        before = deployment.report(200)
        for worker in old:
            deployment.stop(worker)
            new = deployment.start_worker("--costs", costs, model="next.onnx")
        wait_for(lambda: events(new, "home restored"))
    finally:
        stopping.set()
        loader.join()

    report, decisions = deployment.report(len(sent)), deployment.decisions(len(sent))
    gaps = sorted((int(each["transaction_id"]), each["features"][GAP.name]) for each in decisions)
    assert gaps == [(n, 20 if n >= 20 else None) for n in sent]
    made = Counter(each["model"] for each in decisions)
    earns = {events(old[0], "started")[0]["model"]: 20, events(new, "started")[0]["model"]: 10}
    assert {name: (each["permits"], each["profit"]) for name, each in report["models"].items()} == {
        name: (made[name], made[name] * profit) for name, profit in earns.items()
    }
    full = [window for window in before["windows"]["minute"] if window["transactions"] == 60]
    assert full
    assert all(window in report["windows"]["minute"] for window in full)


def test_a_bad_model_or_costs_file_is_refused_before_the_cluster_is_touched(deployment):
    (deployment.folder / "cut.onnx").write_bytes(first_feature_model()[:200])

    assert "cut.onnx" in deployment.refusal("worker", "--model", "cut.onnx")
    assert "max_threshold" in deployment.refusal(
        *WORKER, "--costs", deployment.write("c.toml", "max_threshold = 2")
    )
    assert not deployment.topics()
    groups = deployment.admin.list_consumer_groups().result().valid
    assert deployment.prefix not in [group.group_id for group in groups]
