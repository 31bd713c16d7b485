-- Survival analysis: curves, the log-rank test, competing risks, concordance, and Cox and parametric regression.
--
-- Throughout, t holds n times, and d is 1 for an event and 0 for a censoring. Times that differ only by rounding are
-- one time. The options mean the same everywhere:
--   entry    row j is at risk on (entryⱼ, tⱼ]; without it, from the start, time 0 included
--   strata   a label for each row; only rows with the same label are compared
--   weights  a row of weight 3 stands for three subjects, and one of weight 0 for none. If any weight is fractional
--            they are sampling weights, and errors are robust
--   cluster  a label for each row; rows with the same label may be correlated, and errors are robust
--   robust   1 or 0, to overrule that choice of errors
--   level    of the confidence bands
open Prelude.RiskSets
open Prelude.Workings.Cox
open Prelude.Workings.FailureTimes
open Prelude.Workings.LifeTables

-- ── Curves ──

def _checkGroup(t: [n], group?: [n]) ≔
  if given(group) then (require ¬isMissing(group) else "group has a missing label" in 1) else 1

-- The Kaplan–Meier table: {time, atRisk, events, survival, stdErr, lower, upper, cumulativeHazard, censored} at each
-- distinct time. The standard error is Greenwood's, the band is log-log, and the cumulative hazard is Nelson and
-- Aalen's. median, medianLower and medianUpper are the first times at which survival, lower and upper are ½ or less,
-- or ∞. With `group`, the groups' tables follow one another, the column `group` tells them apart, and the medians have
-- an entry for each of the `groups`. O(n log n).
-- >>> kaplanMeier([3, 1, 4, 2], [1, 1, 0, 0]).survival
-- [0.75, 0.75, 0.375, 0.375]
fn kaplanMeier(t: [n], d: [n], entry?, weights?, level: [] ≔ 0.95, group?: labels, robust?: []) ↦
  require _checkGroup(t, group) in
  let table ≔ lifeTable(followUp(t, d, entry, group, weights)) in
  if given(weights) ∨ given(robust) then productLimit(table, level, needsRobustErrors(weights, robust ≔ robust))
  else productLimit(table, level)

def _flat(x) ≔ reshape(x, size(x))

-- A curve's rows in order of group and then of time, since a saved one may have been sorted by another column.
def _inOrder(curve) ≔
  let time ≔ _flat(curve.time), byTime ≔ argsort(time) in
  require ¬isMissing(time) else "the curve has a missing time" in
  if ¬given(curve.group) then { order ≔ byTime, time ≔ time[byTime], group ≔ zeroed(time), groups ≔ 1 }
  else let labels ≔ if given(curve.groups) then _flat(curve.groups) else distinctValues(_flat(curve.group)),
           group ≔ argsort(labels)[codesIn(sort(labels), _flat(curve.group) + zeroed(time))],
           order ≔ byTime[argsort(group[byTime])]
       in { order, time ≔ time[order], group ≔ group[order], groups ≔ count(labels) }

-- Where each group's curve stands at each time: the `last` row at or before it (−1 if none), and the `next` at or after
-- it (∞ if none). Past its last row a curve is unknown, unless it has reached 0.
def _steps(rows, S, times: [k]) ≔
  require ¬isMissing(times) else "times has a missing entry" in
  let { time, group, groups } ≔ rows, error ≔ roundingError(times, time), until ≔ times + error, from ≔ times − error,
      last ≔ max([maximum(c for c if group[c] = g ∧ time[c] ≤ until[τ]) for g in range(groups), τ], −1),
      next ≔ [minimum(c for c if group[c] = g ∧ time[c] ≥ from[τ]) for g in range(groups), τ]
  in { last, next, isKnown ≔ next < ∞ ∨ concatenate([1], S)[last + 1] = 0 }

-- A column at those steps, given its value before the first.
def _read(steps, start, v) ≔ select(steps.isKnown, concatenate([start], v)[steps.last + 1], 0 / 0)

-- From groups × times to the shape of the times, after an axis for the groups if the curve has them.
def _shaped(curve, times, v: [groups, k]) ≔
  require rank(times) ≤ 2 else "times must be a number, a vector or a matrix" in
  let byGroup ≔ if rank(times) = 0 then v[:, 0]
                else if rank(times) = 1 then v else reshape(v, groups, rows(times), columns(times))
  in if given(curve.group) then byGroup else byGroup[0]

def _vector(x) ≔ if rank(x) = 1 then x else _flat(x)

-- A curve from kaplanMeier, read at one time, or at a vector or matrix of them in any order; with groups, a row for
-- each. It is 1 before the first time, and NaN after the last, unless it has reached 0. O((n + k) log n) for k
-- readings.
-- >>> survivalAt(kaplanMeier([3, 1, 4, 2], [1, 1, 0, 0]), [0, 1, 3.5])
-- [1, 0.75, 0.375]
fn survivalAt(curve, times) ↦
  let rows ≔ _inOrder(curve), S ≔ _flat(curve.survival)[rows.order]
  in _shaped(curve, times, _read(_steps(rows, S, _vector(times)), 1, S))

-- {survival, stdErr, lower, upper, atRisk}, read as survivalAt reads. atRisk is that of the curve's first row at or
-- after each time, and 0 past its end. O((n + k) log n).
-- >>> bandAt(kaplanMeier([3, 1, 4, 2], [1, 1, 0, 0]), [0, 2.5]).atRisk
-- [4, 2]
fn bandAt(curve, times) ↦
  let rows ≔ _inOrder(curve), column(v) ≔ _flat(v)[rows.order],
      steps ≔ _steps(rows, column(curve.survival), _vector(times)),
      at(start, v) ≔ _shaped(curve, times, _read(steps, start, column(v))),
      atRisk ≔ select(steps.next < ∞, column(curve.atRisk)[min(steps.next, count(rows.time) − 1)], 0)
  in { survival ≔ at(1, curve.survival), stdErr ≔ at(0, curve.stdErr), lower ≔ at(1, curve.lower),
       upper ≔ at(1, curve.upper), atRisk ≔ _shaped(curve, times, atRisk) }

-- The mean of min(T, horizon), which is the area under a curve from kaplanMeier: {mean, stdErr}, with an entry for each
-- group if it has groups. It is NaN if the horizon is past the curve's last time, unless the curve has reached 0.
-- O(n log n).
-- >>> restrictedMean(kaplanMeier([3, 1, 4, 2], [1, 1, 0, 0]), 4).mean
-- 2.875
fn restrictedMean(curve, horizon: []) ↦
  let rows ≔ _inOrder(curve), column(v) ≔ _flat(v)[rows.order] in
  require horizon ≥ min(minimum(rows.time), 0) else "horizon must be a time after the start, but is {horizon}" in
  let cells ≔ { time ≔ rows.time, group ≔ rows.group, survival ≔ column(curve.survival),
                atRisk ≔ column(curve.atRisk), events ≔ column(curve.events) },
      { mean, variance } ≔ if given(curve.sample) then areaUnder(cells, rows.groups, horizon, curve.sample)
                           else areaUnder(cells, rows.groups, horizon),
      isKnown ≔ _steps(rows, cells.survival, [horizon]).isKnown[:, 0],
      known(v) ≔ let each ≔ select(isKnown, v, 0 / 0) in if given(curve.group) then each else each[0]
  in { mean ≔ known(mean), stdErr ≔ known(sqrt(variance)) }

-- ── Competing risks ──

-- Each table below has a column for every cause, or group.
def _mostColumns ≔ 1000

def _checkCauses(cause) ≔
  let most ≔ _mostColumns in
  require 0 ≤ cause ≤ most ∧ cause = floor(cause)
    else "a cause is 0 for a censoring, or a whole number from 1 to {most} for an event" in 1

-- The Aalen–Johansen estimate under competing risks. cause is 0 for a censoring, or 1, 2, … for the kind of event.
-- Gives {time, incidence}: at each distinct time, the chance of having failed from each cause, cause c in column c − 1.
-- O(n log n + n·causes).
-- >>> cumulativeIncidence([1, 2, 3, 4], [1, 2, 0, 1]).incidence
-- [[0.25, 0], [0.25, 0.25], [0.25, 0.25], [0.75, 0.25]]
fn cumulativeIncidence(t: [n], cause: [n], entry?, weights?) ↦
  require _checkCauses(cause) in
  let table ≔ lifeTable(followUp(t, cause > 0, entry, weights ≔ weights))
  in { time ≔ table.time, incidence ≔ aalenJohansen(table, cause, maximum(cause)) }

-- The cumulative incidence at the given times, with its standard error and log-log band: {incidence, stdErr, lower,
-- upper}, each times × causes; with `group`, for each of the `groups`. Past the last time it is NaN, unless all have
-- failed.
-- O(causes·(n + k) log n).
-- >>> incidenceAt([1, 2, 3, 4], [1, 2, 0, 1], [2]).stdErr
-- [[0.216506, 0.216506]]
fn incidenceAt(t: [n], cause: [n], times, entry?, weights?, level: [] ≔ 0.95, group?: labels, robust?: []) ↦
  require _checkCauses(cause) in
  require _checkGroup(t, group) in
  require any(cause) else "cause holds no event; the causes are numbered from 1" in
  require rank(times) < 2 else "times must be a vector" in
  let table ≔ lifeTable(followUp(t, cause > 0, entry, group, weights)), F ≔ aalenJohansen(table, cause, maximum(cause)),
      rows ≔ { time ≔ table.time, group ≔ table.group + zeroed(table.time), groups ≔ size(table.groups) },
      steps ≔ _steps(rows, exp(table.logSurvival), _vector(times)),
      isRobust ≔ needsRobustErrors(weights, robust ≔ robust),
      variance(c) ≔ incidenceVariance(table, cause = c + 1, F[:, c], isRobust),
      byCause ≔ [{ F ≔ _read(steps, 0, F[:, c]), variance ≔ _read(steps, 0, variance(c)) } for c in range(columns(F))],
      shaped(v) ≔ let byGroup ≔ einsum("cgt->gtc", v) in if given(group) then byGroup else byGroup[0],
      incidence ≔ shaped(byCause.F), stdErr ≔ sqrt(shaped(byCause.variance)),
      { lower, upper } ≔ logLogBand(ln(incidence), stdErr / incidence, level)
  in if given(group) then { incidence, stdErr, lower, upper, groups ≔ table.groups, _names ≔ "groups" }
     else { incidence, stdErr, lower, upper }

-- ── The log-rank test ──

-- The statistic uᵀV⁻u, and the rank of V, by eliminating one group after another. V has −links off its diagonal, and
-- rows that sum to 0. So each pivot is a sum of links, and is exactly 0 for a group with none left to compare with.
def _eliminate(g, u, links, statistic, df) ≔
  if g = count(u) then { statistic, df }
  else let link ≔ select(positions(u) > g, links[g], 0), pivot ≔ sum(link), share ≔ link / safe(pivot)
       in _eliminate(g + 1, u + u[g] · share, links + outer(link, share),
                     statistic + select(pivot > 0, u[g]² / pivot, 0), df + (pivot > 0))

-- The log-rank test that all groups share one survival curve: {statistic, df, pValue}. group holds any labels.
-- df is one less than the number of groups, leaving out any that are never at risk beside another.
-- O(n·groups·log n + n·groups²).
-- >>> logRank([1, 2, 3, 4], [1, 1, 1, 1], [0, 0, 1, 1]).statistic
-- 2.882353
fn logRank(t: [n], d: [n], group: labels [n], entry?, strata?: labels) ↦
  require _checkGroup(t, group) in
  let study ≔ followUp(t, d, entry, strata), labels ≔ distinctValues(group),
      groups ≔ count(labels), most ≔ _mostColumns in
  require 2 ≤ groups ≤ most
    else "group must have from 2 to {most} different labels, but has {groups}; cox takes a continuous covariate" in
  let moments ≔ eventMoments(study), events ≔ moments.ties,
      isMember ≔ [group[j] = labels[g] for j, g], members ≔ riskSets(study, moments) @ isMember,
      atRisk ≔ [sum(members[m, g] for g) for m], share ≔ [members[m, g] / atRisk[m] for m, g],
      observed ≔ d @ isMember, expected ≔ events @ share,
      links ≔ weightedSquares(events · (atRisk − events) / safe(atRisk − 1), share),
      { statistic, df } ≔ _eliminate(0, observed − expected, links, 0, 0) in
  require df > 0
    else "there is nothing to compare: at no event in d are two groups at risk, with someone who survives it" in
  chiSquareTest(statistic, df)

-- ── Concordance ──

-- Harrell's C: of the pairs in which one subject is seen to fail before the other, the share in which that one has the
-- higher risk. Equal risks count ½, two events at one time are no pair, and a censoring outlasts an event at its time.
-- For a fit of cox, the risk is x·coef. O(n log n).
-- >>> concordance([1, 2, 3, 4], [1, 1, 1, 0], [9, 5, 7, 1])
-- 0.833333
fn concordance(t: [n], d: [n], risk: [n], entry?, strata?: labels, weights?) ↦
  require ¬isMissing(risk) else "risk has a missing entry" in
  let study ≔ followUp(t, d, entry, strata, weights), C ≔ harrellC(study, eventMoments(study), sortedTimeline(risk)) in
  require ¬isMissing(C) else "no event in d has a subject who outlasts it, so there is no pair to compare" in C

-- ── Cox regression ──

-- Cox regression: the hazard of row j is a baseline times exp(xⱼ·coef). t holds the times, d is 1 for an event and 0
-- for a censoring, and x is n×p, or a vector for one covariate. Columns need no centring or scaling.
--   entry    row j is at risk on (entryⱼ, tⱼ]: for late entry, and for covariates that change
--   strata   a label for each row; each stratum has a baseline of its own
--   weights  counts of repeats, or, if any is fractional, sampling weights
--   breslow  1 for Breslow's rule for tied events, 0 for Efron's
--   ridge    subtracts ½·ridge·‖coef‖² from the log partial likelihood
--   level    of the band on the hazard ratio
--   cluster  a label for each row; rows with the same label may be correlated
--   robust   1 for sandwich errors, 0 for model-based ones; by default 1 if there is a cluster or a fractional weight
-- Gives {coef, stdErr, hazardRatio, lower, upper, z, pValue}, each of length p; the p×p covariance; logLikelihood and
-- nullLogLikelihood, without the penalty; iterations; likelihoodRatioTest, waldTest and scoreTest of coef = 0, each
-- {statistic, df, pValue}; the numbers of subjects (rows) and events; the concordance; whether it is robust; and the
-- baseline and workings that predictions read. O(n·p·log n + n·p²) an iteration, in O(n·p) memory.
-- >>> cox([1, 2, 3, 4, 5, 6], [1, 1, 1, 1, 1, 1], [1, 1, 0, 1, 0, 0]).coef
-- [1.687846]
fn cox(t: [n], d: [n], x: covariates, entry?, strata?: labels, weights?, breslow: [] ≔ 0, ridge: [] ≔ 0,
       level: [] ≔ 0.95, cluster?: labels [n], robust?: []) ↦
  require breslow = 0 ∨ breslow = 1 else "breslow is 0 for Efron's rule or 1 for Breslow's, but is {breslow}" in
  require 0 ≤ ridge < ∞ else "ridge must be finite and not negative, but is {ridge}" in
  let fit(robust?) ≔
    coxOfStudy(followUp(t, d, entry, strata, weights), covariateMatrix(t, x), breslow, ridge, level, cluster, robust)
  in if given(weights) ∨ given(cluster) ∨ given(robust) then fit(needsRobustErrors(weights, cluster, robust)) else fit()

def _fitted(coef: [p], x: [n, p]) ≔ x

-- The residuals of a fit of cox, given the data that it was fitted to: {martingale, deviance}, one for each row; score,
-- n×p; and schoenfeld, with a row for each event, in order of time. They are not multiplied by the weights.
-- O(n·p·log n).
-- >>> coxResiduals(cox([1, 2, 3], [1, 1, 1], [1, 0, 1]), [1, 2, 3], [1, 1, 1], [1, 0, 1]).schoenfeld
-- [[0.414214], [-0.414214], [0]]
fn coxResiduals(fit, t: [n], d: [n], x: covariates, entry?, strata?: labels, weights?) ↦
  coxResidualsOf(fit, followUp(t, d, entry, strata, weights), _fitted(fit.coef, covariateMatrix(t, x)))

-- Tests whether the effects in a fit of cox change with time, given the data that it was fitted to. Gives {statistic,
-- pValue} for each column, and the `overall` test {statistic, df, pValue}. Time is on the Kaplan–Meier scale. The test
-- is robust if it is given a `cluster`, or the `weights` of a robust fit. O(n·p·log n + n·p²).
-- >>> proportionalHazards(cox([1, 2, 3], [1, 1, 1], [1, 0, 1]), [1, 2, 3], [1, 1, 1], [1, 0, 1]).statistic
-- [1.414214]
fn proportionalHazards(fit, t: [n], d: [n], x: covariates, entry?, strata?: labels, weights?, cluster?: labels [n]) ↦
  let isRobust ≔ needsRobustErrors(weights, cluster),
      isRobust ≔ if given(weights) ∧ given(fit.robust) ∧ ¬given(cluster) then fit.robust else isRobust
  in grambschTherneau(fit, followUp(t, d, entry, strata, weights), _fitted(fit.coef, covariateMatrix(t, x)), isRobust,
                      cluster)

-- A vector x is one subject, or, when the fit has one covariate, one value for each subject.
def _subjects(fit, x, times) ≔
  let p ≔ count(fit.coef) in
  require abs(x) < ∞ else "covariates must be finite; drop or impute the rows with gaps" in
  require rank(x) ≥ 2 ∨ p = 1 ∨ size(x) = p
    else "x must have a row for each subject, and a column for each of the fit's {p} covariates" in
  require rank(times) < 2 else "times must be a vector" in
  require ¬isMissing(times) else "times has a missing entry" in
  _fitted(fit.coef, if rank(x) < 2 then reshape(x, size(x) / p, p) else x)

-- The survival curves that a fit of cox predicts: one row for each of the m rows of x, one column for each of the k
-- times. A vector x is one subject, or, when the fit has one covariate, one value for each subject. A stratified fit
-- needs strata: a label for each subject, or one for all. The baseline follows the fit's rule for ties. Past the last
-- time that the fit saw in the stratum, a curve is NaN, unless it has reached 0. O(m·p + (m·k + n) log n).
-- >>> coxSurvival(cox([1, 2, 3], [1, 1, 1], [1, 0, 1]), [0, 1], [0, 1])
-- [[1, 0.660860], [1, 0.746102]]
fn coxSurvival(fit, x: covariates, times, strata?: labels) ↦
  let curves(lastTime?) ≔ coxCurves(fit.baseline, fit.coef, _subjects(fit, x, times), _vector(times), strata, lastTime)
  in if given(fit.workings) then curves(fit.workings.lastTime) else curves()

-- coxSurvival's curves, with their standard errors and log-log bands: {survival, stdErr, lower, upper}, each m×k.
-- For a fit that has no `workings`, the last three are NaN. O(m·k·p² + (m·k + n)·p·log n).
-- >>> coxPrediction(cox([1, 2, 3], [1, 1, 1], [1, 0, 1]), [0], [1]).stdErr
-- [[0.357655]]
fn coxPrediction(fit, x: covariates, times, strata?: labels, level: [] ≔ 0.95) ↦
  if given(fit.workings) then coxBands(fit, _subjects(fit, x, times), _vector(times), level, strata)
  else let survival ≔ coxSurvival(fit, x, times, strata), unknown ≔ survival · (0 / 0)
       in { survival, stdErr ≔ unknown, lower ≔ unknown, upper ≔ unknown }

-- ── Parametric regression ──

def _parametric(errors, t: [n], d: [n], x?, strata?, weights?, level, cluster?: [n], robust?) ≔
  let study ≔ followUp(t, d, strata ≔ strata, weights ≔ weights) in
  require t > 0 else "this model is of ln t, so a time must be above 0" in
  failureTimeFit(errors, study, if given(x) then covariateMatrix(t, x) else zeros(n, 0), level, cluster,
                 needsRobustErrors(weights, cluster, robust))

-- Weibull regression: ln T = intercept + x·coef + scale·Z, where Z has the survival function exp(−exp z). So a positive
-- coefficient lengthens life, the Weibull shape is 1 / scale, and a hazard ratio is exp(−coef / scale). x may be left
-- out. Each of the `strata` has a scale of its own.
-- Gives {coef, stdErr, timeRatio, lower, upper, z, pValue}, each of length p, where timeRatio is exp(coef), and the
-- band is on that; the p×p covariance; intercept and scale, with interceptStdErr and scaleStdErr; logLikelihood,
-- nullLogLikelihood and aic; likelihoodRatioTest and waldTest of coef = 0; and subjects, events, iterations and robust.
-- O(n log n), and O(n·p²) an iteration.
-- >>> weibullRegression([1, 2, 4, 8], [1, 1, 1, 1], [0, 0, 1, 1]).timeRatio
-- [4]
fn weibullRegression(t: [n], d: [n], x?: covariates, strata?: labels, weights?, level: [] ≔ 0.95, cluster?: labels,
                     robust?: []) ↦
  _parametric(extremeValueErrors, t, d, x, strata, weights, level, cluster, robust)

-- As weibullRegression, with a standard normal Z: the times are log-normal. O(n log n), and O(n·p²) an iteration.
-- >>> logNormalRegression(exp([1, 3]), [1, 1]).scale
-- 1
fn logNormalRegression(t: [n], d: [n], x?: covariates, strata?: labels, weights?, level: [] ≔ 0.95, cluster?: labels,
                       robust?: []) ↦
  _parametric(normalErrors, t, d, x, strata, weights, level, cluster, robust)

-- As weibullRegression, with a standard logistic Z: the times are log-logistic. O(n log n), and O(n·p²) an iteration.
-- >>> logLogisticRegression(exp([1, 3]), [1, 1]).intercept
-- 2
fn logLogisticRegression(t: [n], d: [n], x?: covariates, strata?: labels, weights?, level: [] ≔ 0.95, cluster?: labels,
                         robust?: []) ↦
  _parametric(logisticErrors, t, d, x, strata, weights, level, cluster, robust)
