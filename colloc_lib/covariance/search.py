"""Find the likelihood's highest peak: many starts on few rows, then the best peaks on more."""

from heapq import nlargest
from itertools import combinations

import numpy as np

from colloc_lib.checks import Array
from colloc_lib.collocation.dense import Data
from colloc_lib.collocation.problem import solver_for
from colloc_lib.covariance.likelihood import Likelihood
from colloc_lib.covariance.newton import ROUGH, Position, climb
from colloc_lib.covariance.ranges import Ranges
from colloc_lib.covariance.rows import few_rows
from colloc_lib.kernels.lags import find_lags

ROWS = [144, 256]  # on which the starts, and then variations on the best peak, are tried
TERMS = [1_000, 6_000]  # of Vecchia's likelihood, in a rough climb and in the last one
CLIMBS = 3  # for each parameter; half as many if more rows are to follow
STARTS = 5  # Each climb sets out from the highest of its own few starts, so that the climbs differ.
DOUBTFUL = 0.5  # a standard error of a log length that leaves room for another peak
FAINT = 30  # Measured from the tops of their ranges, a faint variance is the noise over this.
ON_A_SAMPLE = 0.25  # the accuracy worth seeking, where other rows would move a height by more
HOPELESS = 0.1  # a loss of log-likelihood for each row, which rules out a dear climb
WITHIN_REACH = 6  # A peak this far below the highest is not expected to win on more rows.

Stage = tuple[Data, int | None, int]  # rows, neighbours and the most terms


def highest_peak(ranges: Ranges, data: Data, neighbours: int | None) -> tuple[Likelihood, Array]:
    """The likelihood of all the data, and the best theta that was found for it."""
    n, theta = len(data.y), ranges.low
    few = [few_rows(data, size) for size in ROWS]  # These are the data themselves, if small.
    samples = [rows for rows in few if rows is not data] or (few[:1] if neighbours else [])
    stages: list[Stage] = [(rows, None, n) for rows in samples]
    climbs = int(CLIMBS * ranges.size / (2 if stages else 1))
    stages += [(data, neighbours, terms) for terms in (TERMS if neighbours else [n])]
    starts = ranges.low + (ranges.high - ranges.low) * ranges.spread_evenly(STARTS * climbs, 0)
    groups = np.split(starts, climbs)
    for i, (rows, local, terms) in enumerate(stages):
        # Each of Vecchia's terms stands for n / terms others, and so does its error.
        accuracy = ROUGH * n / terms if local else 1e-6 if rows is data else ON_A_SAMPLE
        lags = None if local else find_lags(ranges.family, rows.observed)
        solve = solver_for(rows._replace(lags=lags), local, ranges.kernel(theta), terms)
        is_small = not local and (rows is not data or few[-1] is data)
        # Columns that act only together may not show on the first few rows, so start afresh too.
        if i and is_small and data.observed.dimension > 1 and ranges.size > 2:
            groups += np.array_split(starts, ranges.size)
        likelihood = Likelihood(ranges, solve, accuracy)
        peaks: list[Position] = []
        for group in groups:
            peaks = _climb_best(likelihood, group, 2 if i and group is groups[0] else 1, peaks)
        # A term of a sum may show its true job only on all the rows, where each try is dear.
        is_whole_sum = rows is data and not local and np.sum(ranges.kinds == "variance") > 2
        if peaks and (is_whole_sum or (is_small and (i or few[-1] is data))):
            exchanges, is_dear = _exchanges(ranges, peaks[0].point), not is_small
            peaks = _climb_best(likelihood, exchanges, 1 if is_dear else 3, peaks, is_dear)
            peaks = _vary(likelihood, peaks, 100 * i + 1, is_dear)
        if peaks:  # If C is always singular, the model will name the rows at fault.
            theta, groups = peaks[0].point, [np.array([peak.point for peak in peaks])]
    # The lags take as much memory as C, so the model does not keep them.
    return Likelihood(ranges, solver_for(data, None, ranges.family)) if lags else likelihood, theta


def _vary(
    likelihood: Likelihood, peaks: list[Position], seed: int, is_dear: bool
) -> list[Position]:
    """Redraw each length in turn, with its variance and the noise, for as long as that helps.

    The best peak may have taken a fine ripple for noise, or left a term of a sum idle. If each
    try ``is_dear``, only the lengths that the data leave in doubt are redrawn.
    """
    r, best = likelihood.ranges, peaks[0]
    variances = np.flatnonzero(r.kinds == "variance")
    # The ridge gives a large error to what has no effect, and none to what is fixed.
    covariance = np.linalg.inv(best.curvature + np.diag(np.where(r.free, 1e-3, 1e9)))
    is_doubtful = r.free & (abs(covariance.diagonal()) > is_dear * DOUBTFUL**2)
    redrawn = is_doubtful & np.isin(r.kinds, ["length", "number"])
    for j in (j for j in np.argsort(r.rank) if redrawn[j]):
        u, usual = r.spread_evenly(8, seed + r.rank[j]), r.off_plateaus(peaks[0].point)
        # The variance of a lone kernel is redrawn already, as its ratio to the noise.
        own = [j, variances[variances < j][-1]] if len(variances) > 2 else [j]
        starts = np.where(np.isin(range(len(usual)), own), r.least + (r.high - r.least) * u, usual)
        starts[:, 0] -= (0.5 if is_dear else 4) * u[:, 0] * r.free[0]  # They leave less noise.
        short = u[:, j] < 0.5
        if is_dear and r.free[0] and r.kinds[j] == "length":  # What few rows missed is faint.
            starts[short, own[1]] = r.high[own[1]] + usual[0] - r.high[0] - np.log(FAINT)
        # The highest start often lies on the old peak's ridge, so short ones compete apart.
        for half in short, ~short:
            new = half & (abs(starts[:, j] - usual[j]) > 1)
            peaks = _climb_best(likelihood, starts[new], 1, peaks, is_dear)
    gained = peaks[0].height > best.height + 1
    return _vary(likelihood, peaks, seed + 20, is_dear) if gained else peaks


def _exchanges(r: Ranges, theta: Array) -> Array:
    """Starts in which two terms of a sum have exchanged their variances and lengths."""
    term = np.cumsum(r.kinds == "variance") * np.isin(r.kinds, ["variance", "length"])
    terms, starts = [np.flatnonzero(term == t) for t in range(2, term.max() + 1)], []
    for a, b in combinations(terms, 2):
        if len(a) == len(b) > 1:
            starts.append(theta.copy())
            starts[-1][a], starts[-1][b] = theta[b], theta[a]
    return r.off_plateaus(np.reshape(starts, (-1, len(theta))))


def _climb_best(
    likelihood: Likelihood, starts: Array, count: int, known: list[Position], is_dear: bool = False
) -> list[Position]:
    """The ``known`` peaks and those reached from the ``count`` highest starts, highest first."""
    r, peaks = likelihood.ranges, known.copy()
    floor = known[0].height - HOPELESS * r.shape[0] if is_dear else -np.inf
    tried = (p for p in map(likelihood.at, starts) if p and p.height > floor)
    points = list(map(likelihood.slopes_at, nlargest(count, tried, lambda p: round(p.height, 5))))
    # Exact sites that nearly coincide leave C singular for all but very short lengths.
    shortened = (r.kinds == "length") & (starts[:1] > r.lower + 1)
    if not (points or peaks) and shortened.any():
        return _climb_best(likelihood, starts[:1] - shortened, 1, [])
    for start in points:
        if peak := climb(likelihood.with_slopes, start, r.lower, r.upper, peaks):
            # Of peaks that are level to rounding, the first found stays ahead.
            peaks.insert(sum(p.height > peak.height - peak.accuracy for p in peaks), peak)
    return [peak for peak in peaks if peak.height > peaks[0].height - WITHIN_REACH]
