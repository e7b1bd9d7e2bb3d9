"""Collocation from nearest neighbours: a real map with gaps, and up to a million sites."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec

import numpy as np
from pykrige import OrdinaryKriging
from scipy.ndimage import gaussian_filter

import colloc_lib as cl
from benchmarks.collocation import MATERN, PAIRS, regressor
from benchmarks.harness import OURS, Benchmark, Case
from benchmarks.inputs import NOISE, points
from benchmarks.judges import honest_map, match
from benchmarks.timing import Answer, Contender
from colloc_lib.checks import Array

NEIGHBOURS = 30
GPBOOST = "GPBoost Vecchia"
WHOLE_MAP = (99_815, 38_817)  # cells in the clear, and under the clouds
PYKRIGE_SITES = 8000  # It forms the matrix of all pairs even for a moving window.


def gpboost_version() -> str | None:
    return version("gpboost") if find_spec("gpboost") else None


def clouded_terrain(n: int, m: int) -> tuple[Array, Array, Array, Array]:
    """Places and heights of n random cells in the clear, then of m under wide clouds."""
    terrain, rng = cl.datasets.terrain(), np.random.default_rng(0)
    cloud = gaussian_filter(rng.normal(size=terrain.height.shape), 8, mode="wrap").ravel()
    clear, hidden = np.split(cloud.argsort(), [WHOLE_MAP[0]])
    seen, sought = np.sort(rng.permutation(clear)[:n]), np.sort(rng.permutation(hidden)[:m])
    places, heights = terrain.points, terrain.height.ravel()
    return places[seen], heights[seen], places[sought], heights[sought]


def our_map(neighbours: int, x: Array, y: Array, target: Array) -> Answer:
    family = cl.Matern(0.5) + cl.Matern(1.5)
    model = cl.fit_collocation(family, x, y, "linear", neighbours=neighbours)
    return model.predict(target, return_std=True, new_measurement=True)


def gpboost_map(x: Array, y: Array, target: Array) -> Answer:
    from gpboost import GPModel

    model = GPModel(gp_coords=x, gp_approx="vecchia")
    model.fit(y, X=np.insert(x, 0, 1, axis=1))
    trend = np.insert(target, 0, 1, axis=1)
    found = model.predict(gp_coords_pred=target, X_pred=trend, predict_var=True)
    return found["mu"], np.sqrt(found["var"])


def pykrige_map(x: Array, y: Array, target: Array) -> Answer:
    model = OrdinaryKriging(*x.T, y, "exponential")
    mean, variance = model.execute("points", *target.T, backend="C", n_closest_points=NEIGHBOURS)
    return np.asarray(mean), np.sqrt(np.asarray(variance))


def terrain(n: int, m: int, neighbours: int) -> Case:
    x, y, target, truth = clouded_terrain(n, m)

    def audit(result: Answer) -> tuple[float, float]:
        errors, std = result[0] - truth, result[1]
        return float(np.sqrt(np.mean(errors**2))), float(np.mean(np.abs(errors) < 1.96 * std))

    def contender(name: str, method: Callable[..., Answer]) -> Contender:
        return Contender(name, partial(method, x, y, target), audit)

    def score(answer: Answer) -> str:
        error, coverage = map(float, answer)
        return f"RMS {error:.1f} m, covers {coverage:.1%}"

    ours = contender(OURS, partial(our_map, neighbours))
    if n <= PYKRIGE_SITES:
        # On a sample, chance decides between errors a few per cent apart, and moves the coverage.
        window = contender("PyKrige moving window", pykrige_map)
        return Case(ours, [window], honest_map(slack=0.05), score=score)
    judge = honest_map(0, (0.92, 0.98))
    if neighbours == NEIGHBOURS:  # GPBoost takes minutes, so it runs beside one row only.
        return Case(ours, [], judge, score=score)
    peers = [contender(GPBOOST, gpboost_map)] if gpboost_version() else []
    return Case(ours, peers, judge, {GPBOOST: 10}, score=score)


def growth(n: int) -> Case:
    """As many targets as sites, on a square that grows to keep the sites' spacing."""
    x, target = (points(n, seed=seed) * np.sqrt(n / 1000) for seed in (0, 1))
    y = np.sin(x).prod(axis=1) + np.random.default_rng(2).normal(0, np.sqrt(NOISE), n)
    checked = np.linspace(0, n - 1, 10, dtype=int)

    def ours() -> Answer:
        model = cl.collocate(MATERN, x, y, NOISE, neighbours=NEIGHBOURS)
        return model.predict(target, return_std=True)

    def from_nearest(place: Array) -> Answer:
        near = np.hypot(*(x - place).T).argpartition(NEIGHBOURS)[:NEIGHBOURS]
        return regressor(x[near], y[near]).predict([place], return_std=True)

    reference = tuple(np.hstack([from_nearest(place) for place in target[checked]]))
    return Case(
        Contender(OURS, ours, lambda result: tuple(part[checked] for part in result)),
        [],
        match(reference, 1e-8, 1e-8),
        memory_limit=2e9 if n >= 100_000 else None,
    )


BENCHMARKS = [
    Benchmark(
        "neighbours, collocate + std",
        growth,
        "{:,} sites and targets",
        [(1000,), (100_000,), (1_000_000,)],
    ),
    Benchmark(
        "neighbours, fit + std, terrain",
        terrain,
        PAIRS + ", {} neighbours",
        [
            (200, 200, NEIGHBOURS),
            (PYKRIGE_SITES, 8000, NEIGHBOURS),
            (*WHOLE_MAP, NEIGHBOURS),
            (*WHOLE_MAP, 2 * NEIGHBOURS),
        ],
    ),
]
