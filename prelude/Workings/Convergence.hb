-- How Prelude.Optimize tells a peak from a ridge, a saddle, an asymptote or rounding noise. The derivatives speak
-- first, and values check them, along lines through the top of a climb. `height` is the size of the value there.
open Prelude.Workings.Newton

-- ── Tolerances ──

-- Ordinary rounding moves a value by less than this share of itself. More than that is the noise of a cancellation.
def _rounding ≔ 1e-12

-- A change of less than this share of a value is slight, as is a scaled curvature that is this far below 0.
def _slight ≔ 1e-6

-- A squared, scaled slope below this share of a value counts as 0.
def _levelSlope ≔ 1e-14

-- At a peak, the Newton step is below this share of the parameters' sizes.
def _exactStep ≔ 1e-10

-- A step of up to `_closeStep` will do too, if it gains less than `_closeGain` of the value.
def _closeStep ≔ 1e-4

def _closeGain ≔ 1e-9

-- A walk begins with this share of its direction.
def _firstStride ≔ 1 / 256

-- It stops short of where the exponential of a parameter would overflow.
def _furthest(sizes) ≔ select(sizes < 300, 400, 5 · sizes)

-- The function is level if the value has not changed over this share of the direction.
def _levelStride ≔ 1 / 64

-- A curvature is checked over a distance in which it predicts a change of this many times the noise. A log-likelihood
-- need not be quadratic beyond a change of 1, so the check stops there, unless that is not clear of the noise.
def _aboveNoise ≔ 1e4

def _clearOfNoise ≔ 100

-- ── Rounding noise ──

-- The parameters that take a good part in a move.
def _takesPart(move, sizes) ≔ abs(move / sizes) > maximum(abs(move / sizes)) / 10

-- The noise is measured by moves of a few times this share of each parameter.
def _probe ≔ 4e-14

-- How much the value changes with the last few digits of the parameters. A large change on one side only is a cliff.
def _noise(problem, top) ≔
  let moves ≔ outer([1, 2.3, 3.1, 4.7] · _probe, (problem.lower < top.at < problem.upper) · top.at),
      values ≔ valuesAt(problem, [top.at + move for move in concatenate(moves, −moves)]),
      [up, down] ≔ einmax("ij->i", reshape(select(values > −∞, abs(top.value − values), 0), 2, 4))
  in select(max(up, down) < _slight · abs(top.value), max(up, down), min(up, down))

-- The parameters along which the value changes far less than the Hessian says. That curvature is made of rounding.
def _falseCurvature(problem, ascent, noise) ≔
  let { top, sizes, quadratic } ≔ ascent, foreseen ≔ min(_aboveNoise · noise, max(1, _clearOfNoise · noise)),
      curvatures ≔ abs(einsum("ii->i", quadratic.curvature)), bent ≔ which(curvatures > foreseen),
      moves ≔ [sqrt(2 · foreseen / curvatures[i]) · quadratic.basis[i] for i in bent],
      values ≔ reshape(valuesAt(problem, [top.at + move for move in concatenate(moves, −moves)]), 2, count(bent)),
      changes ≔ einmax("si->i", select(values > −∞, abs(top.value − values), −∞))
  in (−∞ < changes < foreseen / 10) @ [_takesPart(move, sizes) for move in moves] > 0

-- ── Walks ──

-- Walks in growing strides for as long as the value stays within a margin of the top's. A rise may hide just before a
-- fall, so the last stride is then bisected. `level` is the furthest multiple of the direction at which nothing had
-- changed, and `fall` is the first that was seen beyond it.
def _walk(problem, top, sizes, direction, margin) ≔
  let best ≔ { at ≔ top.at, value ≔ top.value },
      walk(level, beyond, fall) ≔
    let t ≔ if beyond < ∞ then (level + beyond) / 2 else max(2 · level, _firstStride), at ≔ top.at + t · direction,
        isFar ≔ t > 1 / _rounding ∨ any(abs(at) > _furthest(sizes)) in
    if isFar ∨ (beyond < ∞ ∧ (level = 0 ∨ beyond < (1 + _firstStride) · level)) then { best, level, fall }
    else
      let value ≔ valueAt(problem, at) in
      if value > top.value + margin then { best ≔ { at, value }, level, fall }
      else if value ≥ top.value − margin then walk(t, beyond, fall)
      else walk(level, t, select(fall = 0 ∧ value > −∞, abs(top.value − value), fall))
  in walk(0, ∞, 0)

-- Walks both ways along each direction that is not 0, and stops at a rise. A level stretch with a fall at neither end
-- is a ridge. With a fall at only one, the function levels off; so too if it is lost in the noise of a cancellation.
-- The top is degenerate, as that of −x⁴ is, if the curvature foresees next to nothing of the falls at both ends.
def _walks(problem, top, sizes, directions, curvatures, noise) ≔
  let rounding ≔ _rounding · abs(top.value),
      from(way, back, found) ≔
        if way ≥ 2 · rows(directions) ∨ found.best.value > top.value then found
        else
          let direction ≔ (−1)^way · directions[floor(way / 2)] in
          if all(direction = 0) then from(way + 2, back, found)
          else
            let { best, level, fall } ≔ _walk(problem, top, sizes, direction, max(rounding, 8 · noise)),
                isJudged ≔ mod(way, 2) ∧ _takesPart(direction, sizes), reach ≔ max(level, back.level),
                isLevel ≔ isJudged ∧ reach ≥ _levelStride, ends ≔ (fall > 0) + (back.fall > 0),
                foreseen ≔ curvatures[floor(way / 2)] · max(_firstStride, 2 · reach)²,
                isDegenerate ≔ isJudged ∧ foreseen < min(fall, back.fall, 0.01) / _aboveNoise,
                -- The noise of a cancellation grows with the parameters, and would pass for a rise.
                isSpurious ≔ noise > rounding ∧ level ≥ _firstStride ∧ sum(direction / sizes · top.at / sizes) > 0
            in from(way + 1, { level, fall },
                    { best ≔ if isSpurious then found.best else best,
                      levelsOff ≔ found.levelsOff ∨ (isLevel ∧ (ends = 1 ∨ (ends = 2 ∧ noise > rounding))),
                      isRidge ≔ found.isRidge ∨ (isLevel ∧ ends = 0),
                      isDegenerate ≔ found.isDegenerate ∨ isDegenerate }),
      none ≔ zeroed(sizes)
  in from(0, { level ≔ 0, fall ≔ 0 },
          { best ≔ { at ≔ top.at, value ≔ top.value }, levelsOff ≔ none, isRidge ≔ none, isDegenerate ≔ none })

-- Where else to walk: along the basis, if the climb has stalled, and along its whole course. Where the basis is
-- partial, also along the four parameters whose slopes change least in it, which may be on plateaus of their own.
def _otherDirections(problem, ascent, isStalled) ≔
  let { top, sizes, quadratic } ≔ ascent, n ≔ count(sizes),
      course ≔ (top.gained > _slight · abs(top.value)) · (top.at − problem.start),
      dullest ≔ argsort(select(top.at = problem.start, ∞, quadratic.sensitivity))[:4 · (rows(quadratic.basis) < n)]
  in concatenate(concatenate(isStalled · quadratic.basis, [course]), [sizes · (range(n) = i) for i in dullest])

-- ── The verdict ──

-- A parameter whose slope changes by less than this along the whole basis has no effect, whatever its units.
def _leastSensitivity ≔ 1e-50

-- Judges the end of a `newtonAscent`: whether it `isPeak`, or the climb `isStalled` at a kink, a wall, a saddle or a
-- jump. Gives the `best` point seen and the Newton `step` that is left; and for each parameter, whether the function
-- `levelsOff` in it, whether it `isFlat`, whether it `isInNoise`, and whether it `isMoving` yet. It walks along each
-- principal axis if they are few, and otherwise along those of slight curvature. Two values or more for each walk.
-- >>> let problem ≔ problemOf(x ↦ −sum(exp(x)), [0], [−∞], [∞], 1)
-- ... in judged(problem, newtonAscent(problem, [0])).levelsOff
-- [1]
def judged(problem, ascent) ≔
  let { top, sizes, quadratic, principal } ≔ ascent, { λ, axes } ≔ principal, height ≔ abs(top.value),

      -- What the derivatives say. Each axis is given the length that moves the parameters by about their sizes.
      hasNoCurvature ≔ λ ≤ principal.noise, isConcave ≔ quadratic.isSmooth ∧ minimum(λ) ≥ −_slight,
      step ≔ (principal.slope / select(hasNoCurvature, sqrt(_slight), λ)) @ axes, stride ≔ maximum(abs(step) / sizes),
      isPeak ≔ isConcave ∧ (stride ≤ _exactStep ∨ (stride ≤ _closeStep ∧ ascent.decrement ≤ _closeGain · height)),
      steepness ≔ sum(principal.slope²),
      isStalled ≔ ¬isPeak ∧ ¬ascent.isExhausted ∧ (¬isConcave ∨ steepness > _levelSlope · height),
      lengths ≔ safe([maximum(abs(axis) / sizes) for axis in axes]), curvatures ≔ λ / lengths²,
      isDoubted ≔ isSmall(problem) ∨ hasNoCurvature ∨ curvatures < _slight · (height + top.gained),

      -- What the values say. Noise is measured only where terms may cancel, as they do around the inverse of a
      -- parameter that has become tiny.
      mayCancel ≔ ¬isPeak ∨ any(isDoubted) ∨ any(0 < abs(top.at) < _closeStep · sizes),
      noise ≔ if mayCancel then _noise(problem, top) else 0, isNoisy ≔ quadratic.isSmooth ∧ noise > _rounding · height,
      others ≔ _otherDirections(problem, ascent, isStalled),
      walked ≔ _walks(problem, top, sizes, concatenate([isDoubted[i] / lengths[i] · axes[i] for i], others),
                      concatenate(curvatures, ∞ · rowOnes(others)), noise),
      isFalse ≔ if isNoisy then _falseCurvature(problem, ascent, noise) else zeroed(sizes),

      isSingular ≔ (abs(principal.vectors) > sqrt(_slight)) @ hasNoCurvature @ abs(quadratic.basis) > 0,
      -- A valley that bends away to infinity looks like a ridge, once a parameter has run far enough along it.
      hasRunAway ≔ isSingular ∧ ¬walked.isRidge ∧ abs(top.at) > safe(abs(problem.start)) / _closeStep,
      -- A parameter acts only by jumps if no derivative shows it, and yet the value changes along a walk.
      jumps ≔ isSingular ∧ ¬walked.isRidge ∧ top.slope = 0 ∧ quadratic.sensitivity = 0,
      hasLevelled ≔ any(walked.levelsOff) ∧ quadratic.isSmooth ∧ steepness ≤ _levelSlope · top.gained,
      -- A peak stands well above the noise, or is so sharp that the last digits matter.
      relief ≔ max(height + top.gained + (top.gained = 0), minimum(curvatures) / _aboveNoise),
      isPeak ≔ isPeak ∧ noise ≤ _slight · relief ∧ ¬any(isFalse),
      isDrowned ≔ any(isFalse) ∨ (¬isPeak ∧ isNoisy ∧ steepness < _clearOfNoise · noise),
      -- A parameter that has stayed near a start of 0 may be in units too large for any walk to show.
      mayBeVast ≔ problem.start = 0 ∧ abs(top.at) < 0.5 ∧ quadratic.sensitivity > _leastSensitivity,
      isRough ≔ ¬(abs(top.slope) < ∞) ∨ jumps, push ≔ select(isStalled, quadratic.slope @ quadratic.basis, step),
      isMoving ≔ select(any(isRough), isRough, _takesPart(push, sizes) ∨ stride = 0)
  in { isPeak, isStalled ≔ (isStalled ∨ any(jumps)) ∧ ¬hasLevelled ∧ ¬isDrowned, best ≔ walked.best, step,
       -- In noise, only a parameter that has outgrown its start is on its way to an asymptote.
       levelsOff ≔ (walked.levelsOff ∨ hasRunAway) ∧ (¬any(isFalse) ∨ (isFalse ∧ abs(top.at) = sizes)),
       isFlat ≔ (isSingular ∧ quadratic.isSmooth) ∨ walked.isDegenerate ∨ (walked.isRidge ∧ ¬mayBeVast),
       isInNoise ≔ select(any(isFalse), isFalse, isDrowned ∧ isMoving), isMoving }
