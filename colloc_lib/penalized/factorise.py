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
    if np.all(singular > singular[:1] / SVD_CONDITION):
        check_range(singular)
        return left.T, singular, right
    # A pivoted QR of sorted rows loses no digits to their sizes, and leaves a triangle whose
    # rows fall steadily in size.
    order = np.argsort(-column_norms(wide))
    q, r, pivots = linalg.qr(wide.T[order], mode="economic", pivoting=True)
    check_range(abs(np.diag(r)))
    left, singular, turn = _svd_in_stages(r.T)
    # The tiny weights of large rows in weak directions are lost in `turn`, but follow from `left`.
    solved = linalg.solve_triangular(r, left, trans="T") * singular
    turn = np.where(abs(np.diag(r))[:, None] > singular, solved, turn)
    return left[np.argsort(pivots)], singular, (q @ turn)[np.argsort(order)]


def _svd_in_stages(square: Array) -> tuple[Array, Array, Array]:
    """An SVD errs by a share of the largest singular value, so redo the small ones alone."""
    left, singular, right = np.linalg.svd(square)
    right, small = right.T, singular < singular.max(initial=0) / SVD_CONDITION
    if small.any():
        u, singular[small], v = _svd_in_stages(left[:, small].T @ square @ right[:, small])
        left[:, small], right[:, small] = left[:, small] @ u, right[:, small] @ v
    return left, singular, right
