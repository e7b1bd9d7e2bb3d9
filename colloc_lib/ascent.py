"""Climb to a local maximum inside a box, by damped Newton steps.

SciPy's bounded optimisers take no curvature, so they need three times the evaluations, and they
stop at the first point where a likelihood cannot be computed.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from colloc_lib.checks import Array


class Position(NamedTuple):
    """A height, its gradient, a semidefinite estimate of minus its Hessian, and its accuracy."""

    point: Array
    height: float
    gradient: Array
    curvature: Array
    accuracy: float


def climb(
    survey: Callable[[Array], Position | None],
    here: Position,
    lower: Array,
    upper: Array,
    rival: Position | None = None,
) -> Position:
    """Go uphill from ``here``; ``survey`` describes a point, or returns None if it cannot.

    The climb is abandoned once it is clear that it will not end above the summit ``rival``.
    """
    radius, curvature = 2.0, here.curvature
    for _ in range(200):
        point, gradient = here.point, here.gradient
        free = np.where(gradient > 0, point < upper, point > lower)
        slope = np.linalg.norm(gradient[free])
        if slope < here.accuracy or radius < 1e-3:
            break
        # This much damping keeps the step within the radius, and vanishes at the summit.
        damped = curvature[free][:, free] + slope / radius * np.eye(free.sum())
        step = np.zeros(len(point))
        step[free] = np.linalg.solve(damped, gradient[free])
        promise, goal = gradient @ step, np.clip(point + step, lower, upper)
        if promise < here.accuracy:
            break
        if rival and here.height < rival.height:
            same_hill = np.abs(goal - rival.point).max() < 0.2
            if same_hill or here.height + 5 * promise + 3 < rival.height:
                break
        there = survey(goal)
        if there is None or there.height <= here.height:
            radius = float(np.linalg.norm(step)) / 4
            continue
        curvature = _corrected(there.curvature, goal - point, gradient - there.gradient)
        here, radius = there, min(2 * radius, 8.0)
    return here


def _corrected(curvature: Array, step: Array, change: Array) -> Array:
    """The BFGS update: make the curvature agree with the gradient's change over the last step."""
    expected = curvature @ step
    if min(step @ change, step @ expected) <= 0:
        return curvature
    return (
        curvature
        + np.outer(change, change) / (step @ change)
        - np.outer(expected, expected) / (step @ expected)
    )
