-- The search for a local maximum: Newton's method, a check of where it stops, and an evolution strategy if it stalls.
open Prelude.Workings.Convergence
open Prelude.Workings.Evolution

-- No parameter or value grows past this.
-- >>> farthest < ∞
-- 1
def farthest ≔ 1e300

-- Up to this many parameters, the whole Hessian and the evolution strategy can be afforded.
-- >>> mostAffordable
-- 256
def mostAffordable ≔ 256

-- A second climb is kept unless it is lower than the first by this share.
def _sameHeight ≔ 1e-9

-- A parameter is kept off its bound by its last bit, or by this, since √v and 0 · ln(1 − p) have no slope on the bound.
def _leastInset ≔ 1e-100

-- A search that fails with a parameter within this share of its size from a bound is made again, further in.
def _nearBound ≔ 1e-2

def _mostRetries ≔ 3

-- Each retry keeps the parameter this many times as far from the bound as the last search ended.
def _insetGrowth ≔ 30

-- It keeps it at least this share of its size from the bound.
def _firstInset ≔ 1e-6

-- The value is as good as that on the bound if its slope predicts less of a gain than this over the gap between them.
def _negligibleGain ≔ 1e-2

-- A value that gains more than this over the gap is too steep to carry across: the parameter is in tiny units.
def _mostGain ≔ 1e3

-- A value that changes as a smaller power of the gap than this is taken to have a pole on the bound.
def _polePower ≔ 1 / 4

-- A search confirms a value if it comes within this many times its own tolerance.
def _agreement ≔ 1e3

def _mostRounds ≔ 10

-- Climbs, checks the top, and begins another round from any better point. The evolution strategy is believed when it
-- comes back, by another way, to the best value known; but not beside NaN, which may be an overflow.
def _ascend(problem, isEven, from: [n], gained, round, iterations) ≔
  let ascent ≔ newtonAscent(problem, from, gained, isEven), top ≔ ascent.top, check ≔ judged(problem, ascent),
      search ≔ if check.isStalled ∧ n ≤ mostAffordable ∧ top.value < ∞
               then searchByEvolution(problem, check.best.at, ascent.sizes / 3^(round + 2), iterations + ascent.steps)
               else { best ≔ check.best, isSettled ≔ 0, tolerance ≔ 0, isByNaN ≔ 0, turns ≔ 0 },
      { at, value } ≔ if search.best.value > check.best.value then search.best else check.best,
      isPeak ≔ check.isPeak ∧ value = top.value,
      isConfirmed ≔ search.isSettled ∧ value − min(top.value, search.best.value) ≤ _agreement · search.tolerance,
      iterations ≔ iterations + ascent.steps + search.turns,
      hasPatience ≔ round < _mostRounds ∧ iterations < 2000 · (n + 1) ∧ ¬ascent.isExhausted ∧ value < ∞ in
  if ¬isPeak ∧ ¬isConfirmed ∧ (value > top.value ∨ search.turns > 0) ∧ hasPatience
  then _ascend(problem, isEven, at, top.gained + value − top.value, round + 1, iterations)
  else
    let levelsOff ≔ check.levelsOff ∨ abs(at) ≥ farthest, isByNaN ≔ ¬isPeak ∧ (top.isByNaN ∨ search.isByNaN),
        { isFlat, isInNoise, isMoving, step } ≔ check in
    { at, value, iterations, observed ≔ top.observed,
      converged ≔ (isPeak ∨ (isConfirmed ∧ ¬isByNaN)) ∧ ¬any(levelsOff) ∧ ¬any(isInNoise) ∧ abs(value) < farthest,
      verdict ≔ { isPeak, isByNaN, levelsOff, isFlat, isInNoise, isMoving, step, slope ≔ top.slope },
      model ≔ { sizes ≔ ascent.sizes, curvature ≔ ascent.quadratic.curvature } }

-- A record like that of `localMaximum`, for a search that has not begun. O(n²).
-- >>> nothingFound({ start ≔ [1], directions ≔ 1 }).converged
-- 0
def nothingFound(problem) ≔
  let none ≔ zeroed(problem.start), k ≔ min(count(none), count(range(problem.directions)))
  in { at ≔ none, value ≔ 0, iterations ≔ 0, observed ≔ 0, converged ≔ 0,
       model ≔ { sizes ≔ none, curvature ≔ zeros(k, k) },
       verdict ≔ { isPeak ≔ 0, isByNaN ≔ 0, levelsOff ≔ none, isFlat ≔ none, isInNoise ≔ none, isMoving ≔ none,
                   step ≔ none, slope ≔ none } }

-- The best point found: {at, value, iterations, observed, converged, verdict, model}. The verdict is that of `judged`,
-- and the model holds minus the Hessian, in units of the parameters' sizes. With few parameters, a climb that finds no
-- maximum under Marquardt's damping is made again under Levenberg's, which often does.
-- >>> localMaximum(problemOf(x ↦ 1 − sum(abs(x − 3)), [0.1], [−9], [9], 1)).at
-- [3]
def localMaximum(problem) ≔
  let attempt(isEven, earlier) ≔
    let found ≔ _ascend(problem, isEven, projected(problem, problem.start), 0, 0, earlier.iterations) in
    if isEven ∧ found.value < earlier.value − _sameHeight · abs(earlier.value)
    then { earlier with iterations ≔ found.iterations }
    else if found.converged ∨ isEven ∨ count(found.at) = 1 ∨ ¬isSmall(problem) then found
    else attempt(1, found)
  in attempt(0, nothingFound(problem))

-- Near a bound, the value falls as some power of the gap, which is 0 for the pole of −ln v. Doubling the gap costs
-- (2^power − 1) / power times the `gain` that the slope predicts over it. This solves that for the power, exactly at 0
-- and 1 and nearly between them. It is NaN if the value does not bear the slope out.
def _powerOfGap(problem, found, inwards, gain) ≔
  let ratio ≔ (found.value − valuesAt(problem, [found.at + select(gain > 0, inwards, 0)])[0]) / sum(gain)
  in select(0.3 < ratio < 2, ln(ratio / ln(2)) / −ln(ln(2)), 0 / 0)

-- A value on a bound is checked against one that is this share of the parameters' sizes further in.
def _justInside ≔ 1e-12

-- Whether the value jumps on leaving the bounds, as that of (yᵃ − 1) / a does where yᵃ has been rounded to 1.
def _jumpsInside(problem, found, moves) ≔
  let change ≔ abs(valuesAt(problem, [found.at + moves])[0] − found.value)
  in change > _negligibleGain + _sameHeight · abs(found.value)

-- This share of a number is enough to change its last bit.
def _lastBit ≔ 1.2e-16

-- A record like that of `boundedMaximum`, for a search that has not begun. O(n²).
-- >>> nothingWithinBounds({ start ≔ [1], directions ≔ 1 }).isLow
-- [0]
def nothingWithinBounds(problem) ≔
  let none ≔ zeroed(problem.start)
  in { found ≔ nothingFound(problem), isLow ≔ none, isHigh ≔ none, isLevel ≔ 0, isPole ≔ none, value ≔ 0 }

-- A local maximum between bounds, which may be infinite: {found, isLow, isHigh, isPole, value}. The masks mark the
-- parameters that are on a bound, and those at whose bound the function grows without limit. Many a likelihood has
-- only a limit on its bound, and is all rounding close to it. So a search that fails there is made again further in,
-- and the slope carries the `value` over the gap.
-- >>> boundedMaximum(problemOf(x ↦ −sum((exp(x) − 1) / x), [1], [0], [∞], 1)).value
-- -1
def boundedMaximum(problem) ≔
  let least ≔ problem.lower, most ≔ problem.upper, none ≔ zeroed(least),
      attempt(retries, inset, first) ≔
        -- The search, between bounds that are drawn in a little.
        let off(bound) ≔ max(_lastBit · abs(bound), _leastInset, inset),
            lower ≔ select(−∞ < least < most, least + off(least), max(least, −farthest)),
            upper ≔ select(least < most < ∞, most − off(most), min(most, farthest)),
            found ≔ localMaximum({ problem with lower, upper }), { isFlat, step, slope } ≔ found.verdict,

            -- Which parameters are on a bound, and how far from the true one. Where the slope vanishes at the bound
            -- itself, the climb stops just short of it, so this looks a few steps ahead.
            ahead ≔ found.at + 4 · step, isLow ≔ min(found.at, ahead) ≤ lower, isHigh ≔ max(found.at, ahead) ≥ upper,
            inwards ≔ select(found.at − least < most − found.at, found.at − least, found.at − most), gap ≔ abs(inwards),
            sizes ≔ min(found.model.sizes, most − least), isNear ≔ 0 < gap ≤ _nearBound · sizes,
            isOn ≔ gap > 0 ∧ (isLow ∨ isHigh), gain ≔ select(isOn, abs(slope) · gap, 0),

            -- What kind of top it is. Very near the bound, what looks like a kink is a step of rounding.
            isPeak ≔ found.converged ∧ found.verdict.isPeak ∧ ¬any(isFlat ∧ isNear ∧ ¬isOn),
            isAtKink ≔ found.converged ∧ ¬found.verdict.isPeak ∧ all(gap = 0 ∨ gap > _firstInset · sizes),
            nudge ≔ select(0 < gap < _justInside · sizes, _justInside · sizes · sign(inwards), 0),
            jumps ≔ if retries = 0 ∧ isPeak ∧ any(nudge) then _jumpsInside(problem, found, nudge) else 0,

            -- Whether its value can be carried over the gap to the bound.
            power ≔ if retries > 0 ∧ isPeak ∧ any(gain) then _powerOfGap(problem, found, inwards, gain) else 1,
            isLevel ≔ isPeak ∧ sum(gain) < _negligibleGain,
            value ≔ found.value + select(retries > 0, sum(gain) / power, 0),
            this ≔ { found, isLow, isHigh, isLevel, isPole ≔ none, value },
            first ≔ if retries = 0 then this else first,
            -- With many rows, the gain over the gap is not negligible. It counts if the first search had it too.
            isStraight ≔ retries > 0 ∧ isPeak ∧ abs(power − 1) < _polePower ∧ sum(gain) < _mostGain,
            isBorneOut ≔ isStraight ∧ first.value > value − _negligibleGain in
        -- The four outcomes: this search is sound; there is a pole; the first search stands; or it is tried further in.
        if (isLevel ∧ power > _polePower ∧ ¬jumps) ∨ isBorneOut then this
        else if power ≤ _polePower ∧ ¬isLevel ∧ ¬first.isLevel then { first with isPole ≔ gain > maximum(gain) / 10 }
        else if retries = _mostRetries ∨ ¬any(isNear) ∨ isAtKink ∨ (retries > 0 ∧ isPeak ∧ power > _polePower)
        then first
        else attempt(retries + 1, select(isNear, max(_firstInset · sizes, _insetGrowth · gap), inset), first)
  in attempt(0, none, nothingWithinBounds(problem))

-- The point that `boundedMaximum` found, with the parameters that are on a bound exactly there. O(n).
-- >>> onBounds({ lower ≔ [0], upper ≔ [1] }, { found ≔ { at ≔ [1e-100] }, isLow ≔ [1], isHigh ≔ [0] })
-- [0]
def onBounds(box, best) ≔ select(best.isLow, box.lower, select(best.isHigh, box.upper, best.found.at))
