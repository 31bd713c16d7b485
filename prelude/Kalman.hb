-- The Kalman filter and smoother, for k states x and m sensors z:
--
--   xₜ = F·xₜ₋₁ + noise of covariance Q        zₜ = H·xₜ + noise of covariance R
--
-- `zs` is T×m, or a vector for one sensor, with NaN for each measurement that is missing. `F` and `Q` are k×k, `H` is
-- m×k and `R` is m×m; each may have a leading time axis, whose entry t serves step t. `x0` and `P0` are the mean and
-- covariance of the state before the first step. Q, R and P0 may be singular. For a state of which nothing is known,
-- put ∞ on the diagonal of P0: a diffuse start.

open Prelude.Checks
open Prelude.LinearAlgebra
open Prelude.Optimize
open Prelude.Workings.FactoredKalman
open Prelude.Workings.LocalLevel
open Prelude.Workings.VagueCovariances

-- ── The formulas ──
--
--   predict    x⁻ = F·x          P⁻ = F·P·Fᵀ + Q
--   compare    v = z − H·x⁻      S = H·P⁻·Hᵀ + R        K = P⁻·Hᵀ·S⁻¹
--   correct    x = x⁻ + K·v      P = (I − K·H)·P⁻·(I − K·H)ᵀ + K·R·Kᵀ
--
-- Below, propagated(A, P, N) is A·P·Aᵀ + N. `kalmanGain` gives K, and a matrix that makes v's entries independent.

-- A step's covariances, from the state's before it. They do not depend on the values measured. P is corrected in
-- Joseph's form of P − K·S·Kᵀ, and `loop` is what becomes of an error in the state.
def _covariances(matrices, start, before, seen, isDiffuse) ≔
  let { F, H, Q, R } ≔ matrices,
      ahead ≔ propagated(F, before, Q),
      S ≔ propagated(H, ahead, R),
      { K, decorrelate, s } ≔ kalmanGain(start, ahead, H, R, seen, isDiffuse),
      L ≔ identity(rows(K)) − K @ H,
      P ≔ propagated(L, ahead, K @ R @ transpose(K))
  in { P, K, decorrelate, s, covariance ≔ assembled(start, P), spread ≔ assembled(start, S), loop ≔ L @ F }

-- Step t takes its gain from the latest step at which that had not yet settled. The log-likelihood is that of the
-- independent errors e, of variances s. One that is still diffuse adds only −½ ln s, as in Durbin and Koopman's.
def _filter(zs: [T, m], model, P0, isDiffuse) ≔
  let { start, P } ≔ startingCovariance(P0), seen ≔ ¬isMissing(zs),
      covariancesAt(t, before) ≔ _covariances(modelAt(model, t), start, before, seen[t], isDiffuse[t]),
      isFresh ≔ freshSteps(covariancesAt, P, seen, model.isConstant), fresh ≔ which(isFresh),
      gains[i] ≔ covariancesAt(fresh[i], if i = 0 then P else gains[i − 1].P), latest ≔ cumsum(isFresh) − 1,
      step[t] ≔
        let { F, H } ≔ modelAt(model, t), i ≔ latest[t],
            ahead ≔ F @ (if t = 0 then model.x0 else step[t − 1].x),
            v ≔ select(seen[t], zs[t] − H @ ahead, 0)
        in { x ≔ ahead + gains.K[i] @ v, forecast ≔ H @ ahead, e ≔ gains.decorrelate[i] @ v },
      e ≔ step.e, s ≔ gains.s[latest] in
  { state ≔ { means ≔ step.x, covariances ≔ gains.covariance[latest] },
    forecast ≔ { means ≔ step.forecast, covariances ≔ gains.spread[latest], standardised ≔ e / sqrt(s) },
    logLikelihood ≔ −sum(ln(s) + select(seen ∧ ¬isDiffuse, ln(2 · π) + e² / s, 0)) / 2, P ≔ gains.P[latest], start }

-- Rauch, Tung and Striebel: the next state measures this one, through F. So its gain J is P·Fᵀ·(F·P·Fᵀ + Q)⁻¹.
def _smoother(zs: [T, m], model, P0: [k, k], isDiffuse) ≔
  let filtered ≔ _filter(zs, model, P0, isDiffuse), { start, P } ≔ filtered, x ≔ filtered.state.means,
      state[t in reversed(range(T))] ≔
        if t = T − 1 then filtered.state[t]
        else
          let { F, Q } ≔ modelAt(model, t + 1), next ≔ state[t + 1],
              J ≔ kalmanGain(start, P[t], F, Q, zeros(k) + 1, zeros(k)).K,
              smoothed ≔ propagated(identity(k) − J @ F, P[t], J @ (Q + next.covariances) @ transpose(J))
          in { means ≔ x[t] + J @ (next.means − F @ x[t]), covariances ≔ assembled(start, smoothed) }
  in { filtered with state ≔ state }

-- ── The safeguards ──
-- The formulas give the derivatives. The values come from Workings.FactoredKalman, which finds the same ones faster and
-- loses nothing to rounding, but is not smooth where a variance is 0. Where the two disagree, the derivative is NaN.

def _trust(agrees) ≔ select(all(agrees), 1, 0 / 0)

def _sameScore(found, plain) ≔ plain · _trust(abs(found − plain) ≤ 1e-8 · (abs(found) + 100))

def _sameMoments(found, plain) ≔
  let variances(moments) ≔ einsum("tii->ti", moments.covariances), v ≔ variances(found),
      scale ≔ 1e-6 · sqrt(v) + 1e-9 · (abs(found.means) + sqrt(maximum(select(v < ∞, v, 0)))),
      trust ≔ _trust(v = ∞ ∨ (abs(found.means − plain.means) ≤ scale ∧ abs(v − variances(plain)) ≤ 1e6 · scale²)),
      moments ≔ { plain with means ≔ trust · plain.means, covariances ≔ trust · plain.covariances }
  in if given(plain.standardised) then { moments with standardised ≔ trust · plain.standardised } else moments

def _run(factored, formulas, zs, F, H, Q, R, x0, P0) ≔
  let model ≔ stateSpace(rows(zs), F, H, Q, R, x0), zs ≔ measurementTable(zs, H), found ≔ factored(zs, model, P0),
      isDiffuse ≔ isMissing(found.forecast.standardised) ∧ ¬isMissing(zs),
      stated(part, same) ≔
        withDerivative(part(found), value ↦ differential(same(value, part(formulas(zs, model, P0, isDiffuse))))) in
  { state ≔ stated(run ↦ run.state, _sameMoments), forecast ≔ stated(run ↦ run.forecast, _sameMoments),
    logLikelihood ≔ stated(run ↦ run.logLikelihood, _sameScore) }

-- ── What to call ──

-- The state at each step, given the measurements up to it: {means, covariances, logLikelihood}, T×k, T×k×k and a
-- scalar. O((k + m)³) a step, and O((k + m)²) once the covariance of a constant model has settled.
-- >>> kalmanFilter([1, 2, 6], [[1]], [[1]], [[0]], [[1]], [0], [[∞]]).means
-- [[1], [1.5], [3]]
fn kalmanFilter(zs, F, H, Q, R, x0: [k], P0: [k, k]) ↦
  let { state, logLikelihood } ≔ _run(factoredFilter, _filter, zs, F, H, Q, R, x0, P0)
  in { means ≔ state.means, covariances ≔ state.covariances, logLikelihood }

-- The state at each step, given all the measurements: {means, covariances, logLikelihood}, T×k, T×k×k and a scalar.
-- Two to three times the filter's work, and O(T·(k² + m)) memory.
-- >>> kalmanSmooth([1, 2, 6], [[1]], [[1]], [[0]], [[1]], [0], [[∞]]).means
-- [[3], [3], [3]]
fn kalmanSmooth(zs, F, H, Q, R, x0: [k], P0: [k, k]) ↦
  let { state, logLikelihood } ≔ _run(factoredSmoother, _smoother, zs, F, H, Q, R, x0, P0)
  in { means ≔ state.means, covariances ≔ state.covariances, logLikelihood }

-- Each measurement less its forecast from the earlier steps: {errors, covariances, standardised}, T×m, T×m×m and T×m.
-- The standardised errors are independent, each sensor's given those before it. They are NaN at a gap, and while the
-- forecast is still diffuse. It costs what the filter does.
-- >>> kalmanInnovations([1, 3], [[1]], [[1]], [[2]], [[1]], [0], [[∞]]).standardised[1]
-- [1]
fn kalmanInnovations(zs, F, H, Q, R, x0: [k], P0: [k, k]) ↦
  let { means, covariances, standardised } ≔ _run(factoredFilter, _filter, zs, F, H, Q, R, x0, P0).forecast
  in { errors ≔ measurementTable(zs, H) − means, covariances, standardised }

def _measurement(z: [m], H: [m, k]) ≔ require checkMeasured(z) in [z]

-- One step of the filter, for streams: from the state's mean x and covariance P, predict, then see z, a vector of m
-- or a scalar. It gives {mean, covariance, logLikelihood}, the last for this step alone. O((k + m)³).
-- >>> kalmanStep(2, [[1]], [[1]], [[0]], [[1]], [0], [[1]]).mean
-- [1]
fn kalmanStep(z, F: [k, k], H: [m, k], Q: [k, k], R: [m, m], x: [k], P: [k, k]) ↦
  let zs ≔ _measurement(if rank(z) = 0 then [z] else z, H),
      { means, covariances, logLikelihood } ≔ kalmanFilter(zs, F, H, Q, R, x, P)
  in require checkHeld(F, H, Q, R, P) in { mean ≔ means[0], covariance ≔ covariances[0], logLikelihood }

-- The coming measurements, from the state's present mean x and covariance P: {means, covariances}, steps×m and
-- steps×m×m. The covariances include R. A time axis runs over the coming steps. O((k + m)³) a step.
-- >>> kalmanForecast(2, [[1]], [[1]], [[1]], [[1]], [3], [[1]]).covariances
-- [[[3]], [[4]]]
fn kalmanForecast(steps: [], F, H, Q, R, x: [k], P: [k, k]) ↦
  require 0 ≤ steps = floor(steps) else "steps must be a whole number, 0 or more, but is {steps}" in
  let unseen ≔ zeros(steps, stateSpace(steps, F, H, Q, R, x).m) + 0 / 0,
      { means, covariances } ≔ _run(factoredFilter, _filter, unseen, F, H, Q, R, x, P).forecast
  in { means, covariances, _ahead ≔ "means" }

-- Fits a random walk with steps of variance q, measured with noise of variance r, to a vector by maximum likelihood.
-- The start is diffuse, so the score is that of the other measurements given the first. NaN is missing. It gives {q, r,
-- logLikelihood, level, variance}, the last two the smoothed level and its variance at each step. Either of q and r may
-- be exactly 0. O(T).
-- >>> fitLocalLevel([1, 3, 1, 3, 2]).level
-- [2, 2, 2, 2, 2]
fn fitLocalLevel(zs: [T]) ↦
  require T > 0 else "zs is empty" in
  require checkMeasured(zs) in
  let seen ≔ ¬isMissing(zs), n ≔ sum(seen) in
  require n ≥ 3 else "telling q from r needs at least 3 measurements, but zs has {n}" in
  let origin ≔ zs[argmax(seen)], unit ≔ maximum(select(seen, abs(zs − origin), 0)) in
  require unit > 0 else "zs is constant, so it has no variance to fit" in
  let scaled ≔ (zs − origin) / unit, { q, r, logLikelihood } ≔ levelProfile(scaled, bestLogRatio(scaled)),
      { x, P } ≔ smoothedLevel(scaled, q, r) in
  { q ≔ q · unit², r ≔ r · unit², logLikelihood ≔ logLikelihood − (n − 1) · ln(unit),
    level ≔ origin + unit · x, variance ≔ unit² · P }
