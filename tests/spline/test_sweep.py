import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import make_smoothing_spline

from colloc_lib.spline.sweep import sweep


# The sizes give stretches of one row and of several, with and without padding.
@pytest.mark.parametrize(("n", "lambdas"), [(16, 1), (17, 2), (63, 40), (64, 200), (70, 900)])
def test_each_side_extrapolates_the_spline_through_its_own_rows(n, lambdas):
    rng = np.random.default_rng(n)
    gaps, y, noise = rng.uniform(0.2, 2, n), rng.normal(size=n), rng.uniform(0.5, 2, n)
    x, lams, seen = np.cumsum(gaps), np.geomspace(30, 0.1, lambdas), []
    for rows, left, right in sweep(gaps, y, noise, lams):
        for column, row in enumerate(range(n)[rows]):
            seen.append(row)
            for side, own, end in (left, np.s_[:row], row - 1), (right, np.s_[row + 1 :], row + 1):
                if len(x[own]) >= 5:
                    spline = make_smoothing_spline(x[own], y[own], 1 / noise[own], lams[-1])
                    slope = spline(x[end], 1)
                    expected = spline(x[end]) + (x[row] - x[end]) * slope, slope
                    found = side.value()[0][-1, column], side.slope[-1, column]
                    assert_allclose(found, expected, atol=1e-10)
    assert sorted(seen) == list(range(n))
