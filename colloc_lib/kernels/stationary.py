r"""Kernels that depend on distance alone: ``variance`` times a profile :math:`\varphi(r)`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce
from math import prod, sqrt
from operator import iadd

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import ive

from colloc_lib.checks import Array, as_array, as_number, as_positive
from colloc_lib.kernels import formulas
from colloc_lib.kernels.base import AnalyticKernel
from colloc_lib.kernels.functionals import Atoms, paired_ends
from colloc_lib.kernels.quadrature import average_apart, average_over_boxes

Length = float | tuple[float, ...]


def squared_distances(a: Array, b: Array, length: Length) -> Array:
    """In units of ``length``, between (n, d) and (m, d) points or between stacks of such."""
    if a.ndim == 2 and a.shape[1] > 1:
        # Dividing by a power of two is exact, so the coordinates are subtracted before anything
        # is rounded, and a large offset costs no digits.
        mantissa, exponent = np.frexp(length)
        a, b, weights = np.ldexp(a, -exponent), np.ldexp(b, -exponent), mantissa**-2.0
        squares = cdist(a, b, "sqeuclidean", w=weights if weights.ndim else None)
        return squares if weights.ndim else np.multiply(squares, weights, out=squares)
    return reduce(iadd, shares(a, b, length))


def shares(a: Array, b: Array, length: Length) -> Iterator[Array]:
    """Each coordinate's share of the squared distances."""
    for j, unit in enumerate(np.full(a.shape[-1], length)):
        t = a[..., :, None, j] - b[..., None, :, j]
        t *= 1 / unit
        yield np.square(t, out=t)


class Stationary(AnalyticKernel):
    """A kernel ``variance * profile(r)``, where ``r`` is the distance in units of ``length``."""

    length: Length
    variance: float
    profile: formulas.Profile
    reach: float  # the distance beyond which the profile and its derivatives are negligible

    def __post_init__(self) -> None:
        length = as_array("length", self.length)
        if length.ndim > 1 or length.size == 0 or length.min() <= 0:
            raise ValueError(f"length is {length}; give a positive number, or one per coordinate")
        stored = tuple(length.tolist()) if length.ndim else float(length)
        vars(self).update(length=stored, variance=as_positive("variance", self.variance))

    def check_atoms(self, name: str, atoms: Atoms) -> None:
        super().check_atoms(name, atoms)
        if np.ndim(self.length) and (count := np.size(self.length)) != (d := len(atoms.order)):
            raise ValueError(f"length has {count} entries, but {name} has dimension {d}; give {d}")

    def squares(self, a: Atoms, b: Atoms) -> Array:
        """r^2 between points."""
        return squared_distances(a.lower, b.lower, self.length)

    def closed_form(self, a: Atoms, b: Atoms) -> Array:
        if a.is_value and b.is_value:
            out = self.profile(self.squares(a, b))
            return np.multiply(out, self.variance, out=out)
        # The kernel is a function of t = x - x', so a derivative in x' is minus one in t.
        length, ends = np.full(len(a.order), self.length), paired_ends(a, b)
        order = tuple(i + j for i, j in zip(a.order, b.order))
        if a.is_box or b.is_box:
            out = self.average(order, ends, length)
        else:
            t = [(ends[0][..., j] - ends[2][..., j]) / length[j] for j in range(len(order))]
            out = formulas.partial_derivative(self.profile, order, t)
        return out * ((-1) ** sum(b.order) * self.variance / prod(length**order))

    def average(self, order: tuple[int, ...], ends: list[Array], length: Array) -> Array:
        """A derivative of the profile, averaged over the pairs of boxes with these ``ends``."""
        derivative = partial(formulas.partial_derivative, self.profile, order)
        return average_over_boxes(derivative, ends, length, self.reach)

    def gradients(self, a: Atoms, b: Atoms) -> list[Array]:
        """The derivative by a log length is -D phi times that length's share of r^2."""
        squares = self.squares(a, b)
        value = rate = self.profile(squares.copy()) * self.variance
        if self.profile is not formulas.gaussian:  # which is its own rate, and saves an exp
            rate = self.profile(squares.copy(), 1) * -self.variance
        if not np.ndim(self.length):
            return [value, value, rate * squares]
        return [value, value, *(rate * s for s in shares(a.lower, b.lower, self.length))]


@dataclass(frozen=True)
class Gaussian(Stationary):
    r"""The Gaussian kernel :math:`s^2 \exp(-\rho^2 / 2\ell^2)`; every derivative is bounded.

    Here :math:`\rho` is the distance between the two points.

    Parameters
    ----------
    length : float or sequence of float
        The length scale :math:`\ell`, or one for each coordinate.
    variance : float
        The variance :math:`s^2` of a point value.

    Examples
    --------
    >>> cl.Gaussian(length=2.0)([0], [0, 2]).round(4)
    array([[1.    , 0.6065]])
    """

    length: Length = 1.0
    variance: float = 1.0
    profile, reach = staticmethod(formulas.gaussian), 11.0

    def average(self, order: tuple[int, ...], ends: list[Array], length: Array) -> Array:
        """This kernel is a product over the coordinates, and so is its average over a box."""
        along, axes = super().average, (slice(j, j + 1) for j in range(len(order)))
        return np.prod([along(order[j], [e[..., j] for e in ends], length[j]) for j in axes], 0)


@dataclass(frozen=True)
class Matern(Stationary):
    r"""The Matérn kernel: a polynomial in :math:`z = \sqrt{2\nu}\rho/\ell` times :math:`e^{-z}`.

    Parameters
    ----------
    nu : float
        The smoothness :math:`\nu`, one of 0.5, 1.5, ..., 50.5. A derivative of order :math:`m` is
        bounded exactly when :math:`m < \nu`.
    length, variance
        As for :class:`Gaussian`.

    Examples
    --------
    >>> cl.Matern(0.5, length=2.0)([0], [0, 2]).round(4)
    array([[1.    , 0.3679]])
    """

    nu: float
    length: Length = 1.0
    variance: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if (nu := as_number("nu", self.nu)) % 1 != 0.5 or not 0 < nu < 51:
            raise ValueError(f"nu is {nu:g}; choose from 0.5, 1.5, ..., 50.5, or use Gaussian")
        profile, reach = partial(formulas.matern, nu), 10 + 45 / sqrt(2 * nu)
        vars(self).update(nu=nu, max_order=nu, profile=profile, reach=reach)

    def average(self, order: tuple[int, ...], ends: list[Array], length: Array) -> Array:
        """On a line, intervals that do not overlap miss the kink and need no quadrature."""
        if order != (0,):
            return super().average(order, ends, length)
        a_low, a_high, b_low, b_high = ends
        spans = np.maximum(a_low - b_high, b_low - a_high), a_high - a_low, b_high - b_low
        gap, *widths = ((span / length * sqrt(2 * self.nu))[..., 0] for span in spans)
        out = average_apart(formulas.matern_polynomial(int(self.nu), 0)[1], abs(gap), *widths)
        if (overlap := gap < 0).any():
            overlapping = [end[overlap] for end in np.broadcast_arrays(*ends)]
            out[overlap] = super().average(order, overlapping, length)
        return out


@dataclass(frozen=True)
class Spherical(Stationary):
    r"""The spherical kernel :math:`s^2 (1 - 3r/2 + r^3/2)`, zero beyond :math:`r = \rho/\ell = 1`.

    It is a covariance in up to three dimensions, and no derivative is bounded. ``length`` and
    ``variance`` are as for :class:`Gaussian`.

    >>> cl.Spherical(length=2.0)([0], [0, 1, 3])
    array([[1.    , 0.3125, 0.    ]])
    """

    length: Length = 1.0
    variance: float = 1.0
    profile, reach = staticmethod(formulas.spherical), 1.0
    max_order, max_dimension = 0, 3


@dataclass(frozen=True)
class Periodic(Stationary):
    r"""The kernel :math:`s^2 \exp(-2 \sin^2(\pi \rho / p) / \ell^2)`, on a line only.

    Its realisations repeat exactly. Multiply it by another kernel to let the pattern drift.

    Parameters
    ----------
    period : float
        The period :math:`p`, in the units of x. It is never fitted.
    length : float
        The pure number :math:`\ell`: small for a pattern with sharp features, large for a sine.
    variance : float
        The variance :math:`s^2` of a point value.

    Examples
    --------
    >>> cl.Periodic(12)([0], [0, 3, 6, 12]).round(3)
    array([[1.   , 0.368, 0.135, 1.   ]])
    """

    period: float
    length: float = 1.0
    variance: float = 1.0
    parameter_kinds = {"length": "number"}
    profile, max_dimension = staticmethod(formulas.gaussian), 1

    def __post_init__(self) -> None:
        for name in "period", "length", "variance":
            vars(self)[name] = as_positive(name, getattr(self, name))

    def squares(self, a: Atoms, b: Atoms) -> Array:
        """This is a Gaussian kernel on a circle, where r is the length of a chord."""
        p, q = (np.exp(1j * self._angles(atoms)).view(float) for atoms in (a, b))
        return squared_distances(p, q, self.length)

    def closed_form(self, a: Atoms, b: Atoms) -> Array:
        if a.is_value and b.is_value:
            return super().closed_form(a, b)
        # Derivatives and averages are easy on each wave of the kernel's Fourier series. The
        # waves' variances are Bessel functions, which fall off like a Gaussian in j * length.
        j = np.arange(12 / self.length + 30, dtype=float)
        variances = self.variance * ive(j, self.length**-2) * np.where(j, 2, 1)
        return ((self._waves(a, j) * variances) @ self._waves(b, j).conj().mT).real

    def _angles(self, atoms: Atoms) -> Array:
        return np.fmod(atoms.lower, self.period) / self.period * (2 * np.pi)

    def _waves(self, atoms: Atoms, j: Array) -> Array:
        """Each atom applied to each wave exp(2 pi i j x / period)."""
        turns = (atoms.upper - atoms.lower) / self.period
        middle = np.exp(1j * j * (self._angles(atoms) + np.pi * turns))
        return middle * np.sinc(j * turns) * (2j * np.pi * j / self.period) ** atoms.order[0]
