-- How Prelude.Optimize climbs: by damped Newton steps on exact derivatives, with L-BFGS between them if there are many
-- parameters. A problem is {f, start, lower, upper, directions}: a function of one vector, three such vectors, and the
-- most directions in which to take the Hessian. Each mention of f is compiled anew, so there are only two.
open Prelude.LinearAlgebra

-- Up to this many parameters, Newton's method needs no help.
def _few ≔ 12

def _isFinite(x) ≔ all(abs(x) < ∞)

-- What a move of each parameter is measured against.
def _sizes(problem, at) ≔ max(abs(at), safe(abs(problem.start)))

def _within(problem, at) ≔ min(max(at, problem.lower), problem.upper)

def _isFree(problem, here) ≔
  ¬((here.at ≤ problem.lower ∧ here.slope ≤ 0) ∨ (here.at ≥ problem.upper ∧ here.slope ≥ 0))

-- The value and the slope at a point, and what the climb would have gained in all by going there.
def _visit(problem, here, at) ≔
  let value ≔ problem.f(at), gained ≔ here.gained + select(here.value = −∞, 0, value − here.value)
  in { here with at, value, slope ≔ ∂ value / ∂ at, gained }

-- An overflow can give −∞ too, but unlike a bound that was written out, it spoils the slope.
def _repelled(problem, here, next) ≔
  let isNear ≔ all(abs(next.at − here.at) ≤ 1e-6 · _sizes(problem, here.at))
  in { here with isByNaN ≔ here.isByNaN ∨ (isNear ∧ ¬(next.value > −∞) ∧ ¬_isFinite(next.slope)) }

def _hasRisen(here, next) ≔ next.value − here.value > 1e-14 · abs(next.value)

-- Near the top, rounding hides what a step gains. There it is enough that the slope along the step has mostly gone.
def _isBetter(here, next) ≔
  let step ≔ next.at − here.at, isFlatter ≔ abs(step @ next.slope) < step @ here.slope / 2,
      allowance ≔ select(isFlatter, 1e-9, 1e-14) · abs(here.value)
  in here.value = −∞ ∨ (next.value ≥ here.value − allowance ∧ _isFinite(next.slope))

def _isLostInRounding(problem, at, step) ≔ all(abs(step) ≤ 1e-15 · abs(at) + 1e-40 · _sizes(problem, at))

-- Whether a step is too small to matter, both to the value and to the parameters.
def _isNegligible(problem, here, step, gain) ≔
  (gain ≤ 1e-17 · abs(here.value) ∧ all(abs(step) ≤ 1e-8 · _sizes(problem, here.at)))
  ∨ _isLostInRounding(problem, here.at, step)

-- ── L-BFGS ──
-- `past` holds the last steps s, newest first, the fall y of the slope over each, ρ = 1 / (s · y), and the diagonal D
-- of an inverse Hessian.

def _memory ≔ 12

-- The two-loop recursion: the slope times the inverse Hessian that the past steps imply.
def _quasiNewtonStep(past, slope) ≔
  let { s, y, ρ, D } ≔ past,
      forth(k, r, α) ≔ if k < 0 then r else forth(k − 1, r + (α[k] − ρ[k] · (y[k] @ r)) · s[k], α),
      back(k, q, α) ≔
        if k ≥ _memory then forth(_memory − 1, D · q, α)
        else let share ≔ ρ[k] · (s[k] @ q) in back(k + 1, q − share · y[k], put(α, k, share))
  in back(0, slope, zeros(_memory))

-- D learns each parameter's units, by Gilbert and Lemaréchal's update. Where nothing bends down, steps grow instead.
def _remember(past, s, y) ≔
  let D ≔ past.D · (s @ y) / sum(past.D · y²), D ≔ 1 / (1 / D + y² / (s @ y) − (s / D)² / sum(s² / D)),
      pushed(new, older) ≔ concatenate([new], older[:_memory − 1]) in
  if s @ y > 0 ∧ all(0 < D < ∞)
  then { s ≔ pushed(s, past.s), y ≔ pushed(y, past.y), ρ ≔ pushed(1 / (s @ y), past.ρ), D }
  else { past with D ≔ 4 · past.D, ρ ≔ zeros(_memory) }

-- Goes back along a step that failed, to where the slopes at its ends put the top.
def _backtrack(here, next) ≔
  let s ≔ next.at − here.at, share ≔ s @ here.slope / (s @ (here.slope − next.slope))
  in here.at + select(share > 0.1, min(share, 0.5), 0.1) · s

-- Moves to `trial` if that is better than `from`, and then climbs on for up to `budget` evaluations. `D` is a first
-- diagonal, with 0 where none is known.
def _quasiNewton(problem, from, trial, D, budget) ≔
  let climb(here, trial, past, steps, turn, idle) ≔
    let next ≔ _visit(problem, here, trial), s ≔ trial − here.at in
    if ¬_isBetter(here, next) then
      let here ≔ _repelled(problem, here, next) in
      if turn = 0 ∨ turn ≥ budget ∨ _isLostInRounding(problem, trial, s) then { here, past, steps }
      else climb(here, _backtrack(here, next), past, steps, turn + 1, idle)
    else if turn ≥ budget ∨ idle ≥ 20 then { here ≔ next, past, steps ≔ steps + 1 }
    else
      let isFree ≔ _isFree(problem, next), slope ≔ select(isFree, next.slope, 0), sizes ≔ _sizes(problem, trial),
          cautious ≔ sizes² / safe(10 · maximum(abs(sizes · slope))),
          past ≔ if turn = 0 then { past with D ≔ select(0 < D < ∞, D, cautious) }
                 else _remember(past, s, select(isFree, here.slope − next.slope, 0)),
          step ≔ select(isFree, _quasiNewtonStep(past, slope), 0) in
      if _isNegligible(problem, next, 10 · step, 100 · (step @ slope)) ∨ ¬_isFinite(step)
      then { here ≔ next, past, steps ≔ steps + 1 }
      else climb(next, _within(problem, trial + step / max(1, maximum(abs(step) / sizes) / 2)), past, steps + 1,
                 turn + 1, select(_hasRisen(here, next), 0, idle + 1)),
      blank ≔ zeros(_memory, count(trial))
  in climb(from, trial, { s ≔ blank, y ≔ blank, ρ ≔ zeros(_memory), D }, 0, 0, 0)

-- ── The quadratic model ──
-- It is that of u ↦ f(at + u @ basis), where each row of the basis moves the free parameters by about their sizes.

def _dimension(problem) ≔ min(count(problem.start), count(range(problem.directions)))

-- With too many parameters for all the axes, the directions in which a climb would be unfinished: its whole course, the
-- slope, one at random, and its last steps.
def _someDirections(problem, here, past, sizes) ≔
  let others ≔ [here.at − problem.start, sizes² · here.slope, sizes · (uniform(0, positions(sizes)) − 0.5)],
      relative(move) ≔ let r ≔ select(abs(move) < ∞, move / sizes, 0) in r / safe(maximum(abs(r)))
  in transpose(svd([relative(move) for move in concatenate(others, past.s)[:problem.directions]]).v)

-- `bend` is minus the Hessian in u, and `response` is how much each parameter's own slope changes along the basis.
def _quadratic(problem, here, past) ≔
  let isFree ≔ _isFree(problem, here), sizes ≔ _sizes(problem, here.at), n ≔ count(sizes), k ≔ _dimension(problem),
      directions ≔ reshape(if k = n then identity(n) else _someDirections(problem, here, past, sizes), k, n),
      basis ≔ [direction · sizes · isFree for direction in directions], u ≔ zeros(k), x ≔ here.at + u @ basis,
      gradient ≔ select(isFree, ∂ problem.f(x) / ∂ x, 0), change ≔ ∂ gradient / ∂ u, bend ≔ −(basis @ change),
      slope ≔ basis @ select(isFree, here.slope, 0), isSmooth ≔ _isFinite(bend) ∧ _isFinite(slope)
  in { basis, slope ≔ select(abs(slope) < ∞, slope, 0), bend ≔ select(isSmooth, bend, 0), isSmooth,
       response ≔ sizes · (abs(change) @ ones(u)),
       D ≔ if k = n then sizes² / [abs(bend[i, i]) for i in range(n)] else past.D }

def _stiffness(quadratic) ≔ max([abs(quadratic.bend[i, i]) for i], abs(quadratic.slope))

-- The model's principal axes, as moves of the parameters, with its slope and its curvature λ along each. They are taken
-- in units that make each stiffness 1, so λ runs from about 1 down to 0, whatever the parameters' own units. A Hessian
-- is symmetric but for rounding, which tells the `noise` in λ.
def _principal(quadratic, stiffness) ≔
  let units ≔ 1 / sqrt(safe(stiffness)), isHeld ≔ [all(row = 0) for row in quadratic.basis],
      bend ≔ [max(−1e100, min(units[i] · quadratic.bend[i, j] · units[j], 1e100)) + (i = j ∧ isHeld[i]) for i, j],
      { values, vectors } ≔ eigenSymmetric(bend + transpose(bend)), turned ≔ [units · v for v in transpose(vectors)]
  in { vectors, axes ≔ turned @ quadratic.basis, slope ≔ turned @ quadratic.slope, λ ≔ values / 2,
       noise ≔ min(max(1e-12, 100 · maximum(abs(bend − transpose(bend)))), 1e-6) }

-- ── Newton's method ──

-- The step is turned uphill where the function bends up. Along a level ridge, the slope is only rounding.
def _newtonStep(shape, value, damping) ≔
  let isLevel ≔ abs(shape.λ) ≤ shape.noise ∧ shape.slope² ≤ 1e-26 · abs(value)
  in select(isLevel, 0, shape.slope / (abs(shape.λ) + damping)) @ shape.axes

-- Twice what a full step would gain.
def _decrement(shape) ≔ sum(shape.slope² / max(abs(shape.λ), shape.noise))

-- Damps the step until it is short enough to trust, and gains. `moved.steps` is 0 if none does.
def _advance(problem, here, shape, D, pace) ≔
  let step ≔ pace.boost · _newtonStep(shape, here.value, pace.damping), n ≔ count(step),
      slower ≔ { damping ≔ select(pace.boost > 1, 1, 4) · pace.damping, boost ≔ 1 }, canSlow ≔ pace.damping < 1e100 in
  if canSlow ∧ ¬all(abs(step) ≤ _sizes(problem, here.at)) then _advance(problem, here, shape, D, slower)
  else
    let budget ≔ select(n > _few, min(20 + 2 · n, 2000), 0),
        moved ≔ _quasiNewton(problem, here, _within(problem, here.at + step), D, budget) in
    if moved.steps > 0 ∨ _isLostInRounding(problem, here.at, step) ∨ ¬canSlow then { moved, pace }
    else _advance(problem, moved.here, shape, D, slower)

-- After a success there is less damping. Steps that repeat themselves, as on the side of an exponential, are doubled.
def _quickened(pace, step, lastStep, sizes) ≔
  let isRepeat ≔ pace.damping < 1e-3 ∧ sum(((step − lastStep) / sizes)²) < sum((step / sizes)²) / 100
  in { damping ≔ max(pace.damping / select(count(step) > _few, 1000, 3), 1e-16),
       boost ≔ select(isRepeat, 2 · pace.boost, 1) }

-- The damping is Marquardt's, in proportion to each direction's recent stiffness; or, if `isEven`, the same for all.
-- `idle` grows while the value shows no gain: slowly, as long as the model still closes in.
def _newton(problem, isEven, here, quadratic, shape, pace, last, steps) ≔
  let { moved, pace } ≔ _advance(problem, here, shape, quadratic.D, pace), next ≔ moved.here in
  require next.value > −∞ else "the objective is NaN or −∞ at the start; start where it has a value" in
  if moved.steps = 0 then { top ≔ next, quadratic, steps, isSpent ≔ 0 }
  else
    let quadratic ≔ _quadratic(problem, next, moved.past), now ≔ _stiffness(quadratic),
        stiffness ≔ select(isEven, maximum(now), min(max(now, last.stiffness / 2), 1e4 · now)),
        shape ≔ _principal(quadratic, stiffness), step ≔ _newtonStep(shape, next.value, 1e-16),
        gain ≔ _decrement(shape),
        idle ≔ select(_hasRisen(here, next), 0, last.idle + select(gain < 0.9 · last.gain, 1, 8)),
        -- Beside a curved ridge, λ is as large as the distance from it. So a small λ asks for a closer approach.
        doubt ≔ max(1, 0.01 / max(minimum(abs(shape.λ)), shape.noise)),
        steps ≔ steps + moved.steps, isSpent ≔ steps > 3000 + 20 · count(step) in
    if _isNegligible(problem, next, step, gain · doubt²) ∨ idle ≥ 32 ∨ isSpent ∨ next.value = ∞
    then { top ≔ next, quadratic, steps, isSpent }
    else _newton(problem, isEven, next, quadratic, shape, _quickened(pace, step, last.step, _sizes(problem, next.at)),
                 { stiffness, step, gain, idle }, steps)

-- Climbs from a point until nothing is left to gain, or its patience `isSpent`. Gives the `top` ({at, value, slope,
-- gained, isByNaN}), the parameters' `sizes`, the `quadratic` model there with its principal `shape` and `decrement`,
-- and the number of `steps`. A step costs a Hessian and O(n³), or in L-BFGS a gradient and O(n).
-- >>> climbToSummit({ f ≔ x ↦ −sum((x − 3)²), start ≔ [0], lower ≔ [−9], upper ≔ [2], directions ≔ 1 }, [0]).top.at
-- [2]
def climbToSummit(problem, from: [n], gained: [] ≔ 0, isEven: [] ≔ 0) ≔
  let k ≔ _dimension(problem), none ≔ zeros(n),
      -- A model with no slope takes no step, so the first point visited is the one given.
      flat ≔ { basis ≔ zeros(k, n), slope ≔ zeros(k), bend ≔ zeros(k, k), isSmooth ≔ 0, response ≔ none, D ≔ none },
      still ≔ { vectors ≔ zeros(k, k), axes ≔ zeros(k, n), slope ≔ zeros(k), λ ≔ zeros(k), noise ≔ 0 },
      { top, quadratic, steps, isSpent } ≔
        _newton(problem, isEven, { at ≔ from, value ≔ −∞, slope ≔ none, gained, isByNaN ≔ 0 }, flat, still,
                { damping ≔ select(n > _few, 1e-4, 3), boost ≔ 1 },
                { stiffness ≔ zeros(k), step ≔ none, gain ≔ ∞, idle ≔ 0 }, 0),
      shape ≔ _principal(quadratic, _stiffness(quadratic))
  in { top, sizes ≔ _sizes(problem, top.at), quadratic, shape, decrement ≔ _decrement(shape), steps, isSpent }
