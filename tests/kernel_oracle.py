"""Kernels and kriging in 60-digit arithmetic, by formulas that the library does not use."""

import mpmath
import numpy as np

import colloc_lib as cl

mp = mpmath.mp.clone()
mp.dps = 60


def profile(kernel, r):
    """The covariance at r length scales, for unit variance."""
    if isinstance(kernel, cl.Gaussian):
        return mp.exp(-r * r / 2)
    if isinstance(kernel, cl.Spherical):
        return 1 - 3 * r / 2 + r**3 / 2 if r < 1 else mp.zero
    z = mp.sqrt(2 * kernel.nu) * r
    return mp.exp(-z) * sum(c * z**j for j, c in _matern_terms(kernel))


def _matern_terms(kernel):
    p, f = int(kernel.nu), mp.factorial
    return [
        (p - i, f(p) / f(2 * p) * f(p + i) / f(i) / f(p - i) * 2 ** (p - i)) for i in range(p + 1)
    ]


def moment(kernel, power, r):
    """The integral of s**power * profile(s) from 0 to r."""
    if isinstance(kernel, cl.Gaussian):
        half = mp.mpf(power + 1) / 2
        return 2 ** (half - 1) * mp.gammainc(half, 0, r * r / 2)
    if isinstance(kernel, cl.Spherical):
        r = min(r, mp.one)
        return sum(
            c * r ** (j + power + 1) / (j + power + 1) for j, c in [(0, 1), (1, -1.5), (3, 0.5)]
        )
    rate = mp.sqrt(2 * kernel.nu)
    terms = (c * mp.gammainc(j + power + 1, 0, rate * r) for j, c in _matern_terms(kernel))
    return sum(terms) / rate ** (power + 1)


def _differentiated(kernel, order, t):
    """A derivative of the profile on the line; orders -1 and -2 are antiderivatives."""
    r = abs(t)
    if order == -2:
        return r * moment(kernel, 0, r) - moment(kernel, 1, r)
    if order == -1:
        return mp.sign(t) * moment(kernel, 0, r)
    return (-1 if t < 0 else 1) ** order * mp.diff(lambda s: profile(kernel, s), r, order)


def _brownian(degree, p, q, s, t):
    """Differentiate p times in s and q times in t; a negative count integrates from zero."""
    i, j = degree - p, degree - q
    if s > t:
        s, t, i, j = t, s, j, i
    terms = (
        mp.binomial(j, n) * (t - s) ** (j - n) * s ** (i + n + 1) / (i + n + 1)
        for n in range(j + 1)
    )
    return sum(terms) / mp.factorial(i) / mp.factorial(j)


def _expand(atom):
    """(weight, point, order) triples, where order -1 stands for the antiderivative."""
    kind, x, other = atom
    if kind == "derivative":
        return [(1, mp.mpf(x), other)]
    width = mp.mpf(other) - x
    return [(1 / width, mp.mpf(other), -1), (-1 / width, mp.mpf(x), -1)]


def covariance(kernel, a, b):
    """k(a, b) on the line, for atoms ("derivative", x, order) and ("average", lower, upper)."""
    total = mp.zero
    for u, s, p in _expand(a):
        for v, t, q in _expand(b):
            if hasattr(kernel, "origin"):
                degree = int(isinstance(kernel, cl.IntegratedBrownian))
                total += u * v * _brownian(degree, p, q, s - kernel.origin, t - kernel.origin)
            else:
                length = mp.mpf(kernel.length)
                term = _differentiated(kernel, p + q, (s - t) / length)
                total += u * v * (-1) ** q * term / length ** (p + q)
    return kernel.variance * total


def gram(kernel, atoms):
    out = np.empty((len(atoms), len(atoms)))
    for i, j in zip(*np.tril_indices(len(atoms))):
        out[i, j] = out[j, i] = covariance(kernel, atoms[i], atoms[j])
    return out


def functionals(atoms):
    return cl.stack([getattr(cl, kind)(*arguments) for kind, *arguments in atoms])


def values_at(points):
    return [("derivative", float(x), 0) for x in points]


def krige(kernel, observed, values, target, noise=0.0, trend="zero"):
    """Means and variances from the bordered system, with no centring and no change of origin."""
    size = ["zero", "constant", "linear"].index(trend)

    def column(atom):
        kind, x, other = atom
        if kind == "average":
            line = [1, (mp.mpf(x) + other) / 2]
        else:
            line = [[1, x], [0, 1], [0, 0]][min(other, 2)]
        return [covariance(kernel, a, atom) for a in observed] + line[:size]

    n = len(observed)
    system = mp.zeros(n + size)
    for i, atom in enumerate(observed):
        for j, entry in enumerate(column(atom)):
            system[i, j] = system[j, i] = entry + noise * (i == j)
    with mp.workdps(150):
        inverse = system**-1
    means, variances = [], []
    for atom in target:
        right = mp.matrix(column(atom))
        weights = inverse * right
        means.append(mp.fdot(weights[:n], map(float, values)))
        variances.append(covariance(kernel, atom, atom) - mp.fdot(weights, right))
    return np.array(means, dtype=float), np.array(variances, dtype=float)


def scaled_error(matrix, exact):
    """The largest error in a covariance matrix, relative to the two standard deviations."""
    deviations = np.sqrt(np.diag(exact))
    return np.max(np.abs(matrix - exact) / np.outer(deviations, deviations))


class Cone(cl.Kernel):
    """A covariance on the line, but not in the plane."""

    def matrix(self, a, b):
        return np.maximum(1 - np.linalg.norm(a[:, None] - b, axis=2), 0)
