"""Apply functionals to the two arguments of any kernel.

A functional is a weighted sum of atoms, so by linearity k(F, F') is the weighted sum of the
covariances of their atoms. Matrices are filled in blocks that fit the processor's cache.
"""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
from scipy.linalg import blas

from colloc_lib.checks import Array, row_blocks
from colloc_lib.kernels.functionals import STRIP, Atoms, Functionals, Target, as_functionals

if TYPE_CHECKING:
    from colloc_lib.kernels.base import Kernel

MAX_OBSERVATIONS = 20_000
# A central difference with this step in a logarithm is right to 1e-6. A shorter one would magnify
# the rounding, to which the inverse of an ill-conditioned matrix is far more sensitive.
STEP = 0.002


def accept(kernel: "Kernel", name: str, L: Target, like: Functionals | None = None) -> Functionals:
    """The argument as functionals, if the kernel can be applied to them."""
    functionals = as_functionals(name, L, like)
    for atoms in functionals.terms:
        kernel.check_atoms(name, atoms)
    return functionals


def check_size(rows: int, columns: int) -> None:
    """Refuse a matrix larger than the largest Gram matrix."""
    if rows * columns > MAX_OBSERVATIONS**2:
        raise ValueError(f"a {rows:,} x {columns:,} matrix is too large; ask for it in parts")


@np.errstate(all="ignore")
def cross(kernel: "Kernel", a: Functionals, b: Functionals) -> Array:
    """The matrix k(a_i, b_j)."""
    check_size(len(a), len(b))
    out = np.zeros((len(a), len(b)))
    for term, right in product(a.terms, b.terms):
        for rows in row_blocks(len(term.rows), len(right.rows)):
            left = term.take(rows)
            block = finite(kernel, kernel.covariances(left, right))
            if a.are_values and b.are_values:
                out[rows] = block
            else:
                places = left.rows[:, None] * len(b) + right.rows
                block *= left.weights[:, None] * right.weights
                np.add.at(out.reshape(-1), places.ravel(), block.ravel())
    return out


def gram(kernel: "Kernel", a: Functionals) -> Array:
    """The matrix k(a_i, a_j), from its lower triangle."""
    check_size(len(a), len(a))
    out = np.empty((len(a), len(a)))
    for rows, strip, earlier in a.strips:
        out[rows, : rows.stop] = cross(kernel, strip, earlier)
    return mirror(out)


def contract_gradients(kernel: "Kernel", a: Functionals, P: Array, V: Array) -> tuple[Array, Array]:
    """tr P D_j and D_j V, for a symmetric P and the Gram matrix's slope D_j along each parameter.

    No D_j is ever held whole: it comes in strips that end at the diagonal.
    """
    traces = np.zeros(len(kernel.list_parameters()))
    DV = np.zeros((len(traces), *V.shape))
    for rows, strip, earlier in a.strips:
        if a.are_values:
            slopes = kernel.gradients(*strip.terms, *earlier.terms)[1:]
        else:
            slopes = differences(kernel, partial(cross, a=strip, b=earlier))
        weights = 2 * P.T[rows, : rows.stop]  # Each entry stands for its mirror image too.
        weights[:, rows] /= 2
        for j, D in enumerate(slopes):
            traces[j] += np.einsum("rs,rs", D, weights)
            DV[j, rows] += blas.dgemm(1.0, D.T, V[: rows.stop], trans_a=True)
            if rows.start:
                DV[j, : rows.start] += blas.dgemm(1.0, D.T, V[rows])[: rows.start]
    return traces, DV


def differences(kernel: "Kernel", evaluate: Callable[["Kernel"], Array]) -> list[Array]:
    """The derivative of ``evaluate(kernel)`` by each log parameter; exact for a variance."""
    values = np.array([p.value for p in kernel.list_parameters()])
    factors = np.exp(STEP * np.eye(len(values)))
    up, down = ([kernel.with_parameters(iter(values * f**s)) for f in factors] for s in (1, -1))
    return [(evaluate(a) - evaluate(b)) / (2 * np.sinh(STEP)) for a, b in zip(up, down)]


def diagonal(kernel: "Kernel", a: Functionals) -> Array:
    """The variances k(a_i, a_i)."""
    out = np.zeros(len(a))
    for term, other in product(a.terms, repeat=2):
        right = other.select(term.rows)
        left = term.take(right.rows)
        weights = left.weights * right.weights
        out += np.bincount(left.rows, weights * _paired(kernel, left, right), len(a))
    return out


def magnitude(kernel: "Kernel", a: Functionals) -> Array:
    """The standard deviations if no atoms cancelled: the scale of the rounding errors."""
    out = np.zeros(len(a))
    for t in a.terms:
        out += np.bincount(t.rows, abs(t.weights) * np.sqrt(abs(_paired(kernel, t, t))), len(a))
    return out


def mirror(matrix: Array) -> Array:
    """Copy the lower triangle onto the upper, in place."""
    for rows in row_blocks(len(matrix), 1, STRIP):
        square = matrix[rows, rows]
        np.copyto(square.T, square, where=np.tri(len(square), dtype=bool))
        matrix[: rows.start, rows] = matrix[rows, : rows.start].T
    return matrix


def finite(kernel: "Kernel", covariances: Array) -> Array:
    if not np.isfinite(covariances).all():
        raise ValueError(f"{kernel!r} is NaN or infinite; mend it, or use less extreme units")
    return covariances


@np.errstate(all="ignore")
def _paired(kernel: "Kernel", a: Atoms, b: Atoms) -> Array:
    """The covariance of each atom with its partner, as a stack of 1 x 1 matrices."""
    a, b = a.take(np.s_[:, None]), b.take(np.s_[:, None])
    return finite(kernel, kernel.covariances(a, b)).ravel() if len(a.rows) else np.zeros(0)
