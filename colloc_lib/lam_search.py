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
    while len(lams) > tried and np.isfinite(scores.min()):
        tried, trials = len(lams), np.exp(_next_trials(np.log(lams), scores, tolerance))
        lams, scores = add_trials(score, lams, scores, trials)
    ties = np.flatnonzero(scores <= scores.min() + TIE * abs(scores.min()))
    bracket = slice(max(ties[-1] - 1, 0), ties[-1] + 2)
    vertex = _vertex(np.log(lams[bracket]).tolist(), scores[bracket].tolist())
    return float(lams[ties[-1]] if vertex is None or len(ties) > 1 else np.exp(vertex))


def _vertex(t: list[float], s: list[float]) -> float | None:
    """The bottom of the parabola through a low point and its two walls, if it has such walls."""
    if len(t) < 3 or not s[1] < max(s) < np.inf:
        return None
    left, right = (s[1] - s[0]) / (t[1] - t[0]), (s[2] - s[1]) / (t[2] - t[1])
    return (t[0] + t[1] + (t[2] - t[0]) * left / (left - right)) / 2


def _next_trials(logs: Array, scores: Array, tolerance: float) -> list[float]:
    """New values of log(lam) inside every valley that might still hold the least score."""
    least, trials = scores.min(), []
    walls = np.concatenate([[np.inf], scores, [np.inf]])
    for low in np.flatnonzero((scores <= walls[:-2]) & (scores < walls[2:])):
        bracket = slice(max(low - 1, 0), low + 2)
        t, s = logs[bracket].tolist(), scores[bracket].tolist()
        gaps, rise = [b - a for a, b in zip(t, t[1:])], max(s) - min(s)
        if t[-1] - t[0] < tolerance or rise <= TIE * abs(least):
            continue
        # A convex valley cannot dip below the line through its low point and either wall.
        if min(s) - rise * max(gaps) / min(gaps) > least:
            continue
        vertex = _vertex(t, s)
        if vertex is None:
            trials += [logs[low] + (wall - logs[low]) / 4 for wall in t if wall != logs[low]]
        elif max(gaps) ** 2 / 3 > tolerance:
            # The vertex misses the bottom by up to about `reach`, so flank it at that distance.
            reach = max(gaps[0] * gaps[1] / 6, abs(vertex - t[1]) / 4, sum(gaps) / 64)
            trials += [u for u in (vertex - reach, vertex, vertex + reach) if t[0] < u < t[2]]
            if max(gaps) > 4 * min(gaps):  # a distant wall misleads the parabola: bring it in
                trials.append(t[1] + (gaps[1] - gaps[0]) / 4)
    return trials
