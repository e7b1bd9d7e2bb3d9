"""Brownian motion and its integral, and how a trend frees them from their origin."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import ClassVar

import numpy as np

from colloc_lib.checks import Array, as_number, name_rows
from colloc_lib.kernels.base import Combination, Kernel, as_positive
from colloc_lib.kernels.functionals import Atoms, Functionals
from colloc_lib.kernels.quadrature import gauss_rule

TINY = 1e-15  # stands for the width of data at one site, which offer no scale of their own


@dataclass(frozen=True)
class IntegratedNoise(Kernel):
    """White noise, integrated from the origin once more than it has derivatives.

    The formulas also hold left of the origin, where an independent copy runs backwards. Users are
    kept to the right, but :func:`move_origins` relies on both sides.
    """

    variance: float = 1.0
    origin: float = 0.0
    _derivatives: ClassVar[int]

    def __post_init__(self) -> None:
        object.__setattr__(self, "variance", as_positive("variance", self.variance))
        object.__setattr__(self, "origin", as_number("origin", self.origin))

    def matrix(self, a: Array, b: Array) -> Array:
        s, t = a - self.origin, b.T - self.origin
        near = np.minimum(np.abs(s), np.abs(t))
        if s.min(initial=0) < 0 or t.min(initial=0) < 0:
            near *= (s < 0) == (t < 0)
        if self._derivatives:
            near *= near * (np.maximum(np.abs(s), np.abs(t)) / 2 - near / 6)
        near *= self.variance
        return near

    def _check(self, name: str, atoms: Atoms) -> None:
        if len(atoms.order) != 1:
            raise ValueError(
                f"{name} has dimension {len(atoms.order)}, but {type(self).__name__} lives on a "
                "line; give one coordinate, or use Matern"
            )
        self._check_order(name, atoms, self._derivatives)
        if len(early := atoms.rows[atoms.lower[:, 0] < self.origin]):
            raise ValueError(
                f"{name} reaches below the kernel's origin, {self.origin:g}, in "
                f"{name_rows(np.unique(early))}; set origin to {float(atoms.lower.min())} or less"
            )

    def _pairs(self, a: Atoms, b: Atoms) -> Array:
        ends = np.stack(np.broadcast_arrays(a.lower, a.upper, b.lower, b.upper))[..., 0]
        ends -= self.origin
        p, q = self._derivatives - a.order[0], self._derivatives - b.order[0]
        out = _overlap(ends, p, q)
        if ends[0].min() < 0 and ends[2].min() < 0:
            out += (-1) ** (p + q) * _overlap(-ends[[1, 0, 3, 2]], p, q)
        return self.variance * out


def _overlap(ends: Array, p: int, q: int) -> Array:
    """Integrate the product of two atoms' responses to the noise at u, over u > 0.

    Between the ends of the atoms it is a positive quartic, so three Gauss nodes are exact and
    nothing cancels.
    """
    a_low, a_high, b_low, b_high = ends
    end = np.maximum(np.minimum(a_high, b_high), 0)
    cuts = [np.clip(pick(a_low, b_low), 0, end) for pick in (np.minimum, np.maximum)]
    out = np.zeros_like(end)
    for start, stop in zip([np.zeros_like(end), *cuts], [*cuts, end]):
        if (width := stop - start).any():
            for node, weight in zip(*gauss_rule(3)):
                u = start + node * width
                out += (
                    weight * width * _response(a_low, a_high, p, u) * _response(b_low, b_high, q, u)
                )
    return out


def _response(low: Array, high: Array, degree: int, u: Array) -> Array:
    """The average of (x - u)_+ ** degree over low <= x <= high, for u <= high and degree 0 or 1."""
    width = high - low
    ahead = np.minimum(high - u, width)
    share = np.where(width > 0, ahead / np.where(width > 0, width, 1), 1)
    return share * (ahead / 2 + np.maximum(low - u, 0)) if degree else share


class Brownian(IntegratedNoise):
    r"""Brownian motion on the line, :math:`s^2 \min(x, x')`, with x measured from ``origin``.

    Points must not lie below ``origin``. With a constant or linear trend the origin has no effect
    on a model, however far away it is. Without one, an origin over 1,000 data widths away is
    refused if it costs too many digits. No derivative is bounded.

    >>> Brownian()([1, 3], [2])
    array([[1.],
           [2.]])
    """

    _derivatives = 0


class IntegratedBrownian(IntegratedNoise):
    r"""The integral of Brownian motion, :math:`s^2 m^2 (3M - m) / 6`: the cubic spline's kernel.

    Here :math:`m` and :math:`M` are the smaller and the larger of the two distances above
    ``origin``. With a linear trend the origin has no effect on a model. Without one, an origin
    over 10 data widths away is refused if it costs too many digits. Slopes are bounded.

    >>> IntegratedBrownian()([3], [3, 4])
    array([[ 9. , 13.5]])
    """

    _derivatives = 1


class _Constant(Kernel):
    """A random constant of unit variance."""

    def matrix(self, a: Array, b: Array) -> Array:
        return np.ones((len(a), len(b)))

    def _pairs(self, a: Atoms, b: Atoms) -> Array:
        return np.full(np.broadcast(a.rows, b.rows).shape, float(not any(a.order + b.order)))

    def _check(self, name: str, atoms: Atoms) -> None:
        """Every functional applies to a constant."""


def move_origins(kernel: Kernel, observed: Functionals, trend_size: int) -> Kernel:
    """An equivalent kernel whose origins lie just below the data, where the trend allows it.

    Moving an origin adds a random constant (or line) to the process, which an unknown constant
    (or line) absorbs. Left far away, it would swamp the digits that tell the sites apart.
    """
    if isinstance(kernel, Combination):
        moved = (c * move_origins(part, observed, trend_size) for c, part in kernel.parts)
        return reduce(Kernel.__add__, moved)
    if not isinstance(kernel, IntegratedNoise) or not trend_size:
        return kernel
    (low,), (high,) = observed.extent()
    margin = (high - low) / 64 or TINY
    if trend_size > kernel._derivatives:
        return replace(kernel, origin=min(low - margin, np.nextafter(low, -np.inf)))
    # The origin must stay, but a site right on it is of use, for it reveals the constant.
    return kernel + kernel.variance * margin**3 * _Constant() if low == kernel.origin else kernel


@np.errstate(over="ignore")
def origin_swamping(kernel: Kernel, observed: Functionals) -> float:
    """The variance gathered from an origin to the data, over that gathered across them."""
    worst = 0.0
    for _, part in kernel._parts():
        if isinstance(part, IntegratedNoise):
            (low,), (high,) = observed.extent()
            width = max(high - low, np.spacing(abs(low)), TINY)
            worst = max(worst, ((low - part.origin) / width) ** (2 * part._derivatives + 1))
    return worst
