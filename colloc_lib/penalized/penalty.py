"""Split coefficients into those that a penalty leaves free and those that it charges for."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import linalg, sparse

from colloc_lib.checks import Array, as_array
from colloc_lib.floats import EPS, column_norms
from colloc_lib.penalized.factorise import MAX_SIZE

# Relative to the largest, an eigenvalue beyond this is surely not a zero that rounding has moved.
NONZERO = 1e-11


class SplitPenalty(NamedTuple):
    """Coefficients ``free @ a + charged @ b`` have the penalty ``b @ b``."""

    free: Array
    charged: Any  # dense, or sparse if the penalty is diagonal
    error: float = EPS  # the likely relative error of `free`


def split_penalty(penalty: Array, null_space: ArrayLike | None, design: Array) -> SplitPenalty:
    """Check a penalty and split it, on a unit diagonal so that units play no part."""
    p, diagonal = len(penalty), np.diag(penalty)
    scale = np.sqrt(np.where(diagonal == 0, 1, np.abs(diagonal)))
    # A diagonal penalty, as in ridge regression, is split already.
    if null_space is None and np.count_nonzero(penalty) == np.count_nonzero(diagonal > 0):
        axes = sparse.diags_array(1 / scale, format="csc")
        return SplitPenalty(axes[:, diagonal == 0].toarray(), axes[:, diagonal > 0])

    unit = penalty / scale / scale[:, None]
    if not np.allclose(unit, unit.T, rtol=1e-10, atol=1e-10):
        raise ValueError("penalty is not symmetric; give (penalty + penalty.T) / 2")
    unit = (unit + unit.T) / 2
    values, vectors = np.linalg.eigh(unit)
    if values[0] < -NONZERO * values[-1] or penalty[diagonal == 0].any():
        raise ValueError("penalty is indefinite; give one with no negative eigenvalue")
    # These eigenvectors may be free. They only choose what to hold, and `_refine_null` tests them.
    rough = vectors[:, values < NONZERO * values[-1]]
    null = rough if null_space is None else _check_null(unit, scale, null_space)
    norms = np.clip(column_norms(design), 1 / MAX_SIZE, MAX_SIZE)
    # With one coefficient held at zero for each free direction, the penalty is definite. Holding
    # large columns and sorting the rest keeps their rounding out of the small ones.
    sizes = norms / scale
    preference = (sizes / sizes.max()) ** 0.25 + 1e-6
    held = linalg.qr(null.T * preference, pivoting=True, mode="r")[1][: null.shape[1]]
    kept = np.setdiff1d(np.argsort(sizes), held, assume_unique=True)
    charged = np.zeros((p, len(kept)))
    charged[kept] = _inverse_root(unit[np.ix_(kept, kept)])
    null, error = _refine_null(unit, scale, sizes, held, charged) if null is rough else (null, EPS)
    # Elimination keeps a large column from dominating more than one free direction.
    free = linalg.lu(sizes[:, None] * null, permute_l=True)[0] / norms[:, None]
    return SplitPenalty(free, charged / scale[:, None], error)


def _refine_null(
    unit: Array, scale: Array, sizes: Array, held: NDArray[np.intp], charged: Array
) -> tuple[Array, float]:
    """Move each held coefficient and let the rest relax: small entries come out right this way."""
    null = -charged @ (charged.T @ unit[:, held])
    null[held] = np.eye(len(held))
    forces = abs(unit) @ abs(null)
    # Two things leave a move in doubt, both seen with tight clusters of knots: a weak link that
    # resists it by more than rounding could, and rounding in the penalty that has bent it.
    resisted = abs(null.T @ unit @ null) > 4 * EPS * np.sqrt(len(unit)) * abs(null.T) @ forces
    bend = sizes @ np.sqrt((charged @ charged.T) ** 2 @ forces**2) / (sizes @ abs(null))
    error = EPS * bend.max(initial=1)
    if resisted.any() or error > 1e-6:
        raise ValueError(
            "rounding hides what penalty leaves free; pass its null space, e.g. basis.null_space()"
        )
    # Most penalties leave equal coefficients free. Have that direction exactly, or a large offset
    # in y would leak through its error.
    equal = scale * np.diag(unit).round()
    if equal[held].any() and (abs(unit @ equal) <= 16 * EPS * abs(unit) @ equal).all():
        null = np.column_stack([equal, np.delete(null, equal[held].argmax(), axis=1)])
    return null, error


def _check_null(unit: Array, scale: Array, null_space: ArrayLike) -> Array:
    """The user's basis, on the scale of `unit`."""
    null = np.column_stack([as_array("null_space", null_space)])
    if null.shape[:-1] != (len(unit),):
        raise ValueError(f"null_space has shape {null.shape}; give columns of length {len(unit)}")
    null = null * scale[:, None]
    null /= np.where(null.any(axis=0), np.abs(null).max(axis=0), 1)
    if np.linalg.matrix_rank(null, tol=1e-13) < null.shape[1] or np.any(abs(unit @ null) > 1e-10):
        raise ValueError("null_space must have independent columns, with penalty @ null_space = 0")
    return null


def _inverse_root(definite: Array) -> Array:
    """The triangular R with ``R.T @ definite @ R = I``."""
    root, failed = linalg.lapack.dpotrf(definite)
    if failed or (len(root) and linalg.lapack.dpocon(root, 1.0)[0] <= 16 * EPS):
        raise ValueError("penalty is still singular; complete null_space, or use fewer knots")
    return linalg.solve_triangular(root, np.eye(len(root)))
