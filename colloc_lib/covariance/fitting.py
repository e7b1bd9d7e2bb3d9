"""Choose a kernel's parameters and the noise by likelihood, and allow for their being estimates."""

import warnings
from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from colloc_lib.checks import Array, check_choice
from colloc_lib.collocation.model import CollocationModel, Moments
from colloc_lib.collocation.problem import Problem, Solver
from colloc_lib.covariance.doubts import doubts
from colloc_lib.covariance.formulas import mean_squared_error
from colloc_lib.covariance.likelihood import CONDITION_BOUND, Likelihood
from colloc_lib.covariance.posterior import Draws, draw_posterior
from colloc_lib.covariance.ranges import Ranges
from colloc_lib.covariance.rows import few_rows, in_standard_order
from colloc_lib.covariance.search import ROWS, TERMS, highest_peak
from colloc_lib.kernels.base import Kernel
from colloc_lib.kernels.functionals import Target
from colloc_lib.kernels.gram import diagonal
from colloc_lib.kernels.origins import move_origins


class FittedModel(CollocationModel):
    """A model whose errors allow for the other kernels that the data leave possible."""

    likelihood: Likelihood
    theta: Array

    @cached_property
    def _draws(self) -> Draws:
        return draw_posterior(self.likelihood, self.theta)

    def _with_errors(self, moments: Callable[[Solver], Moments]) -> Moments:
        f_hat, plug_in = moments(self.solver)
        if self._problem.neighbours and len(self.data.y) > TERMS[-1]:
            return f_hat, plug_in
        ranges, solve = self.likelihood[:2]
        draws = ((w, *moments(solve(ranges.kernel(t), np.exp(t[0])))) for w, t in self._draws)
        return f_hat, mean_squared_error(f_hat, draws)


def fit_collocation(
    kernel: Kernel,
    observed: Target,
    values: ArrayLike,
    trend: str,
    noise: ArrayLike | str = "fit",
    *,
    covariates: ArrayLike | None = None,
    neighbours: int | None = None,
) -> CollocationModel:
    """Fit a kernel and the noise by likelihood, restricted if there is a trend, and collocate.

    No starting values are needed, and the units, offsets and order of the data do not matter.
    Many starts are tried, from the spacing of the sites to their extent, and the best are climbed
    by Newton's method. That finds the highest of several peaks as a rule, but it is no guarantee,
    least of all with :class:`Spherical`, whose likelihood has many small bumps. The cost is that
    of some 5 to 30 inversions of the Gram matrix, more for a sum, and memory for about five.

    Parameters
    ----------
    kernel : Kernel
        The family, which may be any sum or product. Every variance and length is fitted, and the
        values given for them are ignored; a period, an origin and a smoothness stay as they are.
        Give it one length for each coordinate, as in ``Matern(2.5, length=[1, 1, 1])``, if these
        are in different units. See :class:`Kernel` for one of your own.
    observed, values, covariates, neighbours
        As for :func:`collocate`.
    trend : {"zero", "constant", "linear"}
        The mean of the function. Use "constant" unless you know better.
    noise : "fit", float or array of shape (n,)
        The variance of the measurement errors. "fit" finds one for all rows, which should then
        share a unit. Exact data get a negligible one: about 1e-10 of their own variance or the
        kernel's. Rows that repeat exactly more often than chance explains are taken for copies,
        which say nothing of the noise, and the fit and its error bars count each once.

    Returns
    -------
    CollocationModel
        Its ``kernel`` and ``noise`` are the estimates, and its predictions, likelihood and
        leave-one-out figures are theirs. Its variances, covariances and samples allow for their
        being estimates, by averaging over the kernels that the data leave possible. That work is
        done when first asked for, and is skipped with ``neighbours`` on over 6,000 rows, where
        it changes little. ``collocate(model.kernel, ..., model.noise)`` takes them as known.

    Warns
    -----
    UserWarning
        If a single kernel's length runs to a bound, if the values look like pure noise, or if a
        few nearly coincident sites hold the length down. Smooth exact data take the length as far
        as double precision allows; that is normal, and silent.

    Raises
    ------
    ValueError
        If the values do not vary about the trend, or for the reasons that :func:`collocate` gives.

    Examples
    --------
    >>> x, y = range(10), [0, 0.4, 1, 1, 0.7, 0.7, 0.5, -0.1, -1, -1.4]
    >>> model = cl.fit_collocation(cl.Matern(2.5), x, y, trend="constant")
    >>> mean, std = model.predict([4.5], return_std=True)
    >>> print(f"{mean[0]:.1f} ± {1.96 * std[0]:.1f}")
    0.7 ± 0.2
    """
    if fit_noise := isinstance(noise, str):
        check_choice("noise", noise, ["fit"])
    given = 1.0 if isinstance(noise, str) else noise  # A fitted noise is a multiple of this.
    problem = Problem(kernel, observed, values, given, trend, covariates, neighbours)
    data, axes = in_standard_order(problem, drop_copies=fit_noise)
    ranges = Ranges(kernel, data, few := few_rows(data, ROWS[0]), fit_noise, axes)
    likelihood, theta = highest_peak(ranges, data, neighbours)
    fitted, level = ranges.kernel(theta), float(np.exp(theta[0]))
    if len(data.y) < len(problem.values):  # With less noise the copies would make C singular.
        prior = move_origins(fitted, data.observed, data.degree)
        level = max(level, float(diagonal(prior, data.observed).max()) / CONDITION_BOUND)
    model = FittedModel(fitted, problem, level if fit_noise else problem.noise)
    model.likelihood, model.theta = likelihood, theta
    if doubt := doubts(model, ranges, theta, few):
        warnings.warn(doubt, stacklevel=2)
    return model
