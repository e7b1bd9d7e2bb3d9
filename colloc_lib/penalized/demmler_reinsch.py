"""The basis in which a design and a penalty are both diagonal (chapter 7)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from colloc_lib.checks import Array
from colloc_lib.floats import EPS, column_norms
from colloc_lib.penalized.penalty import SplitPenalty

OUT_OF_RANGE = "design, penalty or y is too large or too small to square; change its units"


class Modes(NamedTuple):
    """At lam, mode j keeps the share ``strength[j] / (strength[j] + lam)`` of its amplitude."""

    values: Array  # orthonormal columns: the free modes at the data, then the penalised ones
    strength: Array  # of each penalised mode
    amplitude: Array  # of y along each penalised mode
    directions: Array  # the coefficients of each penalised mode
    stiff_coef: Array  # the coefficients at lam = infinity
    stiff_fit: Array  # the fitted values there
    remainder: Array  # the residuals at lam = 0
    offset: float  # taken out of y, since constants are free
    rounding: float  # the likely error in the span of `values`

    def lost(self, lams: Array, relative: bool = False) -> Array:
        """The share that each mode loses, a row for each lam; or that over the largest share."""
        weakest = self.strength.min(initial=np.inf) if relative else 0
        return (weakest + lams[:, None]) / (self.strength + lams[:, None])

    def lam_range(self) -> tuple[float, float]:
        """Below and above this range, the fit no longer changes."""
        if not self.strength.size:
            return 1.0, 1.0
        return float(1e-12 * self.strength.min()), float(1e10 * self.strength.max())


def find_modes(design: Array, penalty: SplitPenalty, y: Array) -> Modes:
    """Reduce the design to a small matrix, split off the free modes, and take one SVD."""
    lift, small, rounding = _orthonormalise(design)
    free, nullity = penalty.free, penalty.free.shape[1]
    sizes = np.linalg.norm(np.linalg.norm(small, axis=0)[:, None] * free, axis=0)
    seen = np.linalg.svdvals(small @ free / np.where(sizes > 0, sizes, 1))
    if np.count_nonzero(seen > 1e-13 + 30 * penalty.error) < nullity:
        raise ValueError(
            "design and penalty share a null space, so the coefficients are undetermined; "
            "drop or penalise the redundant columns, or add rows"
        )

    # Rotate so that the free coefficients reach only the first rows, which they fit exactly. The
    # other rows are a ridge regression on the charged coefficients, and an SVD makes it diagonal.
    rotation, triangle = np.linalg.qr(small @ free, mode="complete")
    to_free = np.linalg.inv(triangle[:nullity])
    charged = (rotation.T @ small if nullity else small) @ penalty.charged
    left, singular, right = _graded_svd(charged[nullity:])
    squared = np.append(singular, np.abs(y).max(initial=0) or 1)
    if squared.min() < 1e-140 or squared.max() > 1e140:
        raise ValueError(OUT_OF_RANGE)
    rotation[:, nullity:] = rotation[:, nullity:] @ left if nullity else left
    values = lift(rotation)
    free_coef, free_values = free @ to_free, values[:, :nullity]
    directions = (penalty.charged @ right - free_coef @ (charged[:nullity] @ right)) / singular

    # If constants are free, take the mean out of y first, so that a large one costs no digits.
    constant, misfit = _project(np.ones(len(y)), free_values)
    offset = float(y.mean()) if np.abs(misfit).max() < 1e-12 else 0.0
    amplitude, remainder = _project(y - offset, values)
    stiff_coef = free_coef @ (amplitude[:nullity] + offset * constant)
    stiff_fit = free_values @ amplitude[:nullity] + offset
    return Modes(
        values,
        singular**2,
        amplitude[nullity:],
        directions,
        stiff_coef,
        stiff_fit,
        remainder,
        offset,
        rounding,
    )


def _project(vector: Array, basis: Array) -> tuple[Array, Array]:
    """The coordinates of a vector along orthonormal columns, and what is left of it."""
    first = vector @ basis
    rest = vector - basis @ first
    second = rest @ basis  # what rounding left behind
    return first + second, rest - basis @ second


def _orthonormalise(design: Array) -> tuple[Callable[[Array], Array], Array, float]:
    """Write design = lift(small), where lift preserves lengths and small has independent rows.

    The third result is the likely error in the span of lift.

    The Gram matrix is by far the quickest way, but it squares the condition number. So columns
    that are far from orthogonal are first rotated until they are nearly so.
    """
    n, p = design.shape
    norms = column_norms(design)
    if norms.max() > 1e140 or np.any((norms > 0) & (norms < 1e-140)):
        raise ValueError(OUT_OF_RANGE)
    scale = np.where(norms > 0, norms, 1)
    if n <= p and _independent_rows(design / scale):
        return lambda small: small, design, 0.0
    if n > p and _nearly_orthogonal(gram := design.T @ design):
        return *_gram_qr(design, gram), 30 * EPS * np.sqrt(p)
    # A few random sums of rows nearly always give a good enough rotation; if not, use every row.
    for rows in [_random_sums(design, 4 * p), design] if n > 8 * p else [design]:
        few = np.asarray(np.linalg.qr(rows / scale, mode="r")) if n > p else rows / scale
        axes = np.linalg.svd(few.T, full_matrices=False)[0]
        tall = design @ (axes / scale[:, None])
        gram = tall.T @ tall
        lengths = np.sqrt(np.diag(gram))
        kept = lengths > 16 * EPS * np.sqrt(p) * lengths.max(initial=0)
        gram = gram[np.ix_(kept, kept)]
        if rows is design or _nearly_orthogonal(gram):
            break
    lift, root = _gram_qr(tall if kept.all() else tall[:, kept], gram)
    condition = lengths.max(initial=0) / lengths[kept].min(initial=np.inf)
    small = root @ (axes[:, kept].T * norms)
    return lift, small, (30 + condition) * EPS * np.sqrt(p)


def _gram_qr(tall: Array, gram: Array) -> tuple[Callable[[Array], Array], Array]:
    """Factorise tall = Q R by its Gram matrix. Q is never formed: a function multiplies by it."""
    root = np.asarray(np.linalg.cholesky(gram).T, dtype=float)
    return lambda small: tall @ np.linalg.solve(root, small), root


def _independent_rows(wide: Array) -> bool:
    """Whether the rows are independent by a wide margin over rounding."""
    gram = wide @ wide.T
    try:  # This succeeds only if every eigenvalue is above the margin.
        np.linalg.cholesky(gram - 1e-12 * gram.trace() * np.eye(len(gram)))
    except np.linalg.LinAlgError:
        return False
    return True


def _random_sums(design: Array, count: int) -> Array:
    """Add each row, with a random sign, to one of `count` sums."""
    n, rng = len(design), np.random.default_rng(0)
    entries = rng.choice([-1.0, 1.0], n), rng.integers(count, size=n), np.arange(n + 1)
    return sparse.csc_array(entries, shape=(count, n)) @ design


def _nearly_orthogonal(gram: Array) -> bool:
    """Whether using this Gram matrix costs at most three digits."""
    norms = np.sqrt(np.diag(gram))
    if not norms.size or not norms.all():
        return False
    values = np.linalg.eigvalsh(gram / norms / norms[:, None])
    return bool(values[0] > 1e-3 * values[-1])


def _graded_svd(wide: Array) -> tuple[Array, Array, Array]:
    """wide = left @ diag(singular) @ right.T, with even the small singular values right."""
    if wide.shape[1] > 2 * len(wide) > 0 and 1e-100 < np.abs(wide).max() < 1e100:
        squares, left = np.linalg.eigh(wide @ wide.T)
        if squares[0] > 1e-4 * squares[-1]:  # then squaring has cost at most four digits
            return left, np.sqrt(squares), wide.T @ (left / np.sqrt(squares))
    right, singular, left = np.linalg.svd(wide.T, full_matrices=False)
    if not singular.size or singular[-1] > 1e-6 * singular[0]:
        return left.T, singular, right
    # Jacobi's method is slower, but mixed scales in the rows and columns cost it no digits.
    singular, right, left, work, _, _ = linalg.lapack.dgejsv(wide.T, joba=2, jobr=0, jobp=1)
    return left, singular * (work[0] / work[1]), right
