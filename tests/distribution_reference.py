"""The families' densities and tails in mpmath, straight from their definitions, with derivatives by differences."""

import itertools

import mpmath as mp
import numpy as np

_DIGITS, _STEP = 120, mp.mpf(10) ** -30


def _fraction(terms):
    """1 / (1 + t₁ / (1 + t₂ / …)), by Lentz's method. mpmath's own series stall at large parameters."""
    value, c, d, settled = mp.mpf(1), mp.inf, mp.mpf(1), 0
    while settled < 2:
        term = next(terms)
        c, d = 1 + term / c, 1 / (1 + term * d)
        value *= c * d
        settled = settled + 1 if abs(c * d - 1) < mp.mpf(10) ** (20 - _DIGITS) else 0
    return value


def beta_tails(a, b, x, y):
    if x * (a + b + 2) > a + 1:
        return beta_tails(b, a, y, x)[::-1]

    def terms():
        for m in itertools.count():
            yield -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
            yield (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2))

    lower = x**a * y**b / (a * mp.beta(a, b)) * _fraction(terms())
    return lower, 1 - lower


def gamma_tails(a, x):
    def rising():
        for m in itertools.count():
            yield -(a + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
            yield (m + 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2))

    kernel = x**a * mp.exp(-x) / mp.gamma(a)
    if x < a + 30:
        lower = kernel / a * _fraction(rising())
        return lower, 1 - lower
    upper = kernel / x * _fraction(term / x for m in itertools.count(1) for term in (m - a, m))
    return 1 - upper, upper


def _symmetric(density, tail):
    return (
        lambda x, m, s, *more: density((x - m) / s, *more) / s,
        lambda x, m, s, *more: (tail((m - x) / s, *more), tail((x - m) / s, *more)),
    )


def _student_tail(z, df):
    within, beyond = beta_tails(mp.mpf(0.5), df / 2, z * z / (df + z * z), df / (df + z * z))
    return beyond / 2 if z > 0 else (1 + within) / 2


def _binomial(k, n, p, q):
    return mp.binomial(n, k) * p**k * q ** (n - k)


def _beta_binomial(k, n, a, b):
    return mp.binomial(n, k) * mp.beta(k + a, n - k + b) / mp.beta(a, b)


def _by_hazard(hazard):
    return -mp.expm1(-hazard), mp.exp(-hazard)


_normal = _symmetric(mp.npdf, lambda z: mp.ncdf(-z))
# Each family has its call in x, a, b and c; the names of those that vary; its density; and its two tails.
FAMILIES = {
    "Normal(a, b)": ("xab", *_normal),
    "LogNormal(a, b)": ("xab", lambda x, *p: _normal[0](mp.log(x), *p) / x, lambda x, *p: _normal[1](mp.log(x), *p)),
    "StudentT(c, a, b)": (
        "xabc",
        *_symmetric(
            lambda z, df: (1 + z * z / df) ** (-(df + 1) / 2) / mp.sqrt(df) / mp.beta(df / 2, 0.5), _student_tail
        ),
    ),
    "Cauchy(a, b)": ("xab", *_symmetric(lambda z: 1 / (mp.pi * (1 + z * z)), lambda z: mp.atan2(1, z) / mp.pi)),
    "Logistic(a, b)": ("xab", *_symmetric(lambda z: mp.sigmoid(z) * mp.sigmoid(-z), lambda z: mp.sigmoid(-z))),
    "Laplace(a, b)": (
        "xab",
        *_symmetric(lambda z: mp.exp(-abs(z)) / 2, lambda z: mp.exp(-z) / 2 if z > 0 else 1 - mp.exp(z) / 2),
    ),
    "Uniform(a, b)": ("xab", lambda x, a, b: 1 / (b - a), lambda x, a, b: ((x - a) / (b - a), (b - x) / (b - a))),
    "Exponential(a)": ("xa", lambda x, a: a * mp.exp(-a * x), lambda x, a: _by_hazard(a * x)),
    "Weibull(a, b)": (
        "xab",
        lambda x, a, b: a / x * (x / b) ** a * mp.exp(-((x / b) ** a)),
        lambda x, a, b: _by_hazard((x / b) ** a),
    ),
    "Gamma(a, b)": (
        "xab",
        lambda x, a, b: (b * x) ** a * mp.exp(-b * x) / x / mp.gamma(a),
        lambda x, a, b: gamma_tails(a, b * x),
    ),
    "InverseGamma(a, b)": (
        "xab",
        lambda x, a, b: (b / x) ** a * mp.exp(-b / x) / x / mp.gamma(a),
        lambda x, a, b: gamma_tails(a, b / x)[::-1],
    ),
    "Beta(a, b)": (
        "xab",
        lambda x, a, b: x ** (a - 1) * (1 - x) ** (b - 1) / mp.beta(a, b),
        lambda x, a, b: beta_tails(a, b, x, 1 - x),
    ),
    "VonMises(a, b)": ("xab", lambda x, a, b: mp.exp(b * mp.cos(x - a)) / (2 * mp.pi * mp.besseli(0, b)), None),
    "Poisson(a)": ("a", lambda k, a: a**k * mp.exp(-a) / mp.factorial(k), lambda k, a: gamma_tails(k + 1, a)[::-1]),
    "Poisson(log ≔ a)": (
        "a",
        lambda k, a: mp.exp(a * k - mp.exp(a)) / mp.factorial(k),
        lambda k, a: gamma_tails(k + 1, mp.exp(a))[::-1],
    ),
    "Bernoulli(logit ≔ a)": (
        "a",
        lambda k, a: mp.sigmoid(a if k else -a),
        lambda k, a: (mp.sigmoid(-a), mp.sigmoid(a)),
    ),
    "Binomial(a, b)": (
        "b",
        lambda k, n, p: _binomial(k, n, p, 1 - p),
        lambda k, n, p: beta_tails(n - k, k + 1, 1 - p, p),
    ),
    "Binomial(a, logit ≔ b)": (
        "b",
        lambda k, n, b: _binomial(k, n, mp.sigmoid(b), mp.sigmoid(-b)),
        lambda k, n, b: beta_tails(n - k, k + 1, mp.sigmoid(-b), mp.sigmoid(b)),
    ),
    "NegativeBinomial(a, b)": (
        "ab",
        lambda k, m, a: mp.rf(1 / a, k) / mp.factorial(k) * (a * m) ** k * (1 + a * m) ** (-k - 1 / a),
        lambda k, m, a: beta_tails(1 / a, k + 1, 1 / (1 + a * m), a * m / (1 + a * m)),
    ),
    "BetaBinomial(c, a, b)": (
        "ab",
        lambda k, a, b, n: _beta_binomial(k, n, a, b),
        lambda k, a, b, n: [
            mp.fsum(_beta_binomial(j, n, a, b) for j in part)
            for part in (range(int(k) + 1), range(int(k) + 1, int(n) + 1))
        ],
    ),
}


def exact(family, point, steps):
    """The log-density and log-tails at a point, and their first and second derivatives along each of the steps."""
    _, density, tails = FAMILIES[family]

    def logs(*moves):
        at = [mp.mpf(value) + _STEP * sum(mp.mpf(move[k]) for move in moves) for k, value in enumerate(point)]
        pair = tails(*at) if tails else ()
        smaller = [
            mp.log(own) if own < other else mp.log1p(-other) for own, other in zip(pair, pair[::-1], strict=True)
        ]
        return np.array([mp.log(density(*at)), *smaller])

    with mp.workdps(_DIGITS):
        value, moved = logs(), [logs(step) for step in steps]
        second = {
            (i, j): (logs(steps[i], steps[j]) - moved[i] - moved[j] + value) / _STEP**2
            for i, j in itertools.combinations_with_replacement(range(len(steps)), 2)
        }
        slopes = [(each - value) / _STEP for each in moved]
        curvatures = [[second[min(i, j), max(i, j)] for j in range(len(steps))] for i in range(len(steps))]
    return value.astype(float), np.array(slopes).astype(float), np.array(curvatures).astype(float)
