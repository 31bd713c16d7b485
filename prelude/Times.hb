-- Putting times in order, with those that differ only by rounding taken as one.

-- 1 where a vector differs from the entry before, and at its start. O(n).
-- >>> startsOfRuns([2, 2, 5])
-- [1, 0, 1]
def startsOfRuns(v: [n]) ≔ let i ≔ positions(v) in i = 0 ∨ v ≠ v[max(i − 1, 0)]

def _clamp(x, low, high) ≔ min(max(x, low), high)

-- How far rounding may have moved times of the given magnitude, in a study whose distinct times are `known`.
-- A duration carries the error of the larger dates that it came from, so the last bit is too little. But dates are
-- recorded in steps, and the error is tiny beside the spacing; and a clock's ticks, however large its reading, are real.
-- One pass.
-- >>> roundingError([1, 1e12], [1, 2, 3]) < [1e-9, 1e-3]
-- [1, 1]
def roundingError(magnitude, known: [k]) ≔
  let size ≔ abs(magnitude), spacing ≔ (maximum(known) / k − minimum(known) / k),
      inherited ≔ _clamp(1e-8 · spacing, 2e-13 · size, 2e-10 · size), belowATick ≔ _clamp(4.5e-16 · size, 5e-7, 0.5)
  in min(inherited, belowATick)

def _sorted(t) ≔
  let rows ≔ argsort(t), isNew ≔ startsOfRuns(t[rows])
  in { rows ≔ rows, times ≔ t[rows][which(isNew)], tick ≔ cumsum(isNew) − 1 }

-- Lays the times over that many equal cells, and finds the latest in each. It `fits` if there is no other.
def _onGrid(t: [n], cells) ≔
  let place ≔ (t − minimum(t)) / (maximum(t) − minimum(t)) · (cells − 1),
      cell ≔ select(isMissing(place), 0, floor(place)), grid ≔ zeros(n, cells),
      isIn ≔ lifted(grid, cell) = einsum("jc,c->jc", ones(grid), range(cells)),
      latest ≔ einmax("jc->c", select(isIn, lifted(grid, t), −∞))
  in { cell ≔ cell, latest ≔ latest, fits ≔ sum(latest[cell] = t) = n }

-- Finite times as {rows, times, tick}: the distinct `times` in increasing order, and for each of the `rows`, which are
-- listed in any order, the position of its time among them. O(n log n); many rows of rounded times need no sort.
-- >>> timeline([5, 2, 5]).times
-- [2, 5]
def timeline(t: [n]) ≔
  let cells ≔ min(ceil(n / 4), 2^18), trial ≔ _onGrid(t[range(ceil(n / 100))], cells),
      laid ≔ if trial.fits then _onGrid(t, cells) else trial, isUsed ≔ laid.latest > −∞ in
  if laid.fits then { rows ≔ positions(t), times ≔ laid.latest[which(isUsed)], tick ≔ (cumsum(isUsed) − 1)[laid.cell] }
  else _sorted(t)

-- A timeline in which times that differ by rounding have become the earliest of them. O(n).
-- >>> count(withTies(timeline([0.1 + 0.2, 0.3])).times)
-- 1
def withTies(line) ≔
  let τ ≔ line.times, k ≔ count(τ), earlier ≔ slice(τ, 0, k − 1), later ≔ slice(τ, 1, k),
      -- Zero has no magnitude of its own.
      magnitude ≔ select(earlier ≤ 0 ≤ later, 1e-5 · min(abs(τ[k − 1]), 100), later),
      isTied ≔ later − earlier ≤ roundingError(magnitude, τ) in
  if sum(isTied) = 0 then line
  else let isNew ≔ concatenate([1], ¬isTied)
       in { rows ≔ line.rows, times ≔ τ[which(isNew)], tick ≔ (cumsum(isNew) − 1)[line.tick] }

-- The time of each row of a timeline, in the rows' own order. O(n).
-- >>> timesOf(timeline([5, 2, 5]))
-- [5, 2, 5]
def timesOf(line) ≔ binned(line.rows, line.times[line.tick], count(line.rows))
