-- The Kalman filter as Durbin and Koopman state it, one measurement z at a time, with P in Joseph's form:
--
--   predict    x = F·x          P = F·P·Fᵀ + Q
--   compare    v = z − h·x      S = h·P·hᵀ + r        K = P·hᵀ / S
--   correct    x = x + K·v      P = (I − K·h)·P·(I − K·h)ᵀ + K·r·Kᵀ
--
-- It stands beside Prelude.Kalman's factored filter because it has derivatives where a variance is 0, and is far quicker
-- to compile. In return it can lose digits to rounding, and has to say when.
open Prelude.Factors
open Prelude.LinearAlgebra
open Prelude.Workings.StateSpace

-- ── The covariances ──
-- A vague start would round the rest away, so the covariance is held as A·P0·Aᵀ + P.

-- (I − K·h)·P·(I − K·h)ᵀ + K·r·Kᵀ. O(k²).
-- >>> josephForm([[1]], [0.5], [1], 1)
-- [[0.5]]
def josephForm(P, K, h, r) ≔ let half ≔ P − outer(K, h @ P) in half − outer(half @ h − r · K, K)

def _predicted(now, F, Q) ≔ { A ≔ F @ now.A, P ≔ sandwiched(F, now.P) + Q }

-- A diffuse measurement sees only the infinite part of P0, and its S is in units of that. A missing one has no gain.
def _corrected(A, P, P0, h, r, isSeen, isDiffuse) ≔
  let Ph ≔ A @ (h @ A @ select(isDiffuse, P0.infinite, P0.finite)) + (¬isDiffuse) · (h @ P),
      S ≔ select(isSeen, h @ Ph + (¬isDiffuse) · r, 1), K ≔ Ph · (isSeen / S)
  in { A ≔ unlessTiny(A − outer(K, h @ A)), P ≔ josephForm(P, K, h, r),
       gain ≔ { K, precision ≔ (isSeen − isDiffuse) / S, lnS ≔ ln(S) } }

-- ── Watching them ──
-- Two things go through the same steps. One is an `error` in x, for as long as the variances keep their `sizes`. Once it
-- is gone, the gains `areSettled`, derivatives and all. The other is the covariance of the `rounding`, in last bits.

-- The variances are still if they change by less than this share, and an error is gone once it has shrunk to that.
def _stillness ≔ 1e-6

def _gone ≔ 1e-8

def _watchPredicted(last, F, Q, P0, isRepeat) ≔
  let { A, P, watch } ≔ last, terms ≔ F² @ variancesOf(P) + variancesOf(Q),
      vague ≔ (F @ A)² @ variancesOf(P0.finite), sizes ≔ terms + vague, added ≔ terms + lastBit · vague
  in { sizes, isStill ≔ isRepeat ∧ all(abs(sizes − watch.sizes) ≤ _stillness · sizes), areSettled ≔ 0,
       error ≔ watch.error @ transpose(F), added, rounding ≔ sandwiched(F, watch.rounding) + diagonal(added) }

def _watchCorrected(watch, P, K, h, isLast) ≔
  let error ≔ select(watch.isStill, watch.error − K · (h @ watch.error), 1 + uniform(0, positions(K))) in
  { watch with error, areSettled ≔ isLast ∧ all(abs(error) < _gone),
               rounding ≔ josephForm(watch.rounding, K, h, 0) + diagonal(watch.added + variancesOf(P)) }

-- ── The diffuse start ──

-- A diffuse state must show in a measurement by more than this share of what the states once did.
def _faint ≔ 2^−20

-- Finds each measurement that `isDiffuse`. The rows of `unknown` span the states of which nothing is known yet, and
-- each such measurement eliminates one. In the filter that leaves rounding behind, in proportion to the states'
-- `scales`. A measurement that this could hide `isFaint`.
def _diffuseSteps(seen: [T, m], model, infinite) ≔
  let through(unknown, map) ≔ unlessRounding(unknown @ map, abs(unknown) @ abs(map), isExact ≔ 1),
      scan(j, unknown, scales, isDiffuse, isFaint) ≔
        if j ≥ T · m ∨ all(unknown = 0) then { isDiffuse, isFaint }
        else
          let t ≔ floor(j / m), i ≔ fmod(j, m), { F, H } ≔ modelAt(model, t),
              unknown ≔ if i > 0 then unknown else through(unknown, transpose(F)),
              scales ≔ if i > 0 then scales else max(scales, einmax("ij,j->i", abs(F), scales)),
              shown ≔ seen[t, i] · through(unknown, H[i]), pivot ≔ argmax(abs(shown)), size ≔ abs(shown[pivot]),
              left ≔ unknown − outer(shown / safe(shown[pivot]), unknown[pivot])
          in scan(j + 1, unlessRounding(left, abs(unknown), isExact ≔ 1), scales, put(isDiffuse, t, i, size > 0),
                  isFaint ∨ 0 < size < _faint · (abs(H[i]) @ scales))
  in if any(infinite) then scan(0, infinite, variancesOf(infinite), zeroed(seen), 0)
     else { isDiffuse ≔ zeroed(seen), isFaint ≔ 0 }

-- ── All the measurements ──

-- The terms of a forecast may be this many times the sensor's largest measurement. A larger mean would cancel.
def _largestTerms ≔ 2^12

-- Gives {logLikelihood, isSound, tables}. `kept` enters what it wants of each measurement in the tables. The `doubt` in
-- the log-likelihood is rounding's share of each S.
def _forwards(zs, model, P0, kept, tables) ≔
  let system ≔ oneAtATime(model), { m, n, states, isVector } ≔ system, T ≔ rows(zs),
      seen ≔ flatten(¬isMissing(zs)), z ≔ select(seen, flatten(zs), 0),
      { isDiffuse, isFaint } ≔ _diffuseSteps(reshape(seen, T, m), model, P0.infinite),
      isDiffuse ≔ flatten(isDiffuse), kinds ≔ reshape(seen + isDiffuse, T, m),
      repeats ≔ (kinds ≠ kinds[max(range(T) − 1, 0)]) @ ones(m) = 0,
      limits ≔ _largestTerms · einmax("tm->m", reshape(abs(z), T, m)),
      run(j, x, last, deviance, doubt, tables) ≔
        if j ≥ T · m then { deviance, doubt, tables }
        else
          let { t, i, F, Q, h, r } ≔ turnOf(system, j), x ≔ if i > 0 then x else x @ transpose(F),
              fresh() ≔
                let { ahead, watch } ≔
                      if i > 0 then { ahead ≔ { A ≔ last.A, P ≔ last.P }, watch ≔ last.watch }
                      else { ahead ≔ _predicted(last, F, Q), watch ≔ _watchPredicted(last, F, Q, P0, repeats[t]) },
                    { A, P, gain } ≔ _corrected(ahead.A, ahead.P, P0, h, r, seen[j], isDiffuse[j]),
                    rounding ≔ h @ watch.rounding @ h + (h @ ahead.A)² @ variancesOf(P0.finite),
                    doubt ≔ lastBit · abs(rounding · gain.precision) + (seen[j] · (abs(h) @ abs(x)) > limits[i])
                in { A, P, gains ≔ if isVector then gain else withRow(last.gains, i, gain),
                     watch ≔ _watchCorrected(watch, P, gain.K, h, i = m − 1), doubts ≔ put(last.doubts, i, doubt) },
              now ≔ if (if model.isConstant then repeats[t] ∧ last.watch.areSettled else 0) then last else fresh(),
              { K, precision, lnS } ≔ if isVector then now.gains else now.gains[i], v ≔ z[j] − h @ x, x ≔ x + K · v
          in run(j + 1, x, now, deviance + (lnS + v² · precision), doubt + now.doubts[i],
                 kept(tables, t, i, { x, A ≔ now.A, P ≔ now.P, v, precision })),
      none ≔ zeros(n), gain ≔ { K ≔ none, precision ≔ 0, lnS ≔ 0 },
      watch ≔ { sizes ≔ none, isStill ≔ 0, areSettled ≔ 0, error ≔ none + 1, added ≔ none, rounding ≔ zeros(n, n) },
      first ≔ { A ≔ transpose(states), P ≔ zeros(n, n), gains ≔ if isVector then gain else [gain for i in range(m)],
                watch, doubts ≔ zeros(m) },
      { deviance, doubt, tables } ≔ run(0, model.x0 @ states, first, 0, 0, tables)
  in { logLikelihood ≔ −(deviance + sum(seen − isDiffuse) · ln(2 · π)) / 2, tables,
       isSound ≔ abs(deviance) < ∞ ∧ ¬isFaint ∧ doubt < mostDoubt · (T · m + 100) }

def _parts(P0) ≔ { finite ≔ symmetricPart(finitePart(P0)), infinite ≔ diagonal(variancesOf(P0) = ∞) }

-- The log-likelihood of a vector or a T×m table of measurements, for a model from `stateSpace`; or NaN, if rounding may
-- have spoilt it. O((k + m)³) a step, and O((k + m)²) once the gains have settled.
-- >>> covarianceScore([4, 4], stateSpace(2, [[1]], [[1]], [[0]], [[1 / (4 · π)]], [0]), [[∞]])
-- 0
def covarianceScore(zs, model, P0) ≔
  let { logLikelihood, isSound } ≔ _forwards(zs, model, _parts(P0), (tables, t, i, step) ↦ 0, 0)
  in logLikelihood + select(isSound, 0, 0 / 0)

-- The filter, in the form of Prelude.Kalman's, whatever rounding has done to it. O((k + m)³) a step.
-- >>> covarianceFilter([[4]], stateSpace(1, [[1]], [[1]], [[0]], [[1]], [0]), [[1]]).state.means
-- [[2]]
def covarianceFilter(zs: [T, m], model, P0: [k, k]) ≔
  let P0 ≔ _parts(P0), moments(x, A, P) ≔ { means ≔ x, covariances ≔ symmetricPart(sandwiched(A, P0.finite) + P) },
      kept(tables, t, i, step) ≔
        { states ≔ withRow(tables.states, t + 1, { x ≔ step.x[:k], A ≔ step.A[:k], P ≔ step.P[:k, :k] }),
          errors ≔ put(tables.errors, t, i, step.v · sqrt(select(step.precision > 0, step.precision, 0))) },
      starts ≔ [{ x ≔ model.x0, A ≔ identity(k), P ≔ zeros(k, k) } for t in range(T + 1)],
      { logLikelihood, tables } ≔ _forwards(zs, model, P0, kept, { states ≔ starts, errors ≔ zeros(T, m) }),
      forecast(t) ≔
        let { F, H, Q, R } ≔ modelAt(model, t), { A, P } ≔ _predicted(tables.states[t], F, Q),
            { means, covariances } ≔ moments(H @ (F @ tables.states.x[t]), H @ A, sandwiched(H, P) + R)
        in { means, covariances, standardised ≔ tables.errors[t] }
  in { state ≔ [let { x, A, P } ≔ tables.states[t + 1] in moments(x, A, P) for t in range(T)],
       forecast ≔ [forecast(t) for t in range(T)], logLikelihood }
