"""Linear functionals: what can be observed of a function, and what can be predicted.

Each is a weighted sum of two kinds of atom, a derivative at a point (a value has order zero) and
an average over a box, so a kernel needs to know only the covariance of two atoms.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from colloc_lib import checks
from colloc_lib.checks import Array, as_array, as_table, as_vector, check_same_rows, name_rows

Indices = NDArray[np.intp]

STRIP = 128  # rows of a Gram matrix that are filled at a time


def ranges(starts: Indices, counts: Indices) -> tuple[Indices, Indices]:
    """Join ranges of integers end to end; return the range each came from, and the integers."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + (starts + counts - np.cumsum(counts))[owner]


class Atoms(NamedTuple):
    """Atoms of one kind. Atom ``i``, times ``weights[i]``, is part of functional ``rows[i]``."""

    rows: Indices  # ascending
    weights: Array
    lower: Array
    upper: Array  # equal to lower for a point
    order: tuple[int, ...]  # of the derivative along each coordinate; zeros for a box
    is_box: bool

    @property
    def is_value(self) -> bool:
        return not self.is_box and not any(self.order)

    def take(self, index: Any) -> "Atoms":
        """Index all four arrays along their first axis."""
        arrays = self.rows[index], self.weights[index], self.lower[index], self.upper[index]
        return Atoms(*arrays, self.order, self.is_box)

    def select(self, rows: Indices) -> "Atoms":
        """The atoms of the given functionals, renumbered by position in ``rows``."""
        starts = np.searchsorted(self.rows, rows)
        position, index = ranges(starts, np.searchsorted(self.rows, rows, "right") - starts)
        return self.take(index)._replace(rows=position)


def point_atoms(points: ArrayLike) -> Atoms:
    """The values at points of shape (n, d), or at a stack of such."""
    points = np.asarray(points, dtype=float)
    n, d = len(points), points.shape[-1]
    return Atoms(np.arange(n), np.ones(n), points, points, (0,) * d, False)


def paired_ends(a: Atoms, b: Atoms) -> list[Array]:
    """Lower and upper corners, shaped to broadcast with a's atoms down and b's across."""
    return [end[..., :, None, :] for end in a[2:4]] + [end[..., None, :, :] for end in b[2:4]]


@dataclass(frozen=True, eq=False, repr=False)
class Functionals:
    """A batch of linear functionals, as made by :func:`value`, :func:`integral` and the rest.

    ``L + M``, ``L - M``, ``c * L`` and ``L / c`` work row by row; ``c`` may have an entry per row.
    ``len(L)`` counts the rows, and ``L[rows]`` selects them by index, slice or mask.

    >>> x = np.array([0.1, 0.2, 0.3])
    >>> (x * cl.value(x) - cl.derivative(x, 2))[1:]
    <2 functionals in dimension 1>
    """

    size: int
    dimension: int
    terms: tuple[Atoms, ...]
    columns: list[Any] | None = None  # the coordinates' names, if a data frame gave them
    labels: Any = None  # and its row labels, as a pandas object

    __array_ufunc__ = None  # so that NumPy leaves `array * L` to __rmul__

    def __len__(self) -> int:
        return self.size

    def __repr__(self) -> str:
        return f"<{self.size} functionals in dimension {self.dimension}>"

    def __getitem__(self, rows: Any) -> "Functionals":
        every = np.arange(*rows.indices(self.size)) if isinstance(rows, slice) else None
        rows = np.arange(self.size)[rows].reshape(-1) if every is None else every
        terms = _gather(term.select(rows) for term in self.terms)
        return Functionals(len(rows), self.dimension, terms, self.columns)

    def __add__(self, other: "Functionals") -> "Functionals":
        if not isinstance(other, Functionals):
            return NotImplemented
        if self.size != other.size:
            raise ValueError(f"cannot add batches of {len(self)} and {len(other)} rows; use stack")
        check_same_rows(left=self.labels, right=as_functionals("right", other, like=self).labels)
        return replace(self, terms=_gather(self.terms + other.terms))

    def __mul__(self, factor: ArrayLike) -> "Functionals":
        check_same_rows(functionals=self.labels, factor=factor)
        factor = as_array("the factor", factor)
        factor = as_vector("the factor", factor, self.size) if factor.ndim else factor
        each = np.broadcast_to(factor, self.size)
        terms = [term._replace(weights=term.weights * each[term.rows]) for term in self.terms]
        return replace(self, terms=tuple(terms))

    __rmul__ = __mul__

    def __truediv__(self, divisor: ArrayLike) -> "Functionals":
        check_same_rows(functionals=self.labels, divisor=divisor)
        with np.errstate(divide="ignore"):
            return self * (1 / as_array("the divisor", divisor))

    def __neg__(self) -> "Functionals":
        return self * -1.0

    def __sub__(self, other: "Functionals") -> "Functionals":
        return self + -other

    @cached_property
    def are_values(self) -> bool:
        """Whether each functional is just the value at one point."""
        if len(self.terms) != 1 or not (atoms := self.terms[0]).is_value:
            return False
        return np.array_equal(atoms.rows, np.arange(self.size)) and bool(np.all(atoms.weights == 1))

    @cached_property
    def extent(self) -> tuple[Array, Array]:
        """The corners of the smallest box that holds every atom."""
        lower = np.min([term.lower.min(axis=0) for term in self.terms], axis=0)
        return lower, np.max([term.upper.max(axis=0) for term in self.terms], axis=0)

    @cached_property
    def strips(self) -> list[tuple[slice, "Functionals", "Functionals"]]:
        """Cut a Gram matrix's lower triangle up: some rows, their functionals, their columns'."""
        blocks = list(checks.row_blocks(self.size, 1, STRIP))
        return [(r, part := self[r], self[: r.stop] if r.start else part) for r in blocks]


Target = Functionals | ArrayLike


def as_functionals(name: str, data: Target, like: Functionals | None = None) -> Functionals:
    """Functionals as they are, and an array as the values at its points.

    They must have the coordinates of ``like``; a data frame's are matched by name.
    """
    if isinstance(data, list | tuple) and any(isinstance(item, Functionals) for item in data):
        raise ValueError(f"{name} is a list of batches of functionals; join them with stack")
    columns = None if like is None else like.columns
    if not isinstance(data, Functionals):
        data = checks.in_column_order(name, data, columns)
        data = _batch(data, [point_atoms(as_table(name, data))])
    elif columns and data.columns not in (None, columns):
        raise ValueError(f"{name} has the columns {data.columns}; give {columns}, in that order")
    if like is not None and (d := like.dimension) != data.dimension:
        raise ValueError(
            f"{name} has dimension {data.dimension} but meets points of dimension {d}; give shape "
            f"(m, {d}), with a row for each point even if there is only one"
        )
    return data


def _gather(terms: Iterable[Atoms]) -> tuple[Atoms, ...]:
    """Merge atoms of the same kind, so that a kernel handles each kind in one pass. It copies."""
    kinds: dict[tuple[tuple[int, ...], bool], list[Atoms]] = {}
    for term in filter(lambda term: len(term.rows), terms):
        kinds.setdefault((term.order, term.is_box), []).append(term)
    merged = []
    for kind, alike in kinds.items():
        rows, weights, lower, upper = map(np.concatenate, zip(*(term[:4] for term in alike)))
        merged.append(Atoms(rows, weights, lower, upper, *kind).take(rows.argsort(kind="stable")))
    return tuple(merged)


def _batch(source: Any, terms: list[Atoms]) -> Functionals:
    """A functional for each row of the terms, with the labels of the user's ``source``."""
    size, dimension = terms[0].lower.shape
    labels = source.index.to_series() if hasattr(source, "iloc") else None
    return Functionals(size, dimension, _gather(terms), checks.column_names(source), labels)


def value(x: ArrayLike) -> Functionals:
    """The values :math:`f(x_i)` at points of shape ``(n,)`` or ``(n, d)``.

    Wherever functionals are expected, a plain array of points stands for this.

    >>> cl.value([[0, 0], [1, 0], [0, 1]])
    <3 functionals in dimension 2>
    """
    return _batch(x, [point_atoms(as_table("x", x))])


def derivative(x: ArrayLike, order: ArrayLike) -> Functionals:
    r"""A derivative of :math:`f` at each of the points ``x``.

    ``order`` is an integer on the line, and otherwise has an entry for each coordinate:
    ``(1, 2)`` means :math:`\partial^3 f / \partial x_1 \partial x_2^2`.
    The total order is at most 12.

    >>> cl.derivative([[0.5, 0.5]], (1, 0))
    <1 functionals in dimension 2>
    """
    atoms, orders = point_atoms(as_table("x", x)), np.atleast_1d(as_array("order", order))
    if orders.shape != (d := len(atoms.order),) or np.any(orders < 0) or np.any(orders % 1):
        cure = "give a whole number, zero or more, for each coordinate"
        raise ValueError(f"order is {order!r} for points of dimension {d}; {cure}")
    if orders.sum() > 12:
        raise ValueError(f"order is {order!r}; keep its total to 12, past which digits are lost")
    return _batch(x, [atoms._replace(order=tuple(map(int, orders)))])


def laplacian(x: ArrayLike) -> Functionals:
    r"""The Laplacian :math:`\sum_j \partial^2 f / \partial x_j^2` at each of the points ``x``.

    >>> cl.laplacian([[0.5, 0.5], [0.2, 0.7]])
    <2 functionals in dimension 2>
    """
    atoms = point_atoms(as_table("x", x))
    orders = 2 * np.eye(len(atoms.order), dtype=int)
    return _batch(x, [atoms._replace(order=tuple(order)) for order in orders.tolist()])


def average(lower: ArrayLike, upper: ArrayLike) -> Functionals:
    r"""The averages of :math:`f` over intervals, or over boxes of up to three dimensions.

    Ends of shape ``(n,)`` make ``n`` intervals and corners of shape ``(n, d)`` make ``n`` boxes,
    so one rectangle is ``average([[0, 0]], [[1, 2]])``. A single ``lower`` or ``upper`` is shared
    by all rows. A side of zero width is allowed: it averages over what remains.

    No setting governs the accuracy. For sides from 1e-6 to 1,000 length scales, the error of a
    covariance, as a fraction of the product of the two standard deviations, is below 1e-10 on
    intervals, 1e-6 on rectangles and boxes (1e-8 for Matérn kernels with :math:`\nu > 1`, and
    1e-10 for Gaussian kernels).

    >>> years = np.arange(2000, 2010)
    >>> cl.average(years, years + 1)
    <10 functionals in dimension 1>
    """
    check_same_rows(lower=lower, upper=upper)
    # Corners that are named apart, as "west" and "east", do not name the coordinates.
    names, others = checks.column_names(lower), checks.column_names(upper)
    columns = names if names and set(names) == set(others or names) else None
    low = as_table("lower", lower)
    high = as_table("upper", checks.in_column_order("upper", upper, columns))
    if low.shape[1] != high.shape[1] or len({len(low), len(high)} - {1}) > 1:
        raise ValueError(f"lower has shape {low.shape} and upper {high.shape}; give a row per box")
    low, high = np.broadcast_arrays(low, high)
    if low.shape[1] > 3:
        raise ValueError("lower and upper have over three dimensions; add up weighted values")
    if len(reversed_rows := np.flatnonzero((high < low).any(axis=1))):
        raise ValueError(f"upper is below lower in {name_rows(reversed_rows)}; swap the two ends")
    boxes = point_atoms(low)._replace(upper=high, is_box=True)
    return replace(_batch(upper if np.size(lower) < low.size else lower, [boxes]), columns=columns)


def integral(lower: ArrayLike, upper: ArrayLike) -> Functionals:
    """The integrals of :math:`f` over intervals or boxes: each :func:`average` times its volume.

    >>> cl.integral(0, [1, 2, 3])
    <3 functionals in dimension 1>
    """
    averages = average(lower, upper)
    volumes = [np.prod(boxes.upper - boxes.lower, axis=1) for boxes in averages.terms]
    return averages * volumes[0] if volumes else averages


def stack(batches: Iterable[Target]) -> Functionals:
    """Join batches of functionals, or arrays of points, end to end.

    >>> cl.stack([cl.value([0, 1]), cl.derivative(0, 1), cl.integral(0, 1)])
    <4 functionals in dimension 1>
    """
    size, terms, like = 0, [], None
    for i, batch in enumerate(batches):
        part = as_functionals(f"batch {i}", batch, like)
        terms += [term._replace(rows=term.rows + size) for term in part.terms]
        size, like = size + part.size, like if like is not None and like.columns else part
    if like is None:
        raise ValueError("batches is empty; give a list of at least one batch of functionals")
    return replace(like, size=size, terms=_gather(terms), labels=None)
