-- Survival analysis: curves, the log-rank test, concordance, Cox and parametric regression, and competing risks.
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
open Prelude.Workings.Causes
open Prelude.Workings.Cox
open Prelude.Workings.CoxCurves
open Prelude.Workings.FailureTimes
open Prelude.Workings.LifeTables
open Prelude.Workings.RankTests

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
  let table() ≔ lifeTable(followUp(t, d, entry, group, weights)) in
  if given(weights) ∨ given(robust) then productLimit(table(), level, needsRobustErrors(weights, robust ≔ robust))
  else productLimit(if given(entry) then table() else plainLifeTable(t, d, group), level)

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
       upper ≔ at(1, curve.upper), atRisk ≔ _shaped(curve, times, atRisk), times, _coordinates ≔ "times" }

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

-- ── The log-rank test ──

def _mostGroups ≔ 1000

-- The log-rank test that all groups share one survival curve: {statistic, df, pValue}. group holds any labels.
-- df is one less than the number of groups, leaving out any that are never at risk beside another.
-- O(n·groups·log n + n·groups²).
-- >>> logRank([1, 2, 3, 4], [1, 1, 1, 1], [0, 0, 1, 1]).statistic
-- 2.882353
fn logRank(t: [n], d: [n], group: labels [n], entry?, strata?: labels) ↦
  require _checkGroup(t, group) in
  let test ≔ logRankTest(followUp(t, d, entry, strata), membership(group, _mostGroups)) in
  require test.df > 0
    else "there is nothing to compare: at no event in d are two groups at risk, with someone who survives it" in
  test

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
-- {statistic, df, pValue}; the numbers of subjects (rows) and events; the concordance; whether it is robust; the
-- baseline and workings that predictions read; and aic. O(n·p·log n + n·p²) an iteration, in O(n·p) memory.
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

-- The study of a fit, from its data. For a fit of fineGray, d holds the causes.
def _studyOf(fit, t, d, entry?, strata?, weights?, cluster?, censored?, censoringGroup?) ≔
  if given(fit.cause)
  then (require ¬given(entry) else "a fit of fineGray has no entry" in
        _competing(t, d, fit.cause, censored, strata, weights, censoringGroup, given(cluster) ∨ ¬fit.workings.areCounts))
  else (require ¬given(censored) ∧ ¬given(censoringGroup) else "censored and censoringGroup are for fineGray" in
        followUp(t, d, entry, strata, weights))

-- The residuals of a fit of cox, given the data that it was fitted to: {martingale, deviance}, one for each row; score,
-- n×p; and schoenfeld, with a row for each event, in order of its `times`. They are not multiplied by the weights. With
-- `scaled` 1, the Schoenfeld residuals are Grambsch and Therneau's, whose mean at a time is near the coefficient at
-- that time. For a fit of fineGray, d holds the causes. O(n·p·log n).
-- >>> coxResiduals(cox([1, 2, 3], [1, 1, 1], [1, 0, 1]), [1, 2, 3], [1, 1, 1], [1, 0, 1]).schoenfeld
-- [[0.414214], [-0.414214], [0]]
fn coxResiduals(fit, t: [n], d: labels [n], x: covariates, entry?, strata?: labels, weights?, scaled: [] ≔ 0,
                censored?: labels, censoringGroup?: labels) ↦
  require scaled = 0 ∨ scaled = 1 else "scaled is 0 or 1, but is {scaled}" in
  let study ≔ _studyOf(fit, t, d, entry, strata, weights, censored ≔ censored, censoringGroup ≔ censoringGroup)
  in coxResidualsOf(fit, study, _fitted(fit.coef, covariateMatrix(t, x)), scaled)

-- How the effects in a fit of cox or fineGray change with time, given the data that it was fitted to. For each event,
-- in order of its `times`, and each column: the scaled Schoenfeld `residual`, and a smooth `effect` through them, in a
-- band from `lower` to `upper`. Under proportional hazards it stays near the fit's `coef`. O(n·p·log n).
-- >>> effectsOverTime(cox([1, 2, 3], [1, 1, 1], [1, 0, 1]), [1, 2, 3], [1, 1, 1], [1, 0, 1]).residual
-- [[2.214087], [-2.907234], [-0.346574]]
fn effectsOverTime(fit, t: [n], d: labels [n], x: covariates, entry?, strata?: labels, weights?, level: [] ≔ 0.95,
                   censored?: labels, censoringGroup?: labels) ↦
  let study ≔ _studyOf(fit, t, d, entry, strata, weights, censored ≔ censored, censoringGroup ≔ censoringGroup)
  in schoenfeldTrend(fit, study, _fitted(fit.coef, covariateMatrix(t, x)), level)

-- Tests whether the effects in a fit of cox or fineGray change with time, given the data that it was fitted to. Gives
-- {statistic, pValue} for each column, and the `overall` test {statistic, df, pValue}. Time is on the Kaplan–Meier
-- scale. The test is robust for fineGray, or if it is given a `cluster`, or the `weights` of a robust fit.
-- O(n·p·log n + n·p²).
-- >>> proportionalHazards(cox([1, 2, 3], [1, 1, 1], [1, 0, 1]), [1, 2, 3], [1, 1, 1], [1, 0, 1]).statistic
-- [1.414214]
fn proportionalHazards(fit, t: [n], d: labels [n], x: covariates, entry?, strata?: labels, weights?,
                       cluster?: labels [n], censored?: labels, censoringGroup?: labels) ↦
  let isRobust ≔ if given(fit.cause) then 1 else if given(weights) ∧ given(fit.robust) ∧ ¬given(cluster) then fit.robust
                 else needsRobustErrors(weights, cluster),
      study ≔ _studyOf(fit, t, d, entry, strata, weights, cluster, censored, censoringGroup)
  in grambschTherneau(fit, study, _fitted(fit.coef, covariateMatrix(t, x)), isRobust, cluster)

-- A vector x is one subject, or, when the fit has one covariate, one value for each subject.
def _subjects(fit, x) ≔
  let p ≔ count(fit.coef) in
  require abs(x) < ∞ else "covariates must be finite; drop or impute the rows with gaps" in
  require rank(x) ≥ 2 ∨ p = 1 ∨ size(x) = p
    else "x must have a row for each subject, and a column for each of the fit's {p} covariates" in
  _fitted(fit.coef, if rank(x) < 2 then reshape(x, size(x) / p, p) else x)

def _times(times) ≔
  require rank(times) < 2 else "times must be a vector" in
  require ¬isMissing(times) else "times has a missing entry" in _vector(times)

def _checkCox(fit) ≔
  require given(fit.baseline)
    else "fit has no baseline, so it is no whole fit of cox; parametricPrediction takes a parametric one" in
  require ¬given(fit.cause) else "fit is a fit of fineGray, which predicts incidence; use fineGrayPrediction" in 1

-- The survival curves that a fit of cox predicts: one row for each of the m rows of x, one column for each of the k
-- times. A vector x is one subject, or, when the fit has one covariate, one value for each subject. A stratified fit
-- needs strata: a label for each subject, or one for all. The baseline follows the fit's rule for ties. Past the last
-- time that the fit saw in the stratum, a curve is NaN, unless it has reached 0. O(m·p + (m·k + n) log n).
-- >>> coxSurvival(cox([1, 2, 3], [1, 1, 1], [1, 0, 1]), [0, 1], [0, 1])
-- [[1, 0.660860], [1, 0.746102]]
fn coxSurvival(fit, x: covariates, times, strata?: labels) ↦
  require _checkCox(fit) in
  let x ≔ _subjects(fit, x), curves(lastTime?) ≔ coxCurves(fit.baseline, fit.coef, x, _times(times), strata, lastTime)
  in if given(fit.workings) then curves(fit.workings.lastTime) else curves()

-- coxSurvival's curves, with their standard errors and log-log bands: {survival, stdErr, lower, upper}, each m×k.
-- For a fit that has no `workings`, the last three are NaN. O(m·k·p² + (m·k + n)·p·log n).
-- >>> coxPrediction(cox([1, 2, 3], [1, 1, 1], [1, 0, 1]), [0], [1]).stdErr
-- [[0.357655]]
fn coxPrediction(fit, x: covariates, times, strata?: labels, level: [] ≔ 0.95) ↦
  require _checkCox(fit) in
  if given(fit.workings) then coxBands(fit, _subjects(fit, x), _times(times), level, strata)
  else let survival ≔ coxSurvival(fit, x, times, strata), unknown ≔ survival · (0 / 0)
       in { survival, stdErr ≔ unknown, lower ≔ unknown, upper ≔ unknown,
            times ≔ _vector(times), _coordinates ≔ "times" }

-- ── Parametric regression ──

def _forEachRow(t, entry) ≔ if rank(entry) = 0 then entry + zeroed(t) else entry

def _parametric(family, t: [n], d: [n], x?, strata?, weights?, level, cluster?: [n], robust?, entry?) ≔
  let study ≔ if given(entry) then followUp(t, d, _forEachRow(t, entry), strata, weights)
              else followUp(t, d, strata ≔ strata, weights ≔ weights) in
  require t > 0 else "this model is of ln t, so a time must be above 0" in
  failureTimeFit(family, study, if given(x) then covariateMatrix(t, x) else zeros(n, 0), level, cluster,
                 needsRobustErrors(weights, cluster, robust))

-- Weibull regression: ln T = intercept + x·coef + scale·Z, where Z has the survival function exp(−exp z). So a positive
-- coefficient lengthens life, the Weibull shape is 1 / scale, and a hazard ratio is exp(−coef / scale). x may be left
-- out. Each of the `strata` has a scale of its own. A row is known to have lasted until its `entry`.
-- Gives {coef, stdErr, timeRatio, lower, upper, z, pValue}, each of length p, where timeRatio is exp(coef), and the
-- band is on that; the p×p covariance; intercept and scale, with interceptStdErr and scaleStdErr; logLikelihood,
-- nullLogLikelihood and aic; likelihoodRatioTest and waldTest of coef = 0; subjects, events, iterations and robust; the
-- number of its `family`; and the fullCovariance of the intercept, coef and each ln scale, in that order.
-- O(n log n), and O(n·p²) an iteration.
-- >>> weibullRegression([1, 2, 4, 8], [1, 1, 1, 1], [0, 0, 1, 1]).timeRatio
-- [4]
fn weibullRegression(t: [n], d: [n], x?: covariates, strata?: labels, weights?, level: [] ≔ 0.95, cluster?: labels,
                     robust?: [], entry?) ↦
  _parametric(weibullFamily, t, d, x, strata, weights, level, cluster, robust, entry)

-- As weibullRegression, with a standard normal Z: the times are log-normal. O(n log n), and O(n·p²) an iteration.
-- >>> logNormalRegression(exp([1, 3]), [1, 1]).scale
-- 1
fn logNormalRegression(t: [n], d: [n], x?: covariates, strata?: labels, weights?, level: [] ≔ 0.95, cluster?: labels,
                       robust?: [], entry?) ↦
  _parametric(logNormalFamily, t, d, x, strata, weights, level, cluster, robust, entry)

-- As weibullRegression, with a standard logistic Z: the times are log-logistic. O(n log n), and O(n·p²) an iteration.
-- >>> logLogisticRegression(exp([1, 3]), [1, 1]).intercept
-- 2
fn logLogisticRegression(t: [n], d: [n], x?: covariates, strata?: labels, weights?, level: [] ≔ 0.95, cluster?: labels,
                         robust?: [], entry?) ↦
  _parametric(logLogisticFamily, t, d, x, strata, weights, level, cluster, robust, entry)

-- A fit that was saved without its family is told it by the regression that made it.
def _familyOf(fit, regression?) ≔
  require given(fit.intercept) else "fit is no parametric fit; coxPrediction and fineGrayPrediction take the others" in
  if given(fit.family) then fit.family
  else if given(regression) then regression([1, 2], [1, 1]).family
  else require 0 else "fit was saved without its family; pass what made it, as in regression=weibullRegression" in 0

def _subjectsIfAny(fit, x?) ≔
  if given(x) then _subjects(fit, x)
  else let p ≔ count(fit.coef) in require p = 0 else "the fit has {p} covariates, so x is needed" in zeros(1, p)

-- The survival curves that a parametric fit predicts: {survival, stdErr, lower, upper}, each m×k, for the m rows of x
-- and the k times. x and strata are as for coxSurvival; a fit without covariates needs no x. The errors are the delta
-- method's. A fit that has no `family` needs the `regression` that made it, and its errors are NaN. O(m·(p² + k)).
-- >>> parametricPrediction(weibullRegression([1, 2, 4, 8], [1, 1, 1, 1], [0, 0, 1, 1]), [0, 1], [2]).survival
-- [[0.159844], [0.985004]]
fn parametricPrediction(fit, x?: covariates, times, strata?: labels, level: [] ≔ 0.95, regression?) ↦
  failureTimeCurves(fit, _familyOf(fit, regression), _subjectsIfAny(fit, x), _times(times), level, strata)

-- The times by which the shares p have failed, under a parametric fit: {time, stdErr, lower, upper}, each m×k, for the
-- m rows of x and the k shares. p = 0.5 gives the medians. The rest is as for parametricPrediction. O(m·(p² + k)).
-- >>> parametricQuantile(logNormalRegression([1, 2, 4, 8], [1, 1, 1, 1], [0, 0, 1, 1]), [0, 1], [0.5]).time
-- [[1.414214], [5.656854]]
fn parametricQuantile(fit, x?: covariates, p, strata?: labels, level: [] ≔ 0.95, regression?) ↦
  require rank(p) < 2 else "p must be a vector" in
  require 0 < p < 1 else "p is the share that has failed, and must lie between 0 and 1, as 0.5 does" in
  failureTimeQuantiles(fit, _familyOf(fit, regression), _subjectsIfAny(fit, x), _vector(p), level, strata)

-- ── Competing risks ──
-- `cause` is 0 for a censoring, or 1, 2, … for the kind of event, and the causes are 1 up to the largest. Or it holds
-- any labels, such as text: `censored` then has the one, or several, that mean no event, and the rest are the causes.

-- The Aalen–Johansen estimate under competing risks: {time, incidence}, the chance of having failed from each of the
-- `causes` by each distinct time. With `group`, the groups' tables follow one another as in kaplanMeier, with the
-- fields group, groups and atRisk. O(n log n + n·causes).
-- >>> cumulativeIncidence([1, 2, 3, 4], [1, 2, 0, 1]).incidence
-- [[0.25, 0], [0.25, 0.25], [0.25, 0.25], [0.75, 0.25]]
fn cumulativeIncidence(t: [n], cause: labels [n], entry?, weights?, group?: labels, censored?: labels) ↦
  require _checkGroup(t, group) in
  let { number, causes } ≔ causesOf(cause, censored), table ≔ lifeTable(followUp(t, number > 0, entry, group, weights)),
      curves(group?, groups?, atRisk?) ≔
        { time ≔ table.time, incidence ≔ aalenJohansen(table, number, count(causes)), group, groups, atRisk, causes,
          _coordinates ≔ "causes" }
  in if given(group) then curves(table.groups[table.group], table.groups, table.atRisk) else curves()

-- The cumulative incidence at the given times, with its standard error and log-log band: {incidence, stdErr, lower,
-- upper}, each times × causes; with `group`, for each of the `groups`. Past the last time it is NaN, unless all have
-- failed. O(causes·(n + k) log n).
-- >>> incidenceAt([1, 2, 3, 4], [1, 2, 0, 1], [2]).stdErr
-- [[0.216506, 0.216506]]
fn incidenceAt(t: [n], cause: labels [n], times, entry?, weights?, level: [] ≔ 0.95, group?: labels, robust?: [],
               censored?: labels) ↦
  require _checkGroup(t, group) in
  let { number, causes } ≔ causesOf(cause, censored), times ≔ _times(times) in
  require any(number) else "cause holds no event; the causes are numbered from 1" in
  let table ≔ lifeTable(followUp(t, number > 0, entry, group, weights)),
      F ≔ aalenJohansen(table, number, count(causes)),
      rows ≔ { time ≔ table.time, group ≔ table.group + zeroed(table.time), groups ≔ size(table.groups) },
      steps ≔ _steps(rows, exp(table.logSurvival), times), isRobust ≔ needsRobustErrors(weights, robust ≔ robust),
      variance(c) ≔ incidenceVariance(table, number = c + 1, F[:, c], isRobust),
      byCause ≔ [{ F ≔ _read(steps, 0, F[:, c]), variance ≔ _read(steps, 0, variance(c)) } for c in positions(causes)],
      shaped(v) ≔ let byGroup ≔ einsum("cgt->gtc", v) in if given(group) then byGroup else byGroup[0],
      incidence ≔ shaped(byCause.F), stdErr ≔ sqrt(shaped(byCause.variance)),
      { lower, upper } ≔ logLogBand(ln(incidence), stdErr / incidence, level),
      result(groups?) ≔
        { incidence, stdErr, lower, upper, groups, times, causes, _names ≔ "groups", _coordinates ≔ "times, causes" }
  in if given(group) then result(table.groups) else result()

def _mostGrayGroups ≔ 100

-- Gray's test that all groups share one cumulative incidence: {statistic, df, pValue}, with an entry for each of the
-- `causes`. A cause that cannot be compared has df 0 and a pValue of NaN. A `rho` above 0 gives early times more
-- weight. O(causes·(n·groups·log n + n·groups³)).
-- >>> grayTest([1, 2, 3, 4], [1, 2, 1, 0], [0, 1, 0, 1]).statistic
-- [2.492846, 0.8]
fn grayTest(t: [n], cause: labels [n], group: labels [n], strata?: labels, rho: [] ≔ 0, censored?: labels) ↦
  require _checkGroup(t, group) in
  require abs(rho) < ∞ else "rho must be finite, but is {rho}" in
  let { number, causes } ≔ causesOf(cause, censored), isMember ≔ membership(group, _mostGrayGroups),
      table ≔ lifeTable(followUp(t, number > 0, strata ≔ strata)),
      { statistic, df, pValue } ≔ grayTests(table, number, count(causes), isMember, rho) in
  require any(df) else "there is nothing to compare: at no event in cause are two groups at risk" in
  { statistic, df, pValue, causes, _coordinates ≔ "causes" }

def _competing(t: [n], cause: [n], of, censored?, strata?, weights?, censoringGroup?, areSampled) ≔
  let { number } ≔ causesOf(cause, censored)
  in withCompetingRisks(followUp(t, failuresOf(cause, number, of), strata ≔ strata, weights ≔ weights), number = 0,
                        censoringGroup, ¬areSampled)

-- Fine and Gray's regression: the incidence of the cause `of` is 1 − exp(−Λ(t)·exp(x·coef)), for a baseline Λ. So a
-- hazardRatio above 1, which is that of the subdistribution, means a higher incidence. Ties follow Breslow's rule.
--   strata          each has a baseline, and a curve of censoring, of its own
--   censoringGroup  a label for each row, if the censoring differs between groups
--   robust          1 if the weights are sampling weights, 0 if they count repeats
-- Gives the fields of cox, and the `cause`. The errors are always robust, and allow for the estimate of the censoring.
-- O(n·p·log n + n·p²) an iteration.
-- >>> fineGray([1, 2, 3, 4, 5, 6], [1, 2, 1, 0, 1, 2], [1, 0, 0, 1, 1, 0]).coef
-- [1.007]
fn fineGray(t: [n], cause: labels [n], x: covariates, of: labels [] ≔ 1, censored?: labels, strata?: labels, weights?,
            censoringGroup?: labels, level: [] ≔ 0.95, cluster?: labels [n], robust?: []) ↦
  let areSampled ≔ given(cluster) ∨ needsRobustErrors(weights, robust ≔ robust),
      study ≔ _competing(t, cause, of, censored, strata, weights, censoringGroup, areSampled)
  in coxOfStudy(study, covariateMatrix(t, x), 1, level ≔ level, cluster ≔ cluster, isRobust ≔ 1, cause ≔ of)

-- The cumulative incidence that a fit of fineGray predicts: {incidence, stdErr, lower, upper}, each m×k, for the m rows
-- of x and the k times. x and strata are as for coxSurvival, and the band is log-log in 1 − incidence. Past the last
-- time that the fit saw, it is NaN. O(m·k·p² + (m·k + n)·p·log n).
-- >>> fineGrayPrediction(fineGray([1, 2, 3, 4, 5, 6], [1, 2, 1, 0, 1, 2], [1, 0, 0, 1, 1, 0]), [0], [3]).incidence
-- [[0.187132]]
fn fineGrayPrediction(fit, x: covariates, times, strata?: labels, level: [] ≔ 0.95) ↦
  require given(fit.cause) else "fit is no fit of fineGray; the other regressions do not predict incidence" in
  let { survival, stdErr, lower, upper, times } ≔ coxBands(fit, _subjects(fit, x), _times(times), level, strata)
  in { incidence ≔ 1 − survival, stdErr, lower ≔ 1 − upper, upper ≔ 1 − lower, times, _coordinates ≔ "times" }
