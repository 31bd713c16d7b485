-- The workings of Cox's proportional hazards model. Its entry points are in Prelude.Survival.
open Prelude.RiskSets

-- ── The partial likelihood ──
-- Efron's rule needs two risk sets where events tie: just before them, and just after. So time is counted in
-- ticks: a stratum's m-th moment has the ticks 2m − 1 and 2m, and a row that fails there leaves between the two.

def _momentsUpTo(moments, times, strata) ≔
  let grid ≔ zeros(count(times), count(moments.time))
  in einsum("ik->i", sameStratum(grid, strata, moments.stratum) · (laidOver(grid, moments.time) ≤ lifted(grid, times)))

def _inTicks(study, moments) ≔
  let exit ≔ 2 · _momentsUpTo(moments, study.time, study.stratum) − study.event in
  { entry ≔ if rank(study.entry) = 0 then 0 else 2 · _momentsUpTo(moments, study.entry, study.stratum),
    time ≔ select(study.weight > 0, exit, 0), stratum ≔ study.stratum }

-- The set before each moment, and then the set after each of those that are `tied`.
def _sets(study, moments, tied) ≔
  let m ≔ _momentsUpTo(moments, moments.time, if rank(study.stratum) = 0 then 0 else moments.stratum)
  in { time ≔ concatenate(2 · m − 1, 2 · m[tied]), stratum ≔ concatenate(moments.stratum, moments.stratum[tied]) }

-- Each event's term in the likelihood: its two sets (one, if it has no ties), how far it lies between them,
-- and the mean weight of its ties.
def _terms(study, moments, breslow) ≔
  let at ≔ moments.moment, k ≔ count(moments.time), isTied ≔ moments.ties > 1 ∧ ¬breslow, tied ≔ which(isTied)
  in { sets ≔ _sets(study, moments, tied), tied ≔ tied, before ≔ at,
       after ≔ select(isTied, k + cumsum(isTied) − 1, range(k))[at],
       fraction ≔ select(breslow, 0, moments.place / moments.ties[at]),
       weight ≔ (binned(at, study.weight[moments.rows], k) / moments.ties)[at] }

-- exp(η) overflows when predictors lie far apart. So each row's η is measured from a floor, a multiple of _storey, and
-- each risk set's from its highest floor. Rows two floors down are nothing beside it. Nearly always, every floor is 0.
def _storey ≔ 256

def _floors(atRisk, η) ≔
  let row ≔ _storey · floor(η / _storey + 0.5), isFlat ≔ maximum(abs(row)) = 0
  in { isFlat ≔ isFlat, row ≔ row,
       set ≔ if isFlat then zeros(rows(atRisk)) else einmaxplus("sj,j->s", ln(atRisk), row) }

-- The risk sets, cut down to the rows k floors below the highest.
def _floorsDown(atRisk, floors, k) ≔ atRisk · (laidOver(atRisk, floors.row) = lifted(atRisk, floors.set − k · _storey))

def _overRows(atRisk, risk, values) ≔ einsum("sj,j,j...->s...", atRisk, risk, values)
def _overSets(atRisk, risk, values) ≔ risk · einsum("sj,s->j", atRisk, values)

-- A sum over the risk sets, one way or the other, with each risk measured from its set's floor.
def _summed(over, atRisk, floors, risk, values) ≔
  if floors.isFlat then over(atRisk, risk, values)
  else over(_floorsDown(atRisk, floors, 0), risk, values)
       + exp(−_storey) · over(_floorsDown(atRisk, floors, 1), risk, values)

def _gram(w, x) ≔ einsum("i,ia,ib->ab", w, x, x)

-- ℓ(β) = Σ (η − ln total) over the events, with its gradient and its negative Hessian. An event's total is that of the
-- set before, moved part of the way to that of the set after: 0, 1/m, 2/m, … for m tied events, or 0 for Breslow.
def _partialLikelihood(model, β) ≔
  let x ≔ model.x, terms ≔ model.terms, before ≔ terms.before, after ≔ terms.after, w ≔ terms.weight,
      atRisk ≔ riskSets(model.ticks, terms.sets), sets ≔ rows(atRisk), moments ≔ sets − count(terms.tied),
      η ≔ apply(x, β), floors ≔ _floors(atRisk, η), risk ≔ model.weight · exp(η − floors.row),
      totals ≔ _summed(_overRows, atRisk, floors, risk, ones(risk)),
      sums ≔ _summed(_overRows, atRisk, floors, risk, x), means ≔ sums / lifted(sums, safe(totals)),

      -- Each event's total, and the shares u and v of it that come from its two sets.
      early ≔ (1 − terms.fraction) · totals[before],
      late ≔ terms.fraction · totals[after] · exp(floors.set[after] − floors.set[before]),
      total ≔ early + late, u ≔ early / total, v ≔ late / total,

      -- The events that each set accounts for, shared out among its rows by their risk.
      failures ≔ binned(before, w · u, sets) + binned(after, w · v, sets),
      expected ≔ _summed(_overSets, atRisk, floors, risk, failures / safe(totals)),

      -- Σ E[xxᵀ] − Σ x̄x̄ᵀ over the events, where x̄ = u·(mean before) + v·(mean after).
      squares ≔ _gram(expected, x), shifts ≔ slice(means, moments, sets) − means[terms.tied],
      meanSquares ≔ _gram(failures, means) − _gram(binned(after − moments, w · u · v, rows(shifts)), shifts)
  in { value ≔ sum(model.failed · η) − sum(w · (floors.set[before] + ln(total))),
       score ≔ einsum("j,jp->p", model.failed − expected, x),
       information ≔ squares − meanSquares, squares ≔ einsum("aa->a", squares),
       logHazard ≔ ln(binned(before, w / total, moments)) − floors.set[range(moments)] }

-- ── Newton's method ──

def _diagonal(v) ≔
  let grid ≔ einsum("a,b->ab", ones(v), ones(v))
  in select(lifted(grid, positions(v)) = laidOver(grid, positions(v)), lifted(grid, v), 0)

-- A variance is inflated when the information in its column is the small difference of large sums. Past this factor,
-- rounding would reach the standard error's fifth digit.
def _mostInflation ≔ 1e11

-- The penalised likelihood at β, and the Newton step from there.
def _newton(model, β) ≔
  let ℓ ≔ _partialLikelihood(model, β), score ≔ ℓ.score − model.ridge · β,
      information ≔ ℓ.information + _diagonal(model.ridge), covariance ≔ solve(information, _diagonal(ones(β))),
      step ≔ apply(covariance, score), inflation ≔ einsum("aa->a", covariance) · (ℓ.squares + model.ridge)
  in { β ≔ β, ℓ ≔ ℓ, height ≔ ℓ.value − sum(model.ridge · β²) / 2, step ≔ step, gain ≔ sum(score · step),
       information ≔ information, covariance ≔ covariance,
       isSound ≔ sum(¬(0 < inflation < _mostInflation)) = 0,
       hasConverged ≔ sum(¬(abs(step) ≤ (1e-7 + 1e-15 · inflation) · (1 + abs(β)))) = 0 }

-- Tries β + step. A step that loses height is halved, and none may do much more than double a coefficient. When the
-- events are separated, the steps stay long while the gain dies away.
def _climb(model, β, step, height, null, turn) ≔
  let here ≔ _newton(model, β + step), events ≔ sum(model.failed),
      null ≔ { value ≔ select(turn = 0, here.height, null.value), gain ≔ select(turn = 0, here.gain, null.gain) },
      hasFallen ≔ ¬(here.height ≥ height − 1e-10 · (events + abs(height))),
      isAdrift ≔ maximum(model.ridge) = 0 ∧ here.gain < 1e-14 · events ∧ sum(abs(here.step)) > 0.1,
      stride ≔ maximum(abs(here.step) / max(abs(here.β), 8))
  in if turn ≥ 300 ∨ ¬hasFallen ∧ (here.hasConverged ∨ isAdrift ∨ ¬here.isSound)
     then { top ≔ here, lastStep ≔ step, null ≔ null, iterations ≔ turn }
     else if hasFallen then _climb(model, β, step / 2, height, null, turn + 1)
     else _climb(model, here.β, here.step / max(stride, 1), here.height, null, turn + 1)

-- Each stops the call. A condition over all the columns lets the error give the column's name.
def _constant(x, column) ≔
  require range(columns(x)) ≠ column
    else "x has a column that is constant among the rows at risk together, so its effect is unknown; drop it" in 0

def _collinear(x, column, first) ≔
  require range(columns(x)) ≠ column
    else "x has a column that is collinear with column {first}, alone or with others; drop one, or pass ridge" in 0

def _separating(x, column) ≔
  require range(columns(x)) ≠ column
    else "x has a column that separates the events, alone or with others, or has a wild outlier; drop it or raise ridge"
  in 0

-- Blames a column, if the climb did not end at a maximum.
def _checkMaximum(x, climb) ≔
  let top ≔ climb.top, squares ≔ top.ℓ.squares in
  if top.isSound ∧ top.hasConverged then 1
  else if climb.iterations > 0 then _separating(x, argmax(abs(climb.lastStep)))
  else let isFlat ≔ einsum("aa->a", top.information) ≤ squares / _mostInflation in
    if sum(isFlat) > 0 then _constant(x, argmax(isFlat))
    else let variances ≔ einsum("aa->a", solve(top.information + _diagonal(1e-13 · squares), _diagonal(ones(squares)))),
             inflation ≔ abs(variances · squares), involved ≔ which(¬(inflation < 1e-6 · maximum(inflation)))
         in _collinear(x, maximum(involved), minimum(involved))

-- ── The fit ──

-- For each row, the mean of x over the events of its stratum.
def _centres(study, x) ≔
  let failed ≔ study.event · study.weight > 0 in
  if rank(study.stratum) = 0 then laidOver(x, einsum("j,jp->p", failed / sum(failed), x))
  else let same ≔ sameStratum(zeros(rows(x), rows(x)), study.stratum, study.stratum)
       in einsum("ij,j,jp->ip", same, failed / safe(einsum("ij,j->i", same, failed)), x)

-- The fit that Survival's cox gives, for a study from followUp and finite covariates. O(n·p·log n + n·p²) an iteration.
-- >>> coxOfStudy(followUp([1, 2, 3], [1, 1, 1], −∞, 0, 1), [[1], [0], [1]], 0, 0, 0.95).coef
-- [-0.346574]
def coxOfStudy(study, x: [n, p], breslow: [], ridge: [], level: []) ≔
  require p > 0 else "x has no columns; kaplanMeier describes a study without covariates" in
  let width ≔ criticalValue(level), moments ≔ eventMoments(study), ticks ≔ _inTicks(study, moments),

      -- The climb sees each column centred, and within ±1. Rows that are in no risk set have no say.
      centres ≔ _centres(study, x), centred ≔ select(lifted(x, ticks.time > ticks.entry), x − centres, 0),
      unit ≔ safe(max(einmax("jp->p", abs(centred)), sqrt(ridge))),
      model ≔ { x ≔ centred / laidOver(x, unit), ridge ≔ (sqrt(ridge) / unit)², ticks ≔ ticks,
                terms ≔ _terms(study, moments, breslow), weight ≔ study.weight, failed ≔ study.event · study.weight },
      climb ≔ _climb(model, zeros(p), zeros(p), −∞, { value ≔ 0, gain ≔ 0 }, 0), _ ≔ _checkMaximum(x, climb),

      top ≔ climb.top, β ≔ top.β + top.step, coef ≔ β / unit, value ≔ top.ℓ.value + sum(top.ℓ.score · top.step),
      stdErr ≔ sqrt(einsum("aa->a", top.covariance)) / unit, z ≔ coef / stdErr,
      covariance ≔ top.covariance / lifted(top.covariance, unit) / laidOver(top.covariance, unit),
      firstRows ≔ moments.rows[which(moments.place = 0)]
  in { coef ≔ coef, stdErr ≔ stdErr, hazardRatio ≔ exp(coef),
       lower ≔ exp(coef − width · stdErr), upper ≔ exp(coef + width · stdErr),
       z ≔ z, pValue ≔ 2 · normalTail(abs(z)), covariance ≔ (covariance + einsum("ab->ba", covariance)) / 2,
       logLikelihood ≔ value, nullLogLikelihood ≔ climb.null.value, iterations ≔ climb.iterations,
       likelihoodRatioTest ≔ chiSquareTest(max(2 · (value − climb.null.value), 0), p),
       waldTest ≔ chiSquareTest(einsum("a,ab,b->", β, top.information, β), p),
       scoreTest ≔ chiSquareTest(climb.null.gain, p),
       baseline ≔ { time ≔ moments.time, stratum ≔ moments.stratum,
                    strata ≔ distinctValues(study.stratum · ones(study.time)),
                    logHazard ≔ top.ℓ.logHazard − apply(centres[firstRows], coef) } }

-- ── Prediction ──

-- The stratum of each of m subjects. NaN stands for none given.
def _strataOf(baseline, strata, m) ≔
  let known ≔ baseline.strata, isGiven ≔ if rank(strata) = 0 then ¬isMissing(strata) else 1 in
  require isGiven ∨ count(known) = 1
    else "the fit has strata, so pass strata: a label for each row of x, or one for all" in
  require if rank(strata) = 1 then count(strata) = m else rank(strata) = 0
    else "strata must be one label, or a vector with a label for each of the {m} rows of x" in
  let stratum ≔ select(isGiven, strata, known[0]) + zeros(m), grid ≔ zeros(m, count(known)) in
  require einsum("ik->i", lifted(grid, stratum) = laidOver(grid, known)) > 0
    else "strata has a label that the fit has not seen" in stratum

-- ln of the cumulative baseline hazard, for each of m strata at each time.
def _logBaseline(baseline, strata: [m], times: [k]) ≔
  let labels ≔ distinctValues(strata), table ≔ zeros(count(labels), k), cells ≔ size(table),
      grid ≔ zeros(cells, count(baseline.time)),
      passed ≔ sameStratum(grid, reshape(lifted(table, labels), cells), baseline.stratum)
               · (laidOver(grid, baseline.time) ≤ lifted(grid, reshape(laidOver(table, times), cells)))
  in reshape(einlogsum("ci,i->c", ln(passed), baseline.logHazard), count(labels), k)[codesIn(labels, strata)]

-- The m×k curves that Survival's coxSurvival gives, from a fit's baseline and coefficients. O(m·p + (m·k + n) log n).
-- >>> coxCurves({ time ≔ [1], stratum ≔ [0], strata ≔ [0], logHazard ≔ [0] }, [1], [[0]], [0, 1], 0)
-- [[1, 0.367879]]
def coxCurves(baseline, coef: [p], x: [m, p], times: [k], strata) ≔
  let logBaseline ≔ _logBaseline(baseline, _strataOf(baseline, strata, m), times + roundingError(times, baseline.time))
  in exp(−exp(lifted(logBaseline, apply(x, coef)) + logBaseline))
