import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import colloc_lib as cl

X, Y = np.array([0, 1, 2.5, 4]), np.array([0.3, 1.1, 0.7, -0.6])


def quotient(x, step):
    return (cl.value(x + step) - cl.value(x)) / step


@pytest.mark.parametrize("trend", ["zero", "linear"])
@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-9, 0), (100, 1.7e9)])
@pytest.mark.parametrize("step", [1e-7, 1e-8])
def test_a_quotient_with_a_tiny_step_is_refused(step, unit, offset, trend):
    kernel = cl.Matern(2.5, unit)
    model = cl.collocate(kernel, offset + unit * X, Y, trend=trend)
    target = cl.stack([offset, quotient(offset + unit, step * unit)])
    draws = [lambda rows, source=source: cl.sample(source, rows) for source in (model, kernel)]
    for ask in model.variance, model.covariance, *draws:
        with pytest.raises(ValueError, match="row 1 is lost to rounding.*use derivative"):
            ask(target)


@pytest.mark.parametrize("kernel", [cl.Gaussian(), cl.Gaussian(3), cl.Matern(3.5)], ids=repr)
def test_a_quotient_is_right_or_refused(kernel):
    model, answered = cl.collocate(kernel, X, Y), []
    for step in 10.0 ** np.arange(-13, -2.5, 0.5):
        try:
            variance = model.variance(quotient(0.5 - step / 2, step))
        except ValueError as error:
            assert "terms cancel" in str(error)
            continue
        assert_allclose(variance, model.variance(cl.derivative(0.5, 1)), rtol=1e-3)
        answered.append(step)
    assert answered[-1] == pytest.approx(1e-3)


def test_combinations_of_exact_data_have_no_variance():
    step = quotient(7, 1e-5)
    observed = cl.stack([X, cl.integral([0, 1], [1, 2]), step])
    model = cl.collocate(cl.Matern(1.5), cl.stack([observed[:6], [7, 7 + 1e-5]]), np.arange(8))
    nothing = cl.integral(5, 5.7) + cl.integral(5.7, 6) - cl.integral(5, 6)
    assert_array_equal(model.variance(cl.stack([step, nothing])), 0)
    assert_allclose(model.variance(cl.stack([X, cl.integral(0, 2)])), 0, atol=1e-14)


def test_heights_above_a_benchmark_may_include_the_benchmark():
    x = np.linspace(0, 1, 11)  # misses 0.3 by a rounding error
    target = cl.value(x) - cl.value(np.full(11, 0.3))
    model = cl.collocate(cl.Brownian(), [2], [0], noise=1)
    assert_allclose(model.variance(target), abs(x - 0.3) - (x - 0.3) ** 2 / 3, atol=1e-15)
    assert_allclose(cl.sample(cl.Gaussian(), target, seed=0)[0, 3], 0, atol=1e-8)
