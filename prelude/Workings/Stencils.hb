-- Newton's method on differences, for the few smooth parameters of a time series model, each about 1 in size.
--
-- It stands beside `maximize` for its cost. It needs only values, so a filter is never differentiated, which would make
-- it several times as long to compile; and it takes many starts without checking each peak by walks.

open Prelude.LinearAlgebra

-- How many models are taken at once.
-- >>> lanes
-- 8
def lanes ≔ 8

-- f's {value, outputs} at each row of `points`, with `width` outputs each. f is given a point in each of `lanes` columns.
-- The batches are too short to share among threads, as a comprehension's entries would be.
-- >>> inLanes(u ↦ { value ≔ u[0]², outputs ≔ transpose(u) }, [[2], [3]], 1).value
-- [4, 9]
def inLanes(f, points: [m, n], width) ≔
  let room ≔ lanes · ceil(m / lanes),
      fill(first, value, outputs) ≔
        if first ≥ m then { value ≔ value[:m], outputs ≔ outputs[:m] }
        else
          let taken ≔ first + range(lanes), found ≔ f(transpose(points[min(taken, m − 1)]))
          in fill(first + lanes, put(value, taken, found.value), put(outputs, taken, found.outputs))
  in fill(0, zeros(room), zeros(room, width))

-- Differences are taken over this share of each parameter's standard error.
def _spacing ≔ 3e-3

-- A climb stops when a step would gain less than this. It has converged if a full one would gain less than that.
def _stoppingGain ≔ 1e-11

def _convergedGain ≔ 1e-5

def _mostSteps ≔ 100

-- The centre, then a step forwards and one back along each axis i and each pair of axes j < i.
def _stencil(n) ≔
  let axes ≔ identity(n), moves ≔ concatenate(axes, [axes[i] + axes[j] for i in range(n), j in range(i)])
  in reshape(concatenate(zeros(1, n), concatenate(moves, −moves)), n² + n + 1, n)

-- f's value, slope and minus its Hessian, and the Jacobian of its `outputs`, from a stencil with the given spacing.
def _differences(f, at: [n], spacing) ≔
  let found ≔ f([at + spacing · move for move in _stencil(n)]), values ≔ found.value, half ≔ n · (n + 1) / 2,
      along ≔ 1 + range(n), fall(move) ≔ 2 · values[0] − values[1 + move] − values[1 + half + move],
      second(i, j) ≔
        if i = j then fall(i) else (fall(n + max(i, j) · (max(i, j) − 1) / 2 + min(i, j)) − fall(i) − fall(j)) / 2 in
  { at, value ≔ values[0], isSound ≔ all(abs(values) < ∞),
    slope ≔ (values[along] − values[half + along]) / (2 · spacing),
    curvature ≔ [second(i, j) for i in range(n), j in range(n)] / outer(spacing, spacing),
    jacobian ≔ diagonal(0.5 / spacing) @ (found.outputs[along] − found.outputs[half + along]) }

-- The inverse of a positive definite matrix, and NaN for any other.
def _inverse(a: [n, n]) ≔ let root ≔ solve(cholesky(a), identity(n)) in transpose(root) @ root

-- A point that has not been looked at. It has no slope, so the first step from it goes nowhere.
def _unknown(at: [n], width) ≔
  { at, value ≔ −∞, isSound ≔ 0, slope ≔ zeros(n), curvature ≔ 1000 · identity(n), jacobian ≔ zeros(n, width) }

-- A step may seem to lose this share of the value.
def _rounding ≔ 1e-14

-- Some damping always stays.
def _leastDamping ≔ 1e-12

-- Climbs from a start. Marquardt's damping keeps the steps uphill. Where f bends
-- upwards along an axis, as beside a variance of 0 that is not the best, a push takes the place of a slight slope.
def _climb(f, fold, start: [n], width) ≔
  let climb(here, damping, turns) ≔
    let bends ≔ einsum("ii->i", here.curvature), room ≔ max(abs(here.at), 1), scaling ≔ max(abs(bends), 0.1 / room²),
        push ≔ select(here.slope < 0, −0.1, 0.1) · sqrt(max(−bends, 0)),
        slope ≔ select(abs(here.slope) < abs(push), push, here.slope),
        step ≔ _inverse(here.curvature + damping · diagonal(scaling)) @ slope in
    if turns > 0 ∧ (step @ slope < _stoppingGain ∨ turns > _mostSteps) then here
    else if ¬all(abs(step) ≤ room / 2) then climb(here, 4 · damping, turns + 0.125)
    else
      let next ≔ _differences(f, fold(here.at + step), _spacing / sqrt(scaling)) in
      if next.isSound ∧ next.value ≥ here.value − _rounding · abs(here.value)
      then climb(next, max(damping / 8, _leastDamping), turns + 1)
      else if turns = 0 then next
      else climb(here, 8 · damping, turns + 1)
  in climb(_unknown(start, width), 1, 0)

-- The highest peak of a log-likelihood that is reached from the rows of `starts`. f takes a row for each of many
-- points, and gives their {value, outputs}, with `width` outputs each. `fold` brings each step back into the region
-- searched. The result is {at, value, converged, stdErr, covariance}: the last is the outputs', by the delta method,
-- and NaN away from a peak. It has no derivative. For n parameters, a step costs n² + n + 1 values.
-- >>> highestPeak(us ↦ [{ value ≔ u[0] − (u[0]² − 1)², outputs ≔ u } for u in us], [[−1], [1]], u ↦ u, 1).at > 0
-- [1]
def highestPeak(f, starts: [m, n], fold, width ≔ 0) ≔
  let peaks ≔ [_climb(f, fold, start, width) for start in starts], values ≔ select(peaks.isSound, peaks.value, −∞),
      top ≔ if maximum(values) > −∞ then peaks[argmax(values)] else _unknown(zeros(n), width),
      inverse ≔ _inverse(top.curvature), converged ≔ top.isSound ∧ top.slope @ inverse @ top.slope < _convergedGain,
      covariance ≔ select(converged, transpose(top.jacobian) @ inverse @ top.jacobian, 0 / 0)
  in withDerivative({ at ≔ top.at, value ≔ top.value, converged, stdErr ≔ sqrt(einsum("ii->i", inverse)), covariance },
                    peak ↦ { converged ≔ 0 })
