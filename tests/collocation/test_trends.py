import numpy as np
import pytest
from numpy.testing import assert_allclose

import colloc_lib as cl


def test_a_plane_is_reproduced_by_every_functional():
    x = np.random.default_rng(0).random((8, 2)) * [1e-6, 1e6]
    model = cl.collocate(cl.Gaussian((1e-6, 1e6)), x, 1 + x @ [2e6, -3e-6], 0.1, "linear")
    box = cl.average([[0, 0]], [[2e-6, 4e6]])
    target = cl.stack(
        [[[5e-6, 1e6]], box, cl.derivative(x[:1], (0, 1)), 1e-12 * cl.laplacian(x[:1])]
    )
    assert_allclose(model.predict(target), [8, -3, -3e-6, 0], atol=1e-12)
    assert model.norm < 1e-12


def test_a_value_and_a_slope_fix_a_line():
    model = cl.collocate(cl.Gaussian(), cl.stack([3, cl.derivative(3, 1)]), [1, 2], trend="linear")
    assert_allclose(model.predict([10]), 15)


@pytest.mark.parametrize(
    ("observed", "trend"),
    [
        (np.outer([0, 1, 2, 4], [1, 2]), "linear"),
        (np.outer([0, 1, 2, 4], [0.1, 0.3]) + 1.7e9, "linear"),
        ([[0, 5], [1, 5], [2, 5], [3, 5]], "linear"),
        (np.eye(4), "linear"),
        (cl.derivative([0, 1, 2, 3], 1), "constant"),
    ],
)
def test_an_undetermined_trend_is_refused(observed, trend):
    with pytest.raises(ValueError, match=f"coefficients of the {trend} trend"):
        cl.collocate(cl.Matern(1.5), observed, [1, 2, 0, 1], 0.1, trend)


def test_a_row_that_the_trend_needs_cannot_be_left_out():
    x = [[0, 0], [1, 0], [1, 1], [2, 0], [3, 0]]
    model = cl.collocate(cl.Matern(0.5), x, [1, 2, 0, 1, 1], trend="linear")
    with pytest.raises(ValueError, match="row 2 leaves the linear trend undetermined"):
        _ = model.loo_residuals
