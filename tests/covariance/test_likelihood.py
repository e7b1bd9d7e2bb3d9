import numpy as np
import pytest

import colloc_lib as cl
from colloc_lib.collocation.problem import Problem, solver_for
from colloc_lib.covariance.likelihood import CONDITION_BOUND, Likelihood
from colloc_lib.covariance.ranges import Ranges
from colloc_lib.kernels.lags import find_lags

RNG = np.random.default_rng(0)
SITES, VALUES = RNG.random((12, 2)), RNG.normal(size=12)
SITES[1] = SITES[0] + 0.03
MIXED = cl.stack([SITES[:8], cl.derivative(SITES[8:], (1, 0))])


class Growing(cl.Gaussian):
    def matrix(self, a, b):
        return np.cos(a) * super().matrix(a, b) * np.cos(b.T)


def likelihood_of(family, observed, values, noise, trend, neighbours=None, terms=np.inf):
    data = Problem(family, observed, values, 1 if noise is None else noise, trend, None, None).data
    ranges = Ranges(family, data, data, noise is None, list(range(data.observed.dimension)))
    return Likelihood(ranges, solver_for(data, neighbours, family, terms))


def differences(likelihood, theta, step):
    heights = [
        [likelihood.with_slopes(theta + sign * nudge).height for sign in (1, -1)]
        for nudge in step * np.eye(len(theta))
    ]
    return -np.diff(heights).ravel() / (2 * step)


@pytest.mark.parametrize("noise", [None, np.zeros(12), np.linspace(0, 0.3, 12)])
@pytest.mark.parametrize("trend", ["zero", "constant"])
@pytest.mark.parametrize(
    "family, observed",
    [
        (cl.Gaussian(), SITES),
        (cl.Matern(0.5, [1, 1]), SITES),
        (cl.Spherical(), SITES),
        (cl.Matern(2.5, [1, 1]), MIXED),
        (cl.Brownian() + cl.Matern(0.5) * cl.Periodic(0.4), SITES[:, 0]),
    ],
)
def test_gradient_matches_differences(family, observed, trend, noise):
    likelihood = likelihood_of(family, observed, VALUES, noise, trend)
    theta = np.linspace(0, -1, len(likelihood.ranges.low))
    position, expected = likelihood.with_slopes(theta), differences(likelihood, theta, 1e-5)
    np.testing.assert_allclose(position.gradient, expected, rtol=1e-4, atol=1e-4)
    assert np.linalg.eigvalsh(position.curvature)[0] > -1e-9


@pytest.mark.parametrize("neighbours", [None, 5])
def test_gradient_is_summed_over_blocks_of_rows_and_over_a_sample_of_terms(neighbours):
    sites = np.random.default_rng(1).random((400, 2))
    values, family = np.sin(9 * sites.sum(axis=1)), cl.Matern(1.5, [1, 1])
    likelihood = likelihood_of(family, sites, values, None, "linear", neighbours, terms=100)
    theta = np.log([1, 20, 0.3, 0.5])
    expected = differences(likelihood, theta, 1e-4)
    np.testing.assert_allclose(likelihood.with_slopes(theta).gradient, expected, 1e-5, 1e-5)


def test_the_condition_bound_pushes_back_with_the_right_gradient():
    x = np.linspace(0, 6, 12) ** 1.1
    likelihood = likelihood_of(cl.Gaussian(), x, np.sin(x), np.zeros(12), "constant")
    length = next(
        length
        for length in np.arange(1, 5, 0.02)
        if np.linalg.norm(np.linalg.inv(cl.Gaussian(length)(x, x)), 1) > 2.5 * CONDITION_BOUND
    )
    theta = np.log([1, 1, length])
    gradient = likelihood.with_slopes(theta).gradient
    assert gradient[2] < -100
    assert gradient[2] == pytest.approx(differences(likelihood, theta, 3e-3)[2], rel=0.01)
    assert abs(gradient[1]) < 0.01  # The overall scale does not affect the condition number.


@pytest.mark.parametrize(
    "family",
    [
        cl.Matern(0.5) + 2 * cl.Gaussian() * cl.Periodic(0.4),
        cl.Spherical([1]),
        cl.Matern(2.5) + cl.IntegratedBrownian() + 3 * cl.Periodic(1),
        Growing() * cl.Gaussian() + (cl.Matern(0.5) + cl.Gaussian()) * cl.Periodic(1),
    ],
)
def test_the_distinct_lags_of_a_series_give_the_same_likelihood(family):
    rng = np.random.default_rng(2)
    x = (1990 + rng.permutation(330)[:300] / 12).round(4)  # gaps, any order, rounded dates
    data = Problem(family, x, np.sin(x) + rng.normal(size=300), 1, "linear", None, None).data
    series = data._replace(lags=find_lags(family, data.observed))
    assert len(series.lags.distinct.rows) < 10 * 330
    ranges = Ranges(family, data, data, True, [0])
    theta = np.linspace(0, -1, len(ranges.low))
    by_pair, by_lag = (
        Likelihood(ranges, solver_for(rows, None, family)).with_slopes(theta)
        for rows in (data, series)
    )
    for found, expected in zip(by_lag, by_pair):
        np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-8)


def test_lags_are_not_used_where_they_would_be_wrong_or_no_quicker():
    class Fading(cl.Gaussian):
        def closed_form(self, a, b):
            return super().closed_form(a, b) * np.exp(-a.lower - b.lower.mT)

    x = np.arange(50.0)
    assert find_lags(cl.Gaussian(), cl.value(x))
    for family in Growing(), Fading(), cl.Brownian(), cl.Periodic(5) * Growing():
        assert find_lags(family, cl.value(x)) is None
    for observed in cl.value(np.sqrt(x)), cl.value(np.c_[x, x]), cl.average(x, x + 1):
        assert find_lags(cl.Gaussian(), observed) is None
