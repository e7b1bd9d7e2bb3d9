import numpy as np
import pytest
from kernel_oracle import Cone
from numpy.testing import assert_allclose
from scipy.linalg import sqrtm

import colloc_lib as cl

MIXED = cl.stack([[0, 0, 1], cl.derivative(1, 1), cl.integral([0, 1, 0], [1, 2, 2])])


def assert_moments(draws, mean, covariance):
    deviations = np.sqrt(np.diag(covariance))
    error = 5 / np.sqrt(len(draws))
    assert np.all(np.abs(draws.mean(axis=0) - mean) < error * deviations)
    assert np.all(np.abs(np.cov(draws.T) - covariance) < 1.5 * error * np.outer(*[deviations] * 2))


def test_draws_have_the_kernels_covariance_and_respect_dependence():
    kernel = cl.Matern(1.5, 0.5, 4.0)
    draws = cl.sample(kernel, MIXED, 40_000, seed=0)
    assert_moments(draws, 0, kernel(MIXED, MIXED))
    assert_allclose(draws[:, 4] + draws[:, 5], draws[:, 6], atol=1e-12)


def test_conditional_draws_have_the_models_moments():
    model = cl.collocate(cl.Matern(1.5), [0.5, 3, 4], [1, -1, 2], 0.1, "linear")
    assert_moments(
        cl.sample(model, MIXED, 40_000, 1), model.predict(MIXED), model.covariance(MIXED)
    )


def test_conditional_draws_pass_through_exact_data():
    x = np.linspace(0, 1, 101)
    model = cl.collocate(cl.Gaussian(0.3), x[::20], np.sin(6 * x[::20]))
    assert_allclose(cl.sample(model, x, 3, seed=0)[:, ::20] - np.sin(6 * x[::20]), 0, atol=1e-8)


def test_the_root_is_the_unique_symmetric_one():
    grid, kernel = np.mgrid[:4, :4].reshape(2, -1).T, cl.Matern(0.5)  # has repeated eigenvalues
    normals = np.random.default_rng(3).standard_normal((2, 16))
    assert_allclose(cl.sample(kernel, grid, 2, 3), normals @ sqrtm(kernel(grid, grid)), atol=1e-11)


def test_rounding_barely_moves_draws_from_a_singular_covariance():
    x = np.linspace(0, 1, 300)
    draws = cl.sample(cl.Gaussian(0.2), x, 3, seed=0)
    assert_allclose(cl.sample(cl.Gaussian(0.6e-7, 1e-20), 3e-7 * x, 3, 0) * 1e10, draws, atol=1e-7)
    assert np.abs(np.diff(draws, 4)).max() < 1e-4  # no jitter roughens them


def test_many_brownian_points_are_a_random_walk():
    steps = np.random.default_rng(0).standard_normal((2, 1100))
    assert_allclose(cl.sample(cl.Brownian(), np.arange(1, 1101), 2, 0), steps.cumsum(1), atol=1e-8)


@pytest.mark.parametrize(
    ("kernel", "start", "order", "variance"),
    [
        (cl.Brownian(4), 1.7e12, 1, 4),
        (cl.IntegratedBrownian(), 1.7e9, 2, 2 / 3),
        (3 * cl.Brownian() + cl.Matern(0.5), 1.7e12, 1, 5 - 2 / np.e),
    ],
)
def test_a_path_far_from_its_origin_keeps_its_steps(kernel, start, order, variance):
    draws = cl.sample(kernel, start + np.arange(200), 2000, seed=0)
    assert np.diff(draws, order).var() == pytest.approx(variance, rel=0.02)
    assert draws[:, 0].var() == pytest.approx(kernel([start], [start]).item(), rel=0.15)


def test_a_restarted_path_has_the_kernels_covariance():
    target = cl.stack([[20, 21], cl.derivative(20.5, 1), cl.average(20, 21), cl.derivative(21, 1)])
    kernel, target = (
        2 * cl.IntegratedBrownian(origin=5),
        target - cl.value([20] * 5) * [0, 1, 0, 1, 0],
    )
    assert_moments(cl.sample(kernel, target, 40_000, seed=0), 0, kernel(target, target))


def test_brownian_motion_starts_at_zero():
    assert np.all(cl.sample(cl.Brownian(), [0, 1], 5)[:, 0] == 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((Cone(), np.mgrid[:8, :8].reshape(2, -1).T / np.sqrt(2)), "not positive semidefinite"),
        ((cl.Gaussian(), np.zeros(10_001)), "10,000"),
        ((cl.Gaussian(), [0], 1.5), "size"),
        ((cl.Gaussian(), [0], 1, -1), "seed"),
        ((cl.Gaussian(), [0], 10**10), "too large"),
        ((cl.Gaussian, [0]), "give a kernel"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        cl.sample(*arguments)
