"""Where to search for the likelihood's maximum: bounds and starts from the data's own scales."""

import numpy as np
from scipy.linalg import lapack
from scipy.spatial.distance import cdist

from colloc_lib.checks import Array, row_blocks
from colloc_lib.covariance.likelihood import Likelihood, family_member, has_field
from colloc_lib.kernels.functionals import Functionals, Indices

LONGEST = 1e5  # the bound on a length, in extents of the sites
BLOCK = 200  # the scan treats blocks of at most this many rows as independent
RUNG = np.log(2.0)
LOG_RATIOS = np.linspace(np.log(1e-3), np.log(1e10), 46)  # of signal to noise


class Region:
    """The bounds ``lower`` and ``upper`` of the search, and points from which to climb."""

    def __init__(self, likelihood: Likelihood) -> None:
        self.likelihood = likelihood
        self.ladder, self.fine, shortest, longest = _ladders(likelihood)
        variances = likelihood.variances(self.ladder[-1])
        variances = np.where(variances > 0, variances, variances.max() or 1.0)
        noise = likelihood.noise
        low, high, self.ratios = 0.0, 0.0, LOG_RATIOS[-1:]
        if noise.any():
            self.ratios = LOG_RATIOS
            rich = likelihood.variances(self.ladder[0])[noise > 0] / noise[noise > 0]
            low = np.log(1e-6 / (rich.max() or 1.0))
            high = LOG_RATIOS[-1] - np.log(variances.min()) if likelihood.profiled else np.inf
        if not likelihood.profiled:
            # The scan divides by the noise, so to it no row can be quite exact.
            noise = noise + 1e-8 * np.mean(likelihood.values**2 / variances) * variances
            low = min(low, np.log(1e-6 * np.min(noise / variances)))
        elif not noise.any():
            noise = variances
        self.lower, self.upper = np.append(shortest, low), np.append(longest, high)

        self.spread = np.sqrt(noise)
        self.data = np.column_stack([likelihood.basis, likelihood.values]) / self.spread[:, None]
        self.places = np.full((len(noise), likelihood.observed.dimension), np.inf)
        for term in likelihood.observed.terms:
            np.minimum.at(self.places, term.rows, term.lower)
        self.order = np.lexsort([likelihood.values, *self.places.T])

    def first_starts(self) -> list[Array]:
        """Peaks with all the lengths in proportion, or with one short and the others set aside."""
        # Strips see short lengths. Combs see long ones, and are dense along any one coordinate.
        count = -(-len(self.order) // BLOCK)
        strips = np.array_split(self.order, count)
        combs = [self.order[i::count] for i in range(count)]
        scans = [([self.ladder], strips)] if count > 1 else []
        scans.append(([self.ladder, *self._shortenings(self.ladder[-1] + 1, 2)], combs))
        starts: list[Array] = []
        for ladders, blocks in scans:
            peaks = self._peaks(ladders, blocks)
            # Between rungs a peak can be higher, but not by more than this.
            good_enough = peaks[0][0] - 5 - self.likelihood.contrasts / 5
            starts += self._new(peaks, good_enough, starts)
        return starts

    def second_starts(self, summit: Array) -> list[Array]:
        """Peaks with one of a summit's lengths shortened: it may have taken a ripple for noise."""
        stride = 1 if len(self.order) > BLOCK else 2  # Beside a large fit, more rungs cost little.
        if not (ladders := self._shortenings(summit[:-1], stride)):
            return []
        # A ripple shows best among rows that are close together, as the summit measures distance.
        places = self.places[self.order]
        distance = np.linalg.norm(
            (places - np.median(places, axis=0)) / np.exp(summit[:-1]), axis=1
        )
        nearest = np.argsort(np.round(distance / (distance.max() or 1.0), 6), kind="stable")
        blocks = [self.order[nearest[:BLOCK]]]
        ((height, _),) = self._peaks([summit[None, :-1]], blocks)
        # Adjusting the other lengths can make up some 15, of which the block has its share.
        good_enough = height - 15 * len(blocks[0]) / len(places)
        return self._new(self._peaks(ladders, blocks), good_enough, [])

    def _shortenings(self, log_lengths: Array, stride: int) -> list[Array]:
        """For each of several coordinates, the ladder of much shorter lengths along it alone."""
        axes = np.eye(len(log_lengths))[(self.lower < self.upper)[:-1]]
        fine = self.fine[::stride][::-1]
        ladders = [
            np.where(axis, fine, log_lengths)[(log_lengths - fine) @ axis > 0.8] for axis in axes
        ]
        return [ladder for ladder in ladders if len(ladder) and len(log_lengths) > 1]

    def _peaks(self, ladders: list[Array], blocks: list[Indices]) -> list[tuple[float, Array]]:
        """The height and place of the three highest peaks along the ladders."""
        observed = self.likelihood.observed
        parts = [(observed[rows], self.spread[rows], self.data[rows]) for rows in blocks]
        peaks = []
        for ladder in ladders:
            rungs = [_rung(self.likelihood, rung, parts, self.ratios) for rung in ladder]
            rising = np.diff([-np.inf, *(height for height, _ in rungs), -np.inf]) > -1e-6
            peaks += [rungs[i] for i in np.flatnonzero(rising[:-1] & ~rising[1:])]
        return sorted(peaks, key=lambda peak: -round(peak[0], 5))[:3]

    def _new(self, peaks: list[tuple[float, Array]], least: float, old: list[Array]) -> list[Array]:
        """The peaks higher than ``least`` that are not within a rung of an earlier start."""
        new: list[Array] = []
        for height, point in peaks:
            known = any(np.all(np.abs(point - start)[:-1] < 1.1 * RUNG) for start in old + new)
            if height > least and not known:
                new.append(np.clip(point, self.lower, self.upper))
        return new


def _ladders(likelihood: Likelihood) -> tuple[Array, Array, Array, Array]:
    """Rows of log lengths to try for all coordinates at once and for one alone, and the bounds."""
    family, observed = likelihood.family, likelihood.observed
    if not has_field(family, "length"):
        return np.zeros((1, 0)), np.zeros((0, 0)), np.zeros(0), np.zeros(0)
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
    fine = np.arange(-1, -np.log(min(len(sites), BLOCK)), -0.75 * RUNG)[:, None]
    bounds = np.log([min(gaps.min() / 100, 0.1 / len(sites)), LONGEST])
    shortest, longest = np.log(unit) + np.outer(bounds, varies)
    return np.log(unit) + rungs * varies, np.log(unit) + fine * varies, shortest, longest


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
