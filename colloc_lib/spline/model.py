"""The cubic smoothing spline, with error bars, in time and memory proportional to n."""

from functools import cached_property
from typing import Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from colloc_lib.checks import Array, as_number, as_vector, check_choice, name_rows, row_blocks
from colloc_lib.spline.choice import lam_by_df, lam_by_score
from colloc_lib.spline.data import SplineData
from colloc_lib.spline.state import Estimate, cross, fuse, observe
from colloc_lib.spline.sweep import sweep

MAX_ROWS = 20_000_000


class SplineFit:
    r"""A smoothing spline, as :func:`fit_spline` returns it.

    Attributes
    ----------
    lam
        The smoothing parameter, in the units of the data.
    df
        Degrees of freedom: the trace of the hat matrix.
    loo
        :math:`\sum_i w_i e_i^2` for the leave-one-out errors :math:`e_i`. One row is left out at
        a time, and rows tied with it stay.
    gcv
        :math:`n \sum_i w_i r_i^2 / (n - \mathrm{df})^2` for the residuals :math:`r_i` and the
        :math:`n` rows of positive weight; at ``lam=0``, its limit.
    """

    def __init__(self, data: SplineData, lam: float, own_lam: float) -> None:
        # Past this range the fit no longer changes, to the last digit.
        n, (least, most) = len(data.y), data.lam_range(1e20)
        self._data, self._lam, self._own_lam = data, min(max(own_lam, least), most), own_lam
        parts = sweep(data.gaps, data.y, data.noise, np.array([self._lam]))
        sides = np.empty((2, 5, n))
        for rows, left, right in parts:
            sides[:, :, None, rows] = left, right
        self._left, self._right = Estimate(*sides[0]), Estimate(*sides[1])
        self._scores = data.total(
            (rows, self._left.at(rows), self._right.at(rows)) for rows in row_blocks(n, 8)
        )
        loss_unit = data.weight_unit * data.y_unit * data.y_unit
        self.lam, self.df = lam, float(self._scores.df)
        self.loo = float(self._scores.loo) * loss_unit
        self.gcv = float(self._scores.gcv(n)) * loss_unit

    def __repr__(self) -> str:
        return f"SplineFit(lam={self.lam:.4g}, df={self.df:.4g}, loo={self.loo:.4g})"

    @overload
    def predict(self, x: ArrayLike, return_std: Literal[False] = False) -> Array: ...
    @overload
    def predict(self, x: ArrayLike, return_std: Literal[True]) -> tuple[Array, Array]: ...
    def predict(self, x: ArrayLike, return_std: bool = False) -> Array | tuple[Array, Array]:
        r"""The spline at the points ``x``; beyond the data it is a straight line.

        With ``return_std``, also the standard deviation of its error as an estimate of the
        noise-free function: that of collocation with a linear trend, noise :math:`\sigma^2 / w_i`
        and the integrated Brownian kernel times :math:`\sigma^2 / \lambda`, where
        :math:`\sigma^2 = \sum_i w_i r_i^2 / (n - \mathrm{df})`. It assumes independent noise, and
        takes :math:`\lambda` as known. It is refused when :math:`n - \mathrm{df} < 1` or ``lam=0``.
        """
        x, data = as_vector("x", x), self._data
        # The margin lets three points have the error bars of a fit that is all but a line.
        if return_std and (self._scores.residual_df < 0.999 or self._own_lam < self._lam):
            raise ValueError(
                "return_std needs an estimate of the noise, but the spline (nearly) interpolates: "
                f"df is {self.df:.6g} with {len(data.y)} rows; give a larger lam or a smaller df"
            )
        with np.errstate(over="ignore"):
            blocks = [x[block] for block in row_blocks(len(x), 8)] or [x]
            mean = np.concatenate([self._mean(block) for block in blocks])
            if not return_std:
                return mean
            variance = np.concatenate([self._variance(block) for block in blocks])
            noise = self._scores.rss / self._scores.residual_df
            return mean, data.y_unit * np.sqrt(variance * noise)

    def _mean(self, x: Array) -> Array:
        edges, cubics = self._pieces
        site, reach, a, b, c, d = cubics.take(edges.searchsorted(x, side="right"), axis=0).T
        t = (x - site) / reach
        return a + t * (b + t * (c + t * d))

    @cached_property
    def _pieces(self) -> tuple[Array, Array]:
        """Where pieces meet, and their cubics: one on either side of each site, to mid-gap.

        Expanding about the nearer site loses no digits beside a very long gap.
        """
        data, x, n = self._data, self._data.x, len(self._data.x)
        value, slope = np.empty((2, n))
        for rows in row_blocks(n, 8):
            others = fuse(self._left.at(rows), self._right.at(rows))
            state = observe(others, data.y[rows], data.noise[rows])[0]
            value[rows], slope[rows] = data.y_unit * state.value()[0], data.y_unit * state.slope
        cubics = np.empty((n, 2, 6))
        for side, own, other in (0, np.s_[1:], np.s_[:-1]), (1, np.s_[:-1], np.s_[1:]):
            reach, rise = x[other] - x[own], value[other] - value[own]
            near, far = reach / data.span * slope[own], reach / data.span * slope[other]
            bends = 3 * rise - 2 * near - far, near + far - 2 * rise
            cubics[own, side].T[:] = x[own], reach, data.centre + value[own], near, *bends
        for end in 0, -1:
            cubics[end, end] = x[end], data.span, data.centre + value[end], slope[end], 0, 0
        twice = x.repeat(2)
        return (twice[:-1] + twice[1:]) / 2, cubics.reshape(-1, 6)

    def _variance(self, x: Array) -> Array:
        inside = np.clip(x, self._data.x[0], self._data.x[-1])
        beyond = (x - inside) / self._data.span
        return (
            self._state(inside).value(beyond)[1] + (abs(beyond) / np.cbrt(self._own_lam)) ** 3 / 3
        )

    def _state(self, x: Array) -> Estimate:
        """Bring what is known on each side to points within the data, and combine it."""
        data, sides = self._data, []
        after = np.maximum(np.searchsorted(data.x, x), 1)
        for side, rows in (self._left, after - 1), (self._right, after):
            known = observe(side.at(rows), data.y[rows], data.noise[rows])[0]
            sides.append(cross(known, (x - data.x[rows]) / data.span, self._lam))
        return fuse(*sides)


def fit_spline(
    x: ArrayLike,
    y: ArrayLike,
    weights: ArrayLike | None = None,
    lam: float | None = None,
    df: float | None = None,
    criterion: str = "loo",
) -> SplineFit:
    r"""Minimise :math:`\sum_i w_i (y_i - f(x_i))^2 + \lambda \int f''^2` over all functions.

    Time and memory are :math:`O(n)` for each :math:`\lambda` tried, after sorting; a million
    rows need about 400 MB. Ties, clusters and extreme :math:`\lambda` cost no digits: on 100,000
    random points the fit is right to about 1e-14 of the size of ``y``.

    Parameters
    ----------
    x, y : array_like, shape (n,)
        The data, in any order, up to 20 million rows. ``x`` may have ties, but needs three
        distinct values; those closer than 1e-40 of its range count as tied. No entry may
        exceed 1e300.
    weights : array_like, shape (n,), optional
        Inversely proportional to the noise variances; 1 by default. A row of zero weight is
        ignored, and a positive weight counts as at least 1e-80 of the largest. A huge weight pins
        the curve to a point.
    lam : float, optional
        From 0, which interpolates, to ``inf``, which gives the least-squares line.
    df : float, optional
        Instead of ``lam``: the degrees of freedom, from 2 to the number of distinct ``x``.
        It is met to about eight digits or better.
    criterion : {"loo", "gcv"}
        The score that chooses ``lam`` when neither ``lam`` nor ``df`` is given. Both assume
        independent noise: they take correlated noise for signal, and follow it. The search runs
        from the interpolant to the line and refines every valley, to about 0.01% in ``lam``, or
        1% from 2,000 rows on, where it also skips a ``lam`` that plainly overfits. Data that
        lie on a line, to 1e-12 of their range, get the line. With about ten rows, the best
        score is sometimes the interpolant's.

        The "loo" score weights each error, so it judges a pinned curve by how well the pins are
        predicted when left out. Use "gcv" there: "loo" is refused when one ``x`` has over 10,000
        times the weight of all the others together.

    Returns
    -------
    SplineFit

    Examples
    --------
    >>> x, y = [0, 1, 2, 3, 4, 5], [0.1, 0.7, 1.1, 0.1, -0.6, -1.1]
    >>> fit = fit_spline(x, y, df=4)
    >>> round(fit.df, 6), round(fit.lam, 3)
    (4.0, 0.175)
    >>> mean, std = fit.predict([2.5, 7.0], return_std=True)
    >>> mean.round(2), std.round(2)
    (array([ 0.59, -2.29]), array([0.17, 1.28]))
    """
    check_choice("criterion", criterion, ["loo", "gcv"])
    if lam is not None and df is not None:
        raise ValueError("lam and df both set the amount of smoothing; give one of them")
    if lam is not None and not np.array_equal(lam, np.inf):
        lam = as_number("lam", lam)
        if lam < 0:
            raise ValueError(f"lam is negative ({lam:g}); give 0 or more")
    data = SplineData(*_weighted_rows(x, y, weights))
    unit = data.weight_unit * data.span * data.span * data.span
    if not 1e-270 < unit < 1e270:
        raise ValueError(
            f"x spans {data.span:g} and weights reach {data.weight_unit:g}, so lam, which scales "
            "as weight * span^3, may not fit in a float; rescale x or weights"
        )
    if lam is not None:
        return SplineFit(data, float(lam), float(lam) / unit)
    own_lam = lam_by_score(data, criterion) if df is None else lam_by_df(data, as_number("df", df))
    return SplineFit(data, own_lam * unit, own_lam)


def _weighted_rows(x: ArrayLike, y: ArrayLike, weights: ArrayLike | None) -> tuple[Array, ...]:
    """The rows of positive weight, checked."""
    x = as_vector("x", x)
    if len(x) > MAX_ROWS:
        raise ValueError(
            f"x has {len(x):,} rows, over the limit of {MAX_ROWS:,}; average neighbouring rows "
            "and pass their counts as weights"
        )
    y = as_vector("y", y, len(x))
    weights = np.ones(len(x)) if weights is None else as_vector("weights", weights, len(x))
    if np.any(weights < 0):
        rows = name_rows(np.flatnonzero(weights < 0))
        raise ValueError(f"weights is negative in {rows}; give 0 to ignore a row")
    x, y, weights = (column[weights > 0] for column in (x, y, weights))
    for name, column in ("x", x), ("y", y):
        if abs(column).max(initial=0) > 1e300:
            raise ValueError(f"{name} has entries beyond 1e300, too near overflow; rescale it")
    if not (len(x) and np.any((x.min() < x) & (x < x.max()))):
        raise ValueError(
            "x has fewer than three distinct values of positive weight, too few to show a bend; "
            "give more points, or fit a straight line"
        )
    return x, y, weights
