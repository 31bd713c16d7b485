"""Random studies, and survival analysis by brute force: one risk set at a time, in extended precision."""

import numpy as np


def random_study(seed, n=60, p=2, ties=True, options=()):
    """t, d, x, and those of entry, strata and weights that are asked for."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, p))
    t = 4 * rng.exponential(np.exp(-x[:, 0] / 2))
    entry = t * rng.random(n) * rng.integers(2, size=n)
    if ties:
        t, entry = np.ceil(t), np.floor(entry)
    every = {"entry": entry, "strata": rng.choice([-1.5, 0, 7], n), "weights": rng.choice([0, 0.3, 1, 1, 2.5], n)}
    return t, 1.0 * (rng.random(n) < 0.7), x, {name: every[name] for name in options}


def event_moments(t, d, entry=-np.inf, strata=0, weights=1):
    """For each stratum and time with an event: the stratum, the time, who is at risk, and who fails."""
    strata, counts = strata + 0 * t, weights + 0 * t > 0
    for stratum, time in sorted({(s, u) for s, u, fails in zip(strata, t, counts & (d > 0), strict=True) if fails}):
        at_risk = counts & (strata == stratum) & (entry < time) & (time <= t)
        yield stratum, time, at_risk, at_risk & (t == time) & (d > 0)


def cox_terms(t, d, x, coef, breslow=0, **options):
    """For each event: stratum, time, weight, the logarithm of its total risk, and each row's share of that."""
    eta, w = x.astype(np.longdouble) @ coef, options.get("weights", np.ones(len(t)))
    for stratum, time, at_risk, fails in event_moments(t, d, **options):
        top = eta[at_risk].max()
        for k in range(fails.sum()):
            risk = w * np.exp(np.where(at_risk, eta - top, -np.inf)) * (1 - (not breslow) * fails * k / fails.sum())
            yield stratum, time, w[fails].mean(), top + np.log(risk.sum()), risk / risk.sum()


def partial_likelihood(t, d, x, coef, **options):
    """The log partial likelihood, the score and the information."""
    failed = d * options.get("weights", 1)
    value, score, information = failed @ (x.astype(np.longdouble) @ coef), failed.astype(np.longdouble) @ x, 0
    for _, _, weight, log_total, shares in cox_terms(t, d, x, coef, **options):
        deviations = x - shares @ x
        value, score = value - weight * log_total, score - weight * (shares @ x)
        information = information + weight * (deviations.T * shares) @ deviations
    return float(value), score.astype(float), information.astype(float)


def assert_is_maximum(fit, t, d, x, ridge=0, rtol=1e-6, **options):
    value, score, information = partial_likelihood(t, d, x, fit.coef, **options)
    covariance = np.linalg.inv(information + ridge * np.eye(x.shape[1]))
    errors = np.sqrt(covariance.diagonal())
    np.testing.assert_allclose(covariance @ (score - ridge * fit.coef) / errors, 0, atol=rtol)
    np.testing.assert_allclose(fit.stdErr, errors, rtol)
    np.testing.assert_allclose((fit.covariance - covariance) / np.outer(errors, errors), 0, atol=2 * rtol)
    np.testing.assert_allclose(fit.logLikelihood, value, 1e-9, 1e-9)


def reordered(order, options):
    return {name: column[order] for name, column in options.items()}
