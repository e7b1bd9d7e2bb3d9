"""The cubic smoothing spline, with error bars, in time and memory proportional to n."""

from functools import partial
from typing import Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from colloc_lib.checks import Array, as_number, as_vector, check_choice, check_same_rows, name_rows
from colloc_lib.spline.band import averaged_std
from colloc_lib.spline.choice import lam_by_df, lam_by_score
from colloc_lib.spline.data import Curve, SplineData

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

    def __init__(self, curve: Curve, lam: float, band: partial[Array] | None = None) -> None:
        self._curve, self._band, data = curve, band, curve.data
        loss_unit = data.weight_unit * data.y_unit * data.y_unit
        self.lam, self.df = lam, float(curve.scores.df)
        self.loo = float(curve.scores.loo) * loss_unit
        self.gcv = float(curve.scores.gcv(len(data.y))) * loss_unit

    def __repr__(self) -> str:
        return f"SplineFit(lam={self.lam:.4g}, df={self.df:.4g}, loo={self.loo:.4g})"

    @overload
    def predict(self, x: ArrayLike, return_std: Literal[False] = False) -> Array: ...
    @overload
    def predict(self, x: ArrayLike, return_std: Literal[True]) -> tuple[Array, Array]: ...
    def predict(self, x: ArrayLike, return_std: bool = False) -> Array | tuple[Array, Array]:
        r"""The spline at the points ``x``; beyond the data it is a straight line.

        With ``return_std``, also its standard error as an estimate of the noise-free function,
        so that ``mean ± 1.96 * std`` is a 95% band. It assumes independent noise, and holds on
        average along the curve, not at a sharp peak.

        If you gave ``lam`` or ``df``, it is the error of collocation with a linear trend, noise
        :math:`\sigma^2 / w_i` and the integrated Brownian kernel times :math:`\sigma^2 / \lambda`,
        where :math:`\sigma^2 = \sum_i w_i r_i^2 / (n - \mathrm{df})`. That takes both numbers as
        known, and is refused when :math:`n - \mathrm{df} < 1` or ``lam=0``.

        If the data chose :math:`\lambda`, the squared error is averaged over the posterior of
        :math:`\lambda` in that model, and widened by Student's t for the unknown
        :math:`\sigma^2`. That band exists even if the fit interpolates. As :math:`n - \mathrm{df}`
        grows to 80 it gives way to the first one, which by then covers. Until then a call costs
        some 20 fits at a given ``lam``, so pass all the points at once.
        """
        x, curve, scores = as_vector("x", x), self._curve, self._curve.scores
        mean, std = curve.at(x)
        if not return_std:
            return mean
        if self._band is not None:
            return mean, self._band(x, mean)
        # The margin lets three points have the error bars of a fit that is all but a line.
        if scores.residual_df < 0.999 or curve.lam < curve.finite_lam:
            raise ValueError("return_std needs residuals, but none are left; give a larger lam")
        return mean, std * np.sqrt(scores.rss / scores.residual_df)


def fit_spline(
    x: ArrayLike,
    y: ArrayLike,
    weights: ArrayLike | None = None,
    lam: float | None = None,
    df: float | None = None,
    criterion: str = "loo",
) -> SplineFit:
    r"""Draw a smooth curve through noisy points, choosing how smooth unless you say.

    The curve minimises :math:`\sum_i w_i (y_i - f(x_i))^2 + \lambda \int f''^2` over all functions.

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

        A row that was entered twice, or drawn twice by a bootstrap, would predict itself. So if
        rows agree in both ``x`` and ``y`` far more often than the rounding of ``y`` explains, each
        counts once in choosing ``lam`` and in the band, though all count in the fit and its scores.
        Where ``x`` and ``y`` both take few values, copies look like replicates and count as such.

        The "loo" score weights each error, so it judges a pinned curve by how well the pins are
        predicted when left out. Use "gcv" there: "loo" is refused when one ``x`` has over 10,000
        times the weight of all the others together.

    Returns
    -------
    SplineFit

    Examples
    --------
    >>> x, y = [0, 1, 2, 3, 4, 5], [0.1, 0.7, 1.1, 0.1, -0.6, -1.1]
    >>> fit = cl.fit_spline(x, y, df=4)
    >>> round(fit.df, 6), round(fit.lam, 3)
    (4.0, 0.175)
    >>> mean, std = fit.predict([2.5, 7.0], return_std=True)
    >>> mean.round(2), std.round(2)
    (array([ 0.59, -2.29]), array([0.17, 1.28]))
    """
    check_choice("criterion", criterion, ["loo", "gcv"])
    if lam is not None and df is not None:
        raise ValueError("lam and df both set the amount of smoothing; give one of them")
    if lam is not None and not np.array_equal(lam, np.inf) and as_number("lam", lam) < 0:
        raise ValueError(f"lam is negative ({lam}); give 0 or more")
    data = SplineData(*_weighted_rows(x, y, weights))
    unit = data.weight_unit * data.span * data.span * data.span
    if not 1e-270 < unit < 1e270:
        raise ValueError("lam scales as weight * span^3, past any float; rescale x or weights")
    if lam is not None:
        return SplineFit(Curve(data, float(lam) / unit), float(lam))
    if df is not None:
        own_lam = lam_by_df(data, as_number("df", df))
        return SplineFit(Curve(data, own_lam), own_lam * unit)
    distinct = data.without_copies()
    chosen = lam_by_score(distinct, criterion)
    # The copies stay in the fit, where they add weight. Lambda grows in step, to smooth as much.
    own_lam = chosen * float(data.weights.sum() / distinct.weights.sum())
    return SplineFit(Curve(data, own_lam), own_lam * unit, partial(averaged_std, distinct, chosen))


def _weighted_rows(x: ArrayLike, y: ArrayLike, weights: ArrayLike | None) -> tuple[Array, ...]:
    """The rows of positive weight, checked."""
    check_same_rows(x=x, y=y, weights=weights)
    x = as_vector("x", x)
    if len(x) > MAX_ROWS:
        raise ValueError(f"x is over the limit of {MAX_ROWS:,} rows; average neighbouring ones")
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
        raise ValueError("x has fewer than three distinct values of positive weight; give more")
    return x, y, weights
