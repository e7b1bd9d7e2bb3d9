"""Seeded data that several topics share."""

import numpy as np

from colloc_lib.checks import Array

NOISE = 0.01  # the variance of the errors in a survey


def points(n: int, dimension: int = 2, seed: int = 0) -> Array:
    """Uniform on a cube of side 6: a few length scales across."""
    return np.random.default_rng(seed).uniform(0, 6, (n, dimension))


def survey(n: int, dimension: int = 2) -> tuple[Array, Array]:
    """Scattered sites and noisy values of a smooth field that varies with every coordinate."""
    x = points(n, dimension, seed=1)
    field = np.sin(x[:, 0]) * np.cos(x[:, 1:] / np.arange(1.5, dimension)).prod(axis=1)
    return x, field + np.random.default_rng(2).normal(0, np.sqrt(NOISE), n)
