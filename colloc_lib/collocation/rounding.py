"""Tell a variance that is zero from one that rounding has destroyed.

A variance is a sum of large terms of both signs, so it is only known to a fraction of the terms'
own variance. Usually that is about the target's prior variance, and the error is harmless. It is
far more if the target's terms cancel, as in a difference quotient with a tiny step, or if they
all carry the huge variance that Brownian motion gathers on its way from a distant origin.
"""

import numpy as np

from colloc_lib.checks import Array, name_rows
from colloc_lib.collocation.dependence import first_independent
from colloc_lib.kernels.base import Kernel
from colloc_lib.kernels.functionals import Functionals

FAR_ORIGIN = (
    "the kernel's origin is so far from the data that too few digits tell the sites apart; "
    "set origin just below them, or use trend='linear', which makes it irrelevant"
)
CANCELLING = (
    "its terms cancel almost completely; use derivative in place of a difference quotient, or "
    "take a longer step"
)
FAR = 1e3  # an origin_swamping beyond which the origin may be to blame
LOST = 1e-12  # below this fraction of its terms' variance, a variance has under four digits
HARMLESS = 1e8  # terms up to this many times the target's size leave an error of 1e-7 of it


def settle_variances(
    variance: Array,
    kernel: Kernel,
    target: Functionals,
    exact: Functionals,
    swamping: float,
    tolerance: float,
) -> Array:
    """Refuse variances that mean nothing, and round up those that rounding took below zero.

    ``exact`` holds the observations without noise, and ``swamping`` is their ``origin_swamping``.
    A variance can be negative by ``tolerance`` times its terms' before the kernel is blamed.
    """
    has_sums = sum(len(term.rows) for term in target.terms) > len(target)
    if not (has_sums or swamping > HARMLESS or np.any(variance < 0)):
        return variance
    terms = kernel._magnitude(target) ** 2
    if len(rows := np.flatnonzero(variance < -tolerance * terms)):
        raise ValueError(
            f"the kernel is not positive definite: it gives target {name_rows(rows)} a negative "
            "error variance; use a valid covariance function"
        )
    rows = np.flatnonzero(variance < LOST * terms)
    size = kernel._diagonal(target[rows]) / max(swamping, 1)
    lost = rows[size < terms[rows] / HARMLESS]
    # A combination of exact observations has no error, and needs no digits to say so.
    if len(lost) and (row := first_independent(target, lost, exact)) is not None:
        causes = [(CANCELLING, has_sums), (FAR_ORIGIN, swamping > FAR)]
        cause = ". Or ".join(text for text, applies in causes if applies)
        raise ValueError(f"the variance of target row {row} is lost to rounding: {cause}")
    variance = np.maximum(variance, 0)
    variance[lost] = 0
    return variance
