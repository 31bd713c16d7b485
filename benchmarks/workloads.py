"""Each job for Hilbert under its default settings, and for the peers at their best: float64, warm, and with any
change of the input's form made beforehand."""

import functools
import logging
import os
import subprocess
import sys
from typing import Any

import jax
import numba
import numpy as np
from dynamax import hidden_markov_model as dynamax_hmm
from hmmlearn import _hmmc, hmm
from in_r import InR
from measuring import Workload
from statsmodels.duration.survfunc import SurvfuncRight
from statsmodels.tsa.statespace import kalman_smoother
from survival.regression import coxph_fit
from xla import WHOLE_LOOPS

import hilbert

# XLA reads its flags when it first runs.
os.environ["XLA_FLAGS"] = WHOLE_LOOPS
jax.config.update("jax_enable_x64", True)
logging.getLogger("hmmlearn").setLevel(logging.ERROR)
load = functools.cache(hilbert.load)
# With fewer states dynamax is slower than hmmlearn.
_STATES_FOR_DYNAMAX = 64


def _chain(states: int, is_left_to_right: bool = False) -> tuple[Any, Any, Any]:
    rng = np.random.default_rng(states)
    tr = rng.dirichlet(np.ones(states), states)
    tr = np.triu(tr) if is_left_to_right else tr
    return rng.random((100_000, states)), tr / tr.sum(axis=1, keepdims=True), rng.dirichlet(np.ones(states))


def _dynamax(function: Any, p0: Any, tr: Any, log_em: Any) -> dict[str, Any]:
    if len(p0) < _STATES_FOR_DYNAMAX:
        return {}
    placed = jax.device_put((p0, tr, log_em))
    compiled = jax.jit(function).lower(*placed).compile()
    return {"dynamax†": lambda: jax.block_until_ready(compiled(*placed))}


def score(states: int, is_left_to_right: bool = False) -> Workload:
    em, tr, p0 = _chain(states, is_left_to_right)
    peers = {"hmmlearn": lambda: _hmmc.forward_scaling(p0, tr, em)[0]}
    peers |= _dynamax(lambda *model: dynamax_hmm.hmm_filter(*model).marginal_loglik, p0, tr, np.log(em))
    # Where states die out for good, rescaling alone is only nearly right.
    tolerance = 1e-2 if is_left_to_right else 1e-8
    return Workload(lambda: load("Prelude.Sequences").seqLogLikelihood(em, tr, p0), peers, tolerance)


def smoothed(states: int) -> Workload:
    em, tr, p0 = _chain(states)
    log_em = np.log(em)

    def hmmlearn() -> Any:
        _, forward, scales = _hmmc.forward_scaling(p0, tr, em)
        forward *= _hmmc.backward_scaling(p0, tr, em, scales)
        forward /= scales[:, None]
        return forward

    peers = {"hmmlearn": hmmlearn}
    peers |= _dynamax(lambda *model: dynamax_hmm.hmm_smoother(*model).smoothed_probs, p0, tr, log_em)
    return Workload(lambda: load("Prelude.HiddenMarkov").smoothed(log_em, tr, p0), peers)


def best_path(states: int) -> Workload:
    em, tr, p0 = _chain(states)
    log_em = np.log(em)
    peers = {"hmmlearn": lambda: _hmmc.viterbi(p0, tr, log_em)[1]}
    peers |= _dynamax(dynamax_hmm.hmm_posterior_mode, p0, tr, log_em)
    return Workload(lambda: load("Prelude.HiddenMarkov").bestPath(log_em, tr, p0).path, peers)


def baum_welch() -> Workload:
    rng, states, symbols = np.random.default_rng(0), 8, 20
    _, tr, p0 = _chain(states)
    model = {"start": p0, "transition": tr, "emission": rng.dirichlet(np.ones(symbols), states)}
    lengths = rng.integers(150, 251, 1000)
    dataset = [rng.integers(0, symbols, length) for length in lengths]
    joined = np.concatenate(dataset)[:, None]

    def hmmlearn() -> Any:
        peer = hmm.CategoricalHMM(states, n_features=symbols, n_iter=1, init_params="", implementation="scaling")
        peer.startprob_, peer.transmat_, peer.emissionprob_ = model.values()
        return peer.fit(joined, lengths).emissionprob_

    return Workload(
        lambda: load("Prelude.DiscreteHmm").baumWelchEpoch(model, dataset).model.emission, {"hmmlearn": hmmlearn}
    )


def gaussian_fit() -> Workload:
    """One run of EM to convergence each, on three regimes in two dimensions."""
    rng, steps = np.random.default_rng(0), 20_000
    regimes = np.cumsum(rng.random(steps) < 0.05) % 3
    x = np.array([[0, 0], [2, 1], [4, -1]])[regimes] + rng.normal(size=(steps, 2))
    # Its own random transitions lead hmmlearn to a poor optimum, so it starts from even ones.
    options = {"n_iter": 500, "tol": 1e-9 * steps, "init_params": "mc", "random_state": 0, "implementation": "scaling"}

    def hmmlearn() -> float:
        peer = hmm.GaussianHMM(3, "full", **options)
        peer.startprob_, peer.transmat_ = np.full(3, 1 / 3), np.full((3, 3), 1 / 3)
        return peer.fit(x).monitor_.history[-1]

    return Workload(
        lambda: load("Prelude.HiddenMarkov").fitGaussian(x, 3, restarts=1).logLikelihood,
        {"hmmlearn": hmmlearn},
        1e-6,
    )


def _smoother_in_r(zs: Any, F: Any, H: Any, Q: Any, R: Any, x0: Any, first: Any) -> InR:
    """R's smoother takes one sensor."""
    call = "KalmanSmooth(y, list(T = moves, Z = Z, h = h, V = V, a = a, P = Pn, Pn = Pn))"
    return InR(call, "answer$smooth", y=zs[:, 0], moves=F, Z=H[0], h=R[0], V=Q, a=x0, Pn=first)


def kalman(states: int, sensors: int, gaps: float = 0) -> Workload:
    rng, steps = np.random.default_rng(0), 100_000
    F, H = 0.95 * np.linalg.qr(rng.normal(size=(states, states)))[0], rng.normal(size=(sensors, states))
    Q, R, x0, P0 = 0.1 * np.eye(states), np.eye(sensors), np.zeros(states), np.eye(states)
    zs, first = rng.normal(size=(steps, sensors)), F @ P0 @ F.T + Q
    zs[rng.random(zs.shape) < gaps] = np.nan
    smoother = kalman_smoother.KalmanSmoother(
        sensors, states, design=H, obs_cov=R, transition=F, selection=np.eye(states), state_cov=Q
    )
    smoother.bind(zs)
    smoother.initialize_known(x0, first)
    smoother.smoother_output = kalman_smoother.SMOOTHER_STATE | kalman_smoother.SMOOTHER_STATE_COV
    peers = {"statsmodels": lambda: smoother.smooth().smoothed_state.T}
    peers |= {"R": _smoother_in_r(zs, F, H, Q, R, x0, first)} if sensors == 1 else {}
    return Workload(lambda: load("Prelude.Kalman").kalmanSmooth(zs, F, H, Q, R, x0, P0).means, peers, 1e-6)


def seasonal_smoother(period: int) -> Workload:
    """A level, a slope and a seasonal pattern, over ten periods. F is nearly all zeros, and Q has rank 3."""
    states, steps = period + 1, 10 * period
    F, H, noises = np.eye(states, k=-1), np.zeros((1, states)), np.diag([0.1, 0.001, 0.01])
    F[:3], H[0, [0, 2]], shocked = 0, 1, np.eye(states, 3)
    F[:2, :2], F[2, 2:] = [[1, 1], [0, 1]], -1
    Q, R, x0, P0 = shocked @ noises @ shocked.T, np.eye(1), np.zeros(states), 10 * np.eye(states)
    zs = np.random.default_rng(0).normal(size=(steps, 1)).cumsum(axis=0)
    smoother = kalman_smoother.KalmanSmoother(
        1, states, 3, design=H, obs_cov=R, transition=F, selection=shocked, state_cov=noises
    )
    smoother.bind(zs)
    smoother.initialize_known(x0, F @ P0 @ F.T + Q)
    smoother.smoother_output = kalman_smoother.SMOOTHER_STATE | kalman_smoother.SMOOTHER_STATE_COV
    peers = {"statsmodels": lambda: smoother.smooth().smoothed_state.T}
    peers["R"] = _smoother_in_r(zs, F, H, Q, R, x0, F @ P0 @ F.T + Q)
    return Workload(lambda: load("Prelude.Kalman").kalmanSmooth(zs, F, H, Q, R, x0, P0).means, peers, 1e-6)


def study(subjects: int, columns: int, decimals: int = 0) -> tuple[Any, Any, Any]:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(subjects, columns))
    t = 365 * rng.exponential(np.exp(-x @ np.linspace(-0.5, 0.5, columns)))
    return np.ceil(t * 10**decimals) / 10**decimals, 1.0 * (rng.random(subjects) < 0.7), x


def kaplan_meier(decimals: int) -> Workload:
    t, d, _ = study(1_000_000, 1, decimals)
    peers = {
        "statsmodels": lambda: SurvfuncRight(t, d).surv_prob,
        "R": InR("survfit(Surv(time, d) ~ 1, timefix = FALSE)", "answer$surv[answer$n.event > 0]", time=t, d=d),
    }
    ours = functools.partial(load("Prelude.Survival").kaplanMeier, t, d)
    return Workload(ours, peers, compared=lambda curve: curve.survival[curve.events > 0])


def cox() -> Workload:
    t, d, x = study(100_000, 10)
    status = d.astype(np.int32)
    peers = {
        "survival": lambda: coxph_fit(t, status, x).coefficients,
        "R": InR("coxph(Surv(time, d) ~ x)", "coef(answer)", time=t, d=d, x=x),
    }
    return Workload(lambda: load("Prelude.Survival").cox(t, d, x).coef, peers, 1e-6)


HOLT = """
def _smooth(t, xs, a, b, level, trend, levels) ≔
  if t ≥ count(xs) then levels
  else let next ≔ a · xs[t] + (1 − a) · (level + trend)
       in _smooth(t + 1, xs, a, b, next, b · (next − level) + (1 − b) · trend, put(levels, t, next))

fn holt(xs, a, b) ↦ _smooth(0, xs, a, b, xs[0], 0, zeroed(xs))
"""


@numba.njit
def _holt_by_hand(xs: Any, a: float, b: float) -> Any:
    levels, level, trend = np.empty_like(xs), xs[0], 0.0
    for t in range(len(xs)):
        following = a * xs[t] + (1 - a) * (level + trend)
        level, trend = following, b * (following - level) + (1 - b) * trend
        levels[t] = level
    return levels


def own_recurrence() -> Workload:
    xs, holt = np.random.default_rng(0).normal(size=1_000_000), hilbert.loads(HOLT).holt
    return Workload(lambda: holt(xs, 0.3, 0.1), {"numba": lambda: _holt_by_hand(xs, 0.3, 0.1)})


def new_process() -> Workload:
    data = """import numpy as np
rng = np.random.default_rng(0)
tr, p0, table = rng.dirichlet(np.ones(4), 4), np.full(4, 0.25), rng.dirichlet(np.ones(6), 4)
symbols = rng.integers(0, 6, 100_000)
"""
    ours = "import hilbert\nprint(hilbert.load('Prelude.Sequences').seqLogLikelihood(table.T[symbols], tr, p0))"
    theirs = """from hmmlearn.hmm import CategoricalHMM
model = CategoricalHMM(4, n_features=6, implementation="scaling")
model.startprob_, model.transmat_, model.emissionprob_ = p0, tr, table
print(model.score(symbols[:, None]))"""

    def run(script: str) -> float:
        return float(subprocess.run([sys.executable, "-c", data + script], capture_output=True, check=True).stdout)

    return Workload(lambda: run(ours), {"hmmlearn": lambda: run(theirs)})
