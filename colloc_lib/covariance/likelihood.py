"""The likelihood as a function of theta, with its gradient and curvature."""

from typing import NamedTuple

import numpy as np

from colloc_lib.checks import Array
from colloc_lib.collocation.cholesky import MAX_CONDITION, SingularSystemError
from colloc_lib.collocation.problem import Solve, Solver
from colloc_lib.covariance import formulas
from colloc_lib.covariance.derivatives import derivatives
from colloc_lib.covariance.newton import Position
from colloc_lib.covariance.ranges import Ranges

# On smooth exact data the likelihood rises until C is singular. Past this condition number a
# penalty pushes back, so that the search can slide along the limit and end on it.
CONDITION_BOUND = MAX_CONDITION / 5
COARSEST = 0.02  # the accuracy of a log-likelihood at that bound


class Point(NamedTuple):
    """A value of theta and its log-likelihood. Its C is ``scale`` times the ``solver``'s."""

    theta: Array
    height: float
    solver: Solver
    scale: float


class Likelihood(NamedTuple):
    """The ``ranges`` of theta, a way to ``solve`` at one, and the ``accuracy`` worth seeking."""

    ranges: Ranges
    solve: Solve
    accuracy: float = 1e-6

    def at(self, theta: Array) -> Point | None:
        """Move theta to the best overall scale, if that is free. None if C is singular."""
        ranges, scale = self.ranges, 1.0
        try:
            solver = self.solve(ranges.kernel(theta), np.exp(theta[0]))
        except SingularSystemError:
            return None
        if ranges.scaling.any():
            best = formulas.best_scale(solver.misfit, solver.contrasts)
            scale = max(best, ranges.least_noise / np.exp(theta[0]), 1e-100)
        theta = theta + ranges.scaling * np.log(scale)
        return Point(theta, solver.log_likelihood(scale), solver, scale)

    def with_slopes(self, theta: Array) -> Position | None:
        return self.slopes_at(point) if (point := self.at(theta)) else None

    def slopes_at(self, point: Point) -> Position:
        """The height with its gradient and curvature, less the penalty for ill conditioning."""
        theta, height, solver, scale = point
        d = derivatives(solver)
        own = slice(len(theta))  # Moving an origin may have added a term, which is not fitted.
        gradient = formulas.gradient(d, scale)[own]
        curvature = formulas.curvature(d, scale)[own, own]
        if (excess := np.log(d.condition / CONDITION_BOUND)) > 0:
            # Scaling all the variances leaves the condition number alone. What the slopes say
            # otherwise belongs to the diagonal, which each variance moves by its share.
            variances = self.ranges.kinds == "variance"
            shares = np.exp(theta - self.ranges.high) * (variances & self.ranges.free)
            outward = d.condition_slopes[own]
            outward = outward - (outward @ variances) * shares / shares.sum()
            height -= solver.contrasts * excess**2
            gradient -= 2 * solver.contrasts * excess * outward
            curvature += 2 * solver.contrasts * np.outer(outward, outward)
        # Stop well before rounding, which differs between units, starts to choose the steps. It
        # soon would if all lengths have run away, growing with the variance for ever smaller gains.
        all_ran_away = min(self.ranges.ran_away(theta), default=False)
        rounding = COARSEST if all_ran_away else min(1e-11 * d.condition, COARSEST)
        return Position(theta, height, gradient, curvature, self.accuracy + rounding)
