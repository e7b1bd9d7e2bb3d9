"""Split coefficients into those that a penalty leaves free and those that it charges for."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import linalg, sparse

from colloc_lib.checks import Array, as_table
from colloc_lib.floats import EPS, column_norms

AMBIGUOUS = (
    "rounding hides which directions the penalty leaves free; pass its null space as null_space "
    "(for splines, basis.null_space())"
)
INDEFINITE = "penalty is indefinite (an eigenvalue is negative); make it positive semidefinite"


class SplitPenalty(NamedTuple):
    """Coefficients ``free @ a + charged @ b`` have the penalty ``b @ b``."""

    free: Array
    charged: Array | sparse.csc_array
    error: float = EPS  # the likely relative error of `free`


def split_penalty(penalty: Array, null_space: ArrayLike | None, design: Array) -> SplitPenalty:
    """Check a penalty and split it, on a unit diagonal so that units play no part."""
    p, diagonal = len(penalty), np.diag(penalty)
    scale = np.sqrt(np.where(diagonal == 0, 1, np.abs(diagonal)))
    if diagonal.min() < 0:
        raise ValueError(INDEFINITE)
    # A diagonal penalty, as in ridge regression, is split already.
    if null_space is None and np.count_nonzero(penalty != 0) == np.count_nonzero(diagonal):
        used = np.flatnonzero(diagonal)
        free = (np.arange(p)[:, None] == np.flatnonzero(diagonal == 0)).astype(float)
        if p <= 200:  # a sparse matrix is slower to make than a small dense one is to use
            return SplitPenalty(free, np.diag(1 / scale)[:, used])
        entries = 1 / scale[used], used, np.arange(len(used) + 1)
        return SplitPenalty(free, sparse.csc_array(entries, shape=(p, len(used))))

    with np.errstate(over="ignore"):
        unit = penalty / scale / scale[:, None]
    if not np.allclose(unit, unit.T, rtol=1e-10, atol=1e-10):
        raise ValueError("penalty is not symmetric; give (penalty + penalty.T) / 2")
    if penalty[diagonal == 0].any() or np.abs(unit).max() > 1 + 1e-10:
        raise ValueError(INDEFINITE)
    unit = (unit + unit.T) / 2
    null = _find_null(unit, scale) if null_space is None else _check_null(unit, scale, null_space)
    norms = np.clip(column_norms(design), 1e-140, 1e140)
    # With one coefficient held at zero for each free direction, the penalty is definite. Holding
    # large columns and sorting the rest keeps them from swamping the small ones.
    sizes = norms / scale
    preference = (sizes / sizes.max()) ** 0.25 + 1e-6
    held = linalg.qr(null.T * preference, pivoting=True, mode="r")[1][: null.shape[1]]
    kept = np.setdiff1d(np.argsort(sizes), held, assume_unique=True)
    charged = np.zeros((p, len(kept)))
    charged[kept] = _inverse_root(unit[np.ix_(kept, kept)])
    error = EPS
    if null_space is None:
        null, error = _refine_null(unit, scale, sizes, held, charged)
    # Elimination keeps a large column from swamping more than one free direction.
    free = linalg.lu(sizes[:, None] * null, permute_l=True)[0] / norms[:, None]
    return SplitPenalty(free, charged / scale[:, None], error)


def _find_null(unit: Array, scale: Array) -> Array:
    """A rough basis of the null space, if the eigenvalues show it beyond doubt."""
    used = np.diag(unit) > 0
    values, vectors = np.linalg.eigh(unit[np.ix_(used, used)])
    values /= values[-1]
    zero = np.abs(values) < 4 * EPS * np.sqrt(len(values))
    if values[0] < -1e-11:
        raise ValueError(INDEFINITE)
    if values[~zero].min() < 1e-11:
        raise ValueError(AMBIGUOUS)
    null = np.zeros((len(unit), zero.sum()))
    null[used] = vectors[:, zero]
    return np.column_stack([null, np.eye(len(unit))[:, ~used]])


def _refine_null(
    unit: Array, scale: Array, sizes: Array, held: NDArray[np.intp], charged: Array
) -> tuple[Array, float]:
    """Move each held coefficient and let the rest relax: small entries come out right this way."""
    inverse = charged @ charged.T
    null = -inverse @ unit[:, held]
    null[held] = np.eye(len(held))
    forces = abs(unit) @ abs(null)
    # Eigenvalues miss two things, both seen with tight clusters of knots: a weak link that does
    # resist the move, and a move that rounding in the penalty has bent.
    resisted = abs(null.T @ unit @ null) > 1e-13 * abs(null.T) @ forces
    bend = sizes @ np.sqrt(inverse**2 @ forces**2) / (sizes @ abs(null))
    error = EPS * bend.max(initial=1)
    if resisted.any() or error > 1e-6:
        raise ValueError(AMBIGUOUS)
    # Most penalties leave equal coefficients free. Have that direction exactly, or a large offset
    # in y would leak through its error.
    equal = scale * np.diag(unit).round()
    if equal[held].any() and (abs(unit @ equal) <= 16 * EPS * abs(unit) @ equal).all():
        null = np.column_stack([equal, np.delete(null, equal[held].argmax(), axis=1)])
    return null, error


def _check_null(unit: Array, scale: Array, null_space: ArrayLike) -> Array:
    """The user's basis, on the scale of `unit`."""
    if np.shape(null_space) == (len(unit), 0):
        return np.empty((len(unit), 0))
    null = as_table("null_space", null_space)
    if len(null) != len(unit):
        raise ValueError(f"null_space has shape {null.shape}; give columns of length {len(unit)}")
    null = null * scale[:, None]
    null /= np.where(null.any(axis=0), np.abs(null).max(axis=0), 1)
    if np.linalg.matrix_rank(null) < null.shape[1] or np.abs(unit @ null).max() > 1e-10:
        raise ValueError("null_space must have independent columns, with penalty @ null_space = 0")
    return null


def _inverse_root(definite: Array) -> Array:
    """The triangular R with ``R.T @ definite @ R = I``."""
    if not len(definite):
        return definite
    # NumPy factorises, as in the rest of the set-up: SciPy's BLAS threads would fight with its own.
    with suppress(np.linalg.LinAlgError):
        root = np.linalg.cholesky(definite).T
        if linalg.lapack.dpocon(root, 1.0)[0] > 16 * EPS:
            return np.asarray(np.linalg.inv(root), dtype=float)
    if np.linalg.eigvalsh(definite)[0] < -1e-11:
        raise ValueError(INDEFINITE)
    raise ValueError(
        "penalty is singular, to rounding, outside null_space; complete null_space or, for "
        "splines, use fewer or more even knots, or fit_spline"
    )
