"""The library behind *Learning by Collocation*."""

from colloc_lib import datasets
from colloc_lib.brownian import Brownian, IntegratedBrownian
from colloc_lib.collocation import CollocationModel, collocate
from colloc_lib.empirical import empirical_covariance
from colloc_lib.fitting import fit_collocation
from colloc_lib.functionals import (
    Functionals,
    average,
    derivative,
    integral,
    laplacian,
    stack,
    value,
)
from colloc_lib.kernels import Kernel
from colloc_lib.lda import LDA, fit_lda
from colloc_lib.path import PenalizedPath
from colloc_lib.sampling import sample
from colloc_lib.spline import SplineFit, fit_spline
from colloc_lib.spline_basis import SplineBasis
from colloc_lib.stationary import Gaussian, Matern, Spherical

__all__ = [
    "Brownian",
    "CollocationModel",
    "Functionals",
    "Gaussian",
    "IntegratedBrownian",
    "Kernel",
    "LDA",
    "Matern",
    "PenalizedPath",
    "Spherical",
    "SplineBasis",
    "SplineFit",
    "average",
    "collocate",
    "datasets",
    "derivative",
    "empirical_covariance",
    "fit_collocation",
    "fit_lda",
    "fit_spline",
    "integral",
    "laplacian",
    "sample",
    "stack",
    "value",
]
