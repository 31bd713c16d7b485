-- How Prelude.Optimize tells a peak from a ridge, a saddle, or a slope that levels off. The derivatives speak first,
-- and values check them, by walking away from the summit.
open Prelude.Workings.Climbing

-- Walks in growing strides for as long as the value stays within a margin of the top's. A rise may hide just before a
-- fall, so the last stride is then bisected. `level` is the furthest multiple of the direction at which nothing had
-- changed, and `fall` is the first that was seen beyond it.
def _walk(problem, top, sizes, direction, margin) ≔
  let best ≔ { at ≔ top.at, value ≔ top.value },
      walk(level, beyond, fall) ≔
    let t ≔ if beyond < ∞ then (level + beyond) / 2 else max(2 · level, 1 / 256), at ≔ top.at + t · direction,
        -- Not so far that the exponential of a parameter would overflow.
        isFar ≔ t > 1e12 ∨ any(abs(at) > select(sizes < 300, 400, 5 · sizes)) in
    if isFar ∨ (beyond < ∞ ∧ (level = 0 ∨ beyond < 1.004 · level)) then { best, level, fall }
    else
      let value ≔ if all(problem.lower ≤ at ≤ problem.upper) then problem.f(at) else −∞ in
      if value > top.value + margin then { best ≔ { at, value }, level, fall }
      else if value ≥ top.value − margin then walk(t, beyond, fall)
      else walk(level, t, select(fall = 0 ∧ value > −∞, abs(top.value − value), fall))
  in walk(0, ∞, 0)

-- The parameters that take a good part in a move.
def _takesPart(move, sizes) ≔ abs(move / sizes) > maximum(abs(move / sizes)) / 10

-- How much the value changes with the last few digits of the parameters. A large change on one side only is a cliff.
def _noise(tremors, height) ≔
  let [up, down] ≔ einmax("ij->j", reshape(tremors, 4, 2))
  in select(max(up, down) < 1e-6 · height, max(up, down), min(up, down))

-- Walks both ways along each direction that is not 0, and stops at a rise. A level stretch with a fall at neither end
-- is a ridge. With a fall at only one, the function levels off; so too if it is lost in the noise of a cancellation.
-- The first four directions measure that noise, so no margin holds for them. The top is blunt, as that of −x⁴ is, if
-- the Hessian `bends` a direction by next to nothing beside the falls at both its ends.
def _explore(problem, top, sizes, doubts) ≔
  let { directions, bends } ≔ doubts, rounding ≔ 1e-12 · abs(top.value),
      explore(way, back, tremors, found) ≔
        if way ≥ 2 · rows(directions) ∨ found.best.value > top.value then found
        else
          let direction ≔ (−1)^way · directions[floor(way / 2)] in
          if all(direction = 0) then explore(way + 2, back, tremors, found)
          else
            let margin ≔ select(way < 8, 0 / 0, max(rounding, 8 · found.noise)),
                { best, level, fall } ≔ _walk(problem, top, sizes, direction, margin),
                tremors ≔ select(range(8) = way, fall, tremors), noise ≔ _noise(tremors, abs(top.value)),
                isLevel ≔ mod(way, 2) ∧ max(level, back.level) ≥ 1 / 64 ∧ _takesPart(direction, sizes),
                ends ≔ (fall > 0) + (back.fall > 0), isEndless ≔ ends = 1 ∨ (ends = 2 ∧ noise > rounding),
                foreseen ≔ bends[floor(way / 2)] · max(1 / 256, 2 · level, 2 · back.level)²,
                isBlunt ≔ mod(way, 2) ∧ foreseen < 1e-4 · min(fall, back.fall, 0.01) ∧ _takesPart(direction, sizes),
                -- Such noise grows with the parameters, and would pass for a rise.
                isLure ≔ noise > rounding ∧ level ≥ 1 / 256 ∧ sum(direction / sizes · top.at / sizes) > 0
            in explore(way + 1, { level, fall }, tremors,
                       { best ≔ if isLure then found.best else best, noise,
                         levelsOff ≔ found.levelsOff ∨ (isLevel ∧ isEndless),
                         isLoose ≔ found.isLoose ∨ (isLevel ∧ ends = 0), isBlunt ≔ found.isBlunt ∨ isBlunt }),
      none ≔ zeroed(sizes)
  in explore(0, { level ≔ 0, fall ≔ 0 }, zeros(8),
             { best ≔ { at ≔ top.at, value ≔ top.value }, noise ≔ 0, levelsOff ≔ none, isLoose ≔ none,
               isBlunt ≔ none })

-- How far each principal axis moves the parameters, beside their sizes.
def _lengths(summit) ≔ safe([maximum(abs(axis) / summit.sizes) for axis in summit.shape.axes])

-- Where to walk, after the noise: along each principal axis if they are few, and otherwise along those of slight
-- curvature; along the basis, if the climb was held up; and along its whole course. Where the basis is partial, the
-- four parameters that answer to it least may be on plateaus of their own.
def _doubts(problem, summit, isPeak, isHeldUp) ≔
  let { top, sizes, quadratic, shape } ≔ summit, n ≔ count(sizes), height ≔ abs(top.value),
      lengths ≔ _lengths(summit),
      isDoubted ≔ n ≤ 12 ∨ shape.λ ≤ shape.noise ∨ shape.λ / lengths² < 1e-6 · (height + top.gained),
      digits ≔ (any(isDoubted) ∨ ¬isPeak) · (problem.lower < top.at < problem.upper) · 1e-11 · top.at,
      axes ≔ [isDoubted[i] / lengths[i] · shape.axes[i] for i],
      course ≔ (top.gained > 1e-6 · height) · (top.at − problem.start),
      dullest ≔ argsort(select(top.at = problem.start, ∞, quadratic.response))[:4 · (count(lengths) < n)],
      others ≔ concatenate(concatenate(isHeldUp · quadratic.basis, [course]), [sizes · (range(n) = i) for i in dullest])
  in { directions ≔ concatenate(concatenate(outer([1, 2.3, 3.1, 4.7], digits), axes), others),
       bends ≔ concatenate(concatenate([∞, ∞, ∞, ∞], shape.λ / lengths²), ∞ · rowOnes(others)) }

-- Judges a summit of `climbToSummit`: whether it `isPeak`, or the climb `isHeldUp` at a kink, a wall, a saddle or a
-- jump. Gives the `best` point seen and the Newton `step` that is left; and for each parameter, whether the function
-- `levelsOff` in it, whether it `isLoose` on a ridge, and whether it `isMoving` yet. Two values or more for each walk.
-- >>> let problem ≔ { f ≔ x ↦ −sum(exp(x)), start ≔ [0], lower ≔ [−∞], upper ≔ [∞], directions ≔ 1 }
-- ... in surveySummit(problem, climbToSummit(problem, [0])).levelsOff
-- [1]
def surveySummit(problem, summit) ≔
  let { top, sizes, quadratic, shape } ≔ summit, height ≔ abs(top.value),
      isFlat ≔ shape.λ ≤ shape.noise, isSmooth ≔ quadratic.isSmooth ∧ minimum(shape.λ) ≥ −1e-6,
      step ≔ (shape.slope / select(isFlat, 1e-3, shape.λ)) @ shape.axes, stride ≔ maximum(abs(step) / sizes),
      isPeak ≔ isSmooth ∧ (stride ≤ 1e-10 ∨ (stride ≤ 1e-4 ∧ summit.decrement ≤ 1e-9 · height)),
      steepness ≔ sum(shape.slope²), isHeldUp ≔ ¬isPeak ∧ ¬summit.isSpent ∧ (¬isSmooth ∨ steepness > 1e-14 · height),
      found ≔ _explore(problem, top, sizes, _doubts(problem, summit, isPeak, isHeldUp)),
      isLoose ≔ (abs(shape.vectors) > 1e-3) @ isFlat @ abs(quadratic.basis) > 0,
      -- A valley that bends away to infinity looks like a ridge, once a parameter has run far enough along it.
      hasRunAway ≔ isLoose ∧ ¬found.isLoose ∧ abs(top.at) > 1e4 · safe(abs(problem.start)),
      -- The value depends on such a parameter, though no derivative shows it.
      jumps ≔ isLoose ∧ ¬found.isLoose ∧ top.slope = 0 ∧ quadratic.response = 0,
      hasLevelled ≔ any(found.levelsOff) ∧ quadratic.isSmooth ∧ steepness ≤ 1e-14 · top.gained,
      isInNoise ≔ quadratic.isSmooth ∧ found.noise > 1e-12 · height ∧ steepness < 100 · found.noise,
      -- A peak stands well above the noise, or is so sharp that the last digits matter.
      relief ≔ max(height + top.gained + (top.gained = 0), minimum(shape.λ / _lengths(summit)²) / 1e4),
      push ≔ select(isHeldUp, quadratic.slope @ quadratic.basis, step),
      -- A parameter that has stayed near a start of 0 may be in units too large for any walk to show.
      mayBeVast ≔ problem.start = 0 ∧ abs(top.at) < 0.5 ∧ quadratic.response > 1e-50,
      isRough ≔ ¬(abs(top.slope) < ∞) ∨ jumps
  in { isPeak ≔ isPeak ∧ found.noise ≤ 1e-6 · relief,
       isHeldUp ≔ (isHeldUp ∨ any(jumps)) ∧ ¬hasLevelled ∧ ¬isInNoise, best ≔ found.best, step,
       levelsOff ≔ found.levelsOff ∨ hasRunAway,
       isLoose ≔ isLoose ∨ found.isBlunt ∨ (found.isLoose ∧ ¬mayBeVast),
       isMoving ≔ select(any(isRough), isRough, _takesPart(push, sizes) ∨ stride = 0) }
