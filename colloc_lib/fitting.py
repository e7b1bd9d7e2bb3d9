"""Choose a kernel's variance and lengths, and the noise, by maximum likelihood."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from colloc_lib.ascent import Position, climb
from colloc_lib.checks import Array, check_choice
from colloc_lib.collocation import CollocationModel, Target, _as_noise, as_observations, collocate
from colloc_lib.kernels import Kernel
from colloc_lib.likelihood import WALL, Likelihood, family_member
from colloc_lib.starts import LONGEST, search_region
from colloc_lib.trends import Trend


def fit_collocation(
    kernel: Kernel, observed: Target, values: ArrayLike, trend: str, noise: ArrayLike | str = "fit"
) -> CollocationModel:
    """Fit a kernel and the noise by likelihood, restricted if there is a trend, and collocate.

    No starting values are needed, and the units, offsets and order of the data do not matter.
    Lengths are scanned from the spacing of the sites to their extent, and the highest peaks are
    climbed. That finds the best of several maxima as a rule, but it is no guarantee, least of all
    with many lengths or with :class:`Spherical`, whose likelihood has many small bumps.

    Parameters
    ----------
    kernel : Kernel
        The family; the values of its variance and length are ignored. Give it one length for each
        coordinate, as in ``Matern(2.5, length=[1, 1, 1])``, if these are in different units. A
        kernel of your own is scaled, and its length fitted if it is a dataclass with that field.
    observed, values
        As for :func:`collocate`.
    trend : {"zero", "constant", "linear"}
        The mean of the function. Use "constant" unless you know better.
    noise : "fit", float or array of shape (n,)
        The variance of the measurement errors. "fit" finds one for all rows, which should then
        share a unit. Exact data get a negligible one, down to 1e-10 of the kernel's variance.

    Returns
    -------
    CollocationModel
        Its ``kernel`` and ``noise`` hold the estimates. Its error variances treat them as known.

    Warns
    -----
    UserWarning
        If a length runs to a bound, if the values look like pure noise, or if a few nearly
        coincident sites hold the length down. Smooth exact data take the length as far as double
        precision allows; that is normal, and silent.

    Raises
    ------
    ValueError
        If the values do not vary about the trend, if ``kernel`` is a sum, or for the reasons that
        :func:`collocate` gives.

    Examples
    --------
    >>> from colloc_lib.brownian import Brownian
    >>> model = fit_collocation(Brownian(), [1, 2, 3], [2, 0, 2], trend="zero", noise=0)
    >>> round(model.kernel.variance, 6)  # the mean squared step
    4.0
    """
    observed, values = as_observations(kernel, observed, values)
    (_, family), *others = kernel._parts()
    if others:
        raise ValueError(f"kernel is a sum, {kernel!r}; give one family, such as Matern(2.5)")
    if isinstance(noise, str):
        check_choice("noise", noise, ["fit"])
    given = None if isinstance(noise, str) else _as_noise(noise, len(values))
    basis = Trend(trend, observed)
    variation, unit = _variation(values, basis.basis, trend)
    scaled_noise = None if given is None else np.full(len(values), given / unit / unit)
    likelihood = Likelihood(family, observed, variation, basis, scaled_noise)

    starts, lower, upper = search_region(likelihood)
    best: Position | None = None
    positions = [_first_foothold(likelihood, start, lower) for start in starts]
    for position in sorted(filter(None, positions), key=lambda position: -position.height):
        summit = climb(likelihood.survey, position, lower, upper, best)
        if best is None or summit.height > best.height + 10 * best.accuracy:
            best = summit
    # With no foothold even at the shortest length, collocate will name the rows at fault.
    point = best.point if best else np.append(lower[:-1], starts[0][-1])
    scale = unit**2 * likelihood.scales.get(point.tobytes(), 1.0)
    fitted = family_member(family, np.exp(point[:-1]), scale * np.exp(point[-1]))
    model = collocate(fitted, observed, values, scale if given is None else given, trend)
    if doubt := _doubt(model, point[:-1], lower[:-1], upper[:-1]):
        warnings.warn(doubt, stacklevel=2)
    return model


def _variation(values: Array, basis: Array, trend: str) -> tuple[Array, float]:
    """The values less their least-squares trend, scaled to at most 1, and that scale."""
    if len(values) < basis.shape[1] + 2:
        raise ValueError(
            f"values has too few entries ({len(values)}) to show its variation about a {trend} "
            f"trend; give at least {basis.shape[1] + 2}"
        )
    rest = values
    for _ in range(2 if basis.size else 0):  # The second pass removes the first one's rounding.
        rest = rest - basis @ np.linalg.lstsq(basis, rest)[0]
    unit = float(np.abs(rest).max())
    if unit <= 8 * np.spacing(np.abs(values).max()):
        raise ValueError(
            f"values has no variation about the {trend} trend, so the likelihood has no maximum; "
            "the trend alone fits them, and collocate will do so with any kernel"
        )
    return rest / unit, unit


def _first_foothold(likelihood: Likelihood, point: Array, lower: Array) -> Position | None:
    """Shorten the lengths and weaken the signal until the covariance is not singular."""
    while (position := likelihood.survey(point)) is None and np.any(point > lower):
        point = np.maximum(point - 1, lower)
    return position


def _doubt(model: CollocationModel, log_lengths: Array, lower: Array, upper: Array) -> str | None:
    """Say which bound, if any, decided the fit in place of the data."""
    covariance = model._prior._gram(model._observed)
    variances = covariance.diagonal() + model.noise
    np.fill_diagonal(covariance, 0)
    covariance /= np.sqrt(variances)
    if np.all(np.abs(covariance).max(axis=1) < 1e-3 * np.sqrt(variances)):
        return (
            "the fit reached the bound of no correlation: the values look like pure noise about "
            "the trend, so the kernel's length and variance mean little; measure at closer sites"
        )
    precisions = (
        model._system.precision_diagonal if model._system.amplification > WALL / 2 else None
    )
    if precisions and np.median(precisions() * variances) < 1e5:
        return (
            "the fit reached the bound of double precision, because some sites nearly coincide; "
            "merge them, allow more noise or use a rougher kernel"
        )
    for reached, finding in [
        (lower == upper, "is left as given, since the sites do not differ"),
        (log_lengths < lower + 1, "reached its lower bound, far below the spacing of the sites"),
        (
            log_lengths > upper - np.log(10),
            f"ran to its upper bound ({LONGEST // 10} to {LONGEST} times the extent of the sites): "
            "the data show no shorter scale there. Predictions are sound, but do not read meaning "
            "into that length",
        ),
    ]:
        if reached.any():
            which = f" of coordinate {', '.join(map(str, np.flatnonzero(reached)))}"
            return f"the length{which if len(reached) > 1 else ''} {finding}"
    return None
