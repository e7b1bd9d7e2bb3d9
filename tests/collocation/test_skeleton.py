import numpy as np
import pytest
from numpy.testing import assert_allclose

import colloc_lib as cl


@pytest.mark.parametrize("trend", ["zero", "linear"])
@pytest.mark.parametrize(("dimension", "length"), [(1, 0.05), (2, 0.6)])
def test_the_short_cut_changes_no_variance_inside_or_outside_the_data(dimension, length, trend):
    rng = np.random.default_rng(0)
    x, points = rng.random((300, dimension)), rng.uniform(-1, 2, (1000, dimension))
    target = cl.stack([points, rng.random((1700, dimension)), x[:100]])
    model = cl.collocate(cl.Gaussian(length, 5.0), x, rng.normal(size=300), 1e-3, trend)
    at_once = model.variance(target)
    assert vars(model)["_skeleton"] is not None  # cached, so it was used
    in_parts = [model.variance(target[i : i + 400]) for i in range(0, 2800, 400)]
    assert_allclose(at_once, np.concatenate(in_parts), rtol=1e-10, atol=5e-12)
