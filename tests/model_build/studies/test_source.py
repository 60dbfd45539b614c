"""A stand-in answers for OpenML, in the form that `fetch_openml` gives."""

from urllib.error import URLError

import numpy as np
import pytest
from sklearn.utils import Bunch

from model_build.studies import source
from schemas.column_map import ColumnMap
from schemas.costs import Costs
from schemas.refusal import Refusal


@pytest.fixture(autouse=True)
def openml(monkeypatch):
    def fetch(data_id, **_options):
        if data_id != 45955:
            raise URLError("no route")
        data = np.array([[2.5, 0], [np.nan, 1]])
        return Bunch(data=data, feature_names=["amount", "fraud"], categories={"fraud": ["1", "0"]})

    monkeypatch.setattr(source, "fetch_openml", fetch)


def test_a_nominal_column_is_read_by_its_values_and_not_their_positions():
    frame = source.read_source("openml:45955", ColumnMap(), Costs()).frame
    assert frame.rows() == [(2.5, True), (None, False)]


@pytest.mark.parametrize(
    ("name", "cause"), [("openml:7", "no route.*give the file"), ("openml:x", "by its number")]
)
def test_a_data_set_that_cannot_be_had_is_refused(name, cause):
    with pytest.raises(Refusal, match=cause):
        source.read_source(name, ColumnMap(), Costs())
