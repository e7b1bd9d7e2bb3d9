"""Read the covariance off one realisation, by averaging over pairs of sites."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from colloc_lib import checks
from colloc_lib.checks import Array

MOST_SITES, MOST_BINS = 5_000_000, 10_000
MOST_PAIRS = 2e10  # some minutes of work
EDGE = 1e-6  # in bin widths


class EmpiricalCovariance(NamedTuple):
    """For each bin that holds a pair: their mean distance, mean product and number."""

    distance: Array
    covariance: Array
    pairs: NDArray[np.int64]


def empirical_covariance(
    sites: ArrayLike, values: ArrayLike, bins: int = 15, max_distance: float | None = None
) -> EmpiricalCovariance:
    """Average the products of deviations from the mean over pairs at like distances.

    The result is a picture of the covariance and not itself a valid kernel. Time grows as the
    number of pairs within ``max_distance``, of which there may be 20 billion, and memory as the
    number of sites, of which there may be 5 million.

    Parameters
    ----------
    sites
        Points, of shape (n,) or (n, d), with every coordinate in the same unit.
    values
        One value for each site.
    bins
        The number of equal intervals of distance. Each includes its upper end. At most 10,000.
    max_distance
        Where the last bin ends; by default, half the diagonal of the box around the sites.

    Returns
    -------
    EmpiricalCovariance
        Arrays ``distance``, ``covariance`` and ``pairs``. Entry 0 pairs each row with itself, so
        it is the sample variance, noise included. The bins follow, without the empty ones.

    Examples
    --------
    >>> sites, values = [0, 1, 2, 3], [1, -1, 1, -1]
    >>> binned = cl.empirical_covariance(sites, values, bins=2, max_distance=2)
    >>> binned.distance, binned.covariance, binned.pairs
    (array([0., 1., 2.]), array([ 1., -1.,  1.]), array([4, 3, 2]))
    """
    checks.check_same_rows(sites=sites, values=values)
    sites = checks.as_table("sites", sites)
    n = len(sites)
    values = checks.as_vector("values", values, n)
    if not 2 <= n <= MOST_SITES:
        raise ValueError(f"sites has {n} rows; give at least 2 and at most {MOST_SITES:,}")
    checks.check_whole("bins", bins, 1, MOST_BINS)
    if max_distance is None:
        max_distance = float(np.hypot.reduce(np.ptp(sites, axis=0))) / 2
        if max_distance == 0:
            raise ValueError("sites are all the same point; give at least two distinct sites")
    max_distance = checks.as_positive("max_distance", max_distance)

    width = max_distance / bins
    sites, deviations = (sites - sites.min(axis=0)) / width, values - values.mean()
    tree, totals = KDTree(sites, balanced_tree=False), np.zeros((3, bins))
    reached = tree.query_ball_point(sites[:: n // 100 + 1], bins, return_length=True).mean()
    if n * reached / 2 > MOST_PAIRS:
        raise ValueError(f"max_distance takes in about {n * reached / 2:.0e} pairs; shorten it")
    # In the tree's order, consecutive sites lie close together and share most of their partners.
    order = tree.indices
    place, sites, deviations = np.argsort(order), sites[order], deviations[order]
    for rows in checks.row_blocks(n, 1, 48):
        middle = (sites[rows].min(axis=0) + sites[rows].max(axis=0)) / 2
        radius = cdist([middle], sites[rows]).max() + bins + 1e-3
        later = place[tree.query_ball_point(middle, radius)]
        later, own = later[later > rows.start], np.arange(rows.start, rows.stop)[:, None]
        squares = cdist(sites[rows], sites[later], "sqeuclidean")
        # On a grid many distances fall on an edge, where rounding must not pick their bin.
        places = np.flatnonzero((squares < (bins + EDGE) ** 2) & (later > own))
        distance = np.sqrt(squares.take(places))
        products = np.outer(deviations[rows], deviations[later]).take(places)
        index = np.minimum(distance - EDGE, bins - 1).astype(np.intp)
        totals += [np.bincount(index, weights, bins) for weights in (distance, products, None)]
    totals = np.column_stack([[0, deviations @ deviations, n], totals])
    distances, products, pairs = totals[:, totals[2] > 0]
    return EmpiricalCovariance(width * distances / pairs, products / pairs, pairs.astype(np.int64))
