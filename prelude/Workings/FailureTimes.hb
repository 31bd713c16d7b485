-- Accelerated failure time models: ln T = intercept + x·coef + σ·Z, for a Z of known distribution.
-- With z = (ln t − intercept − x·coef) / σ, a row adds to the log-likelihood
--   ln S(z) + d·(ln λ(z) − ln σ − ln t),
-- where S and λ are Z's survival and hazard functions. A row that enters late is known to have lasted until then, so
-- it also adds −ln S there, as a censored row of the opposite weight would. Prelude.Survival calls these.
open Prelude.RiskSets
open Prelude.Workings.Inference
open Prelude.Workings.Regression
open Prelude.Workings.Tails

-- ── The distributions of Z ──
-- Each gives ln S, ln λ, and the first and second derivatives of ln λ, entrywise and in one pass.

-- The smallest extreme value, for Weibull times: S = exp(−exp z).
-- >>> extremeValueErrors(0).logSurvival
-- -1
def extremeValueErrors(z) ≔ { logSurvival ≔ −exp(z), logHazard ≔ z, slope ≔ 1 + zeroed(z), curvature ≔ zeroed(z) }

-- The logistic, for log-logistic times: S = 1 / (1 + exp z), and λ = 1 − S.
-- >>> logisticErrors(0).slope
-- 0.5
def logisticErrors(z) ≔
  let logSurvival ≔ −softplus(z), logHazard ≔ z + logSurvival
  in { logSurvival, logHazard, slope ≔ exp(logSurvival), curvature ≔ −exp(logSurvival + logHazard) }

-- λ − z by Laplace's continued fraction, where the difference would lose its digits.
def _farExcess(z) ≔ 1 / (z + 2 / (z + 3 / (z + 4 / (z + 5 / (z + 6 / z)))))

-- The standard normal, for log-normal times: λ = φ / S.
-- >>> normalErrors(0).slope
-- 0.797885
def normalErrors(z) ≔
  let logDensity ≔ −(z² + ln(2 · π)) / 2, logSurvival ≔ logNormalTail(z), logHazard ≔ logDensity − logSurvival,
      λ ≔ exp(logHazard), slope ≔ select(z > 30, _farExcess(z), λ − z)
  in { logSurvival, logHazard, slope, curvature ≔ λ · slope − 1 }

-- The numbers by which a fit remembers its family.
-- >>> weibullFamily
-- 0
def weibullFamily ≔ 0

-- As weibullFamily.
-- >>> logNormalFamily
-- 1
def logNormalFamily ≔ 1

-- As weibullFamily.
-- >>> logLogisticFamily
-- 2
def logLogisticFamily ≔ 2

def _errorsOf(family, z) ≔
  if family = weibullFamily then extremeValueErrors(z)
  else if family = logNormalFamily then normalErrors(z) else logisticErrors(z)

def _quantileOf(family, p) ≔
  if family = weibullFamily then ln(−ln1p(−p)) else if family = logNormalFamily then normalQuantile(p) else logit(p)

-- ── The likelihood ──

def _sideBySide(a, b) ≔ transpose(concatenate(transpose(a), transpose(b)))

def _blocks(a, b, c) ≔ concatenate(_sideBySide(a, b), _sideBySide(transpose(b), c))

-- Where ln S at an entry is below this, the row's two terms cancel to rounding. The climb does not step there.
def _leastAtEntry ≔ −1e8

-- Far from the top the likelihood need not be concave. With each curvature made positive, a step still leads uphill.
def _madeConcave(information) ≔
  let unit ≔ sqrt(abs([information[a, a] for a])), units ≔ outer(unit, unit),
      scaled ≔ symmetricPart(information) / safe(units),
      turned() ≔ let { values, vectors } ≔ eigenSymmetric(scaled)
                 in units · weightedSquares(abs(values), transpose(vectors))
  in withDerivative(if all(abs(scaled) < ∞) then turned() else information, _ ↦ 0)

-- θ holds the coefficients of the columns of X, and then ln σ for each stratum. q is a row's term as a function of z.
def _likelihood(errors, model, θ) ≔
  let { X, y, d, w, stratum, strata } ≔ model, p ≔ columns(X),
      lnσ ≔ θ[p:][stratum], σ ≔ exp(lnσ), z ≔ (y − X @ θ[:p]) / σ, Z ≔ errors(z), λ ≔ exp(Z.logHazard),
      q ≔ Z.logSurvival + d · Z.logHazard, q₁ ≔ d · Z.slope − λ, q₂ ≔ d · Z.curvature − λ · Z.slope,

      -- Each row's derivatives in its location X·θ and in its ln σ.
      byLocation ≔ −q₁ / σ, byScale ≔ −q₁ · z − d,
      byStratum(v) ≔ if rank(stratum) = 0 then [w @ v] else binned(stratum, scaledRows(w, v), strata),
      mixed ≔ −(q₂ · z + q₁),
      observed ≔ _blocks(weightedSquares(−w · q₂ / σ², X), transpose(byStratum(scaledRows(mixed / σ, X))),
                         diagonal(byStratum(mixed · z))),
      guide ≔ if any(isMissing(cholesky(observed))) then _madeConcave(observed) else observed,
      isLost ≔ if model.hasEntries then any(w < 0 ∧ q < _leastAtEntry) else 0
  in { value ≔ select(isLost, −∞, w @ (q − d · lnσ)), score ≔ concatenate((w · byLocation) @ X, byStratum(byScale)),
       information ≔ guide, squares ≔ [guide[a, a] for a], byLocation, byScale }

def _maximum(errors, model, x, start) ≔
  let top ≔ newtonMaximum(step ↦ _likelihood(errors, model, start + step), x, count(start), sum(model.w · model.d))
  in { top with β ≔ start + top.β }

-- The maximum with the covariates, and the `null` value without them. The one starts from the other; but under late
-- entry there may be no maximum without them.
def _maxima(errors, model, x: [n, p]) ≔
  let origin ≔ zeros(1 + model.strata), alone() ≔ _maximum(errors, { model with X ≔ model.X[:, p:] }, x[:, :0], origin),
      from(θ) ≔ _maximum(errors, model, x, concatenate(zeros(p), θ))
  in if model.hasEntries then { top ≔ from(origin), null ≔ orElse(alone().value, 0 / 0) }
     else let top ≔ from(withDerivative(alone().β, _ ↦ 0))
          in { top ≔ { top with iterations ≔ alone().iterations + top.iterations }, null ≔ alone().value }

-- The sandwich, from each row's derivatives in θ.
def _robustCovariance(study, model, top, cluster?) ≔
  let { X, stratum } ≔ model, { byLocation, byScale } ≔ top.ℓ, p ≔ columns(X), V ≔ top.covariance,
      viaLocation ≔ X @ V[:p], viaScale ≔ V[p:][stratum + zeroed(model.w)],
      moves ≔ [byLocation[j] · viaLocation[j, a] + byScale[j] · viaScale[j, a] for j, a],
      ofRows ≔ if hasEntries(study) then binned(model.rows, scaledRows(sign(model.w), moves), count(study.time))
               else moves
  in clusteredSquares(ofRows, study.weight, cluster)

-- ── The fit ──

def _mostStrata ≔ 1000

-- The likelihood sees ln t standardised, and each column centred and within ±1, with the intercept after them.
-- Rows of weight 0 have no say.
def _model(study, x: [n, p]) ≔
  let w ≔ study.weight, d ≔ study.event, counts ≔ w > 0, share ≔ w / sum(w),
      lnT ≔ select(counts, ln(study.time), 0), origin ≔ share @ lnT, spread ≔ safe(sqrt(share @ (lnT − origin)²)),
      first ≔ x[argmax(counts)], centre ≔ first + share @ [x[j, a] − first[a] for j, a],
      centred ≔ [select(counts[j], x[j, a] − centre[a], 0) for j, a],
      unit ≔ safe(einmax("ja->a", abs(centred))),
      label ≔ study.stratum · ones(w), labels ≔ if hasStrata(study) then distinctValues(label[which(counts)]) else [0],
      stratum ≔ if hasStrata(study) then max(codesIn(labels, label), 0) else 0,
      strata ≔ count(labels), most ≔ _mostStrata in
  require strata ≤ most else "strata has {strata} labels, each with a scale to fit, but the limit is {most}" in
  require any(w · d) else "d holds no event, so there is nothing to fit; an event is coded 1" in
  let barren ≔ maximum(labels[which(binned(stratum + zeroed(w), w · d, strata) = 0)]) in
  require barren = −∞ else "a stratum has no event, so its scale is unknown: {barren}" in
  let entry ≔ study.entry · ones(w), late ≔ which(counts ∧ entry > 0),
      andEntries(v, atEntry) ≔ if hasEntries(study) then concatenate(v, atEntry[late]) else v,
      X ≔ _sideBySide([centred[j, a] / unit[a] for j, a], ones(n, 1))
  in { X ≔ andEntries(X, X), y ≔ andEntries(select(counts, (lnT − origin) / spread, 0), (ln(entry) − origin) / spread),
       d ≔ andEntries(d, zeros(n)), w ≔ andEntries(w, −w), rows ≔ andEntries(range(n), range(n)),
       stratum ≔ if hasStrata(study) then andEntries(stratum, stratum) else 0, hasEntries ≔ hasEntries(study),
       strata, labels, origin, spread, centre, unit, ofUnits ≔ −sum(w · d · (lnT + ln(spread))) }

-- The fit that Survival's weibullRegression and its like give, for one of the families above, a study from
-- followUp with positive times, and finite covariates. O(n·p²) an iteration.
-- >>> failureTimeFit(logNormalFamily, followUp(exp([1, 3]), [1, 1]), zeros(2, 0), 0.95).intercept
-- 2
def failureTimeFit(family, study, x: [n, p], level: [], cluster?, robust: [] ≔ 0) ≔
  let width ≔ criticalValue(level), model ≔ _model(study, x), { spread, unit, centre } ≔ model,
      errors(z) ≔ _errorsOf(family, z), w ≔ study.weight, d ≔ study.event,
      { top, null } ≔ _maxima(errors, model, x),
      θ ≔ top.β, V ≔ if robust then _robustCovariance(study, model, top, cluster) else top.covariance,

      -- Back in the data's units.
      factor ≔ spread / unit, coef ≔ factor · θ[:p],
      stdErr ≔ factor · sqrt([V[a, a] for a in range(p)]), z ≔ coef / stdErr,
      toIntercept ≔ concatenate(−centre · factor, [spread]), scales ≔ spread · exp(θ[p + 1:]) + zeroed(model.labels),
      scaleErrors ≔ scales · sqrt([V[a, a] for a in range(p + 1, count(θ))]),
      inData(v) ≔ concatenate([toIntercept @ v[:p + 1]], scaledRows(factor, v[:p]), v[p + 1:]),
      whole ≔ inData(transpose(inData(V))),
      logLikelihood ≔ top.value + model.ofUnits, ratio ≔ chiSquareTest(max(2 · (top.value − null), 0), p),
      fit(scale, scaleStdErr, strata?) ≔
        { coef, stdErr, timeRatio ≔ exp(coef), lower ≔ exp(coef − width · stdErr), upper ≔ exp(coef + width · stdErr),
          z, pValue ≔ 2 · normalTail(abs(z)),
          covariance ≔ [factor[a] · (V[a, b] + V[b, a]) / 2 · factor[b] for a in range(p), b in range(p)],
          intercept ≔ model.origin + toIntercept @ θ[:p + 1],
          interceptStdErr ≔ sqrt(toIntercept @ V[:p + 1, :p + 1] @ toIntercept), scale, scaleStdErr,
          logLikelihood, nullLogLikelihood ≔ null + model.ofUnits, aic ≔ 2 · (count(θ) − logLikelihood),
          iterations ≔ top.iterations,
          likelihoodRatioTest ≔ { ratio with pValue ≔ select(robust, 0 / 0, ratio.pValue) },
          waldTest ≔ quadraticTest(θ[:p], V[:p, :p]), subjects ≔ sum(w > 0), events ≔ sum(w · d > 0), robust, strata,
          family, fullCovariance ≔ symmetricPart(whole), level,
          _summary ≔ ["subjects, events; coef, stdErr, timeRatio, lower, upper, pValue; intercept, interceptStdErr;",
                      "scale, scaleStdErr; likelihoodRatioTest / waldTest; logLikelihood, aic, robust"],
          _counts ≔ "subjects, events, iterations", _flags ≔ "robust", _names ≔ "strata" }
  in if hasStrata(study) then fit(scales, scaleErrors, model.labels) else fit(scales[0], scaleErrors[0])

-- ── Prediction ──

-- For each subject: the `location` of ln T and its scale σ; and stdErr(z), the standard error of location + σ·z for
-- each entry of its row of z. That is NaN for a fit that has no `fullCovariance`.
def _distributions(fit, x: [m, p], strata?) ≔
  require given(fit.strata) ∨ ¬given(strata) else "the fit has no strata, so leave them out" in
  let stratum ≔ strataOf(if given(fit.strata) then fit.strata else [0], m, strata),
      scales ≔ reshape(fit.scale, size(fit.scale)), σ ≔ scales[stratum], all ≔ p + 1 + count(scales),
      V ≔ if given(fit.fullCovariance) then fit.fullCovariance else zeros(all, all) / 0,
      X ≔ _sideBySide(ones(m, 1), x), own ≔ p + 1 + stratum, ofScale ≔ σ² · V[own, own],
      ofLocation ≔ einsum("ia,ab,ib->i", X, V[:p + 1, :p + 1], X), mixed ≔ σ · einsum("ia,ia->i", X, V[:, :p + 1][own])
  in { location ≔ fit.intercept + x @ fit.coef, σ,
       stdErr ≔ z ↦ sqrt(max([ofLocation[i] + 2 · z[i, k] · mixed[i] + z[i, k]² · ofScale[i] for i, k], 0)) }

-- What Survival's parametricPrediction gives. The band is symmetric in z. O(m·(p² + k)).
-- >>> failureTimeCurves({ coef ≔ zeros(0), intercept ≔ 0, scale ≔ 1 }, weibullFamily, zeros(1, 0), [1], 0.95).survival
-- [[0.367879]]
def failureTimeCurves(fit, family: [], x: [m, p], times: [k], level: [], strata?) ≔
  let { location, σ, stdErr } ≔ _distributions(fit, x, strata), S(z) ≔ exp(_errorsOf(family, z).logSurvival),
      z ≔ [(ln(max(times[τ], 0)) − location[i]) / σ[i] for i, τ], isInside ≔ abs(z) < ∞,
      error ≔ select(isInside, scaledRows(1 / σ, stdErr(z)), 0), margin ≔ criticalValue(level) · error,
      Z ≔ _errorsOf(family, z)
  in { survival ≔ S(z), stdErr ≔ select(isInside, exp(Z.logSurvival + Z.logHazard) · error, 0), lower ≔ S(z + margin),
       upper ≔ S(z − margin), times, _coordinates ≔ "times" }

-- What Survival's parametricQuantile gives. The band is symmetric in ln T. O(m·(p² + k)).
-- >>> failureTimeQuantiles({ coef ≔ zeros(0), intercept ≔ 0, scale ≔ 1 }, weibullFamily, zeros(1, 0), [0.5], 0.95).time
-- [[0.693147]]
def failureTimeQuantiles(fit, family: [], x, p: [k], level: [], strata?) ≔
  let { location, σ, stdErr } ≔ _distributions(fit, x, strata), zₚ ≔ _quantileOf(family, p),
      z ≔ [zₚ[τ] for i in positions(σ), τ], time ≔ exp([location[i] + σ[i] · z[i, τ] for i, τ]),
      factor ≔ exp(criticalValue(level) · stdErr(z))
  in { time, stdErr ≔ time · stdErr(z), lower ≔ time / factor, upper ≔ time · factor, p, _coordinates ≔ "p" }
