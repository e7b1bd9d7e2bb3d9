import numpy as np
import pytest
from numpy.testing import assert_allclose

import colloc_lib as cl

LOWER = np.array([[5, 5], [0, 0], [0.1 + 0.2, 0], [0, 0]])
UPPER = np.array([[6, 6], [0.3, 0.7], [1, 0.7], [1, 0.7]])


@pytest.mark.parametrize("length", [0.01, 0.5, 3, 100])
@pytest.mark.parametrize("kernel", [cl.Spherical, lambda length: cl.Matern(0.5, length)])
def test_two_rectangles_and_their_union_are_dependent(kernel, length):
    with pytest.raises(ValueError, match="rows 1, 2, 3 are linearly dependent"):
        cl.collocate(kernel(length), cl.average(LOWER, UPPER), [0, 1, 1, 3])


def test_noise_on_one_of_them_is_enough():
    boxes = cl.integral(LOWER, UPPER)
    model = cl.collocate(cl.Matern(0.5), boxes, [0, 1, 1, 3], noise=[0, 0, 0, 0.1])
    assert_allclose(model.predict(boxes), [0, 1, 1, 2], atol=1e-6)


def test_atoms_that_only_share_corners_are_independent():
    corner = [[0, 0]]
    boxes = cl.average(corner, [[1, 1], [1, 0], [0, 1], [1e-2, 1e-2], [1e3, 1e3]])
    observed = cl.stack([boxes, corner, cl.derivative(corner, (1, 0))])
    model = cl.collocate(cl.Matern(1.5), observed, np.arange(7))
    assert_allclose(model.predict(observed), np.arange(7), atol=1e-7)
