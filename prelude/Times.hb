-- Putting times in order, with those that differ only by rounding taken as one.

-- 1 where a vector differs from the entry before, and at its start. O(n).
-- >>> startsOfRuns([2, 2, 5])
-- [1, 0, 1]
def startsOfRuns(v: [n]) ≔ let i ≔ positions(v) in i = 0 ∨ v ≠ v[max(i − 1, 0)]

-- The values that a vector holds, in increasing order, once each. O(n log n).
-- >>> distinctValues([5, 2, 5, 3])
-- [2, 3, 5]
def distinctValues(v: [n]) ≔ let ordered ≔ sort(v) in ordered[which(startsOfRuns(ordered))]

-- The position of each entry of v among the increasing `levels`; for a value between two, that of the lower, and −1 for
-- one below them all. O(n log n).
-- >>> codesIn([2, 3, 5], [5, 2, 4])
-- [2, 0, 1]
def codesIn(levels: [k], v: [n]) ≔ [sum(levels[l] ≤ v[i] for l) − 1 for i]

-- ── Timelines ──

-- The timeline of any numbers but NaN, by a sort. Its rows are in increasing order. O(n log n).
-- >>> sortedTimeline([5, 2, 5]).rows
-- [1, 0, 2]
def sortedTimeline(t: [n]) ≔
  let rows ≔ argsort(t), isNew ≔ startsOfRuns(t[rows])
  in { rows, times ≔ t[rows][which(isNew)], tick ≔ cumsum(isNew) − 1 }

-- Lays the times over that many equal cells, and finds the latest in each. It `fits` if there is no other.
def _onGrid(t: [n], cells) ≔
  let place ≔ (t − minimum(t)) / (maximum(t) − minimum(t)) · (cells − 1),
      cell ≔ select(isMissing(place), 0, floor(place)),
      latest ≔ [maximum(t[j] for j if cell[j] = c) for c in range(cells)]
  in { cell, latest, fits ≔ sum(latest[cell] = t) = n }

-- Finite times as {rows, times, tick}: the distinct `times` in increasing order, and for each of the `rows`, which are
-- listed in any order, the position of its time among them. O(n log n); many rows of rounded times need no sort.
-- >>> timeline([5, 2, 5]).times
-- [2, 5]
def timeline(t: [n]) ≔
  let cells ≔ min(ceil(n / 4), 2^18), trial ≔ _onGrid(t[:ceil(n / 100)], cells),
      { cell, latest, fits } ≔ if trial.fits then _onGrid(t, cells) else trial, isUsed ≔ latest > −∞
  in if fits then { rows ≔ positions(t), times ≔ latest[which(isUsed)], tick ≔ (cumsum(isUsed) − 1)[cell] }
     else sortedTimeline(t)

-- The time of each row of a timeline, in the rows' own order. O(n).
-- >>> timesOf(timeline([5, 2, 5]))
-- [5, 2, 5]
def timesOf(line) ≔ binned(line.rows, line.times[line.tick], count(line.rows))

-- ── Rounding ──

def _clamp(x, low, high) ≔ min(max(x, low), high)

-- A duration carries the rounding of the larger dates that it came from. That is taken to be this share of the mean
-- spacing of the times, but held between the two shares of its own size below.
def _shareOfSpacing ≔ 1e-8

def _leastShare ≔ 2e-13

def _mostShare ≔ 2e-10

-- The ticks of a clock are real, however large its reading. So an error is at most `_leastTick`, or the last two bits
-- of the time if those are more, and never more than half a unit.
def _leastTick ≔ 5e-7

def _lastTwoBits ≔ 4.5e-16

-- How far rounding may have moved the given times, in a study whose distinct times are `known`. It is more than their
-- last bit, as in durations taken from dates, but far less than their spacing, or a clock's tick. One pass.
-- >>> roundingError([1, 1e12], [1, 2, 3]) < [1e-9, 1e-3]
-- [1, 1]
def roundingError(times, known: [k]) ≔
  let spacing ≔ maximum(known) / k − minimum(known) / k,
      inherited ≔ _clamp(_shareOfSpacing · spacing, _leastShare · abs(times), _mostShare · abs(times)),
      belowATick ≔ _clamp(_lastTwoBits · abs(times), _leastTick, 0.5)
  in min(inherited, belowATick)

-- A timeline in which times that differ by rounding have become the earliest of them. O(n).
-- >>> count(withTies(timeline([0.1 + 0.2, 0.3])).times)
-- 1
def withTies(line) ≔
  let τ ≔ line.times, k ≔ count(τ), earlier ≔ τ[:k − 1], later ≔ τ[1:],
      -- Zero has no magnitude of its own.
      magnitude ≔ select(earlier ≤ 0 ≤ later, 1e-5 · min(abs(τ[k − 1]), 100), later),
      isTied ≔ later − earlier ≤ roundingError(magnitude, τ)
  in if ¬any(isTied) then line
     else let isNew ≔ concatenate([1], ¬isTied)
          in { line with times ≔ τ[which(isNew)], tick ≔ (cumsum(isNew) − 1)[line.tick] }
