"""Split coefficients into those that a penalty leaves free and those that it charges for."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from colloc_lib.checks import Array, as_table

EPS = float(np.finfo(float).eps)
AMBIGUOUS = (
    "rounding hides which directions the penalty leaves free; pass its null space as null_space "
    "(for splines, basis.null_space())"
)
INDEFINITE = "penalty is indefinite, so some coefficients cost less than nothing; give a positive \
semidefinite matrix"


class SplitPenalty(NamedTuple):
    """Coefficients ``free @ a + charged @ b`` have the penalty ``b @ b``."""

    free: Array
    charged: Array
    doubt: Array  # rounding could hide a penalty of |doubt @ a|^2 on the free part


def split_penalty(penalty: Array, null_space: ArrayLike | None) -> SplitPenalty:
    """Check a penalty and split it, on a unit diagonal so that units play no part."""
    p, diagonal = len(penalty), np.diag(penalty)
    scale = np.sqrt(np.where(diagonal == 0, 1, np.abs(diagonal)))
    with np.errstate(over="ignore"):
        unit = penalty / scale / scale[:, None]
    if not np.allclose(unit, unit.T, rtol=1e-10, atol=1e-10):
        raise ValueError("penalty is not symmetric; give (penalty + penalty.T) / 2")
    if diagonal.min() < 0 or penalty[diagonal == 0].any() or np.abs(unit).max() > 1 + 1e-10:
        raise ValueError(INDEFINITE)
    unit = (unit + unit.T) / 2
    is_diagonal = np.count_nonzero(unit) == np.count_nonzero(diagonal)
    if null_space is None and is_diagonal:
        axes = np.diag(1 / scale)
        return SplitPenalty(
            axes[:, diagonal == 0], axes[:, diagonal > 0], np.zeros((0, p))[:, diagonal == 0]
        )

    null = _find_null(unit, scale) if null_space is None else _check_null(unit, scale, null_space)
    doubt = np.sqrt(EPS) * null[(diagonal > 0) & (null_space is None)]
    # With one coefficient held at zero for each free direction, the penalty is definite.
    kept = np.sort(linalg.qr(null.T, pivoting=True, mode="r")[1][null.shape[1] :])
    charged = np.zeros((p, len(kept)))
    charged[kept] = _inverse_root(unit[np.ix_(kept, kept)])
    return SplitPenalty(null / scale[:, None], charged / scale[:, None], doubt)


def _find_null(unit: Array, scale: Array) -> Array:
    """A basis of the null space, if the eigenvalues show it beyond doubt."""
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
    # Most penalties leave equal coefficients free. An eigenvector has that direction to a few
    # digits only, and a large offset in y would leak through the error.
    equal = scale * used / np.linalg.norm(scale * used)
    if zero.any() and (np.abs(unit @ equal) <= 16 * EPS * np.abs(unit) @ equal).all():
        null = np.column_stack([equal, null @ linalg.null_space([equal @ null])])
    return np.column_stack([null, np.eye(len(unit))[:, ~used]])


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
    root, failed = linalg.lapack.dpotrf(definite)
    if not failed and linalg.lapack.dpocon(root, 1.0)[0] > 16 * EPS:
        return linalg.lapack.dtrtri(root)[0]
    if np.linalg.eigvalsh(definite)[0] < -1e-11:
        raise ValueError(INDEFINITE)
    raise ValueError(
        "penalty is singular, to rounding, outside null_space; complete null_space or, for "
        "splines, use fewer or more even knots, or fit_spline"
    )
