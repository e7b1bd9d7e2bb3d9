from dataclasses import FrozenInstanceError

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge

import colloc_lib as cl


class Formula(cl.Kernel):
    def __init__(self, formula):
        self.formula = formula

    def matrix(self, a, b):
        return self.formula(a, b)


LINEAR = Formula(lambda a, b: a @ b.T)


def test_one_method_makes_a_kernel_and_the_linear_one_is_ridge():
    rng = np.random.default_rng(0)
    x, y, target = rng.normal(size=(150, 3)), rng.normal(size=150), rng.normal(size=(700, 3))
    model, ridge = cl.collocate(LINEAR, x, y, 0.5, "constant"), Ridge(0.5).fit(x, y)
    assert_allclose(model.predict(target), ridge.predict(target), atol=1e-11)
    assert model.norm == pytest.approx(np.linalg.norm(ridge.coef_))
    posterior = np.linalg.inv(x.T @ x / 0.5 + np.eye(3))
    expected = np.sum(target @ posterior * target, axis=1)
    assert_allclose(cl.collocate(LINEAR, x, y, 0.5).variance(target), expected)


def test_a_readers_kernel_takes_sums_of_values():
    difference = cl.value([3, 5]) - cl.value([1, 1])
    assert_allclose(LINEAR(difference, difference), [[4, 8], [8, 16]])
    assert_allclose(cl.collocate(LINEAR, [1], [0], noise=1).variance(difference), [2, 8])


def test_sums_and_multiples_act_on_every_functional():
    a, b = cl.Gaussian(0.5), cl.IntegratedBrownian()
    batch = cl.stack([[0.5, 1], cl.derivative(1, 1), cl.average(0, 2)])
    total = np.float64(2) * (a + b * 3)
    assert_allclose(total(batch, batch), 2 * a(batch, batch) + 6 * b(batch, batch))
    assert repr(total) == f"2 * {a!r} + 6 * {b!r}"


def test_a_gram_matrix_of_many_blocks_is_the_full_matrix():
    x = np.random.default_rng(1).random(150)
    batch, kernel = cl.stack([x, cl.derivative(x, 1) + cl.average(x, x + 1)]), cl.Matern(1.5)
    matrix = kernel(batch, batch)
    assert_array_equal(matrix, matrix.T)
    assert_allclose(matrix, kernel(batch, batch[:]), atol=1e-14)


def test_kernels_are_immutable():
    lengths = np.array([1.0, 2.0])
    kernel = cl.Gaussian(lengths)
    lengths[0] = 5
    assert kernel == cl.Gaussian((1, 2))
    for frozen in kernel, cl.Brownian():
        with pytest.raises(FrozenInstanceError):
            frozen.variance = 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: -1 * cl.Gaussian(), "positive"),
        (lambda: LINEAR(cl.derivative(0, 1), [0]), "point values only"),
        (lambda: (cl.Gaussian() + cl.Brownian())(cl.derivative(1, 1), [1]), "not a bounded"),
        (lambda: Formula(lambda a, b: a)([0, 1], [0, 1, 2]), "returned shape"),
        (lambda: Formula(lambda a, b: 1 / (a - b.T))([0, 1], [1]), "infinite"),
        (lambda: cl.collocate(Formula(lambda a, b: a + 2 * b.T), [1, 2], [0, 0]), "not symmetric"),
        (lambda: cl.Gaussian()([0, 1], [[0, 1]]), "dimension"),
        (lambda: cl.Gaussian()(np.zeros(30_000), np.zeros(30_000)), "too large"),
    ],
)
def test_misuse_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
