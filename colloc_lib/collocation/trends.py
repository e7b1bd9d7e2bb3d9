"""The polynomial part of a model, whose coefficients are unknown and cost nothing."""

import numpy as np
from scipy.linalg import svd

from colloc_lib.checks import Array, check_choice
from colloc_lib.kernels.functionals import Functionals


class Trend:
    """A basis of the trend, centred and scaled on the observations, which must determine it.

    ``basis`` is the (n, size) matrix T at the observations. ``essential_rows`` lists those
    without which the rest would not determine the trend.
    """

    def __init__(self, name: str, observed: Functionals) -> None:
        sizes = {"zero": 0, "constant": 1, "linear": 1 + observed.dimension}
        check_choice("trend", name, sizes)
        self.size = sizes[name]
        self._blur = 0.0
        if name == "linear":
            low, high = observed.extent()
            self._centre = low / 2 + high / 2
            self._scale = np.where(high > low, high - low, np.where(low, np.abs(low), 1))
            # Sites on a line stray from it by the rounding of their coordinates.
            self._blur = 4 * np.max(np.spacing(np.abs(self._centre)) / self._scale)
        self.basis = self.at(observed)
        self.essential_rows = np.zeros(0, dtype=int)
        if self.size:
            largest = np.abs(self.basis).max(axis=1, keepdims=True)
            left, singular, _ = svd(self.basis / np.where(largest, largest, 1), full_matrices=False)
            rank = np.sum(singular > (1e-10 + self._blur) * singular[0])
            if rank < self.size:
                raise ValueError(
                    f"the observations fix only {rank} of the {self.size} coefficients of the "
                    f"{name} trend: they are too few, lie on one line or plane, or are all "
                    "derivatives; add observations or choose a simpler trend"
                )
            self.essential_rows = np.flatnonzero(np.sum(left**2, axis=1) > 1 - 1e-13)

    def at(self, functionals: Functionals) -> Array:
        """Each functional (row) applied to each basis function (column)."""
        out = np.zeros((len(functionals), self.size))
        for term in functionals.terms if self.size else ():
            block = np.zeros((len(term.rows), self.size))
            block[:, 0] = not any(term.order)
            if self.size > 1 and not any(term.order):
                middle = (term.lower - self._centre) + (term.upper - term.lower) / 2
                block[:, 1:] = middle / self._scale
            elif self.size > 1 and sum(term.order) == 1:
                block[:, 1:] = term.order / self._scale
            for column, shares in zip(out.T, term.weights * block.T):
                column += np.bincount(term.rows, shares, len(out))
        return out
