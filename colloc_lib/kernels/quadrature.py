"""Averages of a stationary kernel over pairs of boxes.

The kernel depends only on t = x - y. When x and y are uniform on two intervals, t has a
trapezoidal density, so a double integral becomes a single one against three linear pieces. Those
are cut into Gauss panels at the kink t = 0 and on the kernel's own scale. Every weight is positive,
so nothing cancels however narrow a box is, and the work is bounded however wide it is.
"""

from collections.abc import Callable
from functools import cache
from math import perm

import numpy as np
from numpy.polynomial.legendre import leggauss
from scipy.special import exprel, gammainc

from colloc_lib.checks import Array, row_blocks
from colloc_lib.kernels.formulas import polynomial_exp
from colloc_lib.kernels.functionals import Indices, ranges

# Panel edges in length scales. Panels widen as the kernel dies away. Off the line, a rough kernel
# has the tip of a cone at t = 0, and panels must also shrink towards that.
LINE_EDGES = np.array([0, 1, 2, 3, 4.5, 6, 8, 11, 15, 20, 26, 33, 41, 50, np.inf])
CONE_EDGES = np.insert(LINE_EDGES, 1, 3.0 ** np.arange(-6, 0))
# A kernel that stops at distance 1 has a rim, which the outer coordinates meet at odd places.
RIM_EDGES = np.union1d(CONE_EDGES[CONE_EDGES < 0.1], [*np.linspace(0, 1, 13), np.inf])
NODES = {1: 8, 2: 7, 3: 6}  # in a panel, by dimension


@cache
def gauss_rule(size: int) -> tuple[Array, Array]:
    """Gauss-Legendre nodes and weights on [0, 1]."""
    nodes, weights = leggauss(size)
    return (nodes + 1) / 2, weights / 2


def average_over_boxes(
    function: Callable[[list[Array]], Array], ends: list[Array], length: Array, reach: float
) -> Array:
    """Average function((x - y) / length) over x and y in each pair of boxes with these ends.

    The function takes a list of coordinates, and counts as zero beyond the distance ``reach``.
    """
    corners = np.broadcast_arrays(*ends)
    dimension = len(length)
    a_low, a_high, b_low, b_high = (corner.reshape(-1, dimension).T for corner in corners)
    inner = a_low - b_low, a_high - b_high
    knots = np.stack([a_low - b_high, np.minimum(*inner), np.maximum(*inner), a_high - b_low], -1)
    knots /= length[:, None, None]
    # The masses come from the widths: the knots of distant narrow boxes have lost those digits.
    widths = a_high - a_low, b_high - b_low
    wider = np.maximum(*widths)
    ratio = np.minimum(*widths) / np.where(wider > 0, wider, 1)
    masses = np.stack([ratio / 2, 1 - ratio, ratio / 2], axis=-1)
    gaps = np.maximum(0, np.maximum(knots[..., 0], -knots[..., 3]))

    def integrate(pairs: Indices, outer: list[Array]) -> Array:
        """Integrate over the remaining coordinates, with the earlier ones fixed at `outer`."""
        axis = len(outer)
        edges = LINE_EDGES if dimension == 1 else CONE_EDGES
        edges = RIM_EDGES if reach == 1 and axis < dimension - 1 else edges
        out = np.empty(len(pairs))
        for block in row_blocks(len(pairs), 1, 2048):
            chosen, fixed = pairs[block], [t[block] for t in outer]
            aside = sum(t * t for t in fixed) + np.sum(gaps[axis + 1 :, chosen] ** 2, axis=0)
            density = knots[axis, chosen], masses[axis, chosen]
            owner, t, weights = _panels(*density, aside, reach, edges, NODES[dimension])
            if axis == dimension - 1:
                values = function([s[owner] for s in fixed] + [t])
            else:
                each = np.tile(owner, len(t))
                values = integrate(chosen[each], [s[each] for s in fixed] + [t.ravel()])
            sums = np.einsum("ij,ij->j", values.reshape(t.shape), weights)
            out[block] = np.bincount(owner, sums, len(chosen))
        return out

    return integrate(np.arange(knots.shape[1]), []).reshape(corners[0].shape[:-1])


def _panels(
    knots: Array, masses: Array, aside: Array, reach: float, edges: Array, size: int
) -> tuple[Indices, Array, Array]:
    """Gauss panels for trapezoidal densities: the density each belongs to, nodes and weights.

    A panel is a column. `aside` is the least squared distance from t = 0 that the other
    coordinates contribute.
    """
    limit = np.sqrt(np.maximum(reach**2 - aside, 0))[:, None]
    owner, piece = np.nonzero((masses > 0) & (knots[:, :-1] < limit) & (knots[:, 1:] > -limit))
    start, stop, limit = knots[owner, piece], knots[owner, piece + 1], limit[owner, 0]
    low, high = np.maximum(start, -limit), np.minimum(stop, limit)

    # Cells are numbered outwards from t = 0 in both directions. Those much smaller than the
    # distance from the tip are not needed, and merge into the first.
    needless = np.minimum(1.5 * np.sqrt(aside[owner]), 1 / 12 if edges is RIM_EDGES else 1)
    merged = np.maximum(np.searchsorted(edges, needless, "right") - 2, 0)

    def cell_of(t: Array) -> Indices:
        outwards = np.maximum(np.searchsorted(edges, np.abs(t), "right") - 1 - merged, 0)
        return np.where(t < 0, -1 - outwards, outwards)

    first = cell_of(low)
    part, cell = ranges(first, np.maximum(-cell_of(-high) - first, 1))
    left, right = (np.sign(c) * edges[np.abs(c) + merged[part]] for c in (cell, cell + 1))
    left, right = np.maximum(left, low[part]), np.minimum(right, high[part])

    # A piece too narrow to have distinct ends is one panel that carries the whole mass.
    span = (stop - start)[part]
    divisor = np.where(span > 0, span, 1)
    before, share = (left - start[part]) / divisor, np.where(span > 0, (right - left) / divisor, 1)
    slope = 2.0 - 2.0 * piece[part]  # the density rises, stays level, then falls
    mass = masses[owner, piece][part] * share
    nodes, weights = gauss_rule(size)
    density = mass * (1 + slope * (before - 0.5)) + np.outer(nodes, mass * slope * share)
    return owner[part], left + np.outer(nodes, right - left), density * weights[:, None]


def average_apart(polynomial: list[float], gap: Array, first: Array, second: Array) -> Array:
    """Average p(z) exp(-z), with z = gap + u + v, over 0 < u < first and 0 < v < second.

    By Taylor's theorem p(z + u) is the sum of the derivatives of p at z times u^m / m!, and the
    average of exp(-u) u^m / m! is an incomplete gamma function. So averaging over u, and then over
    v, only changes the polynomial. Its coefficients, lowest power first, are positive, so nothing
    cancels.
    """
    p, powers = polynomial, range(len(polynomial))
    for width in np.maximum(first, 1e-20), np.maximum(second, 1e-20):  # a point, to rounding
        moments = [exprel(-width), *(gammainc(m + 1, width) / width for m in powers[1:])]
        p = [sum(p[j] * perm(j, j - i) * moments[j - i] for j in powers[i:]) for i in powers]
    return polynomial_exp([(-1) ** i * p[i] for i in powers], -gap)
