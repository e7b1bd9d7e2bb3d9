"""Choose a spline's lambda, in the units of `SplineData`, by cross-validation or by its df."""

import numpy as np
from scipy.optimize import brentq

from colloc_lib.checks import Array
from colloc_lib.lam_search import add_trials, minimize_score, refine_valleys
from colloc_lib.spline_data import Scores, SplineData

MANY_ROWS = 10_000  # from here on, it pays to be sparing with lambdas


def lam_by_score(data: SplineData, criterion: str) -> float:
    """The lambda with the least "loo" or "gcv". Every trial uses all the rows."""
    n, (lam_min, lam_max) = len(data.y), data.lam_range(1e4)

    def pick(scores: Scores) -> Array:
        return np.maximum(scores.loo if criterion == "loo" else n * scores.gcv(n), data.least_loss)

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
    # Where the score stays within a few rows' worth of the best, a shallow valley can hide.
    close = np.maximum(scores[:-1], scores[1:]) < scores.min() * (1 + 5 / n)
    lams, scores = add_trials(score, lams, scores, lams[:-1][close] * np.sqrt(10))
    return refine_valleys(score, lams, scores, tolerance=0.015)


def lam_by_df(data: SplineData, df: float) -> float:
    """The lambda at which the hat matrix has the trace `df`."""
    if not 2 <= df <= data.sites:
        raise ValueError(
            f"df is {df:g}; give a number from 2 (a straight line) to {data.sites} (the number of "
            "distinct x of positive weight)"
        )

    def log_odds(df: float) -> float:
        """Nearly linear in log(lam), unlike df itself, so the root takes few steps."""
        return np.log(max(df - 2, 1e-10) / max(data.sites - df, 1e-12 * data.sites))

    def excess(log_lam: float) -> float:
        return log_odds(data.scores(np.exp([log_lam])).df[0]) - log_odds(df)

    lam_min, lam_max = data.lam_range(1e12)
    if df == data.sites or excess(np.log(lam_min)) <= 0:
        return 0.0
    return float(np.exp(brentq(excess, np.log(lam_min), np.log(lam_max), xtol=1e-11)))
