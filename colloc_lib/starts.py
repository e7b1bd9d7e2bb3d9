"""Where to search for the likelihood's maximum: bounds and starts from the data's own scales."""

import numpy as np
from scipy.linalg import lapack
from scipy.spatial.distance import cdist

from colloc_lib.checks import Array, row_blocks
from colloc_lib.functionals import Functionals, Indices
from colloc_lib.likelihood import Likelihood, family_member, has_field

LONGEST = 1e5  # the bound on a length, in extents of the sites
BLOCK = 200  # the scan treats blocks of at most this many rows as independent
RUNG = np.log(2.0)
LOG_RATIOS = np.linspace(np.log(1e-3), np.log(1e10), 46)  # of signal to noise


def search_region(likelihood: Likelihood) -> tuple[list[Array], Array, Array]:
    """Starting points, a lower bound and an upper bound."""
    ladders, shortest, longest = _ladders(likelihood)
    variances = likelihood.variances(ladders[0][-1])
    variances = np.where(variances > 0, variances, variances.max() or 1.0)
    noise = likelihood.noise
    low, high, ratios = 0.0, 0.0, LOG_RATIOS[-1:]
    if noise.any():
        ratios = LOG_RATIOS
        rich = likelihood.variances(ladders[0][0])[noise > 0] / noise[noise > 0]
        low = np.log(1e-6 / (rich.max() or 1.0))
        high = ratios[-1] - np.log(variances.min()) if likelihood.profiled else np.inf
    if not likelihood.profiled:
        # The scan divides by the noise, so to it no row can be quite exact.
        noise = noise + 1e-8 * np.mean(likelihood.values**2 / variances) * variances
        low = min(low, np.log(1e-6 * np.min(noise / variances)))
    elif not noise.any():
        noise = variances
    lower, upper = np.append(shortest, low), np.append(longest, high)
    starts = _scan(likelihood, ladders, np.sqrt(noise), ratios)
    return [np.clip(start, lower, upper) for start in starts], lower, upper


def _ladders(likelihood: Likelihood) -> tuple[list[Array], Array, Array]:
    """Sequences of log lengths to try, each from short to long, and the bounds on them."""
    family, observed = likelihood.family, likelihood.observed
    if not has_field(family, "length"):
        return [np.zeros((1, 0))], np.zeros(0), np.zeros(0)
    low, high = observed.extent()
    extent = high - low if np.ndim(family.length) else np.hypot.reduce(high - low, keepdims=True)
    varies = extent > 0  # Otherwise the data say nothing, and the given length stays.
    unit = np.where(varies, extent, family.length)
    ends = [end for term in observed.terms for end in [term.lower, term.upper][: 1 + term.is_box]]
    sites = (np.concatenate(ends) - low) / unit
    gaps = np.empty(len(sites))
    for rows in row_blocks(len(sites), len(sites)):
        distances = cdist(sites[rows], sites)
        distances[distances < 1e-9] = 1.0  # a site and itself, or its repeat
        gaps[rows] = distances.min(axis=1)

    top = np.log(2.1 * np.sqrt(len(unit)))
    rungs = np.arange(top, np.log(0.5 * np.median(gaps)), -RUNG)[::-1, None]
    ladders = [rungs + np.zeros(len(unit))]
    # A fast variation along one coordinate looks like noise until the others are set aside.
    fine = np.arange(-1, -np.log(min(len(sites), BLOCK)), -1.5 * RUNG)[::-1, None]
    if len(unit) > 1 and len(fine):
        ladders += [np.where(axis, fine, top + 1) for axis in np.eye(len(unit))[varies]]
    bounds = np.log([min(gaps.min() / 100, 0.1 / len(sites)), LONGEST])
    shortest, longest = np.log(unit) + np.outer(bounds, varies)
    return [np.log(unit) + ladder * varies for ladder in ladders], shortest, longest


def _partitions(observed: Functionals, values: Array) -> list[list[Indices]]:
    """Cut the rows into strips, which see short lengths, and into combs, which see long ones."""
    count = -(-len(values) // BLOCK)
    places = np.full((len(values), observed.dimension), np.inf)
    for term in observed.terms:
        np.minimum.at(places, term.rows, term.lower)
    order = np.lexsort([values, *places.T])
    strips, combs = np.array_split(order, count), [order[i::count] for i in range(count)]
    return [strips, combs] if count > 1 else [strips]


def _scan(
    likelihood: Likelihood, ladders: list[Array], spread: Array, ratios: Array
) -> list[Array]:
    """The highest peaks along the ladders, each rung with its best ratio of signal to noise."""
    data = np.column_stack([likelihood.basis, likelihood.values]) / spread[:, None]
    starts: list[Array] = []
    for blocks in _partitions(likelihood.observed, likelihood.values):
        parts = [(likelihood.observed[rows], spread[rows], data[rows]) for rows in blocks]
        peaks = []
        for ladder in ladders:
            rungs = [_rung(likelihood, log_lengths, parts, ratios) for log_lengths in ladder]
            rising = np.diff([-np.inf, *(height for height, _ in rungs), -np.inf]) > -1e-6
            peaks += [rungs[i] for i in np.flatnonzero(rising[:-1] & ~rising[1:])]
        peaks.sort(key=lambda peak: -round(peak[0], 5))
        # Between rungs a peak can be higher, but not by more than this.
        good_enough = peaks[0][0] - 5 - likelihood.contrasts / 5
        for height, point in peaks[:3]:
            known = any(np.all(np.abs(point - start)[:-1] < 1.1 * RUNG) for start in starts)
            if height > good_enough and not known:
                starts.append(point)
    return starts


def _rung(
    likelihood: Likelihood,
    log_lengths: Array,
    parts: list[tuple[Functionals, Array, Array]],
    ratios: Array,
) -> tuple[float, Array]:
    """The greatest likelihood of independent blocks at these lengths, and where it is reached."""
    kernel = family_member(likelihood.family, np.exp(log_lengths))
    grams = [kernel._cross(block, block) / np.outer(spread, spread) for block, spread, _ in parts]
    signals = ratios - np.log(max(gram.diagonal().max() for gram in grams) or 1.0)
    sweeps = [_sweep(gram, data, signals) for gram, (_, _, data) in zip(grams, parts)]
    misfit, log_determinant, size = np.sum(sweeps, axis=0)
    if likelihood.profiled:
        misfit = size * np.log(np.maximum(misfit, 1e-300))
    # The slight tilt gives a tie to more noise, whatever the rounding.
    heights = -(misfit + log_determinant) / 2 - 1e-6 * ratios
    return heights.max(), np.append(log_lengths, signals[heights.argmax()])


def _sweep(gram: Array, data: Array, log_signals: Array) -> Array:
    """The misfit, log determinant and number of contrasts for each C = signal * gram + I.

    ``data`` is T beside y. Rotating to contrasts, the first along y, and then to tridiagonal form,
    which leaves the first alone, makes each signal cost O(n). Taken in reverse, the last pivot of
    the tridiagonal matrix is the reciprocal of the one entry of its inverse that y needs.
    """
    size, m = len(gram), data.shape[1] - 1
    out = np.zeros((3, len(log_signals)))
    if size < m + 2:
        return out
    gram += 1e-30 * gram.diagonal().max()  # Subnormal numbers would slow LAPACK down.
    reflectors, factors, _, _ = lapack.dgeqrf(data)
    for side, transposed in [("L", "T"), ("R", "N")]:
        gram = lapack.dormqr(side, transposed, reflectors, factors, gram, size)[0]
    _, diagonal, beside, _, _ = lapack.dsytrd(gram[m:, m:], lower=True, lwork=16 * size)
    signals = np.exp(log_signals)[:, None]
    chain = (signals * diagonal[::-1] + 1).ravel(), (signals * np.append(0, beside)[::-1]).ravel()
    pivots = np.abs(lapack.dpttrf(chain[0], chain[1][:-1])[0]).reshape(len(signals), -1)
    out[0], out[1], out[2] = reflectors[m, m] ** 2 / pivots[:, -1], np.log(pivots).sum(1), size - m
    return out
