"""Choosing the covariance from the data."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk

import colloc_lib as cl
from benchmarks.collocation import GPR
from benchmarks.harness import OURS, Benchmark, Case
from benchmarks.inputs import points, survey
from benchmarks.judges import no_worse
from benchmarks.timing import Answer, Contender
from colloc_lib.checks import Array

BINS = 15


def race(
    family: cl.Kernel,
    parameters: Callable[[Any], list],
    peer: GaussianProcessRegressor,
    data: tuple[Array, Array],
    speed_up: float | None,
    target: Array | None = None,
) -> Case:
    """Fit both, with error bars at any ``target``, and let scikit-learn score both kernels.

    ``parameters`` lists those of our fitted kernel in the order of the peer's.
    """
    name = f"{GPR}, {peer.n_restarts_optimizer} restarts" if peer.n_restarts_optimizer else GPR

    def run(fit: Callable[..., Any]) -> Any:
        model = fit(*data)
        if target is not None:
            model.predict(target, return_std=True)
        return model

    def loss(kernel: sk.Kernel) -> float:
        scorer = GaussianProcessRegressor(kernel, alpha=0, optimizer=None).fit(*data)
        return -scorer.log_marginal_likelihood_value_

    def our_loss(model: cl.CollocationModel) -> float:
        theta = np.log(np.hstack([*parameters(model.kernel), model.noise]))
        return loss(peer.kernel.clone_with_theta(theta))

    return Case(
        Contender(OURS, lambda: run(partial(cl.fit_collocation, family, trend="zero")), our_loss),
        [Contender(name, lambda: run(peer.fit).kernel_, loss)],
        no_worse("−log likelihood", slack=1e-3, peer_slack=0.5),
        targets={name: speed_up} if speed_up else {},
    )


def variance_and_length(kernel: Any) -> list:
    return [kernel.variance, kernel.length]


def started(kernel: sk.Kernel, restarts: int = 0) -> GaussianProcessRegressor:
    """With starting values of the right order for a survey: scikit-learn at its fastest."""
    start = sk.ConstantKernel(0.3) * kernel + sk.WhiteKernel(0.03)
    return GaussianProcessRegressor(start, n_restarts_optimizer=restarts, random_state=0)


def fit(family: cl.Kernel, theirs: sk.Kernel, dimension: int, n: int) -> Case:
    speed_up = 3 if n == 1000 else None
    return race(family, variance_and_length, started(theirs), survey(n, dimension), speed_up)


def error_bars(n: int) -> Case:
    """On few rows a careful user of scikit-learn restarts it. Its band is the plug-in one."""
    restarts, speed_up = (10, 1) if n <= 50 else (0, 2)
    peer = started(sk.Matern(nu=2.5), restarts)
    return race(cl.Matern(2.5), variance_and_length, peer, survey(n), speed_up, points(200))


def co2(n: int) -> tuple[Array, Array, sk.Kernel]:
    """Dates in years, values, and a good start for scikit-learn."""
    t, y = (column[:n] for column in cl.datasets.co2())
    return t, y - y.mean(), seasonal_kernel(2500, 50, 4, 100, 1, 0.25, 1, 0.03)


def simulated(n: int, even: bool = True) -> tuple[Array, Array, sk.Kernel]:
    """A series with twelve dates a year, and the kernel that it was drawn from."""
    t = np.arange(n) / 12 if even else np.sort(np.random.default_rng(1).uniform(0, n / 12, n))
    truth = seasonal_kernel(9, 8, 4, 15, 1, 0.25, 0.5, 0.05)
    y = linalg.cholesky(truth(t[:, None]), lower=True) @ np.random.default_rng(0).normal(size=n)
    return t, y, truth


def seasonal_kernel(*parameters: float) -> sk.Kernel:
    """Trend, drifting seasons, weather and noise: the variance of each, then its lengths."""
    seasons = 1.0 * sk.RBF() * sk.ExpSineSquared(periodicity_bounds="fixed")
    kernel = 1.0 * sk.RBF() + seasons + 1.0 * sk.Matern(nu=0.5) + sk.WhiteKernel()
    return kernel.clone_with_theta(np.log(parameters))


def composite(series: Callable[[int], tuple[Array, Array, sk.Kernel]], n: int) -> Case:
    t, y, start = series(n)

    def parameters(kernel: Any) -> list:
        trend, seasons, weather = kernel.terms
        drift, cycle = seasons.left, seasons.right
        seasonal = [drift.variance * cycle.variance, drift.length, cycle.length]
        return variance_and_length(trend) + seasonal + variance_and_length(weather)

    family = cl.Gaussian() + cl.Gaussian() * cl.Periodic(1.0) + cl.Matern(0.5)
    peer = GaussianProcessRegressor(start)
    has_target = n == 500 and series in (co2, simulated)
    return race(family, parameters, peer, (t[:, None], y), 2 if has_target else None)


def empirical(short: bool, n: int) -> Case:
    """A short reach holds about 30 neighbours of a site; a long one, most of the pairs."""
    x, y = survey(n)
    reach, deviations = 6 * np.sqrt(10 / n) if short else 4.0, y - y.mean()

    def all_pairs() -> Answer:
        return pdist(x), np.outer(deviations, deviations)[~np.tri(n, dtype=bool)]

    def near_pairs() -> Answer:
        i, j = KDTree(x).query_pairs(reach, output_type="ndarray").T
        return np.hypot(*(x[i] - x[j]).T), deviations[i] * deviations[j]

    def plain() -> tuple[np.ndarray, ...]:
        distance, products = near_pairs() if short else all_pairs()
        # As in the library, a pair on an edge, give or take rounding, goes to the lower bin.
        index = (distance * (BINS / reach) - 1e-6).astype(int)
        pairs, distances, sums = (np.bincount(index, w)[:BINS] for w in (None, distance, products))
        held = pairs > 0
        return distances[held] / pairs[held], sums[held] / pairs[held], pairs[held]

    return Case(
        Contender(
            OURS,
            lambda: cl.empirical_covariance(x, y, BINS, reach),
            lambda binned: tuple(column[1:] for column in binned),
        ),
        [Contender(f"plain {'query_pairs' if short else 'pdist'} and bincount", plain)],
    )


SITES, MONTHS = "{:,} sites", "{:,} months"
BENCHMARKS = [
    Benchmark(
        "fit_collocation, one length",
        partial(fit, cl.Gaussian(), sk.RBF(), 2),
        SITES,
        [(30,), (1000,)],
    ),
    Benchmark(
        "fit_collocation, three lengths",
        partial(fit, cl.Matern(2.5, (1, 1, 1)), sk.Matern([1, 1, 1], nu=2.5), 3),
        SITES,
        [(30,), (1000,)],
    ),
    Benchmark("fit_collocation + std", error_bars, SITES, [(50,), (1000,)]),
    Benchmark("composite fit, CO₂", partial(composite, co2), MONTHS, [(60,), (500,)]),
    Benchmark("composite fit, simulated", partial(composite, simulated), MONTHS, [(96,), (500,)]),
    Benchmark(
        "composite fit, random dates",
        partial(composite, partial(simulated, even=False)),
        "{:,} dates",
        [(500,)],
    ),
    Benchmark("empirical_covariance", partial(empirical, False), SITES, [(50,), (5000,)]),
    Benchmark(
        "empirical_covariance, short max_distance",
        partial(empirical, True),
        SITES,
        [(200,), (100_000,)],
    ),
]
