import json
import socket
from contextlib import ExitStack, suppress
from http.client import HTTPConnection
from pathlib import Path
from types import SimpleNamespace

import onnx
import psutil
from prometheus_client.parser import text_string_to_metric_families

from ops.broker import free_ports, local_broker
from ops.process import child
from schemas.manifest import BINS, METADATA_KEY, Histogram, Manifest, Training
from stream.health import SILENCE_SECONDS, STALL_SECONDS, Health
from tests.deployment import Deployment, wait_for
from tests.models import first_feature_model
from tests.programs import program, promtool
from tests.stream.core.desk import label, payment

RULES = Path(__file__).parents[2] / "ops/prometheus/alerts.yml"


def get(port, path):
    connection = HTTPConnection("127.0.0.1", port, timeout=10)
    try:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


def value(port, name, **labels):
    """The sum of the series that have these labels."""
    families = text_string_to_metric_families(get(port, "/metrics")[1])
    return sum(
        sample.value
        for family in families
        for sample in family.samples
        if sample.name == f"fraudgate_{name}" and labels.items() <= sample.labels.items()
    )


def model_trained_on_even_risks():
    model = onnx.load_from_string(first_feature_model())
    even = (1 / BINS,) * BINS
    risks = Histogram(edges=[n / BINS for n in range(1, BINS)], shares=(*even, 0))
    training = Training(rows=1000, frauds=10, scores=even, features=[risks])
    manifest = Manifest.model_validate_json(model.metadata_props[0].value)
    text = manifest.model_copy(update={"training": training}).model_dump_json()
    onnx.helper.set_model_props(model, {METADATA_KEY: text})
    return model.SerializeToString()


def test_counters_add_up_over_workers_across_a_rebalance_and_leave_out_replays(deployment):
    def send(start):
        rows = [payment(n, int(n % 10 == 0)) for n in range(start, start + 100)]
        deployment.send("transactions", [payment("test", 1, run="r1"), *rows, rows[0], b"{"])
        deployment.send("labels", [label(start), label(f"early{start}"), b"{", b"{"])

    def counts():
        series = [
            ("decisions_total", {"decision": "alert"}),
            ("decisions_total", {"decision": "permit"}),
            ("duplicates_total", {}),
            ("dead_letters_total", {"kind": "transaction"}),
            ("dead_letters_total", {"kind": "label"}),
            ("labels_total", {}),
        ]
        return [sum(value(port, name, **labels) for port in ports) for name, labels in series]

    ports = free_ports(2)
    deployment.start_worker("--metrics-port", str(ports[0]))
    send(0)
    wait_for(lambda: value(ports[0], "decisions_total") == 100)
    deployment.start_worker("--metrics-port", str(ports[1]))
    wait_for(lambda: [value(port, "restored_homes") for port in ports] == [2, 2])
    assert value(ports[1], "decisions_total") == 0, "what it restored, another has counted"

    send(100)
    deployment.report(204, labels=8)
    wait_for(lambda: counts() == [20, 180, 2, 2, 4, 4], 5)
    assert value(ports[1], "decisions_total") > 0


def test_prometheus_sees_drift_and_dead_letters_in_a_real_worker(deployment):
    def alerts():
        with suppress(ConnectionError, json.JSONDecodeError):  # it is still starting
            found = json.loads(get(web, "/api/v1/alerts")[1])["data"]["alerts"]
            return {each["labels"]["alertname"] for each in found}
        return set()

    def send(risks):
        """In small batches, since only so many rows of each are sampled."""
        for _ in range(4):
            before = value(port, "decisions_total")
            deployment.send("transactions", [{"risk": risk} for risk in risks], producer)
            wait_for(lambda: value(port, "decisions_total") == before + len(risks))  # noqa: B023

    port, web = free_ports(2)
    folder, producer = deployment.folder, deployment.producer()
    config = {
        "global": {"scrape_interval": "250ms", "evaluation_interval": "250ms"},
        "rule_files": [str(RULES)],
        "scrape_configs": [{"job_name": "fraudgate", "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}],
    }
    (folder / "prometheus.yml").write_text(json.dumps(config))
    (folder / "model.onnx").write_bytes(model_trained_on_even_risks())
    flags = [f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/series"]
    command = [program("prometheus"), *flags, f"--web.listen-address=127.0.0.1:{web}"]
    deployment.stack.enter_context(child(command, folder / "prometheus.log"))
    deployment.start_worker("--metrics-port", str(port))

    send([(n + 0.5) / 200 for n in range(200)])
    assert value(port, "drifted") == 0
    wait_for(lambda: '"value"' in get(web, "/api/v1/query?query=fraudgate_ready%3D%3D1")[1])
    wait_for(lambda: not alerts())

    send([0.95] * 200)
    deployment.send("transactions", [b"{"], producer)
    wait_for(lambda: alerts() == {"FraudgateDrift", "FraudgateDeadLetters"})
    assert value(port, "drift_index", feature="risk") > 0.25
    promtool("check", "metrics", text=get(port, "/metrics")[1])


def test_lag_shows_a_backlog_until_it_is_decided(deployment):
    (port,) = free_ports(1)
    deployment.create("transactions", 1)
    deployment.send(
        "transactions", [b'{"risk": 0}'] * 150_000, deployment.producer(**{"queue.buffering.max.messages": 0})
    )
    deployment.start_worker("--metrics-port", str(port))

    assert 0 < wait_for(lambda: value(port, "lag_records", topic=deployment.topic("transactions"))) <= 150_000
    wait_for(lambda: value(port, "decisions_total") == 150_000)
    assert value(port, "lag_records") == 0


def test_without_its_broker_a_worker_is_alive_but_not_ready(tmp_path):
    (tmp_path / "model.onnx").write_bytes(first_feature_model())
    with ExitStack() as stack:
        address, kafka = stack.enter_context(local_broker(tmp_path))
        (port,) = free_ports(1)
        worker = Deployment(address, "outage", tmp_path, stack).start_worker("--metrics-port", str(port))
        stack.callback(worker.process.kill)
        wait_for(lambda: get(port, "/readyz") == (200, "ok\n"))
        sockets = psutil.Process(worker.process.pid).net_connections()
        assert [tuple(each.laddr) for each in sockets if each.status == "LISTEN"] == [("127.0.0.1", port)]

        kafka.kill()

        wait_for(lambda: "broker is not answering" in get(port, "/readyz")[1])
        assert (get(port, "/readyz")[0], get(port, "/livez")[0], value(port, "ready")) == (503, 200, 0)


def test_a_stalled_home_fails_liveness_and_one_that_is_restoring_only_readiness():
    now = 0
    worker = SimpleNamespace(homes=None, tenures={})
    health = Health(worker, lambda: now)
    assert (health.liveness(), health.readiness()) == ([], ["not in the group"])

    worker.homes, worker.tenures = {0, 1}, {0: SimpleNamespace(progressed=0)}
    assert (health.liveness(), health.readiness()) == ([], ["home 1 is not restored"])

    worker.homes, now = {0}, SILENCE_SECONDS + 1
    assert (health.liveness(), health.readiness()) == ([], ["the broker is not answering"])

    now = STALL_SECONDS + 1
    health.broker_answered()
    assert health.liveness() == health.readiness() == [f"home 0 has made no progress for {now} s"]


def test_a_port_in_use_is_refused_before_anything_is_created(deployment):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        said = deployment.refusal("worker", "--model", "model.onnx", "--metrics-port", taken.getsockname()[1])

    assert "already in use" in said
    assert not deployment.topics()
