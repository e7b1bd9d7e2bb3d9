"""Replace a positive function of lam by a Chebyshev series in log(lam) (chapter 8)."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial.chebyshev import chebval
from scipy.fft import dct

from colloc_lib.checks import Array

TOLERANCE = 5e-10
MAX_DEGREE = 2**14


def interpolate_in_logs(
    score: Callable[[Array], Array], lam_min: float, lam_max: float
) -> Callable[[Array], Array]:
    """Double the degree until one series predicts log(score) at the next one's new nodes."""
    start, width = np.log(lam_min), max(np.log(lam_max) - np.log(lam_min), 1e-12)

    def sample(nodes: Array) -> Array:
        scores = score(np.clip(np.exp(start + width * (nodes + 1) / 2), lam_min, lam_max))
        return np.log(np.maximum(scores, np.finfo(float).tiny))

    logs = sample(np.cos(np.linspace(0, np.pi, 17)))
    while len(logs) <= MAX_DEGREE:
        between = np.cos(np.linspace(0, np.pi, 2 * len(logs) - 1)[1::2])
        new = sample(between)
        error = np.abs(chebval(between, _series(logs)) - new).max()
        logs = np.insert(logs, np.arange(1, len(logs)), new)
        if error < TOLERANCE:
            break
    else:
        raise ValueError(
            "the score is too near zero to interpolate from lam_min to lam_max; narrow the range"
        )
    series = _series(logs)
    # Drop the terms that cannot add up to anything.
    series = series[: max(1, np.count_nonzero(np.cumsum(np.abs(series[::-1])) > TOLERANCE / 50))]
    return lambda lams: np.exp(chebval(2 * (np.log(lams) - start) / width - 1, series))


def _series(values: Array) -> Array:
    """Coefficients of the polynomial through values at cos(pi j / m), j = 0, ..., m."""
    series = dct(values, type=1) / (len(values) - 1)
    series[[0, -1]] /= 2
    return series
