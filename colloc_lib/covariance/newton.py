"""Climb to a local maximum inside a box, by damped Newton steps.

SciPy's bounded optimisers take no curvature, so they need three times the evaluations, and they
stop at the first point where a likelihood cannot be computed.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from colloc_lib.checks import Array, Mask

ROUGH = 0.05  # A climb that promises less than this is about to end.
FLAT = 0.01  # Along a coordinate with less curvature, the others are all but unaffected.
NEAR = 1e-6  # A point this near a bound is on it, whichever way it was rounded.


class Position(NamedTuple):
    """A height, its gradient, a semidefinite estimate of minus its Hessian, and its accuracy."""

    point: Array
    height: float
    gradient: Array
    curvature: Array
    accuracy: float


def climb(
    evaluate: Callable[[Array], Position | None],
    here: Position | None,
    lower: Array,
    upper: Array,
    known: list[Position],
) -> Position | None:
    """Go uphill from ``here``; ``evaluate`` describes a point, or returns None if it cannot.

    The climb is abandoned once it nears one of the ``known`` peaks, or cannot beat the first.
    """
    if here is None:
        return None
    radius, curvature = 2.0, here.curvature
    for _ in range(200):
        point, gradient = here.point, here.gradient
        step = _step(gradient, curvature, radius, point < lower + NEAR, point > upper - NEAR)
        promise = gradient @ step
        if promise < here.accuracy or radius < 1e-3:
            break
        # Stop at the first bound on the way: clipping the step would leave a slanting ridge.
        room = np.where(step > 0, upper, lower) - point
        steep = (step != 0) & (curvature.diagonal() > FLAT)
        step *= np.min(room[steep] / step[steep], initial=1)
        goal = np.clip(point + step, lower, upper)
        # A climb may gain a few times what it promises, and more if it has far to go.
        if known and here.height + 5 * promise + 3 * (promise > ROUGH) < known[0].height:
            break
        for peak in (p for p in known if here.height < p.height + p.accuracy):
            # Distance counts only along coordinates that affect the height.
            matters = np.minimum(np.diag(here.curvature + peak.curvature), 1)
            if np.max(matters * (goal - peak.point) ** 2) < 0.1:
                return None
        there = evaluate(goal)
        if there is None or there.height <= here.height:
            radius = np.abs(step).max() / 3
        else:
            change = gradient - there.gradient
            curvature = _corrected(curvature, there.curvature, there.point - point, change)
            here, radius = there, min(2 * radius, 2.5)
    return here


def _step(
    gradient: Array, curvature: Array, radius: float, at_lower: Mask, at_upper: Mask
) -> Array:
    """A Newton step within the radius, in the coordinates that no bound blocks."""
    # The damping vanishes at the peak, and lets a flat coordinate move by the whole radius.
    damped = curvature + np.diag(np.abs(gradient) / radius + 1e-9)
    free = ~np.where(gradient > 0, at_upper, at_lower)
    while True:
        step = np.zeros(len(free))
        step[free] = np.linalg.solve(damped[free][:, free], gradient[free])
        blocked = free & np.where(step > 0, at_upper, at_lower)
        if not blocked.any():
            return step / max(1, np.abs(step).max() / radius)
        free &= ~blocked


def _corrected(old: Array, estimate: Array, step: Array, change: Array) -> Array:
    """After a short step, the BFGS update of the old curvature; else the fresh estimate.

    Flat coordinates keep the estimate, under which they cross a plateau in a few steps.
    """
    steep = estimate.diagonal() > FLAT
    step, change = step * steep, change * steep
    expected = old @ step * steep
    if np.abs(step).max() > 0.7 or min(step @ change, step @ expected) <= 0:
        return estimate
    gained = np.outer(change, change) / (step @ change)
    lost = np.outer(expected, expected) / (step @ expected)
    return (old + gained - lost) * np.outer(steep, steep) + estimate * np.outer(~steep, ~steep)
