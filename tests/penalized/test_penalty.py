import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from penalized_oracle import exact_path

import colloc_lib as cl
from colloc_lib.penalized.penalty import split_penalty


@given(st.integers(0, 2**32), st.integers(1, 8))
def test_the_split_turns_a_dense_penalty_into_a_sum_of_squares(seed, rank):
    root = np.random.default_rng(seed).normal(size=(rank, 8))
    free, charged, _ = split_penalty(root.T @ root, None, np.eye(8))
    assert np.linalg.matrix_rank(np.column_stack([free, charged])) == 8
    np.testing.assert_allclose(root @ free, 0, atol=1e-10)
    np.testing.assert_allclose((root @ charged).T @ root @ charged, np.eye(rank), atol=1e-9)


def test_a_definite_penalty_may_be_given_its_empty_null_space():
    path = cl.PenalizedPath(np.eye(2), [[2, 1], [1, 2]], [4, 4], np.empty((2, 0)))
    np.testing.assert_allclose(path.coef(1), [1, 1])


def stiff_fit_error(x, give_null_space):
    """How far the stiffest spline is from the least-squares line."""
    basis, y = cl.SplineBasis(x), np.cos(np.arange(len(x)))
    null_space = basis.null_space() if give_null_space else None
    path = cl.PenalizedPath(basis.design(x), basis.penalty(), y, null_space)
    return np.abs(path.fitted(1e30) - np.polyval(np.polyfit(x, y, 1), x)).max()


@pytest.mark.parametrize("first", [1e-2, 1e-6, 1e-9])
def test_geometric_knots_leave_just_the_lines_free(first):
    assert stiff_fit_error(np.geomspace(first, 1, 40), give_null_space=False) < 1e-9


@pytest.mark.parametrize("gap", [1e-6, 1e-8, 1e-10])
def test_two_tight_clusters_of_knots_need_the_null_space(gap):
    cluster = gap * np.arange(1, 5)
    x = np.concatenate([np.arange(20), 5 + cluster, 15 + cluster])
    with pytest.raises(ValueError, match="pass its null space"):
        stiff_fit_error(x, give_null_space=False)
    assert stiff_fit_error(x, give_null_space=True) < 1e-12


@pytest.mark.parametrize(("gap", "stated"), [(1e-6, 1e-8), (1e-12, 1e-3)])
def test_clustered_knots_cost_less_than_rounding_the_penalty_does(gap, stated):
    x = np.append(np.arange(12), 5 + gap * np.arange(1, 5))
    basis, y = cl.SplineBasis(x), np.cos(x / 2)
    problem, truth = (basis.design(x), basis.penalty(), y), cl.fit_spline(x, y, lam=1).predict(x)
    ours = cl.PenalizedPath(*problem, basis.null_space()).fitted(1)
    in_exact_arithmetic = exact_path(*problem, 1)["fitted"]
    assert abs(ours - truth).max() < min(stated, abs(in_exact_arithmetic - truth).max())


@pytest.mark.parametrize(
    ("penalty", "null_space", "cause"),
    [
        ([[1, 0.5], [0, 1]], None, "not symmetric"),
        ([[1, 0], [0, -1e-30]], None, "indefinite"),
        ([[1, 2], [2, 1]], None, "indefinite"),
        ([[0, 1e-9], [1e-9, 1]], None, "indefinite"),
        (1.9 * np.eye(3) - 0.9, None, "indefinite"),
        (1.9 * np.eye(3) - 0.9, np.empty((3, 0)), "indefinite"),
        ([[1, -1], [-1, 1 + 1e-12]], None, "pass its null space"),
        ([[1, -1], [-1, 1]], [1, 2], "penalty @ null_space"),
        ([[1, -1], [-1, 1]], [[1, 2], [1, 2]], "independent"),
        ([[1, -1], [-1, 1]], [1, 1, 1], "null_space has shape"),
        (np.ones((3, 3)), [1, -1, 0], "complete null_space"),
    ],
)
def test_bad_penalties_are_refused(penalty, null_space, cause):
    p = len(penalty)
    with pytest.raises(ValueError, match=cause):
        cl.PenalizedPath(np.eye(p), penalty, np.ones(p), null_space)
