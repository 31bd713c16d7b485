-- The workings of `solveOde`: Dormand and Prince's pair of orders 5 and 4, for y′ = f(t, y) with y a vector.
--
-- One pass chooses the steps. Derivatives come from a second pass over those steps, which has nothing to decide.

-- One step of length h from y, whose slope is k1: the new y, and the stages that judge it.
def _step(f, t, y, k1, h) ≔
  let k2 ≔ f(t + h / 5, y + h / 5 · k1),
      k3 ≔ f(t + 3 / 10 · h, y + h · (3 / 40 · k1 + 9 / 40 · k2)),
      k4 ≔ f(t + 4 / 5 · h, y + h · (44 / 45 · k1 − 56 / 15 · k2 + 32 / 9 · k3)),
      k5 ≔ f(t + 8 / 9 · h, y + h · (19372 / 6561 · k1 − 25360 / 2187 · k2 + 64448 / 6561 · k3 − 212 / 729 · k4)),
      y6 ≔ y + h · (9017 / 3168 · k1 − 355 / 33 · k2 + 46732 / 5247 · k3 + 49 / 176 · k4 − 5103 / 18656 · k5),
      k6 ≔ f(t + h, y6),
      next ≔ y + h · (35 / 384 · k1 + 500 / 1113 · k3 + 125 / 192 · k4 − 2187 / 6784 · k5 + 11 / 84 · k6),
      slope ≔ f(t + h, next) in
  { y ≔ next, slope, apart ≔ next − y6, bend ≔ h · (slope − k6),
    error ≔ h · (71 / 57600 · k1 − 71 / 16695 · k3 + 71 / 1920 · k4 − 17253 / 339200 · k5 + 22 / 525 · k6
                 − slope / 40) }

-- ── Choosing the steps ──
-- A neighbouring solution goes along as a second row. The steps must suit its gap from the first as well, or they would
-- not suit the derivatives: at an equilibrium, any step is exact.

-- The neighbour starts this share of each entry nearer to 0, or above an entry that is 0, where f is likelier to have a
-- value. It counts until it is that many times further away.
def _nudge ≔ 1e-6

def _farthest ≔ 1e4

def _rounding ≔ 1e-15

-- An entry below this share of the largest need not keep its own digits.
def _negligible ≔ 1e-20

-- The first step is this share of the whole time. Steps that show no error stay as short, lest they pass over a pulse.
def _cautious ≔ 1 / 256

-- A step of this share of the time is taken whatever its error, as at a jump in f; but only that many times.
def _shortest ≔ 1e-15

def _mostForced ≔ 200

def _mostSteps ≔ 1e6

-- Stability holds a step back if h times the fastest rate is above this. After that many such steps, an equation that
-- would need that many more is stiff.
def _stableReach ≔ 2

def _patience ≔ 500

def _mostStiffSteps ≔ 2e5

-- A step's error over what is allowed, for the solution or for the gap, whichever is worse; ∞ if it has no value.
def _errorRatio(y, step, nudges, tolerance) ≔
  let size ≔ max(abs(y[0]), abs(step.y[0])), gap ≔ abs(y[1] − y[0]), usual ≔ max(abs(nudges), _nudge · size),
      own ≔ maximum(abs(step.error[0]) / (tolerance · size + _negligible · maximum(size) + 1e-300)),
      ofGap ≔ maximum(abs(step.error[1] − step.error[0]) / (10 · tolerance · max(gap, usual) + _rounding · size))
  in select(own < ∞, select(ofGap > own ∧ all(gap < _farthest · usual), ofGap, own), ∞)

-- Whether an entry grows, and its slope too, by its own size within the time `blur` that earlier errors amount to.
def _isAtPole(y, slope, step, h, blur) ≔
  any(y · slope · h > 0 ∧ abs(slope) · blur > abs(y) ∧ (abs(step.slope[0]) − abs(slope)) · blur > abs(slope · h))

def _checkProgress(t, h, end, y, tally) ≔
  let [forced, stiff, tried] ≔ tally, largest ≔ maximum(abs(y)) in
  require forced < _mostForced
    else "the solution explodes or breaks off at t = {t}, where y has reached a size of {largest}" in
  require stiff < _patience ∨ abs(end − t) < _mostStiffSteps · h
    else "the equation is stiff: at t = {t} a fast decay holds the steps to {h}, and the last time is {end}" in
  require tried < _mostSteps
    else "a million steps reached only t = {t} of {end}: the equation is stiff, or turns too often for so long a time" in 1

-- Solves the equation from y0 through `times`, which rise or fall. It gives {path, grid, places}: a row for each time,
-- the times of all the steps, and where `times` stand among those. Each step costs twelve values of f.
-- >>> adaptiveSteps((t, y) ↦ [2 · t], [0], [0, 3], 1e-8).path
-- [[0], [9]]
def adaptiveSteps(f, y0: [n], times: [T], tolerance) ≔
  let end ≔ times[T − 1], span ≔ abs(end − times[0]), direction ≔ sign(end − times[0]),
      least ≔ minimum(select(y0 = 0, 1, abs(y0))),
      nudges ≔ _nudge · select(y0 = 0, least, −y0) · (0.5 + uniform(0, range(n))),
      both(t, ys) ≔ [f(t, y) for y in ys],
      -- The first step has no length, and finds the slope. `unsure` sums the errors of the steps that were forced.
      advance(i, t, y, slope, h, tally, unsure, path, grid, places) ≔
        if i ≥ T then { path, grid, places, unsure }
        else
          let left ≔ abs(times[i] − t), arrives ≔ left ≤ 1.01 · h,
              length ≔ select(arrives, left, min(h, left / 2)),
              next ≔ select(arrives, times[i], t + direction · length),
              step ≔ _step(both, t, y, slope, next − t), ratio ≔ _errorRatio(y, step, nudges, tolerance),
              shortest ≔ _shortest · max(abs(t), _cautious · span), isForced ≔ ratio > 1 ∧ h ≤ shortest,
              isTaken ≔ ratio ≤ 1 ∨ (isForced ∧ ratio < ∞),
              isQuiet ≔ all(abs(step.error[0]) ≤ _rounding · abs(y[0])),
              wanted ≔ length · min(max(0.9 · ratio^−0.2, 0.2), 5),
              wanted ≔ select(isQuiet, min(wanted, max(h, _cautious · span)), wanted),
              h ≔ max(select(isTaken ∧ length < h / 4, h, wanted), shortest),
              isStiff ≔ sum(step.bend²) > _stableReach² · sum(step.apart²),
              blur ≔ 10 · min(tolerance, 1e-6) · abs(t − times[0]),
              endsAtPole ≔ if arrives ∧ isTaken then _isAtPole(y[0], slope[0], step, next − t, blur) else 0,
              tally ≔ tally + [isForced + _mostForced · endsAtPole, isTaken ∧ isStiff, ¬arrives ∨ ¬isTaken] in
          require i > 0 ∨ all(abs(step.slope[0]) < ∞)
            else "f(t, y) has no finite value for some entry at the start, where t is {t}" in
          require _checkProgress(t, h, end, y[0], tally) in
          if ¬isTaken then advance(i, t, y, slope, h, tally, unsure, path, grid, places)
          else advance(i + arrives, next, step.y, step.slope, h, tally, unsure + isForced · abs(step.error[0]),
                       put(path, i, step.y[0]), concatenate(grid, [next]), put(places, i, count(grid))),
      { path, grid, places, unsure } ≔
        advance(0, times[0], [y0, y0 + nudges], zeros(2, n), _cautious · span, zeros(3), zeros(n), zeros(T, n),
                zeros(0), zeros(T)) in
  require all(unsure[j] ≤ 100 · tolerance · maximum(abs(path[:, j])) + _negligible · maximum(abs(path)) for j)
    else "the solution explodes: f(t, y) grows without limit between the first time and the last" in
  { path, grid, places }

-- The solution at each time of a `grid`, by one step from each to the next. Each costs six values of f.
-- >>> fixedSteps((t, y) ↦ [2 · t], [0], [0, 1, 3])
-- [[0], [1], [9]]
def fixedSteps(f, y0, grid: [m]) ≔
  let y[k in range(m)] ≔
    if k = 0 then y0
    else let t ≔ grid[k − 1] in _step(f, t, y[k − 1], f(t, y[k − 1]), grid[k] − t).y
  in y
