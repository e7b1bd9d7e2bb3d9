"""Choose a spline's lambda, in the units of `SplineData`, by cross-validation or by its df."""

import numpy as np
from scipy.optimize import brentq

from colloc_lib.checks import Array
from colloc_lib.lam_search import minimize_score
from colloc_lib.spline_data import SplineData

MANY_ROWS = 10_000  # from here on, it pays to be sparing with lambdas
STEP = 0.75  # decades between trials when there are many rows


def lam_by_score(data: SplineData, criterion: str) -> float:
    """The lambda with the least "loo" or "gcv". Every trial uses all the rows."""
    n, (lam_min, lam_max) = len(data.y), data.lam_range(1e5)
    if data.is_line:  # all fits tie, and only rounding errors would tell them apart
        return lam_max

    def score_and_rss(lams: Array) -> tuple[Array, Array]:
        scores = data.scores(lams)
        return scores.loo if criterion == "loo" else n * scores.gcv(n), scores.rss

    if n < MANY_ROWS:
        return minimize_score(lambda lams: score_and_rss(lams)[0], lam_min, lam_max)

    # Survey every fourth trial first, to drop the two ends of the range where nothing can win.
    survey = lam_max / 10 ** np.arange(0, np.log10(lam_max / lam_min) + 4 * STEP, 4 * STEP)[::-1]
    surveyed, rss = score_and_rss(survey)
    # A score is never below the residual sum of squares, which only grows with lambda.
    last = min(np.count_nonzero(rss <= surveyed.min()), len(survey) - 1)
    # What it adds to that sum is the price of overfitting, here twice the best score by itself.
    first = max(int(np.argmin(surveyed - rss > 2 * surveyed.min())) - 1, 0)

    def score(lams: Array) -> Array:
        nearest = abs(np.log(lams[:, None] / survey)).argmin(axis=1)
        scores, new = surveyed[nearest], abs(lams / survey[nearest] - 1) > 1e-9
        if new.any():
            scores[new] = score_and_rss(lams[new])[0]
        return scores

    return minimize_score(score, survey[first], survey[last], STEP, tolerance=0.05)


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
