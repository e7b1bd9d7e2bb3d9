"""The size of a rounding error, and lengths that survive extreme units."""

import numpy as np
from scipy import linalg

from colloc_lib.checks import Array

EPS = float(np.finfo(float).eps)


def column_norms(table: Array) -> Array:
    """The length of each column, even if its squares overflow or underflow."""
    norms = np.sqrt(np.einsum("ij,ij->j", table, table))
    for j in np.flatnonzero((norms < 1e-140) | (norms > 1e140)):
        norms[j] = linalg.norm(table[:, j])
    return norms
