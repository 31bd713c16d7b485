-- The Kalman filter and smoother in covariance form. Prelude.Kalman takes its derivatives from here, since a factor has
-- none where a variance is 0, and a covariance has. This form is also far quicker to compile, so a fit takes its
-- likelihood from here too. In return it can lose digits to rounding, and has to say when.
--
--   predict    x⁻ = F·x          P⁻ = F·P·Fᵀ + Q
--   compare    v = z − H·x⁻      S = H·P⁻·Hᵀ + R        K = P⁻·Hᵀ·S⁻¹
--   correct    x = x⁻ + K·v      P = (I − K·H)·P⁻·(I − K·H)ᵀ + K·R·Kᵀ
--
-- A covariance is the record {reach, rest}, which stands for reach·P0·reachᵀ + rest, since a vague P0 would round the
-- rest away. A `start` is {finite, diffuse}: P0 without its ∞s, and a diagonal matrix with 1 for each of them.
open Prelude.Factors
open Prelude.LinearAlgebra
open Prelude.Workings.StateSpace

-- ── Tolerances ──

-- A reach is let go before it underflows, which is slow.
def _leastReach ≔ 1e-120

-- Gains have settled once the variances change by less than this share, and errors have shrunk to that share since.
def _stillness ≔ 1e-6

def _forgotten ≔ 1e-8

-- One operation rounds its terms by this share. The log-likelihood may be that much in doubt for each measurement.
def _lastBit ≔ 2^−53

def _mostDoubt ≔ 1e-11

-- The terms of a forecast may be this many times the largest measurement. A larger mean would cancel.
def _largestTerms ≔ 2^12

-- A diffuse state must show in a measurement by more than this share of what the states once did.
def _faint ≔ 2^−20

-- The two forms agree if their log-likelihoods are within this share, and their moments within that share.
def _sameScore ≔ 1e-8

def _sameMoments ≔ 1e-6

-- ── One step ──
-- Let ξ hold the sensors' noise and then the error in x⁻, so that the errors in z and in x⁻ are M·ξ. Taking out of each
-- its regression on one sensor after another leaves errors D·v that are independent, and the error in x. The next ξ is
-- that last error as it `moves`, plus new noise:
--
--   M = [I  H]   becomes   [ D     D·H  ]        moves = [0]        noise = [R  0]
--       [0  I]             [−K   I − K·H]                [F]                [0  Q]

def _sandwiched(A, P) ≔ A @ P @ transpose(A)

def _symmetric(P) ≔ (P + transpose(P)) / 2

def _blocks(a, b, c, d) ≔
  let sideBySide(left, right) ≔ transpose(concatenate(transpose(left), transpose(right)))
  in concatenate(sideBySide(a, b), sideBySide(c, d))

def _joint(matrices) ≔
  let { F, H, Q, R } ≔ matrices, m ≔ rows(H), k ≔ rows(F)
  in { M ≔ _blocks(identity(m), H, zeros(k, m), identity(k)), moves ≔ concatenate(zeros(m, k), F),
       noise ≔ _symmetric(_blocks(R, zeros(m, k), zeros(k, m), Q)) }

-- A·P·Aᵀ + N.
def _propagated(A, P, N) ≔ { reach ≔ A @ P.reach, rest ≔ _sandwiched(A, P.rest) + N }

def _assembled(start, P) ≔ _sandwiched(P.reach, start.finite) + P.rest

-- What M becomes, and the variances s of D·v, if ξ has the covariance P. A sensor that `isDiffuse` gets the limit of
-- its slopes, and its variance over the start's. One sensor is a number.
def _regressed(M, start, P, seen, isDiffuse) ≔
  let on(M, i, isSeen, isDiffuse) ≔
    let weights ≔ select(isDiffuse, start.diffuse, start.finite),
        covariances ≔ M @ (P.reach @ (weights @ (M[i] @ P.reach)) + (1 − isDiffuse) · (M[i] @ P.rest)),
        s ≔ isSeen · covariances[i] + (1 − isSeen)
    in { M ≔ M − outer(isSeen · (positions(covariances) > i) · covariances / s, M[i]), s },
      each(i, M, s) ≔
        if i ≥ count(s) then { M, s }
        else let next ≔ on(M, i, seen[i], isDiffuse[i]) in each(i + 1, next.M, put(s, i, next.s)) in
  if rank(seen) = 1 then each(0, M, zeroed(seen)) else let { M, s } ≔ on(M, 0, seen, isDiffuse) in { M, s ≔ [s] }

-- All of a step that does not depend on the measured values, from the last P. Applying I − K·H in two halves keeps
-- digits that the matrix itself would lose, where states are hard to tell apart.
def _gains(joint, start, P, seen, isDiffuse) ≔
  let ahead ≔ _propagated(joint.moves, P, joint.noise), { M, s } ≔ _regressed(joint.M, start, ahead, seen, isDiffuse),
      m ≔ count(s), gain ≔ M[:, :m], corrected(A) ≔ A[m:] + gain[m:] @ (joint.M[:m] @ A), reach ≔ corrected(ahead.reach)
  in { ahead, M, gain, precisions ≔ (seen ∧ ¬isDiffuse) / s, logDeterminant ≔ sum(ln(s)),
       P ≔ { reach ≔ select(0 < abs(reach) < _leastReach, 0, reach), rest ≔ corrected(transpose(corrected(ahead.rest))) } }

-- Watches the gains for two things. They `areSettled`, derivatives and all, once the variances of z and x⁻ have kept
-- their `sizes` until the steps have wiped out any error. And rounding acts as further noise, in proportion to the
-- `terms` of P. Its covariance goes through the same steps, and the `doubt` is its share of the sensors' variances.
def _watched(watch, joint, start, gains, isRepeat) ≔
  let { ahead, M, precisions } ≔ gains, m ≔ count(precisions), variances(P) ≔ abs(einsum("ii->i", P)),
      sizes ≔ joint.M² @ (ahead.reach² @ variances(start.finite) + variances(ahead.rest)),
      isStill ≔ isRepeat ∧ all(abs(sizes − watch.sizes) ≤ _stillness · sizes),
      memory ≔ select(isStill, M[m:] @ joint.moves @ watch.memory, identity(rows(watch.memory))),
      added ≔ diagonal(_lastBit · (joint.moves² @ watch.terms + variances(joint.noise))),
      moved ≔ M @ (_sandwiched(joint.moves, watch.rounding) + added)
  in { sizes, memory, areSettled ≔ all(abs(memory) < _forgotten), rounding ≔ moved[m:] @ transpose(M[m:]),
       terms ≔ (variances(ahead.rest) + _lastBit · sizes)[m:] + variances(gains.P.rest),
       doubt ≔ abs(einsum("ij,ij->i", moved, M) + _lastBit² · sizes)[:m] @ abs(precisions) }

-- ── All the steps ──

-- Goes through the measurements, and gives {logLikelihood, doubt, tables}. `kept` enters what it wants of each step in
-- the tables.
def _forwards(zs, model, start, isDiffuse, kept, tables) ≔
  let { k, m } ≔ model, n ≔ m + k, T ≔ rows(zs), seen ≔ ¬isMissing(zs), z ≔ reshape(select(seen, zs, 0), T, m),
      largest ≔ _largestTerms · einmax("tm->m", abs(z)), pattern ≔ reshape(seen + isDiffuse, T, m),
      repeats ≔ (pattern ≠ pattern[max(range(T) − 1, 0)]) @ ones(m) = 0,
      constant ≔ if model.isConstant then _joint(model) else 0,
      run(t, gains, watch, x, deviance, doubt, tables) ≔
        if t ≥ T then { logLikelihood ≔ −(deviance + sum(seen ∧ ¬isDiffuse) · ln(2 · π)) / 2, doubt, tables }
        else
          let { F, H } ≔ modelAt(model, t), ahead ≔ F @ x, forecast ≔ H @ ahead,
              { gains, watch, cancels } ≔
                if (if model.isConstant then repeats[t] ∧ watch.areSettled else 0) then { gains, watch, cancels ≔ 0 }
                else
                  let joint ≔ if model.isConstant then constant else _joint(modelAt(model, t)),
                      gains ≔ _gains(joint, start, gains.P, seen[t], isDiffuse[t])
                  in { gains, watch ≔ _watched(watch, joint, start, gains, repeats[t]),
                       cancels ≔ any(seen[t] · (abs(H) @ abs(ahead)) > largest) },
              moved ≔ gains.gain @ (seen[t] · (z[t] − forecast)), errors ≔ moved[:m], x ≔ ahead − moved[m:]
          in run(t + 1, gains, watch, x, deviance + gains.logDeterminant + errors² @ gains.precisions,
                 doubt + watch.doubt + cancels, kept(tables, t, gains, { x, forecast, errors })),
      none ≔ zeros(k, k)
  in run(0, { ahead ≔ { reach ≔ zeros(n, k), rest ≔ zeros(n, n) }, M ≔ zeros(n, n), gain ≔ zeros(n, m), precisions ≔ zeros(m),
              logDeterminant ≔ 0, P ≔ { reach ≔ identity(k), rest ≔ none } },
         { sizes ≔ zeros(n), memory ≔ none, areSettled ≔ 0, rounding ≔ none, doubt ≔ 0,
           terms ≔ _lastBit · einsum("ii->i", start.finite) }, model.x0, 0, 0, tables)

def _start(P0: [k, k]) ≔ { finite ≔ _symmetric(finitePart(P0)), diffuse ≔ identity(k) · (P0 = ∞) }

-- Any trace of a diffuse state would count, so rounding is given as much room as Prelude.Factors gives it.
def _cleaned(value, terms) ≔ unlessRounding(value, 1024 · terms)

def _seenThrough(unknown, map) ≔ _cleaned(unknown @ map, abs(unknown) @ abs(map))

-- 1 for each measurement whose forecast is diffuse. The rows of `unknown` span the states of which nothing is known
-- yet, and each such measurement eliminates one. In the filter that leaves rounding behind, in proportion to the
-- states' `scales`. A measurement that this could hide gets NaN.
def _diffuseSteps(seen, model, unknown) ≔
  let marks ≔ flatten(seen),
      scan(j, unknown, scales, found) ≔
        if j ≥ count(marks) ∨ all(unknown = 0) then found
        else
          let { F, H } ≔ modelAt(model, floor(j / model.m)), i ≔ fmod(j, model.m),
              { unknown, scales } ≔ if i > 0 then { unknown, scales }
                                    else { unknown ≔ _seenThrough(unknown, transpose(F)),
                                           scales ≔ max(scales, einmax("ij,j->i", abs(F), scales)) },
              shown ≔ marks[j] · _seenThrough(unknown, H[i]), pivot ≔ argmax(abs(shown)), size ≔ abs(shown[pivot])
          in scan(j + 1, _cleaned(unknown − outer(shown / safe(shown[pivot]), unknown[pivot]), abs(unknown)), scales,
                  put(found, j, select(0 < size < _faint · (abs(H[i]) @ scales), 0 / 0, size > 0))),
      found ≔ if any(unknown) then scan(0, unknown, einsum("ii->i", unknown), zeroed(marks)) else zeroed(marks)
  in unflatten(withDerivative(found, _ ↦ 0), seen)

-- The log-likelihood of a vector or a T×m table of measurements, for a model from `stateSpace`; or NaN, if rounding may
-- have spoilt it. O((k + m)³) a step, and O((k + m)²) once the gains have settled.
-- >>> covarianceScore([4, 4], stateSpace(2, [[1]], [[1]], [[0]], [[1 / (4 · π)]], [0]), [[∞]])
-- 0
def covarianceScore(zs, model, P0: [k, k]) ≔
  let start ≔ _start(P0), isDiffuse ≔ _diffuseSteps(¬isMissing(zs), model, start.diffuse),
      nothing(tables, t, gains, means) ≔ tables,
      { logLikelihood, doubt } ≔ _forwards(zs, model, start, isDiffuse, nothing, 0),
      isInRange ≔ abs(logLikelihood) < ∞ ∧ all(start.finite < 1 / _leastReach)
  in logLikelihood + select(isInRange ∧ doubt < _mostDoubt · (size(zs) + 100), 0, 0 / 0)

-- The filter, in the form of Prelude.Kalman's. `isDiffuse` is like the measurements. O((k + m)³) a step.
-- >>> covarianceFilter([4], stateSpace(1, [[1]], [[1]], [[0]], [[1]], [0]), [[1]], [0]).state.means
-- [[2]]
def covarianceFilter(zs, model, P0: [k, k], isDiffuse) ≔
  let T ≔ rows(zs), m ≔ model.m, start ≔ _start(P0),
      kept(steps, t, gains, means) ≔
        let entered(table, row) ≔ put(table, t, row), { ahead, P, precisions } ≔ gains
        in fieldwise(entered, steps, { ahead, P, precisions, means }),
      blank(n) ≔ { reach ≔ zeros(T, n, k), rest ≔ zeros(T, n, n) },
      { logLikelihood, tables } ≔
        _forwards(zs, model, start, isDiffuse, kept,
                  { ahead ≔ blank(m + k), P ≔ blank(k), precisions ≔ zeros(T, m),
                    means ≔ { x ≔ zeros(T, k), forecast ≔ zeros(T, m), errors ≔ zeros(T, m) } }),
      { ahead, P, precisions, means } ≔ tables,
      spreads ≔ [_assembled(start, _propagated(_joint(modelAt(model, t)).M[:m], ahead[t], 0)) for t in range(T)] in
  { state ≔ { means ≔ means.x, covariances ≔ [_assembled(start, each) for each in P] },
    forecast ≔ { means ≔ means.forecast, covariances ≔ spreads,
                 standardised ≔ means.errors · sqrt(select(precisions > 0, precisions, 0)) },
    logLikelihood, P, start }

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
              { M, moves, noise } ≔ _joint({ F ≔ identity(k), Q ≔ zeros(k, k), H ≔ F, R ≔ Q }),
              both ≔ _propagated(moves, P[t], noise),
              left ≔ _regressed(M, start, both, ones(k), zeros(k)).M[k:], J ≔ −left[:, :k]
          in { means ≔ x[t] + J @ (next.means − F @ x[t]),
               covariances ≔ _assembled(start, _propagated(left, both, _sandwiched(J, next.covariances))) }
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
