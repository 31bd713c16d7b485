-- Newton's method on differences, for the few smooth parameters of Prelude.TimeSeries, each about 1 in size.
--
-- `maximize` compiles its objective four times, twice with derivatives, which takes many seconds for these filters, and
-- again for each new order. This mentions it once.

open Prelude.LinearAlgebra

-- The centre, then a step forwards and one back along each axis i and each pair of axes j < i.
def _stencil(n) ≔
  let axes ≔ identity(n), moves ≔ concatenate(axes, [axes[i] + axes[j] for i in range(n), j in range(i)])
  in reshape(concatenate(zeros(1, n), concatenate(moves, −moves)), n² + n + 1, n)

-- f's value, slope and minus its Hessian, and the Jacobian of its `outputs`, from a stencil with the given spacing.
-- If the value at the centre is below `bar` the rest is not worked out, and is NaN.
def _survey(f, at: [n], spacing, bar, width) ≔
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
    bend ≔ [second(i, j) for i in range(n), j in range(n)] / outer(spacing, spacing),
    jacobian ≔ diagonal(0.5 / spacing) @ (outputs[along] − outputs[half + along]) }

-- The inverse of a positive definite matrix, and NaN for any other.
def _inverse(a: [n, n]) ≔ let root ≔ solve(cholesky(a), identity(n)) in transpose(root) @ root

-- Marquardt's damping keeps the steps uphill. The spacing follows each parameter's standard error. Where f bends
-- upwards along an axis, as beside a variance of 0 that is not the best, a push takes the place of a slight slope.
def _climb(f, fold, start: [n], width) ≔
  let climb(here, damping, turns) ≔
    let curvature ≔ einsum("ii->i", here.bend), room ≔ max(abs(here.at), 1),
        stiffness ≔ max(abs(curvature), 0.1 / room²),
        push ≔ select(here.slope < 0, −0.1, 0.1) · sqrt(max(−curvature, 0)),
        slope ≔ select(abs(here.slope) < abs(push), push, here.slope),
        step ≔ _inverse(here.bend + damping · diagonal(stiffness)) @ slope in
    if turns > 0 ∧ (step @ slope < 1e-13 ∨ turns > 200 ∨ here.value = −∞) then here
    else if ¬all(abs(step) ≤ room / 2) then climb(here, 4 · damping, turns + 0.125)
    else
          let bar ≔ here.value − 1e-14 · abs(here.value),
              next ≔ _survey(f, fold(here.at + step), 3e-3 / sqrt(stiffness), bar, width) in
          if next.isSound then climb(next, max(damping / 8, 1e-12), turns + 1) else climb(here, 8 · damping, turns + 1),
      unknown ≔ { at ≔ start, value ≔ −∞, isSound ≔ 0, slope ≔ zeros(n), bend ≔ 1000 · identity(n),
                  jacobian ≔ zeros(n, width) }
  in climb(unknown, 1, 0)

-- The highest peak that is reached from the rows of `starts`, for a log-likelihood f that gives {value, outputs}, with
-- `width` outputs. `fold` brings each step back into the region that is searched. The result is {at, converged,
-- covariance}: the last is the outputs', by the delta method, and NaN away from a peak. It has no derivative. For n
-- parameters, a step costs n² + n + 1 values.
-- >>> highestPeak(u ↦ { value ≔ u[0] − (u[0]² − 1)², outputs ≔ u }, u ↦ u, [[−1], [1]], 1).at > 0
-- [1]
def highestPeak(f, fold, starts, width ≔ 0) ≔
  let peaks ≔ [_climb(f, fold, start, width) for start in starts], top ≔ peaks[argmax(peaks.value)],
      inverse ≔ _inverse(top.bend)
  in withDerivative({ at ≔ top.at, converged ≔ top.isSound ∧ top.slope @ inverse @ top.slope < 1e-5,
                      covariance ≔ transpose(top.jacobian) @ inverse @ top.jacobian }, peak ↦ { converged ≔ 0 })
