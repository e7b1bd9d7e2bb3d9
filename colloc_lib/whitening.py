"""Find coordinates in which the covariance that classes share becomes the identity."""

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from colloc_lib.checks import Array

EPSILON = float(np.finfo(float).eps)
THINNEST = 1e-13  # a spread below this, in standard deviations of the features, is rounding
GRAM_CONDITION = 1e5  # up to here a Gram matrix gives its eigenvalues to eleven digits


def centre_classes(x: Array, codes: NDArray[np.intp]) -> tuple[Array, Array]:
    """The class means less ``x[0]``, and the rows less their class mean, grouped by class."""
    counts = np.bincount(codes)
    residuals = x[np.argsort(codes.astype(np.uint16), kind="stable")]
    means = np.empty((len(counts), x.shape[1]))
    for mean, stop, count in zip(means, np.cumsum(counts), counts):
        rows = residuals[stop - count : stop]
        # Subtracting a member of the class first takes out a large offset without rounding.
        member = rows[0].copy()
        rows -= member
        shift = np.ones(count) @ rows / count
        rows -= shift
        mean[:] = (member - x[0]) + shift
    return means, residuals


def column_norms(table: Array) -> Array:
    """The length of each column, even if its squares overflow or underflow."""
    norms = np.sqrt(np.einsum("ij,ij->j", table, table))
    for j in np.flatnonzero((norms < 1e-140) | (norms > 1e140)):
        norms[j] = linalg.norm(table[:, j])
    return norms


def principal_axes(table: Array, shrinkage: float) -> tuple[Array, Array]:
    """Singular values and right singular vectors (as columns), without forming the left ones."""
    if len(table) < table.shape[1]:
        axes, lengths, _ = np.linalg.svd(table.T, full_matrices=False)
        return lengths, axes
    squares, axes = np.linalg.eigh(table.T @ table)
    thin = (1 - shrinkage) * squares + shrinkage < squares[-1] / GRAM_CONDITION
    if not thin.any():
        return np.sqrt(squares.clip(0)), axes
    # Squaring drowned the thin directions in rounding, so measure them again on their own scale.
    along = table @ axes[:, thin]
    gram = np.diag(squares)
    gram[thin] = along.T @ table @ axes
    gram[:, thin] = gram[thin].T
    gram[np.ix_(thin, thin)] = along.T @ along
    units = np.sqrt(np.diag(gram)).clip(EPSILON**2)
    squares, turn = np.linalg.eigh(gram / np.outer(units, units))
    _, lengths, turn = np.linalg.svd(np.sqrt(squares.clip(0))[:, None] * turn.T * units)
    return lengths, axes @ turn.T


class Whitening:
    """The map ``x @ matrix`` that gives the pooled covariance unit variance on its range.

    ``means`` are the whitened class means less ``x[0] @ matrix``, and ``rounding`` is how far
    rounding in the data may have moved each feature of a mean.
    """

    def __init__(self, x: Array, codes: NDArray[np.intp], shrinkage: float) -> None:
        means, residuals = centre_classes(x, codes)
        root_freedom = np.sqrt(len(x) - len(means))
        within = column_norms(residuals) / root_freedom
        between = column_norms(means - means.mean(axis=0)) / np.sqrt(len(means))
        self.rounding = EPSILON * (np.abs(means + x[0]).max(axis=0) + 16 * within)
        flat = within <= 2 * self.rounding
        self.varying = varying = ~flat | (between > 2 * self.rounding)
        if not varying.any():
            raise ValueError("every column of x is constant; give a feature that varies")
        # A feature that is fixed within each class has no variance of its own to shrink toward.
        self.scale = scale = np.where(flat, between, within)[varying]
        if not varying.all():
            residuals = residuals.compress(varying, axis=1)
        residuals *= ~flat[varying] / (scale * root_freedom)
        gaps = (means - means[0])[:, varying] / scale

        lengths, axes = principal_axes(residuals, shrinkage)
        if len(lengths) < len(scale):
            # With more features than rows, the only other axes that matter point to the means.
            axes = np.linalg.qr(np.hstack([axes, gaps.T]))[0]
            lengths = np.pad(lengths, (0, axes.shape[1] - len(lengths)))
        spreads = np.sqrt((1 - shrinkage) * lengths**2 + shrinkage)
        blur = THINNEST + 2 * column_norms(axes * (self.rounding[varying] / scale)[:, None])
        real = spreads > (THINNEST if shrinkage else blur)
        if not real.all():
            # Rounding tilts an axis without spread, so distant means leak into it a little.
            gaps = gaps @ axes
            distance = np.linalg.norm(gaps[:, real] / spreads[real], axis=1, keepdims=True)
            if np.any(np.abs(gaps[:, ~real]) > blur[~real] * (2 + distance)):
                raise ValueError(
                    "the classes differ in a direction in which x has no spread within classes, "
                    "so the pooled covariance is singular there (too few rows for the features, "
                    "or a feature that gives the label away); pass shrinkage=0.1, say"
                )
        self.axes, self.shrinkage = axes[:, real], shrinkage
        self.matrix = np.zeros((x.shape[1], self.axes.shape[1]))
        self.matrix[varying] = self.axes / spreads[real] / scale[:, None]
        self.means = means @ self.matrix

    def other_directions(self) -> Array:
        """Columns that complete ``matrix`` to an invertible one, constant features last."""
        others = linalg.null_space(self.axes.T) / self.scale[:, None]
        columns = np.zeros((len(self.matrix), len(self.matrix) - self.axes.shape[1]))
        columns[self.varying, : others.shape[1]] = others / np.sqrt(self.shrinkage or 1.0)
        columns[~self.varying, others.shape[1] :] = np.eye(np.sum(~self.varying))
        return columns
