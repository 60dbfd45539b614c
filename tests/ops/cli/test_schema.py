import json
import tomllib

import onnx
import pytest
from jsonschema import Draft202012Validator

from model_build.generate import write
from model_build.simulation import raw_payments
from ops.cli import main
from ops.json_schemas import json_schemas
from schemas.manifest import METADATA_KEY, Feature
from stream.core.model import Model
from stream.core.parcel import Role
from tests.models import RISK, first_feature_model
from tests.stream.core.desk import Desk, label, payment

FEATURES = (RISK, Feature(name="chip", kind="flag", gaps=True), Feature(name="_schema", gaps=True))
MODEL = first_feature_model(*FEATURES)
SCHEMAS = json_schemas(FEATURES)


def fits(name, value):
    checker = Draft202012Validator.FORMAT_CHECKER
    return Draft202012Validator(SCHEMAS[name], format_checker=checker).is_valid(value)


@pytest.mark.parametrize("name", SCHEMAS)
def test_each_is_a_valid_schema(name):
    Draft202012Validator.check_schema(SCHEMAS[name])


@pytest.mark.parametrize(
    ("field", "good", "bad"),
    [
        ("risk", [0, 0.5, "0.5", "5e-1"], [None, "high", 1e39, [1]]),
        ("chip", [True, 0, 1.0, "1", "false", None], [2, 0.5, "maybe"]),
        ("_schema", [1, None], ["x"]),
        ("transaction_id", ["t", 7, None], ["", "t" * 257, 1.5, True]),
        ("amount", [12.5, "12.50", -3], [True, "12,50", 1e11]),
        ("time", ["2026-01-01T12:00:00+01:00", 1_767_268_800, 1_767_268_800_000], ["noon", -5, True]),
        ("currency", ["usd"], ["dollars", 840]),
        ("anything_else", [{"a": 1}], []),
    ],
)
def test_the_schema_and_the_worker_agree_on_a_transaction(field, good, bad):
    for values, expected in ((good, True), (bad, False)):
        for value in values:
            message = payment() | {field: value}
            decided = bool(Desk(Model(MODEL)).feed(message).decisions)
            assert (fits("transaction", message), decided) == (expected, expected), value


def test_a_feature_is_required_unless_it_may_have_gaps():
    assert SCHEMAS["transaction"]["required"] == ["risk"]
    assert json_schemas([Feature(name="amount")])["transaction"]["required"] == ["amount"]
    assert "required" not in json_schemas()["transaction"]


def test_raw_payments_fit_and_a_place_off_the_globe_does_not(tmp_path):
    write(raw_payments(20, 0), tmp_path / "raw.jsonl")
    rows = [json.loads(line) | {"risk": 0} for line in (tmp_path / "raw.jsonl").read_text().splitlines()]
    assert all(fits("transaction", row) for row in rows)
    assert not fits("transaction", rows[0] | {"latitude": 91})


def test_a_label_must_name_its_transaction_and_its_answer():
    assert fits("label", label(7, fraud=1, labeled_at=1_767_268_800))
    assert fits("label", label(fraud=None))
    assert not fits("label", {"fraud": True})
    assert not fits("label", {"transaction_id": "t1"})


def test_what_the_worker_writes_fits():
    messages = payment("a", 0.95, card_id="c", currency="USD"), payment("b", amount=-5), b"broken", label("a")
    desk = Desk(Model(MODEL)).feed(*messages)
    (alert, refund), (dead_letter,) = desk.decisions, desk.dead_letters
    written = [
        ("decision", alert),
        ("decision", refund),
        ("dead-letter", dead_letter),
        ("report", desk.report()),
    ]
    for name, message in written:
        assert fits(name, message)
        assert not fits(name, dict(list(message.items())[1:]))
    assert not fits("decision", alert | {"decision": "hold"})


def test_the_actions_that_the_worker_takes_fit():
    desk = Desk().feed(payment("a", 0.95, card_id="c"), payment("b", card_id="d"))
    actions = desk.feed(
        label("a", fraud=False, card_id="c"), label("b", card_id="d", source="chargeback")
    ).sent[Role.ACTIONS]
    assert {"hold", "block"} <= {each["action"] for each in actions}
    assert all(fits("action", each) for each in actions)
    assert not fits("action", actions[0] | {"action": "arrest"})


def test_a_models_manifest_fits():
    metadata = {each.key: each.value for each in onnx.load_from_string(MODEL).metadata_props}
    manifest = json.loads(metadata[METADATA_KEY])
    assert fits("manifest", manifest)
    assert not fits("manifest", manifest | {"features": []})


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("costs", "currency = 'EUR'\n[alert_fraud]\nfixed = -10", "max_threshold = 2"),
        ("costs", "[rates]\nGBP = 1.3", "[alert_fraud]\nfixd = -10"),
        ("column-map", "time_zone = 'Europe/Paris'\n[columns]\ncard_id = 'cc_num'", "card_id = 'cc_num'"),
    ],
)
def test_a_settings_file_fits_unless_it_has_a_mistake(name, good, bad):
    assert fits(name, tomllib.loads(good))
    assert not fits(name, tomllib.loads(bad))


def test_the_command_prints_one_or_writes_all(tmp_path, capsys):
    (tmp_path / "model.onnx").write_bytes(MODEL)
    model = ["--model", str(tmp_path / "model.onnx")]
    assert main(["schema", "transaction", *model]) == 0
    assert json.loads(capsys.readouterr().out) == SCHEMAS["transaction"]
    assert main(["schema", *model, "--out", str(tmp_path / "new")]) == 0
    written = {path.name: json.loads(path.read_text()) for path in (tmp_path / "new").iterdir()}
    assert written == {f"{name}.schema.json": schema for name, schema in SCHEMAS.items()}


def test_an_unknown_name_is_refused_with_the_known_ones(capsys):
    assert main(["schema", "payment"]) == 1
    assert "choose from transaction, label" in capsys.readouterr().err
