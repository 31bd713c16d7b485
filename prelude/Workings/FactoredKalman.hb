-- How Prelude.Kalman computes its values: in factors, so that no covariance is ever subtracted from another.
--
-- A step sets its variables side by side, as the columns of one factor: the m measurements zₜ, the k states xₜ and, for
-- the smoother, the k sources of xₜ₋₁'s factor. Making that factor triangular is the whole of the Kalman update:
--
--   sources     their variances                their loadings
--   first m     S, one sensor after another    the gains K
--   next k      P, given zₜ                    the new factor; on the old sources, the smoother's gains J
--   the rest    what zₜ and xₜ leave unknown of the old sources
--
-- The state's mean is a `centre`, plus the loadings times the sources' own means, their `drift`. A mean that has grown
-- with its variance is kept in the drift, and leaves with its source instead of being cancelled.

open Prelude.Factors
open Prelude.LinearAlgebra
open Prelude.Workings.StateSpace

def _factorAt(factor, t) ≔
  if rank(factor.loadings) = 3 then { loadings ≔ factor.loadings[t], weights ≔ factor.weights[t] } else factor

def _part(factor, among) ≔ { loadings ≔ factor.loadings[among][:, among], weights ≔ factor.weights[among] }

-- n×width, with the identity from column `first` on.
def _placed(n, first, width) ≔ [j = first + i for i in range(n), j in range(width)]

-- Whether some variance is so far above the least noise as to need reflections and a drift.
def _isVague(state, Q, R) ≔
  let noises ≔ concatenate(Q.weights, R.weights), limit ≔ 2^32 · minimum(select(noises > 0, noises, ∞))
  in any(noises > limit) ∨ ¬all(0 ≤ state.weights ≤ limit)

-- Whether no new noise reaches some combination of the sensors, so that the model may come to know it in advance.
def _hasExactSensor(model, t) ≔
  let R ≔ _factorAt(model.R, t) in
  if all(R.weights > 0) then 0
  else let Q ≔ factorThrough(_factorAt(model.Q, t), transpose(matrixAt(model.H, t))),
           noise ≔ factorCovariance(Q) + factorCovariance(R)
       in ¬all(einsum("ii->i", cholesky(noise))² > 2^−32 · einsum("ii->i", noise))

-- ── One step ──

-- The factor of the variables, from that of xₜ₋₁, and the matrix [FᵀHᵀ Fᵀ 0] that moves a centre onto them. One more
-- column holds drift / variance, so that its covariance with any new source is that source's drift.
def _joint(model, t, before, drift, kept, isExact) ≔
  let { k, m } ≔ model, v ≔ m + k + kept, width ≔ v + 1, sensors ≔ _placed(m, 0, width),
      shown ≔ transpose(matrixAt(model.H, t)) @ sensors + _placed(k, m, width),
      moved ≔ loadingsThrough(transpose(matrixAt(model.F, t)), shown),
      Q ≔ factorThrough(_factorAt(model.Q, t), shown), R ≔ _factorAt(model.R, t),
      earlier ≔ _placed(k, m + k, width) · (kept > 0)
                + outer(select(before.weights > 0, drift / before.weights, 0), range(width) = v) in
  { loadings ≔ concatenate(factorThrough(before, moved, isExact).loadings + earlier,
                           concatenate(Q.loadings, R.loadings @ sensors)),
    weights ≔ concatenate(before.weights, concatenate(Q.weights, R.weights)), moved ≔ moved[:, :v] }

-- All of a step that does not depend on the measured values. A diffuse measurement has the precision 0, and leaves out
-- the ln 2πκ of its variance.
def _gains(model, t, seen, before, drift, kept, isVague) ≔
  let { k, m } ≔ model, v ≔ m + k + kept, R ≔ _factorAt(model.R, t), isExact ≔ _hasExactSensor(model, t),
      joint ≔ _joint(model, t, before, drift, kept, isExact),
      present ≔ 1 − (¬seen) @ _placed(m, 0, v + 1),
      factor ≔ triangularFactor(einsum("sv,v->sv", joint.loadings, present), joint.weights, v, isVague, isExact),
      S ≔ select(seen, factor.weights[:m], 1) in
  require sum(abs(factor.weights)) < ∞
    else "the state's variance overflows at step {t}: F makes it grow without limit" in
  require sum(0 ≤ S ≤ 1e-13 · seen · (R.weights @ R.loadings²)) = 0
    else "the innovation covariance is singular at step {t}: a measurement there has no variance; give it some in R" in
  { slopes ≔ factor.loadings[:, :v], drift ≔ factor.weights · factor.loadings[:, v], moved ≔ joint.moved,
    precisions ≔ max(1 / S, 0), constant ≔ sum(seen · ln(select(S < 0, −S, 2 · π · S))),
    forecast ≔ { loadings ≔ joint.loadings[:, :m], weights ≔ joint.weights },
    after ≔ _part(factor, m + range(k)), link ≔ _part(factor, m + range(k + kept)) }

-- x + K·(z − H·x) for all the variables, one sensor after another. Subtracting first keeps z beside a huge x.
def _corrected(centres, slopes, z) ≔
  let each(i, centres, errors) ≔
    if i ≥ count(z) then { centres, errors }
    else
      let expected ≔ select(isMissing(z[i]), 0, centres[i]), found ≔ select(isMissing(z[i]), 0, z[i]) in
      each(i + 1, unlessRounding(centres − expected · slopes[i], abs(centres)) + found · slopes[i],
           put(errors, i, found − expected))
  in each(0, centres, zeroed(z))

-- ── Forwards ──

-- Uses the gains of one step from there on, up to `stop` or a change in which sensors are seen. `once` holds what the
-- old drift adds in the first of these steps, and `drift` is the new one. `shifts` takes what each measurement says of
-- the sources of the state before it.
def _follow(zs, gains, seen, stop, once, drift, pass) ≔
  let t ≔ pass.t, m ≔ columns(zs), k ≔ count(drift), expected ≔ pass.centre @ gains.moved + once.centres,
      { centres, errors } ≔ _corrected(expected, gains.slopes, zs[t]), errors ≔ errors − once.errors,
      centre ≔ centres[m + range(k)], shift ≔ centres[m + k + range(columns(pass.shifts))],
      next ≔ { t ≔ t + 1, centre, deviance ≔ pass.deviance + gains.constant + errors² @ gains.precisions,
               centres ≔ put(pass.centres, t, centre), shifts ≔ put(pass.shifts, t, shift),
               means ≔ put(pass.means, t, centre + drift @ gains.after.loadings),
               covariances ≔ put(pass.covariances, t, factorCovariance(gains.after)),
               forecasts ≔ put(pass.forecasts, t, expected[:m] + once.forecast),
               spreads ≔ put(pass.spreads, t, factorCovariance(gains.forecast)),
               standardised ≔ put(pass.standardised, t,
                                  select(seen ∧ gains.precisions > 0, errors · sqrt(gains.precisions), 0 / 0)) } in
  if t + 1 ≥ stop then next
  else if sum(isMissing(zs[t + 1]) = seen) > 0 then next
  else
    let spent ≔ { centres ≔ zeroed(expected), errors ≔ zeros(m), forecast ≔ zeros(m) }
    in _follow(zs, gains, seen, stop, spent, drift, next)

-- A step of a constant model that leaves the factor as it was will do so again, so its gains serve a whole run of
-- steps. The drift joins the centre then, and whenever nothing is vague. `runs` keeps each run's first step, and the
-- factor of xₜ and the old sources.
def _forwards(zs: [T, m], model, P0: [k, k], kept) ≔
  let model ≔ { model with Q ≔ covarianceFactor(model.Q), R ≔ covarianceFactor(model.R) },
      run(factor, drift, pass, runs) ≔
        if pass.t ≥ T then { factor, drift, pass, runs }
        else
          let t ≔ pass.t, seen ≔ ¬isMissing(zs[t]),
              isVague ≔ _isVague(factor, _factorAt(model.Q, t), _factorAt(model.R, t)),
              { centre, moved } ≔ if isVague then recentred(factor, pass.centre)
                                  else { centre ≔ pass.centre, moved ≔ zeros(k) },
              gains ≔ _gains(model, t, seen, factor, drift + moved, kept, isVague),
              isSteady ≔ if model.isConstant then isSameFactor(factor, gains.after) else 0,
              joining ≔ select(positions(gains.drift) ≥ select(isVague ∧ ¬isSteady, m + k, m), gains.drift, 0),
              staying ≔ (gains.drift − joining)[m + range(k)],
              once ≔ { centres ≔ joining @ gains.slopes − concatenate(zeros(m + k), moved[:kept]),
                       errors ≔ gains.drift[:m], forecast ≔ (drift + moved) @ gains.forecast.loadings[:k] } in
          run(gains.after, staying,
              _follow(zs, gains, seen, if isSteady then T else t + 1, once, staying, { pass with centre ≔ centre }),
              { count ≔ runs.count + 1, firsts ≔ put(runs.firsts, runs.count, t),
                loadings ≔ put(runs.loadings, runs.count, gains.link.loadings),
                weights ≔ put(runs.weights, runs.count, gains.link.weights) }),
      ahead ≔ run(diffuseFactor(P0), zeros(k),
                  { t ≔ 0, centre ≔ model.x0, deviance ≔ 0, centres ≔ zeros(T, k), shifts ≔ zeros(T, kept),
                    means ≔ zeros(T, k), covariances ≔ zeros(T, k, k), forecasts ≔ zeros(T, m),
                    spreads ≔ zeros(T, m, m), standardised ≔ zeros(T, m) },
                  { count ≔ 0, firsts ≔ zeros(T), loadings ≔ zeros(T, k + kept, k + kept),
                    weights ≔ zeros(T, k + kept) }) in
  require sum(abs(ahead.pass.centre) + abs(ahead.drift)) < ∞
    else "the state's mean overflows: F makes it grow without limit" in
  ahead

def _results(pass) ≔
  { state ≔ { means ≔ pass.means, covariances ≔ pass.covariances },
    forecast ≔ { means ≔ pass.forecasts, covariances ≔ pass.spreads, standardised ≔ pass.standardised },
    logLikelihood ≔ 0 − pass.deviance / 2 }

-- The filter, for a model from `stateSpace`: {state, forecast, logLikelihood}. The first two hold `means` and
-- `covariances`: of the state after each measurement, and of the measurement beforehand. The forecast also has the
-- `standardised` errors. O((k + m)³) a step, and O((k + m)²) once the gains have settled.
-- >>> factoredFilter([[4]], stateSpace(1, [[1]], [[1]], [[0]], [[1]], [0]), [[1]]).state.means
-- [[2]]
def factoredFilter(zs, model, P0) ≔ _results(_forwards(zs, model, P0, 0).pass)

-- ── Backwards ──
-- The smoother estimates the sources of each filtered factor, not the state itself. Each step's sources are a rotation
-- of the next one's, so it inverts nothing, and errors never grow, as they can in the Rauch–Tung–Striebel form.

-- What `factoredFilter` gives, but with the state given all the measurements. Two to three times its work, and
-- O(T·(k² + m)) memory.
-- >>> factoredSmoother([[4], [5]], stateSpace(2, [[1]], [[1]], [[0]], [[1]], [0]), [[1]]).state.means
-- [[3], [3]]
def factoredSmoother(zs: [T, m], model, P0: [k, k]) ≔
  let ahead ≔ _forwards(zs, model, P0, k), { runs, pass } ≔ ahead,
      -- `factor` is that of step t's sources, given all the measurements. Once it repeats, it serves the whole run.
      smooth(run, factor, back) ≔
        if back.t < 0 then back
        else
          let first ≔ runs.firsts[run], link ≔ _factorAt(runs, run), own ≔ _part(link, k + range(k)),
              onState ≔ link.loadings[:k, :k], onEarlier ≔ link.loadings[:k][:, k + range(k)],
              covariance ≔ factorCovariance(factorThrough(factor, onState)),
              earlier ≔ triangularFactor(concatenate(factorThrough(factor, onEarlier).loadings, own.loadings),
                                         concatenate(factor.weights, own.weights)),
              until ≔ if back.t = first then first else if isSameFactor(factor, earlier) then first else back.t,
              retrace(t, sources, means, covariances) ≔
                if t < until then { t, sources, means, covariances }
                else retrace(t − 1, pass.shifts[t] + sources @ onEarlier, put(means, t, means[t] + sources @ onState),
                             put(covariances, t, covariance)) in
          smooth(run − (until = first), earlier, retrace(back.t, back.sources, back.means, back.covariances)),
      { means, covariances } ≔ smooth(runs.count − 1, { loadings ≔ identity(k), weights ≔ ahead.factor.weights },
                                      { t ≔ T − 1, sources ≔ ahead.drift, means ≔ pass.centres,
                                        covariances ≔ zeros(T, k, k) })
  in { _results(pass) with state ≔ { means, covariances } }

-- A matrix holds each variance to 2⁻⁵² of itself. This refuses a P in which a state is a combination of the others to
-- nearly that, if a sensor sees the state with less noise: what was known of the combination has been rounded away.
-- O((k + m)³).
-- >>> checkHeld([[1]], [[1]], [[1]], [[1]], [[1e16]])
-- 1
def checkHeld(F, H, Q, R, P) ≔
  let variances ≔ einsum("ii->i", P), isLost ≔ 0 ≤ diffuseFactor(P).weights < 2^−40 · variances,
      rounding ≔ (H @ F)² @ select(isLost, 2^−52 · variances, 0), noise ≔ einsum("ii->i", H @ Q @ transpose(H) + R) in
  require sum(0 < noise < 1e4 · rounding) = 0
    else "P is too vague for a matrix to hold what is known beside it; run kalmanFilter over the steps that made it so"
  in 1
