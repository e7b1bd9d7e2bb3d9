"""Collocation as users call it: check the input, ask a solver, and check what comes back."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from colloc_lib.checks import Array, check_same_rows, check_whole, name_rows
from colloc_lib.collocation.dense import DenseSolver
from colloc_lib.collocation.problem import Problem, Solver, solver_for
from colloc_lib.collocation.rounding import settle_variances
from colloc_lib.kernels.base import Kernel, Sum, weighted_terms
from colloc_lib.kernels.functionals import Functionals, Target, value
from colloc_lib.kernels.gram import accept, cross, diagonal, gram, mirror
from colloc_lib.kernels.origins import brownian_terms, origin_excess

Moments = tuple[Array, Array]  # estimates, and the variances or covariance matrix of their errors


class CollocationModel:
    """The estimate that :func:`collocate` and :func:`fit_collocation` return.

    A ``target`` is an array of points or a batch of functionals; a data frame's columns are matched
    by name. Errors are those of the noise-free function. ``predict`` and ``variance`` take:

    ``covariates``
        Their values at the targets, if the model has covariates.
    ``part``
        Estimate only this term of a sum of kernels, counted from 0, without the trend. A Brownian
        term is zero at its origin, so put that at the first site if you want the term's error.
    ``new_measurement``
        Add the noise to the variance, for predicting a measurement and not the function.

    Attributes
    ----------
    kernel
        The covariance function. If it is a sum, ``kernel.terms`` lists its terms.
    noise
        The variance of the measurement errors, one number or one for each observation.
    trend
        The name of the trend.

    Notes
    -----
    A variance is a difference from the prior variance, so one below about 1e-15 of that is only
    rounding. More digits are lost if a target's terms cancel, as in a difference quotient with a
    step below 1e-4 lengths, or if a Brownian origin is far from the data. A variance is refused
    when fewer than four digits are left and its error could pass 1e-7 of the prior variance,
    unless the target is a combination of exact observations: then it is zero.
    """

    def __init__(self, kernel: Kernel, problem: Problem, noise: float | Array) -> None:
        self.kernel, self.noise, self.trend = kernel, noise, problem.trend.name
        self._problem, self._trend = problem, problem.trend
        self.data = problem.data._replace(noise=np.full(len(problem.values), noise))
        self.solver = solver_for(self.data, problem.neighbours, kernel)(kernel, 1.0)

    def __repr__(self) -> str:
        size = len(self.data.y)
        return f"<collocation of {size} observations: {self.kernel!r}, {self.trend} trend>"

    def predict(
        self,
        target: Target,
        return_std: bool = False,
        *,
        covariates: ArrayLike | None = None,
        part: int | None = None,
        new_measurement: bool = False,
    ) -> Any:
        """The estimate of each target and, if asked, the standard deviation of its error."""
        if part is not None:
            check_whole("part", part, 0, len(weighted_terms(self.kernel)) - 1)
        if new_measurement and (part is not None or np.ptp(self.noise)):
            raise ValueError("new_measurement needs one noise and no part; add the noise yourself")
        F = self.accept(target)
        t_F = self._basis(F, covariates) if part is None else np.zeros((len(self.solver.R), len(F)))

        def moments(solver: Solver) -> Moments:
            used = own = solver.prior
            if part is not None:  # Without the trend, a Brownian term feels its true origin.
                used, own = (Sum(weighted_terms(k)[part : part + 1]) for k in (used, solver.kernel))
            mean, variance = solver.moments(used, F, t_F, diagonal(own, F) if return_std else None)
            return mean, variance + new_measurement * solver.noise[0]

        mean, variance = self._with_errors(moments) if return_std else moments(self.solver)
        mean = mean + np.vecdot(t_F.T, self._problem.offset)
        return (mean, np.sqrt(self._settled(variance, F))) if return_std else mean

    def variance(self, target: Target, **keywords: Any) -> Array:
        r"""The error variance :math:`\sigma^2(F)` of each target, with the trend's share."""
        return self.predict(target, return_std=True, **keywords)[1] ** 2

    def covariance(self, target: Target, *, covariates: ArrayLike | None = None) -> Array:
        """The covariance matrix of the targets' errors."""
        t_F = self._basis(F := self.accept(target), covariates)

        def moments(solver: Solver) -> Moments:
            solver = _dense(solver, "covariance, like sample,")
            k_FF, k_F = gram(solver.prior, F), cross(solver.prior, F, solver.data.observed).T
            return solver.estimate(k_F, t_F), solver.error_covariance(k_FF, k_F, t_F)

        out = self._with_errors(moments)[1]
        np.fill_diagonal(out, self._settled(out.diagonal(), F))
        return mirror(out)

    def weights(self, target: Target, *, covariates: ArrayLike | None = None) -> Array:
        """The (targets, observations) matrix that turns the values into the predictions."""
        solver, F = _dense(self.solver, "weights"), self.accept(target)
        k_F = cross(solver.prior, F, self.data.observed).T
        return solver.weights(k_F, self._basis(F, covariates)).T

    @property
    def coefficients(self) -> Array:
        r"""The vector :math:`c` in :math:`\hat f = \text{trend} + \sum_i c_i k(\cdot, L_i)`."""
        return _dense(self.solver, "coefficients").c.copy()

    @property
    def trend_coefficients(self) -> Array:
        """The constant, the slopes, then the covariates' coefficients, in the data's units."""
        return self._trend.to_user @ (self._problem.offset + self.solver.beta)

    @property
    def trend_covariance(self) -> Array:
        """The covariance matrix of the errors of ``trend_coefficients``."""

        def moments(solver: Solver) -> Moments:
            errors = solver.trend_error(self._trend.to_user.T)
            out = errors.T @ errors
            if brownian_terms(solver.kernel) and self._trend.degree >= 0:
                # Put back the random constant or line that moving an origin took out.
                a, b = np.ravel(self.data.observed.extent)
                b = b if b > a else a + 1
                x, m = value([a, b]), 1 + self._trend.slopes
                # This takes the values at a and b to the coefficients of the line through them.
                line = np.array([[b, -a], [-1, 1]]) / (b - a) if m > 1 else np.eye(1, 2)
                out[:m, :m] += line @ (gram(solver.kernel, x) - gram(solver.prior, x)) @ line.T
            return self._trend.to_user @ solver.beta, out

        return self._with_errors(moments)[1]

    @cached_property
    def norm(self) -> float:
        r"""The norm :math:`\sqrt{c^\top G c}` of the estimate, to which a trend adds nothing."""
        solver, observed = _dense(self.solver, "norm"), self.data.observed
        if not self.data.noise.any():
            return float(np.sqrt(solver.misfit))
        G_c = solver.moments(solver.prior, observed, 0 * self.data.T.T, None)[0]
        return float(np.sqrt(max(solver.c @ G_c, 0)))

    @cached_property
    def log_likelihood(self) -> float:
        r"""The Gaussian log density of the values; with a trend, the restricted one (REML).

        That is the density of :math:`n - m` orthonormal contrasts, the combinations of the values
        that the :math:`m` functions of the trend cannot affect:

        .. math::

            \begin{gathered}
            -\tfrac12 \bigl[ y^\top P y + (n - m) \log 2\pi + \log\det C \\
            + \log\det(T^\top C^{-1} T) - \log\det(T^\top T) \bigr].
            \end{gathered}

        Some authors omit :math:`\log\det(T^\top T)`; with it, the origin and units of the sites
        do not matter. Compare likelihoods only between models with the same trend. With
        ``neighbours`` it is Vecchia's approximation, whose terms use at most 30 of them if there
        are over 20,000 sites.
        """
        R = np.linalg.qr(self.data.T, mode="r")
        return self.solver.log_likelihood() + float(np.log(np.abs(np.diagonal(R))).sum())

    @property
    def loo_residuals(self) -> Array:
        """Each value minus its prediction from the others, with the kernel as it is."""
        return self._leave_one_out[0].copy()

    @property
    def loo_variances(self) -> Array:
        """The variance of each leave-one-out residual, noise included."""
        return self._leave_one_out[1].copy()

    @cached_property
    def _leave_one_out(self) -> Moments:
        if len(rows := self._trend.essential_rows):
            cause = f"leaving out observed {name_rows(rows)} leaves the {self.trend} trend"
            raise ValueError(f"{cause} undetermined; add observations or choose a simpler trend")
        return self.solver.leave_one_out()

    def _with_errors(self, moments: Callable[[Solver], Moments]) -> Moments:
        """Here the kernel is known. A fitted model also tries the others that the data allow."""
        return moments(self.solver)

    def accept(self, target: Target) -> Functionals:
        """The targets as functionals, if the model can predict them.

        :meta private:
        """
        return accept(self.kernel, "target", target, like=self.data.observed)

    def _basis(self, F: Functionals, covariates: ArrayLike | None) -> Array:
        check_same_rows(target=F.labels, covariates=covariates)
        return self._trend.at(F, covariates).T

    def _settled(self, variance: Array, target: Functionals) -> Array:
        solver, observed = self.solver, self.data.observed
        exact, excess = observed[self.data.noise == 0], origin_excess(solver.prior, observed)
        return settle_variances(variance, solver.prior, target, exact, excess, solver.rounding)


def _dense(solver: Solver, wanted: str) -> DenseSolver:
    if not isinstance(solver, DenseSolver):
        raise ValueError(f"{wanted} is not known with neighbours; use fewer sites without them")
    return solver


def collocate(
    kernel: Kernel,
    observed: Target,
    values: ArrayLike,
    noise: ArrayLike = 0.0,
    trend: str = "zero",
    *,
    covariates: ArrayLike | None = None,
    neighbours: int | None = None,
) -> CollocationModel:
    """Estimate a function from observed values of linear functionals.

    Parameters
    ----------
    kernel : Kernel
        The covariance of the function or, equally, the reproducing kernel of its space.
    observed : array of points, or Functionals
        What was measured: at most 20,000 rows, or 5 million with ``neighbours``. Without them,
        time grows as the rows' cube and memory as their square (4 GB at the limit, and 7 GB
        with leave-one-out).
    values : array of shape (n,)
        The measurements.
    noise : float or array of shape (n,)
        The variance of the measurement errors, in the squared units of ``values``.
    trend : {"zero", "constant", "linear"}
        The mean of the function. Its coefficients are estimated, and error variances allow for it.
    covariates : array of shape (n,) or (n, q), optional
        Further columns of the trend. Row i holds functional i of each covariate: for an annual
        average, the covariate's annual average. Targets then need them too.
    neighbours : int, optional
        Predict each target from only this many of the nearest sites, at most 1,000. 30 is usual,
        and 60 is a few per cent more accurate inside wide gaps. Time and memory then grow as the
        rows. It takes point values, and gives predictions, their variances and leave-one-out
        residuals. Rows at one site count as one neighbour. Distance is measured in the kernel's
        lengths, and the trend is estimated from all the sites. Ties in distance, and the order of
        Vecchia's terms, follow the coordinates from the first column on.

    Returns
    -------
    CollocationModel
        It predicts any number of targets, a block at a time, in memory that does not grow with
        observations times targets.

    Raises
    ------
    ValueError
        If the observations are repeated or dependent and have no noise, or so nearly dependent
        that rounding errors would grow 1e12 times (1e8 times, if the cause is a far Brownian
        origin that the trend does not absorb). No jitter is ever added. Just inside that limit
        about four digits survive for rough data, and many more for smooth data.

    Examples
    --------
    >>> model = cl.collocate(cl.Brownian(), [1, 2], [10, 20])
    >>> model.predict([1.5]).round(6), model.variance([1.5]).round(6)
    (array([15.]), array([0.25]))
    """
    problem = Problem(kernel, observed, values, noise, trend, covariates, neighbours)
    return CollocationModel(kernel, problem, problem.noise)
