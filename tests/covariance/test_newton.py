import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import lsq_linear

from colloc_lib.covariance.newton import Position, climb


def hill(design, target, misjudged=1.0):
    def evaluate(point):
        misfit = target - design @ point
        curvature = misjudged * design.T @ design
        return Position(point, -misfit @ misfit / 2, design.T @ misfit, curvature, 1e-10)

    return evaluate


@given(st.integers(0, 999), st.integers(1, 4), st.sampled_from([0.4, 1, 3]))
def test_finds_the_peak_within_bounds_from_a_rough_curvature(seed, size, misjudged):
    rng = np.random.default_rng(seed)
    design, target = 5 * rng.normal(size=(size + 2, size)), 9 * rng.normal(size=size + 2)
    evaluate, ones = hill(design, target, misjudged), np.ones(size)
    peak = climb(evaluate, evaluate(0 * ones), -ones, ones, [])
    expected = lsq_linear(design, target, (-1, 1), method="bvls").x
    np.testing.assert_allclose(peak.point, expected, atol=2e-3)


def test_stops_at_the_edge_of_what_can_be_evaluated():
    evaluate = hill(np.eye(1), np.array([5.0]))
    bound = np.array([9.0])
    peak = climb(
        lambda x: evaluate(x) if x[0] < 3 else None, evaluate(0 * bound), -bound, bound, []
    )
    assert 2.99 < peak.point[0] < 3


def test_gives_up_only_against_a_rival_out_of_reach():
    evaluate, bound = hill(np.eye(1), np.array([2.0])), np.array([9.0])
    start = evaluate(0 * bound)
    rival = start._replace(point=-bound, height=100)
    assert climb(evaluate, start, -bound, bound, [rival]).point == 0
    assert climb(evaluate, start, -bound, bound, [rival._replace(height=-1)]).height > -1e-8
