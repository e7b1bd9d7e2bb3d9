import kernel_oracle as oracle
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import CubicSpline

import colloc_lib as cl

X = np.array([0, 1, 2.5, 4, 5, 7.25])
Y = np.array([0.3, 1.1, 0.7, -0.6, -1.2, 0.4])


@pytest.mark.parametrize(("family", "order"), [(cl.Brownian, 0), (cl.IntegratedBrownian, 1)])
def test_every_pair_of_functionals(family, order):
    ends = [(-1, -1 + 1e-6), (-1, 2), (0.5, 0.500001), (0.5000005, 0.6), (0, 1000), (3, 4)]
    atoms = [("average", *pair) for pair in ends]
    atoms += [("derivative", x, m) for x in (0.5000002, 3.0) for m in {0, order}]
    kernel, batch = family(2.5, -1), oracle.functionals(atoms)
    assert_allclose(kernel(batch, batch), oracle.gram(kernel, atoms), rtol=1e-13)


@pytest.mark.parametrize("offset", [100, 1.7e9])
@pytest.mark.parametrize(
    ("kernel", "trend"),
    [(cl.Brownian(), "constant"), (cl.Brownian(), "linear"), (cl.IntegratedBrownian(), "linear")],
)
def test_a_trend_absorbs_a_far_origin_even_for_targets_left_of_the_data(kernel, trend, offset):
    observed = oracle.values_at(X + offset)
    target = oracle.values_at(offset + np.array([-50, -0.0625, 3, 20]))
    target += [("average", offset - 3, offset + 1), ("average", offset - 9, offset - 8)]
    if isinstance(kernel, cl.IntegratedBrownian):
        target += [("derivative", offset - 2, 1)]
    mean, variance = oracle.krige(kernel, observed, Y, target, 0.01, trend)
    model = cl.collocate(kernel, X + offset, Y, 0.01, trend)
    assert model.kernel == kernel
    assert_allclose(model.predict(oracle.functionals(target)), mean, rtol=1e-10)
    assert_allclose(model.variance(oracle.functionals(target)), variance, rtol=1e-10)
    near = cl.collocate(kernel, X + 100, Y, 0.01, trend)
    assert_allclose(model.covariance([offset - 5, offset - 2]), near.covariance([95, 98]))
    assert model.log_likelihood == pytest.approx(near.log_likelihood, rel=1e-10)


def test_errors_left_of_the_data_have_the_brownian_covariance():
    batch = cl.stack([[5, 8], cl.average(6, 8)])
    model = cl.collocate(cl.Brownian(), [10, 11], [0, 1], trend="constant")
    assert_allclose(model.covariance(batch), [[5, 2, 3], [2, 2, 2], [3, 2, 8 / 3]])


def test_the_origin_moves_inside_a_sum():
    kernel = 2 * cl.Brownian() + cl.Matern(1.5)
    far = cl.collocate(kernel, X + 1e12, Y, trend="constant").predict([1e12 + 3], True)
    assert_allclose(far, cl.collocate(kernel, X + 1, Y, trend="constant").predict([4], True))


def test_a_site_on_the_origin_is_fine_with_a_trend():
    kernel, target = cl.IntegratedBrownian(), [0.5, 3, 6]
    spline = CubicSpline(X, Y, bc_type="natural")
    assert_allclose(cl.collocate(kernel, X, Y, trend="linear").predict(target), spline(target))
    clamped = CubicSpline(X, Y, bc_type=("clamped", "natural"))
    model = cl.collocate(kernel, X, Y, trend="constant")
    assert_allclose(model.predict(target), clamped(target))
    exact = oracle.krige(kernel, oracle.values_at(X), Y, oracle.values_at(target), 0, "constant")
    assert_allclose(model.variance(target), exact[1])


@pytest.mark.parametrize("trend", ["zero", "constant"])
@pytest.mark.parametrize("observed", [[1.7e9], cl.stack([[1.7e9], cl.derivative(1.7e9 + 1, 1)])])
def test_a_variance_swamped_by_the_origin_is_refused(observed, trend):
    model = cl.collocate(cl.IntegratedBrownian(), observed, np.ones(len(observed)), 0, trend)
    for ask in model.variance, model.covariance, lambda target: cl.sample(model, target):
        with pytest.raises(ValueError, match="row 1 is lost to rounding.*set origin"):
            ask([1e9, 1.7e9 + 0.5])


def test_one_site_keeps_the_variances_that_survive():
    assert cl.collocate(cl.IntegratedBrownian(), [1.7e9], [1]).variance([1.7e9]) == 0
    x = np.linspace(0, 1, 11)  # misses 0.3 by a rounding error
    bridge = np.where(x < 0.3, x * (0.3 - x) / 0.3, x - 0.3)
    assert_allclose(cl.collocate(cl.Brownian(), [0.3], [1]).variance(x), bridge, atol=1e-15)
    with pytest.raises(ValueError, match="lost to rounding"):
        cl.collocate(cl.IntegratedBrownian(), [1.7e9], [1], 0.01).variance([1.7e9])


@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
def test_data_at_one_site_in_any_unit(unit):
    observed = cl.stack([[unit], cl.derivative(unit, 1)])
    model = cl.collocate(cl.IntegratedBrownian(), observed, [1, 2 / unit], trend="linear")
    assert_allclose(model.predict([0, 4 * unit]), [-1, 7])
    assert_allclose(model.variance([0, 4 * unit]), np.array([1 / 3, 9]) * unit**3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cl.collocate(cl.Brownian(), X, Y), "row 0 has no variance"),
        (lambda: cl.collocate(cl.Brownian(), X + 1e11, Y), "set origin"),
        (lambda: cl.collocate(cl.IntegratedBrownian(), X + 1e9, Y, 0.1, "constant"), "set origin"),
        (lambda: cl.collocate(cl.Brownian(), X, Y, 1, "linear").predict([1, -1]), "origin.*row 1"),
        (lambda: cl.Brownian()([[1, 1]], [[1, 1]]), "on a line"),
        (lambda: cl.IntegratedBrownian()(cl.derivative(1, 2), [1]), "not a bounded"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()
