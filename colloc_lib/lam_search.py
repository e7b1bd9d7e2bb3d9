"""Find the smoothing parameter with the least score, when the score may have several valleys."""

from collections.abc import Callable

import numpy as np

from colloc_lib.checks import Array

TIE = 1e-12  # relative difference of scores that rounding alone can make


def minimize_score(
    score: Callable[[Array], Array],
    lam_min: float,
    lam_max: float,
    step: float = 1 / 3,
    tolerance: float = 1e-3,
) -> float:
    """The lam in [lam_min, lam_max] with the least score; of several that tie, the largest.

    `score` maps an array of lambdas to an array, which may hold inf. It is called once on a
    grid over the whole range, `step` decades apart, then a few times to narrow all valleys
    together to a width of `tolerance` in log(lam). Each component of a fit shrinks like
    1 / (1 + lam * gamma), which takes two decades to fall from 0.9 to 0.1, so a valley spans
    several steps.

    >>> round(minimize_score(lambda lam: 1 + np.log(lam / 50) ** 2, 1e-6, 1e6), 3)
    50.0
    """
    ends = np.log([lam_min, lam_max])
    steps = round((ends[1] - ends[0]) / np.log(10) / step)
    trials = np.linspace(ends[0], ends[1], max(steps, 2) + 1)
    logs, scores = np.empty(0), np.empty(0)
    while len(trials):
        scores = np.append(scores, score(np.clip(np.exp(trials), lam_min, lam_max)))
        logs, order = np.unique(np.append(logs, trials), return_index=True)
        scores = np.where(np.isfinite(scores), scores, np.inf)[order]
        trials = np.setdiff1d(_next_trials(logs, scores, tolerance), logs)
    best = np.flatnonzero(scores <= scores.min() + TIE * abs(scores.min()))[-1]
    if best in (0, len(logs) - 1):
        return float(lam_max if best else lam_min)
    return float(np.exp(logs[best]))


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
            # Flank the parabola's vertex at a distance that should bracket the true bottom.
            reach = max(abs(vertex - t[1]) / 4, gaps.sum() / 64)
            trials += [u for u in vertex + reach * np.array([-1, 0, 1]) if t[0] < u < t[-1]]
        else:
            trials += [logs[low] + (wall - logs[low]) / 4 for wall in t if wall != logs[low]]
    return np.array(trials)
