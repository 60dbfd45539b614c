import numpy as np
import pytest
from sklearn.base import clone

from model_build.kinds.network import Network, forward, gradients


@pytest.fixture
def corners():
    inputs = np.random.default_rng(0).normal(size=(3000, 2))
    return inputs, inputs[:, 0] * inputs[:, 1] > 0


def test_every_gradient_matches_finite_differences_under_dropout_and_weights():
    random = np.random.default_rng(1)
    parameters = [random.normal(size=shape) for shape in [(3, 6), 6, (6, 4), 4, (4, 2), 2]]
    rows, targets, weight = (
        random.normal(size=(9, 3)),
        np.eye(2)[random.integers(2, size=9)],
        random.random(9),
    )
    mask = (random.random((9, 6)) > 0.3) / 0.7

    def loss_with(parameter, place, step):
        parameter[place] += step
        loss = -np.mean(weight * np.log((forward(parameters, rows, mask)[-1] * targets).sum(axis=1)))
        parameter[place] -= step
        return loss

    for parameter, slope in zip(parameters, gradients(parameters, rows, targets, weight, mask), strict=True):
        for place in np.ndindex(parameter.shape):
            expected = (loss_with(parameter, place, 1e-6) - loss_with(parameter, place, -1e-6)) / 2e-6
            assert slope[place] == pytest.approx(expected, abs=1e-6)


def test_it_has_the_papers_shape_and_learns_what_no_line_can(corners):
    network = Network().fit(*corners)
    assert [each.shape for each in network.parameters_[::2]] == [(2, 64), (64, 32), (32, 2)]
    assert network.score(*corners) > 0.95


def test_the_first_step_is_rmsprops_whatever_the_size_of_the_gradient(corners):
    inputs, fraud = (each[:500] for each in corners)
    start, moved = (Network(epochs=epochs).fit(inputs, fraud).parameters_[-1] for epochs in (0, 1))
    assert np.abs(moved - start) == pytest.approx(0.001 / np.sqrt(0.1), rel=0.05)


def test_dropout_changes_the_fit_but_a_seed_repeats_it(corners):
    network = Network(epochs=2)
    first, again, without = (
        each.fit(*corners).predict_proba(corners[0])
        for each in (network, clone(network), Network(0, epochs=2))
    )
    assert (first == again).all()
    assert (first != without).any()
