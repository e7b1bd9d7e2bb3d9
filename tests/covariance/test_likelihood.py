import numpy as np
import pytest
from scipy.linalg import null_space
from scipy.stats import multivariate_normal

import colloc_lib as cl
from colloc_lib.covariance.likelihood import WALL, Likelihood
from colloc_lib.covariance.starts import _sweep

RNG = np.random.default_rng(0)
SITES, VALUES = RNG.random((12, 2)), RNG.normal(size=12)
SITES[1] = SITES[0] + 0.03
MIXED = cl.stack([SITES[:8], cl.derivative(SITES[8:], (1, 0))])


def differences(likelihood, point, step):
    heights = [
        [likelihood.survey(point + sign * nudge).height for sign in (1, -1)]
        for nudge in step * np.eye(len(point))
    ]
    return -np.diff(heights).ravel() / (2 * step)


@pytest.mark.parametrize("noise", [None, np.zeros(12), np.linspace(0, 0.3, 12)])
@pytest.mark.parametrize("columns", [0, 1])
@pytest.mark.parametrize(
    "family, observed",
    [
        (cl.Gaussian(), cl.value(SITES)),
        (cl.Matern(0.5, [1, 1]), cl.value(SITES)),
        (cl.Spherical(), cl.value(SITES)),
        (cl.Matern(2.5, [1, 1]), MIXED),
    ],
)
def test_gradient_matches_differences(family, observed, columns, noise):
    likelihood = Likelihood(family, observed, VALUES, np.ones((12, columns)), noise)
    point = np.append(np.log([0.3, 0.5])[: np.size(family.length)], 0.7)
    position = likelihood.survey(point)
    expected = differences(likelihood, point, 1e-5)
    np.testing.assert_allclose(position.gradient, expected, rtol=1e-4, atol=1e-4)
    assert np.linalg.eigvalsh(position.curvature)[0] > -1e-9


def test_gradient_is_summed_over_blocks_of_rows():
    sites = np.random.default_rng(1).random((400, 2))
    values, basis = np.sin(9 * sites.sum(axis=1)), np.ones((400, 1))
    likelihood = Likelihood(cl.Matern(1.5, [1, 1]), cl.value(sites), values, basis, None)
    point = np.log([0.3, 0.5, 20])
    expected = differences(likelihood, point, 1e-4)
    np.testing.assert_allclose(likelihood.survey(point).gradient, expected, rtol=1e-5)


def test_the_wall_pushes_back_with_the_right_gradient():
    x = np.linspace(0, 6, 12) ** 1.1
    likelihood = Likelihood(cl.Gaussian(), cl.value(x), np.sin(x), np.ones((12, 1)), np.zeros(12))
    length = next(
        length
        for length in np.arange(1, 5, 0.02)
        if np.linalg.norm(np.linalg.inv(cl.Gaussian(length)(x, x)), 1) > 2.5 * WALL
    )
    point = np.log([length, 1])
    gradient = likelihood.survey(point).gradient
    assert gradient[0] < -100
    assert gradient[0] == pytest.approx(differences(likelihood, point, 3e-3)[0], rel=0.01)


@pytest.mark.parametrize("columns", [0, 1, 3])
def test_the_scan_computes_the_density_of_the_contrasts(columns):
    basis = np.column_stack([np.ones(12), SITES])[:, :columns]
    contrasts = null_space(basis.T) if columns else np.eye(12)
    gram, signals = cl.Matern(1.5)(SITES, SITES), np.array([0.01, 1, 1e4])
    misfit, log_det, size = _sweep(gram.copy(), np.column_stack([basis, VALUES]), np.log(signals))
    covariances = [contrasts.T @ (signal * gram + np.eye(12)) @ contrasts for signal in signals]
    expected = [multivariate_normal(cov=cov).logpdf(contrasts.T @ VALUES) for cov in covariances]
    np.testing.assert_allclose(-(misfit + log_det + size * np.log(2 * np.pi)) / 2, expected)
