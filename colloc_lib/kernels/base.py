"""What a kernel must offer, and the sums and products that join kernels into a tree."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from functools import reduce
from itertools import product
from math import comb, prod
from operator import add
from typing import Any, ClassVar, NamedTuple

import numpy as np

from colloc_lib.checks import Array, as_positive, name_rows
from colloc_lib.kernels.functionals import Atoms, Target, point_atoms
from colloc_lib.kernels.gram import accept, cross, differences, gram


class Parameter(NamedTuple):
    """A positive number of the kernel ``owner``; ``axis`` says which of a list of lengths.

    Its ``kind`` is "variance" if it multiplies the kernel, "length" if it has the units of x, and
    "number" if it has none. In the right factor of a product, a variance is only a "ratio" to
    that factor's first, which is "redundant".
    """

    kind: str
    value: float
    owner: "Kernel"
    axis: int | None = None


class Kernel(ABC):
    """A covariance function. ``k1 + k2``, ``k1 * k2`` and ``c * k`` are kernels too.

    Calling ``k(a, b)`` gives the matrix :math:`k(a_i, b_j)`, where ``a`` and ``b`` are points or
    functionals. It may have up to 20,000 x 20,000 entries. An entry for sums of functionals is the
    sum of the terms' covariances, and so is right to about 1e-16 of the largest of those.

    To add a kernel for point values, subclass this and write :meth:`matrix`. If it is a dataclass,
    or sets ``parameter_kinds``, :func:`fit_collocation` fits its parameters. One is ``variance``,
    which must multiply the whole kernel and is supplied if absent. ``parameter_kinds`` names the
    others, by default just ``length``: each is a "length" in the units of x, or a pure "number".
    Every positive value of each must give a valid kernel.

    >>> from dataclasses import dataclass
    >>> @dataclass
    ... class RationalQuadratic(cl.Kernel):
    ...     length: float = 1.0
    ...     alpha: float = 1.0
    ...     parameter_kinds = {"length": "length", "alpha": "number"}
    ...
    ...     def matrix(self, a, b):
    ...         squares = ((a - b.T) / self.length) ** 2
    ...         return (1 + squares / (2 * self.alpha)) ** -self.alpha
    >>> (3 * RationalQuadratic())([0, 1], [2])
    array([[1.],
           [2.]])
    """

    parameter_kinds: ClassVar[dict[str, str]] = {"length": "length"}
    __array_ufunc__ = None  # so that NumPy leaves `number * k` to __rmul__

    @abstractmethod
    def matrix(self, a: Array, b: Array) -> Array:
        """The ``(n, m)`` matrix :math:`k(a_i, b_j)` for points of shape ``(n, d)``, ``(m, d)``."""

    def __call__(self, a: Target, b: Target) -> Array:
        left = accept(self, "a", a)
        return gram(self, left) if b is a else cross(self, left, accept(self, "b", b, like=left))

    def __add__(self, other: "Kernel") -> "Kernel":
        if not isinstance(other, Kernel):
            return NotImplemented
        return Sum(weighted_terms(self) + weighted_terms(other))

    def __mul__(self, other: "Kernel | float") -> "Kernel":
        if isinstance(other, Kernel):
            return Product(self, other)
        factor = as_positive("the factor of a kernel", other)
        return Sum(tuple((factor * weight, term) for weight, term in weighted_terms(self)))

    __rmul__ = __mul__

    # The rest is all that the solvers and the fit ask of a kernel.

    def check_atoms(self, name: str, atoms: Atoms) -> None:  # noqa: B027
        """Refuse atoms that this kernel cannot be applied to."""

    def covariances(self, a: Atoms, b: Atoms) -> Array:
        """The matrix between n and m unweighted atoms, or a stack of such matrices."""
        name, shape = type(self).__name__, (len(a.rows), len(b.rows))
        if not (a.is_value and b.is_value):
            raise ValueError(f"{name} takes point values only; use a built-in kernel for others")
        if a.lower.ndim > 2:
            return np.array([self.covariances(a.take(i), b.take(i)) for i in range(shape[0])])
        matrix = np.array(self.matrix(a.lower, b.lower), dtype=float)
        if matrix.shape != shape:
            raise ValueError(f"{name}.matrix returned shape {matrix.shape}; return {shape}")
        if (
            np.array_equal(a.lower, b.lower)
            and np.ptp(matrix - matrix.T) > 1e-4 * abs(matrix).max()
        ):
            raise ValueError(f"the kernel {self!r} is not symmetric; make k(a, b) = k(b, a)")
        return matrix

    def list_parameters(self) -> list[Parameter]:
        """Every number that can be fitted, a variance first."""
        fields = self._fitted_fields()
        found = [Parameter("variance", fields.pop("variance", 1.0), self)]
        for name, field in fields.items():
            kind = "length" if self.parameter_kinds[name] == "length" else "number"
            each = enumerate(field) if np.ndim(field) else [(None, field)]
            found += [Parameter(kind, x, self, axis) for axis, x in each]
        return found

    def with_parameters(self, values: Iterator[float]) -> "Kernel":
        """The same family with new parameters, taken from ``values`` in the order of the list."""
        fields, kernel = self._fitted_fields(), copy(self)
        factor = None if "variance" in fields else next(values)
        for name, field in fields.items():
            new = np.fromiter(values, float, len(field)) if np.ndim(field) else next(values)
            object.__setattr__(kernel, name, new)  # The copy is ours, even if it is frozen.
        getattr(kernel, "__post_init__", lambda: None)()
        return kernel if factor is None else factor * kernel

    def gradients(self, a: Atoms, b: Atoms) -> list[Array]:
        """The covariances of point values, then their derivatives by each log parameter."""
        return [self.covariances(a, b), *differences(self, lambda k: k.covariances(a, b))]

    def _fitted_fields(self) -> dict[str, Any]:
        names = ["variance", *self.parameter_kinds]
        if self.parameter_kinds is Kernel.parameter_kinds:
            names = [name for name in names if name in getattr(self, "__dataclass_fields__", ())]
        return {name: getattr(self, name) for name in names if hasattr(self, name)}


class AnalyticKernel(Kernel):
    """A kernel with one definition, ``closed_form``, for values, derivatives and averages alike."""

    max_order = max_dimension = np.inf  # of a bounded derivative; of a space where it is valid

    @abstractmethod
    def closed_form(self, a: Atoms, b: Atoms) -> Array:
        """What ``covariances`` returns."""

    def matrix(self, a: Array, b: Array) -> Array:
        return self.closed_form(point_atoms(a), point_atoms(b))

    def covariances(self, a: Atoms, b: Atoms) -> Array:
        return self.closed_form(a, b)

    def __init_subclass__(cls) -> None:
        # A subclass that writes `matrix` is a new kernel, for which the old formulas do not hold.
        if cls.matrix is not AnalyticKernel.matrix:
            cls.covariances, cls.gradients = Kernel.covariances, Kernel.gradients  # type: ignore[method-assign]

    def check_atoms(self, name: str, atoms: Atoms) -> None:
        if (d := len(atoms.order)) > self.max_dimension:
            where = "on a line" if self.max_dimension == 1 else "in up to three dimensions"
            raise ValueError(f"{name} has dimension {d}, but {self!r} holds {where}; use Matern")
        if (m := sum(atoms.order)) > self.max_order:
            raise ValueError(
                f"{name} has a derivative of order {m} in {name_rows(np.unique(atoms.rows))}, "
                f"which is not a bounded functional for {self!r}; use Matern({m + 0.5}), say"
            )


@dataclass(frozen=True, repr=False)
class Sum(AnalyticKernel):
    """The covariance of a sum of independent random functions. ``parts`` has (weight, kernel)s."""

    parts: tuple[tuple[float, Kernel], ...]

    def __repr__(self) -> str:
        return " + ".join(f"{'' if c == 1 else f'{c:g} * '}{term!r}" for c, term in self.parts)

    @property
    def terms(self) -> list[Kernel]:
        return [term if c == 1 else c * term for c, term in self.parts]

    def closed_form(self, a: Atoms, b: Atoms) -> Array:
        return reduce(add, (_times(c, term.covariances(a, b)) for c, term in self.parts))

    def check_atoms(self, name: str, atoms: Atoms) -> None:
        for _, term in self.parts:
            term.check_atoms(name, atoms)

    def list_parameters(self) -> list[Parameter]:
        found = [(c, p) for c, term in self.parts for p in term.list_parameters()]
        return [p._replace(value=c * p.value) if p.kind == "variance" else p for c, p in found]

    def with_parameters(self, values: Iterator[float]) -> Kernel:
        return reduce(add, [term.with_parameters(values) for _, term in self.parts])

    def gradients(self, a: Atoms, b: Atoms) -> list[Array]:
        each = [[_times(c, d) for d in term.gradients(a, b)] for c, term in self.parts]
        return [reduce(add, (own[0] for own in each)), *(d for own in each for d in own[1:])]


@dataclass(frozen=True, repr=False)
class Product(AnalyticKernel):
    """The covariance of the product of two independent random functions."""

    left: Kernel
    right: Kernel

    def __repr__(self) -> str:
        factors = self.left, self.right
        return " * ".join(f"({k!r})" if isinstance(k, Sum) else repr(k) for k in factors)

    def closed_form(self, a: Atoms, b: Atoms) -> Array:
        """Leibniz's rule: deal the differentiations to the two factors in every possible way."""
        orders, d, terms = a.order + b.order, len(a.order), []
        for taken in product(*(range(m + 1) for m in orders)):
            rest = tuple(m - j for m, j in zip(orders, taken))
            left = self.left.covariances(a._replace(order=taken[:d]), b._replace(order=taken[d:]))
            right = self.right.covariances(a._replace(order=rest[:d]), b._replace(order=rest[d:]))
            terms.append(_times(prod(map(comb, orders, taken)), left * right))
        return reduce(add, terms)

    def check_atoms(self, name: str, atoms: Atoms) -> None:
        if atoms.is_box:
            raise ValueError(f"{name} has an integral or average, unknown to a product; sum values")
        self.left.check_atoms(name, atoms)
        self.right.check_atoms(name, atoms)

    def list_parameters(self) -> list[Parameter]:
        first, *rest = self.right.list_parameters()
        rest = [p._replace(kind="ratio") if p.kind == "variance" else p for p in rest]
        return [*self.left.list_parameters(), first._replace(kind="redundant"), *rest]

    def with_parameters(self, values: Iterator[float]) -> Kernel:
        return self.left.with_parameters(values) * self.right.with_parameters(values)

    def gradients(self, a: Atoms, b: Atoms) -> list[Array]:
        left, right = self.left.gradients(a, b), self.right.gradients(a, b)
        return [d * right[0] for d in left] + [left[0] * d for d in right[1:]]


def weighted_terms(kernel: Kernel) -> tuple[tuple[float, Kernel], ...]:
    """Any kernel as a sum, perhaps of one term."""
    return kernel.parts if isinstance(kernel, Sum) else ((1.0, kernel),)


def _times(factor: float, array: Array) -> Array:
    return array if factor == 1 else factor * array
