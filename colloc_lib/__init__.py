"""The library behind *Learning by Collocation*."""

from colloc_lib import datasets as datasets
from colloc_lib.collocation.model import CollocationModel as CollocationModel
from colloc_lib.collocation.model import collocate as collocate
from colloc_lib.collocation.sampling import sample as sample
from colloc_lib.covariance.empirical import empirical_covariance as empirical_covariance
from colloc_lib.covariance.fitting import fit_collocation as fit_collocation
from colloc_lib.kernels.base import Kernel as Kernel
from colloc_lib.kernels.brownian import Brownian as Brownian
from colloc_lib.kernels.brownian import IntegratedBrownian as IntegratedBrownian
from colloc_lib.kernels.functionals import Functionals as Functionals
from colloc_lib.kernels.functionals import average as average
from colloc_lib.kernels.functionals import derivative as derivative
from colloc_lib.kernels.functionals import integral as integral
from colloc_lib.kernels.functionals import laplacian as laplacian
from colloc_lib.kernels.functionals import stack as stack
from colloc_lib.kernels.functionals import value as value
from colloc_lib.kernels.stationary import Gaussian as Gaussian
from colloc_lib.kernels.stationary import Matern as Matern
from colloc_lib.kernels.stationary import Periodic as Periodic
from colloc_lib.kernels.stationary import Spherical as Spherical
from colloc_lib.lda.model import LDA as LDA
from colloc_lib.lda.model import fit_lda as fit_lda
from colloc_lib.penalized.path import PenalizedPath as PenalizedPath
from colloc_lib.penalized.spline_basis import SplineBasis as SplineBasis
from colloc_lib.spline.model import SplineFit as SplineFit
from colloc_lib.spline.model import fit_spline as fit_spline

__all__ = ["datasets", *(name for name, item in dict(vars()).items() if callable(item))]
