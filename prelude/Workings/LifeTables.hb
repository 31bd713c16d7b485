-- The life table, and the curves that are estimated from it: Kaplan and Meier's, and Aalen and Johansen's.
-- A table has a cell for each distinct time in each group, in order of group and then of time. A study's strata are
-- its groups. The entry points are in Prelude.Survival.
open Prelude.RiskSets
open Prelude.Workings.Inference

-- ── The table ──

-- A timeline without the rows of weight 0, or the times that only they have.
def _withWeight(line, weight) ≔
  if minimum(weight) > 0 then line
  else let kept ≔ which(weight[line.rows] > 0), tick ≔ line.tick[kept],
           isUsed ≔ binned(tick, ones(tick), count(line.times)) > 0
       in { rows ≔ line.rows[kept], times ≔ line.times[which(isUsed)], tick ≔ (cumsum(isUsed) − 1)[tick] }

-- The cells, and the `rows` that carry weight. Row j is at risk in the cells of its group with entryⱼ < c ≤ timeⱼ.
def _cells(study, line) ≔
  let entryTick(rows) ≔ codesIn(line.times, study.entry[rows]) in
  if hasStrata(study)
  then let label ≔ study.stratum[line.rows], labels ≔ sortedTimeline(label), k ≔ count(line.times),
           keys ≔ timeline(k · labels.tick + line.tick[labels.rows]), rows ≔ line.rows[labels.rows][keys.rows],
           group ≔ floor(keys.times / k), own ≔ group[keys.tick],
           previous ≔ if hasEntries(study) then codesIn(keys.times, k · own + entryTick(rows)) else −1,
           entry ≔ if hasEntries(study) then select(group[max(previous, 0)] = own, previous, −1) else −1
       in { time ≔ line.times[keys.times − k · group], group, groups ≔ labels.times, rows,
            spans ≔ { entry, time ≔ keys.tick, stratum ≔ own } }
  else { time ≔ line.times, group ≔ 0, groups ≔ 0, rows ≔ line.rows,
         spans ≔ { entry ≔ if hasEntries(study) then entryTick(line.rows) else −1, time ≔ line.tick, stratum ≔ 0 } }

-- For each cell, the sum of v over the rows that end there.
def _ending(table, v) ≔ binned(table.spans.time, v, count(table.time))

-- For each cell, the sum of v over the rows that are at risk there and in a later cell.
def _staying(table, v) ≔
  let cell ≔ positions(table.time), exit ≔ table.spans.time,
      entered ≔ hasEntered(table.spans, { time ≔ cell, stratum ≔ table.group })
  in [sum(entered[c, j] · v[j] for j if exit[j] > cell[c]) for c]

-- For each cell, the sum of v over the cells of its group so far. v has an entry, or a row, for each cell. O(n).
-- >>> sumSoFar(lifeTable(followUp([1, 2, 3], [1, 1, 1])), [1, 10, 100])
-- [1, 11, 111]
def sumSoFar(table, v) ≔
  if hasStrata(table.spans)
  then let { group } ≔ table, isEarlier(b, c) ≔ group[b] = group[c] ∧ b ≤ c in
       -- A vector may hold the −∞ of a curve that has reached 0, which no other group's 0 may multiply.
       if rank(v) = 1 then [sum(v[b] for b if isEarlier(b, c)) for c in positions(group)]
       else [isEarlier(b, c) for c in positions(group), b in positions(group)] @ v
  else cumsum(v)

def _overCells(table, counts, v) ≔
  let cell ≔ positions(table.time), order ≔ [counts(b, c) for c in cell, b in cell]
  in (sameStratum(order, table.group, table.group) · order) @ v

-- As sumSoFar, without the cell itself. O(n).
-- >>> sumBefore(lifeTable(followUp([1, 2, 3], [1, 1, 1])), [1, 10, 100])
-- [0, 1, 11]
def sumBefore(table, v) ≔ _overCells(table, (b, c) ↦ b < c, v)

-- As sumSoFar, over the later cells. O(n).
-- >>> sumAfter(lifeTable(followUp([1, 2, 3], [1, 1, 1])), [1, 10, 100])
-- [110, 100, 0]
def sumAfter(table, v) ≔ _overCells(table, (b, c) ↦ b > c, v)

-- A study's life table. For each cell: its time, the weight that fails there, is censored there, is at risk, and is at
-- risk and does not fail; the hazard; and ln of the product limit S = Π (1 − hazard). With strata, `group` numbers the
-- cells by the labels in `groups`. O(n log n).
-- >>> lifeTable(followUp([3, 1, 4, 2], [1, 1, 0, 0])).hazard
-- [0.25, 0, 0.5, 0]
def lifeTable(study) ≔
  _counted(_cells(study, _withWeight(study.line, study.weight)), study.event, study.weight, (a, b) ↦ a / b)

-- The table with the same cells, for other events and weights of the study's rows. The hazard is 0 where nobody is at
-- risk. O(n log n).
-- >>> recounted(lifeTable(followUp([1, 2, 3], [1, 1, 0])), [1, 1, 0], [0, 1, 0]).atRisk
-- [1, 1, 0]
def recounted(table, event: [n], weight: [n]) ≔ _counted(table, event, weight, (a, b) ↦ select(a > 0, a / b, 0))

def _counted(cells, event, weight, ratio) ≔
  let d ≔ event[cells.rows], w ≔ weight[cells.rows],
      events ≔ _ending(cells, w · d), censored ≔ _ending(cells, w · (1 − d))
  in _tableOf(cells, events, censored, _staying(cells, w), ratio, cells.rows, d, w)

-- `staying` is counted, since atRisk − events would cancel under weights.
def _tableOf(cells, events, censored, staying, ratio, rows?, d?, w?) ≔
  let { time, group, groups, spans } ≔ cells, survivors ≔ staying + censored, atRisk ≔ events + survivors
  in { time, events, censored, survivors, atRisk, hazard ≔ ratio(events, atRisk),
       logSurvival ≔ sumSoFar(cells, −ln1p(ratio(events, survivors))), group, groups, rows, spans, d, w }

-- Whole-number times, such as days, need no sort: each row is counted in a cell of a grid of groups and times.
def _tallied(t: [n], d, groups, group) ≔
  let days ≔ maximum(t) − minimum(t) + 1, code ≔ if rank(group) = 0 then 0 else codesIn(groups, group),
      counts ≔ binned((d · size(groups) + code) · days + (t − minimum(t)), ones(n), 2 · size(groups) · days),
      slots ≔ size(groups) · days, censored ≔ counts[:slots], events ≔ counts[slots:], used ≔ which(events + censored)
  in { time ≔ minimum(t) + mod(used, days), events ≔ events[used], censored ≔ censored[used], groups,
       group ≔ if rank(group) = 0 then 0 else floor(used / days) }

def _sorted(t, d, group) ≔
  let study ≔ followUp(t, d, strata ≔ group), cells ≔ _cells(study, study.line), d ≔ d[cells.rows]
  in { time ≔ cells.time, events ≔ _ending(cells, d), censored ≔ _ending(cells, 1 − d), groups ≔ cells.groups,
       group ≔ cells.group }

-- The life table of subjects who all enter at 0 and weigh 1. It keeps nothing of their rows. O(n log n), or O(n) for
-- whole-number times that are often tied.
-- >>> plainLifeTable([3, 1, 4, 2], [1, 1, 0, 0]).hazard
-- [0.25, 0, 0.5, 0]
def plainLifeTable(t: [n], d: [n], group ≔ 0) ≔
  let groups ≔ if rank(group) = 0 then 0 else distinctValues(group),
      fits ≔ minimum(t) ≥ 0 ∧ 0 < size(groups) · (maximum(t) − minimum(t) + 1) ≤ n / 2,
      { time, events, censored, groups, group } ≔
        if (if fits then all(t = floor(t) ∧ d · (1 − d) = 0) else 0) then _tallied(t, d, groups, group)
        else _sorted(t, d, group),
      cells ≔ { time, group, groups, spans ≔ { stratum ≔ group } }
  in _tableOf(cells, events, censored, sumAfter(cells, events + censored), (a, b) ↦ a / b)

-- The product limit just before each cell of a life table. O(n).
-- >>> survivalBefore(lifeTable(followUp([3, 1, 4, 2], [1, 1, 0, 0])))
-- [1, 0.75, 0.75, 0.375]
def survivalBefore(table) ≔
  let lnS ≔ concatenate([0], table.logSurvival)[positions(table.time)]
  in exp(if hasStrata(table.spans) then select(startsOfRuns(table.group), 0, lnS) else lnS)

-- ── Robust errors ──
-- The infinitesimal jackknife. Row j's influence on an estimate is the derivative in its weight. Here that is always
--   uⱼ(c) = (jumpⱼ, once the row has ended) − (the rise of `drift` over the cells up to c in which it is at risk).

def _atEntry(spans, drift) ≔ if hasEntries(spans) then concatenate([0], drift)[spans.entry + 1] else zeroed(spans.time)

def _final(spans, u) ≔ u.jump − u.drift[spans.time] + _atEntry(spans, u.drift)

-- Σⱼ vⱼ·aⱼ(c)·bⱼ(c) for each cell c: over the rows that have ended, and then over those that go on.
def _sumOfProducts(table, v, a, b) ≔
  let { spans } ≔ table, A ≔ a.drift, B ≔ b.drift, A₀ ≔ _atEntry(spans, A), B₀ ≔ _atEntry(spans, B),
      ended ≔ sumSoFar(table, _ending(table, v · _final(spans, a) · _final(spans, b))),
      lateness ≔ if hasEntries(spans)
                 then _staying(table, v · A₀ · B₀) − A · _staying(table, v · B₀) − B · _staying(table, v · A₀) else 0
  in ended + A · B · _staying(table, v) + lateness

-- 1 / survivors. Where all fail, the curve is 0 whatever the weights.
def _perSurvivor(survivors) ≔ select(survivors > 0, 1 / survivors, 0)

def _greenwood(table) ≔ sumSoFar(table, table.hazard · _perSurvivor(table.survivors))

-- The influence on −ln S.
def _onLogSurvival(table) ≔
  { jump ≔ table.d · _perSurvivor(table.survivors)[table.spans.time], drift ≔ _greenwood(table) }

-- ── Kaplan–Meier ──

-- A product limit that is ½ on paper may be this much above it.
def _rounding ≔ 1e-11

-- The first time in each group at which each of three curves is ½ or less.
def _medians(table, first, second, third) ≔
  let when(curve) ≔ select(curve ≤ 0.5 + _rounding, table.time, ∞) in
  if ¬hasStrata(table.spans) then [minimum(when(first)), minimum(when(second)), minimum(when(third))]
  else let times ≔ [when(first), when(second), when(third)]
       in [minimum(times[k, c] for c if table.group[c] = g) for k, g in positions(table.groups)]

-- The rows behind a robust curve, in terms of its cells, from which its mean takes an error.
def _sample(table, robust) ≔
  let kept ≔ range(robust · count(table.w)), { entry, time } ≔ table.spans
  in { entry ≔ (entry + zeroed(time))[kept], time ≔ time[kept], event ≔ table.d[kept], weight ≔ table.w[kept] }

-- The curve that Survival's kaplanMeier gives, from a life table. The variance of ln S is Greenwood's
-- Σ hazard / survivors, or, if `robust` is given and holds, Σ (wⱼuⱼ)². O(n log n).
-- >>> productLimit(lifeTable(followUp([3, 1, 4, 2], [1, 1, 0, 0])), 0.95).median
-- 3
def productLimit(table, level: [], robust?: []) ≔
  let isRobust ≔ if given(robust) then robust else 0, jackknife(u) ≔ max(_sumOfProducts(table, table.w², u, u), 0),
      variance ≔ if isRobust then jackknife(_onLogSurvival(table)) else _greenwood(table),
      { estimate, stdErr, lower, upper } ≔ logLogBand(table.logSurvival, sqrt(variance), level),
      [median, medianLower, medianUpper] ≔ _medians(table, estimate, lower, select(estimate > 0, upper, 1)),
      curve(sample?, group?, groups?) ≔
        { time ≔ table.time, atRisk ≔ table.atRisk, events ≔ table.events, survival ≔ estimate, stdErr, lower, upper,
          cumulativeHazard ≔ sumSoFar(table, table.hazard), median, medianLower, medianUpper,
          censored ≔ table.censored, group, groups, sample, _names ≔ "groups" },
      labelled(sample?) ≔
        if hasStrata(table.spans) then curve(sample, table.groups[table.group], table.groups) else curve(sample)
  in if given(robust) then labelled(_sample(table, robust)) else labelled()

-- The area under a curve up to the horizon τ, as {mean, variance} for each group. `cells` is the curve in order, with
-- its groups numbered from 0. With R the area from a cell on to τ, the variance is Σ R²·hazard / survivors; or, from a
-- robust curve's `sample`, Σ (wⱼuⱼ)². O(n log n).
-- >>> areaUnder({ time ≔ [1, 3], group ≔ [0, 0], survival ≔ [0.5, 0], atRisk ≔ [2, 1], events ≔ [1, 1] }, 1, 2).mean
-- [1.5]
def areaUnder(cells, groups: [], τ: [], sample?) ≔
  let { time, group, survival, atRisk, events } ≔ cells, cell ≔ positions(time), isFirst ≔ startsOfRuns(group),
      next ≔ select(concatenate(isFirst[1:], [1]), ∞, time[min(cell + 1, count(cell) − 1)]),
      strip ≔ select(survival > 0, survival · (min(next, τ) − min(time, τ)), 0),
      R ≔ [sum(strip[b] for b if group[b] = group[c] ∧ b ≥ c) for c],
      share ≔ R · _perSurvivor(atRisk − events), hazard ≔ events / atRisk,
      byGroup(v) ≔ binned(group, v, groups),
      -- Fractions without a sample are from a curve that has lost its rows, and whose error is unknown.
      greenwood ≔ if all(atRisk = floor(atRisk)) then byGroup(R · hazard · share) else zeros(groups) · (0 / 0),
      jackknife(rows) ≔
        let drift ≔ [sum(hazard[b] · share[b] for b if group[b] = group[c] ∧ b ≤ c) for c],
            u ≔ _final(rows, { jump ≔ rows.event · share[rows.time], drift })
        in binned(group[rows.time], (rows.weight · u)², groups)
  in { mean ≔ byGroup(select(isFirst, min(time, τ) + R, 0)),
       variance ≔ if ¬given(sample) then greenwood
                  else if count(sample.time) = 0 then greenwood else jackknife(sample) }

-- ── Aalen–Johansen ──

-- For each cell and each cause 1 … causes, the incidence F = Σ S(before)·(the hazard of that cause). `cause` has an
-- entry for each row of the study. O(n log n + n·causes).
-- >>> aalenJohansen(lifeTable(followUp([1, 2], [1, 1])), [2, 1], 2)
-- [[0, 0.5], [0.5, 0.5]]
def aalenJohansen(table, cause, causes: []) ≔
  let k ≔ count(table.time), slot ≔ table.spans.time · causes + cause[table.rows] − 1,
      events ≔ reshape(binned(slot, table.d · table.w, k · causes), k, causes),
      share ≔ survivalBefore(table) / table.atRisk
  in sumSoFar(table, [events[c, e] · share[c] for c, e])

-- The variance of the incidence F of one cause in each cell, by the infinitesimal jackknife. A row acts through that
-- cause's hazard, and through the curve S before each later step: its influence is a − F·b. O(n log n).
-- >>> incidenceVariance(lifeTable(followUp([1, 2], [1, 1])), [0, 1], [0, 0.5], 0)
-- [0, 0.125]
def incidenceVariance(table, isCause, F, robust: []) ≔
  let { d, w, atRisk, hazard } ≔ table, exit ≔ table.spans.time, failed ≔ isCause[table.rows],
      direct ≔ survivalBefore(table) / atRisk, indirect ≔ F · _perSurvivor(table.survivors),
      a ≔ { jump ≔ failed · direct[exit] + d · indirect[exit],
            drift ≔ sumSoFar(table, _ending(table, w · failed) / atRisk · direct + hazard · indirect) },
      b ≔ _onLogSurvival(table), products(u, v) ≔ _sumOfProducts(table, select(robust, w², w), u, v)
  in max(products(a, a) − 2 · F · products(a, b) + F² · products(b, b), 0)
