"""The restricted likelihood of a kernel family, with its gradient and curvature.

A point of the search holds the logarithms of the lengths and then of a factor ``signal``, and
stands for the covariance C = signal * R + N. Here R is the family's Gram matrix at unit variance
and N is the given noise, or the identity if the noise is to be fitted. Unless some noise is given,
C is free to take the overall scale that suits it best: the variance is profiled out.
"""

from collections.abc import Iterator
from dataclasses import is_dataclass, replace
from typing import Any

import numpy as np
from scipy.linalg import blas
from scipy.spatial.distance import cdist

from colloc_lib.checks import Array, row_blocks
from colloc_lib.collocation.linear import multiply, triangle_square
from colloc_lib.collocation.system import MAX_AMPLIFICATION, SingularSystemError, System
from colloc_lib.covariance.ascent import Position
from colloc_lib.kernels.brownian import move_origins
from colloc_lib.kernels.functionals import Functionals
from colloc_lib.kernels.stationary import Stationary

# On smooth exact data the likelihood rises until C is singular. Past this norm of the scaled
# inverse a penalty pushes back, so that the search can slide along the limit and end on it.
WALL = MAX_AMPLIFICATION / 5


def family_member(family: Any, lengths: Array, variance: float = 1.0) -> Any:
    """The family's kernel with these lengths and this variance."""
    changes: dict[str, Any] = {}
    if len(lengths):
        changes["length"] = tuple(lengths) if np.ndim(family.length) else lengths[0]
    if has_field(family, "variance"):
        return replace(family, variance=variance, **changes)
    return variance * (replace(family, **changes) if changes else family)


def has_field(family: Any, name: str) -> bool:
    """Whether ``dataclasses.replace`` can set this parameter of the kernel."""
    return is_dataclass(family) and name in family.__dataclass_fields__


class Likelihood:
    """The likelihood of ``values``, with ``noise`` one variance for each, or None to fit it."""

    def __init__(
        self, family: Any, observed: Functionals, values: Array, basis: Array, noise: Array | None
    ) -> None:
        self.family: Any = move_origins(family, observed, basis.shape[1])
        self.observed, self.values, self.basis = observed, values, basis
        self.noise = np.ones(len(values)) if noise is None else noise
        self.profiled = noise is None or not noise.any()
        self.contrasts = len(values) - basis.shape[1]
        self.scales: dict[bytes, float] = {}  # the overall scale of C at each surveyed point

    def gram(self, log_lengths: Array) -> Array:
        """The matrix R."""
        return family_member(self.family, np.exp(log_lengths))._gram(self.observed)

    def variances(self, log_lengths: Array) -> Array:
        """The diagonal of R."""
        return family_member(self.family, np.exp(log_lengths))._diagonal(self.observed)

    def survey(self, point: Array) -> Position | None:
        """The log-likelihood up to a constant, less the wall's penalty; None if C is singular."""
        signal, covariance = np.exp(point[-1]), self.gram(point[:-1])
        covariance *= signal
        diagonal = covariance.diagonal() + self.noise
        np.fill_diagonal(covariance, diagonal)
        rounding = diagonal
        if self.observed.points is None:
            kernel = family_member(self.family, np.exp(point[:-1]), signal)
            rounding = kernel._magnitude(self.observed) ** 2 + self.noise
        try:
            system = System(covariance, self.basis, np.sqrt(rounding))
        except SingularSystemError:
            return None
        c, _, misfit = system.solve(self.values)
        scale = self.scales[point.tobytes()] = misfit / self.contrasts if self.profiled else 1.0
        height = -(misfit / scale + self.contrasts * np.log(scale) + system.log_determinant()) / 2

        # Only lower triangles from here on: first of the inverse of C, then of P.
        precision = triangle_square(system.inverse_factor)
        norm, left, right = 1.0, c, c
        if system.amplification > 1e5:  # Below that, the norm affects nothing.
            norm, left, right = _scaled_norm(precision, np.sqrt(rounding))
        if system.q.size:
            trend_part = system.unwhiten(system.q.copy("F"))
            precision = blas.dsyrk(-1.0, trend_part, 1.0, precision, lower=True, overwrite_c=True)

        # For each derivative D of C: the trace of P D, and D times c and times `right`.
        vectors = np.array([c, right]).T
        trace_sums, products = np.zeros(len(point) - 1), np.zeros((len(point) - 1, *vectors.shape))
        for axis, rows, slope in self._slopes(point[:-1]):
            rest, size = slice(rows.start, None), len(slope)
            trace_sums[axis] += 2 * np.einsum("ij,ij", precision.T[rows, rest], slope)
            trace_sums[axis] -= precision.diagonal()[rows] @ slope.diagonal()
            products[axis, rows] += multiply(slope, vectors[rest])
            products[axis, rows.stop :] += multiply(slope.T, vectors[rows])[size:]
        traces, images = [*signal * trace_sums], [*signal * products]
        # More signal is less noise, followed by an overall scaling.
        traces.append(-precision.diagonal() @ self.noise)
        images.append(-self.noise[:, None] * vectors)
        pulls, pushes = np.transpose(images)
        if not self.profiled:
            traces[-1] += self.contrasts
            pulls[:, -1] += self.values

        # The curvature is the average information of Gilmour, Thompson and Cullis (1995).
        gains = c @ pulls / scale
        curvature = multiply(pulls.T, blas.dsymm(1.0, precision, pulls, lower=True)) / (2 * scale)
        if self.profiled:
            curvature -= np.outer(gains, gains) / (2 * self.contrasts)
        gradient = (gains - traces) / 2
        if (excess := np.log(norm / WALL)) > 0:
            outward = -left @ pushes
            height -= self.contrasts * excess**2
            gradient -= 2 * self.contrasts * excess * outward
            curvature += 2 * self.contrasts * np.outer(outward, outward)
        return Position(point, height, gradient, curvature, 1e-6 + 1e-13 * norm)

    def _slopes(self, log_lengths: Array) -> Iterator[tuple[int, slice, Array]]:
        """Derivatives of R in pieces: which length, which rows, and those from the diagonal on."""
        points, n = self.observed.points, len(self.values)
        if points is None or not isinstance(self.family, Stationary):
            for axis, nudge in enumerate(0.003 * np.eye(len(log_lengths))):
                change = self.gram(log_lengths + nudge) - self.gram(log_lengths - nudge)
                yield axis, slice(0, n), change / 0.006
            return
        scaled = (points - points.min(axis=0)) / np.exp(log_lengths)
        for rows in row_blocks(n, n):
            squares = cdist(scaled[rows], scaled[rows.start :], "sqeuclidean")
            rate = self.family._decline(squares)
            for axis, column in enumerate(scaled.T[: len(log_lengths), :, None]):
                if len(log_lengths) > 1:
                    cdist(column[rows], column[rows.start :], "sqeuclidean", out=squares)
                squares *= rate
                yield axis, rows, squares


def _scaled_norm(inverse: Array, scale: Array) -> tuple[float, Array, Array]:
    """The 1-norm of the scaled inverse, and two vectors.

    A small change D in C changes its logarithm by about -left' D right. LAPACK's estimate of the
    norm will not do: it depends on the order of the rows, and so would the end of the climb.
    """
    sums = scale * blas.dsymv(1.0, np.abs(inverse), scale, lower=True)
    worst = sums.argmax()
    right = np.append(inverse[worst, :worst], inverse[worst:, worst]) * scale[worst]
    left = blas.dsymv(1 / sums[worst], inverse, np.sign(right) * scale, lower=True)
    return sums[worst], left, right
