"""The steps of the two-sided filter, and the scores that it gives (Chapter 9).

All that the rows on one side of x say about the spline is a message about the state
(f, f') at x. `observe` adds a row to a message, `cross` carries it over a gap, and
`fuse` joins the messages from the two sides. `sweep.py` runs them along the data.

The chapter writes a message as Lambda and eta. Here Lambda is kept factorised, as two
independent facts, one about a level and one about the slope. Every variance is then a
sum of positive terms and nothing is divided by a gap, so ties, tight clusters and
extreme lambdas cost no digits. Variances are in units of the noise of a row of weight
1. Fields are arrays: each function updates many messages at once.
"""

from typing import Any, NamedTuple

import numpy as np

from colloc_lib.checks import Array

# The variance of what is unknown. It dwarfs every real variance, and its square is still finite.
UNKNOWN = 1e150


class Estimate(NamedTuple):
    """A message: f + pivot * f' is about `level`; independently, f' is about `slope`."""

    pivot: Array
    level: Array
    level_var: Array
    slope: Array
    slope_var: Array

    def value(self, offset: Array | float = 0.0) -> tuple[Array, Array]:
        """Mean and variance of f + offset * f'."""
        lever = offset - self.pivot
        return self.level + lever * self.slope, self.level_var + lever**2 * self.slope_var

    def at(self, index: Any) -> "Estimate":
        """Index the last axis of every field."""
        return Estimate(*[field[..., index] for field in self])


# What is known before any data: the prior of an unknown straight line.
IGNORANCE = Estimate(*np.array([0, 0, UNKNOWN, 0, UNKNOWN]))


def cross(known: Estimate, step: Array, lam: Array | float) -> Estimate:
    """Carry a message by `step`, to the right or the left, over a gap.

    Integrated Brownian motion acts over a step like an independent kink and
    jump at its middle, of variances |step| / lam and |step|^3 / (12 lam).
    """
    half, kink = step / 2, abs(step) * (1 / lam)
    lever, slope_var = known.pivot - half, known.slope_var + kink
    kept = lever * (known.slope_var / slope_var)
    level = known.level - lever * (kink / slope_var) * known.slope
    level_var = known.level_var + kink * (lever * kept + half * half / 3)
    return Estimate(kept - half, level, level_var, known.slope, slope_var)


def observe(
    known: Estimate, y: Array, noise: Array, a: Array | float = 1, b: Array | float = 0
) -> tuple[Estimate, Array, Array]:
    """Learn that a * f + b * f', by default f, is about y with variance `noise`.

    Returns the new message, the surprise (y minus its prediction) and its variance.
    """
    pivot, level, level_var, slope, slope_var = known
    shared, lever, miss = a * level_var, b - a * pivot, y - a * level
    miss_var = noise + a * shared
    keep, gain = noise / miss_var, shared / miss_var
    pivot = keep * pivot + gain * b
    level, level_var = keep * level + gain * y, keep * level_var
    # The level cannot explain `miss`, which is therefore a measurement of lever * f'.
    shared, surprise = lever * slope_var, miss - lever * slope
    surprise_var = miss_var + lever * shared
    keep, gain = miss_var / surprise_var, shared / surprise_var
    learnt = Estimate(pivot, level, level_var, keep * slope + gain * miss, keep * slope_var)
    return learnt, surprise, surprise_var


def fuse(one: Estimate, other: Estimate) -> Estimate:
    """Join two messages about the same state that come from separate rows."""
    # A message is two independent facts, so it is learnt as two observations.
    one = observe(one, other.level, other.level_var, 1, other.pivot)[0]
    return observe(one, other.slope, other.slope_var, 0, 1)[0]


class Scores(NamedTuple):
    """Sums over the rows, one for each lambda."""

    loo: Array  # Q
    rss: Array  # the sum of w r^2
    df: Array
    residual_df: Array  # n - df, summed from positive parts since df may be nearly n
    y_p_y: Array  # with log_det, what the restricted likelihood needs
    log_det: Array

    def gcv(self, n: int) -> Array:
        return n * self.rss / self.residual_df / self.residual_df


def score_rows(left: Estimate, right: Estimate, y: Array, w: Array) -> Scores:
    """Score some rows, given the messages that reach each from either side."""
    # The two messages together are the fit without the row itself.
    mean, variance = fuse(left, right).value()
    odds = w * variance  # h / (1 - h), for the leverage h
    slack = 1 / (1 + odds)  # 1 - h
    loss = w * (y - mean) ** 2  # w e^2, and the residual is r = (1 - h) e
    # The likelihood is the product of each row's density given the rows before it.
    forecast, spread = left.value()
    spread = spread + 1 / w
    likelihood = (y - forecast) ** 2 / spread, np.log(spread)
    terms = loss, loss * slack * slack, odds * slack, slack, *likelihood
    return Scores(*[term.sum(axis=-1) for term in terms])
