"""The library behind *Learning by Collocation*."""

from colloc_lib import datasets

__all__ = ["datasets"]
