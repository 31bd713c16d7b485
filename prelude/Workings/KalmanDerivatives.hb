-- The Kalman filter and smoother in covariance form, from which Prelude.Kalman takes its derivatives.
--
-- This second form gives digits that the first cannot: a factor has no derivative where a variance is 0, and a
-- covariance has. In return it can lose the values to rounding, and the derivative is then NaN.
--
--   predict    x⁻ = F·x          P⁻ = F·P·Fᵀ + Q
--   compare    v = z − H·x⁻      S = H·P⁻·Hᵀ + R        K = P⁻·Hᵀ·S⁻¹
--   correct    x = x⁻ + K·v      P = (I − K·H)·P⁻·(I − K·H)ᵀ + K·R·Kᵀ
--
-- A covariance is the record {reach, rest}, which stands for reach·P0·reachᵀ + rest, since a vague P0 would round the
-- rest away. A `start` is {finite, diffuse}: P0 without its ∞s, and a diagonal matrix with 1 for each of them.
open Prelude.Factors
open Prelude.Workings.StateSpace

-- ── Tolerances ──

-- A reach is let go before it underflows, which is slow.
def _leastReach ≔ 1e-120

-- Gains have settled once the variances change by less than this share, and errors have shrunk to that share since.
def _stillness ≔ 1e-6

def _forgotten ≔ 1e-8

-- The two forms agree if their log-likelihoods are within this share, and their moments within that share.
def _sameScore ≔ 1e-8

def _sameMoments ≔ 1e-6

-- ── One step ──

-- A·P·Aᵀ + N.
def _propagated(A, P, N) ≔
  let reach ≔ A @ P.reach, rest ≔ A @ P.rest @ transpose(A) + N
  in { reach ≔ select(0 < abs(reach) < _leastReach, 0, reach), rest ≔ (rest + transpose(rest)) / 2 }

def _assembled(start, P) ≔ P.reach @ start.finite @ transpose(P.reach) + P.rest

def _blocks(a, b, c, d) ≔
  let sideBySide(left, right) ≔ transpose(concatenate(transpose(left), transpose(right)))
  in concatenate(sideBySide(a, b), sideBySide(c, d))

-- Let ξ hold the error in x⁻ and then the sensors' noise, so that the errors in z and in x⁻ are M·ξ. Taking out of each
-- its regression on one sensor after another leaves errors D·v that are independent, and the error in x:
--
--   cov ξ = [P⁻ 0]        M = [H  I]   becomes   [D·H      D ]
--           [0  R]            [I  0]             [I − K·H  −K]
--
-- These are the matrices of that: how ξ `moves` with the state before, the covariance of its new `noise`, and M.
def _joint(matrices) ≔
  let { F, H, Q, R } ≔ matrices, k ≔ rows(F), m ≔ rows(H)
  in { moves ≔ concatenate(F, zeros(m, k)), noise ≔ _blocks(Q, zeros(k, m), zeros(m, k), R),
       M ≔ _blocks(H, identity(m), identity(k), zeros(k, m)) }

-- Gives the next P, the `gain` [D; −K], and the variances s of D·v. A sensor that `isDiffuse` gets the limit of its
-- slopes, and its variance over the start's. `loop` is what becomes of an error in the state. One sensor is a number.
def _step(joint, start, before, seen, isDiffuse) ≔
  let ahead ≔ _propagated(joint.moves, before, joint.noise), m ≔ size(seen),
      regressed(M, i, isSeen, isDiffuse) ≔
        let weights ≔ select(isDiffuse, start.diffuse, start.finite),
            covariances ≔ M @ (ahead.reach @ (weights @ (M[i] @ ahead.reach)) + (¬isDiffuse) · (ahead.rest @ M[i])),
            s ≔ select(isSeen, covariances[i], 1)
        in { M ≔ M − outer((isSeen ∧ positions(covariances) > i) · (covariances / s), M[i]), s },
      each(i, M, s) ≔
        if i ≥ m then { M, s }
        else let next ≔ regressed(M, i, seen[i], isDiffuse[i]) in each(i + 1, next.M, put(s, i, next.s)),
      { M, s } ≔ if rank(seen) = 0 then regressed(joint.M, 0, seen, isDiffuse) else each(0, joint.M, zeros(m)),
      P ≔ _propagated(M[m:], ahead, 0)
  in { P, gain ≔ M[:, rows(P.rest):], s, loop ≔ M[m:] @ joint.moves, covariance ≔ _assembled(start, P),
       spread ≔ _assembled(start, _propagated(joint.M[:m], ahead, 0)) }

-- ── All the steps ──

-- 1 at each step of a constant model that needs a gain of its own. While the same sensors are seen, the gain has
-- settled, derivatives and all, once the variances have stood still until the loops have wiped out any error.
def _freshSteps(step, P, seen) ≔
  let T ≔ rows(seen), whole ≔ identity(rows(P.rest)),
      scan(t, P, last, memory, isFresh) ≔
        if t ≥ T then isFresh
        else
          let isSame ≔ t > 0 ∧ all(seen[t] = seen[max(t − 1, 0)]) in
          if isSame ∧ all(abs(memory) < _forgotten) then scan(t + 1, P, last, memory, put(isFresh, t, 0))
          else
            let { P, covariance, loop } ≔ step(t, P), deviations ≔ sqrt(abs(einsum("ii->i", covariance))),
                isStill ≔ isSame ∧ all(abs(covariance − last) ≤ _stillness · outer(deviations, deviations))
            in scan(t + 1, P, covariance, select(isStill, loop @ memory, whole), isFresh)
  in withDerivative(scan(0, P, P.rest, whole, ones(T)), _ ↦ 0)

-- The filter, in the form of Prelude.Kalman's, for a vector or a T×m table of measurements and a model from
-- `stateSpace`. `isDiffuse` is like the measurements. O((k + m)³) a step, and O((k + m)²) once the gains have settled.
-- >>> covarianceFilter([4], stateSpace(1, [[1]], [[1]], [[0]], [[1]], [0]), [[1]], [0]).state.means
-- [[2]]
def covarianceFilter(zs, model, P0: [k, k], isDiffuse) ≔
  let seen ≔ ¬isMissing(zs), T ≔ rows(zs), m ≔ model.m, P ≔ { reach ≔ identity(k), rest ≔ zeros(k, k) },
      start ≔ { finite ≔ finitePart(P0), diffuse ≔ identity(k) · (P0 = ∞) },
      constant ≔ if model.isConstant then _joint(model) else 0,
      stepAt(t, before) ≔
        _step(if model.isConstant then constant else _joint(modelAt(model, t)), start, before, seen[t], isDiffuse[t]),
      isFresh ≔ if model.isConstant then _freshSteps(stepAt, P, seen) else ones(T), fresh ≔ which(isFresh),
      gains[i] ≔ stepAt(fresh[i], if i = 0 then P else gains[i − 1].P), latest ≔ cumsum(isFresh) − 1,
      step[t in range(T)] ≔
        let { F, H } ≔ modelAt(model, t), ahead ≔ F @ (if t = 0 then model.x0 else step[t − 1].x), forecast ≔ H @ ahead,
            moved ≔ gains.gain[latest[t]] @ select(seen[t], zs[t] − forecast, 0)
        in { x ≔ ahead − moved[m:], forecast, e ≔ if rank(zs) = 1 then moved[0] else moved[:m] },
      e ≔ step.e, s ≔ gains.s[latest] in
  { state ≔ { means ≔ step.x, covariances ≔ gains.covariance[latest] },
    forecast ≔ { means ≔ step.forecast, covariances ≔ gains.spread[latest], standardised ≔ reshape(e / sqrt(s), T, m) },
    logLikelihood ≔ −sum(ln(s) + select(seen ∧ ¬isDiffuse, ln(2 · π) + e² / s, 0)) / 2, P ≔ gains.P[latest], start }

-- The same for the smoother, after Rauch, Tung and Striebel. The next state measures this one, through F, so its gain J
-- is P·Fᵀ·(F·P·Fᵀ + Q)⁻¹. O(k³) a step.
-- >>> covarianceSmoother([4, 5], stateSpace(2, [[1]], [[1]], [[0]], [[1]], [0]), [[1]], [0, 0]).state.means
-- [[3], [3]]
def covarianceSmoother(zs, model, P0: [k, k], isDiffuse) ≔
  let filtered ≔ covarianceFilter(zs, model, P0, isDiffuse), { start, P } ≔ filtered, x ≔ filtered.state.means,
      state[t in reversed(range(rows(zs)))] ≔
        if t = rows(zs) − 1 then filtered.state[t]
        else
          let { F, Q } ≔ modelAt(model, t + 1), next ≔ state[t + 1],
              measured ≔ _joint({ F ≔ identity(k), Q ≔ zeros(k, k), H ≔ F, R ≔ Q }),
              { gain, covariance } ≔ _step(measured, start, P[t], ones(k), zeros(k)), J ≔ −gain[k:]
          in { means ≔ x[t] + J @ (next.means − F @ x[t]),
               covariances ≔ covariance + J @ next.covariances @ transpose(J) }
  in { filtered with state ≔ state }

-- ── Lending the derivatives ──

def _trust(agrees) ≔ select(all(agrees), 1, 0 / 0)

-- The `other` form's `means`, `covariances` and perhaps `standardised` errors, or NaN if they are not those `found`.
def _trustedMoments(found, other) ≔
  let variances(moments) ≔ einsum("tii->ti", moments.covariances), v ≔ variances(found),
      scale ≔ sqrt(v) + (abs(found.means) + sqrt(maximum(select(v < ∞, v, 0)))) / 1000,
      trust ≔ _trust(v = ∞ ∨ (abs(found.means − other.means) ≤ _sameMoments · scale
                              ∧ abs(v − variances(other)) ≤ _sameMoments · scale²)),
      moments ≔ { other with means ≔ trust · other.means, covariances ≔ trust · other.covariances }
  in if given(other.standardised) then { moments with standardised ≔ trust · other.standardised } else moments

-- A rule for the {state, forecast, logLikelihood} that were `found`: the differential of each part of the `other`
-- form, or NaN where the two disagree. One pass.
-- >>> let a ≔ 3, moments ≔ { means ≔ [[0]], covariances ≔ [[[1]]] },
-- ...     run(score) ≔ { state ≔ moments, forecast ≔ moments, logLikelihood ≔ score }
-- ... in ∂ withDerivative(run(9), y ↦ trustedChange(y, run(a²))).logLikelihood / ∂ a
-- 6
def trustedChange(found, other) ≔
  let score ≔ found.logLikelihood, isSame ≔ abs(score − other.logLikelihood) ≤ _sameScore · (abs(score) + 100) in
  differential({ state ≔ _trustedMoments(found.state, other.state),
                 forecast ≔ _trustedMoments(found.forecast, other.forecast),
                 logLikelihood ≔ other.logLikelihood · _trust(isSame) })
