"""State-space inference the slow way: condition one joint Gaussian, in decimals of over 100 digits."""

import decimal
import math
from typing import NamedTuple

import numpy as np

_exact = np.vectorize(lambda value: decimal.Decimal(float(value)), otypes=[object])


class Moments(NamedTuple):
    means: np.ndarray
    covariances: np.ndarray
    logLikelihood: float


def joint_gaussian(zs, F, H, Q, R, x0, P0):
    """The filtered and the smoothed moments. Raises ZeroDivisionError if a measurement is known in advance."""
    zs = np.reshape(np.asarray(zs, float), (len(zs), -1))
    (steps, m), k = zs.shape, len(x0)
    F, H, Q, R = (_exact(np.broadcast_to(a, (steps, *np.shape(a)[-2:]))) for a in (F, H, Q, R))
    with decimal.localcontext(prec=120):
        mean, covariance = _prior(F, H, Q, R, _exact(x0), _exact(P0))
        prior_variances = covariance.diagonal().copy()
        states = [slice(t * (k + m), t * (k + m) + k) for t in range(steps)]
        filtered, score = [], 0.0
        for t, state in enumerate(states):
            for i in np.flatnonzero(~np.isnan(zs[t])):
                j = state.stop + i
                variance, miss = covariance[j, j], decimal.Decimal(zs[t, i]) - mean[j]
                if variance <= prior_variances[j] / 10**90:
                    raise ZeroDivisionError(t)
                gain = covariance[j] / variance
                mean, covariance = mean + gain * miss, covariance - np.outer(gain, covariance[j])
                score -= (math.log(2 * math.pi * float(variance)) + float(miss * miss / variance)) / 2
            filtered.append((mean[state], covariance[state, state]))
    smoothed = [(mean[state], covariance[state, state]) for state in states]
    return _moments(filtered, score), _moments(smoothed, score)


def _prior(F, H, Q, R, x, P):
    """The mean and covariance of (x₀, z₀, x₁, z₁, …)."""
    steps, m, k = H.shape
    mean, covariance = _exact(np.zeros((steps, k + m))), _exact(np.zeros((steps, k + m, steps, k + m)))
    shown = [np.vstack([_exact(np.eye(k)), each]) for each in H]
    for t in range(steps):
        x, P = F[t] @ x, F[t] @ P @ F[t].T + Q[t]
        mean[t], cross = shown[t] @ x, P @ shown[t].T
        for later in range(t, steps):
            cross = F[later] @ cross if later > t else cross
            covariance[later, :, t] = shown[later] @ cross
            covariance[t, :, later] = covariance[later, :, t].T
        covariance[t, k:, t, k:] += R[t]
    return mean.ravel(), covariance.reshape(mean.size, mean.size)


def recursions(zs, F, H, Q, R, x0, P0):
    """The same for a long series from one sensor and a constant model, by the recursions of Bryson and Frazier."""
    F, (h,), Q, ((r,),), x, P = (_exact(a) for a in (F, H, Q, R, x0, P0))
    with decimal.localcontext(prec=400):
        steps, filtered, smoothed, score = [], [], [], 0.0
        for z in zs:
            x, P = F @ x, F @ P @ F.T + Q
            miss, precision = (0, 0) if np.isnan(z) else (decimal.Decimal(z) - h @ x, 1 / (h @ P @ h + r))
            gain = P @ h * precision
            x, P = x + gain * miss, P - np.outer(gain, h @ P)
            score += (math.log(float(precision) / 2 / math.pi) - float(miss * miss * precision)) / 2 if precision else 0
            steps.append((miss, precision, _exact(np.eye(len(x))) - np.outer(gain, h)))
            filtered.append((x, P))
        pull, bend = 0 * x, 0 * P
        for (x, P), (miss, precision, kept) in zip(filtered[::-1], steps[::-1], strict=True):
            smoothed.insert(0, (x + P @ pull, P - P @ bend @ P))
            pull = (h * miss * precision + pull @ kept) @ F
            bend = F.T @ (np.outer(h, h) * precision + kept.T @ bend @ kept) @ F
    return _moments(filtered, score), _moments(smoothed, score)


def _moments(steps, score):
    return Moments(*(np.array(part, float) for part in zip(*steps, strict=True)), score)


def random_model(rng, vague=False, singular=False, units=False):
    """Arguments for the filter. The noises have small whole factors, so those that are singular are exactly so."""
    steps, k, m = rng.integers(1, 9), rng.integers(1, 5), rng.integers(1, 4)
    time = (steps,) if rng.random() < 0.5 else ()

    def noise(size, *leading):
        root = rng.integers(-3, 4, (*leading, size, rng.integers(size + 1) if singular else size))
        return root @ root.swapaxes(-1, -2) + (not singular) * np.eye(size)

    def sparse(*shape):
        return rng.normal(size=(*time, *shape)) * (rng.random(shape) < 0.7)

    state, sensor = (2.0 ** rng.integers(-30 * units, 30 * units + 1, size) for size in (k, m))
    zs = np.where(rng.random((steps, m)) < 0.25, np.nan, rng.normal(size=(steps, m)))
    return (
        zs * sensor,
        (sparse(k, k) / 2 + np.eye(k) * rng.integers(2)) * np.outer(state, 1 / state),
        sparse(m, k) * np.outer(sensor, 1 / state),
        noise(k, *time) * np.outer(state, state),
        noise(m, *time) * np.outer(sensor, sensor),
        rng.normal(size=k) * state,
        (1e16 * np.eye(k) if vague else noise(k)) * np.outer(state, state),
    )
