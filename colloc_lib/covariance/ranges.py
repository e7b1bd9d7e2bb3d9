"""The bounds and the usual range of each parameter, taken from the data's own scales."""

from itertools import repeat

import numpy as np
from scipy.spatial.distance import cdist

from colloc_lib.checks import Array, Mask
from colloc_lib.collocation.dense import Data
from colloc_lib.collocation.problem import trust
from colloc_lib.kernels.base import Kernel, Parameter
from colloc_lib.kernels.gram import diagonal
from colloc_lib.kernels.origins import move_origins

LEAST_NOISE = 1e-10  # as a fraction of the values' variance
SHORTEST, LONGEST = 1e-9, 1e5  # the bounds on a length, in extents of the sites
FINEST = 250  # A second try may shorten a length to the top of its usual range over this.
# The lower bound, the usual range and the upper bound, in each kind's own unit.
NOISE, VARIANCE = (LEAST_NOISE, 1e-3, 1.0, np.inf), (1e-12, 1e-2, 10.0, np.inf)
NUMBER, FIXED = (1e-2, 0.3, 3.0, 1e3), (1.0, 1.0, 1.0, 1.0)


class Ranges:
    """Logarithms: theta stays within ``lower`` and ``upper``, and is usually ``low`` to ``high``.

    A search that has found one peak looks for others down to ``least``.

    Adding a multiple of ``scaling`` to theta multiplies C. It is zero if a noise above zero is
    given, and not to be ``fit``. ``rank`` orders the parameters by their kernel and by
    ``axes``, so that the user's order of terms and columns is lost. ``shape`` is that of T.
    """

    def __init__(self, family: Kernel, data: Data, few: Data, fit: bool, axes: list[int]) -> None:
        self.family, parameters, squares = family, family.list_parameters(), data.y**2
        # Values and slopes have different units, so each kind of functional is measured alone.
        groups = [term.rows for term in data.observed.terms if squares[term.rows].any()]
        means = [np.average(squares[rows], weights=trust(data.noise[rows])) for rows in groups]
        unit = min(means)
        noise = unit * np.array(NOISE) if fit else FIXED
        table = np.log(np.vstack([noise, *(_range(p, data, few) for p in parameters)]))
        # A variance's unit is what its own kernel needs in order to vary as much as the values.
        typical = move_origins(self.kernel(table[:, 1:3].mean(axis=1)), data.observed, data.degree)
        for j, p in enumerate(typical.list_parameters()[: len(parameters)], 1):
            if p.kind not in ("length", "number"):
                own = diagonal(p.owner, data.observed) / p.owner.list_parameters()[0].value
                size = max(mean / (own[rows].mean() or np.inf) for mean, rows in zip(means, groups))
                table[j] += np.log((size if p.kind == "variance" else 1 / own.max()) or 1.0)
        (self.lower, self.low, self.high, self.upper), self.shape = table.T, data.T.shape
        self.kinds = np.array(["variance", *(p.kind for p in parameters)])
        finest = np.minimum(self.low, self.high - np.log(FINEST))
        self.least = np.where(self.kinds == "length", finest, self.low - 2)
        self.least_noise, self.free = fit * unit * LEAST_NOISE, self.lower < self.upper
        self.scaling = self.free * (self.kinds == "variance") * float(fit or not data.noise.any())
        self.size = int(self.free.sum() - self.scaling.any()) or 1  # the dimension of the search
        # At unit parameters, a kernel prints as its family alone.
        families = [repr(p.owner.with_parameters(repeat(1.0))) for p in parameters]
        coordinates = [-1 if p.axis is None else axes.index(p.axis) for p in parameters]
        self.rank = np.append(0, 1 + np.lexsort((coordinates, families)).argsort())

    def kernel(self, theta: Array) -> Kernel:
        return self.family.with_parameters(iter(np.exp(theta[1:]).tolist()))

    def off_plateaus(self, theta: Array) -> Array:
        """Bring back whatever has gone so far that the likelihood no longer feels it."""
        return np.clip(theta, self.least, self.high + 1)

    def ran_away(self, theta: Array) -> Mask:
        """For each length, whether it is past 50 times the extent of the sites."""
        return (theta > self.upper - np.log(LONGEST / 50))[self.kinds == "length"]

    def spread_evenly(self, count: int, seed: int) -> Array:
        """A Latin hypercube in the unit cube, with a column for each parameter."""
        u = np.random.default_rng(seed).random((2, count, len(self.rank)))
        return ((u[0].argsort(axis=0) + u[1]) / count)[:, self.rank]


def _range(p: Parameter, data: Data, few: Data) -> Array:
    """A length is usually between half the spacing of the sites and a few times their extent."""
    if p.kind != "length":
        return np.array({"number": NUMBER, "redundant": FIXED}.get(p.kind, VARIANCE))
    low, high = data.observed.extent
    extents = np.hypot.reduce(high - low, keepdims=True) if p.axis is None else high - low
    if (extent := extents[p.axis or 0]) <= 4 * np.spacing(abs(high[p.axis or 0])):
        return np.full(4, p.value)  # The data say nothing, so the given length stays.
    ends = np.vstack([end for term in few.observed.terms for end in (term.lower, term.upper)])
    distances = cdist(*[(ends - low) / np.where(extents > 0, extents, 1)] * 2)
    spacing = np.median(np.where(distances > SHORTEST, distances, 1).min(axis=1))
    return extent * np.array([SHORTEST, spacing / 2, 3 * np.sqrt(len(extents)), LONGEST])
