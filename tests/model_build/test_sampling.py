import numpy as np
import pytest

from model_build.sampling import kept_shares, sample, thinned
from tests.model_build.payments import examples, payments


@pytest.fixture
def known(tmp_path):
    return examples(payments(), tmp_path)


@pytest.mark.parametrize("resampling", ["under", "smote"])
def test_resampling_makes_the_classes_equal_with_rows_that_could_be_real(known, resampling):
    rows, fraud, weight = sample(known, kept_shares(known.fraud, 10_000, resampling), resampling, 0)
    assert fraud.mean() == 0.5
    assert len(weight) == 2 * (known.fraud if resampling == "under" else ~known.fraud).sum()
    assert set(rows[:, 2]) == {0, 1}
    assert set(rows[~np.isnan(rows[:, 1]), 1]) == {0, 1, 2}
    assert np.isnan(rows[fraud, 3]).mean() == pytest.approx(
        np.isnan(known.rows[known.fraud, 3]).mean(), abs=0.1
    )


def test_thinned_rows_keep_the_frauds_and_stand_for_all(known):
    fewer = thinned(known, 600, 0)
    assert (len(fewer), fewer.fraud.sum()) == (600, known.fraud.sum())
    assert fewer.weight.sum() == pytest.approx(len(known))
    assert (known.weight == 1).all()
