"""The profit paper's first look at the data: summary statistics, correlations and clusters."""

from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.utils.class_weight import compute_sample_weight

from model_build.examples import Examples
from model_build.kinds.inputs import Inputs
from stream.core.batch import Floats

CENTRES = 8


class Summary(NamedTuple):
    """Of one feature, where it has no gap."""

    name: str
    mean: float
    deviation: float
    least: float
    median: float
    most: float
    correlation: float  # with fraud


class Cluster(NamedTuple):
    rows: int
    fraud_share: float
    balanced_share: float  # of fraud, had half of all rows been fraud
    marked_by: str  # the feature whose mean here is furthest from its mean overall
    mean: float  # of that feature


def summaries(examples: Examples) -> list[Summary]:
    """Categories have none."""
    columns = zip(examples.features, examples.rows.T, strict=True)
    return [
        _summary(feature.name, values.astype(np.float64), examples.fraud.astype(np.float64))
        for feature, values in columns
        if feature.kind != "category"
    ]


def clusters(examples: Examples, seed: int) -> list[Cluster]:
    """k-means on the standardised features, without the label. The most fraudulent come first."""
    inputs = Inputs(examples.features).fit(examples.rows)
    if not len(inputs.numbers_):
        return []
    points = inputs.transform(examples.rows)[:, : len(inputs.numbers_)]
    fitted = KMeans(CENTRES, n_init=10, random_state=seed).fit(points)
    fraud, found = examples.fraud, []
    balanced = compute_sample_weight("balanced", fraud)
    for label in np.unique(fitted.labels_):
        members, centre = fitted.labels_ == label, fitted.cluster_centers_[label]
        mark = np.abs(centre).argmax()
        name, mean = (
            examples.features[inputs.numbers_[mark]].name,
            (centre * inputs.scale_ + inputs.mean_)[mark],
        )
        shares = fraud[members].mean(), np.average(fraud[members], weights=balanced[members])
        found.append(Cluster(int(members.sum()), *shares, name, float(mean)))
    return sorted(found, key=lambda cluster: -cluster.fraud_share)


def _summary(name: str, values: Floats, fraud: Floats) -> Summary:
    values, fraud = values[~np.isnan(values)], fraud[~np.isnan(values)]
    correlation = np.corrcoef(values, fraud)[0, 1] if values.std() and fraud.std() else 0
    figures = (values.mean(), values.std(), *np.quantile(values, [0, 0.5, 1]), correlation)
    return Summary(name, *map(float, figures))
