"""Replace a positive function of lam by a Chebyshev series in log(lam) (chapter 8)."""

import numpy as np
from numpy.polynomial import Chebyshev
from numpy.typing import ArrayLike
from scipy.fft import dct

from colloc_lib.checks import Array, as_array
from colloc_lib.lam_search import Score

TOLERANCE = 5e-11  # a twentieth of what `loo_curve` promises, for the largest error exceeds this
DEGREES = 2 ** np.arange(5, 16)  # enough for hundreds of decades, unless the score has a zero


def interpolate_in_logs(score: Score, lam_min: float, lam_max: float) -> Chebyshev:
    """Double the degree m until the last quarter of the series for log(score) is negligible."""
    start, width = np.log(lam_min), max(np.log(lam_max) - np.log(lam_min), 1e-12)
    for m in DEGREES:
        nodes = np.cos(np.linspace(0, np.pi, m + 1))
        scores = score(np.clip(np.exp(start + width * (nodes + 1) / 2), lam_min, lam_max))
        # A cosine transform turns the values at these nodes into the coefficients.
        series = dct(np.log(np.maximum(scores, np.finfo(float).tiny)), type=1) / m
        series[[0, -1]] /= 2
        if np.linalg.norm(series[-m // 4 :]) < TOLERANCE:
            return Chebyshev(series, domain=[start, start + width])
    raise ValueError("the score is too near zero to interpolate; narrow lam_min to lam_max")


def evaluate_in_logs(series: Chebyshev, lam: ArrayLike) -> Array | float:
    """The score that a series stands for. It is refused outside the range, where it is wild."""
    lams, (low, high) = as_array("lam", lam), np.exp(series.domain)
    if ((lams < low * (1 - 1e-12)) | (lams > high * (1 + 1e-12))).any():
        raise ValueError(f"lam is outside the curve's range, {low:g} to {high:g}; call loo")
    return np.exp(series(np.log(lams))) if lams.ndim else float(np.exp(series(np.log(lams))))
