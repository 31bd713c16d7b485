-- Who is at risk when: the formulas that the survival models share.
-- A matrix of comparisons is made only if it is the result. A sum over one runs as a sort and a running sum.
open Prelude.Checks
open Prelude.Distributions
open Prelude.Times

-- The vector v laid along every row of the matrix m: entry i, j is vⱼ. Free until it is stored.
-- >>> laidOver([[0, 0], [0, 0]], [1, 2])
-- [[1, 2], [1, 2]]
def laidOver(m, v) ≔ einsum("ij,j->ij", ones(m), v)

-- The values that a vector holds, in increasing order, once each. O(n log n).
-- >>> distinctValues([5, 2, 5, 3])
-- [2, 3, 5]
def distinctValues(v: [n]) ≔ let ordered ≔ sort(v) in ordered[which(startsOfRuns(ordered))]

-- The position of each entry of v among the increasing `levels`; for a value between two, that of the lower, and −1 for
-- one below them all. O(n log n).
-- >>> codesIn([2, 3, 5], [5, 2, 4])
-- [2, 0, 1]
def codesIn(levels: [k], v: [n]) ≔
  let grid ≔ zeros(n, k) in einsum("ik->i", laidOver(grid, levels) ≤ lifted(grid, v)) − 1

def _isPerRow(value, n) ≔ if rank(value) = 0 then 1 else if rank(value) = 1 then count(value) = n else 0

def _tied(entry, t: [n]) ≔
  if rank(entry) = 0 then let line ≔ withTies(timeline(t)) in { entry ≔ entry, time ≔ timesOf(line), line ≔ line }
  else let isLate ≔ entry > −∞, both ≔ timesOf(withTies(timeline(concatenate(t, select(isLate, entry, t[0]))))),
           start ≔ select(isLate, both[n + positions(entry)], −∞), time ≔ both[positions(t)] in
    require select(start < time, entry < t, 0)
      else "a row is at risk on (entry, t], but these differ only by rounding; drop the row" in
    { entry ≔ start, time ≔ time, line ≔ timeline(time) }

-- A study's columns, checked, as the record {entry, time, event, stratum, weight}. Row j is at risk on (entryⱼ, timeⱼ].
-- entry, strata and weights are each a vector, or one number for all rows; an entry of −∞ means from time 0 on,
-- that instant included. Times and entries that differ by rounding are made equal, and `line` is the timeline of the
-- times. O(n log n).
-- >>> followUp([5, 8], [1, 0], −∞, 0, 2).weight
-- [2, 2]
def followUp(t: [n], d: [n], entry, strata, weights) ≔
  require n > 0 else "t is empty; at least one subject is needed" in
  require _isPerRow(entry, n) else "entry must be a vector with one time for each of the {n} rows of t" in
  require _isPerRow(strata, n) else "strata must be a vector with one label for each of the {n} rows of t" in
  require _isPerRow(weights, n) else "weights must be a vector with one number for each of the {n} rows of t" in
  require abs(t) < ∞ else "a time must be a finite number; censor a subject at the last time seen" in
  require rank(entry) > 0 ∨ entry ≠ −∞ ∨ t ≥ 0 else "a time cannot be negative, unless entry is given" in
  require entry < t else "a row is at risk on (entry, t], so its entry must come before its time" in
  require ¬isMissing(strata) else "strata has a missing label" in
  require 0 ≤ weights < ∞ else "weights must be finite and not negative" in
  require maximum(weights) > 0 else "weights are all 0, which leaves no subject" in
  let _ ≔ checkEvents(d), tied ≔ _tied(entry, t) in
  { entry ≔ tied.entry, time ≔ tied.time, event ≔ d, stratum ≔ strata, weight ≔ weights · ones(t), line ≔ tied.line }

-- A matrix like `grid` that is 1 where label i of `down` equals label j of `across`. If either is one number, there are
-- no strata, and it is all ones. Free until it is stored.
-- >>> sameStratum(zeros(2, 3), [7, 8], [7, 7, 8])
-- [[1, 1, 0], [0, 0, 1]]
def sameStratum(grid, down, across) ≔
  if rank(down) = 0 ∨ rank(across) = 0 then ones(grid) else lifted(grid, down) = laidOver(grid, across)

-- The k×n matrix that is 1 where row j of a study is in the stratum of moment i, and entered before its time.
-- `moments` is a record {time, stratum} of k times. Free until it is stored.
-- >>> hasEntered(followUp([5, 8], [1, 0], [0, 6], 0, 1), { time ≔ [6, 7], stratum ≔ 0 })
-- [[1, 0], [1, 1]]
def hasEntered(study, moments) ≔
  let grid ≔ zeros(count(moments.time), count(study.time)), peers ≔ sameStratum(grid, moments.stratum, study.stratum)
  in if rank(study.entry) = 0 then peers else peers · (laidOver(grid, study.entry) < lifted(grid, moments.time))

-- The risk sets: the k×n matrix that is 1 where row j is in the stratum of moment i, and entryⱼ < timeᵢ ≤ timeⱼ.
-- Free until it is stored; a sum over it is O((n + k) log n).
-- >>> riskSets(followUp([5, 8], [1, 0], −∞, 0, 1), { time ≔ [5, 7], stratum ≔ 0 })
-- [[1, 1], [0, 1]]
def riskSets(study, moments) ≔
  let entered ≔ hasEntered(study, moments)
  in entered · (lifted(entered, moments.time) ≤ laidOver(entered, study.time))

-- The moments at which a study has events, in order of stratum and then of time: {time, stratum, ties}, where ties
-- counts the events. `rows` lists the events' rows in that order, `moment` gives the moment of each, and `place` how
-- many come before it there. Rows of weight 0 are left out. O(n log n).
-- >>> eventMoments(followUp([5, 2, 5, 3], [1, 1, 1, 0], −∞, 0, 1)).ties
-- [1, 2]
def eventMoments(study) ≔
  let events ≔ which(study.event · study.weight > 0), byTime ≔ events[argsort(study.time[events])],
      rows ≔ if rank(study.stratum) > 0 then byTime[argsort(study.stratum[byTime])] else byTime,
      time ≔ study.time[rows], stratum ≔ (study.stratum · ones(study.time))[rows],
      isFirst ≔ startsOfRuns(time) ∨ startsOfRuns(stratum),
      first ≔ which(isFirst), moment ≔ indices(cumsum(isFirst) − 1) in
  require count(events) > 0 else "d holds no event, so there is nothing to compare; an event is coded 1" in
  { time ≔ time[first], stratum ≔ stratum[first], ties ≔ binned(moment, ones(moment), count(first)),
    rows ≔ rows, moment ≔ moment, place ≔ positions(rows) − first[moment] }

-- The number of standard errors on either side of a normal confidence interval. O(1).
-- >>> criticalValue(0.95)
-- 1.959964
def criticalValue(level: []) ≔
  require 0 < level < 1 else "level must lie between 0 and 1, as 0.95 does, but is {level}" in
  −normalQuantile((1 − level) / 2)

-- A χ² statistic with its degrees of freedom, as the record {statistic, df, pValue}. O(1).
-- >>> chiSquareTest(3.841459, 1).pValue
-- 0.05
def chiSquareTest(statistic: [], df: []) ≔ { statistic ≔ statistic, df ≔ df, pValue ≔ chiSquareTail(statistic, df) }
