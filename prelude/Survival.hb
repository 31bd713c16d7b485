-- Survival analysis: curves, the log-rank test, competing risks, concordance and Cox regression.
--
-- Throughout, t holds n times, and d is 1 for an event and 0 for a censoring. The options mean the same everywhere:
--   entry    row j is at risk on (entryⱼ, tⱼ]; without it, from the start, time 0 included
--   strata   a numeric label for each row; only rows with the same label are compared
--   weights  a row of weight 3 stands for three subjects, and one of weight 0 for none
open Prelude.RiskSets
open Prelude.Cox

-- ── Curves ──

def _timelineOf(rows, t) ≔
  let line ≔ timeline(t[rows]) in { rows ≔ rows[line.rows], times ≔ line.times, tick ≔ line.tick }

-- The rows that carry weight, with each time restated as its position among the distinct `times`.
def _inOrder(study) ≔
  let coded ≔ if minimum(study.weight) = 0 then _timelineOf(which(study.weight > 0), study.time) else study.line,
      order ≔ coded.rows
  in { order ≔ order, times ≔ coded.times, time ≔ coded.tick, event ≔ study.event[order], weight ≔ study.weight[order],
       entry ≔ if rank(study.entry) = 0 then −1 else codesIn(coded.times, study.entry[order]), stratum ≔ 0 }

-- At each distinct time: the weight that fails there, the weight that is at risk and does not, and the product limit.
def _lifeTable(study) ≔
  let t ≔ study.time, d ≔ study.event, w ≔ study.weight, τ ≔ positions(study.times),
      entered ≔ hasEntered(study, { time ≔ τ, stratum ≔ 0 }),
      endsAt ≔ laidOver(entered, t) = lifted(entered, τ), outlasts ≔ laidOver(entered, t) > lifted(entered, τ),
      events ≔ apply(endsAt, w · d),
      -- Counted, since atRisk − events would cancel under weights.
      survivors ≔ apply(entered · outlasts, w) + apply(endsAt, w · (1 − d))
  in { time ≔ study.times, events ≔ events, survivors ≔ survivors, atRisk ≔ events + survivors,
       logSurvival ≔ −cumsum(ln1p(events / survivors)) }

-- The Kaplan–Meier table: {time, atRisk, events, survival, stdErr, lower, upper, cumulativeHazard} at each distinct
-- time, and the median. The standard error is Greenwood's, the band is log-log, and the cumulative hazard is
-- Nelson and Aalen's. The median is the first time at which survival is ½ or less, or ∞ if there is none. O(n log n).
-- >>> kaplanMeier([3, 1, 4, 2], [1, 1, 0, 0]).survival
-- [0.75, 0.75, 0.375, 0.375]
fn kaplanMeier(t: [n], d: [n], entry ≔ −∞, weights ≔ 1, level: [] ≔ 0.95) ↦
  let table ≔ _lifeTable(_inOrder(followUp(t, d, entry, 0, weights))), lnS ≔ table.logSurvival, S ≔ exp(lnS),
      hazard ≔ table.events / table.atRisk, σ ≔ sqrt(cumsum(hazard / table.survivors)),
      isInside ≔ −∞ < lnS < 0, power ≔ exp(criticalValue(level) · σ / −lnS)
  in { time ≔ table.time, atRisk ≔ table.atRisk, events ≔ table.events, survival ≔ S,
       stdErr ≔ select(isInside, S · σ, 0),
       lower ≔ select(isInside, exp(lnS · power), S), upper ≔ select(isInside, exp(lnS / power), S),
       cumulativeHazard ≔ cumsum(hazard),
       median ≔ minimum(select(S ≤ 0.5 + 1e-11, table.time, ∞)) }

def _shapedLike(x, v) ≔ if rank(x) = 0 then v[0] else if rank(x) = 1 then v else reshape(v, rows(x), columns(x))

-- A saved curve may have been sorted by another column.
def _readCurve(time: [k], survival: [k], times) ≔
  require ¬isMissing(time) else "the curve has a missing time" in
  let error ≔ roundingError(times, time), S ≔ concatenate([1], survival[argsort(time)])[1 + codesIn(time, times + error)]
  in select(times − error ≤ maximum(time) ∨ S = 0, S, 0 / 0)

def _flat(x) ≔ reshape(x, size(x))

-- A curve from kaplanMeier, read at one time, or at a vector or matrix of them in any order. It is 1 before the first
-- time, and NaN after the last, unless it has reached 0. O((n + k) log n) for k times.
-- >>> survivalAt(kaplanMeier([3, 1, 4, 2], [1, 1, 0, 0]), [0, 1, 3.5])
-- [1, 0.75, 0.375]
fn survivalAt(curve, times) ↦
  require rank(times) ≤ 2 else "times must be a number, a vector or a matrix" in
  require ¬isMissing(times) else "times has a missing entry" in
  _shapedLike(times, _readCurve(_flat(curve.time), _flat(curve.survival), _flat(times)))

-- Each table below has a column for every cause, or group.
def _mostColumns ≔ 1000

-- The Aalen–Johansen estimate under competing risks. cause is 0 for a censoring, or 1, 2, … for the kind of event.
-- Gives {time, incidence}: at each distinct time, the chance of having failed from each cause, cause c in column c − 1.
-- O(n log n + n·causes).
-- >>> cumulativeIncidence([1, 2, 3, 4], [1, 2, 0, 1]).incidence
-- [[0.25, 0], [0.25, 0.25], [0.25, 0.25], [0.75, 0.25]]
fn cumulativeIncidence(t: [n], cause: [n], entry ≔ −∞, weights ≔ 1) ↦
  let most ≔ _mostColumns in
  require 0 ≤ cause ≤ most ∧ cause = floor(cause)
    else "a cause is 0 for a censoring, or a whole number from 1 to {most} for an event" in
  let study ≔ _inOrder(followUp(t, cause > 0, entry, 0, weights)), table ≔ _lifeTable(study),
      k ≔ count(table.time), causes ≔ maximum(cause), cell ≔ study.time · causes + cause[study.order] − 1,
      events ≔ reshape(binned(cell, study.event · study.weight, k · causes), k, causes),
      survivalBefore ≔ exp(concatenate([0], table.logSurvival)[range(k)])
  in { time ≔ table.time, incidence ≔ cumsum(events · lifted(events, survivalBefore / table.atRisk)) }

-- ── The log-rank test ──

-- The statistic uᵀV⁻u, and the rank of V, by eliminating one group after another. V has −links off its diagonal, and
-- rows that sum to 0. So each pivot is a sum of links, and is exactly 0 for a group with none left to compare with.
def _eliminate(g, u, links, statistic, df) ≔
  if g = count(u) then { statistic ≔ statistic, df ≔ df }
  else let link ≔ select(positions(u) > g, links[g], 0), pivot ≔ sum(link), share ≔ link / safe(pivot)
       in _eliminate(g + 1, u + u[g] · share, links + einsum("a,b->ab", link, share),
                     statistic + select(pivot > 0, u[g]² / pivot, 0), df + (pivot > 0))

-- The log-rank test that all groups share one survival curve: {statistic, df, pValue}. group holds any numeric labels.
-- df is one less than the number of groups, leaving out any that are never at risk beside another.
-- O(n·groups·log n + n·groups²).
-- >>> logRank([1, 2, 3, 4], [1, 1, 1, 1], [0, 0, 1, 1]).statistic
-- 2.882353
fn logRank(t: [n], d: [n], group: [n], entry ≔ −∞, strata ≔ 0) ↦
  require ¬isMissing(group) else "group has a missing label" in
  let study ≔ followUp(t, d, entry, strata, 1), labels ≔ distinctValues(group),
      groups ≔ count(labels), most ≔ _mostColumns in
  require 2 ≤ groups ≤ most
    else "group must have from 2 to {most} different labels, but has {groups}; cox takes a continuous covariate" in
  let moments ≔ eventMoments(study), events ≔ moments.ties,
      isMember ≔ lifted(zeros(n, groups), group) = laidOver(zeros(n, groups), labels),
      members ≔ einsum("kj,jg->kg", riskSets(study, moments), isMember),
      atRisk ≔ einsum("kg->k", members), share ≔ members / lifted(members, atRisk),
      observed ≔ einsum("j,jg->g", d, isMember), expected ≔ einsum("k,kg->g", events, share),
      links ≔ einsum("k,kg,kh->gh", events · (atRisk − events) / safe(atRisk − 1), share, share),
      test ≔ _eliminate(0, observed − expected, links, 0, 0) in
  require test.df > 0
    else "there is nothing to compare: at no event in d are two groups at risk, with someone who survives it" in
  chiSquareTest(test.statistic, test.df)

-- ── Concordance ──

-- The weight of the pairs i, j that `chosen` marks, in which i fails and j outlasts that event.
def _pairs(study, chosen) ≔
  let mine ≔ lifted(chosen, study.time), theirs ≔ laidOver(chosen, study.time), w ≔ study.weight, d ≔ study.event
  in sum(w · d · (apply(chosen · (theirs > mine), w) + apply(chosen · (theirs = mine), w · (1 − d))))

-- The same, among the pairs in which j has entered. A sum is quick over two orderings but not three, so the rows that
-- have yet to enter are counted, and then taken off.
def _enteredPairs(study, chosen) ≔
  if rank(study.entry) = 0 then _pairs(study, chosen)
  else let waiting ≔ chosen · (laidOver(chosen, study.entry) ≥ lifted(chosen, study.time))
       in max(_pairs(study, chosen) − sum(study.weight · study.event · apply(waiting, study.weight)), 0)

-- Harrell's C: of the pairs in which one subject is seen to fail before the other, the share in which that one has the
-- higher risk. Equal risks count ½, two events at one time are no pair, and a censoring outlasts an event at its time.
-- For a fit of cox, the risk is x·coef. O(n log n).
-- >>> concordance([1, 2, 3, 4], [1, 1, 1, 0], [9, 5, 7, 1])
-- 0.833333
fn concordance(t: [n], d: [n], risk: [n], entry ≔ −∞, strata ≔ 0, weights ≔ 1) ↦
  require ¬isMissing(risk) else "risk has a missing entry" in
  let study ≔ followUp(t, d, entry, strata, weights), mine ≔ lifted(zeros(n, n), risk), theirs ≔ laidOver(mine, risk),
      entered ≔ hasEntered(study, study), pairs ≔ _pairs(study, entered),
      tied ≔ _pairs(study, entered · (mine = theirs)),
      concordant ≔ _enteredPairs(study, sameStratum(mine, strata, strata) · (mine > theirs)) in
  require pairs > 0 else "no event in d has a subject who outlasts it, so there is no pair to compare" in
  (concordant + tied / 2) / pairs

-- ── Cox regression ──

def _checkCovariates(x) ≔ require abs(x) < ∞ else "covariates must be finite; drop or impute the rows with gaps" in 1

def _covariates(t: [n], x: [n, p]) ≔ x

def _subjects(coef: [p], x: [m, p]) ≔ x

-- Cox regression: the hazard of row j is a baseline times exp(xⱼ·coef). t holds the times, d is 1 for an event and 0
-- for a censoring, and x is n×p, or a vector for one covariate. Columns need no centring or scaling.
--   entry    row j is at risk on (entryⱼ, tⱼ]: for late entry, and for covariates that change
--   strata   a numeric label for each row; each stratum has a baseline of its own
--   weights  case weights; standard errors are model-based
--   breslow  1 for Breslow's rule for tied events, 0 for Efron's
--   ridge    subtracts ½·ridge·‖coef‖² from the log partial likelihood
--   level    of the band on the hazard ratio
-- Gives {coef, stdErr, hazardRatio, lower, upper, z, pValue}, each of length p; the p×p covariance; logLikelihood and
-- nullLogLikelihood, without the penalty; iterations; likelihoodRatioTest, waldTest and scoreTest of coef = 0, each
-- {statistic, df, pValue}; and the baseline that coxSurvival reads.
-- O(n·p·log n + n·p²) an iteration, in O(n·p) memory.
-- >>> cox([1, 2, 3, 4, 5, 6], [1, 1, 1, 1, 1, 1], [1, 1, 0, 1, 0, 0]).coef
-- [1.687846]
fn cox(t: [n], d: [n], x, entry ≔ −∞, strata ≔ 0, weights ≔ 1, breslow: [] ≔ 0, ridge: [] ≔ 0, level: [] ≔ 0.95) ↦
  require breslow = 0 ∨ breslow = 1 else "breslow is 0 for Efron's rule or 1 for Breslow's, but is {breslow}" in
  require 0 ≤ ridge < ∞ else "ridge must be finite and not negative, but is {ridge}" in
  let study ≔ followUp(t, d, entry, strata, weights), _ ≔ _checkCovariates(x)
  in coxOfStudy(study, _covariates(t, if rank(x) = 1 then reshape(x, count(x), 1) else x), breslow, ridge, level)

-- The survival curves that a fit of cox predicts: one row for each of the m rows of x, one column for each of the k
-- times. A vector x is one subject, or, when the fit has one covariate, one value for each subject. A stratified fit
-- needs strata: a label for each subject, or one for all. The baseline follows the fit's rule for ties.
-- O(m·p + (m·k + n) log n).
-- >>> coxSurvival(cox([1, 2, 3], [1, 1, 1], [1, 0, 1]), [0, 1], [0, 1])
-- [[1, 0.660860], [1, 0.746102]]
fn coxSurvival(fit, x, times, strata ≔ 0 / 0) ↦
  let p ≔ count(fit.coef), _ ≔ _checkCovariates(x) in
  require rank(x) ≥ 2 ∨ p = 1 ∨ size(x) = p
    else "x must have a row for each subject, and a column for each of the fit's {p} covariates" in
  require rank(times) < 2 else "times must be a vector" in
  require ¬isMissing(times) else "times has a missing entry" in
  coxCurves(fit.baseline, fit.coef, _subjects(fit.coef, if rank(x) < 2 then reshape(x, size(x) / p, p) else x),
            reshape(times, size(times)), strata)
