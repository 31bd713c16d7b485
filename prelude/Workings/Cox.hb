-- Cox's proportional hazards model, as in Therneau and Grambsch's Modeling Survival Data. Its entry points are in
-- Prelude.Survival.
--
-- j counts the rows, e the events, and a and b the columns of x. A moment is a time at which a stratum has events.
-- Row j has the weight wⱼ, the event indicator dⱼ, the predictor ηⱼ = xⱼ·β and the risk rⱼ = wⱼ·exp(ηⱼ).
-- Y[e, j] is 1 if it is at risk at event e, and else 0; but by Efron's rule, m tied events each have the part 1 − k/m
-- at the k-th of them, k = 0 … m − 1. Y.rows[e] is the row of event e, and Y.weight[e] is w̄ₑ, the mean weight of the
-- events at its moment.
--
-- Y, r and x̄ are records from Workings.RelativeRisks, which takes these sums by sorting, and without overflow:
--   overRiskSet(Y, r, v)[e] = Σⱼ Y[e, j]·rⱼ·vⱼ           overFollowUp(Y, r, v)[j] = rⱼ·Σₑ Y[e, j]·vₑ
--   riskSetMeans(Y, r, x) is x̄ₑ = Σⱼ Y[e, j]·rⱼ·xⱼ / Σⱼ Y[e, j]·rⱼ, and meansAtEvents(Y, x̄) is its matrix
--   squaresOfMeans(Y, x̄, c) = Σₑ cₑ·x̄ₑx̄ₑᵀ               sumsOfMeans(Y, x̄, c) = Σₑ cₑ·x̄ₑ within each moment
open Prelude.Workings.Jackknife
open Prelude.Workings.LifeTables
open Prelude.Workings.Regression
open Prelude.Workings.RelativeRisks

-- ── The partial likelihood ──

-- At each event: totalₑ = Σⱼ Y[e, j]·rⱼ, the mean x̄ₑ, and the baseline hazard's step dΛₑ = w̄ₑ / totalₑ.
-- Against overflow, each event measures risks in a unit of its own, which cancels everywhere but in logTotal.
def _atEvents(model, β) ≔
  let { x, w, Y } ≔ model, η ≔ x @ β, r ≔ relativeRisks(Y, w, η), total ≔ overRiskSet(Y, r, rowOnes(x))
  in { η, r, total, logTotal ≔ r.logUnit + ln(total), means ≔ riskSetMeans(Y, r, x), dΛ ≔ Y.weight / total }

-- Σₑ cₑ·(the covariance of x in the risk set of e) = Σⱼ xⱼxⱼᵀ·rⱼ·Σₑ Y[e, j]·cₑ / totalₑ − Σₑ cₑ·x̄ₑx̄ₑᵀ.
-- `squares` is the diagonal of the first term, by which Newton's method judges how much has cancelled.
def _information(model, at, c) ≔
  let { x, Y } ≔ model, squares ≔ weightedSquares(overFollowUp(Y, at.r, c / at.total), x)
  in { matrix ≔ squares − squaresOfMeans(Y, at.means, c), squares ≔ [squares[a, a] for a] }

-- ℓ(β) = Σⱼ wⱼdⱼηⱼ − Σₑ w̄ₑ ln(totalₑ), with its gradient and its negative Hessian. The gradient Σⱼ wⱼdⱼxⱼ − Σₑ w̄ₑx̄ₑ
-- loses less to rounding if it is gathered by row, as Σⱼ (observedⱼ − expectedⱼ)·xⱼ.
def _partialLikelihood(model, β) ≔
  let { x, w, d, Y } ≔ model, at ≔ _atEvents(model, β), information ≔ _information(model, at, Y.weight),
      observed ≔ w · d, expected ≔ overFollowUp(Y, at.r, at.dΛ)
  in { value ≔ sum(observed · at.η) − sum(Y.weight · at.logTotal), score ≔ (observed − expected) @ x,
       information ≔ information.matrix, squares ≔ information.squares, at }

-- ── Residuals ──

-- martingaleⱼ = dⱼ − exp(ηⱼ)·Σₑ Y[e, j]·dΛₑ
-- schoenfeldₑ = x of event e − x̄ₑ, with x̄ averaged over its ties
-- scoreⱼ      = dⱼ·schoenfeldⱼ − exp(ηⱼ)·Σₑ Y[e, j]·(xⱼ − x̄ₑ)·dΛₑ
-- They are not weighted, so the wⱼ in rⱼ is divided out. safe(w) is w with 1 in place of 0. With `g`, the terms of
-- event e are multiplied by gₑ, which gives the score residuals of a covariate x·g(t).
def _residuals(model, at, g ≔ ones(at.dΛ)) ≔
  let { x, w, d, Y, moments } ≔ model, { moment, ties } ≔ moments, dΛ ≔ g · at.dΛ, mean ≔ meansAtEvents(Y, at.means),
      expected ≔ overFollowUp(Y, at.r, dΛ), expectedMean ≔ overFollowUp(Y, at.r, [dΛ[e] · mean[e, a] for e, a]),
      overTies ≔ binned(moment, mean, count(ties))[moment],
      schoenfeld ≔ [g[e] · (x[Y.rows[e], a] − overTies[e, a] / ties[moment[e]]) for e, a],
      compensator ≔ [(expected[j] · x[j, a] − expectedMean[j, a]) / safe(w)[j] for j, a]
  in { martingale ≔ (w · d − expected) / safe(w), schoenfeld,
       score ≔ binned(Y.rows, schoenfeld, count(w)) − compensator }

-- ── Units ──
-- The formulas see each column centred in its stratum, and within ±1. Rows that are in no risk set have no say.

-- For each row, the mean of x over the events of its stratum.
def _centres(study, x: [n, p]) ≔
  let failed ≔ study.event · study.weight > 0, { stratum } ≔ study in
  if hasStrata(study)
  then let same(i, j) ≔ stratum[i] = stratum[j],
           share ≔ failed / safe([sum(same(i, j) · failed[j] for j) for i in range(n)])
       in [sum(same(i, j) · share[j] · x[j, a] for j) for i in range(n), a]
  else let centre ≔ (failed / sum(failed)) @ x in [centre for i in range(n)]

-- The data in those units, in which β = coef·unit, and the penalty ½·ridge·‖coef‖² has a factor for each column.
def _model(study, x: [n, p], breslow, ridge) ≔
  let moments ≔ eventMoments(study), Y ≔ eventSets(study, moments, breslow), centres ≔ _centres(study, x),
      isAtRisk ≔ Y.spans.time > Y.spans.entry, centred ≔ [select(isAtRisk[j], x[j, a] − centres[j, a], 0) for j, a],
      unit ≔ safe(max(einmax("ja->a", abs(centred)), sqrt(ridge)))
  in { x ≔ [centred[j, a] / unit[a] for j, a], w ≔ study.weight, d ≔ study.event, Y, moments,
       ridge ≔ (sqrt(ridge) / unit)², centres, unit }

-- ── The fit ──
-- `top` is the maximum from newtonMaximum: β, ℓ(β) as `value`, the penalised `information`, and its inverse as
-- `covariance`. top.null has ℓ(0), and the score statistic Uᵀ·I⁻¹·U there.

-- For each moment, with sums over its events: ln of the baseline hazard's step Σ dΛ, ln of its variance Σ dΛ / total,
-- and the mean Σ dΛ·x̄ / Σ dΛ. All are in the data's own units, with the baseline at x = 0.
def _steps(model, at, coef) ≔
  let { moment, rows, place, ties } ≔ model.moments, first ≔ which(place = 0), centre ≔ model.centres[rows[first]],
      overTies(v) ≔ binned(moment, v, count(ties)), logUnit ≔ at.r.logUnit[first] + centre @ coef,
      step ≔ overTies(at.dΛ), sums ≔ sumsOfMeans(model.Y, at.means, at.dΛ)
  in { logHazard ≔ ln(step) − logUnit, logVariance ≔ ln(overTies(at.dΛ / at.total)) − 2 · logUnit,
       mean ≔ centre + [sums[m, a] / step[m] · model.unit[a] for m, a] }

-- The covariance of β, and the tests that it is 0, if the rows are independent and their weights count repeats.
def _modelBased(top, p) ≔
  { covariance ≔ top.covariance, likelihoodRatioTest ≔ chiSquareTest(max(2 · (top.value − top.null.value), 0), p),
    waldTest ≔ chiSquareTest(top.β @ top.information @ top.β, p),
    scoreTest ≔ chiSquareTest(top.null.scoreStatistic, p) }

-- The same after Lin and Wei. With u the weighted sum of a cluster's score residuals, the covariance is
-- I⁻¹·(Σ uuᵀ)·I⁻¹, and the score statistic (Σ u)ᵀ·(Σ uuᵀ)⁻¹·(Σ u) at β = 0. The likelihood ratio is then no χ², and
-- has no p-value.
def _robust(model, top, cluster?) ≔
  let scores(at) ≔ _residuals(model, at).score, null ≔ scores(_atEvents(model, zeroed(top.β))),
      covariance ≔ clusteredSquares(scores(top.ℓ.at) @ top.covariance, model.w, cluster)
  in { covariance, likelihoodRatioTest ≔ { _modelBased(top, count(top.β)).likelihoodRatioTest with pValue ≔ 0 / 0 },
       waldTest ≔ quadraticTest(top.β, covariance),
       scoreTest ≔ quadraticTest(model.w @ null, clusteredSquares(null, model.w, cluster)) }

-- The infinitesimal jackknife of ln Λ, for the baseline Λ = Σ dΛ at each moment: its {variance, covariance}, the second
-- with the coefficients. A row moves Λ by its own event's step, less its part rⱼ·dΛₑ / totalₑ of each step while it is
-- at risk. Its cluster moves the coefficients by `pull`.
def _robustBaseline(study, model, top, cluster?) ≔
  let { w, Y, moments } ≔ model, at ≔ top.ℓ.at, perTotal ≔ exp(−at.logTotal), dΛ ≔ Y.weight · perTotal,
      overTies(v) ≔ binned(moments.moment, v, count(moments.ties)),
      soFar(v) ≔ [moments.stratum[b] = moments.stratum[m] ∧ b ≤ m for m, b] @ overTies(v),
      ownStep ≔ w[Y.rows] · (overTies(perTotal) / moments.ties)[moments.moment], Λ ≔ soFar(dΛ),
      codes ≔ clusterCodes(w, cluster), dfbeta ≔ _residuals(model, at).score @ top.covariance,
      terms ≔ [w[j] · dfbeta[j, a] for j, a],
      pull ≔ if given(cluster) then binned(codes, terms, count(w))[codes] else terms,
      meanPull ≔ meansAtEvents(Y, riskSetMeans(Y, at.r, pull)),
      covariance ≔ soFar([ownStep[e] · pull[Y.rows[e], a] − dΛ[e] · meanPull[e, a] for e, a]),
      final ≔ binned(Y.rows, ownStep, count(w)) − overFollowUp(Y, at.r, at.dΛ · perTotal)
  in { variance ≔ squaredInfluences(study, moments, w · exp(at.η), soFar(dΛ · perTotal), final, codes) / Λ²,
       covariance ≔ [covariance[m, a] / Λ[m] / model.unit[a] for m, a] }

-- The fit that Survival's cox gives, for a study from followUp and finite covariates. O(n·p·log n + n·p²) an iteration.
-- >>> coxOfStudy(followUp([1, 2, 3], [1, 1, 1]), [[1], [0], [1]], 0, 0, 0.95).coef
-- [-0.346574]
def coxOfStudy(study, x: [n, p], breslow: [], ridge: [], level: [], cluster?, isRobust?: []) ≔
  require p > 0 else "x has no columns; kaplanMeier describes a study without covariates" in
  let robust ≔ if given(isRobust) then isRobust else 0, width ≔ criticalValue(level),
      model ≔ _model(study, x, breslow, ridge), { w, d, unit, moments } ≔ model,
      top ≔ newtonMaximum(β ↦ _partialLikelihood(model, β), x, p, sum(w · d), model.ridge),
      { covariance, likelihoodRatioTest, waldTest, scoreTest } ≔
        if robust then _robust(model, top, cluster) else _modelBased(top, p),
      coef ≔ top.β / unit, stdErr ≔ [sqrt(covariance[a, a]) / unit[a] for a], z ≔ coef / stdErr,
      V ≔ [covariance[a, b] / unit[a] / unit[b] for a, b], steps ≔ _steps(model, top.ℓ.at, coef),
      stratum ≔ study.stratum · ones(w), strata ≔ if hasStrata(study) then distinctValues(stratum) else [study.stratum],
      workings(jackknife?) ≔ { breslow, ridge, logVariance ≔ steps.logVariance, mean ≔ steps.mean, jackknife,
                               lastTime ≔ [maximum(study.time[j] for j if stratum[j] = s ∧ w[j] > 0) for s in strata] }
  in { coef, stdErr, hazardRatio ≔ exp(coef), lower ≔ exp(coef − width · stdErr), upper ≔ exp(coef + width · stdErr),
       z, pValue ≔ 2 · normalTail(abs(z)), covariance ≔ (V + transpose(V)) / 2,
       logLikelihood ≔ top.value, nullLogLikelihood ≔ top.null.value, iterations ≔ top.iterations,
       likelihoodRatioTest, waldTest, scoreTest,
       baseline ≔ { time ≔ moments.time, stratum ≔ moments.stratum, strata, logHazard ≔ steps.logHazard },
       subjects ≔ sum(w > 0), events ≔ count(moments.rows),
       concordance ≔ harrellC(study, moments, withTies(sortedTimeline(model.x @ top.β))), robust,
       workings ≔ if ¬given(isRobust) then workings()
                  else if robust then workings(_robustBaseline(study, model, top, cluster))
                  else workings({ variance ≔ zeroed(steps.logHazard), covariance ≔ zeroed(steps.mean) }),
       _summary ≔ ["subjects, events; coef, stdErr, hazardRatio, lower, upper, pValue;",
                   "likelihoodRatioTest / waldTest / scoreTest; logLikelihood, concordance, robust"],
       _counts ≔ "subjects, events, iterations", _flags ≔ "robust" }

-- ── Checking a fit ──

-- Data are those of a fit if they give its likelihood to this share.
def _sameLikelihood ≔ 1e-8

-- The model behind a fit. A fit that was saved without `workings` does not name its options. Its rule for ties is then
-- the one that gives its likelihood, and its ridge follows from score = ridge·coef, which holds at the maximum.
def _restored(fit, study, x) ≔
  let misfit(ℓ) ≔ abs(ℓ.value − fit.logLikelihood), under(breslow) ≔ _model(study, x, breslow, 0),
      atFit(model) ≔ _partialLikelihood(model, fit.coef · model.unit),
      breslow ≔ if given(fit.workings) then fit.workings.breslow else misfit(atFit(under(1))) < misfit(atFit(under(0))),
      model ≔ under(breslow), ℓ ≔ atFit(model),
      ridge ≔ if given(fit.workings) then fit.workings.ridge
              else max(sum(ℓ.score · model.unit · fit.coef) / safe(sum(fit.coef²)), 0) in
  require misfit(ℓ) ≤ _sameLikelihood · (abs(fit.logLikelihood) + sum(model.w · model.d))
    else "these are not the data of the fit; pass the same t, d and x, and any entry, strata and weights, as to cox" in
  { model ≔ { model with ridge ≔ (sqrt(ridge) / model.unit)² }, at ≔ ℓ.at }

-- The residuals that Survival's coxResiduals gives. For a martingale residual M, the deviance residual is
-- sign(M)·√(−2·(M + d·ln(d − M))). O(n·p·log n).
-- >>> let study ≔ followUp([1, 2, 3], [1, 1, 1]), x ≔ [[1], [0], [1]]
-- ... in coxResidualsOf(coxOfStudy(study, x, 0, 0, 0.95), study, x).martingale
-- [0.707107, 0, -0.707107]
def coxResidualsOf(fit, study, x: [n, p]) ≔
  let { model, at } ≔ _restored(fit, study, x), { martingale, score, schoenfeld } ≔ _residuals(model, at),
      d ≔ model.d · (model.w > 0), inUnits(u) ≔ [u[i, a] · model.unit[a] for i, a],
      byRow ≔ argsort(model.Y.rows), byTime ≔ byRow[argsort(study.time[model.Y.rows[byRow]])]
  in { martingale, deviance ≔ sign(martingale) · sqrt(max(−2 · (martingale + select(d, ln1p(−martingale), 0)), 0)),
       score ≔ inUnits(score), schoenfeld ≔ inUnits(schoenfeld[byTime]) }

-- The information on a trend is only rounding if it is below this share of that before β was estimated.
def _leastInformation ≔ 1e-10

-- It is so too if it is below this share of the information on β.
def _rounding ≔ 1e-14

-- Grambsch and Therneau's test, as Survival's proportionalHazards gives it: the score test of θ = 0, if the
-- coefficients at time t are β + θ·g(t). g is 1 − the Kaplan–Meier curve of all the rows, just before t, without
-- weights, and centred over the events. The score for θ is Σₑ gₑ·(wₑ·xₑ − w̄ₑ·x̄ₑ). Its variance, with β estimated, is
-- Iθθ − Iβθ·Iββ⁻¹·Iβθ, where the blocks weight each event's information by g², g and 1. A ridge acts on θ as on β.
-- If the test `isRobust`, the variance is Σ uuᵀ over the clusters, where u is the score residual for θ less
-- Iβθ·Iββ⁻¹ times that for β. O(n·p·log n + n·p²).
-- >>> let study ≔ followUp([1, 2, 3], [1, 1, 1]), x ≔ [[1], [0], [1]]
-- ... in grambschTherneau(coxOfStudy(study, x, 0, 0, 0.95), study, x).statistic
-- [1.414214]
def grambschTherneau(fit, study, x: [n, p], isRobust: [] ≔ 0, cluster?) ≔
  let { model, at } ≔ _restored(fit, study, x), rows ≔ model.Y.rows, ridge ≔ diagonal(model.ridge),
      pooled ≔ lifeTable({ study with stratum ≔ 0, weight ≔ study.weight > 0 }),
      S ≔ survivalBefore(pooled)[codesIn(pooled.time, study.time[rows])], g ≔ sum(S) / count(S) − S,
      score ≔ (g · model.w[rows]) @ model.x[rows] − (g · model.Y.weight) @ meansAtEvents(model.Y, at.means),
      I(v) ≔ _information(model, at, v · model.Y.weight).matrix, Iββ ≔ I(1) + ridge, Iβθ ≔ I(g), Iθθ ≔ I(g²) + ridge,
      information ≔ Iθθ − Iβθ @ solve(Iββ, Iβθ),
      isStill ≔ [¬(information[a, a] > _leastInformation · Iθθ[a, a] + _rounding · Iββ[a, a]) for a],
      these ≔ entryNames(isStill, { x ≔ x[0] }) in
  require ¬any(isStill) else "{these} varies among those at risk at only one event time, so it can show no trend" in
  let u ≔ _residuals(model, at, g).score − _residuals(model, at).score @ solve(Iββ, Iβθ),
      variance ≔ if isRobust then clusteredSquares(u, model.w, cluster) else information,
      statistic ≔ [score[a]² / variance[a, a] for a]
  in { statistic, pValue ≔ chiSquareTail(statistic, 1), overall ≔ quadraticTest(score, variance) }

-- ── Prediction ──

-- The position of each of m subjects' strata among the fit's.
def _strataOf(baseline, m, strata?) ≔
  let known ≔ baseline.strata in
  if ¬given(strata)
  then (require count(known) = 1 else "the fit has strata, so pass strata: a label for each row of x, or one for all"
        in zeros(m))
  else
    require if rank(strata) = 1 then count(strata) = m else rank(strata) = 0
      else "strata must be one label, or a vector with a label for each of the {m} rows of x" in
    let stratum ≔ strata + zeros(m), code ≔ max(codesIn(known, stratum), 0),
        isNew ≔ known[code] ≠ stratum, label ≔ maximum(stratum[i] for i if isNew[i]) in
    require ¬any(isNew) else "strata has a label that the fit has not seen: {label}" in code

-- For each subject at each time: the cumulative hazard H = exp(x·β)·Σ dΛ, over the moments of its stratum up to that
-- time. It is NaN past the stratum's `lastTime`, or else past its last event, unless nobody can have survived.
-- The baseline is summed once for each stratum that is used.
def _cumulativeHazard(baseline, coef: [p], x: [m, p], times: [k], strata?, lastTime?) ≔
  let code ≔ _strataOf(baseline, m, strata), used ≔ distinctValues(code), own ≔ codesIn(used, code),
      error ≔ roundingError(times, baseline.time), reach ≔ { label ≔ baseline.strata[used], until ≔ times + error },
      logΛ ≔ _logSumUpTo(baseline, reach, baseline.logHazard), η ≔ x @ coef,
      H ≔ [exp(η[i] + logΛ[own[i], τ]) for i, τ],
      last ≔ if given(lastTime) then lastTime[used]
             else [maximum(baseline.time[e] for e if baseline.stratum[e] = s) for s in reach.label],
      isKnown ≔ [times[τ] − error[τ] ≤ last[own[i]] for i, τ] ∨ exp(−H) = 0
  in { H ≔ select(isKnown, H, 0 / 0), logΛ, reach, own }

-- ln Σ exp(logs) over the moments so far, for each stratum and time of `reach`.
def _logSumUpTo(baseline, reach, logs) ≔
  let { stratum, time } ≔ baseline, { label, until } ≔ reach
  in [logSumExp(logs[e] for e if stratum[e] = label[s] ∧ time[e] ≤ until[τ]) for s, τ]

-- The m×k curves exp(−H) that Survival's coxSurvival gives, from a fit's baseline and coefficients, and the last time
-- that it saw in each stratum. O(m·p + (m·k + n) log n).
-- >>> coxCurves({ time ≔ [1], stratum ≔ [0], strata ≔ [0], logHazard ≔ [0] }, [1], [[0]], [0, 1], 0)
-- [[1, 0.367879]]
def coxCurves(baseline, coef: [p], x: [m, p], times: [k], strata?, lastTime?) ≔
  exp(−_cumulativeHazard(baseline, coef, x, times, strata, lastTime).H)

-- The curves and bands that Survival's coxPrediction gives. The variance of ln H is Tsiatis's:
--   Σ var(dΛ) / (Σ dΛ)² + (x − x̄)ᵀ·V·(x − x̄), where x̄ is the mean of x under the steps dΛ so far.
-- For a robust fit the first term is the jackknife's, and the baseline's covariance with the coefficients is added.
-- O(m·k·p² + (m·k + n)·p·log n).
-- >>> coxBands(coxOfStudy(followUp([1, 2, 3], [1, 1, 1]), [[1], [0], [1]], 0, 0, 0.95), [[0]], [1], 0.95).stdErr
-- [[0.357655]]
def coxBands(fit, x: [m, p], times: [k], level: [], strata?) ≔
  let { baseline, workings } ≔ fit, { mean } ≔ workings,
      { H, logΛ, reach, own } ≔ _cumulativeHazard(baseline, fit.coef, x, times, strata, workings.lastTime),
      ofBaseline ≔ exp(_logSumUpTo(baseline, reach, workings.logVariance) − 2 · logΛ),
      -- Above its least, a column has a logarithm, and so its mean can be taken without overflow.
      least ≔ [minimum(mean[e, a] for e) for a],
      meanOf(v) ≔ exp(_logSumUpTo(baseline, reach, baseline.logHazard + ln(v)) − logΛ),
      above ≔ [meanOf(mean[:, a] − least[a]) for a in range(p)],
      gap ≔ [x[i, a] − least[a] − above[a, own[i], τ] for i, τ, a],
      ofCoef ≔ [sum(gap[i, τ, a] · fit.covariance[a, b] · gap[i, τ, b] for a, b) for i, τ],
      byJackknife(jackknife) ≔
        let last ≔ max([maximum(e for e if baseline.stratum[e] = s ∧ baseline.time[e] ≤ until)
                        for s in reach.label, until in reach.until], 0)[own]
        in jackknife.variance[last] + 2 · einsum("ita,ita->it", gap, jackknife.covariance[last]),
      variance ≔ ofCoef + (if ¬given(workings.jackknife) then ofBaseline[own]
                           else if fit.robust then byJackknife(workings.jackknife) else ofBaseline[own]),
      { estimate, stdErr, lower, upper } ≔ logLogBand(−H, H · sqrt(max(variance, 0)), level)
  in { survival ≔ estimate, stdErr, lower, upper }
