"""A spline's data in units of their own, and the curve through them at one lambda."""

from copy import copy

import numpy as np

from colloc_lib.checks import Array, row_blocks
from colloc_lib.copies import are_copied, label_ties
from colloc_lib.floats import EPS
from colloc_lib.spline.formulas import UNKNOWN, Estimate, Scores, cross, fuse, observe, score_rows
from colloc_lib.spline.sweep import sweep

# These bounds keep every variance far below the one that stands for "unknown".
LEAST_WEIGHT, LEAST_LAM = 1e-80, 1e-120
# Where tied rows disagree, the filter loses a digit of the curve for each factor of ten by which
# they outweigh the rest. Past this ratio of weights they are pooled.
HEAVY = 1e3


class SplineData:
    """Sorted rows, rescaled so that x spans 1 and the weights and centred y reach 1."""

    def __init__(self, x: Array, y: Array, weights: Array) -> None:
        order = np.argsort(x)
        self.x, y, weights = x[order], y[order], weights[order]
        self.span, self.weight_unit = float(self.x[-1] - self.x[0]), float(weights.max())
        self.gaps = np.diff(self.x, prepend=self.x[0]) / self.span
        self.weights = np.maximum(weights / self.weight_unit, LEAST_WEIGHT)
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

    def without_copies(self) -> "SplineData":
        """Each distinct row once, or all the rows if chance explains the repeats."""
        y = self.centre + self.y_unit * self.y
        site, level = (label_ties(column, 4 * EPS * abs(column).max()) for column in (self.x, y))
        if site.max() < 2 or not are_copied(site, level):
            return self
        # Of each set of copies keep the heaviest, so that the order of the rows plays no part.
        order = np.argsort(-self.weights)
        rows = order[np.unique((site * len(y) + level)[order], return_index=True)[1]]
        return SplineData(self.x[rows], y[rows], self.weight_unit * self.weights[rows])

    def pooled(self) -> "SplineData":
        """The same curve, with each site's weight and mean in its first row, and no other row."""
        twin, first = copy(self), np.searchsorted(self.x, self.x)
        twin.weights = np.maximum(np.bincount(first, self.weights, len(first)), 1 / UNKNOWN)
        twin.y = np.bincount(first, self.weights * self.y, len(first)) / twin.weights
        return twin

    def lam_range(self, margin: float) -> tuple[float, float]:
        """Beyond these, the fit is within 1 / margin of the interpolant or of the line."""
        return max(self.lam_rough / margin, LEAST_LAM), self.lam_smooth * margin

    def scores(self, lams: Array, keep: Array | None = None) -> Scores:
        """The scores for many lambdas, a few at a time to bound the memory.

        `keep`, of shape (2, 5, lambdas, rows), receives the messages that leave each row.
        """
        totals = np.zeros((len(Scores._fields), len(lams)))
        for some in row_blocks(len(lams), len(self.y), entries=2**20):
            for rows, left, right in sweep(self.gaps, self.y, 1 / self.weights, lams[some]):
                y, w = self.y[rows], self.weights[rows]
                totals[:, some] += score_rows(left, right, y, w)
                if keep is not None:
                    keep[..., some, rows] = [observe(side, y, 1 / w)[0] for side in (left, right)]
        return Scores(*totals)


class Curve:
    """The spline at one lambda, kept as the messages that leave each row to either side."""

    def __init__(self, data: SplineData, lam: float) -> None:
        # Past this range the fit no longer changes, to the last digit.
        self.data, self.lam, self.finite_lam = data, lam, np.clip(lam, *data.lam_range(1e20))
        self.messages = np.empty((2, 5, 1, len(data.y)))
        self.scores = Scores(*np.ravel(data.scores(np.array([self.finite_lam]), self.messages)))
        if data.sites < len(data.y) and data.weights.min() < 1 / HEAVY:
            data.pooled().scores(np.array([self.finite_lam]), self.messages)

    def at(self, x: Array) -> Array:
        """Two rows: the spline at x, and its standard error if the noise's is 1 in `data.y`."""
        data, found = self.data, np.empty((2, len(x)))
        for block in row_blocks(len(x), 8):
            inside = np.clip(x[block], data.x[0], data.x[-1])
            after, sides = np.maximum(np.searchsorted(data.x, inside), 1), []
            for messages, rows in zip(self.messages[:, :, 0], (after - 1, after)):
                step = (inside - data.x[rows]) / data.span
                sides.append(cross(Estimate(*messages.take(rows, axis=1)), step, self.finite_lam))
            # Beyond the data the spline goes straight on, while the function may go on bending.
            beyond = (x[block] - inside) / data.span
            with np.errstate(over="ignore"):
                mean, variance = fuse(*sides).value(beyond)
                variance += (abs(beyond) / np.cbrt(max(self.lam, self.finite_lam))) ** 3 / 3
            found[:, block] = data.centre + data.y_unit * mean, data.y_unit * np.sqrt(variance)
        return found
