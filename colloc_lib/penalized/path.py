"""Penalised least squares at many values of lam for the price of one (chapters 7 and 8)."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from colloc_lib import checks
from colloc_lib.checks import Array, as_array, as_number, as_table, as_vector
from colloc_lib.floats import EPS
from colloc_lib.lam_search import Score, minimize_score
from colloc_lib.penalized.chebyshev import evaluate_in_logs, interpolate_in_logs
from colloc_lib.penalized.formulas import shrinkage
from colloc_lib.penalized.leave_one_out import LeaveOneOut
from colloc_lib.penalized.modes import check_row_sizes, find_modes, lam_range
from colloc_lib.penalized.penalty import split_penalty
from colloc_lib.penalized.spline_basis import MAX_ENTRIES

MAX_P = 12_000


class PenalizedPath:
    r"""Fit a penalised regression, such as ridge or a spline, at every ``lam`` at once.

    The fits minimise :math:`\|y - \Psi\alpha\|^2 + \lambda\,\alpha^\top\Omega\alpha`.
    Set-up takes :math:`O(np^2 + p^3)` operations and keeps one :math:`n \times p` array. Every
    method takes ``lam`` as a number or as an array, whose shape then leads the result's.
    ``lam = 0`` means the limit from above, for the scores too. Its fit is the least-squares fit
    of least penalty.

    Parameters
    ----------
    design
        :math:`\Psi`, of shape (n, p) with p at most 12,000. It may have any rank, and p may
        exceed n. For weights, multiply its rows and ``y`` by their square roots.
    penalty
        :math:`\Omega`, symmetric and positive semidefinite. No nonzero :math:`\alpha` may have
        both :math:`\Psi\alpha = 0` and :math:`\Omega\alpha = 0`. If it and ``design`` are data
        frames, its rows and columns are matched to the columns of ``design`` by name.
    y
        The n observed values.
    null_space
        Columns that span the null space of :math:`\Omega`. By default it is found from the
        eigenvalues, and you are asked for it if rounding leaves it in doubt.

    Notes
    -----
    Expect relative errors below 1e-9, or a few times 1e-8 in :meth:`loo` when a leverage is
    nearly 1. Mixed column scales and an offset in ``y`` (when constants are free) cost few digits,
    though ``coef`` may keep only six when the scales span 16 decades. A row :math:`10^k` times
    the others can cost k digits. From about k = 9 the design is refused, if the large rows are
    at most half of all and stand 1e4 clear of the rest. Where sizes instead fall away gradually,
    or in a few rows only, the smallest rows may count as zero.

    Columns that depend on the others, to rounding, count as dependent. But if the rest are nearly
    dependent too, as with powers of a date, rounding may have erased a real column. A ``lam``
    small enough for that to matter is refused: centre the variable before taking powers.

    Sizes beyond 1e140 or below 1e-140, and results of over 500 million numbers, are refused.

    A spline's penalty is so ill-conditioned that merely rounding its entries moves a heavily
    smoothed fit, whatever the solver. Expect errors, relative to ``y``, of 1e-8 with 500 knots,
    1e-6 with 1,000 random ones, and 3e-4 with a cluster at 1e-12 times the usual spacing.
    :func:`fit_spline` never forms that matrix, so prefer it for a knot at every point.

    Examples
    --------
    >>> design, y = [[1, 0], [1, 1], [1, 2], [1, 4]], [1, 1, 3, 4]
    >>> path = cl.PenalizedPath(design, np.diag([0, 1]), y)
    >>> path.coef([0, 10]).round(2)
    array([[0.8 , 0.83],
           [1.57, 0.39]])
    >>> round(path.df(10), 2), round(path.loo(10), 2)
    (1.47, 6.86)
    """

    def __init__(
        self,
        design: ArrayLike,
        penalty: ArrayLike,
        y: ArrayLike,
        null_space: ArrayLike | None = None,
    ) -> None:
        checks.check_same_rows(design=design, y=y)
        columns, design = checks.column_names(design), as_table("design", design)
        (n, p), y = design.shape, as_vector("y", y, len(design))
        if n == 0 or p > MAX_P:
            raise ValueError(f"design is {n} x {p}; give at least one row, and p <= {MAX_P:,}")
        penalty = checks.in_column_order("penalty", penalty, columns)
        penalty = as_table("penalty", _rows_by_name("penalty", penalty, columns))
        if penalty.shape != (p, p):
            raise ValueError(f"penalty has shape {penalty.shape}; give {(p, p)}, to match design")
        check_row_sizes(design)
        split = split_penalty(penalty, _rows_by_name("null_space", null_space, columns), design)
        self._modes, self._least_lam = find_modes(design, split, y)
        self._loo = LeaveOneOut(self._modes, design, split, y)
        # If y costs no penalty, to rounding, then rounding is all that the scores hold.
        bend = np.append(self._modes.z[self._modes.kappa > 0], self._modes.y_perp)
        self._all_lams_tie = np.sqrt(bend @ bend / n) <= EPS * abs(y).max() + 1e-13 * np.ptp(y)

    def coef(self, lam: ArrayLike) -> Array:
        r"""The coefficients :math:`\alpha_\lambda`, in :math:`O(p^2)` for each ``lam``."""
        return self._modes.coef(self._lams(lam, len(self._modes.v)))

    def fitted(self, lam: ArrayLike) -> Array:
        r"""The fitted values :math:`\Psi\alpha_\lambda`, in :math:`O(np)` for each ``lam``."""
        return self._modes.fitted(self._lams(lam, len(self._modes.u)))

    def leverages(self, lam: ArrayLike) -> Array:
        """The diagonal of the hat matrix, in :math:`O(np)` for each ``lam``."""
        kept = shrinkage(self._modes.kappa, self._lams(lam, len(self._modes.u)))[0]
        return np.minimum(kept @ (self._modes.u**2).T, 1)

    def df(self, lam: ArrayLike) -> Array | float:
        """The degrees of freedom, the trace of the hat matrix, in :math:`O(p)` for each ``lam``."""
        return _in_batches(self._modes.df, self._lams(lam))

    def loo(self, lam: ArrayLike) -> Array | float:
        """The sum of squared leave-one-out errors, in :math:`O(np)` for each ``lam``.

        A row whose leverage is within 1e-8 of 1 is refitted, once for all ``lam``. The score is
        refused if the other rows leave that row's prediction undetermined, or if ``lam`` is so
        small that hundreds of rows would need refitting.
        """
        return _in_batches(self._loo, self._lams(lam, least=self._loo.least_lam))

    def gcv(self, lam: ArrayLike) -> Array | float:
        r""":math:`n \sum r_i^2 / (n - \mathrm{df})^2`, in :math:`O(p)` for each ``lam``."""
        if np.sum(self._modes.kappa == 0) == len(self._modes.u):
            raise ValueError("gcv is undefined, since every lam fits y exactly; add rows")
        return _in_batches(self._modes.gcv, self._lams(lam))

    def best_lam(self, criterion: str = "loo") -> float:
        """The ``lam`` with the least ``"loo"`` or ``"gcv"`` score; of several, the largest.

        The search covers the whole range in which the fit changes, and refines every valley to
        about 0.01%. It returns an end of the range if the score falls all the way there, and the
        upper end if ``y`` costs no penalty. If the score is still falling where rounding makes
        smaller values of ``lam`` unusable, there is no answer and it says so.

        Both scores take the rows as independent. A row that was entered twice predicts itself
        and pulls ``lam`` down, so drop such copies first.
        """
        checks.check_choice("criterion", criterion, ["loo", "gcv"])
        lam_min, lam_max = lam_range(self._modes)
        lam_min = lam_max if self._all_lams_tie else lam_min
        edge = max(self._least_lam, self._loo.least_lam if criterion == "loo" else 0)
        best = minimize_score(getattr(self, criterion), max(lam_min, edge), max(lam_max, edge))
        if best == edge:
            raise ValueError(
                f"{criterion} still falls at lam = {edge:.2g}, below which rounding hides it; use "
                "fewer or centred columns, another criterion or, for a spline, fit_spline"
            )
        return best

    def loo_curve(self, lam_min: float, lam_max: float) -> Callable[[ArrayLike], Array | float]:
        """A stand-in for :meth:`loo` from ``lam_min`` to ``lam_max``, at a cost free of n.

        It interpolates the logarithm of the score at Chebyshev nodes in ``log(lam)``, doubling
        their number until the relative error is below 1e-9. That takes some 30 exact scores for
        each decade, so it pays when you want many more than that.
        """
        lam_min, lam_max = as_number("lam_min", lam_min), as_number("lam_max", lam_max)
        if not 0 < lam_min < lam_max:
            raise ValueError(f"give 0 < lam_min < lam_max, not {lam_min:g} and {lam_max:g}")
        series = interpolate_in_logs(lambda lams: np.asarray(self.loo(lams)), lam_min, lam_max)
        return partial(evaluate_in_logs, series)

    def _lams(self, lam: ArrayLike, entries_each: int = 1, least: float = 0) -> Array:
        lams = as_array("lam", lam)
        if (lams < 0).any():
            raise ValueError(f"lam is negative ({lams.min():g}); give lam >= 0")
        if (lams < (least := max(least, self._least_lam))).any():
            raise ValueError(
                "lam is so small that rounding hides a nearly dependent column, or many leverages' "
                f"distance from 1; use lam above {1.1 * least:.2g}, or centre before taking powers"
            )
        if lams.size * entries_each > MAX_ENTRIES:
            raise ValueError(f"the result would pass {MAX_ENTRIES:,} numbers; give lam in batches")
        return lams


def _rows_by_name(name: str, table: Any, columns: list[Any] | None) -> Any:
    """A pandas object with a row for each column of the design, in the order of those."""
    return checks.in_column_order(name, table.T, columns).T if hasattr(table, "iloc") else table


def _in_batches(score: Score, lams: Array) -> Array | float:
    """One number for each lam, computed a few at a time so that memory stays bounded."""
    batches = np.array_split(lams.ravel(), 1 + lams.size // 256)
    scores = np.concatenate([score(batch) for batch in batches])
    return scores.reshape(lams.shape) if lams.ndim else float(scores[0])
