"""Choosing the covariance from the data."""

from functools import partial

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk

import colloc_lib as cl
from benchmarks.collocation import GPR
from benchmarks.harness import OURS, Benchmark, Case
from benchmarks.inputs import survey
from benchmarks.judges import no_worse
from benchmarks.timing import Contender


def fit(family: cl.Kernel, theirs: sk.Kernel, dimension: int, n: int) -> Case:
    x, y = survey(n, dimension)
    # One climb, from starting values of the right order: scikit-learn at its fastest.
    start = sk.ConstantKernel(0.3) * theirs + sk.WhiteKernel(0.03)

    def loss(kernel: sk.Kernel) -> float:
        scorer = GaussianProcessRegressor(kernel, optimizer=None).fit(x, y)
        return -scorer.log_marginal_likelihood_value_

    def our_loss(model: cl.CollocationModel) -> float:
        fitted = vars(model.kernel)
        parameters = np.hstack([fitted["variance"], fitted["length"], model.noise])
        return loss(start.clone_with_theta(np.log(parameters)))

    peer = GaussianProcessRegressor(start)
    return Case(
        Contender(OURS, lambda: cl.fit_collocation(family, x, y, trend="zero"), our_loss),
        [Contender(GPR, lambda: peer.fit(x, y).kernel_, loss)],
        no_worse("−log likelihood", slack=1e-3, peer_slack=0.1),
        targets={GPR: 3} if n == 1000 else {},
    )


def empirical(n: int) -> Case:
    x, y = survey(n)
    bins, reach = 15, 4.0

    def plain() -> tuple[np.ndarray, ...]:
        distance, deviations = pdist(x), y - y.mean()
        products = np.outer(deviations, deviations)[~np.tri(n, dtype=bool)]
        # As in the library, a pair on an edge, give or take rounding, goes to the lower bin.
        index = (distance * (bins / reach) - 1e-6).astype(int)
        pairs, distances, sums = (np.bincount(index, w)[:bins] for w in (None, distance, products))
        held = pairs > 0
        return distances[held] / pairs[held], sums[held] / pairs[held], pairs[held]

    return Case(
        Contender(
            OURS,
            lambda: cl.empirical_covariance(x, y, bins, reach),
            lambda binned: tuple(column[1:] for column in binned),
        ),
        [Contender("plain pdist and bincount", plain)],
    )


BENCHMARKS = [
    Benchmark(
        "fit_collocation, Gaussian, one length",
        partial(fit, cl.Gaussian(), sk.RBF(), 2),
        "{:,} sites",
        [(30,), (200,), (1000,), (2000,)],
    ),
    Benchmark(
        "fit_collocation, Matern 5/2, three lengths",
        partial(fit, cl.Matern(2.5, (1, 1, 1)), sk.Matern([1, 1, 1], nu=2.5), 3),
        "{:,} sites",
        [(30,), (100,), (1000,)],
    ),
    Benchmark("empirical_covariance", empirical, "{:,} sites", [(50,), (500,), (5000,)]),
]
