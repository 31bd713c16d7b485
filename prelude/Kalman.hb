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
open Prelude.Workings.Agreement
open Prelude.Workings.CovarianceFilter
open Prelude.Workings.CovarianceSmoother
open Prelude.Workings.LocalLevel
open Prelude.Workings.StateSpace

-- ── The method ──
-- A covariance is held as a factor, P = Lᵀ·diag(w)·L, as in Prelude.Factors: independent sources with the variances w
-- and the loadings L. So none is ever subtracted from another. A step sets the measurement and the new state side by
-- side, as sums of the old sources and the new noise, and makes that factor triangular:
--
--                      zₜ         xₜ                         zₜ   xₜ
--   old sources    [ L·Fᵀ·Hᵀ    L·Fᵀ ]               S    [  U    Kᵀ ]
--   those of Q     [ L_Q·Hᵀ     L_Q  ]    becomes    w′   [  0    L′ ]
--   those of R     [ L_R        0    ]
--
-- That is the whole update. S holds the variance of each sensor given those before it, and K their gains; the mean
-- becomes F·x + K·(z − H·F·x), one sensor after another; and the covariance is L′ᵀ·diag(w′)·L′. For the smoother, the
-- old sources are `kept` as further columns, so that the same factor tells what the step has learnt about them.
--
-- The mean is a `centre`, plus the loadings times the sources' own means, their `drift`. A mean that has grown with its
-- variance is kept in the drift, and leaves with its source instead of being cancelled.

-- A variance is vague if it is this many times the least noise.
def _vague ≔ 2^32

-- A sensor is known in advance if the others leave less than this share of its noise.
def _leastShare ≔ 1e-13

def _factorAt(factor, t) ≔
  if rank(factor.loadings) = 3 then { loadings ≔ factor.loadings[t], weights ≔ factor.weights[t] } else factor

def _part(factor, among) ≔ { loadings ≔ factor.loadings[among][:, among], weights ≔ factor.weights[among] }

-- n×width, with the identity from column `first` on.
def _placed(n, first, width) ≔ [j = first + i for i in range(n), j in range(width)]

-- Whether some variance is so far above the least noise as to need reflections and a drift.
def _isVague(state, Q, R) ≔
  let noises ≔ concatenate(Q.weights, R.weights), limit ≔ _vague · minimum(select(noises > 0, noises, ∞))
  in any(noises > limit) ∨ ¬all(0 ≤ state.weights ≤ limit)

-- Whether no new noise reaches some combination of the sensors, so that the model may come to know it in advance.
def _hasExactSensor(model, t) ≔
  let R ≔ _factorAt(model.R, t) in
  if all(R.weights > 0) then 0
  else let Q ≔ factorThrough(_factorAt(model.Q, t), transpose(matrixAt(model.H, t))),
           noise ≔ factorCovariance(Q) + factorCovariance(R)
       in ¬all(einsum("ii->i", cholesky(noise))² · _vague > einsum("ii->i", noise))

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
  require sum(0 ≤ S ≤ _leastShare · seen · (R.weights @ R.loadings²)) = 0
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

-- The moments of the state after each measurement, and those of the measurement beforehand.
def _results(pass) ≔
  { state ≔ { means ≔ pass.means, covariances ≔ pass.covariances },
    forecast ≔ { means ≔ pass.forecasts, covariances ≔ pass.spreads, standardised ≔ pass.standardised },
    logLikelihood ≔ 0 − pass.deviance / 2 }

def _filter(zs, model, P0) ≔ _results(_forwards(zs, model, P0, 0).pass)

-- ── Backwards ──
-- The smoother estimates the sources of each filtered factor, not the state itself. Each step's sources are a rotation
-- of the next one's, so it inverts nothing, and errors never grow, as they can in the Rauch–Tung–Striebel form.

def _smoother(zs: [T, m], model, P0: [k, k]) ≔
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

-- The same way back, but each step's own sources are drawn, where the smoother leaves them at their mean.
def _drawnStates(zs: [T, m], model, P0: [k, k], seed) ≔
  let ahead ≔ _forwards(zs, model, P0, k), { runs, pass } ≔ ahead,
      drawn(weights, t) ≔
        require all(weights ≥ 0)
          else "a diffuse state is still unknown at step {t}, so it cannot be drawn; give it a variance in P0" in
        sqrt(2 · weights) · erfcInverse(2 · uniform(seed, k · t + range(k))),
      retrace(t, run, sources, states) ≔
        let link ≔ _factorAt(runs, run), own ≔ _part(link, k + range(k)), moved ≔ sources @ link.loadings[:k],
            states ≔ put(states, t, states[t] + moved[:k]) in
        if t = 0 then states
        else retrace(t − 1, run − (t = runs.firsts[run]),
                     pass.shifts[t] + moved[k + range(k)] + drawn(own.weights, t − 1) @ own.loadings, states)
  in if T = 0 then pass.centres
     else retrace(T − 1, runs.count − 1, ahead.drift + drawn(ahead.factor.weights, T − 1), pass.centres)

-- ── What to call ──

def _model(zs, F, H, Q, R, x0) ≔ stateSpace(rows(zs), F, H, Q, R, x0, isVector ≔ rank(zs) = 1)

-- The values of a `pass`, with the derivatives of its twin in covariance form.
def _run(pass, twin, zs, F, H, Q, R, x0, P0) ≔
  let model ≔ _model(zs, F, H, Q, R, x0), table ≔ measurementTable(zs, H)
  in withDerivative(pass(table, model, P0), y ↦ trustedChange(y, twin(table, model, P0)))

def _smootherTwin(zs, model, P0) ≔
  { covarianceFilter(zs, model, P0) with state ≔ covarianceSmoother(zs, model, P0).state }

def _checkNoises(Q, R, P0) ≔ require checkCovariance(Q) ∧ checkCovariance(R) ∧ checkDiffuse(P0) in 1

-- A fit needs only the likelihood, which is NaN here if the covariance form has lost digits.
def _score(zs, F, H, Q, R, x0, P0: [k, k]) ≔
  -- The table is made only for its checks.
  let model ≔ _model(zs, F, H, Q, R, x0), table ≔ measurementTable(zs, H) in
  require _checkNoises(Q, R, P0) in { means ≔ {}, covariances ≔ {}, logLikelihood ≔ covarianceScore(zs, model, P0) }

-- Gains take about this many steps to settle, for each state.
def _settling ≔ 100

-- The covariance form's step is several times quicker, but only the factored form gains from gains that have settled.
def _quickestSmoother(zs: [T, m], model, P0: [k, k]) ≔
  let wanted(found) ≔ { state ≔ found.state, logLikelihood ≔ found.logLikelihood },
      gaps ≔ isMissing(zs), runs ≔ 1 + sum((gaps ≠ gaps[max(range(T) − 1, 0)]) @ ones(m) > 0),
      quick() ≔ require ¬model.isConstant ∨ T < _settling · k · runs in
                let found ≔ covarianceSmoother(zs, model, P0) in require found.isSound in found
  in require _checkNoises(model.Q, model.R, P0) in orElse(wanted(quick()), wanted(_smoother(zs, model, P0)))

-- The state at each step, given the measurements up to it: {means, covariances, logLikelihood}, T×k, T×k×k and a
-- scalar. O((k + m)³) a step, and O((k + m)²) once the covariance of a constant model has settled.
-- >>> kalmanFilter([1, 2, 6], [[1]], [[1]], [[0]], [[1]], [0], [[∞]]).means
-- [[1], [1.5], [3]]
fn kalmanFilter(zs, F, H, Q, R, x0: [k], P0: [k, k]) ↦
  shortcut(_score(zs, F, H, Q, R, x0, P0),
           let { state, logLikelihood } ≔ _run(_filter, covarianceFilter, zs, F, H, Q, R, x0, P0)
           in { means ≔ state.means, covariances ≔ state.covariances, logLikelihood })

-- The state at each step, given all the measurements: {means, covariances, logLikelihood}, T×k, T×k×k and a scalar.
-- Up to three times the filter's work, and O(T·(k² + m)) memory.
-- >>> kalmanSmooth([1, 2, 6], [[1]], [[1]], [[0]], [[1]], [0], [[∞]]).means
-- [[3], [3], [3]]
fn kalmanSmooth(zs, F, H, Q, R, x0: [k], P0: [k, k]) ↦
  let { state, logLikelihood } ≔ _run(_quickestSmoother, _smootherTwin, zs, F, H, Q, R, x0, P0)
  in { means ≔ state.means, covariances ≔ state.covariances, logLikelihood }

-- One draw of all the states, T×k, from their joint distribution given all the measurements. A `seed` always gives the
-- same draw. A diffuse state must be determined by the measurements. It costs what the smoother does.
-- >>> kalmanDraw([1, 2], [[1]], [[1]], [[1]], [[0]], [0], [[∞]], seed ≔ 7)
-- [[1], [2]]
fn kalmanDraw(zs, F, H, Q, R, x0: [k], P0: [k, k], seed: [] ≔ 0) ↦
  require abs(seed) < ∞ else "seed must be a finite number" in
  _drawnStates(measurementTable(zs, H), stateSpace(rows(zs), F, H, Q, R, x0), P0, seed)

-- Each measurement less its forecast from the earlier steps: {errors, covariances, standardised}, T×m, T×m×m and T×m.
-- The standardised errors are independent, each sensor's given those before it. They are NaN at a gap, and while the
-- forecast is still diffuse. It costs what the filter does.
-- >>> kalmanInnovations([1, 3], [[1]], [[1]], [[2]], [[1]], [0], [[∞]]).standardised[1]
-- [1]
fn kalmanInnovations(zs, F, H, Q, R, x0: [k], P0: [k, k]) ↦
  let { means, covariances, standardised } ≔ _run(_filter, covarianceFilter, zs, F, H, Q, R, x0, P0).forecast
  in { errors ≔ measurementTable(zs, H) − means, covariances, standardised }

-- What `kalmanSmooth` and `kalmanInnovations` give for checking a model, in one pass: {state, standardised,
-- logLikelihood}, where `state` has the smoothed {means, covariances}. It costs what the smoother does.
-- >>> kalmanDiagnostics([1, 3], [[1]], [[1]], [[2]], [[1]], [0], [[∞]]).standardised[1]
-- [1]
def kalmanDiagnostics(zs, F, H, Q, R, x0: [k], P0: [k, k]) ≔
  let { state, forecast, logLikelihood } ≔ _run(_smoother, _smootherTwin, zs, F, H, Q, R, x0, P0)
  in { state, standardised ≔ forecast.standardised, logLikelihood }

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
  require checkSteps(steps) in
  let unseen ≔ zeros(steps, stateSpace(steps, F, H, Q, R, x).m) + 0 / 0,
      { means, covariances } ≔ _run(_filter, covarianceFilter, unseen, F, H, Q, R, x, P).forecast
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
