import kernel_oracle as oracle
import numpy as np
import pytest
from numpy.testing import assert_allclose

import colloc_lib as cl


class Box(cl.Kernel):
    def matrix(self, a, b):
        return np.abs(a - b.T) < 1


@pytest.mark.parametrize("repeat", [1.0, 3.0])
def test_repeated_sites_need_noise_whether_or_not_they_agree(repeat):
    x, y = [[0, 0], [1, 0], [0, 1], [1, 0], [2, 2]], [0.5, 1.0, -0.2, repeat, 0.8]
    with pytest.raises(ValueError, match="rows 1, 3 .*repeated"):
        cl.collocate(cl.Gaussian(), x, y, trend="constant")
    model = cl.collocate(cl.Gaussian(), x, y, noise=[0, 0, 0, 0.1, 0])
    assert_allclose(model.predict([[1, 0]]), 1.0)


def test_a_repeat_is_found_among_many_rows():
    x = np.random.default_rng(0).random((600, 2))
    x[555] = x[70]
    with pytest.raises(ValueError, match="rows 70, 555 .*repeated"):
        cl.collocate(cl.Matern(0.5), x, x[:, 0])


@pytest.mark.parametrize("kernel", [cl.Matern(1.5), cl.Spherical(), cl.Brownian()], ids=repr)
def test_dependent_functionals_are_named(kernel):
    observed = cl.stack([[5], cl.integral([0, 1, 0], [1, 2, 2])])
    with pytest.raises(ValueError, match="rows 1, 2, 3 are linearly dependent"):
        cl.collocate(kernel, observed, [0, 1, 1, 3])


def test_a_functional_that_cancels_to_nothing_is_refused():
    nothing = cl.integral(0, 0.7) + cl.integral(0.7, 2) - cl.integral(0, 2)
    with pytest.raises(ValueError, match="row 1 has no variance"):
        cl.collocate(cl.Matern(0.5), cl.stack([[1], nothing]), [0, 1])


def test_an_ill_conditioned_system_is_right_to_four_digits_or_refused():
    x, target = np.linspace(0, 1, 11), [0.05, 1.3]
    y, refusals = np.random.default_rng(0).normal(size=11), 0
    for length in [0.2, 0.3, 0.35, 0.4, 0.42, 0.5, 1.0]:
        kernel = cl.Gaussian(length)
        try:
            model = cl.collocate(kernel, x, y, trend="constant")
        except ValueError as error:
            assert "ill-conditioned" in str(error)
            refusals += 1
            continue
        exact = oracle.krige(
            kernel, oracle.values_at(x), y, oracle.values_at(target), 0, "constant"
        )
        assert_allclose(model.predict(target), exact[0], rtol=2e-4)
        assert_allclose(model.variance(target), exact[1], rtol=2e-4, atol=1e-13)
    assert 1 <= refusals <= 4


def test_an_invalid_kernel_is_not_mistaken_for_rounding():
    grid = np.mgrid[:8, :8].reshape(2, -1).T / np.sqrt(2)
    with pytest.raises(ValueError, match="not positive definite"):
        cl.collocate(oracle.Cone(), grid, np.zeros(64))
    with pytest.raises(ValueError, match="target row 1 a negative error variance"):
        cl.collocate(Box(), [0, 1.2], [0, 0]).variance([5, 0.6])
