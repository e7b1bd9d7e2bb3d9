"""Turn class labels and their prior probabilities into arrays, or say what is wrong."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from colloc_lib.checks import Array, as_vector, name_rows


def column_names(table: Any) -> list[Any] | None:
    """The names of a data frame's columns; None for a plain array."""
    return list(table.columns) if hasattr(table, "columns") else None


def is_missing(label: Any) -> bool:
    """True for None, for NaN, and for pandas' NA, whose comparisons are neither true nor false."""
    same = label == label
    return label is None or not (isinstance(same, bool | np.bool_) and same)


def encode_labels(labels: Any, length: int) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The sorted distinct labels, and the position among them of each row's label."""
    # Left to guess, NumPy would turn a NaN among strings into "nan", and round huge integers.
    array = np.asarray(labels, dtype=object if isinstance(labels, list | tuple) else None)
    if array.shape not in [(length,), (length, 1)]:
        raise ValueError(f"labels has shape {array.shape}; give one for each of x's {length} rows")
    array = array.ravel()
    try:
        if array.dtype.kind in "OT":
            distinct = set(array.tolist())
            incomplete = any(map(is_missing, distinct))
            missing = np.array([is_missing(label) for label in array] if incomplete else False)
        else:
            missing = array != array
    except TypeError:
        raise ValueError("labels holds lists or the like; give numbers or strings") from None
    missing = missing | np.ravel(np.ma.getmask(labels) if np.ma.isMA(labels) else False)
    if missing.any():
        rows = name_rows(np.flatnonzero(missing))
        raise ValueError(f"labels has a missing entry in {rows}; drop or label what is missing")
    if array.dtype.kind not in "OT":
        if array.dtype.kind == "i" and length and 0 <= array.min() <= array.max() < length:
            present = np.bincount(array) > 0  # counting is quicker than sorting
            return np.flatnonzero(present).astype(array.dtype), (present.cumsum() - 1).take(array)
        classes = np.unique(array)
        return classes, np.searchsorted(classes, array)
    try:
        ordered = sorted(distinct)
    except TypeError:
        raise ValueError("labels cannot be sorted; give all numbers or all strings") from None
    plain = all(map(np.isscalar, ordered)) and np.array(ordered).tolist() == ordered
    classes = np.array(ordered) if plain else np.fromiter(ordered, object)
    position = {label: code for code, label in enumerate(ordered)}
    return classes, np.fromiter(map(position.get, array), np.intp, length)


def as_priors(priors: Any, classes: NDArray[Any]) -> Array:
    """Positive probabilities in the order of the classes."""
    # A dict or a pandas Series names the classes, unless its keys merely count the entries.
    if hasattr(priors, "keys"):
        keys = list(priors.keys())
        if len(keys) == len(classes) and set(keys) == set(classes):
            priors = [priors[label] for label in classes]
        elif isinstance(priors, Mapping) or keys != list(range(len(keys))):
            raise ValueError(f"priors has the keys {keys}; give one for each class, {classes}")
    vector = as_vector("priors", priors)
    if len(vector) != len(classes) or vector.min() <= 0 or abs(vector.sum() - 1) > 1e-6:
        raise ValueError(
            f"priors is {vector}; give {len(classes)} positive numbers that sum to 1, one for "
            "each class in sorted order"
        )
    return vector / vector.sum()
