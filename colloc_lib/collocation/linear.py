"""Matrix products and Cholesky's factorisation, in place where possible.

They all go through SciPy. NumPy ships a separate BLAS with threads of its own, and alternating
between the two leaves each waiting for the other.
"""

import numpy as np
from scipy.linalg import blas, lapack

from colloc_lib.checks import Array

# On several threads, OpenBLAS 0.3.30 crashes in dsyrk, and in the routines that call it, when a
# matrix has some 16,000 rows. Beyond this many we go another way.
SAFE_ROWS = 10_000


def multiply(a: Array, b: Array) -> Array:
    """The matrix product a @ b, copying neither factor."""
    if not (a.size and b.size):
        return np.zeros((len(a), b.shape[1]))
    flip_a, flip_b = not a.flags.f_contiguous, not b.flags.f_contiguous
    if b.shape[1] == 1:
        return blas.dgemv(1.0, a.T if flip_a else a, b[:, 0], trans=flip_a)[:, None]
    if len(a) == 1:
        return multiply(b.T, a.T).T
    return blas.dgemm(
        1.0, a.T if flip_a else a, b.T if flip_b else b, trans_a=flip_a, trans_b=flip_b
    )


def column_squares(matrix: Array) -> Array:
    """The squared length of each column."""
    return np.vecdot(matrix.T, matrix.T)


def add_square(out: Array, sign: float, columns: Array) -> Array:
    """Add sign * columns' columns to ``out``. Only the result's lower triangle can be relied on."""
    if not columns.size:
        return out
    if len(out) <= SAFE_ROWS:
        return blas.dsyrk(sign, columns, 1.0, out.T, trans=True, overwrite_c=True).T
    return blas.dgemm(sign, columns, columns, 1.0, out.T, trans_a=True, overwrite_c=True).T


def triangle_square(lower: Array) -> Array:
    """The lower triangle of lower' lower, with zeros above it. It may overwrite ``lower``."""
    if len(lower) <= SAFE_ROWS:
        return lapack.dlauum(lower, lower=True, overwrite_c=True)[0]
    return clear_upper(blas.dtrmm(1.0, lower, lower, lower=True, trans_a=True))


def clear_upper(matrix: Array) -> Array:
    """Put zeros above the diagonal, in place."""
    np.copyto(matrix.T, 0, where=np.tri(len(matrix), k=-1, dtype=bool))
    return matrix


def cholesky(matrix: Array) -> tuple[Array, int]:
    """Overwrite the lower triangle by Cholesky's factor, and leave the upper one alone.

    The number returned is 0, or else the size of the first leading block that is not definite.
    """
    if len(matrix) <= SAFE_ROWS:
        return lapack.dpotrf(matrix, lower=True, overwrite_a=True, clean=False)
    half = len(matrix) // 2
    matrix[:half, :half], failed = cholesky(matrix[:half, :half])
    if failed:
        return matrix, failed
    below = blas.dtrsm(1.0, matrix[:half, :half], matrix[half:, :half], 1, lower=True, trans_a=True)
    matrix[half:, :half] = below
    complement = blas.dsyrk(-1.0, below, 1.0, matrix[half:, half:], lower=True)
    matrix[half:, half:], failed = cholesky(complement)
    return matrix, half + failed if failed else 0
