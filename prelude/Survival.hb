-- Survival analysis: curves, the log-rank test, competing risks, concordance and, from Prelude.Cox, regression.
--
-- Throughout, t holds n times, and d is 1 for an event and 0 for a censoring. The options mean the same everywhere:
--   entry    row j is at risk on (entryⱼ, tⱼ]; without it, from the start, time 0 included
--   strata   a numeric label for each row; only rows with the same label are compared
--   weights  a row of weight 3 stands for three subjects, and one of weight 0 for none
open Prelude.RiskSets
open Prelude.Cox

-- ── Curves ──

-- At each distinct time: the weight that fails there, the weight that is at risk and does not, and the product limit.
def _lifeTable(study) ≔
  let t ≔ study.time, w ≔ study.weight, time ≔ distinctValues(t[which(w > 0)]),
      entered ≔ hasEntered(study, { time ≔ time }),
      endsAt ≔ laidOver(entered, t) = lifted(entered, time), outlasts ≔ laidOver(entered, t) > lifted(entered, time),
      events ≔ apply(endsAt, w · study.event),
      -- Counted, since atRisk − events would cancel under weights.
      survivors ≔ apply(entered · outlasts, w) + apply(endsAt, w · (1 − study.event))
  in { time ≔ time, endsAt ≔ endsAt, events ≔ events, survivors ≔ survivors, atRisk ≔ events + survivors,
       logSurvival ≔ −cumsum(ln1p(events / survivors)) }

-- The Kaplan–Meier table: {time, atRisk, events, survival, stdErr, lower, upper, cumulativeHazard} at each distinct
-- time, and the median. The standard error is Greenwood's, the band is log-log, and the cumulative hazard is
-- Nelson and Aalen's. The median is the first time at which survival is ½ or less, or ∞ if there is none. O(n log n).
-- >>> kaplanMeier([3, 1, 4, 2], [1, 1, 0, 0]).survival
-- [0.75, 0.75, 0.375, 0.375]
fn kaplanMeier(t: [n], d: [n], entry ≔ −∞, weights ≔ 1, level: [] ≔ 0.95) ↦
  let table ≔ _lifeTable(followUp(t, d, entry, 0, weights)), lnS ≔ table.logSurvival, S ≔ exp(lnS),
      hazard ≔ table.events / table.atRisk, σ ≔ sqrt(cumsum(hazard / table.survivors)),
      isInside ≔ −∞ < lnS < 0, power ≔ exp(criticalValue(level) · σ / −lnS)
  in { time ≔ table.time, atRisk ≔ table.atRisk, events ≔ table.events, survival ≔ S,
       stdErr ≔ select(isInside, S · σ, 0),
       lower ≔ select(isInside, exp(lnS · power), S), upper ≔ select(isInside, exp(lnS / power), S),
       cumulativeHazard ≔ cumsum(hazard),
       median ≔ minimum(select(S ≤ 0.5 + 1e-11, table.time, ∞)) }

def _shapedLike(x, v) ≔ if rank(x) = 0 then v[0] else if rank(x) = 1 then v else reshape(v, rows(x), columns(x))

-- A curve from kaplanMeier, read at one time, or at a vector or matrix of them in any order. It is 1 before the first
-- time, and keeps its last value after the last. O((n + k) log n) for k times.
-- >>> survivalAt(kaplanMeier([3, 1, 4, 2], [1, 1, 0, 0]), [0, 1, 3.5])
-- [1, 0.75, 0.375]
fn survivalAt(curve, times) ↦
  require rank(times) ≤ 2 else "times must be a number, a vector or a matrix" in
  require ¬isMissing(times) else "times has a missing entry" in
  _shapedLike(times, concatenate([1], curve.survival)[1 + codesIn(curve.time, reshape(times, size(times)))])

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
  let study ≔ followUp(t, cause > 0, entry, 0, weights), table ≔ _lifeTable(study),
      grid ≔ zeros(n, maximum(cause)), isCause ≔ lifted(grid, cause) = laidOver(grid, 1 + range(maximum(cause))),
      survivalBefore ≔ exp(concatenate([0], table.logSurvival)[positions(table.time)]),
      events ≔ einsum("kj,j,jc->kc", table.endsAt, study.weight, isCause)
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
  let study ≔ followUp(t, d, entry, strata, 1), labels ≔ distinctValues(group), groups ≔ count(labels), most ≔ _mostColumns in
  require 2 ≤ groups ≤ most
    else "group must have from 2 to {most} different labels, but has {groups}; cox takes a continuous covariate" in
  let moments ≔ eventMoments(study), events ≔ moments.ties,
      isMember ≔ lifted(zeros(n, groups), group) = laidOver(zeros(n, groups), labels),
      members ≔ einsum("kj,jg->kg", riskSets(study, moments), isMember),
      atRisk ≔ einsum("kg->k", members), share ≔ members / lifted(members, atRisk),
      observed ≔ einsum("j,jg->g", d, isMember), expected ≔ einsum("k,kg->g", events, share),
      links ≔ einsum("k,kg,kh->gh", events · (atRisk − events) / safe(atRisk − 1), share, share),
      test ≔ _eliminate(0, observed − expected, links, 0, 0) in
  require test.df > 0 else "no event in d has a survivor at risk beside it from another group, so there is nothing to compare" in
  chiSquareTest(test.statistic, test.df)

-- ── Concordance ──

-- The weight of the pairs i, j in which i fails and j, at risk then, outlasts that event; among those that `chosen` marks.
def _pairs(study, chosen) ≔
  let t ≔ study.time, w ≔ study.weight, failed ≔ w · study.event,
      peers ≔ chosen · (lifted(chosen, study.stratum + zeroed(t)) = laidOver(chosen, study.stratum + zeroed(t))),
      later ≔ einsum("ij,j->i", peers · (laidOver(peers, t) > lifted(peers, t)), w),
      censoredThen ≔ einsum("ij,j->i", peers · (laidOver(peers, t) = lifted(peers, t)), w − failed),
      notYetEntered ≔ if rank(study.entry) = 0 then 0
                      else einsum("ij,j->i", peers · (laidOver(peers, study.entry) ≥ lifted(peers, t)), w)
  in sum(failed · (later + censoredThen − notYetEntered))

-- Harrell's C: of the pairs in which one subject is seen to fail before the other, the share in which that one has the
-- higher risk. Equal risks count ½, two events at one time are no pair, and a censoring outlasts an event at its time.
-- For a fit of cox, the risk is x·coef. O(n log n).
-- >>> concordance([1, 2, 3, 4], [1, 1, 1, 0], [9, 5, 7, 1])
-- 0.833333
fn concordance(t: [n], d: [n], risk: [n], entry ≔ −∞, strata ≔ 0, weights ≔ 1) ↦
  require ¬isMissing(risk) else "risk has a missing entry" in
  let study ≔ followUp(t, d, entry, strata, weights), mine ≔ lifted(zeros(n, n), risk), theirs ≔ laidOver(mine, risk),
      pairs ≔ _pairs(study, ones(mine)) in
  require pairs > 0 else "no event in d has a subject who outlasts it, so there is no pair to compare" in
  (_pairs(study, mine > theirs) + _pairs(study, mine = theirs) / 2) / pairs
