"""The likelihoods of models/Gradients.hb in JAX. Where there are two ways to write one, both are timed."""

import jax
import jax.numpy as jnp
from jax import lax
from jax.scipy.special import logsumexp

jax.config.update("jax_enable_x64", True)


def garch(p, r):
    e = (r - p["μ"]) ** 2
    h = lax.scan(lambda h, news: (news + p["β"] * h, h), 1.0, p["ω"] + p["α"] * e)[1]
    return -jnp.sum(jnp.log(2 * jnp.pi * h) + e / h) / 2


def garch_in_one_scan(p, r):
    def step(state, x):
        h, total = state
        e = (x - p["μ"]) ** 2
        return (p["ω"] + p["α"] * e + p["β"] * h, total - (jnp.log(2 * jnp.pi * h) + e / h) / 2), None

    return lax.scan(step, (1.0, 0.0), r)[0][1]


def hmm(p, y):
    def step(ahead, emission):
        joint = ahead * emission
        return joint / joint.sum() @ p["transition"], joint.sum()

    states = len(p["transition"])
    return jnp.log(lax.scan(step, jnp.full(states, 1 / states), p["emission"][y])[1]).sum()


def hmm_in_one_scan(p, y):
    def step(state, symbol):
        joint = state[0] * p["emission"][symbol]
        return (joint / joint.sum() @ p["transition"], state[1] + jnp.log(joint.sum())), None

    states = len(p["transition"])
    return lax.scan(step, (jnp.full(states, 1 / states), 0.0), y)[0][1]


def _kalman(invert, p, zs):
    def step(state, z):
        x, spread, total = state
        error, cross = z - p["H"] @ x, spread @ p["H"].T
        precision, log_det = invert(p["H"] @ cross + p["R"])
        weights = precision @ error
        spread = p["F"] @ (spread - cross @ precision @ cross.T) @ p["F"].T + p["Q"]
        total -= (len(z) * jnp.log(2 * jnp.pi) + log_det + error @ weights) / 2
        return (p["F"] @ (x + cross @ weights), spread, total), None

    return lax.scan(step, (jnp.zeros(len(p["F"])), jnp.eye(len(p["F"])), 0.0), zs)[0][2]


def kalman(p, zs):
    return _kalman(lambda s: (jnp.linalg.inv(s), jnp.linalg.slogdet(s)[1]), p, zs)


def kalman_by_formula(p, zs):
    def invert(s):
        det = s[0, 0] * s[1, 1] - s[0, 1] * s[1, 0]
        return jnp.array([[s[1, 1], -s[0, 1]], [-s[1, 0], s[0, 0]]]) / det, jnp.log(det)

    return _kalman(invert, p, zs)


def crf(p, data):
    scores, y = data["x"] @ p["weights"], data["y"]
    last = lax.scan(lambda a, e: (e + logsumexp(a[:, None] + p["moves"], axis=0), None), scores[0], scores[1:])[0]
    return scores[jnp.arange(len(y)), y].sum() + p["moves"][y[:-1], y[1:]].sum() - logsumexp(last)


def recurrent(p, x):
    hidden = lax.scan(lambda h, u: (jnp.tanh(p["W"] @ h + u),) * 2, jnp.zeros(len(p["W"])), x[:-1] @ p["U"].T)[1]
    return -jnp.sum((hidden @ p["V"].T - x[1:]) ** 2)


def mixture(p, y):
    z = (y[:, None] - p["μ"]) / jnp.exp(p["s"])
    return logsumexp(p["a"] - logsumexp(p["a"]) - p["s"] - z**2 / 2, axis=1).sum()


FORMS = {
    "garch": [garch, garch_in_one_scan],
    "hmm": [hmm, hmm_in_one_scan],
    "kalman": [kalman, kalman_by_formula],
    "crf": [crf],
    "recurrent": [recurrent],
    "mixture": [mixture],
}
