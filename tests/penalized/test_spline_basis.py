import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline

import colloc_lib as cl

seeds = st.integers(0, 2**32)


def random_spline(seed):
    """A basis, and one spline both as its coefficients and as SciPy's piecewise cubic."""
    rng = np.random.default_rng(seed)
    knots = np.cumsum(rng.uniform(0.1, 2, rng.integers(2, 12)))
    ends = [(1, rng.normal()), (1, rng.normal())]
    spline = CubicSpline(knots, rng.normal(size=len(knots)), bc_type=ends)
    basis, grid = cl.SplineBasis(knots), np.linspace(knots[0], knots[-1], 1000)
    return basis, np.linalg.lstsq(basis.design(grid), spline(grid))[0], spline


@given(seeds)
def test_design_spans_the_cubic_splines_and_continues_them_straight(seed):
    basis, coef, spline = random_spline(seed)
    x = np.linspace(basis.knots[0] - 3, basis.knots[-1] + 3, 77)
    inside = np.clip(x, basis.knots[0], basis.knots[-1])
    expected = spline(inside) + spline(inside, 1) * (x - inside)
    np.testing.assert_allclose(basis.design(x) @ coef, expected, atol=1e-9)


@given(seeds)
def test_penalty_is_the_integral_of_squared_curvature(seed):
    basis, coef, spline = random_spline(seed)
    left, right = basis.knots[:-1], basis.knots[1:]
    squares = [spline(x, 2) ** 2 for x in (left, (left + right) / 2, right)]
    simpson = (right - left) @ (squares[0] + 4 * squares[1] + squares[2]) / 6
    assert coef @ basis.penalty() @ coef == pytest.approx(simpson, rel=1e-9)


def test_null_space_holds_the_straight_lines_far_from_the_origin():
    steps = np.array([0.0, 1, 3, 4, 9, 10])
    near, far = cl.SplineBasis(steps), cl.SplineBasis(1.7e9 + steps)
    lines = far.design(1.7e9 + np.arange(11)) @ far.null_space()
    np.testing.assert_allclose(lines.T, [np.ones(11), np.arange(11) / 10], atol=1e-14)
    np.testing.assert_allclose(far.penalty(), near.penalty(), atol=1e-13)


def test_knots_may_be_unsorted_and_repeated_and_are_copied():
    knots = np.array([3.0, 0, 1, 1])
    basis = cl.SplineBasis(knots)
    knots[:] = 7
    np.testing.assert_array_equal(basis.penalty(), cl.SplineBasis([0, 1, 3]).penalty())
    assert basis.design([]).shape == (0, 5)


@pytest.mark.parametrize(
    ("knots", "cause"),
    [
        ([1, 1], "distinct"),
        ([0, np.nan], "NaN"),
        (np.arange(10_001), "10,000"),
        ([0, 1e-200], "units"),
    ],
)
def test_bad_knots_are_refused(knots, cause):
    with pytest.raises(ValueError, match=cause):
        cl.SplineBasis(knots)


def test_a_huge_design_is_refused():
    with pytest.raises(ValueError, match="entries"):
        cl.SplineBasis(np.arange(10_000)).design(np.zeros(60_000))
