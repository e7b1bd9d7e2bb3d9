"""What the rows on each side of every row say about a spline there, in O(n) operations.

The method is one pass from the left and one from the right. A Python loop over the rows would
be slow, so they are cut into stretches that are swept side by side. To learn what enters each
stretch from outside, every stretch is joined to the next, and the runs go on doubling in length.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from colloc_lib.checks import Array
from colloc_lib.spline.formulas import IGNORANCE, UNKNOWN, Estimate, cross, observe

# Quantities that depend on an unknown state (f, f') are kept as coefficients of 1, f and f'.
CONSTANT, VALUE, SLOPE = np.eye(3)[:, :, None, None]
# That state as an estimate of itself. Its variances are not quite 0, as the steps divide by them.
EXACT = Estimate(*map(np.asarray, [0, VALUE, 1 / UNKNOWN, SLOPE, 1 / UNKNOWN]))


class Stretch(NamedTuple):
    """All that a run of consecutive rows says to the rows outside it.

    `start` estimates the state at the row before the run. `end` estimates the state at its last
    row, supposing the first state (f, f') to be known exactly. Levels and slopes have a leading
    axis of coefficients: of 1, f and f' in `end`, and of 1 alone in `start`.
    """

    start: Estimate
    end: Estimate

    def ahead(self, places: int) -> "Stretch":
        """In each stretch's place a later one, where the first comes again after the last."""
        index = np.roll(np.arange(self.end.pivot.shape[-1]), -places)
        return Stretch(self.start.at(index), self.end.at(index))

    def learn(self, y: Array, noise: Array, *weights: Array | float) -> "Stretch":
        """Observe the state at the end; the surprise, in turn, measures the state at the start.

        A surprise is about zero, and its last two coefficients are those of that state.
        """
        end, surprise, variance = observe(self.end, y, noise, *weights)
        return Stretch(observe(self.start, -surprise[:-2], variance, *surprise[-2:])[0], end)

    def followed_by(self, later: "Stretch") -> "Stretch":
        """Join two runs: learn both facts about the state between them, then cross the second."""
        pivot, level, level_var, slope, slope_var = later.start
        stretch = self.learn(CONSTANT * level, level_var, 1, pivot)
        start, middle = stretch.learn(CONSTANT * slope, slope_var, 0, 1)
        return Stretch(start, _carry(middle, later.end))


def _carry(known: Estimate, end: Estimate) -> Estimate:
    """The state (g, g') at a stretch's end, when that at its start is `known`, not exact."""
    # Keep coefficients of g and g' too, after those of 1, f and f'. Each fact of `end` is then a
    # measurement of the known state, whose surprise measures (g, g').
    one, _, _, g, g_prime = np.eye(5)[:, :, None, None]
    level, slope = (np.concatenate([v, np.zeros_like(v[1:])]) for v in (known.level, known.slope))
    both = Stretch(IGNORANCE, known._replace(level=level, slope=slope))
    # The slope goes first: in the other order, sites in tight clusters cost three digits.
    both = both.learn(g_prime - one * end.slope[0], end.slope_var, *end.slope[1:])
    both = both.learn(g + end.pivot * g_prime - one * end.level[0], end.level_var, *end.level[1:])
    return both.start


def _from_outside(ring: Stretch, doublings: int) -> list[Estimate]:
    """What all earlier rows say at each stretch's start, and all later rows at its end.

    The 2^doublings stretches form a ring. The last holds no rows and is made to forget, so that no
    message passes it. A run that goes once round the ring starts and ends at the same place: its
    `start` has heard from all the later rows, and its `end` from all the earlier ones.
    """
    for field, unknown in zip(ring.end, IGNORANCE):
        field[..., -1] = unknown
    for doubling in range(doublings):
        ring = ring.followed_by(ring.ahead(2**doubling))
    # Each end lies past the stretch that forgets, so only the constant coefficients are left.
    sides = ring.end, ring.ahead(1).start
    return [side._replace(level=side.level[0], slope=side.slope[0]) for side in sides]


def sweep(
    gaps: Array, y: Array, noise: Array, lams: Array
) -> Iterator[tuple[slice, Estimate, Estimate]]:
    """Yield some rows, and the estimates there from the rows before and from the rows after.

    ``gaps[i]`` is the distance back to row i - 1. Fields have the shape (lambdas, rows).
    """
    # Longer stretches mean more NumPy calls; shorter ones mean more joins, which cost more.
    n, lam = len(y), lams[:, None]
    doublings = max(1, int(np.log2(min(n / 2, 12 * np.sqrt(n / len(lams))))))
    count, length = 2**doublings, -(-n // (2**doublings - 1))  # The last is all padding.
    padded = np.zeros((3, count * length))
    padded[:, :n], padded[2, n:] = (gaps, y, noise), UNKNOWN
    steps = padded.reshape(3, count, length).transpose(2, 0, 1).copy()

    # Sum up each stretch by itself, then find what reaches it from all the others.
    stretches = Stretch(IGNORANCE, EXACT)
    for gap, value, variance in steps:
        stretches = Stretch(stretches.start, cross(stretches.end, gap, lam))
        stretches = stretches.learn(CONSTANT * value, variance)
    left, right = _from_outside(stretches, doublings)

    # Carry that through each stretch, first leftwards and then rightwards.
    rights = []
    for gap, value, variance in steps[::-1]:
        rights.append(right)
        right = cross(observe(right, value, variance)[0], -gap, lam)
    for step, (gap, value, variance) in enumerate(steps):
        left = cross(left, gap, lam)
        real = slice(len(range(step, n, length)))  # not the padding
        yield slice(step, n, length), left.at(real), rights.pop().at(real)
        left = observe(left, value, variance)[0]
