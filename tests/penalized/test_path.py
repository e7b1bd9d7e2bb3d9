import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from penalized_oracle import exact_path
from sklearn.linear_model import RidgeCV

import colloc_lib as cl

seeds = st.integers(0, 2**32)
LAMS = [0, 1e-14, 1e-6, 1, 1e14]


def differences(p, order):
    steps = np.diff(np.eye(p), order, axis=0)
    return steps.T @ steps


def assert_exact(design, penalty, y, lams=LAMS, tolerance=1e-9):
    path = cl.PenalizedPath(design, penalty, y)
    for lam in lams:
        for name, expected in exact_path(design, penalty, y, lam).items():
            error = np.abs(getattr(path, name)(lam) - expected).max()
            assert error <= tolerance * np.abs(expected).max(), (name, lam)


def noisy_spline(n, knots, noise=0.1):
    rng = np.random.default_rng(0)
    x, basis = np.linspace(0, 1, n), cl.SplineBasis(np.linspace(0, 1, knots))
    return basis.design(x), basis.penalty(), np.sin(6 * x) + noise * rng.normal(size=n)


@given(seeds, st.integers(4, 8), st.integers(3, 7), st.integers(0, 2))
@settings(max_examples=20)
def test_any_shape_matches_exact_arithmetic(seed, n, p, order):
    rng = np.random.default_rng(seed)
    assert_exact(rng.normal(size=(n, p)), differences(p, order), rng.normal(size=n))


def test_small_ridge():
    assert_exact([[1, 0], [1, 1], [1, 2], [1, 4]], np.eye(2), [0.5, 1, 2.5, 3], [0.1, 10])


@pytest.mark.parametrize("entry", [1, 1e8])
def test_one_row_alone_fixes_a_coefficient(entry):
    design = [[1, 0, 0], [1, 1, 0], [1, 2, 0], [1, 3, 0], [1, 1.5, entry]]
    assert_exact(design, np.eye(3), [0.1, 1.2, 1.9, 3.1, 4])


def test_design_and_penalty_both_singular():
    design = [[1, 0, 0, 0], [0.5, 0.5, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1], [0, 0, 0, 1]]
    assert_exact(design, differences(4, 2), [0.2, 0.9, 1.1, 0.4, 0.7])


@pytest.mark.parametrize("order", [0, 1, 2])
@pytest.mark.parametrize(("n", "p"), [(4, 5), (11, 5), (4, 11)])
@pytest.mark.parametrize("fault", ["scales", "twin", "tie", "zero", "wild", "nearly alone"])
def test_awkward_designs(fault, n, p, order):
    rng = np.random.default_rng(n)
    design = rng.normal(size=(n, p))
    match fault:
        case "scales":
            design[:, :5] *= [1e-8, 1e8, 1, 1e-4, 1e5]
        case "twin":
            design[:, 2] = design[:, 1]
        case "tie":
            design[1] = design[0]
        case "zero":
            design[:, 1] = design[0] = 0
        case "wild":
            design[1, 1] *= 1e10
        case "nearly alone":
            design[:, 2] *= 1e-6
            design[2, 2] = 1
    assert_exact(design, differences(p, order), rng.normal(size=n), tolerance=1e-8)


@pytest.mark.parametrize("order", [0, 2])
@pytest.mark.parametrize(("n", "p"), [(11, 4), (4, 4), (4, 9)])
def test_a_huge_row_leaves_six_digits_or_is_refused(n, p, order):
    rng = np.random.default_rng(n)
    design, y, penalty = rng.normal(size=(n, p)), rng.normal(size=n), differences(p, order)
    large, huge = (np.where(np.arange(n) == 2, size, 1) for size in (1e8, 1e12))
    assert_exact(large[:, None] * design, penalty, large * y, [1e-3, 1e3], tolerance=1e-6)
    with pytest.raises(ValueError, match="in row 2 that rounding drowns"):
        cl.PenalizedPath(huge[:, None] * design, penalty, huge * y)


@pytest.mark.parametrize(
    "design", [[[1], [2], [1e17], [3]], [[1, 0, 0, 0, 1], [0, 0, 1, 1, 0], [0, 1e17, 2e17, 0, 0]]]
)
def test_a_huge_row_is_refused_even_if_it_leaves_the_rank_alone(design):
    with pytest.raises(ValueError, match="in row 2 that rounding drowns"):
        cl.PenalizedPath(design, np.eye(len(design[0])), np.arange(len(design)))


def test_weights_that_fade_gradually_are_not_refused():
    x = np.linspace(-1, 1, 301)
    root_weights = np.exp(-200 * x**2)
    design, y = root_weights[:, None] * np.vander(x, 3), root_weights * np.cos(x)
    coef = cl.PenalizedPath(design, np.eye(3), y).coef(0)
    np.testing.assert_allclose(coef, np.polyfit(x, np.cos(x), 2, w=root_weights), atol=1e-10)


def test_a_spline_can_be_pinned_to_a_point_but_not_past_rounding():
    design, penalty, y = noisy_spline(20, 8)
    firm, hard = (np.where(np.arange(20) == 7, size, 1) for size in (1e6, 1e15))
    assert_exact(firm[:, None] * design, penalty, firm * y, [1e-3], tolerance=1e-8)
    with pytest.raises(ValueError, match="to pin a point"):
        cl.PenalizedPath(hard[:, None] * design, penalty, hard * y)


@pytest.mark.parametrize("penalty", [np.zeros((3, 3)), np.diag([0, 1, 1e20])])
def test_penalties_with_nothing_to_find(penalty):
    rng = np.random.default_rng(0)
    assert_exact(rng.normal(size=(7, 3)), penalty, rng.normal(size=7))


@pytest.mark.parametrize("kind", ["bumps", "groups", "wide"])
def test_large_singular_designs_match_a_direct_solve(kind):
    rng = np.random.default_rng(0)
    design = {
        "bumps": np.exp(-30 * (rng.random((600, 1)) - np.linspace(0, 1, 60)) ** 2),
        "groups": np.eye(60)[np.append(np.arange(60), np.ones(540, dtype=int))],
        "wide": rng.normal(size=(20, 250)),
    }[kind]
    design[:, 0], y = 1, rng.normal(size=len(design))
    penalty = np.diag(np.arange(design.shape[1]))
    solver = np.linalg.solve(design.T @ design + 0.1 * penalty, design.T)
    hat, path = design @ solver, cl.PenalizedPath(design, penalty, y)
    np.testing.assert_allclose(path.coef(0.1), solver @ y, atol=1e-10)
    assert path.loo(0.1) == pytest.approx(np.sum(((y - hat @ y) / (1 - np.diag(hat))) ** 2))


@pytest.mark.parametrize("counts", [(25_000, 25_000), (50_000, 50_000), (69_337, 18_022, 12_641)])
def test_an_intercept_beside_every_group_adds_no_direction_however_many_rows(counts):
    groups = np.repeat(np.eye(len(counts)), counts, axis=0)
    design, y = np.column_stack([np.ones(len(groups)), groups]), np.cos(np.arange(len(groups)))
    path = cl.PenalizedPath(design, np.eye(len(counts) + 1), y)
    assert path.df(0) == pytest.approx(len(counts))
    np.testing.assert_allclose(path.fitted(0), groups @ (y @ groups / counts), atol=1e-12)


def test_a_zero_design_predicts_zero():
    path = cl.PenalizedPath(np.zeros((3, 2)), np.eye(2), [1, 2, 2])
    assert (path.loo(1), path.df(1), *path.coef(1)) == (9, 0, 0, 0)


def test_agrees_with_scikit_learn_across_blocks_of_rows_and_lams():
    rng = np.random.default_rng(0)
    design, lams = rng.normal(size=(900, 12)) + 30, np.geomspace(1e-2, 1e5, 300)
    y = design[:, 0] + rng.normal(size=900)
    peer = RidgeCV(lams, store_cv_results=True).fit(design, y)
    path = cl.PenalizedPath(np.column_stack([np.ones(900), design]), np.diag([0] + [1] * 12), y)
    np.testing.assert_allclose(path.loo(lams), peer.cv_results_.sum(axis=0), rtol=1e-9)
    np.testing.assert_allclose(path.coef(peer.alpha_)[1:], peer.coef_, atol=1e-9)


@given(seeds)
def test_units_and_row_order_change_nothing(seed):
    rng = np.random.default_rng(seed)
    design, penalty, y = noisy_spline(30, 8)
    units, order = 10.0 ** rng.uniform(-20, 20, 10), rng.permutation(30)
    plain = cl.PenalizedPath(design, penalty, y)
    other = cl.PenalizedPath((design * units)[order], penalty * np.outer(units, units), y[order])
    np.testing.assert_allclose(other.loo(LAMS), plain.loo(LAMS), rtol=1e-9)
    np.testing.assert_allclose(other.coef(LAMS) * units, plain.coef(LAMS), atol=1e-9)


def test_a_large_offset_in_y_costs_no_digits():
    design, penalty, y = noisy_spline(300, 150)
    high = y + 1e11
    plain, raised = (cl.PenalizedPath(design, penalty, y) for y in (high - 1e11, high))
    np.testing.assert_allclose(raised.loo(LAMS), plain.loo(LAMS), rtol=1e-12)
    np.testing.assert_allclose(raised.coef(LAMS) - 1e11, plain.coef(LAMS), atol=1e-3)


def test_the_ends_of_the_floating_point_range_give_the_limits():
    design, penalty, y = noisy_spline(12, 12)
    path, x = cl.PenalizedPath(design, penalty, y), np.linspace(0, 1, 12)
    line = np.polyval(np.polyfit(x, y, 1), x)
    np.testing.assert_allclose(path.fitted([5e-324, 1.7e308]), [y, line], atol=1e-12)
    for score in (path.loo, path.gcv):
        np.testing.assert_allclose(score([5e-324, 1.7e308]), score([1e-20, 1e20]))


@pytest.mark.parametrize("name", ["coef", "fitted", "leverages", "df", "loo", "gcv"])
def test_the_shape_of_lam_leads_the_result(name):
    method = getattr(cl.PenalizedPath(*noisy_spline(9, 4)), name)
    one = method(2)
    np.testing.assert_allclose(method([[1, 2, 3], [4, 5, 6]])[0, 1], one)
    assert method([]).shape == (0, *np.shape(one))
    with pytest.raises(ValueError, match="lam is negative"):
        method([1, -1])


def test_inputs_are_neither_changed_nor_kept():
    design, penalty, y = np.array([[1.0, 0], [1, 0], [2, 1e9]]), np.eye(2), np.array([1.0, 2, 4])
    expected = cl.PenalizedPath(pd.DataFrame(design), penalty.tolist(), pd.Series(y)).loo(1)
    path = cl.PenalizedPath(design, penalty, y)
    assert (design[2, 1], penalty[0, 0], y[2]) == (1e9, 1, 4)
    design[:] = penalty[:] = y[:] = 0
    assert path.loo(1) == pytest.approx(expected, rel=1e-12)


def test_loo_holds_no_array_of_rows_by_lams():
    path = cl.PenalizedPath(*noisy_spline(20_000, 8))
    tracemalloc.start()
    path.loo(np.geomspace(1e-6, 1, 600))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 20_000 * 600 / 30


@pytest.mark.parametrize("criterion", ["loo", "gcv"])
@pytest.mark.parametrize("noise", [1e-6, 0.1, 30])
def test_best_lam_beats_a_fine_grid(criterion, noise):
    path = cl.PenalizedPath(*noisy_spline(60, 25, noise))
    score = getattr(path, criterion)
    assert score(path.best_lam(criterion)) <= score(np.geomspace(1e-25, 1e15, 4000)).min() * (
        1 + 1e-7
    )


@pytest.mark.parametrize("criterion", ["loo", "gcv"])
@pytest.mark.parametrize(("level", "slope"), [(0, 0), (0.1, 0), (1, 3), (1e9, 0.7)])
def test_best_lam_of_a_straight_line_is_not_chosen_by_rounding(level, slope, criterion):
    design, penalty, _ = noisy_spline(80, 40)
    null_space = cl.SplineBasis(np.linspace(0, 1, 40)).null_space()
    path = cl.PenalizedPath(design, penalty, level + slope * np.linspace(0, 1, 80), null_space)
    assert path.df(path.best_lam(criterion)) == pytest.approx(2)


def test_a_steep_line_does_not_hide_the_signal_from_best_lam():
    design, penalty, y = noisy_spline(80, 40)
    plain, steep = (cl.PenalizedPath(design, penalty, y + s * np.arange(80)) for s in (0, 1e7))
    assert steep.best_lam() == pytest.approx(plain.best_lam(), rel=0.01)


@pytest.mark.parametrize(("n", "noise"), [(25, 0.1), (2000, 0.1), (2000, 1e-7)])
@pytest.mark.parametrize("ends", [(1e-10, 1e4), (1, 1.001), (1e-60, 1e60)])
def test_loo_curve_keeps_its_promise(n, noise, ends):
    path, lams = cl.PenalizedPath(*noisy_spline(n, 25, noise)), np.geomspace(*ends, 501)
    np.testing.assert_allclose(path.loo_curve(*ends)(lams), path.loo(lams), rtol=1e-9)


def test_loo_curve_refuses_what_it_cannot_answer():
    path = cl.PenalizedPath(*noisy_spline(20, 8))
    with pytest.raises(ValueError, match="outside"):
        path.loo_curve(1, 2)(3)
    with pytest.raises(ValueError, match="lam_min"):
        path.loo_curve(0, 2)


def test_a_path_and_its_curve_can_be_pickled():
    path = cl.PenalizedPath(*noisy_spline(20, 8))
    thawed, curve = pickle.loads(pickle.dumps((path, path.loo_curve(0.1, 10))))
    assert curve(1) == pytest.approx(path.loo(1)) == thawed.loo(1)


def test_labelled_inputs_go_by_name():
    design, penalty, y = noisy_spline(20, 3)
    names, order = list("abcde"), list("daceb")
    null = pd.DataFrame(cl.SplineBasis([0, 0.5, 1]).null_space(), names)
    frame, labelled = pd.DataFrame(design, columns=names), pd.DataFrame(penalty, names, names)
    path = cl.PenalizedPath(frame, labelled.loc[order, order[::-1]], y, null.loc[order])
    np.testing.assert_allclose(path.coef(0.1), exact_path(design, penalty, y, 0.1)["coef"])
    with pytest.raises(ValueError, match="y has the row labels of design"):
        cl.PenalizedPath(frame, penalty, pd.Series(y)[::-1])


@pytest.mark.parametrize(("offset", "powers"), [(1.7e9, 3), (1e6, 4), (2000, 8)])
def test_a_column_that_rounding_erased_is_not_dropped_in_silence(offset, powers):
    t = np.arange(25.0) - 12
    penalty = np.diag([0] + [1] * (powers - 1))
    path = cl.PenalizedPath(np.vander(offset + t, powers, increasing=True), penalty, t**2)
    for method in path.coef, path.fitted, path.leverages, path.df, path.loo, path.gcv:
        with pytest.raises(ValueError, match="nearly dependent column.*centre"):
            method(0)
    centred = cl.PenalizedPath(np.vander(t, powers, increasing=True), penalty, t**2)
    assert centred.df(0) == pytest.approx(powers)


@pytest.mark.parametrize("decades", [3, 6, 7])
def test_best_lam_is_the_optimum_or_refused_but_never_the_edge_of_the_computable(decades):
    x = np.geomspace(1, 10**decades, 200)
    y = np.sin(2 * np.log(x)) + 0.1 * np.random.default_rng(0).normal(size=200)
    basis = cl.SplineBasis(x)
    path = cl.PenalizedPath(basis.design(x), basis.penalty(), y, basis.null_space())
    if decades == 3:
        assert path.best_lam() == pytest.approx(cl.fit_spline(x, y).lam, rel=0.01)
    else:
        with pytest.raises(ValueError, match="still falls.*fit_spline"):
            path.best_lam()


def test_a_row_that_alone_fixes_a_free_coefficient_has_a_fit_but_no_loo():
    path = cl.PenalizedPath([[1, 0], [2, 0], [1, 1], [3, 0]], np.diag([1, 0]), [1, 2, 7, 3])
    np.testing.assert_allclose(path.coef(14), [0.5, 6.5])
    with pytest.raises(ValueError, match="row 2 has leverage 1"):
        path.loo(1)


@pytest.mark.parametrize("n", [1, 2])
def test_no_score_without_spare_rows(n):
    path = cl.PenalizedPath(np.eye(n), np.zeros((n, n)), np.ones(n))
    for score in (path.loo, path.gcv):
        with pytest.raises(ValueError, match="undefined"):
            score(1)


def test_a_lam_that_needs_hundreds_of_refits_is_refused_and_not_searched():
    x = np.append(np.arange(200), 5 + 1e-7)
    basis, y = cl.SplineBasis(x), np.sin(x / 30) + np.random.default_rng(0).normal(0, 0.1, 201)
    path = cl.PenalizedPath(basis.design(x), basis.penalty(), y, basis.null_space())
    with pytest.raises(ValueError, match="use lam above"):
        path.loo(1e-20)
    assert path.loo(path.best_lam()) <= path.loo(np.geomspace(1e-6, 1e9, 200)).min()


@pytest.mark.parametrize(
    ("design", "penalty", "y", "cause"),
    [
        ([[1, 1, 0], [1, 1, 1], [1, 1, 3]], np.diag([0, 0, 1]), [1, 2, 4], "share a null space"),
        (np.diff(np.eye(99), 2, axis=0) + 1, differences(99, 2), np.ones(97), "share a null"),
        (np.eye(2), np.eye(3), [1, 2], "penalty has shape"),
        (np.eye(2), np.eye(2), [1, 2, 3], "y has length"),
        (np.eye(2), np.eye(2), [1, np.nan], "y has a missing"),
        (np.empty((0, 2)), np.eye(2), [], "at least one row"),
        (np.ones((1, 12_001)), np.eye(2), [1], "12,000"),
        (1e200 * np.eye(2), differences(2, 1), [1, 2], "units"),
        (1e-200 * np.eye(2), np.eye(2), [1, 2], "units"),
        (np.eye(2), np.eye(2), [1e200, 2], "units"),
        (np.eye(2), np.eye(2), [1e-200, 0], "units"),
    ],
)
def test_bad_problems_are_refused(design, penalty, y, cause):
    with pytest.raises(ValueError, match=cause):
        cl.PenalizedPath(design, penalty, y)
