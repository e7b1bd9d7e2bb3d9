"""The book's kernels as formulas, at unit variance and unit length (Chapters 2, 5 and 11).

A profile phi gives the covariance at the distance r. Each takes ``squares``, which holds r^2 and
may be overwritten, and returns r^power D^n phi with D = (1 / r) d/dr. By default that is phi
itself; :func:`partial_derivative` builds every derivative from the rest.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import product
from math import comb, perm, prod, sqrt

import numpy as np

from colloc_lib.checks import Array

Profile = Callable[..., Array]

# Below this exponent, exp counts as zero: underflow would slow it down, and Cholesky after it.
LEAST_EXPONENT = -300.0


def gaussian(squares: Array, n: int = 0, power: int = 0) -> Array:
    """phi = exp(-r^2 / 2), for which D phi = -phi."""
    factor = (-1) ** n * (squares ** (power / 2) if power else 1)
    squares *= -0.5
    return polynomial_exp([factor], squares)


def matern(nu: float, squares: Array, n: int = 0, power: int = 0) -> Array:
    """phi is a polynomial in z = sqrt(2 nu) r, times exp(-z). A pole at r = 0 counts as zero."""
    lowest, coefficients = matern_polynomial(int(nu), n)
    lowest += power
    scale = sqrt(2 * nu) ** (2 * n - power)
    in_minus_z = [scale * (-1) ** j * c for j, c in enumerate(coefficients, lowest)]
    minus_z = np.sqrt(squares, out=squares)
    minus_z *= -sqrt(2 * nu)
    if lowest >= 0:
        return polynomial_exp([0.0] * lowest + in_minus_z, minus_z)
    return np.where(minus_z < 0, minus_z, -np.inf) ** lowest * polynomial_exp(in_minus_z, minus_z)


def spherical(squares: Array, n: int = 0) -> Array:
    """phi = 1 - 3r/2 + r^3/2 up to r = 1. It is rough, so only the likelihood needs D phi."""
    r = np.sqrt(np.minimum(squares, 1.0))
    return 1.5 * (r * r - 1) / np.where(r > 0, r, np.inf) if n else (1 - r) ** 2 * (1 + r / 2)


def partial_derivative(profile: Profile, order: tuple[int, ...], t: Sequence[Array]) -> Array:
    """Differentiate phi(|t|), order[j] times along each coordinate t[j].

    By the chain rule, each differentiation either applies D and brings down a coordinate, or
    pairs up with an earlier one and removes the coordinate that it brought down. Writing a
    coordinate as r times a direction leaves nothing special to do at t = 0.
    """
    squares = np.asarray(sum(t_j * t_j for t_j in t))
    if not any(order):
        return profile(squares)
    r, total = np.sqrt(squares) + (squares == 0), np.zeros_like(squares)
    for pairs in product(*(range(m // 2 + 1) for m in order)):
        term = profile(squares.copy(), sum(order) - sum(pairs), sum(order) - 2 * sum(pairs))
        for t_j, m, j in zip(t, order, pairs):
            if m:  # There are this many ways to choose j pairs from m differentiations.
                ways = comb(m, 2 * j) * prod(range(1, 2 * j, 2))
                term *= ways * prod([t_j / r] * (m - 2 * j)) if m > 2 * j else ways
        total += term
    return total


@cache
def matern_polynomial(degree: int, n: int) -> tuple[int, list[float]]:
    """Write (d/dz / z)^n of the Matérn profile as exp(-z) z^lowest (c_0 + c_1 z + ...).

    The profile is a multiple of z^nu K_nu(z), a Bessel function, and each step lowers nu by one.
    """
    m = degree - n if n <= degree else n - degree - 1
    divisor = (-1) ** n * perm(2 * degree, degree)
    terms = [2 ** (degree - k) * comb(m, k) * perm(m + k, k) / divisor for k in range(m + 1)]
    return degree - n - m, terms[::-1]


def polynomial_exp(coefficients: Sequence[Array | float], u: Array) -> Array:
    """(c_0 + c_1 u + ...) exp(u) for u <= 0, by Horner's rule. It overwrites u."""
    if flush := u.min(initial=0) < LEAST_EXPONENT:
        np.clip(u, LEAST_EXPONENT, 0.0, out=u)
    polynomial = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        polynomial *= u
        polynomial += coefficient
    np.exp(u, out=u)
    if flush:
        u -= np.exp(LEAST_EXPONENT)
    return np.multiply(u, polynomial, out=u)
