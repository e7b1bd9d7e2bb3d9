"""Linear discriminant analysis in the K - 1 coordinates that it needs (Chapter 6)."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from colloc_lib.checks import Array, as_number, as_table, row_blocks
from colloc_lib.labels import as_priors, encode_labels
from colloc_lib.whitening import EPSILON, Whitening, column_norms

MAX_SIZE = 10_000  # the side of the largest square matrix: 800 MB, and minutes to factorise


def fisher_axes(whitening: Whitening, priors: Array) -> Array:
    """Orthonormal columns that span the whitened differences of means, widest spread first."""
    means = whitening.means
    # The span comes first and without the priors, so that a rare class keeps its direction.
    span, lengths, _ = np.linalg.svd((means[1:] - means[0]).T, full_matrices=False)
    blur = column_norms(whitening.rounding[:, None] * (whitening.matrix @ span))
    span = span[:, lengths > np.sqrt(len(means)) * (blur + 4 * EPSILON * lengths[0])]
    centred = (means - priors @ means) @ span
    turn = np.linalg.svd(np.sqrt(priors)[:, None] * centred, full_matrices=False)[2].T
    centred = centred @ turn
    first = np.argmax(np.abs(centred) > 1e-6 * np.abs(centred).max(axis=0), axis=0)
    return span @ turn * -np.sign(centred[first, np.arange(len(first))])


class LDA:
    """A fitted linear discriminant, as returned by :func:`fit_lda`.

    Attributes
    ----------
    classes : ndarray of shape (K,)
        The distinct labels, sorted. Priors and posteriors follow this order.
    priors : ndarray of shape (K,)
        The prior probabilities.
    rank : int
        The number of coordinates that affect a posterior, at most ``min(K - 1, d)``.
    """

    def __init__(self, classes: NDArray[Any], priors: Array, whitening: Whitening, origin: Array):
        self.classes, self.priors, self._whitening = classes, priors, whitening
        self._axes = fisher_axes(whitening, priors)
        self.rank = self._axes.shape[1]
        self._projection = whitening.matrix @ self._axes
        means = whitening.means @ self._axes
        self._origin, self._centre = origin.copy(), priors @ means
        self._means = means - self._centre

    @cached_property
    def reduction(self) -> Array:
        r"""The invertible :math:`d \times d` matrix :math:`U`, built when first asked for.

        Its first ``rank`` rows give the coordinates of :meth:`transform`. The next rows, which
        are not unique, complete the whitening, so that :math:`U \Sigma U^\top = I`. If
        :math:`\Sigma` is singular, the last rows are the directions without spread.
        """
        if len(self._origin) > MAX_SIZE:
            raise ValueError(f"reduction is limited to {MAX_SIZE:,} features; use transform")
        rest = np.linalg.qr(self._axes, mode="complete")[0][:, self.rank :]
        whitening = self._whitening
        return np.hstack(
            [self._projection, whitening.matrix @ rest, whitening.other_directions()]
        ).T

    def transform(self, x: ArrayLike) -> Array:
        """The ``rank`` discriminant coordinates of each row of ``x``, in Fisher's order.

        Each has unit variance within classes, and is zero at the prior-weighted mean of the
        classes. Its sign puts the first class on the negative side (or, if that class is at
        zero, the next). Coordinates that separate equally well are fixed only up to a rotation.
        """
        x = as_table("x", x)
        if x.shape[1] != len(self._origin):
            raise ValueError(
                f"x has {x.shape[1]} columns but the model has {len(self._origin)} features; "
                "give a row for each point, and a single point as [point]"
            )
        z = np.empty((len(x), self.rank))
        for rows in row_blocks(*x.shape):
            z[rows] = (x[rows] - self._origin) @ self._projection - self._centre
        return z

    def _scores(self, z: Array) -> Array:
        means = self._means[:, : z.shape[1]]
        return z @ means.T + (np.log(self.priors) - (means**2).sum(axis=1) / 2)

    def predict(self, x: ArrayLike, n_components: int | None = None) -> NDArray[Any]:
        """The most probable class of each row, judged by the first ``n_components`` coordinates."""
        return self.classes[self._scores(self.transform(x)[:, :n_components]).argmax(axis=1)]

    def predict_log_proba(self, x: ArrayLike) -> Array:
        """Logarithms of the posteriors, shape (n, K); finite even where a posterior underflows."""
        scores = self._scores(self.transform(x))
        scores -= scores.max(axis=1, keepdims=True)
        return scores - np.log(np.exp(scores).sum(axis=1, keepdims=True))

    def predict_proba(self, x: ArrayLike) -> Array:
        """The posterior probability of each class for each row, shape (n, K)."""
        return np.exp(self.predict_log_proba(x))


def fit_lda(
    x: ArrayLike,
    labels: ArrayLike,
    priors: ArrayLike | Mapping[Any, float] | None = None,
    shrinkage: float = 0.0,
) -> LDA:
    r"""Fit Gaussian classes that share one covariance, and find the coordinates that matter.

    Parameters
    ----------
    x : array_like of shape (n, d)
        A row of features for each example. Units and offsets do not affect the answer, and
        constant or redundant columns do no harm.
    labels : array_like of shape (n,)
        The class of each row, as numbers or as strings. None may be missing.
    priors : array_like of shape (K,) or dict, optional
        Positive probabilities, in the order of the sorted labels or keyed by label. They also
        weight the means in Fisher's ordering. The default is the class frequencies.
    shrinkage : float
        A number :math:`\delta` from 0 to 1. The covariance :math:`\Sigma`, pooled over
        :math:`n - K`, becomes :math:`(1 - \delta) \Sigma + \delta D`, with :math:`D` its
        diagonal. For a feature that is constant within every class, :math:`D` holds the
        variance of its :math:`K` values instead of zero.

    Returns
    -------
    LDA

    Raises
    ------
    ValueError
        If the classes differ in a direction that has no spread within classes, as happens with
        more than :math:`n - K` features. Shrinkage cures this.

    Notes
    -----
    The cost is :math:`O(n d \min(n, d))`. Both :math:`K` and :math:`\min(n, d)` are limited to
    10,000. A direction counts as having no spread when its spread is below 1e-13 standard
    deviations of the features, or within a few roundings (in double precision) of their values.

    Examples
    --------
    >>> x = [[0, 0, 1], [1, 1, 0], [0, 2, 0], [1, 0, 2], [4, 1, 1], [5, 3, 0], [6, 2, 2]]
    >>> lda = fit_lda(x, ["ash"] * 4 + ["oak"] * 3)
    >>> lda.rank, lda.reduction.shape
    (1, (3, 3))
    >>> lda.predict([[1, 1, 1], [5, 1, 1]]).tolist()
    ['ash', 'oak']
    """
    table = as_table("x", x)
    classes, codes = encode_labels(labels, len(table))
    if len(classes) < 2:
        raise ValueError("labels has fewer than two classes; give rows from at least two")
    if len(classes) == len(table):
        raise ValueError(
            "labels puts every row in a class of its own, which leaves no degrees of freedom "
            "for the covariance; give more rows than classes"
        )
    if max(len(classes), min(table.shape)) > MAX_SIZE:
        raise ValueError(
            f"x has shape {table.shape} and labels has {len(classes):,} classes; use at most "
            f"{MAX_SIZE:,} classes, and at most {MAX_SIZE:,} of either rows or features"
        )
    shrinkage = as_number("shrinkage", shrinkage)
    if not 0 <= shrinkage <= 1:
        raise ValueError(f"shrinkage is {shrinkage}; give a number from 0 to 1")
    priors = np.bincount(codes) / len(codes) if priors is None else as_priors(priors, classes)
    return LDA(classes, priors, Whitening(table, codes, shrinkage), table[0])
