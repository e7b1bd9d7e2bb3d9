"""Cubic B-splines and their curvature penalty (chapter 7)."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import BSpline

from colloc_lib.checks import Array, as_vector

MAX_KNOTS = 10_000
MAX_ENTRIES = 500_000_000


class SplineBasis:
    """The cubic B-splines on given knots, continued as straight lines beyond the end knots.

    Parameters
    ----------
    knots
        Where the cubic pieces join, both ends included, in any order; repeats count once.
        From 2 to 10,000 distinct knots, which give ``len(knots) + 2`` basis functions; for a
        knot at every point of a larger sample, use :func:`fit_spline`.
        They must lie within 1e90 of zero, and at least 1e-90 apart.

    Attributes
    ----------
    knots
        The distinct knots, sorted.

    Examples
    --------
    >>> basis = cl.SplineBasis([0, 1, 2, 3])
    >>> basis.design([0, 1]).round(2)
    array([[1.  , 0.  , 0.  , 0.  , 0.  , 0.  ],
           [0.  , 0.25, 0.58, 0.17, 0.  , 0.  ]])
    >>> np.allclose(basis.penalty() @ basis.null_space(), 0)
    True
    """

    def __init__(self, knots: ArrayLike) -> None:
        self.knots = knots = np.unique(as_vector("knots", knots))
        knots.flags.writeable = False
        if not 2 <= len(knots) <= MAX_KNOTS:
            raise ValueError(f"knots has {len(knots):,} distinct values; give 2 to {MAX_KNOTS:,}")
        if max(-knots[0], knots[-1]) > 1e90 or (knots[1:] - knots[:-1]).min() < 1e-90:
            raise ValueError("knots are beyond 1e90 or closer than 1e-90; change their units")
        self._padded = np.concatenate([knots[:1].repeat(3), knots, knots[-1:].repeat(3)])

    def design(self, x: ArrayLike) -> Array:
        r"""The matrix :math:`\Psi_{ij} = \psi_j(x_i)`, of at most 500 million entries."""
        x, knots = as_vector("x", x), self.knots
        if len(x) * (len(knots) + 2) > MAX_ENTRIES:
            raise ValueError(f"x and knots make over {MAX_ENTRIES:,} entries; use fit_spline")
        if not len(x):
            return np.empty((0, len(knots) + 2))
        inside = x.clip(knots[0], knots[-1])
        # Nothing is extrapolated here: the flag only skips SciPy's slow check of the range.
        design = BSpline.design_matrix(inside, self._padded, 3, extrapolate=True).toarray()
        # Only the two outermost B-splines have a slope at an end knot.
        for end, inner, beyond in [(0, 1, x < inside), (-1, -2, x > inside)]:
            rise = 3 * (x[beyond] - knots[end]) / (knots[end] - knots[inner])
            design[beyond, end] += rise
            design[beyond, inner] -= rise
        return design

    def penalty(self) -> Array:
        r"""The matrix :math:`\Omega_{jk} = \int \psi_j'' \psi_k''`, by exact integration."""
        t, p = self._padded, len(self.knots) + 2
        # Differentiating a spline takes weighted differences of its coefficients. Twice over,
        # that gives the curvature at each knot of the three B-splines that bend there.
        slope, bend = 3 / (t[4:-1] - t[1:-4]), 2 / (t[4:-2] - t[2:-4])
        curvature = bend * np.array([slope[:-1], -slope[:-1] - slope[1:], slope[1:]])
        # Across a gap, four curvatures each run straight from a left value to a right one.
        left, right = np.zeros((2, 4, p - 3))
        left[:3], right[1:] = curvature[:, :-1], curvature[:, 1:]
        root_gap = np.sqrt(t[4:-3] - t[3:-4])
        mean, rise = root_gap * (left + right) / 2, root_gap * (right - left)
        integrals = mean * mean[:, None] + rise * rise[:, None] / 12
        index = np.arange(4)[:, None] + np.arange(p - 3)
        cells = (index + p * index[:, None]).ravel()
        return np.bincount(cells, integrals.ravel()).astype(float, copy=False).reshape(p, p)

    def null_space(self) -> Array:
        """Two columns: the coefficients of 1, and of the line from 0 to 1 across the knots."""
        t = (self._padded - self.knots[0]) / (self.knots[-1] - self.knots[0])
        line = (t[1:-3] + t[2:-2] + t[3:-1]) / 3
        return np.column_stack([np.ones_like(line), line])
