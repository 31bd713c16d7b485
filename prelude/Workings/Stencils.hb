-- Newton's method on differences, for the few smooth parameters of a time series model, each about 1 in size.
--
-- It stands beside `maximize` for its cost. It needs only values, so a filter is never differentiated, which would make
-- it several times as long to compile; and it takes many starts without checking each peak by walks.

open Prelude.LinearAlgebra

-- Differences are taken over this share of each parameter's standard error.
def _spacing ≔ 3e-3

-- A climb stops when a step would gain less than this. It has converged if a full one would gain less than that.
def _stoppingGain ≔ 1e-11

def _convergedGain ≔ 1e-5

def _mostSteps ≔ 200

-- A neighbour of a peak is looked at if it is within this many standard errors.
def _reach ≔ 5

-- The centre, then a step forwards and one back along each axis i and each pair of axes j < i.
def _stencil(n) ≔
  let axes ≔ identity(n), moves ≔ concatenate(axes, [axes[i] + axes[j] for i in range(n), j in range(i)])
  in reshape(concatenate(zeros(1, n), concatenate(moves, −moves)), n² + n + 1, n)

-- f's value, slope and minus its Hessian, and the Jacobian of its `outputs`, from a stencil with the given spacing.
-- If the value at the centre is below `bar` the rest is not worked out, and is NaN.
def _differences(f, at: [n], spacing, bar, width) ≔
  let points ≔ [at + spacing · move for move in _stencil(n)], half ≔ n · (n + 1) / 2,
      fill(i, values, outputs) ≔
        if i > 2 · half then { values, outputs }
        else if i = 1 ∧ ¬(values[0] ≥ bar) then { values, outputs }
        else let found ≔ f(points[i]) in fill(i + 1, put(values, i, found.value), put(outputs, i, found.outputs)),
      { values, outputs } ≔ fill(0, zeros(rows(points)) + 0 / 0, zeros(rows(points), width)),
      along ≔ 1 + range(n), fall(move) ≔ 2 · values[0] − values[1 + move] − values[1 + half + move],
      second(i, j) ≔
        if i = j then fall(i) else (fall(n + max(i, j) · (max(i, j) − 1) / 2 + min(i, j)) − fall(i) − fall(j)) / 2 in
  { at, value ≔ values[0], isSound ≔ all(abs(values) < ∞),
    slope ≔ (values[along] − values[half + along]) / (2 · spacing),
    curvature ≔ [second(i, j) for i in range(n), j in range(n)] / outer(spacing, spacing),
    jacobian ≔ diagonal(0.5 / spacing) @ (outputs[along] − outputs[half + along]) }

-- The inverse of a positive definite matrix, and NaN for any other.
def _inverse(a: [n, n]) ≔ let root ≔ solve(cholesky(a), identity(n)) in transpose(root) @ root

-- A point that has not been looked at. It has no slope, so the first step from it goes nowhere.
def _unknown(at: [n], width) ≔
  { at, value ≔ −∞, isSound ≔ 0, slope ≔ zeros(n), curvature ≔ 1000 · identity(n), jacobian ≔ zeros(n, width) }

-- A step may seem to lose this share of the value.
def _rounding ≔ 1e-14

-- Some damping always stays.
def _leastDamping ≔ 1e-12

-- Climbs from a start, unless its value is below `bar`. Marquardt's damping keeps the steps uphill. Where f bends
-- upwards along an axis, as beside a variance of 0 that is not the best, a push takes the place of a slight slope.
def _climb(f, fold, start: [n], bar, width) ≔
  let climb(here, damping, turns) ≔
    let bends ≔ einsum("ii->i", here.curvature), room ≔ max(abs(here.at), 1), scaling ≔ max(abs(bends), 0.1 / room²),
        push ≔ select(here.slope < 0, −0.1, 0.1) · sqrt(max(−bends, 0)),
        slope ≔ select(abs(here.slope) < abs(push), push, here.slope),
        step ≔ _inverse(here.curvature + damping · diagonal(scaling)) @ slope in
    if turns > 0 ∧ (step @ slope < _stoppingGain ∨ turns > _mostSteps) then here
    else if ¬all(abs(step) ≤ room / 2) then climb(here, 4 · damping, turns + 0.125)
    else
      let least ≔ if turns = 0 then bar else here.value − _rounding · abs(here.value),
          next ≔ _differences(f, fold(here.at + step), _spacing / sqrt(scaling), least, width) in
      if next.isSound then climb(next, max(damping / 8, _leastDamping), turns + 1)
      else if turns = 0 then next
      else climb(here, 8 · damping, turns + 1)
  in climb(_unknown(start, width), 1, 0)

-- Climbs from each row of `points` whose value is not below `bar`, and gives the best of those peaks and `best`.
def _improved(f, fold, points, bar, best) ≔
  let peaks ≔ [_climb(f, fold, reshape(point, count(best.at)), bar, columns(best.jacobian)) for point in points],
      values ≔ select(peaks.isSound, peaks.value, −∞)
  in { best ≔ if maximum(values) > best.value then peaks[argmax(values)] else best, values ≔ peaks.value }

-- The highest peak of a log-likelihood f that gives {value, outputs}, with `width` outputs. The `search` is a record:
--   starts, fold        it climbs from each of these rows, and `fold` brings each step back into the region searched
--   candidates, picks   if given, it also starts from the `picks` of these rows whose values are highest
--   neighbours(at)      and then from these rows; without picks, only from those near the best peak and higher
-- The result is {at, value, converged, covariance}: the last is the outputs', by the delta method, and NaN away from a
-- peak. It has no derivative. For n parameters, a step costs n² + n + 1 values.
-- >>> highestPeak(u ↦ { value ≔ u[0] − (u[0]² − 1)², outputs ≔ u }, { starts ≔ [[−1], [1]], fold ≔ u ↦ u }, 1).at > 0
-- [1]
def highestPeak(f, search, width ≔ 0) ≔
  let { starts, fold } ≔ search, none ≔ _unknown(zeros(columns(starts)), width),
      [screening, climbing, hopping] ≔ [0, 1, 2],
      -- The stages are turns of one loop, so that f is named once.
      from(stage, points, bar, best) ≔
        let { best, values } ≔ _improved(f, fold, points, bar, best) in
        if stage = screening then from(climbing, concatenate(starts, points[argsort(−values)[:search.picks]]), −∞, best)
        else if stage = hopping then best
        else let others ≔ search.neighbours(best.at),
                 isNear ≔ [(at − best.at) @ best.curvature @ (at − best.at) < _reach² for at in others]
             in from(hopping, others[which(isNear ∨ search.picks)], select(search.picks, −∞, best.value), best),
      top ≔ if given(search.candidates) then from(screening, search.candidates, ∞, none)
            else _improved(f, fold, starts, −∞, none).best,
      inverse ≔ _inverse(top.curvature), converged ≔ top.isSound ∧ top.slope @ inverse @ top.slope < _convergedGain,
      covariance ≔ select(converged, transpose(top.jacobian) @ inverse @ top.jacobian, 0 / 0)
  in withDerivative({ at ≔ top.at, value ≔ top.value, converged, covariance }, peak ↦ { converged ≔ 0 })
