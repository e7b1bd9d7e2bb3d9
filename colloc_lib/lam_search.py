"""Find the smoothing parameter with the least score, when the score may have several valleys."""

from collections.abc import Callable

import numpy as np

from colloc_lib.checks import Array

Score = Callable[[Array], Array]

# Each component of a fit shrinks like 1 / (1 + lam * gamma), which takes two decades to fall
# from 0.9 to 0.1, so a valley of the score spans several steps of this grid.
STEPS_PER_DECADE = 3
TIE = 1e-12  # relative difference of scores that rounding alone can make


def minimize_score(score: Score, lam_min: float, lam_max: float) -> float:
    """The lam in [lam_min, lam_max] with the least score; of several that tie, the largest.

    `score` maps an array of lambdas to an array, which may hold inf. It is called once on a
    logarithmic grid over the whole range, then a few times to refine all valleys together.

    >>> round(minimize_score(lambda lam: 1 + np.log(lam / 50) ** 2, 1e-6, 1e6), 3)
    50.0
    """
    steps = round(STEPS_PER_DECADE * (np.log10(lam_max) - np.log10(lam_min)))
    lams = np.clip(np.geomspace(lam_min, lam_max, max(steps, 2) + 1), lam_min, lam_max)
    return refine_valleys(score, *add_trials(score, lams[:0], lams[:0], lams), tolerance=1e-4)


def add_trials(score: Score, lams: Array, scores: Array, trials: Array) -> tuple[Array, Array]:
    """Score the `trials` and merge them into the sorted `lams` and their `scores`."""
    lams, scores = np.append(lams, trials), np.append(scores, score(trials) if len(trials) else [])
    order = np.unique(np.log(lams), return_index=True)[1]
    return lams[order], np.where(np.isfinite(scores), scores, np.inf)[order]


def refine_valleys(score: Score, lams: Array, scores: Array, tolerance: float) -> float:
    """Go on from the `scores` of a sorted grid to the best lam, to about a relative `tolerance`."""
    tried = 0
    while len(lams) > tried:
        tried, trials = len(lams), np.exp(_next_trials(np.log(lams), scores, tolerance))
        lams, scores = add_trials(score, lams, scores, trials)
    return float(lams[scores <= scores.min() + TIE * abs(scores.min())][-1])


def _next_trials(logs: Array, scores: Array, tolerance: float) -> Array:
    """New values of log(lam) inside every valley that might still hold the least score."""
    least, trials = scores.min(), []
    if np.isinf(least):
        return np.empty(0)
    walls = np.pad(scores, 1, constant_values=np.inf)
    for low in np.flatnonzero((scores <= walls[:-2]) & (scores < walls[2:])):
        bracket = slice(max(low - 1, 0), low + 2)
        t, s = logs[bracket], scores[bracket]
        gaps, rise = np.diff(t), s.max() - scores[low]
        if t[-1] - t[0] < tolerance or rise <= TIE * abs(least):
            continue
        # A convex valley cannot dip below the line through its low point and either wall.
        if scores[low] - rise * gaps.max() / gaps.min() > least:
            continue
        if len(t) == 3 and np.isfinite(rise):
            left, right = np.diff(s) / rise / gaps
            vertex = (t[0] + t[1]) / 2 - left * gaps.sum() / (2 * (right - left))
            if abs(vertex - t[1]) + gaps.prod() / 3 < tolerance:  # the move, and its own error
                continue
            # Flank the parabola's vertex at a distance that should bracket the true bottom.
            reach = max(abs(vertex - t[1]) / 4, gaps.sum() / 64)
            trials += [u for u in vertex + reach * np.array([-1, 0, 1]) if t[0] < u < t[-1]]
        else:
            trials += [logs[low] + (wall - logs[low]) / 4 for wall in t if wall != logs[low]]
    return np.array(trials)
