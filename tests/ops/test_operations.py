"""docs/operations.md, and the alert rules that it describes."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

from ops.broker import KAFKA_VERSION, LOGGER, class_path, java
from schemas.manifest import Feature
from stream.metrics import Metric
from tests.models import first_feature_model
from tests.programs import promtool

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/operations.md").read_text()
RULES = (ROOT / "ops/prometheus/alerts.yml").read_text()
CASES = Path(__file__).with_name("alert_cases.yml")
TOOLS = {"producer": "ConsoleProducer", "consumer": "consumer.ConsoleConsumer"}


def test_the_page_lists_every_metric_and_the_rules_use_no_other():
    rows = [
        f"| `{each.full_name}` | {', '.join(f'`{name}`' for name in each.labels)} | {each.meaning} |"
        for each in Metric
    ]

    assert re.findall(r"^\| `fraudgate_.*", PAGE, re.MULTILINE) == rows
    assert set(re.findall(r"fraudgate_\w+", RULES)) <= {each.full_name for each in Metric}


def test_each_alert_has_advice_and_fires_only_when_it_should():
    alerts = re.findall(r"- alert: (\w+)", RULES)

    assert re.findall(r"^\| `(Fraudgate\w+)`", PAGE, re.MULTILINE) == alerts
    assert set(re.findall(r"alertname: (\w+)", CASES.read_text())) == set(alerts)
    promtool("test", "rules", CASES)


def test_kafkas_console_tools_work_as_the_page_shows(deployment):
    jars = class_path(f"org.apache.kafka:kafka-tools:{KAFKA_VERSION}+{LOGGER}")
    for name, main in TOOLS.items():  # Kafka's own scripts do no more than this
        script = deployment.folder / f"kafka-console-{name}.sh"
        command = java(jars, "-XX:TieredStopAtLevel=1", f"org.apache.kafka.tools.{main}")
        script.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        script.chmod(0o755)
    (deployment.folder / "model.onnx").write_bytes(
        first_feature_model(Feature(name="online_order", kind="flag"))
    )
    deployment.start_worker()
    (commands,) = re.findall(r"```sh\n([^`]*kafka-console[^`]*)```", PAGE)
    environment = deployment.environment | {"PATH": f"{deployment.folder}:{os.environ['PATH']}"}

    done = subprocess.run(
        ["sh", "-ec", commands], env=environment, capture_output=True, text=True, timeout=90
    )

    assert done.returncode == 0, done.stderr
    decision = json.loads(done.stdout)
    assert (decision["transaction_id"], decision["decision"]) == ("t1", "alert")
