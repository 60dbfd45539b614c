"""Training on an archive, and explaining from one."""

from zoneinfo import ZoneInfo

import numpy as np
import pytest

from model_build.archive.examples import examples_in
from model_build.explanation import Explanation
from ops.cli import main
from schemas.manifest import Feature
from schemas.refusal import Refusal
from stream.core.batch import SECOND
from stream.core.model import Model
from tests.models import RISK, first_feature_model
from tests.stream.core.desk import MODEL as ANOTHER
from tests.stream.core.desk import NOON, Desk, label, payment

DAY = 86_400
COUNT = Feature(name="count_24h", gaps=True, derived=True, time_zone=ZoneInfo("Asia/Tokyo"))
MODEL = Model(first_feature_model(RISK, COUNT, Feature(name="amount")))


@pytest.fixture
def archive(archive_of):
    paid = [payment(f"t{n}", 0.5 * (n % 10 == 0), card_id=f"c{n % 100}", time=NOON + n) for n in range(400)]
    others = [payment("alert", 1), payment("refund", amount=-5), payment("young", time=NOON + DAY)]
    desk = Desk(MODEL).feed(*({"amount": 80} | each for each in paid + others))
    return archive_of(desk.feed(*(label(f"t{n}", card_id=f"c{n % 100}") for n in range(0, 400, 10))), MODEL)


def declare(archive, days):
    with archive.change() as change:
        change.catalogue.complete_through = (NOON + DAY // 2 + days * DAY) * SECOND


def test_training_takes_mature_days_with_their_features_as_scored(archive, tmp_path, capsys):
    declare(archive, 120)
    examples, _ = examples_in(archive)
    assert np.array_equal(examples.rows[:, 1], np.repeat([np.nan, 1, 2, 3], 100), equal_nan=True)
    assert examples.fraud.tolist() == [n % 10 == 0 for n in range(400)]
    assert main(["train", str(archive.root), "--kind", "tree", "--out", str(tmp_path / "new.onnx")]) == 0
    assert Model.load(tmp_path / "new.onnx").features == MODEL.features
    said = " ".join(capsys.readouterr().out.split())
    assert "1 refunded, 1 alerted and never labelled, 1 on days that are not mature" in said
    assert "counted as genuine: 360" in said


def test_training_refuses_until_a_day_is_mature(archive):
    with pytest.raises(Refusal, match="--complete-through"):
        examples_in(archive)
    declare(archive, 119)
    with pytest.raises(Refusal, match="complete for 120 days"):
        examples_in(archive)


def test_only_the_feature_that_the_model_reads_is_said_to_have_moved_it(archive):
    explanation = Explanation(archive, "t10", None)
    first, *others = explanation.influences(MODEL)
    assert (first.feature, first.usual, first.effect) == (RISK, 0, pytest.approx(0.45, abs=0.01))
    assert [each.effect for each in others] == [0, 0]
    assert explanation.expected_values() == {"permit": -20, "alert": -32.5}
    with pytest.raises(Refusal, match="that very file"):
        explanation.influences(ANOTHER)
