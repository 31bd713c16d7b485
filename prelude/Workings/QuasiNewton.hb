-- The line search of Prelude.Optimize, and the L-BFGS steps that follow it when there are many parameters.
--
-- Besides {at, value, slope, observed}, a point here holds what the climb has `gained` so far, and whether it has been
-- turned back by NaN close by (`isByNaN`).
open Prelude.Workings.Problems

-- ── Tolerances ──

-- A value is known to this share of itself.
def _valueRounding ≔ 1e-14

-- If the slope shows that a step went to the top, the value may seem to fall by this share.
def _slopeAllowance ≔ 1e-9

-- A negligible step gains less than this share of the value.
def _gainTolerance ≔ 1e-17

-- It also moves no parameter by more than this share of its size.
def _stepTolerance ≔ 1e-8

-- A NaN within this share of the parameters' sizes may be all that holds the climb back.
def _closeBy ≔ 1e-6

-- L-BFGS remembers this many steps.
def _memory ≔ 12

-- It stops after this many steps in a row that gain nothing.
def _patience ≔ 20

-- ── Judging a step ──

-- Whether the value has risen by more than rounding. Free.
-- >>> hasRisen({ value ≔ 0.3 }, { value ≔ 0.1 + 0.2 })
-- 0
def hasRisen(here, next) ≔ next.value − here.value > _valueRounding · abs(next.value)

-- A step is lost if it is below this share of a parameter.
def _lastBits ≔ 1e-15

-- For a parameter at 0, it is lost if it is below this share of its size.
def _leastStep ≔ 1e-40

-- Whether a step is below the last bits of the parameters, or, for one at 0, far below its size. O(n).
-- >>> isLostInRounding({ start ≔ [1] }, [1], [1e-16])
-- 1
def isLostInRounding(problem, at, step) ≔ all(abs(step) ≤ _lastBits · abs(at) + _leastStep · sizesAt(problem, at))

-- Whether a step is too small to matter, both to the value and to the parameters. O(n).
-- >>> isNegligible({ start ≔ [1] }, { at ≔ [1], value ≔ 5 }, [1e-9], 1e-18)
-- 1
def isNegligible(problem, here, step, gain) ≔
  (gain ≤ _gainTolerance · abs(here.value) ∧ all(abs(step) ≤ _stepTolerance · sizesAt(problem, here.at)))
  ∨ isLostInRounding(problem, here.at, step)

def _evaluated(problem, here, at) ≔
  let { value, slope, observed } ≔ problem.derivatives(at, zeros(0, count(at)), 1)
  in { here with at, value, slope, observed, gained ≔ here.gained + select(here.value = −∞, 0, value − here.value) }

-- Near the top, rounding hides what a step gains. There it is enough that the slope along the step has mostly gone.
def _isAccepted(here, next) ≔
  let step ≔ next.at − here.at, isFlatter ≔ abs(step @ next.slope) < step @ here.slope / 2,
      allowance ≔ select(isFlatter, _slopeAllowance, _valueRounding) · abs(here.value)
  in here.value = −∞ ∨ (next.value ≥ here.value − allowance ∧ all(abs(next.slope) < ∞))

-- Notes whether NaN or an overflow close by turned the climb back. An overflow can give −∞, as a bound that was written
-- out does, but it spoils the slope too.
def _afterRejecting(problem, here, next) ≔
  let isNear ≔ all(abs(next.at − here.at) ≤ _closeBy · sizesAt(problem, here.at))
  in { here with isByNaN ≔ here.isByNaN ∨ (isNear ∧ ¬(next.value > −∞) ∧ ¬all(abs(next.slope) < ∞)) }

-- Goes back along a step that failed, to where the slopes at its ends put the top, but from a tenth to half of the way.
def _backtracked(here, next) ≔
  let s ≔ next.at − here.at, share ≔ s @ here.slope / (s @ (here.slope − next.slope))
  in here.at + select(share > 0.1, min(share, 0.5), 0.1) · s

-- ── L-BFGS ──
-- `past` holds the last steps s, newest first, the fall y of the slope over each, ρ = 1 / (s · y), and the diagonal D
-- of an inverse Hessian.

-- The two-loop recursion: the slope times the inverse Hessian that the past steps imply.
def _twoLoops(past, slope) ≔
  let { s, y, ρ, D } ≔ past,
      forth(k, r, α) ≔ if k < 0 then r else forth(k − 1, r + (α[k] − ρ[k] · (y[k] @ r)) · s[k], α),
      back(k, q, α) ≔
        if k ≥ _memory then forth(_memory − 1, D · q, α)
        else let share ≔ ρ[k] · (s[k] @ q) in back(k + 1, q − share · y[k], put(α, k, share))
  in back(0, slope, zeros(_memory))

-- Adds a step to the past. D learns each parameter's units, by Gilbert and Lemaréchal's update. If the function did not
-- bend down along the step, the past is forgotten and the next step is four times as long.
def _remembered(past, s, y) ≔
  let D ≔ past.D · (s @ y) / sum(past.D · y²), D ≔ 1 / (1 / D + y² / (s @ y) − (s / D)² / sum(s² / D)),
      pushed(new, older) ≔ concatenate([new], older[:_memory − 1]) in
  if s @ y > 0 ∧ all(0 < D < ∞)
  then { s ≔ pushed(s, past.s), y ≔ pushed(y, past.y), ρ ≔ pushed(1 / (s @ y), past.ρ), D }
  else { past with D ≔ 4 · past.D, ρ ≔ zeros(_memory) }

-- The next trial after a move from `here` to `next`. Where D is not known, the first moves by a tenth of the sizes.
def _lbfgsTrial(problem, here, next, past, isFirst) ≔
  let isFree ≔ freeAt(problem, next), slope ≔ select(isFree, next.slope, 0), sizes ≔ sizesAt(problem, next.at),
      cautious ≔ sizes² / safe(10 · maximum(abs(sizes · slope))),
      past ≔ if isFirst then { past with D ≔ select(0 < past.D < ∞, past.D, cautious) }
             else _remembered(past, next.at − here.at, select(isFree, here.slope − next.slope, 0)),
      step ≔ select(isFree, _twoLoops(past, slope), 0)
  in { past, trial ≔ projected(problem, next.at + step / max(1, maximum(abs(step) / sizes) / 2)),
       isDone ≔ isNegligible(problem, next, 10 · step, 100 · (step @ slope)) ∨ ¬all(abs(step) < ∞) }

-- Moves from the point `from` to `trial` if that is better, and then climbs on for up to `budget` gradients, each with
-- O(n) work. `D` is a first diagonal, with 0 where none is known. Gives {here, past, steps}.
-- >>> let from ≔ { at ≔ [0], value ≔ −9, slope ≔ [6], gained ≔ 0, isByNaN ≔ 0, observed ≔ 0 }
-- ... in quasiNewton(problemOf(x ↦ −sum((x − 3)²), [0], [−9], [9], 1), from, [1], [0], 20).here.at
-- [3]
def quasiNewton(problem, from, trial, D, budget) ≔
  let climb(here, trial, past, steps, turn, idle) ≔
    let next ≔ _evaluated(problem, here, trial) in
    if ¬_isAccepted(here, next) then
      let here ≔ _afterRejecting(problem, here, next) in
      if turn = 0 ∨ turn ≥ budget ∨ isLostInRounding(problem, trial, trial − here.at) then { here, past, steps }
      else climb(here, _backtracked(here, next), past, steps, turn + 1, idle)
    else if turn ≥ budget ∨ idle ≥ _patience then { here ≔ next, past, steps ≔ steps + 1 }
    else
      let { past, trial, isDone } ≔ _lbfgsTrial(problem, here, next, past, turn = 0) in
      if isDone then { here ≔ next, past, steps ≔ steps + 1 }
      else climb(next, trial, past, steps + 1, turn + 1, select(hasRisen(here, next), 0, idle + 1)),
      blank ≔ zeros(_memory, count(trial))
  in climb(from, trial, { s ≔ blank, y ≔ blank, ρ ≔ zeros(_memory), D }, 0, 0, 0)
