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
-- value.
def _nudge ≔ 1e-6

-- The neighbour has a say in the steps until its gap has grown to this many nudges.
def _farthest ≔ 1e4

-- An error below this share of an entry is only rounding.
def _rounding ≔ 1e-15

-- An entry below this share of the largest need not keep its own digits.
def _negligible ≔ 1e-20

-- The first step is this share of the whole time. Steps that show no error stay as short, lest they pass over a pulse.
def _cautious ≔ 1 / 256

-- A step of this share of the time is taken whatever its error, as at a jump in f.
def _shortest ≔ 1e-15

-- After this many such steps, the solution is taken to explode.
def _mostForced ≔ 200

def _mostSteps ≔ 1e6

-- Stability holds a step back if h times the fastest rate is above this.
def _stableReach ≔ 2

-- An equation is stiff if `_patience` steps have been held back, and it would need `_mostStiffSteps` more.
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

-- ── Jumps ──
-- Derivatives are taken along fixed steps, so they would miss the move of a jump in f, unless a step ends at it.

-- A jump is at one of the `times` if it is nearer than this.
def _nearness(times) ≔ 1e-13 · max(abs(times[0]), abs(times[count(times) − 1]))

-- Within a step, a jump gives an error of more than this share of h times the change of slope.
def _errorOfAJump ≔ 5e-4

-- A change of this share of a slope is more than rounding.
def _leastJump ≔ 1e-6

-- The time at which f jumps within a step from y, or else NaN. Only a jump outlasts 50 halvings of the step.
def _jumpWithin(f, t, y, slope, step, h) ≔
  let change ≔ abs(step.slope[0] − slope), size ≔ abs(slope) + abs(step.slope[0]),
      isSuspect ≔ abs(step.error[0]) > _errorOfAJump · abs(h) · change ∧ change > _leastJump · size,
      apart(u, v) ≔ maximum(select(isSuspect, abs(u − v) / change, 0)),
      narrow(from, width, u, v) ≔
        if apart(u, v) < 1 / 4 then 0 / 0
        else if width < 2^−50 then t + from · h
        else
          let middle ≔ from + width / 2, w ≔ f(t + middle · h, y + middle · (step.y[0] − y)),
              isLater ≔ apart(w, v) > apart(u, w)
          in narrow(select(isLater, middle, from), width / 2, select(isLater, w, u), select(isLater, v, w))
  in if any(isSuspect) then narrow(0, 1, slope, step.slope[0]) else 0 / 0

-- ── The two passes ──

def _checkProgress(t, h, end, y, tally) ≔
  let [forced, stiff, tried] ≔ tally, largest ≔ maximum(abs(y)) in
  require forced < _mostForced
    else "the solution explodes or breaks off at t = {t}, where y has reached a size of {largest}" in
  require stiff < _patience ∨ abs(end − t) < _mostStiffSteps · h
    else "the equation is stiff: at t = {t} a fast decay holds the steps to {h}, and the last time is {end}" in
  require tried < _mostSteps
    else "a million steps reached only t = {t} of {end}: the equation is stiff, or turns too often for so long a time" in 1

-- Solves the equation from y0 through `times`, which rise or fall. It gives {path, grid, places, jump}: a row for each
-- time, the times of all the steps, where `times` stand among those, and any other time at which f jumps, or else NaN.
-- Each step costs twelve values of f.
-- >>> adaptiveSteps((t, y) ↦ [2 · t], [0], [0, 3], 1e-8).path
-- [[0], [9]]
def adaptiveSteps(f, y0: [n], times: [T], tolerance) ≔
  let end ≔ times[T − 1], span ≔ abs(end − times[0]), direction ≔ sign(end − times[0]),
      least ≔ minimum(select(y0 = 0, 1, abs(y0))),
      nudges ≔ _nudge · select(y0 = 0, least, −y0) · (0.5 + uniform(0, range(n))),
      both(t, ys) ≔ [f(t, y) for y in ys],
      -- The first step has no length, and finds the slope. `unsure` sums the errors of the steps that were forced.
      advance(i, t, y, slope, h, tally, unsure, jump, path, grid, places) ≔
        if i ≥ T then { path, grid, places, unsure, jump }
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
          if ¬isTaken then advance(i, t, y, slope, h, tally, unsure, jump, path, grid, places)
          else
            let found ≔ _jumpWithin(f, t, y[0], slope[0], step, next − t),
                isUnlisted ≔ min(abs(found − times[i]), abs(found − times[max(i − 1, 0)])) > _nearness(times)
            in advance(i + arrives, next, step.y, step.slope, h, tally, unsure + isForced · abs(step.error[0]),
                       select(isUnlisted, found, jump), put(path, i, step.y[0]), concatenate(grid, [next]),
                       put(places, i, count(grid))),
      { path, grid, places, unsure, jump } ≔
        advance(0, times[0], [y0, y0 + nudges], zeros(2, n), _cautious · span, zeros(3), zeros(n), 0 / 0, zeros(T, n),
                zeros(0), zeros(T)) in
  require all(unsure[j] ≤ 100 · tolerance · maximum(abs(path[:, j])) + _negligible · maximum(abs(path)) for j)
    else "the solution explodes: f(t, y) grows without limit between the first time and the last" in
  { path, grid, places, jump }

-- The solution at the `times` once more, by the steps that `adaptiveSteps` found. The times may move. f is taken just
-- inside each span between two of them, so that a jump at one stays there. A step costs six values of f.
-- >>> fixedSteps((t, y) ↦ [2 · t], [0], [0, 3], { grid ≔ [0, 1, 3], places ≔ [0, 2], jump ≔ 0 / 0 })
-- [[0], [9]]
def fixedSteps(f, y0, times, found) ≔
  let { grid, places, jump } ≔ withDerivative(found, _ ↦ 0) in
  require isMissing(jump)
    else "f jumps at t = {jump}; for a derivative, put that time among `times`, or solve up to it and on from it" in
  let moved ≔ put(grid, places, times), spans ≔ cumsum(put(zeroed(grid), places, 1)),
      y[k in range(count(grid))] ≔
        if k = 0 then y0
        else
          let ends ≔ grid[places[[spans[k − 1] − 1, spans[k − 1]]]], t ≔ moved[k − 1],
              margin ≔ min(2 · _nearness(times), abs(ends[1] − ends[0]) / 2),
              first ≔ minimum(ends) + margin, last ≔ maximum(ends) − margin,
              inside(t, y) ≔ f(t + withDerivative(min(max(t, first), last) − t, _ ↦ 0), y)
          in _step(inside, t, y[k − 1], inside(t, y[k − 1]), moved[k] − t).y
  in y[places]
