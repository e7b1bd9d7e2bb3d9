"""The library behind *Learning by Collocation*."""

from colloc_lib import datasets
from colloc_lib.lda import LDA, fit_lda
from colloc_lib.path import PenalizedPath

__all__ = ["LDA", "PenalizedPath", "datasets", "fit_lda"]
