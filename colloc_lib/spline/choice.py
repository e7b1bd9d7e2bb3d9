"""Choose a spline's lambda, in the units of `SplineData`, by cross-validation or by its df."""

import numpy as np

from colloc_lib.checks import Array
from colloc_lib.lam_search import add_trials, minimize_score, refine_valleys
from colloc_lib.spline.data import Scores, SplineData

MANY_ROWS = 2_000  # from here on, it pays to be sparing with lambdas


def lam_by_score(data: SplineData, criterion: str) -> float:
    """The lambda with the least "loo" or "gcv". Every trial uses all the rows."""
    n, (lam_min, lam_max) = len(data.y), data.lam_range(1e4)
    # Rounding must not choose. Data on a line get the line, and scores below `floor` tie. The
    # floor takes the least weight, since a heavy row is fitted well within its own rounding.
    rounding, chord = data.rounding(), np.interp(data.x, data.x[[0, -1]], data.y[[0, -1]])
    if abs(data.y - chord).max() <= rounding.max():
        return lam_max
    floor = data.weights.min() * np.sum(rounding**2)
    if criterion == "loo":
        _check_no_site_decides(data)

    def pick(scores: Scores) -> Array:
        return np.maximum(scores.loo if criterion == "loo" else n * scores.gcv(n), floor)

    def score(lams: Array) -> Array:
        return pick(data.scores(lams))

    if n < MANY_ROWS:
        return minimize_score(score, lam_min, lam_max)

    # With many rows a valley is several decades wide, as df grows only like lam^(-1/4), and one
    # trial a decade finds it. Every third comes first, to rule out the two ends of the range.
    lams = lam_max / 1e3 ** np.arange(np.log10(lam_max / lam_min) / 3 + 1)[::-1]
    survey = data.scores(lams)
    scores = pick(survey)
    # A score is never below the residual sum of squares, which only grows with lambda.
    last = np.count_nonzero(survey.rss <= scores.min())
    # What it adds to that sum is the price of overfitting: too high, if twice the best score.
    first = max(int(np.argmin(scores - survey.rss > 2 * scores.min())) - 1, 0)
    lams, scores = lams[first : last + 1], scores[first : last + 1]
    lams, scores = add_trials(score, lams, scores, np.outer(lams[:-1], [10, 100]).ravel())
    # Beside a score within a few rows' worth of the best, a shallow valley can hide.
    close = np.minimum(scores[:-1], scores[1:]) < scores.min() * (1 + 10 / n)
    lams, scores = add_trials(score, lams, scores, lams[:-1][close] * np.sqrt(10))
    return refine_valleys(score, lams, scores, tolerance=0.015)


def _check_no_site_decides(data: SplineData) -> None:
    """Where one error is all of the score, its valleys are needles at that error's zeros."""
    site = data.x[data.weights.argmax()]
    if data.weights[data.x == site].sum() > 1e4 * data.weights[data.x != site].sum():
        raise ValueError(
            f"weights at x = {site:g} is over 10,000 times all the others together, so "
            "leave-one-out would judge the fit by that point alone; to pin a point, use "
            "criterion='gcv', or give lam or df"
        )


def lam_by_df(data: SplineData, df: float) -> float:
    """The lambda at which the hat matrix has the trace `df`."""
    if not 2 <= df <= data.sites:
        raise ValueError(
            f"df is {df:g}; give a number from 2 (a straight line) to {data.sites} (the number of "
            "distinct x of positive weight)"
        )

    if df in (2, data.sites):
        return np.inf if df == 2 else 0.0

    def log_odds(df: Array | float) -> Array:
        """Nearly linear in log(lam), unlike df itself, so the root takes few steps."""
        return np.log(np.maximum(df - 2, 1e-16) / np.maximum(data.sites - df, 1e-16))

    # Halley's method is Newton's with a correction for the bend. It needs three lambdas a step,
    # which cost little more than one. If a step strays or fails to shrink, bisect instead.
    low, high = np.log(data.lam_range(1e12))
    log_lam = np.log(data.weights.sum() / 64 / (df - 1) ** 4)  # about right for even spacing
    step, h = np.inf, 1e-3
    while high - low > 1e-9:
        if not low < log_lam < high:
            log_lam = (low + high) / 2
        found = data.scores(np.exp(log_lam + np.array([-h, 0, h]))).df
        if abs(found[1] - df) < 1e-12 * df:
            break
        before, excess, after = log_odds(found) - log_odds(df)
        low, high = (log_lam, high) if excess > 0 else (low, log_lam)
        slope, bend = (after - before) / (2 * h), (before - 2 * excess + after) / h**2
        with np.errstate(divide="ignore", invalid="ignore"):
            last, step = step, excess * slope / (excess * bend / 2 - slope**2)
        if abs(step) < h and slope < -0.01:
            return float(np.exp(log_lam + step))  # wrong by about step^3
        log_lam = log_lam + step if abs(step) < abs(last) / 2 else (low + high) / 2
    return float(np.exp(np.clip(log_lam, low, high)))
