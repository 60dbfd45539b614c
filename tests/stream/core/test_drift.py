import polars as pl
import pytest

from model_build.generate import paper_like
from model_build.training import train
from schemas.costs import Costs
from schemas.deployment import Deployment
from stream.core import drift
from stream.core.model import Model
from tests.model_build.payments import examples
from tests.stream.core.desk import Desk

RATIO = "ratio_to_median_purchase_price"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return Model(
        train(
            examples(paper_like(10_000, seed=1), tmp_path_factory.mktemp("drift"), ()), Costs(), ["tree"]
        ).onnx
    )


def drift_after(model, *frames):
    desk = Desk(model)
    for frame in frames:
        for batch in frame.iter_slices(200):
            desk.feed(*batch.to_dicts())
        desk.restart()
    about = {"model": model.name, "features": model.features, "training": model.manifest.training}
    (found,) = drift.compare(
        desk.ledgers[""], [Deployment(homes=1, costs=Costs(), key_fingerprint=None, **about)]
    )
    return found


@pytest.mark.parametrize("seed", range(2, 7))
def test_unshifted_traffic_stays_quiet(model, seed):
    found = drift_after(model, paper_like(600, seed))

    assert (found.rows, found.drifted) == (600, [])


def test_a_shift_fires_for_its_feature_and_the_score_and_ends_with_it(model):
    usual = paper_like(5400, seed=2)
    shifted = usual.with_columns(pl.col(RATIO) * 4)

    assert drift_after(model, usual, shifted).drifted == ["score", RATIO]
    assert drift_after(model, shifted, usual).drifted == []
    assert drift_after(model, shifted.head(400)).drifted == [], "too few rows to judge"
