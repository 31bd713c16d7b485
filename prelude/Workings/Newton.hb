-- How Prelude.Optimize climbs: by Newton's method with Marquardt's damping, on exact derivatives.
open Prelude.LinearAlgebra
open Prelude.Workings.Problems
open Prelude.Workings.QuasiNewton

-- ── Tolerances ──

-- The damping stays between these.
def _leastDamping ≔ 1e-16

def _mostDamping ≔ 1e100

-- A small problem begins with care. In a large one, L-BFGS makes up for a poor step.
def _firstDamping(problem) ≔ select(isSmall(problem), 3, 1e-4)

-- The rounding in a scaled eigenvalue is taken to lie between these.
def _leastNoise ≔ 1e-12

def _mostNoise ≔ 1e-6

-- A scaled slope whose square is below this share of the value is only rounding.
def _slopeRounding ≔ 1e-26

-- The climb stops after this many `steps` that gain nothing. Such a step counts as `stalled` of them unless it shrinks
-- Newton's decrement to the share `progress`.
def _patience ≔ { steps ≔ 32, stalled ≔ 8, progress ≔ 0.9 }

-- Beside a curved ridge, λ is as large as the distance from it. So a λ below this asks for a closer approach.
def _ridgeCurvature ≔ 0.01

def _mostSteps(parameters) ≔ 3000 + 20 · parameters

-- ── The quadratic model ──
-- It approximates u ↦ f(at + u @ basis), where each row of the basis moves the free parameters by about their sizes.

-- The number of rows of the basis.
def _dimension(problem) ≔ min(count(problem.start), count(range(problem.directions)))

-- With too many parameters for the whole Hessian, it is taken only in the directions where a gain is likeliest to be
-- left: from the start to here, along the slope, one at random, and along the last steps.
def _subspace(problem, here, past, sizes) ≔
  let others ≔ [here.at − problem.start, sizes² · here.slope, sizes · (uniform(0, positions(sizes)) − 0.5)],
      relative(move) ≔ let r ≔ select(abs(move) < ∞, move / sizes, 0) in r / safe(maximum(abs(r)))
  in transpose(svd([relative(move) for move in concatenate(others, past.s)[:problem.directions]]).v)

-- `curvature` is minus the Hessian in u, and `sensitivity` is how much each parameter's slope changes along the basis.
-- D is the diagonal inverse Hessian from which L-BFGS starts.
def _quadratic(problem, here, past) ≔
  let isFree ≔ freeAt(problem, here), sizes ≔ sizesAt(problem, here.at), n ≔ count(sizes), k ≔ _dimension(problem),
      directions ≔ reshape(if k = n then identity(n) else _subspace(problem, here, past, sizes), k, n),
      basis ≔ [direction · sizes · isFree for direction in directions],
      { change } ≔ problem.derivatives(here.at, basis, 2),
      change ≔ select(lifted(change, isFree), change, 0), curvature ≔ −(basis @ change),
      slope ≔ basis @ select(isFree, here.slope, 0), isSmooth ≔ all(abs(curvature) < ∞) ∧ all(abs(slope) < ∞)
  in { basis, slope ≔ select(abs(slope) < ∞, slope, 0), curvature ≔ select(isSmooth, curvature, 0), isSmooth,
       sensitivity ≔ sizes · (abs(change) @ ones(k)),
       D ≔ if k = n then sizes² / [abs(curvature[i, i]) for i in range(n)] else past.D }

-- Marquardt's scaling: the diagonal of the curvature, or the slope if that is larger.
def _scaling(quadratic) ≔ max([abs(quadratic.curvature[i, i]) for i], abs(quadratic.slope))

-- The model's principal axes, as moves of the parameters, with its slope and its curvature λ along each. They are taken
-- in units that make the scaling 1, so λ runs from about 1 down to 0, whatever the parameters' own units. A Hessian is
-- symmetric but for rounding, which tells the `noise` in λ.
def _principal(quadratic, scaling) ≔
  let units ≔ 1 / sqrt(safe(scaling)), isHeld ≔ [all(row = 0) for row in quadratic.basis],
      scaled ≔ [max(−_mostDamping, min(units[i] · quadratic.curvature[i, j] · units[j], _mostDamping))
                + (i = j ∧ isHeld[i]) for i, j],
      { values, vectors } ≔ eigenSymmetric(scaled + transpose(scaled)), turned ≔ [units · v for v in transpose(vectors)]
  in { vectors, axes ≔ turned @ quadratic.basis, slope ≔ turned @ quadratic.slope, λ ≔ values / 2,
       noise ≔ min(max(_leastNoise, 100 · maximum(abs(scaled − transpose(scaled)))), _mostNoise) }

-- ── Newton's method ──

-- The step is turned uphill where the function bends up. It does not move along a level ridge.
def _newtonStep(principal, value, damping) ≔
  let { λ, slope } ≔ principal, isLevel ≔ abs(λ) ≤ principal.noise ∧ slope² ≤ _slopeRounding · abs(value)
  in select(isLevel, 0, slope / (abs(λ) + damping)) @ principal.axes

-- Newton's decrement: twice what a full step would gain.
def _decrement(principal) ≔ sum(principal.slope² / max(abs(principal.λ), principal.noise))

-- Damps the step until it is no larger than the parameters, and gains. `moved.steps` is 0 if none does. `control` is
-- {damping, stretch}, where the stretch multiplies the step.
def _dampedMove(problem, here, principal, D, control) ≔
  let step ≔ control.stretch · _newtonStep(principal, here.value, control.damping),
      slower ≔ { damping ≔ select(control.stretch > 1, 1, 4) · control.damping, stretch ≔ 1 },
      canSlow ≔ control.damping < _mostDamping in
  if canSlow ∧ ¬all(abs(step) ≤ sizesAt(problem, here.at)) then _dampedMove(problem, here, principal, D, slower)
  else
    let budget ≔ select(isSmall(problem), 0, min(20 + 2 · count(step), 2000)),
        moved ≔ quasiNewton(problem, here, projected(problem, here.at + step), D, budget) in
    if moved.steps > 0 ∨ isLostInRounding(problem, here.at, step) ∨ ¬canSlow then { moved, control }
    else _dampedMove(problem, moved.here, principal, D, slower)

-- With less damping than this, a step is as good as a full one.
def _slightDamping ≔ 1e-3

-- The control after a step that gained: less damping, and twice the stretch if an undamped step repeats the last one,
-- as it does on the side of an exponential.
def _relaxed(problem, control, step, lastStep, sizes) ≔
  let isRepeat ≔ control.damping < _slightDamping ∧ sum(((step − lastStep) / sizes)²) < sum((step / sizes)²) / 100
  in { damping ≔ max(control.damping / select(isSmall(problem), 3, 1000), _leastDamping),
       stretch ≔ select(isRepeat, 2 · control.stretch, 1) }

-- A scaling fades by half at each step, but is never more than this many times the present one.
def _mostScaling ≔ 1e4

-- The climb itself. Each direction is damped in proportion to its recent scaling, as Marquardt did; or, if `isEven`,
-- all are damped alike, as Levenberg did.
def _iterate(problem, isEven, here, quadratic, principal, control, last, steps) ≔
  let { moved, control } ≔ _dampedMove(problem, here, principal, quadratic.D, control), next ≔ moved.here in
  require next.value > −∞ else "the objective is NaN or −∞ at the start; start where it has a value" in
  if moved.steps = 0 then { top ≔ next, quadratic, steps, isExhausted ≔ 0 }
  else
    let quadratic ≔ _quadratic(problem, next, moved.past), now ≔ _scaling(quadratic),
        scaling ≔ select(isEven, maximum(now), min(max(now, last.scaling / 2), _mostScaling · now)),
        principal ≔ _principal(quadratic, scaling), step ≔ _newtonStep(principal, next.value, _leastDamping),
        gain ≔ _decrement(principal),
        idle ≔ select(hasRisen(here, next), 0, last.idle + select(gain < _patience.progress · last.gain, 1, _patience.stalled)),
        caution ≔ max(1, _ridgeCurvature / max(minimum(abs(principal.λ)), principal.noise)),
        steps ≔ steps + moved.steps, isExhausted ≔ steps > _mostSteps(count(step)) in
    if isNegligible(problem, next, step, gain · caution²) ∨ idle ≥ _patience.steps ∨ isExhausted ∨ next.value = ∞
    then { top ≔ next, quadratic, steps, isExhausted }
    else _iterate(problem, isEven, next, quadratic, principal,
                  _relaxed(problem, control, step, last.step, sizesAt(problem, next.at)),
                  { scaling, step, gain, idle }, steps)

-- Climbs from a point until nothing is left to gain, or its allowance of steps `isExhausted`. Gives the `top` point,
-- the parameters' `sizes`, the `quadratic` model there with its `principal` axes and `decrement`, and the number of
-- `steps`. A step costs a Hessian and O(n³), or in L-BFGS a gradient and O(n).
-- >>> newtonAscent(problemOf(x ↦ −sum((x − 3)²), [0], [−9], [2], 1), [0]).top.at
-- [2]
def newtonAscent(problem, from: [n], gained: [] ≔ 0, isEven: [] ≔ 0) ≔
  let k ≔ _dimension(problem), none ≔ zeros(n),
      -- A model with no slope takes no step, so the first point visited is the one given.
      flat ≔ { basis ≔ zeros(k, n), slope ≔ zeros(k), curvature ≔ zeros(k, k), isSmooth ≔ 0, sensitivity ≔ none,
               D ≔ none },
      still ≔ { vectors ≔ zeros(k, k), axes ≔ zeros(k, n), slope ≔ zeros(k), λ ≔ zeros(k), noise ≔ 0 },
      { top, quadratic, steps, isExhausted } ≔
        _iterate(problem, isEven, { at ≔ from, value ≔ −∞, slope ≔ none, gained, isByNaN ≔ 0, observed ≔ 0 },
                 flat, still, { damping ≔ _firstDamping(problem), stretch ≔ 1 },
                 { scaling ≔ zeros(k), step ≔ none, gain ≔ ∞, idle ≔ 0 }, 0),
      principal ≔ _principal(quadratic, _scaling(quadratic))
  in { top, sizes ≔ sizesAt(problem, top.at), quadratic, principal, decrement ≔ _decrement(principal), steps,
       isExhausted }
