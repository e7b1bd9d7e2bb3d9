"""The smoothing spline in high precision, by two methods that share nothing with the library."""

import mpmath as mp
import numpy as np


def dense_spline(x, y, weights, lam, targets, digits=150):
    """Solve for f = sum c_i |x - x_i|^3 / 12 + line. Returns mean, std, df, loo and gcv."""
    with mp.workdps(digits):
        x, y, w, targets = ([mp.mpf(float(v)) for v in part] for part in (x, y, weights, targets))
        n, lam = len(x), mp.mpf(lam)

        def column(t):
            return [abs(t - site) ** 3 / 12 for site in x] + [1, t]

        system = mp.matrix([column(t) for t in x] + [[1] * n + [0, 0], x + [0, 0]])
        inverse = (system + mp.diag([lam / v for v in w] + [0, 0])) ** -1
        coef = inverse * mp.matrix(y + [0, 0])
        rss = sum((lam * coef[i]) ** 2 / w[i] for i in range(n))
        slack = sum(lam * inverse[i, i] / w[i] for i in range(n))
        columns = [mp.matrix(column(t)) for t in targets]
        variances = [-(k.T * inverse * k)[0] * rss / slack / lam for k in columns]
        return {
            "mean": np.array([float((k.T * coef)[0]) for k in columns]),
            "std": np.array([float(mp.sqrt(v)) for v in variances]),
            "df": float(n - slack),
            "loo": float(sum(w[i] * (coef[i] / inverse[i, i]) ** 2 for i in range(n))),
            "gcv": float(n * rss / slack**2),
        }


def banded_spline(x, y, lam, digits=70):
    """Fitted values at sorted, distinct x, from Reinsch's equations (R + lam Q'Q) g = Q'y."""
    with mp.workdps(digits):
        x, y, lam = [mp.mpf(v) for v in x.tolist()], [mp.mpf(v) for v in y.tolist()], mp.mpf(lam)
        h, m = [b - a for a, b in zip(x, x[1:])], len(x) - 2
        q = [(1 / a, -1 / a - 1 / b, 1 / b) for a, b in zip(h, h[1:])] + [(0, 0, 0)] * 2
        main = [(h[j] + h[j + 1]) / 3 + lam * mp.fdot(q[j], q[j]) for j in range(m)] + [1, 1]
        near = [h[j + 1] / 6 + lam * mp.fdot(q[j][1:], q[j + 1][:2]) for j in range(m)] + [0]
        far = [lam * q[j][2] * q[j + 2][0] for j in range(m)]
        g = [mp.fdot(q[j], y[j : j + 3]) for j in range(m)] + [0, 0]
        for j in range(m):
            one, two = near[j] / main[j], far[j] / main[j]
            main[j + 1] -= one * near[j]
            near[j + 1] -= one * far[j]
            main[j + 2] -= two * far[j]
            g[j + 1] -= one * g[j]
            g[j + 2] -= two * g[j]
        g[m:] = 0, 0
        for j in reversed(range(m)):
            g[j] = (g[j] - near[j] * g[j + 1] - far[j] * g[j + 2]) / main[j]
            for k in range(3):
                y[j + k] -= lam * q[j][k] * g[j]
        return np.array(y, dtype=float)
