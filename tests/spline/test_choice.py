import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.signal import lfilter
from spline_oracle import dense_spline

from colloc_lib import fit_spline
from colloc_lib.spline import choice


def least_by_brute_force(x, y, weights, criterion):
    """The best (score, lam) on a fine grid, from dense hat matrices in Reinsch's form."""
    h, n = np.diff(x), len(x)
    second = np.diff(np.diff(np.eye(n), axis=0) / h[:, None], axis=0)
    overlap = np.diag(h[1:] + h[:-1]) / 3 + (np.diag(h[1:-1], 1) + np.diag(h[1:-1], -1)) / 6
    penalty, found = second.T @ np.linalg.solve(overlap, second), []
    for lam in np.geomspace(1e-5, 1e4, 1500):
        slack = np.linalg.solve(np.diag(weights) + lam * penalty, lam * penalty)
        divisor = np.diag(slack) if criterion == "loo" else np.trace(slack) / np.sqrt(n)
        found.append((weights @ (slack @ y / divisor) ** 2, lam))
    return min(found)


@pytest.mark.parametrize("criterion", ["loo", "gcv"])
@pytest.mark.parametrize("ripple", [0, 0.25, 0.35, 0.45])
def test_finds_the_lower_of_two_valleys(ripple, criterion):
    rng = np.random.default_rng(1)
    x, weights = np.arange(40.0), rng.uniform(0.5, 2, 40)
    y = 2 * np.sin(x / 5) + ripple * np.sin(1.3 * x) + 0.25 * rng.normal(size=40)
    fit = fit_spline(x, y, weights, criterion=criterion)
    score, lam = least_by_brute_force(x, y, weights, criterion)
    assert score * (1 - 1e-4) < getattr(fit, criterion) <= score * (1 + 1e-9)
    assert fit.lam == pytest.approx(lam, rel=0.01)


def large_sample(kind, rng, n):
    x, noise, row = np.sort(rng.random(n)), rng.normal(size=n), np.arange(n)
    if kind == "clusters":
        x = np.sort(np.where(row % 2, x, 0.5 + 1e-7 * x))
    detail = {
        "smooth": noise,
        "faint ripple": noise + 0.55 * np.sin(row / 5),
        "short burst": noise + 8 * np.sin(row / 2) * (abs(row - 0.3 * n) < 150),
        "correlated": lfilter([1], [1, -0.3], noise),
        "clusters": noise + 3 * np.sin(row / 3) * (abs(x - 0.5) < 1e-6),
        "nearly exact": 1e-9 * noise,
    }
    return x, np.sin(6 * x) + detail[kind]


@pytest.mark.parametrize("n", [choice.MANY_ROWS, 10_000])
@pytest.mark.parametrize("criterion", ["loo", "gcv"])
@pytest.mark.parametrize(
    "kind", ["smooth", "faint ripple", "short burst", "correlated", "clusters", "nearly exact"]
)
def test_the_sparing_search_agrees_with_the_full_one(kind, criterion, n, monkeypatch):
    x, y = large_sample(kind, np.random.default_rng(0), n)
    sparing = fit_spline(x, y, criterion=criterion)
    monkeypatch.setattr(choice, "MANY_ROWS", np.inf)
    assert sparing.lam == pytest.approx(fit_spline(x, y, criterion=criterion).lam, rel=0.01, abs=0)


def test_many_points_get_a_sensible_fit():
    rng = np.random.default_rng(0)
    x = rng.random(100_000)
    fit = fit_spline(x, np.sin(6 * x) + 0.3 * rng.normal(size=len(x)))
    assert 10 < fit.df < 30
    assert np.std(fit.predict(x) - np.sin(6 * x)) < 0.006


@pytest.mark.parametrize("n", [3, 4, 50, 12_000])
@pytest.mark.parametrize(("level", "slope"), [(0, 0), (0.1, 0), (2, -3), (-0.5, 1), (1e9, 0.7)])
def test_data_on_a_line_get_the_line(n, level, slope):
    x = np.random.default_rng(n).random(n)
    fit = fit_spline(x, level + slope * x)
    assert fit.df < 2.001
    assert_allclose(fit.predict([-1, 2]), [level - slope, level + 2 * slope], 1e-14, 1e-12)


@pytest.mark.parametrize("weight", [1e24, 1e30, 1e79, 1e200])
@pytest.mark.parametrize(("n", "pins"), [(30, [7]), (300, [0, 75, 299]), (3000, [750])])
def test_gcv_chooses_alike_however_hard_points_are_pinned(n, pins, weight):
    x, y = large_sample("smooth", np.random.default_rng(0), n)
    y += 3 * np.sin(6 * x)
    firm, hard = (
        fit_spline(x, y, np.where(np.isin(range(n), pins), w, 1), criterion="gcv")
        for w in (1e12, weight)
    )
    assert hard.df == pytest.approx(firm.df, rel=1e-3) and hard.df > 5
    assert_allclose(hard.predict(x[pins]), y[pins], atol=1e-13)


@pytest.mark.parametrize("criterion", ["loo", "gcv"])
def test_data_on_a_line_get_the_line_whatever_the_weights(criterion):
    x, powers = np.random.default_rng(0).random((2, 50))
    assert fit_spline(x, 0.3 - x, 1e30**powers, criterion=criterion).df < 2.001


@pytest.mark.parametrize("pins", [[2], [4, 5]])
def test_leave_one_out_refuses_to_judge_by_one_pinned_site(pins):
    weights = np.where(np.isin(range(7), pins), 1e6, 1)
    with pytest.raises(ValueError, match="use criterion='gcv'"):
        fit_spline([0, 1, 2, 3, 4, 4, 5], [1, 2, 0, 3, 1, 2, 5], weights)


@pytest.mark.parametrize("df", [2 + 1e-6, 3, 5.5, 6 - 1e-6, 6])
def test_df_is_met_with_ties_and_clusters(df):
    x, y = [0, 0, 1e-6, 1, 1, 2, 1e5, 1e5 + 1], [1, 2, 0, 3, 1, 2, 5, 4]
    lam = fit_spline(x, y, df=df).lam
    assert dense_spline(x, y, [1] * 8, lam or 1e-60, [])["df"] == pytest.approx(df, abs=1e-9)


@pytest.mark.parametrize("n", [3, 30, 300])
def test_two_degrees_of_freedom_give_the_line(n):
    x, y = np.random.default_rng(0).random((2, n))
    assert_allclose(fit_spline(x, y, df=2).predict(x), np.polyval(np.polyfit(x, y, 1), x))


@given(st.integers(0, 2**32), st.integers(3, 40), st.floats(0, 1), st.booleans())
def test_df_is_met_for_any_spacing_and_weights(seed, n, share, whole):
    rng = np.random.default_rng(seed)
    x, weights = np.cumsum(10 ** rng.uniform(-8, 1, n)), 10 ** rng.uniform(-4, 4, n)
    df = round(2 + share * (n - 2), 0 if whole else 16)  # df lingers at whole numbers
    assert fit_spline(x, rng.normal(size=n), weights, df=df).df == pytest.approx(df, rel=1e-8)
