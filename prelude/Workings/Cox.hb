-- Cox's proportional hazards model, as in Therneau and Grambsch's Modeling Survival Data. Its entry points are in
-- Prelude.Survival.
--
-- j counts the rows, e the events, and a and b the columns of x. A moment is a time at which a stratum has events.
-- Row j has the weight wⱼ, the event indicator dⱼ, the predictor ηⱼ = xⱼ·β and the risk rⱼ = wⱼ·exp(ηⱼ).
-- Y[e, j] is 1 if it is at risk at event e, and else 0; but by Efron's rule, m tied events each have the part 1 − k/m
-- at the k-th of them, k = 0 … m − 1. Y.rows[e] is the row of event e, and Y.weight[e] is w̄ₑ, the mean weight of the
-- events at its moment. Fine and Gray's model is the same, with the Y of Workings.Subdistribution.
--
-- Y, r and x̄ are records from Workings.RelativeRisks, which takes these sums by sorting, and without overflow:
--   overRiskSet(Y, r, v)[e] = Σⱼ Y[e, j]·rⱼ·vⱼ           overFollowUp(Y, r, v)[j] = rⱼ·Σₑ Y[e, j]·vₑ
--   riskSetMeans(Y, r, x) is x̄ₑ = Σⱼ Y[e, j]·rⱼ·xⱼ / Σⱼ Y[e, j]·rⱼ, and meansAtEvents(Y, x̄) is its matrix
--   squaresOfMeans(Y, x̄, c) = Σₑ cₑ·x̄ₑx̄ₑᵀ               sumsOfMeans(Y, x̄, c) = Σₑ cₑ·x̄ₑ within each moment
open Prelude.Statistics
open Prelude.Workings.Jackknife
open Prelude.Workings.LifeTables
open Prelude.Workings.Regression
open Prelude.Workings.RelativeRisks
open Prelude.Workings.Subdistribution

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
      isAtRisk ≔ Y.spans.time > Y.spans.entry ∨ (if given(Y.lingering) then Y.lingering.row else 0),
      centred ≔ [select(isAtRisk[j], x[j, a] − centres[j, a], 0) for j, a],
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

-- The score residuals, with what each row does through the curve of censoring if the study has one.
def _scores(study, model, at, g ≔ ones(at.dΛ)) ≔
  let { score } ≔ _residuals(model, at, g) in
  if ¬given(study.lingering) then score
  else score + censoringScores(study, model.x, at.η, g · _stepsOfHazard(model, at), meansAtEvents(model.Y, at.means))

def _stepsOfHazard(model, at) ≔ model.Y.weight · exp(−at.logTotal)

-- Under competing risks the errors are robust even if the weights count repeats. Each repeat is then a cluster.
def _sandwichWeights(study) ≔
  if given(study.areCounts) then select(study.areCounts, sqrt(study.weight), study.weight) else study.weight

-- The same after Lin and Wei. With u the sum of a cluster's scores, each times its row's `weight`, the covariance is
-- I⁻¹·(Σ uuᵀ)·I⁻¹, and the score statistic Uᵀ·(Σ uuᵀ)⁻¹·U at β = 0. The likelihood ratio is then no χ², and has no
-- p-value.
def _robust(study, model, top, weight, cluster?) ≔
  let null ≔ _scores(study, model, _atEvents(model, zeroed(top.β))),
      covariance ≔ clusteredSquares(_scores(study, model, top.ℓ.at) @ top.covariance, weight, cluster)
  in { covariance, likelihoodRatioTest ≔ { _modelBased(top, count(top.β)).likelihoodRatioTest with pValue ≔ 0 / 0 },
       waldTest ≔ quadraticTest(top.β, covariance),
       scoreTest ≔ quadraticTest(model.w @ null, clusteredSquares(null, weight, cluster)) }

-- The infinitesimal jackknife of ln Λ, for the baseline Λ = Σ dΛ at each moment: its {variance, covariance}, the second
-- with the coefficients. A row moves Λ by its own event's step, less its part rⱼ·dΛₑ / totalₑ of each step while it is
-- at risk. D sums dΛ / total.
def _robustBaseline(study, model, top, weight, cluster?) ≔
  let { w, Y, moments } ≔ model, at ≔ top.ℓ.at, perTotal ≔ exp(−at.logTotal), dΛ ≔ _stepsOfHazard(model, at),
      overTies(v) ≔ binned(moments.moment, v, count(moments.ties)),
      soFar(v) ≔ [moments.stratum[b] = moments.stratum[m] ∧ b ≤ m for m, b] @ overTies(v),
      Λ ≔ soFar(dΛ), D ≔ soFar(dΛ · perTotal), risk ≔ exp(at.η),
      ownStep ≔ binned(Y.rows, (overTies(perTotal) / moments.ties)[moments.moment], count(w)),
      during ≔ if ¬hasEntries(study) then { curves ≔ [D], sizes ≔ [−risk] }
               else { curves ≔ [D, ones(D)],
                      sizes ≔ [−risk, risk · concatenate([0], D)[lastMoment(study, moments, study.entry) + 1]] },
      after ≔ { curves ≔ [ones(D)], sizes ≔ [ownStep − overFollowUp(Y, at.r, at.dΛ · perTotal) / safe(w)] },
      { during, after } ≔ if given(study.lingering) then withCensoring(study, during, after, at.η, dΛ · perTotal)
                          else { during, after },
      dfbeta ≔ _scores(study, model, at) @ top.covariance,
      { variance, covariance } ≔ jackknife(study, moments, during, after, dfbeta, weight, cluster)
  in { variance ≔ variance / Λ², covariance ≔ [covariance[m, a] / Λ[m] / model.unit[a] for m, a] }

-- The fit that Survival's cox gives, for a study from followUp and finite covariates. The fit of a study with
-- competing risks keeps its `cause`. O(n·p·log n + n·p²) an iteration.
-- >>> coxOfStudy(followUp([1, 2, 3], [1, 1, 1]), [[1], [0], [1]], 0, 0, 0.95).coef
-- [-0.346574]
def coxOfStudy(study, x: [n, p], breslow: [], ridge?: [], level: [], cluster?, isRobust?: [], cause?) ≔
  require p > 0 else "x has no columns; kaplanMeier describes a study without covariates" in
  let robust ≔ if given(isRobust) then isRobust else 0, width ≔ criticalValue(level),
      penalty ≔ if given(ridge) then ridge else 0, model ≔ _model(study, x, breslow, penalty),
      { w, d, unit, moments } ≔ model,
      climb(ridge?) ≔ newtonMaximum(β ↦ _partialLikelihood(model, β), x, p, sum(w · d), ridge),
      top ≔ if given(ridge) then climb(model.ridge) else climb(),
      weight ≔ _sandwichWeights(study),
      { covariance, likelihoodRatioTest, waldTest, scoreTest } ≔
        if robust then _robust(study, model, top, weight, cluster) else _modelBased(top, p),
      coef ≔ top.β / unit, stdErr ≔ [sqrt(covariance[a, a]) / unit[a] for a], z ≔ coef / stdErr,
      V ≔ [covariance[a, b] / unit[a] / unit[b] for a, b], steps ≔ _steps(model, top.ℓ.at, coef),
      stratum ≔ study.stratum · ones(w), strata ≔ if hasStrata(study) then distinctValues(stratum) else [study.stratum],
      lastTime ≔ [maximum(study.time[j] for j if stratum[j] = s ∧ w[j] > 0) for s in strata],
      workings(jackknife?, areCounts?) ≔
        { breslow, ridge ≔ penalty, logVariance ≔ steps.logVariance, mean ≔ steps.mean, jackknife, lastTime, areCounts },
      ofBaseline() ≔ _robustBaseline(study, model, top, weight, cluster),
      -- A row that lingers outlasts every event.
      outlasting ≔ if given(study.lingering) then { study with time ≔ select(study.lingering.row, ∞, study.time) }
                   else study,
      freeCoefficients ≔ p − sum(model.ridge[a] · top.covariance[a, a] for a)
  in { coef, stdErr, hazardRatio ≔ exp(coef), lower ≔ exp(coef − width · stdErr), upper ≔ exp(coef + width · stdErr),
       z, pValue ≔ 2 · normalTail(abs(z)), covariance ≔ symmetricPart(V),
       logLikelihood ≔ top.value, nullLogLikelihood ≔ top.null.value, iterations ≔ top.iterations,
       likelihoodRatioTest, waldTest, scoreTest,
       baseline ≔ { time ≔ moments.time, stratum ≔ moments.stratum, strata, logHazard ≔ steps.logHazard },
       subjects ≔ sum(w > 0), events ≔ count(moments.rows),
       concordance ≔ harrellC(outlasting, moments, withTies(sortedTimeline(model.x @ top.β))), robust,
       workings ≔ if ¬given(isRobust) then workings()
                  else if given(study.areCounts) then workings(ofBaseline(), study.areCounts)
                  else if robust then workings(ofBaseline())
                  else workings({ variance ≔ zeroed(steps.logHazard), covariance ≔ zeroed(steps.mean) }),
       aic ≔ 2 · (freeCoefficients − top.value), cause, level,
       _summary ≔ ["cause, subjects, events; coef, stdErr, hazardRatio, lower, upper, pValue;",
                   "likelihoodRatioTest / waldTest / scoreTest; logLikelihood, aic, concordance, robust"],
       _counts ≔ "subjects, events, iterations", _flags ≔ "robust" }

-- ── Checking a fit ──

-- Data are those of a fit if they give its likelihood to this share.
def _sameLikelihood ≔ 1e-8

-- The model behind a fit. A fit that was saved without `workings` does not name its options. Its rule for ties is then
-- the one that gives its likelihood, and its ridge follows from score = ridge·coef, which holds at the maximum.
def _restored(fit, study, x) ≔
  require given(fit.baseline) else "fit has no baseline; it must be a whole fit of cox or of fineGray" in
  let misfit(ℓ) ≔ abs(ℓ.value − fit.logLikelihood), under(breslow) ≔ _model(study, x, breslow, 0),
      atFit(model) ≔ _partialLikelihood(model, fit.coef · model.unit),
      breslow ≔ if given(fit.workings) then fit.workings.breslow else misfit(atFit(under(1))) < misfit(atFit(under(0))),
      model ≔ under(breslow), ℓ ≔ atFit(model),
      ridge ≔ if given(fit.workings) then fit.workings.ridge
              else max(sum(ℓ.score · model.unit · fit.coef) / safe(sum(fit.coef²)), 0) in
  require misfit(ℓ) ≤ _sameLikelihood · (abs(fit.logLikelihood) + sum(model.w · model.d))
    else "these are not the data of the fit; pass the same t, d and x, and any entry, strata and weights" in
  { model ≔ { model with ridge ≔ (sqrt(ridge) / model.unit)² }, at ≔ ℓ.at }

-- The events in order of time, and then of row.
def _byTime(study, model) ≔ let byRow ≔ argsort(model.Y.rows) in byRow[argsort(study.time[model.Y.rows[byRow]])]

-- coef + D·I⁻¹·schoenfeld, where D is the weight of all the events. Its mean at a time is near the effect at that time.
def _scaledSchoenfeld(fit, model, at) ≔
  let information ≔ _information(model, at, model.Y.weight).matrix + diagonal(model.ridge),
      moves ≔ _residuals(model, at).schoenfeld @ solve(information, sum(model.Y.weight) · identity(count(fit.coef)))
  in [fit.coef[a] + moves[e, a] / model.unit[a] for e, a]

-- The residuals that Survival's coxResiduals gives. For a martingale residual M, the deviance residual is
-- sign(M)·√(−2·(M + d·ln(d − M))). O(n·p·log n).
-- >>> let study ≔ followUp([1, 2, 3], [1, 1, 1]), x ≔ [[1], [0], [1]]
-- ... in coxResidualsOf(coxOfStudy(study, x, 0, 0, 0.95), study, x).martingale
-- [0.707107, 0, -0.707107]
def coxResidualsOf(fit, study, x: [n, p], scaled: [] ≔ 0) ≔
  let { model, at } ≔ _restored(fit, study, x), { martingale, schoenfeld } ≔ _residuals(model, at),
      d ≔ model.d · (model.w > 0), inUnits(u) ≔ [u[i, a] · model.unit[a] for i, a], byTime ≔ _byTime(study, model)
  in { martingale, deviance ≔ sign(martingale) · sqrt(max(−2 · (martingale + select(d, ln1p(−martingale), 0)), 0)),
       score ≔ inUnits(_scores(study, model, at)),
       schoenfeld ≔ (if scaled then _scaledSchoenfeld(fit, model, at) else inUnits(schoenfeld))[byTime],
       times ≔ study.time[model.Y.rows[byTime]], _coordinates ≔ "times" }

-- The events' times on the Kaplan–Meier scale: 1 − the curve of all the rows, just before each, without weights, and
-- centred over the events.
def _scaleOfTime(study, rows) ≔
  let pooled ≔ lifeTable({ study with stratum ≔ 0, weight ≔ study.weight > 0 }),
      S ≔ survivalBefore(pooled)[codesIn(pooled.time, study.time[rows])]
  in sum(S) / count(S) − S

def _trendKnots ≔ 4

-- What Survival's effectsOverTime gives. The trend is the regression of the scaled residuals on a natural spline of the
-- scale of time, and each residual has about D times the variance of its coefficient. O(n·p·log n).
-- >>> let study ≔ followUp([1, 2, 3], [1, 1, 1]), x ≔ [[1], [0], [1]]
-- ... in schoenfeldTrend(coxOfStudy(study, x, 0, 0, 0.95), study, x, 0.95).effect
-- [[2.214087], [-2.907234], [-0.346574]]
def schoenfeldTrend(fit, study, x: [n, p], level: []) ≔
  let { model, at } ≔ _restored(fit, study, x), byTime ≔ _byTime(study, model), rows ≔ model.Y.rows[byTime],
      residual ≔ _scaledSchoenfeld(fit, model, at)[byTime], w ≔ model.w[rows] / sum(model.Y.weight),
      g ≔ _scaleOfTime(study, rows), seen ≔ distinctValues(g), knots ≔ min(_trendKnots, count(seen)) in
  require knots > 1 else "the events all have one time, so they can show no trend" in
  let B ≔ transpose(concatenate([ones(g)], transpose(naturalSpline(g, quantile(seen, range(knots) / (knots − 1)))))),
      toCurve ≔ B @ solve(weightedSquares(w, B), identity(columns(B))),
      effect ≔ toCurve @ (transpose(scaledRows(w, B)) @ residual), leverage ≔ einsum("ek,ek->e", toCurve, B),
      margin ≔ criticalValue(level) · [sqrt(leverage[e]) · fit.stdErr[a] for e, a]
  in { residual, effect, lower ≔ effect − margin, upper ≔ effect + margin, coef ≔ fit.coef, times ≔ study.time[rows],
       _coordinates ≔ "times", _summary ≔ "effect" }

-- The information on a trend is only rounding if it is below this share of that before β was estimated.
def _leastInformation ≔ 1e-10

-- It is so too if it is below this share of the information on β.
def _rounding ≔ 1e-14

-- Grambsch and Therneau's test, as Survival's proportionalHazards gives it: the score test of θ = 0, if the
-- coefficients at time t are β + θ·g(t). g is the Kaplan–Meier scale of time.
-- The score for θ is Σₑ gₑ·(wₑ·xₑ − w̄ₑ·x̄ₑ). Its variance, with β estimated, is
-- Iθθ − Iβθ·Iββ⁻¹·Iβθ, where the blocks weight each event's information by g², g and 1. A ridge acts on θ as on β.
-- If the test `isRobust`, the variance is Σ uuᵀ over the clusters, where u is the score residual for θ less
-- Iβθ·Iββ⁻¹ times that for β. O(n·p·log n + n·p²).
-- >>> let study ≔ followUp([1, 2, 3], [1, 1, 1]), x ≔ [[1], [0], [1]]
-- ... in grambschTherneau(coxOfStudy(study, x, 0, 0, 0.95), study, x).statistic
-- [1.414214]
def grambschTherneau(fit, study, x: [n, p], isRobust: [] ≔ 0, cluster?) ≔
  let { model, at } ≔ _restored(fit, study, x), rows ≔ model.Y.rows, ridge ≔ diagonal(model.ridge),
      g ≔ _scaleOfTime(study, rows),
      score ≔ (g · model.w[rows]) @ model.x[rows] − (g · model.Y.weight) @ meansAtEvents(model.Y, at.means),
      I(v) ≔ _information(model, at, v · model.Y.weight).matrix, Iββ ≔ I(1) + ridge, Iβθ ≔ I(g), Iθθ ≔ I(g²) + ridge,
      information ≔ Iθθ − Iβθ @ solve(Iββ, Iβθ),
      isStill ≔ [¬(information[a, a] > _leastInformation · Iθθ[a, a] + _rounding · Iββ[a, a]) for a],
      these ≔ entryNames(isStill, { x ≔ x[0] }) in
  require ¬any(isStill) else "{these} varies among those at risk at only one event time, so it can show no trend" in
  let u ≔ _scores(study, model, at, g) − _scores(study, model, at) @ solve(Iββ, Iβθ),
      variance ≔ if isRobust then clusteredSquares(u, _sandwichWeights(study), cluster) else information,
      statistic ≔ [score[a]² / variance[a, a] for a]
  in { statistic, pValue ≔ chiSquareTail(statistic, 1), overall ≔ quadraticTest(score, variance) }
