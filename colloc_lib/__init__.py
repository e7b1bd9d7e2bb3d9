"""The library behind *Learning by Collocation*."""

from colloc_lib import datasets
from colloc_lib.lda import LDA, fit_lda

__all__ = ["LDA", "datasets", "fit_lda"]
