"""Two factorisations that keep their digits when rows or columns have very different sizes."""

import numpy as np
from scipy import linalg

from colloc_lib.checks import Array
from colloc_lib.floats import EPS, column_norms

MAX_SIZE = 1e140  # beyond this, or below its inverse, a square nears the end of the floats
GRAM_CONDITION = 1e3  # up to here a Gram matrix costs at most three digits
SVD_CONDITION = 1e5  # up to here an SVD gives its least singular value to eleven digits


def check_range(sizes: Array) -> None:
    """Refuse sizes whose squares would overflow or underflow."""
    if np.any((sizes > MAX_SIZE) | (sizes < 1 / MAX_SIZE)):
        raise ValueError("design, penalty or y is too large or small to square; change its units")


def orthonormalise(design: Array) -> tuple[Array, Array, Array, float]:
    """Write design = (tall @ mix) @ small, where tall @ mix has orthonormal columns.

    `small` has a row for each direction that stands above rounding, and the last result is the
    condition number on those, with columns of equal length. The Gram matrix is by far the
    quickest way, but it squares that number. So columns that are far from orthogonal are first
    rotated until they are nearly so.
    """
    (n, p), norms = design.shape, column_norms(design)
    scale = np.where(norms > 0, norms, 1)
    check_range(scale)
    if n > p:
        gram = design.T @ design
        squares = np.linalg.eigvalsh(gram / scale / scale[:, None])
        if squares[0] > squares[-1] / GRAM_CONDITION:
            root = np.asarray(np.linalg.cholesky(gram).T, dtype=float)
            return design, np.linalg.inv(root), root, 1.0
    axes = np.linalg.svd(np.transpose(np.linalg.qr(design / scale, "r")), full_matrices=False)[0]
    tall = design @ (axes / scale[:, None])
    # Over many rows the axes are slightly off, so the long columns leak into the short ones.
    # A second QR measures what each column adds to those before it.
    root = np.asarray(np.linalg.qr(tall, "r"))
    lengths = np.minimum.accumulate(abs(np.diag(root)))
    rank = np.count_nonzero(lengths > 16 * EPS * np.sqrt(p) * lengths.max())
    root, condition = root[:rank], lengths[0] / lengths[:rank].min(initial=np.inf)
    return tall[:, :rank], np.linalg.inv(root[:, :rank]), root @ (axes.T * norms), condition


def graded_svd(wide: Array) -> tuple[Array, Array, Array]:
    """wide = left @ diag(singular) @ right.T, with even the small singular values right."""
    right, singular, left = np.linalg.svd(wide.T, full_matrices=False)
    if np.any(singular <= singular[:1] / SVD_CONDITION):
        # A pivoted QR of sorted rows loses no digits to their sizes, and leaves a triangle whose
        # rows fall steadily in size. LAPACK's slower SVD keeps the small values of such a triangle.
        order = np.argsort(-column_norms(wide))
        q, r, pivots = linalg.qr(wide.T[order], mode="economic", pivoting=True)
        left, singular, turn = linalg.svd(r.T, lapack_driver="gesvd")
        left, right = left[np.argsort(pivots)].T, (q @ turn.T)[np.argsort(order)]
    check_range(singular)
    return left.T, singular, right
