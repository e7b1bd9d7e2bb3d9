"""Merge repeated sites, put them in a random order, and find their neighbours (Chapter 12)."""

import numpy as np
from scipy.linalg import block_diag, orth
from scipy.spatial import KDTree

from colloc_lib.checks import Array, name_rows
from colloc_lib.collocation.dense import Data
from colloc_lib.kernels.base import Kernel
from colloc_lib.kernels.functionals import Functionals, Indices, value
from colloc_lib.kernels.gram import MAX_OBSERVATIONS

# For the search alone, sites are moved by this fraction of their extent, so that the ties of a
# grid are broken by the order of the sites and not by rounding.
TIE_BREAK = 1e-9
# Earlier sites lie all round a site, so its term needs fewer neighbours than a target in a gap.
# Where no exact likelihood is to be had in any case, it gets at most this many.
MOST_EARLIER = 30


class Sites:
    """Distinct sites, each with the weighted mean ``z`` of its rows of T and y, and its ``noise``.

    ``terms`` are the sites whose terms enter the likelihood, and ``earlier`` their neighbours. If
    there are over ``most`` sites, the late ones are sampled, and ``weights`` makes up for the rest.
    """

    z: Array
    deviations: Array

    def __init__(self, data: Data, kernel: Kernel, count: int, most: float = np.inf) -> None:
        if not data.observed.are_values:
            raise ValueError("neighbours takes point values only; give observed as points")
        rng = np.random.default_rng(0)
        x, site = np.unique(data.observed.terms[0].lower, axis=0, return_inverse=True)
        order, n, self.count = rng.permutation(len(x)), len(x), min(count, len(x))
        self.site, self.values = order.argsort()[site.ravel()], value(x[order])
        self.data, self.atoms = data, self.values.terms[0]
        self._merge(data)

        lengths = [p for p in kernel.list_parameters() if p.kind == "length"]
        units = [[p.value for p in lengths if p.axis in (None, j)] for j in range(x.shape[1])]
        self._corner, self._unit = x.min(axis=0), np.array([min(u, default=1.0) for u in units])
        places = (x[order] - self._corner) / self._unit
        places += TIE_BREAK * places.max() * rng.random(places.shape)
        self._tree = KDTree(places, balanced_tree=False)

        first = int(min(n, most / 4))  # The early terms are the only ones that see far.
        late = np.linspace(first, n, int(min(n, most)) - first, endpoint=False).astype(np.intp)
        self.terms = np.append(np.arange(first), late)
        self.weights = np.diff(self.terms, append=n)
        if most < n:  # The sample may miss a rare covariate. Keep the part of T that it sees.
            seen = block_diag(orth(self.z[self.terms, :-1].T), 1)
            self.z, self.deviations = self.z @ seen, self.deviations @ seen
        m = min(count, MOST_EARLIER if n > MAX_OBSERVATIONS else n)
        self.earlier, start = np.empty((len(self.terms), m), np.intp), 0
        while start < n:
            # Two in three of these sites come earlier, so twice as many are nearly always enough.
            stop = min(n, max(start * 3 // 2, 2 * m + 1), start + 2**18)
            rows = slice(*self.terms.searchsorted([start, stop]))
            tree, own = KDTree(places[:stop], balanced_tree=False), self.terms[rows]
            near = tree.query(places[own], range(1, 2 * m + 2), workers=-1)[1]
            near[near >= own[:, None]] = -1
            earlier_first = np.argsort(near < 0, axis=1, kind="stable")[:, :m]
            self.earlier[rows], start = np.take_along_axis(near, earlier_first, 1), stop

    def nearest(self, target: Functionals, skip: int = 0) -> Indices:
        """The neighbours of each target, after the ``skip`` nearest; -1 where there are no more."""
        places = (target.terms[0].lower - self._corner) / self._unit
        near = self._tree.query(places, range(1 + skip, 1 + skip + self.count))[1]
        return np.where(near < len(self.values), near, -1)

    def _merge(self, data: Data) -> None:
        """The rows at one site are as good as their mean; their deviations are only noise."""
        g, z = self.site, np.column_stack([data.T, data.y])
        if (exact := np.bincount(g, data.noise == 0)).max() > 1:
            rows = name_rows(np.flatnonzero(g == exact.argmax()))
            raise ValueError(f"observed {rows} are repeated and exact; merge them or add noise")
        # An exact row outweighs the others by 1e8: with more, they would be lost beside it.
        least = np.min(data.noise, where=data.noise > 0, initial=data.noise.max())
        self.row_precision = 1 / np.maximum(data.noise, 1e-8 * least or 1)
        self.precision = np.bincount(g, self.row_precision)
        share = self.row_precision / self.precision[g]
        self.z = np.column_stack([np.bincount(g, share * column) for column in z.T])
        self.noise, self.repeats = np.bincount(g, share**2 * data.noise), len(g) - len(self.z)
        self.deviations = ((z - self.z[g]) * np.sqrt(self.row_precision)[:, None])[share < 1]
        self.log_det = np.log(self.precision).sum() - np.log(self.row_precision).sum()
