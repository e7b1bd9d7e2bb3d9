import kernel_oracle as oracle
import numpy as np
import pytest
from kernel_oracle import mp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.gaussian_process import kernels as sklearn_kernels

import colloc_lib as cl

FAMILIES = [cl.Gaussian(), cl.Spherical(), cl.Matern(0.5), cl.Matern(2.5), cl.Matern(50.5)]


@pytest.mark.parametrize("length", [0.7, (0.3, 2.0, 5.0)])
@pytest.mark.parametrize("nu", [0.5, 1.5, 2.5, 7.5, np.inf])
def test_values_match_scikit_learn(nu, length):
    a, b = np.random.default_rng(0).normal(size=(2, 20, 3))
    kernel = cl.Matern(nu, length, 3) if nu < np.inf else cl.Gaussian(length, 3)
    assert_allclose(kernel(a, b), 3 * sklearn_kernels.Matern(length, nu=nu)(a, b), rtol=1e-11)


@pytest.mark.parametrize("kernel", FAMILIES, ids=repr)
def test_the_profile_and_its_radial_derivative(kernel):
    r = np.array([1e-9, 0.3, 0.9, 2.0, 7.0])
    slopes = np.array([float(mp.diff(lambda s: oracle.profile(kernel, s), x)) for x in r])
    assert_allclose(kernel([0], r)[0], [float(oracle.profile(kernel, mp.mpf(x))) for x in r])
    assert_allclose(kernel.profile(r**2, 1), slopes / r, rtol=1e-12)


@pytest.mark.parametrize("distance", [1e-12, 1e-6, 0.5, 4.0])
@pytest.mark.parametrize("orders", [((1, 0), (0, 0)), ((1, 1), (2, 0)), ((0, 2), (0, 2))])
@pytest.mark.parametrize("kernel", [cl.Gaussian((0.5, 3)), cl.Matern(2.5, (0.5, 3))], ids=repr)
def test_partial_derivatives_keep_their_digits_near_zero(kernel, orders, distance):
    def covariance(x, y):
        return oracle.profile(kernel, mp.hypot(x / 0.5, y / 3))

    point, (left, right) = (0.6 * distance, -0.8 * distance), orders
    exact = (-1) ** sum(right) * mp.diff(covariance, point, [i + j for i, j in zip(left, right)])
    got = kernel(cl.derivative([point], left), cl.derivative([[0, 0]], right))
    assert got.item() == pytest.approx(float(exact), rel=1e-12)


@pytest.mark.parametrize("kernel", FAMILIES, ids=repr)
def test_distant_points_are_uncorrelated(kernel):
    assert_array_equal(kernel([0], [1e3, 1e100, 1e300]), 0)


@pytest.mark.parametrize("unit", [1e-200, 1e-9, 1e9, 1e200])
@pytest.mark.parametrize("length", [0.7, np.array([0.7, 1.3])])
def test_units_and_offsets_change_nothing(length, unit):
    x = np.array([[0, 1], [0.5, 2], [2.25, 0]])
    expected = cl.Matern(1.5, length)(x, x)
    assert_allclose(cl.Matern(1.5, length * unit)(x * unit, x * unit), expected, rtol=1e-14)
    assert_array_equal(cl.Matern(1.5, length)(x + 1.7e9, x + 1.7e9), expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cl.Gaussian(0), "length"),
        (lambda: cl.Gaussian([1, np.nan]), "length"),
        (lambda: cl.Spherical(variance=-1), "variance"),
        (lambda: cl.Matern(30), "nu is 30"),
        (lambda: cl.Matern(-0.5), "nu is -0.5"),
        (lambda: cl.Gaussian([1, 2])([0], [1]), "length has 2 entries"),
        (lambda: cl.Spherical()(np.eye(4), np.eye(4)), "three dimensions"),
        (lambda: cl.Spherical()(cl.derivative(0, 1), [0]), "not a bounded"),
        (lambda: cl.Matern(0.5)([0], cl.stack([0, cl.derivative(0, 1)])), "row 1.*not a bounded"),
        (lambda: cl.Matern(1.5)(cl.derivative([[0, 0]], (1, 1)), [[0, 0]]), r"Matern\(2.5\)"),
    ],
)
def test_bad_kernels_and_unbounded_functionals_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_subclass_with_its_own_matrix_is_checked_like_any_other_kernel():
    class Rippled(cl.Gaussian):
        def matrix(self, a, b):
            return super().matrix(a, b) * np.sin(a - b.T) / (a - b.T)

    assert Rippled()([0], [1]).item() == pytest.approx(np.exp(-0.5) * np.sin(1))
    with pytest.raises(ValueError, match="NaN or infinite"):
        Rippled()([0, 1], [0, 1, 2])


def test_points_that_overflow_in_units_of_the_length():
    assert cl.Gaussian(1e-3)([1e308], [0]).item() == 0
    assert cl.Gaussian(1e-3)([1e308], [1e308]).item() == 1
    with pytest.raises(ValueError, match="less extreme units"):
        cl.Gaussian(1e-3)([[1e308, 0]], [[1e308, 0]])
