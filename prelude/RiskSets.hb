-- A study, and who is at risk in it when: what the survival models share.
-- A matrix of comparisons is made only if it is the result. A sum over one runs as a sort and a running sum.
open Prelude.Checks
open Prelude.Distributions
open Prelude.Times

-- ── A study ──

def _isPerRow(value, n) ≔ if rank(value) = 0 then 1 else if rank(value) = 1 then count(value) = n else 0

def _tied(entry, t: [n]) ≔
  if rank(entry) = 0 then let line ≔ withTies(timeline(t)) in { entry, time ≔ timesOf(line), line }
  else let isLate ≔ entry > −∞, both ≔ timesOf(withTies(timeline(concatenate(t, select(isLate, entry, t[0]))))),
           start ≔ select(isLate, both[n + positions(entry)], −∞), time ≔ both[positions(t)] in
    require select(start < time, entry < t, 0)
      else "a row is at risk on (entry, t], but these differ only by rounding; drop the row" in
    { entry ≔ start, time, line ≔ timeline(time) }

-- A study's columns, checked, as the record {entry, time, event, stratum, weight, line}. Row j is at risk on
-- (entryⱼ, timeⱼ]. entry, strata and weights are each a vector, or one number for all rows; an entry of −∞ means from
-- time 0 on, that instant included. Times and entries that differ by rounding are made equal, and `line` is the
-- timeline of the times. O(n log n).
-- >>> followUp([5, 8], [1, 0], weights ≔ 2).weight
-- [2, 2]
def followUp(t: [n], d: [n], entry ≔ −∞, strata ≔ 0, weights ≔ 1) ≔
  require n > 0 else "t is empty; at least one subject is needed" in
  require _isPerRow(entry, n) else "entry must be a vector with one time for each of the {n} rows of t" in
  require _isPerRow(strata, n) else "strata must be a vector with one label for each of the {n} rows of t" in
  require _isPerRow(weights, n) else "weights must be a vector with one number for each of the {n} rows of t" in
  require abs(t) < ∞ else "a time must be a finite number; censor a subject at the last time seen" in
  require rank(entry) > 0 ∨ entry ≠ −∞ ∨ t ≥ 0 else "a time cannot be negative, unless entry is given" in
  require entry < t else "a row is at risk on (entry, t], so its entry must come before its time" in
  require ¬isMissing(strata) else "a label is missing" in
  require 0 ≤ weights < ∞ else "weights must be finite and not negative" in
  require maximum(weights) > 0 else "weights are all 0, which leaves no subject" in
  require checkEvents(d) in
  let { entry, time, line } ≔ _tied(entry, t)
  in { entry, time, event ≔ d, stratum ≔ strata, weight ≔ weights · ones(t), line }

-- Whether the rows of a study have entries of their own. Settled when compiling.
-- >>> hasEntries(followUp([5, 8], [1, 0], [0, 6]))
-- 1
def hasEntries(study) ≔ rank(study.entry) > 0

-- Whether the rows of a study have strata of their own. Settled when compiling.
-- >>> hasStrata(followUp([5, 8], [1, 0]))
-- 0
def hasStrata(study) ≔ rank(study.stratum) > 0

-- ── Risk sets ──

-- One number in place of labels means that there are no strata.
def _arePeers(these, i, those, j) ≔ if rank(these) = 0 ∨ rank(those) = 0 then 1 else these[i] = those[j]

-- The vector v laid along every row of the matrix m: entry i, j is vⱼ. Free until it is stored.
-- >>> laidOver([[0, 0], [0, 0]], [1, 2])
-- [[1, 2], [1, 2]]
def laidOver(m: [k, n], v: [n]) ≔ [v[j] for i in range(k), j]

-- A matrix like `grid` that is 1 where label i of `down` equals label j of `across`. If either is one number, there are
-- no strata, and it is all ones. Free until it is stored.
-- >>> sameStratum(zeros(2, 3), [7, 8], [7, 7, 8])
-- [[1, 1, 0], [0, 0, 1]]
def sameStratum(grid: [k, n], down, across) ≔ [_arePeers(down, i, across, j) for i in range(k), j in range(n)]

-- The k×n matrix that is 1 where row j of a study is in the stratum of moment m, and entered before its time.
-- `moments` is a record {time, stratum} of k times. Free until it is stored.
-- >>> hasEntered(followUp([5, 8], [1, 0], [0, 6]), { time ≔ [6, 7], stratum ≔ 0 })
-- [[1, 0], [1, 1]]
def hasEntered(study, moments) ≔
  [_arePeers(moments.stratum, m, study.stratum, j) · (if hasEntries(study) then study.entry[j] < moments.time[m] else 1)
   for m in positions(moments.time), j in positions(study.time)]

-- The risk sets: the k×n matrix that is 1 where row j is in the stratum of moment m, and entryⱼ < timeₘ ≤ timeⱼ.
-- Free until it is stored; a sum over it is O((n + k) log n).
-- >>> riskSets(followUp([5, 8], [1, 0]), { time ≔ [5, 7], stratum ≔ 0 })
-- [[1, 1], [0, 1]]
def riskSets(study, moments) ≔
  let entered ≔ hasEntered(study, moments) in [entered[m, j] · (moments.time[m] ≤ study.time[j]) for m, j]

-- The moments at which a study has events, in order of stratum and then of time: {time, stratum, ties}, where ties
-- counts the events. `rows` lists the events' rows in that order, `moment` gives the moment of each, and `place` how
-- many come before it there. Rows of weight 0 are left out. O(n log n).
-- >>> eventMoments(followUp([5, 2, 5, 3], [1, 1, 1, 0])).ties
-- [1, 2]
def eventMoments(study) ≔
  let events ≔ which(study.event · study.weight > 0), byTime ≔ events[argsort(study.time[events])],
      rows ≔ if hasStrata(study) then byTime[argsort(study.stratum[byTime])] else byTime,
      time ≔ study.time[rows], stratum ≔ (study.stratum · ones(study.time))[rows],
      isFirst ≔ startsOfRuns(time) ∨ startsOfRuns(stratum),
      first ≔ which(isFirst), moment ≔ indices(cumsum(isFirst) − 1) in
  require count(events) > 0 else "d holds no event, so there is nothing to compare; an event is coded 1" in
  { time ≔ time[first], stratum ≔ stratum[first], ties ≔ binned(moment, ones(moment), count(first)),
    rows, moment, place ≔ positions(rows) − first[moment] }

-- For each row of a study, the last of the moments in its stratum that come at or before `times`, or −1. O(n log n).
-- >>> let study ≔ followUp([5, 2, 1, 3], [1, 1, 0, 0]) in lastMoment(study, eventMoments(study), study.time)
-- [1, 0, -1, 0]
def lastMoment(study, moments, times: [n]) ≔
  let { time, stratum } ≔ moments
  in max([maximum(m for m if _arePeers(study.stratum, j, stratum, m) ∧ time[m] ≤ times[j]) for j], −1)

-- ── Concordance ──

-- Harrell's C, or NaN if no event has a subject who outlasts it. `risks` is the timeline of the rows' risks, and is
-- quickest if sorted. O(n log n).
-- >>> let study ≔ followUp([1, 2, 3], [1, 1, 0]) in harrellC(study, eventMoments(study), timeline([9, 5, 7]))
-- 0.666667
def harrellC(study, moments, risks) ≔
  let order ≔ risks.rows, risk ≔ risks.tick, w ≔ study.weight[order], d ≔ study.event[order], n ≔ count(order),
      -- Row j outlasts the events of the moments entryⱼ < m ≤ timeⱼ.
      rows ≔ { entry ≔ if hasEntries(study) then lastMoment(study, moments, study.entry)[order] else −1,
               time ≔ lastMoment(study, moments, study.time)[order] − d,
               stratum ≔ if hasStrata(study) then study.stratum[order] else 0 },
      failed ≔ which(w · d), itsRisk ≔ risk[failed],
      events ≔ { time ≔ rows.time[failed] + 1, stratum ≔ if hasStrata(study) then rows.stratum[failed] else 0 },
      outlasts ≔ riskSets(rows, events), weightOf(pairs) ≔ w[failed] @ (pairs @ w),

      -- A sum is quick over two orderings but not three, so the rows that have yet to enter are counted, and taken off.
      lowerUntil(time) ≔
        let remains ≔ riskSets({ time, entry ≔ −1, stratum ≔ rows.stratum }, events)
        in weightOf([(risk[j] < itsRisk[e]) · remains[e, j] for e, j]),
      concordant ≔ max(lowerUntil(rows.time) − (if hasEntries(study) then lowerUntil(rows.entry) else 0), 0),
      tied ≔ if count(risks.times) = n then 0 else weightOf([(risk[j] = itsRisk[e]) · outlasts[e, j] for e, j]),
      pairs ≔ weightOf(outlasts)
  in if pairs > 0 then (concordant + tied / 2) / pairs else 0 / 0
