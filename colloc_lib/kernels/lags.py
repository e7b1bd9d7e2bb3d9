"""Gram matrices of an evenly spaced series, from its distinct lags (Chapter 11).

The n^2 pairs of such a series, gaps allowed, have only about n distinct lags |x_i - x_j|. A
stationary kernel need be evaluated only at those. Finding them takes a sort of all the pairs,
which pays when a fit wants hundreds of matrices.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from colloc_lib.checks import Array
from colloc_lib.kernels.base import Kernel
from colloc_lib.kernels.functionals import Atoms, Functionals, Indices, point_atoms
from colloc_lib.kernels.gram import finite

PAIRS_PER_LAG = 4  # With fewer, the sites are not evenly spaced. Any sites have two.


class Lags(NamedTuple):
    """The values at 0 and at the ``distinct`` lags; pair (i, j) has lag number ``place[i, j]``."""

    zero: Atoms
    distinct: Atoms
    place: Indices

    def gram(self, kernel: Kernel) -> Array:
        return finite(kernel, kernel.covariances(self.zero, self.distinct)).take(self.place)

    def contract_gradients(self, kernel: Kernel, P: Array, V: Array) -> tuple[Array, Array]:
        """As `gram.contract_gradients`, but adding up what multiplies each lag first."""
        D = np.vstack(kernel.gradients(self.zero, self.distinct)[1:])
        n, place = len(P), self.place.ravel()
        rows = (csr_array((np.tile(v, n), place, n * np.arange(n + 1))) for v in V.T)
        DV = np.array([A @ D.T for A in rows]).T
        return np.vecdot(D, np.bincount(place, P.ravel("K"))), DV


def find_lags(family: Kernel, observed: Functionals) -> Lags | None:
    """None unless these are values on a line, the family is stationary and the lags are few."""
    is_series = observed.are_values and observed.dimension == 1
    if is_series and all(p.owner.is_stationary for p in family.list_parameters()):
        every = abs(observed.terms[0].lower - observed.terms[0].lower.T)
        if len(lags := np.unique(every)) * PAIRS_PER_LAG < every.size:
            distinct = point_atoms(lags[:, None])
            return Lags(distinct.take([0]), distinct, np.searchsorted(lags, every))
    return None
