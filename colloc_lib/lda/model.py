"""Linear discriminant analysis in the K - 1 coordinates that it needs (Chapter 6)."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from colloc_lib.checks import Array, as_number, as_table, row_blocks
from colloc_lib.floats import EPS, column_norms
from colloc_lib.lda.labels import as_priors, column_names, encode_labels
from colloc_lib.lda.whitening import Whitening

MAX_SIZE = 10_000  # the side of the largest square matrix: 800 MB, and minutes to factorise
MAX_CANCELLATION = 1e5  # terms up to this size leave a log posterior right to about 1e-11


def fisher_axes(whitening: Whitening, priors: Array) -> Array:
    """Orthonormal columns that span the whitened differences of means, widest spread first."""
    means = whitening.means
    # The span comes first and without the priors, so that a rare class keeps its direction.
    span, lengths, _ = np.linalg.svd((means[1:] - means[0]).T, full_matrices=False)
    # A direction counts only if the means differ along it by more than rounding could explain.
    blur = column_norms(whitening.rounding[:, None] * (whitening.matrix @ span))
    span = span[:, lengths > np.sqrt(len(means)) * (blur + 4 * EPS * lengths[0])]
    # Within the span, turn to the principal axes of the means, and fix their signs.
    centred = (means - priors @ means) @ span
    turn = np.linalg.svd(np.sqrt(priors)[:, None] * centred, full_matrices=False)[2].T
    centred = centred @ turn
    first = np.argmax(np.abs(centred) > 1e-6 * np.abs(centred).max(axis=0), axis=0)
    return span @ turn * -np.sign(centred[first, np.arange(len(first))])


def log_odds(z: Array, means: Array, priors: Array, base: int) -> Array:
    """Log odds of each class (row) against class ``base`` at each whitened point (column)."""
    gaps = means - means[base]
    thresholds = (gaps**2).sum(axis=1) / 2 - np.log(priors) + np.log(priors[base])
    return gaps @ (z - means[base]).T - thresholds[:, None]


def best_rows(scores: Array) -> NDArray[np.uint16]:
    """``scores.argmax(axis=0)``, several times faster when there are few rows."""
    # Label the rows K, K - 1, ..., 1: the largest label among the winners is the first winner's.
    countdown = np.arange(len(scores), 0, -1, dtype=np.uint16)[:, None]
    return len(scores) - ((scores == scores.max(axis=0)) * countdown).max(axis=0)


class LDA:
    """A fitted linear discriminant, as returned by :func:`fit_lda`.

    Attributes
    ----------
    classes
        The distinct labels, sorted. Priors and posteriors follow this order.
    priors
        The prior probabilities.
    rank
        The number of coordinates that affect a posterior, at most ``min(K - 1, d)``.
    """

    def __init__(
        self, classes: NDArray[Any], priors: Array, whitening: Whitening, columns: list[Any] | None
    ) -> None:
        self.classes, self.priors = classes, priors
        self._whitening, self._origin, self._columns = whitening, whitening.origin, columns
        self._axes = fisher_axes(whitening, priors)
        self.rank = self._axes.shape[1]
        self._projection = whitening.matrix @ self._axes
        means = whitening.means @ self._axes
        self._centre = priors @ means
        self._means = means - self._centre
        # The log odds against the first class, as one linear function of the raw features.
        gaps = means[1:] - means[0]
        self._slopes = gaps @ self._projection.T
        self._intercepts = log_odds(np.zeros((1, self.rank)), means, priors, 0)[1:]
        self._intercepts -= (self._slopes @ self._origin)[:, None]
        # That form is the quickest, but its terms cancel if the data lie far from zero.
        terms = np.max(abs(self._slopes) @ abs(self._origin)) + abs(self._intercepts).max()
        self._linear_form_is_safe = terms < MAX_CANCELLATION

    @cached_property
    def reduction(self) -> Array:
        r"""The invertible :math:`d \times d` matrix :math:`U`, built when first asked for.

        Its first ``rank`` rows give the coordinates of :meth:`transform`. The next rows, which
        are not unique, complete the whitening, so that :math:`U \Sigma U^\top = I`. If
        :math:`\Sigma` is singular, the last rows are the directions without spread. It is
        refused beyond 10,000 features.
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
        return np.vstack(list(self._blockwise(x, self._coordinates)))

    def predict(self, x: ArrayLike, n_components: int | None = None) -> NDArray[Any]:
        """The most probable class of each row of ``x``; a tie goes to the first.

        With ``n_components``, from 1 to ``rank``, only that many coordinates are used.
        """
        whole = isinstance(n_components, int | np.integer)
        if n_components is not None and not (whole and 1 <= n_components <= self.rank):
            raise ValueError(
                f"n_components is {n_components!r}; give a whole number from 1 to the model's "
                f"rank, {self.rank}, or None for all"
            )
        blocks = self._blockwise(x, lambda block: self._scores(block, n_components))
        return self.classes.take(np.concatenate([best_rows(scores) for scores in blocks]))

    def predict_log_proba(self, x: ArrayLike) -> Array:
        """Logarithms of the posteriors, shape (n, K); finite even where a posterior underflows."""
        blocks = (scores - scores.max(axis=0) for scores in self._blockwise(x, self._scores))
        return np.hstack([scores - np.log(np.exp(scores).sum(axis=0)) for scores in blocks]).T

    def predict_proba(self, x: ArrayLike) -> Array:
        """The posterior probability of each class for each row of ``x``, shape (n, K)."""
        blocks = (
            np.exp(scores - scores.max(axis=0)) for scores in self._blockwise(x, self._scores)
        )
        return np.hstack([odds / odds.sum(axis=0) for odds in blocks]).T

    def _coordinates(self, block: Array) -> Array:
        return (block - self._origin) @ self._projection - self._centre

    def _scores(self, block: Array, n_components: int | None = None) -> Array:
        """Log posteriors, a row for each class, up to a constant in each column."""
        if n_components is None and self._linear_form_is_safe:
            scores = np.zeros((len(self.classes), len(block)))
            np.add(self._slopes @ block.T, self._intercepts, out=scores[1:])
            return scores
        z, means = self._coordinates(block)[:, :n_components], self._means[:, :n_components]
        scores = log_odds(z, means, self.priors, 0)
        if np.sum(means**2) > MAX_CANCELLATION:
            # Odds against a remote class are huge, and would swamp the contest between near ones.
            winners = scores.argmax(axis=0)
            for base in np.unique(winners):
                scores[:, winners == base] = log_odds(z[winners == base], means, self.priors, base)
        return scores

    def _blockwise(self, x: ArrayLike, function: Callable[[Array], Array]) -> Iterator[Array]:
        """Check ``x``, and apply a function to blocks of its rows that fit the cache."""
        if self._columns and column_names(x) not in (None, self._columns):
            raise ValueError(f"x has other columns than the model; give {self._columns}, in order")
        # A NaN or an infinity shows in the result, which is quicker to search than x.
        ready = type(x) is np.ndarray and x.ndim == 2 and x.dtype == float and self.rank > 0
        table = np.asarray(x) if ready else as_table("x", x)
        if table.shape[1] != len(self._origin):
            raise ValueError(
                f"x has {table.shape[1]} columns but the model has {len(self._origin)} features; "
                "give a row for each point, and a single point as [point]"
            )
        width = max(table.shape[1], len(self.classes))
        for rows in row_blocks(max(len(table), 1), width, 2**17):
            with np.errstate(over="ignore", invalid="ignore"):
                result = function(table[rows])
            if not np.abs(result).max(initial=0) < 1e300:
                as_table("x", x)
                raise ValueError("x has entries so large that the result overflows; check them")
            yield result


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
        constant or redundant columns do no harm. After a fit to a data frame, any frame that
        is classified must have the same columns in the same order.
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
    10,000. A direction counts as having no spread when its spread is below about 1e-13
    standard deviations of the features, or a few roundings of their values in the precision
    in which they came; a column that lost digits earlier looks like a real feature. Rounding
    errors grow with the condition number of the standardised data, not with its square.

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
    dtypes = np.ravel(getattr(x, "dtypes", getattr(x, "dtype", float)))
    single = [dtype == np.float32 for dtype in dtypes]
    try:
        with np.errstate(over="raise"):
            return LDA(classes, priors, Whitening(table, codes, shrinkage, single), column_names(x))
    except FloatingPointError:
        raise ValueError("x is so large or small that the fit overflows; rescale it") from None
