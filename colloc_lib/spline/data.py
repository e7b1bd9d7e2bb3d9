"""A spline's data in units of their own, and the scores of a fit to them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from colloc_lib.checks import Array, row_blocks
from colloc_lib.floats import EPS
from colloc_lib.spline.state import Estimate, fuse
from colloc_lib.spline.sweep import sweep

# These bounds keep every variance far below the one that stands for "unknown".
LEAST_WEIGHT, LEAST_LAM = 1e-80, 1e-120


class Scores(NamedTuple):
    """Sums over the rows, one for each lambda."""

    loo: Array
    rss: Array
    df: Array
    residual_df: Array  # n - df, summed from positive parts since df may be nearly n

    def gcv(self, n: int) -> Array:
        return n * self.rss / self.residual_df / self.residual_df


class SplineData:
    """Sorted rows, rescaled so that x spans 1 and the weights and centred y reach 1."""

    def __init__(self, x: Array, y: Array, weights: Array) -> None:
        order = np.argsort(x)
        self.x, y, weights = x[order], y[order], weights[order]
        self.span, self.weight_unit = float(self.x[-1] - self.x[0]), float(weights.max())
        self.gaps = np.diff(self.x, prepend=self.x[0]) / self.span
        self.weights = np.maximum(weights / self.weight_unit, LEAST_WEIGHT)
        self.noise = 1 / self.weights
        self.centre = float(np.median(y))
        self.y_unit = float(abs(y - self.centre).max()) or abs(self.centre) or 1.0
        self.y = (y - self.centre) / self.y_unit

        # The fit bends for lambdas between these two. The lower one is set by the roughest wiggle
        # on three neighbouring sites, the upper one by the smoothest bend of the whole span.
        gaps = self.gaps[self.gaps > 0]
        roughest = np.min(np.minimum(gaps[1:], gaps[:-1]) ** 2 * (gaps[1:] + gaps[:-1]))
        self.sites = len(gaps) + 1
        self.lam_rough = float(roughest * self.weights.min() / 100)
        self.lam_smooth = float(self.weights.sum() / 100)

    def rounding(self) -> Array:
        """How far rounding alone, in the data or in a sweep, may put each y from its fit."""
        return EPS * (4 * abs(self.y + self.centre / self.y_unit) + 4000 * abs(self.y))

    def lam_range(self, margin: float) -> tuple[float, float]:
        """Beyond these, the fit is within 1 / margin of the interpolant or of the line."""
        return max(self.lam_rough / margin, LEAST_LAM), self.lam_smooth * margin

    def total(self, parts: Iterable[tuple[slice, Estimate, Estimate]]) -> Scores:
        """Add up the scores, given what the other rows on either side say about each row."""
        sums = []
        for rows, left, right in parts:
            y, weights = self.y[rows].copy(), self.weights[rows].copy()
            mean, variance = fuse(left, right).value()
            odds = weights * variance  # h / (1 - h), for the leverage h
            slack, loss = 1 / (1 + odds), weights * (y - mean) ** 2
            terms = loss, loss * slack * slack, odds * slack, slack
            sums.append([term.sum(axis=-1) for term in terms])
        return Scores(*np.sum(sums, axis=0))

    def scores(self, lams: Array) -> Scores:
        """The scores for many lambdas, a few at a time to bound the memory."""
        blocks = row_blocks(len(lams), len(self.y), entries=2**20)
        parts = [self.total(sweep(self.gaps, self.y, self.noise, lams[block])) for block in blocks]
        return Scores(*np.concatenate(parts, axis=1))
