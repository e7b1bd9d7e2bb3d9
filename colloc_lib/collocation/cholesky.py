"""Cholesky's factorisation of a covariance matrix, or the reason why there is none."""

import numpy as np
from scipy.linalg import blas, lapack

from colloc_lib.checks import Array, name_rows

# The condition number here is the norm of the inverse of C, scaled to unit diagonal: the factor by
# which rounding errors grow. At this limit about four digits survive for the worst data.
MAX_CONDITION = 1e12
ILL_CONDITIONED = 1e8  # from here on, half of the digits may be lost
# On several threads, OpenBLAS 0.3.30 crashes in dsyrk, and in the routines that call it, when a
# matrix has some 16,000 rows. Beyond this many we go another way.
SAFE_ROWS = 10_000


class SingularSystemError(ValueError):
    """The covariance matrix of the data cannot be factorised to any useful accuracy."""


def factorise(C: Array, scale: Array) -> tuple[Array, float]:
    """Overwrite C's lower triangle by L with C = L L', and estimate the condition number.

    ``scale`` is the size of the rounding errors in each row, usually the root of the diagonal.
    Nothing is added to C: if it is too near to singular, the error says which rows are to blame.
    """
    scale, matrix = np.where(scale > 0, scale, 1), C.T  # the same matrix, in LAPACK's order
    matrix *= 1 / scale
    matrix *= 1 / scale[:, None]
    diagonal = matrix.diagonal().copy()
    L, failed = _cholesky(matrix)
    reciprocal = 0.0 if failed else lapack.dpocon(L, 1.0, uplo="L")[0]
    if not reciprocal * MAX_CONDITION >= 1:
        raise SingularSystemError(_diagnose(L, diagonal, failed))
    L *= scale[:, None]
    return L, 1 / reciprocal


def inverse(L: Array) -> Array:
    """The inverse of L L'. Only its lower triangle can be relied on."""
    if len(L) <= SAFE_ROWS:
        return lapack.dpotri(L, lower=True)[0]
    return lapack.dpotrs(L, np.eye(len(L)).T, lower=True, overwrite_b=True)[0]


def _cholesky(matrix: Array) -> tuple[Array, int]:
    """Overwrite the lower triangle by Cholesky's factor, and leave the upper one alone.

    The number returned is 0, or else the size of the first leading block that is not definite.
    """
    if len(matrix) <= SAFE_ROWS:
        return lapack.dpotrf(matrix, lower=True, overwrite_a=True, clean=False)
    half = len(matrix) // 2
    matrix[:half, :half], failed = _cholesky(matrix[:half, :half])
    if failed:
        return matrix, failed
    below = blas.dtrsm(1.0, matrix[:half, :half], matrix[half:, :half], 1, lower=True, trans_a=True)
    matrix[half:, :half] = below
    complement = blas.dsyrk(-1.0, below, 1.0, matrix[half:, half:], lower=True)
    matrix[half:, half:], failed = _cholesky(complement)
    return matrix, half + failed if failed else 0


def _diagnose(factor: Array, diagonal: Array, failed: int) -> str:
    """Find the first row that the earlier ones (nearly) determine, and say what that means."""
    pivots = factor.diagonal()[: failed - 1 if failed else None] ** 2
    tiny = np.flatnonzero(pivots * MAX_CONDITION < 1)
    row = tiny[0] if len(tiny) else failed - 1 if failed else pivots.argmin()
    column = factor[:row, row]  # the upper triangle still holds the matrix
    combination = lapack.dpotrs(factor[:row, :row], column, lower=True)[0] if row else column
    remainder = diagonal[row] - np.sum(column * combination)
    sizes = np.abs(np.append(combination, 1))
    rows = np.flatnonzero(sizes > 1e-4 * sizes.max())
    named = f"observed {name_rows(rows)}"
    if remainder < -1e-6 * np.sum(sizes**2):
        return f"the kernel is not positive definite on {named}; use a valid covariance function"
    causes = {
        1: "has no variance (a site at a Brownian origin, or terms that cancel); drop it",
        2: "are linearly dependent, being repeated or too close to tell apart; merge them",
    }
    otherwise = "are linearly dependent, or ill-conditioned; use a shorter length, drop some,"
    return f"the system is singular: {named} {causes.get(len(rows), otherwise)} or add noise"
