"""What the likelihood's gradient and curvature need from each solver.

D_j is the derivative of C by theta_j: the logarithm of the noise, then of each kernel parameter.
"""

import numpy as np
from scipy.linalg import blas

from colloc_lib.checks import Array
from colloc_lib.collocation.cholesky import ILL_CONDITIONED, inverse
from colloc_lib.collocation.dense import DenseSolver
from colloc_lib.collocation.formulas import solve, times
from colloc_lib.collocation.neighbours import LocalSolver
from colloc_lib.covariance.formulas import Derivatives
from colloc_lib.kernels.gram import contract_gradients, mirror

# A term's share of unexplained variance bounds the condition number from below. This is a margin.
CONDITION_PER_SHARE = 4


def derivatives(solver: DenseSolver | LocalSolver) -> Derivatives:
    return _dense(solver) if isinstance(solver, DenseSolver) else _local(solver)


def _dense(solver: DenseSolver) -> Derivatives:
    P = mirror(inverse(solver.L))  # So far it is C^-1.
    condition, left, V = solver.condition, np.zeros(len(P)), solver.c[:, None]
    if condition > ILL_CONDITIONED:
        condition, left, right = _condition(P, solver.scale)
        V = np.column_stack([V, right])
    if (U := solve(solver.L.T, solver.Q, lower=False)).size:
        P = blas.dgemm(-1.0, U, U, 1.0, P, trans_b=True, overwrite_c=True)  # C^-1 - U U'

    if solver.data.lags:
        traces, DV = solver.data.lags.contract_gradients(solver.prior, P, V)
    else:
        traces, DV = contract_gradients(solver.prior, solver.data.observed, P, V)
    # The noise comes first in theta, and its D is N.
    traces = np.append(P.diagonal() @ solver.noise, traces)
    DV = np.vstack([[solver.noise[:, None] * V], DV])
    Dc = DV[..., 0]
    information = times(Dc, times(P, Dc.T))
    return Derivatives(Dc @ solver.c, traces, information, condition, -DV[..., -1] @ left)


def _condition(C_inverse: Array, scale: Array) -> tuple[float, Array, Array]:
    """The largest column sum of the scaled inverse, whose logarithm moves by -left' D right.

    LAPACK's estimate will not do near the bound, as it jumps and has no slope.
    """
    sums = scale * np.vecdot(np.abs(C_inverse.T), scale)
    right = C_inverse[sums.argmax()] * scale[sums.argmax()]
    return sums.max(), np.vecdot(C_inverse.T, np.sign(right) * scale) / sums.max(), right


def _local(solver: LocalSolver) -> Derivatives:
    """Vecchia's term has the error w' z and the variance v = w' C w, with w = (-u, 1).

    As u minimises v, the variance moves by w' D w, and the error by -z' C^-1 D w on the neighbours.
    """
    sites, n, to_residual = solver.sites, len(solver.v), np.append(-solver.beta, 1)

    def slopes(rows: slice) -> Array:
        near = sites.earlier[rows]
        block = np.column_stack([near, sites.terms[rows]])
        G, *D = solver.prior.gradients(sites.atoms.take(block), sites.atoms.take(block))
        z_and_k = np.dstack([sites.z[near], G[:, :-1, -1]])
        solved = solver.solve(G[:, :-1, :-1].copy(), near, z_and_k)
        w = np.column_stack([-solved[..., -1], np.ones(len(near))])[:, None]
        Dw = np.hstack([solver.factor * sites.noise[block][:, None] * w, *(w @ d for d in D)])
        return np.dstack([-Dw[..., :-1] @ solved[..., :-1], np.vecdot(Dw, w)])

    # The axes are the term, the parameter, and the column of z.
    found, (e, within) = solver.in_blocks(slopes, n), np.split(solver.white_residuals, [n])
    d_log_v, d_errors = found[..., -1] / solver.v[:, None], solver.root[..., None] * found[..., :-1]
    d_white = d_errors - d_log_v[..., None] * solver.white[:, None] / 2
    # The gains are minus the misfit's slopes, and the traces those of log det C + log det M.
    gains = -2 * np.vecdot(np.vecdot(d_white, to_residual).T, e)
    to_beta = solve(solver.R, solver.Q[:n].T, lower=False)
    d_log_det_M = 2 * np.einsum("zi,ijz", to_beta, d_white[..., :-1])
    traces = np.vecdot(d_log_v.T, sites.weights) + d_log_det_M
    roots = np.vstack([e[:, None] * d_log_v, np.sqrt(2) * np.vecdot(d_errors, to_residual)])
    information = np.einsum("ij,ik", roots, roots)
    # Deviations among the rows at one site depend on the noise alone.
    gains[0] += within @ within
    information[0, 0] += within @ within
    traces[0] += sites.repeats - np.sum(solver.Q[n:] ** 2)
    condition = CONDITION_PER_SHARE / solver.shares.min()
    return Derivatives(gains, traces, information, condition, -d_log_v[solver.shares.argmin()])
