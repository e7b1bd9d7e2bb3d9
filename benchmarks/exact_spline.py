"""The referee for smoothing splines, where the usual banded equations lose their digits.

The unknowns are f and three derivatives just right of each point. Taylor's formula carries them
over a gap, f''' jumps by the residual over lam, and f'' and f''' vanish outside the data. Nothing
is divided by a gap, so close points cost no digits.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack, solve_banded

from colloc_lib.checks import Array

BELOW, ABOVE = 4, 2  # the bands of the system


def exact_spline(x: Array, y: Array, lam: float) -> Array:
    """The fitted values at sorted x."""
    bands, jump = _conditions(x, lam)
    right = np.zeros(4 * len(x))
    right[1::4] = -jump * y
    return solve_banded((BELOW, ABOVE), bands, right)[::4]


def exact_df(x: Array, lam: float) -> float:
    """The trace of the hat matrix is d log det / d log jump, taken here by a complex step."""
    step = 1e-20
    bands = np.pad(_conditions(x, lam)[0], [(BELOW, 0), (0, 0)]).astype(complex)
    bands[BELOW + ABOVE + 1, ::4] *= 1 + step * 1j
    pivots = lapack.zgbtrf(bands, BELOW, ABOVE)[0][BELOW + ABOVE]
    return float(np.sum(pivots.imag / pivots.real) / step)


def _conditions(x: Array, lam: float) -> tuple[Array, float]:
    """The banded system, and the jump in f''' for each unit of residual."""
    n = len(x)
    unit = (lam * (x[-1] - x[0]) / n) ** 0.25  # the bandwidth: in this unit all four are alike
    h, jump = np.diff(x) / unit, unit**3 / lam
    bands, starts = np.zeros((BELOW + ABOVE + 1, 4 * n)), 4 * np.arange(n)

    def put(rows: ArrayLike, columns: ArrayLike, entries: ArrayLike) -> None:
        bands[ABOVE + np.subtract(rows, columns), np.asarray(columns)] = entries

    taylor = [np.ones(n - 1), h, h**2 / 2, h**3 / 6]
    for order in range(4):
        rows = starts[:-1] + 2 + order
        put(rows, starts[1:] + order, -1)
        for higher in range(order, 4):
            put(rows, starts[:-1] + higher, taylor[higher - order])
    put(starts + 1, starts, -jump)
    put([0, 1], [2, 3], -1)
    put([4 * n - 2, 4 * n - 1], [4 * n - 2, 4 * n - 1], 1)
    return bands, jump
