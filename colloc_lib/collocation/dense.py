"""The solver that assembles and factorises the whole covariance matrix C of the data."""

from typing import NamedTuple

import numpy as np

from colloc_lib.checks import Array, row_blocks
from colloc_lib.collocation.cholesky import ILL_CONDITIONED, SingularSystemError, factorise
from colloc_lib.collocation.formulas import Collocation
from colloc_lib.kernels.base import Kernel
from colloc_lib.kernels.functionals import Functionals, Indices
from colloc_lib.kernels.gram import cross, gram, magnitude
from colloc_lib.kernels.lags import Lags
from colloc_lib.kernels.origins import FAR, FAR_ORIGIN, move_origins, origin_excess


class Data(NamedTuple):
    """The functionals L, the trend's basis T and its degree, the values y and the diagonal of N."""

    observed: Functionals
    T: Array
    y: Array
    noise: Array
    degree: int
    lags: Lags | None = None  # found only for a fit

    def take(self, rows: Indices) -> "Data":
        return Data(self.observed[rows], self.T[rows], self.y[rows], self.noise[rows], self.degree)


class DenseSolver(Collocation):
    """C = G + factor * N. ``prior`` is the kernel of G: the given one, its origins moved."""

    def __init__(self, data: Data, kernel: Kernel, factor: float = 1.0) -> None:
        self.kernel, self.data, observed = kernel, data, data.observed
        self.prior, self.noise = move_origins(kernel, observed, data.degree), factor * data.noise
        C = data.lags.gram(self.prior) if data.lags else gram(self.prior, observed)
        np.fill_diagonal(C, C.diagonal() + self.noise)
        self.scale = np.sqrt(np.abs(C.diagonal()))
        if not observed.are_values:
            self.scale = np.hypot(magnitude(self.prior, observed), np.sqrt(self.noise))
        far = origin_excess(self.prior, observed) > FAR
        try:
            L, self.condition = factorise(C, self.scale)
        except SingularSystemError as error:
            raise SingularSystemError(f"{error}. Perhaps {FAR_ORIGIN}" if far else error) from None
        if far and self.condition > ILL_CONDITIONED:
            raise SingularSystemError(f"the system is ill-conditioned: {FAR_ORIGIN}")
        # A generous bound on the error of a variance, as a fraction of the prior variance.
        self.rounding = 1e-4 + 1e-14 * self.condition
        super().__init__(L, data.T, data.y)

    def moments(self, kernel: Kernel, target: Functionals, t_F: Array, k_FF: Array | None) -> Array:
        """The estimates and, if ``k_FF`` is given, the error variances, for a term of the prior."""
        out = np.zeros((2, len(target)))
        for rows in row_blocks(len(target), 1, max(2**17 // len(self.L), 512)):
            k_F = cross(kernel, target[rows], self.data.observed).T
            out[0, rows] = self.estimate(k_F, t_F[:, rows])
            if k_FF is not None:
                out[1, rows] = self.error_variance(k_FF[rows], k_F, t_F[:, rows])
        return out
