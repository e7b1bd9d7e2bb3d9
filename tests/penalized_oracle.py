"""Penalised least squares from the normal equations in 200 digits, with real refits."""

import mpmath
import numpy as np


def exact_path(design, penalty, y, lam):
    """Every quantity of a path at one lam, by name. A lam of 0 stands for the limit."""
    with mpmath.workdps(200):
        design, penalty, y = (
            mpmath.matrix(np.asarray(a, dtype=float).tolist()) for a in (design, penalty, y)
        )
        n = design.rows
        normal = design.T * design + mpmath.mpf(float(lam) or 1e-60) * penalty
        right, inverse = design.T * y, normal**-1
        fitted = design * inverse * right
        rows = [design[i, :] for i in range(n)]
        leverages = [(row * inverse * row.T)[0] for row in rows]
        errors = [
            value - (row * mpmath.lu_solve(normal - row.T * row, right - row.T * value))[0]
            for row, value in zip(rows, y)
        ]
        found = {
            "coef": list(inverse * right),
            "fitted": list(fitted),
            "leverages": leverages,
            "df": sum(leverages),
            "loo": sum(error**2 for error in errors),
            "gcv": n * mpmath.norm(y - fitted) ** 2 / (n - sum(leverages)) ** 2,
        }
        return {name: np.array(value, dtype=float) for name, value in found.items()}
