"""What the docs show is what the product does."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from ops.process import child
from schemas.action import Action
from schemas.costs import Costs
from schemas.dead_letter import DeadLetter
from schemas.decision import Decision
from stream.core.features import DERIVED
from tests.deployment import wait_for

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_producer_and_the_consumer_run_as_shown(deployment):
    producer, consumer = blocks("messages.md", "python")
    deployment.output("generate", "train.csv", "--rows", 10_000)
    deployment.output("train", "train.csv", "--kind", "tree", "--out", "model.onnx")
    deployment.start_worker()
    printed = deployment.folder / "consumer.log"

    with child([sys.executable, "-c", consumer], printed, deployment.environment):
        subprocess.run([sys.executable, "-c", producer], env=deployment.environment, check=True)

        wait_for(lambda: "card-42: was 640.00 you?" in printed.read_text())


def test_example_messages_have_the_fields_of_their_types():
    examples = map(json.loads, blocks("messages.md", "json") + blocks("actions.md", "json"))

    for kind, example in zip((Decision, DeadLetter, Action), examples, strict=True):
        assert kind.model_validate(example).model_fields_set == example.keys()


def test_the_example_costs_are_the_defaults(tmp_path):
    (tmp_path / "costs.toml").write_text(blocks("deciding.md", "toml")[0])

    assert Costs.load(tmp_path / "costs.toml") == Costs(rates={"EUR": 1.08})


def test_every_derived_feature_is_defined():
    rows = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/features.md").read_text(), re.MULTILINE)

    assert set(DERIVED) <= set(re.findall(r"`(\w+)`", " ".join(rows)))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
