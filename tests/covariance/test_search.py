"""The highest peak, against many random starts on an independent likelihood."""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.random import default_rng
from scipy.linalg import null_space
from scipy.optimize import minimize

import colloc_lib as cl

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def best_of_random_starts(covariance, y, basis, low, high, starts=12):
    contrasts = null_space(basis.T)
    z = contrasts.T @ y

    def loss(logs):
        matrix = contrasts.T @ covariance(*np.exp(logs)) @ contrasts
        return (z @ np.linalg.solve(matrix, z) + np.linalg.slogdet(2 * np.pi * matrix)[1]) / 2

    points, bounds = default_rng(0).uniform(low, high, (starts, len(low))), [(-9, 7)] * len(low)
    return -min(minimize(loss, point, bounds=bounds, tol=1e-5).fun for point in points)


@pytest.mark.parametrize("seed", range(3))
def test_a_seasonal_model_reaches_the_peak_in_years_and_in_seconds(seed):
    x = np.arange(48) / 8
    truth = cl.Matern(0.5, 0.5, 0.2) + cl.Gaussian(6) * cl.Periodic(1)
    y = cl.sample(truth, x, seed=seed)[0] + default_rng(seed).normal(size=48) / 10
    r = abs(x[:, None] - x)

    def covariance(noise, weather, spell, seasons, drift, shape):
        pattern = np.exp(-((r / drift) ** 2) / 2 - 2 * (np.sin(np.pi * r) / shape) ** 2)
        return noise * np.eye(48) + weather * np.exp(-r / spell) + seasons * pattern

    height = best_of_random_starts(covariance, y, np.vander(x, 2), [-5] + [-2] * 5, [0] + [2] * 5)
    found = [
        cl.fit_collocation(cl.Matern(0.5) + cl.Gaussian() * cl.Periodic(year), t, y, "linear")
        for year, t in [(1, x), (31_557_600, 1.7e9 + 31_557_600 * x)]
    ]
    assert found[0].log_likelihood > height - 0.1
    assert found[1].log_likelihood == pytest.approx(found[0].log_likelihood, abs=1e-4)
    assert found[1].kernel.terms[1].right.period == 31_557_600


def test_a_readers_kernel_is_fitted_inside_a_sum():
    @dataclass
    class Bell(cl.Kernel):
        length: float = 1.0

        def matrix(self, a, b):
            return np.exp(-(((a - b.T) / self.length) ** 2) / 2)

    x = np.arange(1, 41) * 100
    y = cl.sample(cl.Gaussian(300) + cl.Brownian(1e-3), x, seed=1)[0] + np.cos(x**2) / 10
    own, built_in = (
        cl.fit_collocation(bell + cl.Brownian(), x, y, "constant")
        for bell in (Bell(), cl.Gaussian())
    )
    assert own.log_likelihood == pytest.approx(built_in.log_likelihood, abs=1e-4)
    np.testing.assert_allclose(own.variance(x + 50), built_in.variance(x + 50), rtol=0.02)


def test_two_columns_that_act_only_together_are_found():
    rng = default_rng(58)
    x = rng.uniform(0, 10, (40, 4))
    y = np.sin(x[:, 0]) * np.cos(x[:, 1] / 2) + 0.05 * rng.normal(size=40)
    assert cl.fit_collocation(cl.Matern(2.5, [1] * 4), x, y, "constant").log_likelihood > 3.5


@pytest.mark.parametrize("n, trend", [(30, "linear"), (210, "constant")])
def test_column_order_changes_neither_the_fit_nor_its_band(n, trend):
    rng = default_rng(57)
    x, new = rng.uniform(0, 10, (n, 3)), rng.uniform(0, 10, (5, 3))
    y = x[:, 2] / 3 + 0.5 * np.sin(x[:, 0] + x[:, 1]) + 0.3 * rng.normal(size=n)
    found = [
        cl.fit_collocation(cl.Matern(2.5, [1] * 3), x[:, j], y, trend).predict(new[:, j], True)
        for j in ([0, 1, 2], [2, 0, 1])
    ]
    np.testing.assert_allclose(*found, atol=1e-5)


def test_a_peak_far_beyond_the_extent_is_found():
    x = cl.datasets.penguins().x[default_rng(0).permutation(342)[:242]]
    model = cl.fit_collocation(cl.Matern(2.5), x[:, [0, 1, 3]], x[:, 2], "constant")
    linear = cl.collocate(cl.Matern(2.5, 1e5, 5e9), x[:, [0, 1, 3]], x[:, 2], 33, "constant")
    assert model.log_likelihood > linear.log_likelihood - 0.1


@pytest.mark.parametrize("copy", [3 * 0.3, float(np.float32(0.9))])
@pytest.mark.parametrize("offset", [0, 2000])
def test_a_copy_that_differs_by_rounding_is_a_copy(copy, offset):
    x = np.arange(30) * 3 / 10
    y = (np.sin(x) + 0.3 * default_rng(0).normal(size=30)).round(1)
    plain = cl.fit_collocation(cl.Matern(2.5), x, y, "constant")
    copied = cl.fit_collocation(cl.Matern(2.5), np.r_[x, copy] + offset, np.r_[y, y[3]], "constant")
    assert copied.noise == pytest.approx(plain.noise, rel=1e-3)


def test_other_functionals_at_one_place_are_not_copies():
    x = np.arange(8.0)
    y = np.r_[np.sin(x), np.sin(x)] / 2
    boxes = cl.stack([cl.average(x - 0.1, x + 0.1), cl.average(x - 2, x + 2)])
    fitted = cl.fit_collocation(cl.Matern(1.5), boxes, y, "zero")
    given = cl.fit_collocation(cl.Matern(1.5), boxes, y, "zero", fitted.noise)
    assert fitted.log_likelihood == pytest.approx(given.log_likelihood, abs=1e-4)


@pytest.mark.parametrize("slope", [1, 100, 1000])
def test_fitted_noise_is_no_worse_than_given_noise(slope):
    x = np.linspace(0, 10, 60)
    y = slope * x + np.sin(2 * x) + 0.05 * default_rng(0).normal(size=60)
    fitted, given = (
        cl.fit_collocation(cl.Matern(1.5), x, y, "constant", n) for n in ("fit", 0.0025)
    )
    assert fitted.log_likelihood > given.log_likelihood - 0.05


def test_the_order_of_a_sums_terms_changes_nothing():
    year, ppm = (column[100:220:3] for column in cl.datasets.co2())
    drift, seasons = cl.Matern(1.5), cl.Periodic(1)
    models = [
        cl.fit_collocation(k, year, ppm, "linear") for k in (drift + seasons, seasons + drift)
    ]
    np.testing.assert_allclose(*(model.predict(year + 1, True) for model in models), rtol=1e-4)


@pytest.mark.filterwarnings("error:.*no correlation")
def test_a_very_long_length_is_not_mistaken_for_pure_noise():
    penguins = cl.datasets.penguins().x[2::29]
    model = cl.fit_collocation(cl.Matern(1.5), penguins[:, 2], penguins[:, 3], "constant")
    assert model.kernel.length > 10 * np.ptp(penguins[:, 2])


@pytest.mark.parametrize("rows", [np.r_[:60, :60], default_rng(0).integers(60, size=60)])
def test_copies_are_found_beside_an_honest_tie(rows):
    rng = default_rng(3)
    x = np.sort(rng.uniform(0, 10, 60)).round(2)
    x[rows[1]] = x[rows[0]]
    y = np.sin(x) + 0.3 * rng.normal(size=60)
    once, copied = (
        cl.fit_collocation(cl.Matern(2.5), x[i], y[i], "constant") for i in (np.unique(rows), rows)
    )
    assert copied.noise == pytest.approx(once.noise, rel=1e-3)


def test_a_subclass_keeps_its_own_settings():
    class Warped(cl.Matern):
        def __init__(self, power):
            super().__init__(1.5)
            self.power = power

        def matrix(self, a, b):
            return super().matrix(a**self.power, b**self.power)

    x = np.linspace(0, 3, 20)
    y = np.sin(x**2) + np.cos(40 * x) / 10
    warped = cl.fit_collocation(Warped(2), x, y, "constant")
    plain = cl.fit_collocation(cl.Matern(1.5), x**2, y, "constant")
    assert warped.log_likelihood == pytest.approx(plain.log_likelihood, abs=1e-4)


def test_a_plain_class_may_name_its_parameters():
    class Bell(cl.Kernel):
        ell, parameter_kinds = np.ones(1), {"ell": "length"}

        def matrix(self, a, b):
            return np.exp(-((a - b.T) ** 2) / self.ell**2 / 2)

    x = np.arange(20) * 100
    y = np.sin(x / 300) + np.cos(x**2) / 10
    own, built_in = (cl.fit_collocation(k, x, y, "constant") for k in (Bell(), cl.Gaussian()))
    assert own.kernel.parts[0][1].ell == pytest.approx(built_in.kernel.length, rel=1e-2)


def test_more_covariates_than_the_first_search_has_rows():
    rng = default_rng(0)
    x, z = rng.uniform(0, 10, 320), rng.normal(size=(320, 100))
    y = np.sin(x) + z.sum(axis=1) + rng.normal(size=320) / 10
    model = cl.fit_collocation(cl.Matern(1.5), x, y, "constant", covariates=z)
    assert model.noise == pytest.approx(0.01, rel=0.3)


@pytest.mark.parametrize("seed", range(6))
def test_a_ripple_on_a_strong_trend_is_not_taken_for_noise(seed):
    rng = default_rng(seed)
    x = rng.uniform(0, 10, 60)
    y = x * x + np.sin(8 * x) + 0.01 * rng.normal(size=60)
    assert cl.fit_collocation(cl.Gaussian(), x, y, "constant").noise < 0.01


def test_one_copy_does_not_raise_the_noise_of_precise_data():
    x = np.linspace(0, 10, 30)
    y = 100 * x * x + 0.02 * default_rng(0).normal(size=30)
    once, copied = (
        cl.fit_collocation(cl.Matern(2.5), x[i], y[i], "constant")
        for i in (np.r_[:30], np.r_[:30, 3])
    )
    assert copied.noise < 2 * once.noise


def test_columns_that_act_together_are_found_though_the_first_rows_hide_them():
    rng = default_rng(57)
    x = rng.uniform(0, 10, (210, 3))
    rng.choice(3)
    y = x[:, 2] / 3 + 0.5 * np.sin(x[:, 0] + x[:, 1]) + 0.3 * rng.normal(size=210)
    assert cl.fit_collocation(cl.Matern(2.5, [1] * 3), x, y, "constant").log_likelihood > -126


def test_a_term_that_shows_only_on_all_the_rows_is_found():
    x = np.arange(480) / 12
    seasons, bend = cl.Gaussian(12, 2) * cl.Periodic(1, 1.2), cl.IntegratedBrownian(0.02, -1)
    y = cl.sample(cl.Matern(0.5, 0.15, 0.06) + seasons + bend, x, seed=9)[0]
    y += 0.5 * default_rng(109).normal(size=480)
    model = cl.fit_collocation(cl.Matern(0.5) + seasons + bend, x, y, "linear")
    assert model.kernel.terms[0].length < 1


def test_terms_that_do_better_with_each_others_jobs_exchange_them():
    x, seasons = np.arange(300) / 12, cl.Gaussian(5, 7) * cl.Periodic(1, 1.3)
    y = cl.sample(cl.Matern(0.5, 200, 30) + cl.Gaussian(0.4, 0.1) + seasons, x, seed=2)[0]
    y += 0.15 * default_rng(102).normal(size=300)
    model = cl.fit_collocation(cl.Gaussian() + cl.Matern(0.5) + seasons, x, y, "constant")
    smooth, rough, _ = model.kernel.terms
    assert smooth.length < 1 < rough.length
