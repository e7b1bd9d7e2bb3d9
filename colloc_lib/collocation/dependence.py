"""Find dependent boxes from their geometry, since quadrature error can hide them in G."""

from itertools import product

import numpy as np
from scipy.sparse import coo_array

from colloc_lib.collocation.system import System
from colloc_lib.kernels.functionals import Functionals


def check_boxes_independent(observed: Functionals, exact: np.ndarray) -> None:
    """Refuse a linear dependence among the rows that are ``exact``, meaning free of noise.

    By inclusion and exclusion a box is a signed sum of the orthants at its corners. Distinct
    orthants and point derivatives are independent, so only the weights on them need testing.
    """
    if observed.dimension == 1 or not any(term.is_box for term in observed.terms):
        return
    low, high = observed.extent()
    span = np.where(high > low, high - low, 1)
    rows, weights, corners, kinds = [], [], [], []
    for term in observed.terms:
        widths = (term.upper - term.lower) / span
        density = term.weights / np.prod(np.where(widths > 0, widths, 1), axis=1)
        for at_upper in product([False, True][: 1 + term.is_box], repeat=observed.dimension):
            kept = exact[term.rows] & np.all(widths[:, np.array(at_upper)] > 0, axis=1)
            rows.append(term.rows[kept])
            weights.append((-1) ** sum(at_upper) * density[kept])
            corners.append(np.where(at_upper, term.upper, term.lower)[kept])
            kinds.append(np.where(widths > 0, -1, term.order)[kept])
    labels = [_label_ties(coordinates) for coordinates in np.concatenate(corners).T]
    keys = np.column_stack([*labels, np.concatenate(kinds)])
    if not len(keys):
        return
    row, weight = np.concatenate(rows), np.concatenate(weights)
    weight /= np.maximum(np.bincount(row, np.abs(weight)), np.finfo(float).tiny)[row]
    column = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
    table = coo_array((weight, (row, column)), shape=(len(observed), len(keys))).tocsr()
    gram = (table @ table.T).toarray()
    gram[~exact, ~exact] = 1
    System(gram, np.zeros((len(gram), 0)), np.ones(len(gram)))  # raises, and names the rows


def _label_ties(coordinates: np.ndarray) -> np.ndarray:
    """Number the coordinates, treating those that differ only by rounding as one."""
    distinct, index = np.unique(coordinates, return_inverse=True)
    rounding = 4 * np.spacing(np.abs(distinct).max(initial=0))
    return np.cumsum(np.diff(distinct, prepend=-np.inf) > rounding)[index]
