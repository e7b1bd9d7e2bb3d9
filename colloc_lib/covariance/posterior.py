"""Weighted draws of theta from its posterior, by importance sampling (Chapter 10).

The prior is Gaussian in theta, centred on each parameter's usual range. If the overall scale is
free, its prior is flat and it is integrated out exactly.
"""

import numpy as np
from scipy.special import ndtri, softmax

from colloc_lib.checks import Array
from colloc_lib.covariance.formulas import student_factor
from colloc_lib.covariance.likelihood import Likelihood
from colloc_lib.covariance.newton import Position, climb

SPREAD_OF_VARIANCES, SPREAD_OF_OTHERS = 2.0, 1.5  # the prior's standard deviations
MOST_PAIRS = 42  # of draws from each of three Gaussians
KEPT = 32  # draws; each costs a collocation whenever a band is asked for
# The posterior narrows as rows are added, and fewer draws describe it. From NARROW rows on it is
# taken to be Gaussian, and needs only two draws for each parameter.
BROAD, NARROW = 150, 500

Draws = list[tuple[float, Array]]


def draw_posterior(likelihood: Likelihood, peak: Array) -> Draws:
    """Weights, and values of theta whose plug-in errors are those of Student's t."""
    r, (n, m) = likelihood.ranges, likelihood.ranges.shape
    student = r.scaling * np.log(student_factor(n - m))

    def without_scale(precision: Array) -> Array:
        """What is left of a Gaussian's precision when the overall scale is integrated out."""
        along = precision @ r.scaling
        return precision - np.outer(along, along) / (r.scaling @ along or 1)

    spread = np.where(r.kinds == "variance", SPREAD_OF_VARIANCES, SPREAD_OF_OTHERS)
    centre, prior = (r.low + r.high) / 2, without_scale(np.diag(r.free / spread**2))

    def posterior(theta: Array) -> Position | None:
        if (p := likelihood.with_slopes(theta)) is None:
            return None
        pull = prior @ (p.point - centre)
        height = p.height - pull @ (p.point - centre) / 2
        return Position(p.point, height, p.gradient - pull, p.curvature + prior, p.accuracy + 0.1)

    # One variance stands for the overall scale, and so is not drawn.
    order = np.argsort(r.rank)
    held = next((j for j in order if j and r.scaling[j]), None)
    axes = [j for j in order if r.free[j] and j != held]
    if not axes or (mode := climb(posterior, posterior(peak), r.lower, r.upper, [])) is None:
        return [(1.0, peak + student)]
    q, box, embed = len(axes), np.ix_(axes, axes), np.eye(len(peak))[axes]
    # Draws come in opposite pairs, and q pairs are the fewest that can have the right covariance.
    pairs, turns = q, 1
    if n < NARROW:
        pairs, turns = max(q, int(min(8 * q, MOST_PAIRS) * min(1, BROAD / n) ** 2)), 3

    # Draw from the Gaussian that fits at the mode, then from the prior, which finds other peaks,
    # and then from a Gaussian fitted to those draws. x is the offset from the mode.
    narrow = np.linalg.inv(without_scale(mode.curvature)[box])
    to_centre = centre - mode.point
    to_centre -= r.scaling * to_centre[held or 0]  # which leaves the held variance where it is
    proposals = [(np.zeros(q), narrow), (to_centre[axes], np.linalg.inv(prior[box]))]
    x, thetas, heights = np.zeros((0, q)), [], []
    for turn in range(turns):
        z = ndtri(r.spread_evenly(pairs, turn)[:, axes])
        z = np.linalg.solve(np.linalg.cholesky(z.T @ z / pairs), z.T).T  # Now exactly white.
        mean, covariance = proposals[turn]
        new = mean + np.vstack([z, -z]) @ np.linalg.cholesky(covariance).T
        for theta in mode.point + new @ embed:
            p, log_prior = likelihood.at(theta), -(theta - centre) @ prior @ (theta - centre) / 2
            thetas.append(p.theta if p else mode.point)
            heights.append(p.height + log_prior if p else -1e300)
        x = np.vstack([x, new])
        logs = heights - np.logaddexp.reduce([_log_density(x, *p) for p in proposals[: turn + 1]])
        if turn == 1:
            proposals.append(_fit_gaussian(x, logs, narrow))
    weights = softmax(logs)
    if len(weights) > KEPT:  # Systematic resampling rounds the weights, most of them to zero.
        weights = np.diff(np.round(KEPT * np.cumsum(weights)), prepend=0) / KEPT
    return [(weight, theta + student) for weight, theta in zip(weights, thetas) if weight]


def _log_density(x: Array, mean: Array, covariance: Array) -> Array:
    distances = np.vecdot(x - mean, np.linalg.solve(covariance, (x - mean).T).T)
    return -(distances + np.linalg.slogdet(covariance)[1]) / 2


def _fit_gaussian(x: Array, logs: Array, least: Array) -> tuple[Array, Array]:
    """A generous fit to weighted draws, their weights flattened until enough of them count."""
    flattened = softmax(0.8 ** np.arange(20)[:, None] * logs, axis=1)
    w = flattened[np.argmax(1 / np.vecdot(flattened, flattened) > 2 * x.shape[1] + 4)]
    return w @ x, 1.3 * (x - w @ x).T * w @ (x - w @ x) + least / 10
