"""Gram matrices of an evenly spaced series, from its distinct lags (Chapter 11).

The n^2 pairs of such a series, gaps allowed, have only about n distinct lags |x_i - x_j|, or a
few times n as rounded. A stationary kernel need be evaluated only at those. Finding them takes a
sort of all the pairs, which pays when a fit wants hundreds of matrices.
"""

from collections.abc import Sequence
from functools import reduce
from itertools import groupby, starmap
from operator import iadd
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from colloc_lib.checks import Array
from colloc_lib.kernels.base import Kernel, Product, Sum, weighted_terms
from colloc_lib.kernels.functionals import Atoms, Functionals, Indices, point_atoms
from colloc_lib.kernels.gram import contract_gradients, finite, gram
from colloc_lib.kernels.stationary import Gaussian, Matern, Periodic, Spherical

PAIRS_PER_LAG = 4  # With fewer, the sites are not evenly spaced. Any sites have two.
ZERO = point_atoms([[0.0]])


class Lags(NamedTuple):
    """Pair (i, j) of the ``observed`` values has the lag ``distinct[place[i, j]]``."""

    observed: Functionals
    distinct: Atoms
    place: Indices

    def gram(self, kernel: Kernel) -> Array:
        return reduce(iadd, starmap(self._gram, _runs(kernel)))

    def contract_gradients(self, kernel: Kernel, P: Array, V: Array) -> tuple[Array, Array]:
        traces, DV = zip(*(self._contract(*run, P, V) for run in _runs(kernel)))
        return np.concatenate(traces), np.concatenate(DV)

    def _gram(self, is_stationary: bool, kernel: Kernel) -> Array:
        if not is_stationary:
            return gram(kernel, self.observed)
        return finite(kernel, kernel.covariances(ZERO, self.distinct)).take(self.place)

    def _contract(self, is_stationary: bool, kernel: Kernel, P: Array, V: Array) -> Sequence[Array]:
        """tr P D_j and D_j V, by first adding up what multiplies each lag."""
        if not is_stationary:
            return contract_gradients(kernel, self.observed, P, V)
        D = np.vstack(kernel.gradients(ZERO, self.distinct)[1:])
        n, place = len(P), self.place.ravel()
        rows = (csr_array((np.tile(v, n), place, n * np.arange(n + 1))) for v in V.T)
        DV = np.array([A @ D.T for A in rows]).T
        return np.vecdot(D, np.bincount(place, P.ravel("K"))), DV


def find_lags(family: Kernel, observed: Functionals) -> Lags | None:
    """None unless these are values on a line, some term is stationary and the lags are few."""
    if observed.are_values and observed.dimension == 1 and True in dict(_runs(family)):
        every = abs(observed.terms[0].lower - observed.terms[0].lower.T)
        if len(lags := np.unique(every)) * PAIRS_PER_LAG < every.size:
            return Lags(observed, point_atoms(lags[:, None]), np.searchsorted(lags, every))
    return None


def _runs(kernel: Kernel) -> list[tuple[bool, Kernel]]:
    """The terms in their order, added up for as long as they are stationary, or are not."""
    runs = groupby(weighted_terms(kernel), lambda part: _is_stationary(part[1]))
    return [(is_stationary, Sum(tuple(parts))) for is_stationary, parts in runs]


def _is_stationary(term: Kernel) -> bool:
    """It goes by the exact class, since a reader's subclass may be any kernel at all."""
    if type(term) is not Product:
        return type(term) in (Gaussian, Matern, Spherical, Periodic)
    return all(_is_stationary(k) for _, k in weighted_terms(term.left) + weighted_terms(term.right))
