-- The sums from which Cox's model is built, safe from overflow and cancellation. Workings.Cox has the model.
--
-- Row j has the risk rⱼ = wⱼ·exp(ηⱼ), and Y[e, j] is its part in the risk set of event e: 1 if it is at risk then, and
-- else 0. But under Efron's rule, the m events of one moment leave by degrees: for the k-th of them, k = 0 … m − 1,
-- each of the m has the part 1 − k/m. And in a study from withCompetingRisks, a row that is `lingering` has a part in
-- every later set: a factor for the row, times one for the moment and the row's group.
open Prelude.RiskSets
open Prelude.Workings.Regression

-- ── The risk sets ──

-- Y, for overRiskSet and overFollowUp. An event's row of it is (1 − k/m)·(the set before its moment) + k/m·(the set
-- after), so that no sum is taken as a difference. The sets are numbered in order, and serve as the rows' clock.
-- Gives the `rows` of the events, in the order of eventMoments, and as `weight` the mean weight of each one's ties.
-- O(n log n).
-- >>> let study ≔ followUp([1, 1, 2], [1, 1, 0]) in eventSets(study, eventMoments(study), 0).fraction
-- [0, 0.5]
def eventSets(study, moments, breslow: []) ≔
  let { rows, moment, place, ties } ≔ moments, isSplit ≔ ties > 1 ∧ ¬breslow,
      after ≔ cumsum(1 + isSplit) − 1, before ≔ after − isSplit, total ≔ sum(1 + isSplit),
      lastSet(times) ≔ concatenate([−1], after)[1 + lastMoment(study, moments, times)],
      leaves ≔ put(lastSet(study.time), rows, before[moment]),
      momentOfSet ≔ cumsum(binned(before, ones(before), total)) − 1,
      sets(lingering?) ≔
        { rows, before ≔ before[moment], after ≔ after[moment], fraction ≔ select(breslow, 0, place / ties[moment]),
          weight ≔ (binned(moment, study.weight[rows], count(ties)) / ties)[moment],
          clock ≔ positions(momentOfSet), stratum ≔ moments.stratum[momentOfSet], moment ≔ momentOfSet,
          moments ≔ count(ties), split ≔ before[which(isSplit)], lingering,
          spans ≔ { entry ≔ if hasEntries(study) then lastSet(study.entry) else −1,
                    time ≔ select(study.weight > 0, leaves, −1), stratum ≔ study.stratum } }
  in if given(study.lingering) then sets(study.lingering) else sets()

def _members(sets) ≔ riskSets(sets.spans, { time ≔ sets.clock, stratum ≔ sets.stratum })

-- The sets of the rows that linger. With the clock run backwards, these are at risk from the start.
def _lingering(sets) ≔
  let { clock, spans } ≔ sets, leaves ≔ select(sets.lingering.row, spans.time, count(clock))
  in { sets with clock ≔ −clock, spans ≔ { spans with time ≔ −1 − leaves } }

-- Σ f(the factors of the sets, those of the rows) over the groups of lingering rows.
def _overGroups(sets, f) ≔
  let { row, moment, group } ≔ sets.lingering, of(g) ≔ f(moment[g][sets.moment], row · (group = g))
  in if rank(group) = 0 then of(0) else einsum("g...->...", [of(g) for g in range(rows(moment))])

-- ── The risks ──
-- exp(η) overflows when predictors lie far apart. So each row's η is measured from a floor, a multiple of _floorHeight, and
-- each risk set's from its highest floor. Rows two floors down are nothing beside it. Nearly always, every floor is 0.

def _floorHeight ≔ 256

-- The risks w·exp(η), for overRiskSet and overFollowUp. Event e measures them in units of exp(logUnit[e]). O(n log n).
-- >>> let study ≔ followUp([1, 2], [1, 0])
-- ... in relativeRisks(eventSets(study, eventMoments(study), 0), [1, 1], [0, 1000]).logUnit
-- [1024]
def relativeRisks(sets, w: [n], η: [n]) ≔
  let rowFloor ≔ _floorHeight · floor(η / _floorHeight + 0.5), isFlat ≔ maximum(abs(rowFloor)) = 0,
      highest(isIn) ≔ [maximum(rowFloor[j] for j if isIn[s, j]) for s],
      setFloor ≔ if isFlat then zeroed(sets.stratum)
                 else if given(sets.lingering) then max(highest(_members(sets)), highest(_members(_lingering(sets))))
                 else highest(_members(sets)),
      logUnit ≔ setFloor[sets.before]
  in { risk ≔ w · exp(η − rowFloor), isFlat, rowFloor, setFloor, logUnit, early ≔ 1 − sets.fraction,
       late ≔ if isFlat then sets.fraction else sets.fraction · exp(setFloor[sets.after] − logUnit) }

-- The members on each set's highest floor, and then, as further rows, those on the floor below.
def _topFloors(sets, risks) ≔
  let twice(v) ≔ concatenate(v, v), floors ≔ concatenate(risks.setFloor, risks.setFloor − _floorHeight),
      isIn ≔ riskSets(sets.spans, { time ≔ twice(sets.clock), stratum ≔ twice(sets.stratum) })
  in [isIn[s, j] · (risks.rowFloor[j] = floors[s]) for s, j]

-- ── The sums ──

def _overMembers(sets, risks, v) ≔
  let over(isIn) ≔ isIn @ scaledRows(risks.risk, v), k ≔ count(sets.stratum) in
  if risks.isFlat then over(_members(sets))
  else let sums ≔ over(_topFloors(sets, risks)) in sums[:k] + exp(−_floorHeight) · sums[k + range(k)]

def _overSets(sets, risks, v) ≔
  if ¬given(sets.lingering) then _overMembers(sets, risks, v)
  else _overMembers(sets, risks, v)
       + _overGroups(sets, (G, u) ↦ scaledRows(G, _overMembers(_lingering(sets), risks, scaledRows(u, v))))

-- Σⱼ Y[e, j]·rⱼ·vⱼ for each event e, in its unit. v has an entry, or a row, for each row of the study. O(n log n).
-- >>> let study ≔ followUp([1, 1, 2], [1, 1, 0]), Y ≔ eventSets(study, eventMoments(study), 0)
-- ... in overRiskSet(Y, relativeRisks(Y, [1, 1, 1], [0, 0, 0]), [1, 1, 1])
-- [3, 2]
def overRiskSet(sets, risks, v) ≔
  let sums ≔ _overSets(sets, risks, v)
  in scaledRows(risks.early, sums[sets.before]) + scaledRows(risks.late, sums[sets.after])

-- For each set, the sum of v over the events, each by the part that the set has in its row of Y.
def _bySet(sets, parts, v) ≔
  let total ≔ count(sets.stratum)
  in binned(sets.before, scaledRows(parts.early, v), total) + binned(sets.after, scaledRows(parts.late, v), total)

-- rⱼ·Σₑ Y[e, j]·vₑ for each row j. v has an entry, or a row, for each event, over that event's unit. O(n log n).
-- >>> let study ≔ followUp([1, 1, 2], [1, 1, 0]), Y ≔ eventSets(study, eventMoments(study), 0)
-- ... in overFollowUp(Y, relativeRisks(Y, [1, 1, 1], [0, 0, 0]), [1, 1])
-- [1.5, 1.5, 2]
def overFollowUp(sets, risks, v) ≔
  let sums ≔ _bySet(sets, risks, v),
      over(sets, sums) ≔ if risks.isFlat then transpose(_members(sets)) @ sums
                         else transpose(_topFloors(sets, risks)) @ concatenate(sums, exp(−_floorHeight) · sums),
      lingering(G, u) ≔ scaledRows(u, over(_lingering(sets), scaledRows(G, sums))), own ≔ over(sets, sums)
  in scaledRows(risks.risk, if given(sets.lingering) then own + _overGroups(sets, lingering) else own)

-- ── The means ──

-- The weight that each set's mean has in Σₑ cₑ·x̄ₑ.
def _weightsOfMeans(sets, means, c) ≔ means.totals · _bySet(sets, means.parts, c / means.total)

-- x̄ₑ, the mean of x in the risk set of each event e, weighted by Y·r. Tied events share their work: x̄ₑ is
-- uₑ·a + vₑ·b, where a and b are the means of the sets before and after its moment, and u + v = 1.
-- Gives {ofSets, u, v}, with the `totals` of the sets' risks, each event's `total`, and the sets' `parts` in it.
-- O(n·p·log n).
-- >>> let study ≔ followUp([1, 2], [1, 0]), Y ≔ eventSets(study, eventMoments(study), 0)
-- ... in riskSetMeans(Y, relativeRisks(Y, [1, 1], [0, 0]), [[2], [4]]).ofSets
-- [[3]]
def riskSetMeans(sets, risks, x: [n, p]) ≔
  let totals ≔ _overSets(sets, risks, rowOnes(x)), sums ≔ _overSets(sets, risks, x),
      early ≔ risks.early · totals[sets.before], late ≔ risks.late · totals[sets.after], total ≔ early + late
  in { ofSets ≔ [sums[s, a] / safe(totals)[s] for s, a], u ≔ early / total, v ≔ late / total, totals, total,
       parts ≔ { early ≔ risks.early, late ≔ risks.late } }

-- The riskSetMeans as a matrix, with the row x̄ₑ for each event. O(events·p).
-- >>> meansAtEvents({ before ≔ [0], after ≔ [1] }, { ofSets ≔ [[2], [4]], u ≔ [0.5], v ≔ [0.5] })
-- [[3]]
def meansAtEvents(sets, means) ≔
  scaledRows(means.u, means.ofSets[sets.before]) + scaledRows(means.v, means.ofSets[sets.after])

-- Σₑ cₑ·x̄ₑ over the events of each moment, from the riskSetMeans. O(events + sets·p).
-- >>> let study ≔ followUp([1, 2], [1, 1]), Y ≔ eventSets(study, eventMoments(study), 0)
-- ... in sumsOfMeans(Y, riskSetMeans(Y, relativeRisks(Y, [1, 1], [0, 0]), [[2], [4]]), [10, 1])
-- [[30], [4]]
def sumsOfMeans(sets, means, c) ≔ binned(sets.moment, scaledRows(_weightsOfMeans(sets, means, c), means.ofSets), sets.moments)

-- Σₑ cₑ·x̄ₑx̄ₑᵀ, from the riskSetMeans, by x̄x̄ᵀ = u·aaᵀ + v·bbᵀ − uv·(a − b)(a − b)ᵀ. O(events + sets·p²).
-- >>> let study ≔ followUp([1, 2], [1, 0]), Y ≔ eventSets(study, eventMoments(study), 0)
-- ... in squaresOfMeans(Y, riskSetMeans(Y, relativeRisks(Y, [1, 1], [0, 0]), [[2], [4]]), [1])
-- [[9]]
def squaresOfMeans(sets, means, c) ≔
  let { before, split } ≔ sets, { ofSets, u, v } ≔ means
  in weightedSquares(_weightsOfMeans(sets, means, c), ofSets)
     − weightedSquares(binned(before, c · u · v, count(sets.stratum))[split], ofSets[split] − ofSets[split + 1])
