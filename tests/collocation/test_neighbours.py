import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import norm

import colloc_lib as cl
from colloc_lib.collocation.problem import Problem, solver_for
from colloc_lib.covariance.derivatives import derivatives

RNG = np.random.default_rng(0)
X, TARGETS = RNG.random((40, 2)), RNG.random((9, 2))
X[30:36] = X[[3, 3, 3, 7, 8, 8]]
Z, Z_NEW, NOISE = RNG.normal(size=40), RNG.normal(size=9), RNG.uniform(0.01, 0.1, 40)
Y = np.sin(4 * X[:, 0]) * X[:, 1] + Z / 2 + RNG.normal(size=40) / 5
KERNEL = cl.Matern(0.5, 0.6, 0.3) + cl.Matern(1.5, (0.3, 0.5))
GRID = np.mgrid[:14, :14].reshape(2, -1).T.astype(float)
HEIGHTS = np.sin(GRID / 3).sum(axis=1) + RNG.normal(size=196) / 10


@pytest.mark.parametrize("trend", ["zero", "constant", "linear"])
@pytest.mark.parametrize("noise", [NOISE, NOISE * (np.arange(40) != 20)])
def test_every_site_as_a_neighbour_is_dense_collocation(trend, noise):
    dense, local = (
        cl.collocate(KERNEL, X, Y, noise, trend, covariates=Z, neighbours=m) for m in (None, 40)
    )
    for options in {"covariates": Z_NEW}, {"part": 1}:
        assert_allclose(*(m.predict(TARGETS, True, **options) for m in (local, dense)), rtol=1e-9)
    for name in ["loo_residuals", "loo_variances", "trend_coefficients", "trend_covariance"]:
        assert_allclose(getattr(local, name), getattr(dense, name), rtol=1e-8)
    assert local.log_likelihood == pytest.approx(dense.log_likelihood, rel=1e-10)


def test_every_site_as_a_neighbour_gives_the_dense_derivatives():
    data = Problem(KERNEL, X, Y, NOISE, "linear", Z, None).data
    dense, local = (derivatives(solver_for(data, m, KERNEL)(KERNEL, 2.0)) for m in (None, 40))
    assert_allclose([local.gains, local.traces], [dense.gains, dense.traces], rtol=1e-8)


def test_a_prediction_is_collocation_from_the_nearest_sites():
    x, y, kernel = X[:30], Y[:30], cl.Matern(1.5, (0.2, 0.7))
    found = cl.collocate(kernel, x, y, 0.01, neighbours=5).predict(TARGETS, return_std=True)
    for target, moments in zip(TARGETS, np.transpose(found)):
        near = np.argsort(np.linalg.norm((x - target) / kernel.length, axis=1))[:5]
        expected = cl.collocate(kernel, x[near], y[near], 0.01).predict([target], True)
        assert_allclose(moments, np.ravel(expected))


def test_the_likelihood_is_the_chain_rule_cut_to_the_nearest_earlier_sites():
    x, y = np.random.default_rng(1).random((150, 2)), HEIGHTS[:150]
    model = cl.collocate(cl.Matern(0.5), x, y, 0.1, neighbours=12)
    order = np.argsort(model.solver.sites.site)
    x, y = x[order], y[order]
    total = norm.logpdf(y[0], 0, np.sqrt(1.1))
    for i in range(1, 150):
        near = np.argsort(np.linalg.norm(x[:i] - x[i], axis=1))[:12]
        step = cl.collocate(model.kernel, x[near], y[near], 0.1)
        total += norm.logpdf(y[i], *step.predict(x[[i]], True, new_measurement=True))[0]
    assert model.log_likelihood == pytest.approx(total, abs=1e-3)


@given(st.integers(0, 99), st.sampled_from([0.1, 7e5]), st.sampled_from([0, 1234.5]))
def test_order_units_and_offsets_do_not_break_the_ties_of_a_grid(seed, unit, offset):
    order, targets = np.random.default_rng(seed).permutation(196), GRID[::7] + 0.5
    plain = cl.collocate(cl.Matern(1.5, 3), GRID, HEIGHTS, 0.01, "linear", neighbours=6)
    x, kernel = (GRID[order] + offset) * unit, cl.Matern(1.5, 3 * unit)
    moved = cl.collocate(kernel, x, HEIGHTS[order], 0.01, "linear", neighbours=6)
    assert_allclose(moved.predict((targets + offset) * unit, True), plain.predict(targets, True))
    assert_allclose(moved.loo_residuals, plain.loo_residuals[order], atol=1e-9)


def test_repeats_do_not_crowd_out_other_neighbours():
    once = cl.collocate(KERNEL, X[:30], Y[:30], 0.01, neighbours=8)
    often = cl.collocate(KERNEL, np.tile(X[:30], (50, 1)), np.tile(Y[:30], 50), 0.5, neighbours=8)
    assert_allclose(often.predict(TARGETS, True), once.predict(TARGETS, True))


def test_a_fit_with_every_neighbour_is_the_dense_fit():
    dense, local = (
        cl.fit_collocation(cl.Matern(1.5), X, Y, "constant", covariates=Z, neighbours=m)
        for m in (None, 40)
    )
    assert local.log_likelihood == pytest.approx(dense.log_likelihood, abs=1e-3)
    # The two bands come from different random draws of the parameters.
    assert_allclose(*(m.predict(TARGETS, True, covariates=Z_NEW) for m in (local, dense)), rtol=0.1)


def test_a_sample_of_the_terms_fits_a_large_map():
    terrain = cl.datasets.terrain()
    order = np.random.default_rng(0).permutation(terrain.height.size)
    x, y = terrain.points[order], terrain.height.ravel()[order]
    model = cl.fit_collocation(cl.Matern(1.5), x[:21_000], y[:21_000], "linear", neighbours=12)
    mean, std = model.predict(x[-3000:], True, new_measurement=True)
    assert np.sqrt(np.mean((mean - y[-3000:]) ** 2)) < 14
    assert 0.92 < np.mean(abs(mean - y[-3000:]) < 1.96 * std) < 0.98


@pytest.mark.parametrize(
    "ask",
    [
        lambda model: model.covariance(TARGETS),
        lambda model: model.weights(TARGETS),
        lambda model: model.norm,
        lambda model: model.coefficients,
        lambda model: cl.sample(model, TARGETS),
        lambda model: model.predict(cl.average([[0, 0]], [[1, 1]])),
        lambda _: cl.collocate(cl.Gaussian(), cl.derivative([0, 1], 1), [0, 1], neighbours=2),
        lambda _: cl.collocate(KERNEL, X, Y, 0.1, neighbours=0),
        lambda _: cl.collocate(KERNEL, X, Y, 0.1, neighbours=2.5),
        lambda _: cl.collocate(cl.Gaussian(), np.arange(20_001), np.zeros(20_001)),
    ],
)
def test_what_cannot_be_given_is_refused_by_name(ask):
    with pytest.raises(ValueError, match="neighbours"):
        ask(cl.collocate(KERNEL, X, Y, 0.1, neighbours=5))


def test_singular_systems_are_refused():
    with pytest.raises(ValueError, match="rows 3, 30, 31, 32 are repeated"):
        cl.collocate(KERNEL, X, Y, neighbours=5)
    with pytest.raises(ValueError, match="singular.*add noise"):
        cl.collocate(cl.Gaussian(50), GRID, HEIGHTS, neighbours=30)


def test_no_targets_and_one_site():
    model = cl.collocate(cl.Matern(0.5), [1], [2], 1, neighbours=30)
    assert model.variance([]).shape == (0,)
    assert_allclose([*model.predict([1]), *model.loo_residuals, *model.loo_variances], [1, 2, 2])


def test_an_exact_row_may_share_its_site_with_a_noisy_one():
    data = cl.Matern(1.5), [0, 1, 1, 2, 3], [0, 1, 1.2, 0, 1], [0.1, 0, 0.1, 0.1, 0.1]
    dense, local = cl.collocate(*data), cl.collocate(*data, neighbours=5)
    assert_allclose(local.loo_residuals, dense.loo_residuals, atol=1e-6)
    assert local.log_likelihood == pytest.approx(dense.log_likelihood, abs=1e-6)


def test_a_sample_of_terms_that_misses_a_rare_covariate_has_a_smooth_likelihood():
    data = Problem(cl.Matern(1.5), GRID, HEIGHTS, 0.1, "constant", np.eye(196, 6), None).data
    solve = solver_for(data, 3, cl.Matern(1.5), most=20)
    heights = [solve(cl.Matern(1.5, 1 + k * 1e-9), 1.0).log_likelihood() for k in range(5)]
    assert np.ptp(heights) < 1e-5


def test_on_many_sites_more_neighbours_change_the_predictions_but_not_the_likelihood():
    x = np.random.default_rng(3).random((20_001, 2))
    y, kernel = np.sin(9 * x).prod(axis=1), cl.Matern(1.5, 0.3)
    usual, more = (cl.collocate(kernel, x, y, 1e-4, neighbours=m) for m in (30, 45))
    assert more.log_likelihood == usual.log_likelihood
    near = np.argsort(np.linalg.norm(x - TARGETS[0], axis=1))[:45]
    expected = cl.collocate(kernel, x[near], y[near], 1e-4).predict(TARGETS[:1], True)
    assert_allclose(more.predict(TARGETS[:1], True), expected, rtol=1e-7)
