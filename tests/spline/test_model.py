import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.interpolate import CubicSpline, make_smoothing_spline
from spline_oracle import banded_spline, dense_spline

from colloc_lib import fit_spline
from colloc_lib.spline.model import MAX_ROWS

X = np.array([0, 1, 2.5, 3, 4.5, 6, 7, 9])
Y = np.array([0.2, 1.1, 1.4, 0.8, -0.3, -0.9, -0.2, 1.3])
ONES = np.ones(8)


def assert_exact(x, y, weights, lam):
    x = np.asarray(x, dtype=float)
    sites, span = np.unique(x), np.ptp(x)
    middles, beside = (sites[1:] + sites[:-1]) / 2, sites[1] + np.array([-0.3, 0.3])
    targets = np.r_[sites, middles, beside, sites[0] - span, sites[-1] + span / 7]
    fit, exact = fit_spline(x, y, weights, lam), dense_spline(x, y, weights, lam, targets)
    assert_allclose(fit.predict(targets), exact["mean"], rtol=1e-10, atol=1e-10)
    for name in "df", "loo", "gcv":
        assert getattr(fit, name) == pytest.approx(exact[name], rel=1e-10)
    if len(x) - exact["df"] >= 1:
        assert_allclose(fit.predict(targets, return_std=True)[1], exact["std"], rtol=1e-10)


HARD = {
    "ordinary": (X, ONES, 0.5),
    "unsorted": (X[[3, 0, 7, 5, 1, 6, 2, 4]], ONES, 0.5),
    "ties": ([0, 1, 1, 2.5, 4, 4, 4, 6], ONES, 0.5),
    "ties at both ends": ([0, 0, 0, 2.5, 4, 6, 6, 6], ONES, 1e-12),
    "near tie": ([0, 1, 3, 3 + 1e-7, 4.5, 6, 7, 9], ONES, 0.5),
    "near tie interpolated": ([0, 1, 3, 3 + 1e-7, 4.5, 6, 7, 9], ONES, 1e-25),
    "huge lam": (X, ONES, 1e16),
    "tiny lam": (X, ONES, 1e-14),
    "three points": (X[:3], ONES[:3], 0.5),
    "epoch seconds": (1.7e9 + 60 * X, ONES, 1e5),
    "clusters": (np.r_[1e-6 * X[:4], 1e6 + 1e-6 * X[4:]], ONES, 1e-18),
    "one far point": (np.r_[X[:7], 1e12], ONES, 0.5),
    "one far point on the left": (np.r_[-1e12, X[1:]], ONES, 0.5),
    "neighbouring floats": ([0, 1, 3, np.nextafter(3, 4), 4.5, 6, 7, 9], ONES, 0.5),
    "wild weights": (X, 10.0 ** np.array([0, 12, -12, 3, 0, -30, 9, 1]), 0.5),
}


@pytest.mark.parametrize("name", HARD)
def test_hard_input_matches_high_precision(name):
    x, weights, lam = HARD[name]
    assert_exact(x, Y[: len(x)], weights, lam)


@given(st.integers(0, 2**32), st.integers(3, 14), st.floats(-30, 8))
def test_any_spacing_weights_and_lam_match_high_precision(seed, n, log_lam):
    rng = np.random.default_rng(seed)
    gaps = 10 ** rng.uniform(-8, 1, n) * ((rng.random(n) < 0.7) | (np.arange(n) < 3))
    x = rng.permutation(np.cumsum(gaps))
    assert_exact(x, rng.normal(size=n), 10 ** rng.uniform(-4, 4, n), 10**log_lam)


def test_scores_are_those_of_real_refits_and_of_scipy():
    weights = np.linspace(0.5, 2, 8)
    fit, errors = fit_spline(X, Y, weights, lam=0.5), []
    for i in range(8):
        others = np.where(np.arange(8) == i, 0, weights)
        errors.append(Y[i] - fit_spline(X, Y, others, lam=0.5).predict(X[i])[0])
    assert fit.loo == pytest.approx(weights @ np.square(errors))
    grid = np.linspace(0, 9, 50)
    assert_allclose(fit.predict(grid), make_smoothing_spline(X, Y, weights, 0.5)(grid), atol=1e-12)


@pytest.mark.parametrize("lam", [1e-16, 1e-7, 0.1])
def test_many_irregular_points_match_high_precision(lam):
    rng = np.random.default_rng(0)
    x = np.sort(rng.random(3001))
    y = np.sin(6 * x) + 0.3 * rng.normal(size=len(x))
    assert_allclose(fit_spline(x, y, lam=lam).predict(x), banded_spline(x, y, lam), atol=1e-12)


@pytest.mark.parametrize("lam", [1e-40, 1e-20])
def test_gaps_of_every_size_cost_no_digits(lam):
    x = np.geomspace(1e-30, 1, 2000)
    y = np.sin(6 * x) + 0.3 * np.random.default_rng(0).normal(size=len(x))
    exact = banded_spline(x, y, lam, digits=200)
    assert_allclose(fit_spline(x, y, lam=lam).predict(x), exact, rtol=0, atol=3e-14)


@pytest.mark.parametrize("weight", [1e3, 1e8, 1e16, 1e40])
@pytest.mark.parametrize("lam", [0.1, 1e6, 1e30])
@pytest.mark.parametrize("site", [0, 4, 9])
def test_heavy_rows_that_share_a_site_and_disagree_pin_the_curve_to_their_mean(site, lam, weight):
    rng = np.random.default_rng(site)
    x = np.sort(rng.uniform(0, 9, 10))[[*range(10), site, site]]
    y, weights = rng.normal(size=12), np.r_[np.ones(10), weight, 3 * weight]
    fit, targets = fit_spline(x, y, weights, lam=lam), np.linspace(-1, 10, 7)
    exact = dense_spline(x, y, weights, lam, targets)
    assert_allclose(fit.predict(targets), exact["mean"], atol=1e-11)
    assert_allclose([fit.df, fit.loo, fit.gcv], [exact[key] for key in ("df", "loo", "gcv")], 1e-9)


@pytest.mark.parametrize("lam", [0, 5e-324, 1e-100])
def test_no_smoothing_gives_the_natural_interpolant(lam):
    grid, fit = np.linspace(0, 9, 50), fit_spline(X, Y, lam=lam)
    assert_allclose(fit.predict(grid), CubicSpline(X, Y, bc_type="natural")(grid), atol=1e-13)
    limit = dense_spline(X, Y, ONES, 1e-40, [])
    assert (fit.lam, fit.df, fit.loo, fit.gcv) == pytest.approx(
        (lam, 8, limit["loo"], limit["gcv"])
    )


@pytest.mark.parametrize("lam", [1e100, 1.7e308, np.inf, np.float32("inf")])
def test_endless_smoothing_gives_the_least_squares_line_and_its_error_bars(lam):
    line, covariance = np.polyfit(X, Y, 1, cov=True)
    basis = np.vander([-30.0, 4, 50], 2)
    mean, std = fit_spline(X, Y, lam=lam).predict(basis[:, 0], return_std=True)
    assert_allclose(mean, basis @ line)
    assert_allclose(std**2, np.diag(basis @ covariance @ basis.T))


def test_a_million_irregular_points_reproduce_a_line_in_bounded_memory():
    x = np.random.default_rng(0).random(10**6)
    tracemalloc.start()
    error = fit_spline(x, 2 - 3 * x, lam=1e-3).predict(x[::10]) - (2 - 3 * x[::10])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert abs(error).max() < 1e-12
    assert peak < 400e6


def test_a_row_of_zero_weight_is_no_row():
    fit, plain = fit_spline([*X, 1e15], [*Y, 1e300], [*ONES, 0]), fit_spline(X, Y)
    assert (fit.lam, fit.df, fit.loo, fit.gcv) == (plain.lam, plain.df, plain.loo, plain.gcv)


@pytest.mark.parametrize("criterion", ["loo", "gcv"])
@pytest.mark.parametrize("unit", [1e-60, 1e-3, 1e60])
def test_units_offsets_and_order_change_nothing(unit, criterion):
    rng = np.random.default_rng(3)
    x = rng.integers(0, 50, 80)
    y, weights = np.sin(x / 8) + 0.3 * rng.normal(size=80), rng.uniform(0.5, 2, 80)
    fit = fit_spline(x, y, weights, criterion=criterion)
    moved = (x[::-1] - 1000) * unit, (y[::-1] + 1000) / unit, weights[::-1] * 7
    other = fit_spline(*moved, criterion=criterion)
    assert other.lam == pytest.approx(fit.lam * 7 * unit**3, rel=1e-6, abs=0)
    mean, std = other.predict((x - 1000) * unit, return_std=True)
    assert_allclose([mean * unit - 1000, std * unit], fit.predict(x, return_std=True), atol=1e-7)


@pytest.mark.parametrize("name", ["y", "weights"])
def test_a_column_in_another_order_is_refused(name):
    table = pd.DataFrame({"x": X, "y": Y, "weights": ONES})
    with pytest.raises(ValueError, match=f"{name} has the row labels of x"):
        fit_spline(**dict(table) | {name: table[name][::-1]})


def test_takes_pandas_and_keeps_nothing_of_its_input():
    table = pd.DataFrame({"x": X, "y": Y}, index=np.arange(8)[::-1])
    x, y = X.copy(), Y.copy()
    fit = fit_spline(x, y, lam=1)
    assert np.array_equal([x, y], [X, Y])
    x[:], y[:] = 0, 0
    assert_allclose(fit.predict(X), fit_spline(table[["x"]], table.y, lam=1).predict(table.x))
    assert fit.predict([]).shape == (0,)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": np.where(X == 3, np.nan, X)}, r"x has a missing \(NaN\).* row 3"),
        ({"y": Y[:5]}, "y has length 5"),
        ({"weights": -ONES}, "weights is negative in rows 0"),
        ({"weights": 0 * ONES}, "three distinct"),
        ({"x": X > 3}, "three distinct"),
        ({"x": X * 1e120}, "rescale x"),
        ({"y": Y * 1e308}, "y has entries beyond"),
        ({"lam": -1}, "lam is negative"),
        ({"lam": np.nan}, "lam is nan"),
        ({"lam": [1, 2]}, "one number"),
        ({"lam": 1, "df": 3}, "give one of them"),
        ({"df": 1.5}, "from 2 .* to 8"),
        ({"df": 8.5}, "from 2 .* to 8"),
        ({"criterion": "aic"}, "criterion"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        fit_spline(**{"x": X, "y": Y} | change)


def test_too_many_rows_are_refused():
    x = np.broadcast_to(0.0, MAX_ROWS + 1)
    with pytest.raises(ValueError, match="over the limit"):
        fit_spline(x, x)


@pytest.mark.parametrize(("x", "lam"), [(X, 0), (X, 1e-3), (X // 2, 0)])
def test_an_interpolant_has_no_error_bars(x, lam):
    with pytest.raises(ValueError, match="give a larger lam"):
        fit_spline(x, Y, lam=lam).predict(X, return_std=True)


@pytest.mark.filterwarnings("error")
def test_far_targets_lie_on_the_line_and_raise_no_warning():
    fit = fit_spline(X, Y, lam=1)
    mean, std = fit.predict([1e200], return_std=True)
    assert mean == pytest.approx(1e200 * np.diff(fit.predict([10, 11])))
    assert std > 1e290
