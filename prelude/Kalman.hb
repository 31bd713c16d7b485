-- The Kalman filter and smoother, for k states x and m sensors z:
--
--   xₜ = F·xₜ₋₁ + noise of covariance Q        zₜ = H·xₜ + noise of covariance R
--
-- `zs` is T×m, or a vector for one sensor, with NaN for each measurement that is missing. `F` and `Q` are k×k, `H` is
-- m×k and `R` is m×m; each may have a leading time axis, whose entry t serves step t. `x0` and `P0` are the mean and
-- covariance of the state before the first step. Q, R and P0 may be singular, and P0 may be as vague as 1e16·I.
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
def _predict(model, t, before, kept) ≔
  let k ≔ model.k, m ≔ model.m, width ≔ m + k + kept, Q ≔ _factorAt(model.Q, t), R ≔ _factorAt(model.R, t),
      sensors ≔ _placed(m, 0, width),
      shown ≔ einsum("mk,mv->kv", _at(model.H, t), sensors) + _placed(k, m, width),
      moved ≔ loadingsThrough(einsum("ij->ji", _at(model.F, t)), shown),
      noises ≔ concatenate(loadingsThrough(Q.loadings, shown), einsum("sm,mv->sv", R.loadings, sensors)) in
  { loadings ≔ concatenate(loadingsThrough(before.loadings, moved) + _placed(k, m + k, width), noises),
    weights ≔ concatenate(before.weights, concatenate(Q.weights, R.weights)), moved ≔ moved }

-- All of a step that does not depend on the measured values. In the triangular factor, the first m sources are the
-- innovations, whose loadings are the Kalman gains. The next k are what those leave unknown of the state.
def _gains(model, t, seen, before, kept) ≔
  let ahead ≔ _predict(model, t, before, kept), k ≔ model.k, m ≔ model.m,
      present ≔ 1 − einsum("m,mv->v", ¬seen, _placed(m, 0, m + k + kept)),
      joint ≔ triangularFactor(einsum("sv,v->sv", ahead.loadings, present), ahead.weights),
      variances ≔ select(seen, joint.weights[range(m)], 1), R ≔ _factorAt(model.R, t) in
  require sum(joint.weights) < ∞ else "the state's variance overflows at step {t}: F makes it grow without limit" in
  require sum(variances ≤ 1e-13 · seen · einsum("s,sm->m", R.weights, R.loadings²)) = 0
    else "the innovation covariance is singular at step {t}: a measurement there has no variance; give it some in R" in
  { slopes ≔ joint.loadings, moved ≔ ahead.moved, precisions ≔ 1 / variances,
    constant ≔ sum(seen · ln(2 · π · variances)),
    after ≔ _part(joint, m + range(k)), link ≔ _part(joint, m + range(k + kept)) }

-- Moves the means of all the variables by each sensor's innovation in turn. The deviance is −2 ln p(z).
def _correct(gains, z, i, means, deviance) ≔
  if i ≥ count(z) then { means ≔ means, deviance ≔ deviance }
  else
    let innovation ≔ select(isMissing(z[i]), 0, z[i] − means[i]) in
    _correct(gains, z, i + 1, means + innovation · gains.slopes[i], deviance + innovation² · gains.precisions[i])

-- ── Forwards ──

-- Uses the gains of one step from there on, up to `stop` or a change in which sensors are seen. `shifts` takes what
-- each measurement says of the sources of the state before it.
def _follow(zs, model, gains, seen, stop, pass) ≔
  let t ≔ pass.t, step ≔ _correct(gains, zs[t], 0, einsum("k,kv->v", pass.x, gains.moved), gains.constant),
      x ≔ step.means[model.m + range(model.k)],
      next ≔ { t ≔ t + 1, x ≔ x, deviance ≔ pass.deviance + step.deviance, means ≔ put(pass.means, t, x),
               covariances ≔ put(pass.covariances, t, factorCovariance(gains.after)),
               shifts ≔ put(pass.shifts, t, step.means[model.m + model.k + range(columns(pass.shifts))]) } in
  if t + 1 ≥ stop then next
  else if sum(isMissing(zs[t + 1]) = seen) > 0 then next
  else _follow(zs, model, gains, seen, stop, next)

-- A step of a constant model that leaves the factor as it was will do so again, so its gains serve a whole run of
-- steps. `runs` keeps each run's first step, and its link: the factor of xₜ and of xₜ₋₁'s sources.
def _filter(zs, model, factor, pass, runs) ≔
  if pass.t ≥ rows(zs) then { factor ≔ factor, pass ≔ pass, runs ≔ runs }
  else
    let t ≔ pass.t, seen ≔ ¬isMissing(zs[t]), gains ≔ _gains(model, t, seen, factor, columns(pass.shifts)),
        isSteady ≔ if model.isConstant then isSameFactor(factor, gains.after) else 0 in
    _filter(zs, model, gains.after, _follow(zs, model, gains, seen, if isSteady then rows(zs) else t + 1, pass),
            { count ≔ runs.count + 1, firsts ≔ put(runs.firsts, runs.count, t),
              loadings ≔ put(runs.loadings, runs.count, gains.link.loadings),
              weights ≔ put(runs.weights, runs.count, gains.link.weights) })

def _forwards(zs, F, H, Q, R, x0, P0, kept) ≔
  let model ≔ _model(rows(zs), F, H, Q, R, x0), T ≔ rows(zs), k ≔ model.k,
      result ≔ _filter(_table(zs, H), model, covarianceFactor(P0),
                       { t ≔ 0, x ≔ x0, deviance ≔ 0, means ≔ zeros(T, k), covariances ≔ zeros(T, k, k),
                         shifts ≔ zeros(T, kept) },
                       { count ≔ 0, firsts ≔ zeros(T), loadings ≔ zeros(T, k + kept, k + kept),
                         weights ≔ zeros(T, k + kept) }) in
  require sum(abs(result.pass.x)) < ∞ else "the state's mean overflows: F makes it grow without limit" in
  result

-- The state at each step, given the measurements up to it: {means, covariances, logLikelihood}, T×k, T×k×k and a
-- scalar. O((k + m)³) a step, and O((k + m)²) once the covariance of a constant model has settled.
-- >>> kalmanFilter([1, 2, 6], [[1]], [[1]], [[0]], [[1]], [0], [[1e16]]).means
-- [[1], [1.5], [3]]
fn kalmanFilter(zs, F, H, Q, R, x0: [k], P0: [k, k]) ↦
  let pass ≔ _forwards(zs, F, H, Q, R, x0, P0, 0).pass
  in { means ≔ pass.means, covariances ≔ pass.covariances, logLikelihood ≔ 0 − pass.deviance / 2 }

-- One step of the filter, for streams: from the state's mean x and covariance P, predict, then see z, a vector of m
-- or a scalar. It gives {mean, covariance, logLikelihood}, the last for this step alone. O((k + m)³).
-- >>> kalmanStep(2, [[1]], [[1]], [[0]], [[1]], [0], [[1]]).mean
-- [1]
fn kalmanStep(z, F: [k, k], H: [m, k], Q: [k, k], R: [m, m], x: [k], P: [k, k]) ↦
  let model ≔ _model(1, F, H, Q, R, x), z ≔ _measurement(if rank(z) = 0 then [z] else z, H), _ ≔ _checkMeasured(z),
      gains ≔ _gains(model, 0, ¬isMissing(z), covarianceFactor(P), 0),
      step ≔ _correct(gains, z, 0, einsum("k,kv->v", x, gains.moved), gains.constant) in
  { mean ≔ step.means[m + range(k)], covariance ≔ factorCovariance(gains.after), logLikelihood ≔ 0 − step.deviance / 2 }

def _forecast(model, t, x, factor, means, covariances) ≔
  if t ≥ rows(means) then { means ≔ means, covariances ≔ covariances }
  else
    let ahead ≔ _predict(model, t, factor, 0), expected ≔ einsum("k,kv->v", x, ahead.moved),
        sensors ≔ range(model.m), states ≔ model.m + range(model.k),
        covariance ≔ factorCovariance({ loadings ≔ ahead.loadings[:, sensors], weights ≔ ahead.weights }) in
    require sum(abs(expected)) + sum(abs(covariance)) < ∞
      else "the forecast overflows at step {t}: F makes the state grow without limit" in
    _forecast(model, t + 1, expected[states], triangularFactor(ahead.loadings[:, states], ahead.weights),
              put(means, t, expected[sensors]), put(covariances, t, covariance))

-- The coming measurements, from the state's present mean x and covariance P: {means, covariances}, steps×m and
-- steps×m×m. The covariances include R. A time axis runs over the coming steps. O((k + m)³) a step.
-- >>> kalmanForecast(2, [[1]], [[1]], [[1]], [[1]], [3], [[1]]).covariances
-- [[[3]], [[4]]]
fn kalmanForecast(steps: [], F, H, Q, R, x: [k], P: [k, k]) ↦
  require 0 ≤ steps = floor(steps) else "steps must be a whole number, 0 or more, but is {steps}" in
  let model ≔ _model(steps, F, H, Q, R, x)
  in _forecast(model, 0, x, covarianceFactor(P), zeros(steps, model.m), zeros(steps, model.m, model.m))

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
        state ≔ { loadings ≔ loadingsThrough(factor.loadings, onState), weights ≔ factor.weights },
        earlier ≔ triangularFactor(concatenate(loadingsThrough(factor.loadings, onEarlier), own.loadings),
                                   concatenate(factor.weights, own.weights)),
        until ≔ if pass.t = first then first else if isSameFactor(factor, earlier) then first else pass.t in
    _smooth(shifts, runs, run − (until = first), earlier,
            _retrace(shifts, onState, onEarlier, factorCovariance(state), until, pass))

-- The state at each step, given all the measurements: {means, covariances, logLikelihood}, T×k, T×k×k and a scalar.
-- Two to three times the filter's work, and O(T·(k² + m)) memory.
-- >>> kalmanSmooth([1, 2, 6], [[1]], [[1]], [[0]], [[1]], [0], [[1e16]]).means
-- [[3], [3], [3]]
fn kalmanSmooth(zs, F, H, Q, R, x0: [k], P0: [k, k]) ↦
  let T ≔ rows(zs), ahead ≔ _forwards(zs, F, H, Q, R, x0, P0, k),
      back ≔ _smooth(ahead.pass.shifts, ahead.runs, ahead.runs.count − 1,
                     { loadings ≔ _placed(k, 0, k), weights ≔ ahead.factor.weights },
                     { t ≔ T − 1, sources ≔ zeros(k), means ≔ ahead.pass.means, covariances ≔ zeros(T, k, k) })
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
      smooth ≔ kalmanSmooth(scaled, [[1]], [[1]], [[fit.q]], [[fit.r]], [0], [[1e30]]) in
  { q ≔ fit.q · unit², r ≔ fit.r · unit², logLikelihood ≔ fit.logLikelihood − (n − 1) · ln(unit),
    level ≔ origin + unit · smooth.means[:, 0], variance ≔ unit² · smooth.covariances[:, 0, 0] }
