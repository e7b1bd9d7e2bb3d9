"""What data say about the state (f, f') of a spline at one place, and how to update it.

An estimate is kept as two independent facts, one about a level and one about the slope, never
as a 2 x 2 matrix. Every variance is then built from positive terms and nothing is divided by a
gap, so ties, tight clusters and extreme smoothing cost no digits. Fields are arrays: each
function updates many estimates at once.
"""

from typing import Any, NamedTuple

import numpy as np

from colloc_lib.checks import Array

# The variance of what is unknown. It dwarfs every real variance, and its square is still finite.
UNKNOWN = 1e150


class Estimate(NamedTuple):
    """Says that f + pivot * f' is about `level` and, independently, f' is about `slope`."""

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


def ignorance(shape: tuple[int, ...]) -> Estimate:
    """What is known before any data: the prior of an unknown straight line."""
    zero, unknown = np.zeros(shape), np.full(shape, UNKNOWN)
    return Estimate(zero, zero, unknown, zero, unknown)


def cross(known: Estimate, step: Array, lam: Array | float) -> Estimate:
    """Move an estimate by `step`, to the right or the left, over ground with no data.

    Integrated Brownian motion acts over a step like an independent kink and jump at its middle,
    of variances |step| / lam and |step|^3 / (12 lam).
    """
    half, kink = step / 2, abs(step) * (1 / lam)
    lever, slope_var = known.pivot - half, known.slope_var + kink
    kept = lever * (known.slope_var / slope_var)
    level = known.level - lever * (kink / slope_var) * known.slope
    level_var = known.level_var + kink * (lever * kept + half * half / 3)
    return Estimate(kept - half, level, level_var, known.slope, slope_var)


def observe(
    known: Estimate, y: Array, noise: Array, a: Array | None = None, b: Array | None = None
) -> tuple[Estimate, Array, Array]:
    """Learn that f, or else a * f + b * f', is about y with variance `noise`.

    Returns the new estimate, the surprise (y minus its prediction) and the surprise's variance.
    """
    pivot, level, level_var, slope, slope_var = known
    if a is None or b is None:
        shared, lever, miss = level_var, -pivot, y - level
        miss_var = noise + shared
    else:
        shared, lever, miss = a * level_var, b - a * pivot, y - a * level
        miss_var = noise + a * shared
    keep, gain = noise / miss_var, shared / miss_var
    pivot = keep * pivot if b is None else keep * pivot + gain * b
    level, level_var = keep * level + gain * y, keep * level_var
    # The level cannot explain `miss`, which is therefore a measurement of lever * f'.
    shared, surprise = lever * slope_var, miss - lever * slope
    surprise_var = miss_var + lever * shared
    keep, gain = miss_var / surprise_var, shared / surprise_var
    learnt = Estimate(pivot, level, level_var, keep * slope + gain * miss, keep * slope_var)
    return learnt, surprise, surprise_var


def fuse(one: Estimate, other: Estimate) -> Estimate:
    """Combine estimates of the same state that come from separate data."""
    total = one.level_var + other.level_var
    share, other_share = other.level_var / total, one.level_var / total
    # Two levels at different pivots measure the slope as rise over run.
    rise, run = one.level - other.level, one.pivot - other.pivot
    weight = run / total
    slope_var = 1 / (1 / one.slope_var + 1 / other.slope_var + weight * run)
    slope = slope_var * (one.slope / one.slope_var + other.slope / other.slope_var + weight * rise)
    pivot = share * one.pivot + other_share * other.pivot
    level = share * one.level + other_share * other.level
    return Estimate(pivot, level, share * one.level_var, slope, slope_var)
