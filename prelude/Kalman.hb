-- The Kalman filter and smoother, for k states x and m sensors z:
--
--   xₜ = F·xₜ₋₁ + noise of covariance Q        zₜ = H·xₜ + noise of covariance R
--
-- `zs` is T×m, or a vector for one sensor, with NaN for each measurement that is missing. `F` and `Q` are k×k, `H` is
-- m×k and `R` is m×m; each may have a leading time axis, whose entry t serves step t. `x0` and `P0` are the mean and
-- covariance of the state before the first step. Q, R and P0 may be singular, and ∞ on P0's diagonal is a diffuse start.
--
-- Covariances are carried as the factors of Prelude.Factors, so none is ever subtracted from another.

open Prelude.Checks
open Prelude.Factors
open Prelude.Optimize

-- ── The model ──

def _at(matrix, t) ≔ if rank(matrix) = 3 then matrix[t] else matrix

def _factorAt(factor, t) ≔
  if rank(factor.loadings) = 3 then { loadings ≔ factor.loadings[t], weights ≔ factor.weights[t] } else factor

def _shapeOfOne(matrix) ≔ if rank(matrix) = 3 then zeros(size(matrix, 1), size(matrix, 2)) else matrix

def _eachStep(x0: [k], F: [k, k], Q: [k, k], H: [m, k], R: [m, m]) ≔
  require k > 0 ∧ m > 0 else "the model needs at least one state and one sensor, but H is {m}×{k}" in m

def _length(matrix, steps) ≔ if rank(matrix) = 3 then rows(matrix) else steps

def _model(steps, F, H, Q, R, x0) ≔
  let m ≔ _eachStep(x0, _shapeOfOne(F), _shapeOfOne(Q), _shapeOfOne(H), _shapeOfOne(R)),
      f ≔ _length(F, steps), h ≔ _length(H, steps), q ≔ _length(Q, steps), r ≔ _length(R, steps) in
  require f = steps else "F needs a matrix for each of the {steps} steps along its first axis, but has {f}" in
  require h = steps else "H needs a matrix for each of the {steps} steps along its first axis, but has {h}" in
  require q = steps else "Q needs a matrix for each of the {steps} steps along its first axis, but has {q}" in
  require r = steps else "R needs a matrix for each of the {steps} steps along its first axis, but has {r}" in
  let _ ≔ checkFinite(F) ∧ checkFinite(H) ∧ checkFinite(x0) in
  { F ≔ F, H ≔ H, Q ≔ covarianceFactor(Q), R ≔ covarianceFactor(R), k ≔ count(x0), m ≔ m,
    isConstant ≔ rank(F) = 2 ∧ rank(H) = 2 ∧ rank(Q) = 2 ∧ rank(R) = 2 }

def _checkMeasured(zs) ≔
  require abs(zs) ≠ ∞ else "a measurement cannot be infinite; write NaN for one that is missing" in 1

def _measurement(z: [m], H: [m, k]) ≔ z

def _measurements(zs: [T, m], H: [m, k]) ≔ zs

def _table(zs, H) ≔
  let _ ≔ _checkMeasured(zs) in _measurements(if rank(zs) = 1 then reshape(zs, count(zs), 1) else zs, _shapeOfOne(H))

-- ── One step ──
-- Its variables stand side by side: zₜ, then xₜ, then for the smoother the `kept` sources of xₜ₋₁'s factor.

-- n×width, with the identity from column `first` on.
def _placed(n, first, width) ≔ einmaxplus("i,j->ij", first + range(n), −range(width)) = 0

def _part(factor, among) ≔ { loadings ≔ factor.loadings[among][:, among], weights ≔ factor.weights[among] }

-- The factor of the variables, from that of xₜ₋₁. Their means are xₜ₋₁ times `moved`, which is [FᵀHᵀ Fᵀ 0].
def _predict(model, t, before, drift, kept) ≔
  let k ≔ model.k, m ≔ model.m, width ≔ m + k + kept + 1, Q ≔ _factorAt(model.Q, t), R ≔ _factorAt(model.R, t),
      sensors ≔ _placed(m, 0, width),
      shown ≔ einsum("mk,mv->kv", _at(model.H, t), sensors) + _placed(k, m, width),
      moved ≔ factorThrough({ loadings ≔ einsum("ij->ji", _at(model.F, t)), weights ≔ zeros(k) }, shown).loadings,
      earlier ≔ _placed(k, m + k, width) · (kept > 0)
                + einsum("s,v->sv", select(before.weights > 0, drift / before.weights, 0), range(width) = width − 1),
      noises ≔ concatenate(factorThrough(Q, shown).loadings, einsum("sm,mv->sv", R.loadings, sensors)) in
  { loadings ≔ concatenate(factorThrough(before, moved).loadings + earlier, noises),
    weights ≔ concatenate(before.weights, concatenate(Q.weights, R.weights)), moved ≔ moved }

-- All of a step that does not depend on the measured values. In the triangular factor, the first m sources are the
-- innovations, whose loadings are the Kalman gains. The next k are what those leave unknown of the state.
def _gains(model, t, seen, before, drift, kept) ≔
  let ahead ≔ _predict(model, t, before, drift, kept), k ≔ model.k, m ≔ model.m,
      present ≔ 1 − einsum("m,mv->v", ¬seen, _placed(m, 0, m + k + kept + 1)),
      joint ≔ triangularFactor(einsum("sv,v->sv", ahead.loadings, present), ahead.weights, m + k + kept),
      variances ≔ select(seen, joint.weights[range(m)], 1), R ≔ _factorAt(model.R, t) in
  require sum(abs(joint.weights)) < ∞ else "the state's variance overflows at step {t}: F makes it grow without limit" in
  require sum(0 ≤ variances ≤ 1e-13 · seen · einsum("s,sm->m", R.weights, R.loadings²)) = 0
    else "the innovation covariance is singular at step {t}: a measurement there has no variance; give it some in R" in
  { slopes ≔ joint.loadings[:, range(m + k + kept)], moved ≔ ahead.moved[:, range(m + k + kept)],
    drift ≔ joint.weights · joint.loadings[:, m + k + kept],
    precisions ≔ max(1 / variances, 0),
    constant ≔ sum(seen · ln(select(variances < 0, −variances, 2 · π · variances))),
    forecast ≔ { loadings ≔ ahead.loadings[:, range(m)], weights ≔ ahead.weights },
    after ≔ _part(joint, m + range(k)), link ≔ _part(joint, m + range(k + kept)) }

-- Moves the centres of all the variables by each sensor in turn. The deviance is −2 ln p(z).
def _correct(gains, z, drift, i, centres, innovations) ≔
  if i ≥ count(z) then { centres ≔ centres, innovations ≔ innovations }
  else
    let seen ≔ ¬isMissing(z[i]), expected ≔ select(seen, centres[i], 0), found ≔ select(seen, z[i], 0) in
    _correct(gains, z, drift, i + 1,
             unlessRounding(centres − expected · gains.slopes[i], abs(centres)) + found · gains.slopes[i],
             put(innovations, i, found − expected − drift[i]))

-- ── Forwards ──

-- Uses the gains of one step from there on, up to `stop` or a change in which sensors are seen. `shifts` takes what
-- each measurement says of the sources of the state before it.
def _follow(zs, model, gains, seen, stop, first, pass) ≔
  let t ≔ pass.t, m ≔ model.m, k ≔ model.k, kept ≔ m + k + range(columns(pass.shifts)),
      centres ≔ einsum("k,kv->v", pass.centre, gains.moved) + first.centres,
      step ≔ _correct(gains, zs[t], first.drift, 0, centres, zeros(m)), centre ≔ step.centres[m + range(k)],
      next ≔ { t ≔ t + 1, centre ≔ centre, drift ≔ pass.drift,
               deviance ≔ pass.deviance + gains.constant + sum(step.innovations² · gains.precisions),
               centres ≔ put(pass.centres, t, centre),
               means ≔ put(pass.means, t, centre + einsum("s,sk->k", pass.drift, gains.after.loadings)),
               covariances ≔ put(pass.covariances, t, factorCovariance(gains.after)),
               forecasts ≔ put(pass.forecasts, t, centres[range(m)] + first.forecast),
               spreads ≔ put(pass.spreads, t, factorCovariance(gains.forecast)),
               standardised ≔ put(pass.standardised, t, select(seen ∧ gains.precisions > 0,
                                                               step.innovations · sqrt(gains.precisions), 0 / 0)),
               shifts ≔ put(pass.shifts, t, step.centres[kept]) } in
  if t + 1 ≥ stop then next
  else if sum(isMissing(zs[t + 1]) = seen) > 0 then next
  else _follow(zs, model, gains, seen, stop, { centres ≔ zeroed(centres), drift ≔ zeros(m), forecast ≔ zeros(m) }, next)

-- A step of a constant model that leaves the factor as it was will do so again, so its gains serve a whole run of
-- steps. `runs` keeps each run's first step, and its link: the factor of xₜ and of xₜ₋₁'s sources.
def _filter(zs, model, factor, pass, runs) ≔
  if pass.t ≥ rows(zs) then { factor ≔ factor, pass ≔ pass, runs ≔ runs }
  else
    let t ≔ pass.t, seen ≔ ¬isMissing(zs[t]), m ≔ model.m, k ≔ model.k, kept ≔ columns(pass.shifts),
        mean ≔ recentred(factor, pass.centre), drift ≔ pass.drift + mean.moved,
        gains ≔ _gains(model, t, seen, factor, drift, kept),
        isSteady ≔ if model.isConstant then isSameFactor(factor, gains.after) else 0,
        settled ≔ select(range(m + k + kept) ≥ m + k · (1 − isSteady), gains.drift, 0),
        first ≔ { centres ≔ einsum("s,sv->v", settled, gains.slopes) − concatenate(zeros(m + k), mean.moved[range(kept)]),
                  drift ≔ gains.drift[range(m)], forecast ≔ einsum("s,sm->m", drift, gains.forecast.loadings[range(k)]) },
        pass ≔ { t ≔ t, centre ≔ mean.centre, drift ≔ (gains.drift − settled)[m + range(k)], deviance ≔ pass.deviance,
                 centres ≔ pass.centres, means ≔ pass.means, covariances ≔ pass.covariances, forecasts ≔ pass.forecasts,
                 spreads ≔ pass.spreads, standardised ≔ pass.standardised, shifts ≔ pass.shifts } in
    _filter(zs, model, gains.after, _follow(zs, model, gains, seen, if isSteady then rows(zs) else t + 1, first, pass),
            { count ≔ runs.count + 1, firsts ≔ put(runs.firsts, runs.count, t),
              loadings ≔ put(runs.loadings, runs.count, gains.link.loadings),
              weights ≔ put(runs.weights, runs.count, gains.link.weights) })

def _forwards(zs, F, H, Q, R, x0, P0, kept) ≔
  let model ≔ _model(rows(zs), F, H, Q, R, x0), T ≔ rows(zs), k ≔ model.k, m ≔ model.m,
      result ≔ _filter(_table(zs, H), model, diffuseFactor(P0),
                       { t ≔ 0, centre ≔ x0, drift ≔ zeros(k), deviance ≔ 0, centres ≔ zeros(T, k), means ≔ zeros(T, k),
                         covariances ≔ zeros(T, k, k), forecasts ≔ zeros(T, m), spreads ≔ zeros(T, m, m),
                         standardised ≔ zeros(T, m), shifts ≔ zeros(T, kept) },
                       { count ≔ 0, firsts ≔ zeros(T), loadings ≔ zeros(T, k + kept, k + kept),
                         weights ≔ zeros(T, k + kept) }) in
  require sum(abs(result.pass.centre) + abs(result.pass.drift)) < ∞
    else "the state's mean overflows: F makes it grow without limit" in
  result

-- The state at each step, given the measurements up to it: {means, covariances, logLikelihood}, T×k, T×k×k and a
-- scalar. O((k + m)³) a step, and O((k + m)²) once the covariance of a constant model has settled.
-- >>> kalmanFilter([1, 2, 6], [[1]], [[1]], [[0]], [[1]], [0], [[∞]]).means
-- [[1], [1.5], [3]]
fn kalmanFilter(zs, F, H, Q, R, x0: [k], P0: [k, k]) ↦
  let pass ≔ _forwards(zs, F, H, Q, R, x0, P0, 0).pass
  in { means ≔ pass.means, covariances ≔ pass.covariances, logLikelihood ≔ 0 − pass.deviance / 2 }

-- A matrix holds each variance to 2⁻⁵² of itself. Where a state is a combination of the others to nearly that, and the
-- noise on a sensor that sees it is no larger, whatever was known of that combination has been rounded away.
def _checkHeld(F, H, Q, R, P) ≔
  let variances ≔ einsum("ii->i", P), isLost ≔ 0 ≤ diffuseFactor(P).weights < 2^−40 · variances,
      rounding ≔ einsum("mk,k->m", einsum("mj,jk->mk", H, F)², select(isLost, 2^−52 · variances, 0)),
      noise ≔ einsum("mi,ij,mj->m", H, Q, H) + einsum("mm->m", R) in
  require sum(0 < noise < 1e4 · rounding) = 0
    else "P is too vague for a matrix to hold what is known beside it; run kalmanFilter over the steps that made it so" in
  1

-- One step of the filter, for streams: from the state's mean x and covariance P, predict, then see z, a vector of m
-- or a scalar. It gives {mean, covariance, logLikelihood}, the last for this step alone. O((k + m)³).
-- >>> kalmanStep(2, [[1]], [[1]], [[0]], [[1]], [0], [[1]]).mean
-- [1]
fn kalmanStep(z, F: [k, k], H: [m, k], Q: [k, k], R: [m, m], x: [k], P: [k, k]) ↦
  let z ≔ _measurement(if rank(z) = 0 then [z] else z, H), _ ≔ _checkMeasured(z),
      pass ≔ _forwards([z], F, H, Q, R, x, P, 0).pass, _ ≔ _checkHeld(F, H, Q, R, P)
  in { mean ≔ pass.means[0], covariance ≔ pass.covariances[0], logLikelihood ≔ 0 − pass.deviance / 2 }

-- Each measurement less its forecast from the earlier steps: {errors, covariances, standardised}, T×m, T×m×m and T×m.
-- The standardised errors are independent, each sensor's given those before it. They are NaN at a gap, and while the
-- forecast is still diffuse. It costs what the filter does.
-- >>> kalmanInnovations([1, 3], [[1]], [[1]], [[2]], [[1]], [0], [[∞]]).standardised[1]
-- [1]
fn kalmanInnovations(zs, F, H, Q, R, x0: [k], P0: [k, k]) ↦
  let pass ≔ _forwards(zs, F, H, Q, R, x0, P0, 0).pass
  in { errors ≔ _table(zs, H) − pass.forecasts, covariances ≔ pass.spreads, standardised ≔ pass.standardised }

-- The coming measurements, from the state's present mean x and covariance P: {means, covariances}, steps×m and
-- steps×m×m. The covariances include R. A time axis runs over the coming steps. O((k + m)³) a step.
-- >>> kalmanForecast(2, [[1]], [[1]], [[1]], [[1]], [3], [[1]]).covariances
-- [[[3]], [[4]]]
fn kalmanForecast(steps: [], F, H, Q, R, x: [k], P: [k, k]) ↦
  require 0 ≤ steps = floor(steps) else "steps must be a whole number, 0 or more, but is {steps}" in
  let pass ≔ _forwards(zeros(steps, rows(_shapeOfOne(H))) + 0 / 0, F, H, Q, R, x, P, 0).pass
  in { means ≔ pass.forecasts, covariances ≔ pass.spreads }

-- ── Backwards ──
-- The smoother estimates the sources of each filtered factor, not the state itself. Each step's sources are a rotation
-- of the next one's, so it inverts nothing, and errors never grow, as they can in the Rauch–Tung–Striebel form.

-- Carries the sources' mean down to step `first`, along a run of steps that share their covariance.
def _retrace(shifts, onState, onEarlier, covariance, first, pass) ≔
  let t ≔ pass.t,
      next ≔ { t ≔ t − 1, sources ≔ shifts[t] + einsum("s,sk->k", pass.sources, onEarlier),
               means ≔ put(pass.means, t, pass.means[t] + einsum("s,sk->k", pass.sources, onState)),
               covariances ≔ put(pass.covariances, t, covariance) } in
  if t ≤ first then next else _retrace(shifts, onState, onEarlier, covariance, first, next)

-- `factor` is that of step t's sources, given all the measurements.
def _smooth(shifts, runs, run, factor, pass) ≔
  if pass.t < 0 then pass
  else
    let k ≔ columns(shifts), first ≔ runs.firsts[run], link ≔ _factorAt(runs, run), own ≔ _part(link, k + range(k)),
        onState ≔ link.loadings[range(k)][:, range(k)], onEarlier ≔ link.loadings[range(k)][:, k + range(k)],
        state ≔ factorThrough(factor, onState),
        earlier ≔ triangularFactor(concatenate(factorThrough(factor, onEarlier).loadings, own.loadings),
                                   concatenate(factor.weights, own.weights)),
        until ≔ if pass.t = first then first else if isSameFactor(factor, earlier) then first else pass.t in
    _smooth(shifts, runs, run − (until = first), earlier,
            _retrace(shifts, onState, onEarlier, factorCovariance(state), until, pass))

-- The state at each step, given all the measurements: {means, covariances, logLikelihood}, T×k, T×k×k and a scalar.
-- Two to three times the filter's work, and O(T·(k² + m)) memory.
-- >>> kalmanSmooth([1, 2, 6], [[1]], [[1]], [[0]], [[1]], [0], [[∞]]).means
-- [[3], [3], [3]]
fn kalmanSmooth(zs, F, H, Q, R, x0: [k], P0: [k, k]) ↦
  let T ≔ rows(zs), ahead ≔ _forwards(zs, F, H, Q, R, x0, P0, k),
      back ≔ _smooth(ahead.pass.shifts, ahead.runs, ahead.runs.count − 1,
                     { loadings ≔ _placed(k, 0, k), weights ≔ ahead.factor.weights },
                     { t ≔ T − 1, sources ≔ ahead.pass.drift, means ≔ ahead.pass.centres, covariances ≔ zeros(T, k, k) })
  in { means ≔ back.means, covariances ≔ back.covariances, logLikelihood ≔ 0 − ahead.pass.deviance / 2 }

-- ── The local level model: a random walk with steps of variance q, measured with noise of variance r ──

-- The filter for the prediction errors alone, with one entry for each pair of q and r.
def _levelErrors(zs, q, r, t, level, variance, squares, logs) ≔
  if t ≥ count(zs) then { squares ≔ squares, logs ≔ logs }
  else if isMissing(zs[t]) then _levelErrors(zs, q, r, t + 1, level, variance + q, squares, logs)
  else
    let error ≔ zs[t] − level, total ≔ variance + q + r, gain ≔ (variance + q) / total in
    _levelErrors(zs, q, r, t + 1, level + gain · error, gain · r, squares + error² / total, logs + ln(total))

-- The best fit with a given ln(q / r), which may be ±∞. A diffuse start leaves the level at the first measurement, with
-- variance r. The common scale of q and r then has a closed form.
def _profile(logRatio, zs) ≔
  let q ≔ 1 / (1 + exp(−logRatio)), r ≔ 1 / (1 + exp(logRatio)), none ≔ zeroed(q),
      first ≔ argmax(¬isMissing(zs)), n ≔ sum(¬isMissing(zs)) − 1,
      errors ≔ _levelErrors(zs, q, r, first + 1, none + zs[first], r, none, none), scale ≔ errors.squares / n
  in { q ≔ q · scale, r ≔ r · scale, logLikelihood ≔ −(n · (ln(2 · π · scale) + 1) + errors.logs) / 2 }

def _profileScore(logRatio, zs) ≔ _profile(logRatio, zs).logLikelihood

def _highestPeak(zs, starts, i, best) ≔
  if i ≥ count(starts) then best.at
  else
    let peak ≔ maximize(_profileScore, starts[i], zs)
    in _highestPeak(zs, starts, i + 1, if peak.value > best.value then { at ≔ peak.at, value ≔ peak.value } else best)

-- The likelihood can have several peaks. Each that a grid shows is climbed, and must beat q = 0 and r = 0, the ends.
def _bestLogRatio(zs) ≔
  let inner ≔ 1 + range(62), lowest ≔ −2 · ln(count(zs)) − 8, rounding ≔ 1e-13 · count(zs),
      grid ≔ put(put(lowest + (12 + ln(count(zs)) − lowest) · range(64) / 63, 0, −∞), 63, ∞),
      scores ≔ _profileScore(grid, zs), end ≔ select(scores[0] ≥ scores[63], 0, 63),
      left ≔ scores[inner] − scores[inner − 1], right ≔ scores[inner] − scores[inner + 1]
  in _highestPeak(zs, grid[1 + which(min(left, right) ≥ 0 ∧ max(left, right) > rounding)], 0,
                  { at ≔ grid[end], value ≔ scores[end] + rounding })

-- Fits the local level model to a vector by maximum likelihood, from a diffuse start: the score is that of the other
-- measurements given the first. NaN is missing. It gives {q, r, logLikelihood, level, variance}, the last two the
-- smoothed level and its variance at each step. Either of q and r may be exactly 0. O(T).
-- >>> fitLocalLevel([1, 3, 1, 3, 2]).level
-- [2, 2, 2, 2, 2]
fn fitLocalLevel(zs: [T]) ↦
  let _ ≔ _checkMeasured(zs), seen ≔ ¬isMissing(zs), n ≔ sum(seen) in
  require n ≥ 3 else "telling q from r needs at least 3 measurements, but zs has {n}" in
  let origin ≔ zs[argmax(seen)], unit ≔ maximum(select(seen, abs(zs − origin), 0)) in
  require unit > 0 else "zs is constant, so it has no variance to fit" in
  let scaled ≔ (zs − origin) / unit, fit ≔ _profile(_bestLogRatio(scaled), scaled),
      smooth ≔ kalmanSmooth(scaled, [[1]], [[1]], [[fit.q]], [[fit.r]], [0], [[∞]]) in
  { q ≔ fit.q · unit², r ≔ fit.r · unit², logLikelihood ≔ fit.logLikelihood − (n − 1) · ln(unit),
    level ≔ origin + unit · smooth.means[:, 0], variance ≔ unit² · smooth.covariances[:, 0, 0] }
