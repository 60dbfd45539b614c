from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

from model_build.kinds.mended import Boosting, Lasso


def test_boosting_takes_a_column_of_gaps_which_scikit_learn_still_cannot():
    rows = np.column_stack([np.arange(100), np.full(100, np.nan)])
    fraud = rows[:, 0] >= 70
    assert Boosting(max_iter=20).fit(rows, fraud).score(rows, fraud) == 1
    with pytest.raises(ValueError, match="window shape"):
        HistGradientBoostingClassifier(max_iter=20).fit(rows, fraud)


def test_lassos_that_are_fitted_side_by_side_are_the_same():
    inputs = np.random.default_rng(0).normal(size=(20_000, 10))
    fraud = inputs.sum(axis=1) > 2

    def weights(_):
        return Lasso(l1_ratio=1, solver="liblinear", random_state=0).fit(inputs, fraud).coef_.tobytes()

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(weights, range(4)))) == 1
