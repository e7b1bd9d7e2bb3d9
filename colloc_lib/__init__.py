"""The library behind *Learning by Collocation*."""

from colloc_lib import datasets
from colloc_lib.lda import LDA, fit_lda
from colloc_lib.path import PenalizedPath
from colloc_lib.spline_basis import SplineBasis

__all__ = ["LDA", "PenalizedPath", "SplineBasis", "datasets", "fit_lda"]
