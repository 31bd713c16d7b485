-- The maximum of any function, and maximum likelihood with standard errors.
--
-- The climb takes damped Newton steps on exact derivatives; with many parameters, L-BFGS does most of it. A survey of
-- the summit then tells a peak from a slope that levels off. Where the climb is held up, at a kink or a wall of −∞, an
-- evolution strategy takes over.
--
-- Inside, the parameters are one vector, and a problem is {f, start, lower, upper}. Each mention of f is compiled anew,
-- so there are only four: for the gradient, the Hessian, the survey and the search.
open Prelude.LinearAlgebra

-- Up to this many parameters, Newton's method needs no help.
def _few ≔ 12

-- How many of its steps L-BFGS remembers.
def _memory ≔ 12

-- Up to this many parameters, `maximize` can afford the whole Hessian, and the search.
def _many ≔ 256

-- The parameters stay below this, and a bound of 0 stands at that.
def _huge ≔ 1e300
def _tiny ≔ 1e-100

def _isFinite(x) ≔ all(abs(x) < ∞)

-- What a move of each parameter is measured against.
def _sizes(problem, at) ≔ max(abs(at), safe(abs(problem.start)))

def _within(problem, at) ≔ min(max(at, problem.lower), problem.upper)

def _isHeld(problem, here) ≔ (here.at ≤ problem.lower ∧ here.slope ≤ 0) ∨ (here.at ≥ problem.upper ∧ here.slope ≥ 0)

-- The value and the slope at a point, and what the climb would have gained in all by going there.
def _visit(problem, here, at) ≔
  let value ≔ problem.f(at)
  in { at, value, slope ≔ ∂ value / ∂ at, gained ≔ here.gained + select(here.value = −∞, 0, value − here.value) }

-- Where a climb begins, before anything is known there.
def _foot(at, gained) ≔ { at, value ≔ −∞, slope ≔ zeroed(at), gained }

def _hasRisen(from, to) ≔ to.value − from.value > 1e-14 · abs(to.value)

-- Near the top, rounding hides what a step gains. There it is enough that the slope along the step has mostly gone.
def _isBetter(here, next) ≔
  let step ≔ next.at − here.at, isFlatter ≔ abs(step @ next.slope) < step @ here.slope / 2,
      allowance ≔ select(isFlatter, 1e-9, 1e-14) · abs(here.value)
  in here.value = −∞ ∨ (next.value ≥ here.value − allowance ∧ _isFinite(next.slope))

def _isLostInRounding(problem, at, step) ≔ ¬any(abs(step) > 1e-15 · abs(at) + 1e-40 · _sizes(problem, at))

-- Whether a step is too small to matter, both to the value and to the parameters.
def _isNegligible(problem, here, step, gain) ≔
  (gain ≤ 1e-17 · abs(here.value) ∧ all(abs(step) ≤ 1e-8 · _sizes(problem, here.at)))
  ∨ (_isFinite(step) ∧ _isLostInRounding(problem, here.at, step))

-- ── L-BFGS ──
-- `past` holds the last steps s, newest first, the fall y of the slope over each, and a diagonal inverse Hessian D.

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
  let D ≔ past.D · (s @ y) / sum(past.D · y²), D ≔ 1 / (1 / D + y² / (s @ y) − (s / D)² / sum(s² / D)) in
  if s @ y > 0 ∧ all(0 < D < ∞)
  then { s ≔ concatenate([s], past.s[:_memory − 1]), y ≔ concatenate([y], past.y[:_memory − 1]),
         ρ ≔ concatenate([1 / (s @ y)], past.ρ[:_memory − 1]), D }
  else { past with D ≔ 4 · past.D, ρ ≔ zeros(_memory) }

-- Moves to `trial` if that is better than `from`, and then climbs on for up to `budget` evaluations. `D` is a first
-- diagonal, or 0 where none is known.
def _quasiNewton(problem, from, trial, D, budget) ≔
  let blank ≔ zeros(_memory, count(trial)),
      climb(here, trial, past, steps, turn, idle) ≔
        let next ≔ _visit(problem, here, trial), s ≔ trial − here.at in
        if ¬_isBetter(here, next) then
          if turn = 0 ∨ turn ≥ budget ∨ _isLostInRounding(problem, trial, s) then { here, past, steps }
          else let share ≔ s @ here.slope / (s @ (here.slope − next.slope))
               in climb(here, here.at + select(share > 0.1, min(share, 0.5), 0.1) · s, past, steps, turn + 1, idle)
        else if turn ≥ budget ∨ idle ≥ 20 then { here ≔ next, past, steps ≔ steps + 1 }
        else
          let isFree ≔ ¬_isHeld(problem, next), slope ≔ select(isFree, next.slope, 0), sizes ≔ _sizes(problem, trial),
              past ≔ if turn = 0 then { past with D ≔ select(0 < D < ∞, D, sizes² / safe(10 · maximum(abs(sizes · slope)))) }
                     else _remember(past, s, select(isFree, here.slope − next.slope, 0)),
              step ≔ select(isFree, _quasiNewtonStep(past, slope), 0) in
          if _isNegligible(problem, next, 10 · step, 100 · (step @ slope)) ∨ ¬_isFinite(step)
          then { here ≔ next, past, steps ≔ steps + 1 }
          else climb(next, _within(problem, trial + step / max(1, maximum(abs(step) / sizes) / 2)), past, steps + 1,
                     turn + 1, select(_hasRisen(here, next), 0, idle + 1))
  in climb(from, trial, { s ≔ blank, y ≔ blank, ρ ≔ zeros(_memory), D ≔ ones(trial) }, 0, 0, 0)

-- ── Newton's method ──
-- It works on u ↦ f(at + u @ basis), where each row of the basis moves the parameters by about their sizes.

-- With too many parameters for all the axes, the directions where a climb would be unfinished: its last steps, its
-- whole course, the slope, and one at random.
def _someDirections(problem, here, past, sizes) ≔
  let others ≔ [here.at − problem.start, sizes² · here.slope, sizes · (uniform(0, positions(sizes)) − 0.5)],
      relative(move) ≔ let r ≔ select(abs(move) < ∞, move / sizes, 0) in r / safe(maximum(abs(r)))
  in transpose(svd([relative(move) for move in concatenate(past.s, others)]).v)

-- The slope and minus the Hessian in u. `response` is how much each parameter's slope changes along the basis.
def _quadratic(problem, here, past) ≔
  let isFree ≔ ¬_isHeld(problem, here), sizes ≔ _sizes(problem, here.at), n ≔ count(sizes), k ≔ problem.directions,
      rows ≔ reshape(if k = n then identity(n) else _someDirections(problem, here, past, sizes), k, n),
      basis ≔ [row · sizes · isFree for row in rows], u ≔ zeros(k), x ≔ here.at + u @ basis,
      gradient ≔ select(isFree, ∂ problem.f(x) / ∂ x, 0), change ≔ ∂ gradient / ∂ u, bend ≔ −(basis @ change),
      slope ≔ basis @ select(isFree, here.slope, 0), isSmooth ≔ _isFinite(bend) ∧ _isFinite(slope)
  in { basis, slope ≔ select(abs(slope) < ∞, slope, 0), bend ≔ select(isSmooth, bend, 0), isSmooth,
       response ≔ sizes · (abs(change) @ ones(u)),
       D ≔ if k = n then sizes² / [abs(bend[i, i]) for i in range(n)] else past.D }

def _stiffness(quadratic) ≔ max([abs(quadratic.bend[i, i]) for i], abs(quadratic.slope))

-- The principal axes of the quadratic, as moves of the parameters, and its slope and curvature λ along each. They are
-- taken in units that make each stiffness 1, so that λ runs from about 1 down to 0, whatever the parameters' own units.
def _principal(quadratic, stiffness) ≔
  let units ≔ 1 / sqrt(safe(stiffness)), held ≔ diagonal([all(row = 0) for row in quadratic.basis]),
      bend ≔ held + max(−1e100, min(outer(units, ones(units)) · quadratic.bend · outer(ones(units), units), 1e100)),
      { values, vectors } ≔ eigenSymmetric(bend + transpose(bend)), turned ≔ [units · v for v in transpose(vectors)]
  in { vectors, axes ≔ turned @ quadratic.basis, slope ≔ turned @ quadratic.slope, λ ≔ values / 2,
       noise ≔ min(max(1e-12, 100 · maximum(abs(bend − transpose(bend)))), 1e-6) }

-- Newton's step, turned uphill where the function bends up. Along a level ridge, the slope is only rounding.
def _newtonStep(shape, value, damping) ≔
  let isLevel ≔ abs(shape.λ) ≤ shape.noise ∧ shape.slope² ≤ 1e-26 · abs(value)
  in select(isLevel, 0, shape.slope / (abs(shape.λ) + damping)) @ shape.axes

def _decrement(shape) ≔ sum(shape.slope² / max(abs(shape.λ), shape.noise))

-- Damps the step until it is short enough to trust, and gains. `steps` is 0 if none does.
def _advance(problem, here, shape, D, damping, boost) ≔
  let step ≔ boost · _newtonStep(shape, here.value, damping), n ≔ count(step),
      damper ≔ select(boost > 1, damping, 4 · damping) in
  if any(abs(step) > _sizes(problem, here.at)) ∧ damping < 1e100 then _advance(problem, here, shape, D, damper, 1)
  else
    let moved ≔ _quasiNewton(problem, here, _within(problem, here.at + step), D, select(n > _few, min(20 + 2 · n, 2000), 0))
    in if moved.steps > 0 ∨ _isLostInRounding(problem, here.at, step) ∨ damping > 1e100 then { moved, damping, boost }
       else _advance(problem, here, shape, D, damper, 1)

-- Climbs until nothing is left to gain. The damping is Marquardt's, in proportion to each direction's recent stiffness;
-- or, if `isEven`, the same for all. Steps that repeat themselves, as on the side of an exponential, are doubled.
def _climb(problem, from, isEven) ≔
  let n ≔ count(from.at), k ≔ problem.directions,
      climb(here, quadratic, shape, last, pace, steps) ≔
        let { moved, damping, boost } ≔ _advance(problem, here, shape, quadratic.D, pace.damping, pace.boost), next ≔ moved.here in
        require next.value > −∞ else "the objective is NaN or −∞ at the start; start where it has a value" in
        if moved.steps = 0 then { top ≔ here, quadratic, steps, isSpent ≔ 0 }
        else
          let quadratic ≔ _quadratic(problem, next, moved.past), now ≔ _stiffness(quadratic),
              stiffness ≔ select(isEven, maximum(now), min(max(now, last.stiffness / 2), 1e4 · now)),
              shape ≔ _principal(quadratic, stiffness), step ≔ _newtonStep(shape, next.value, 1e-16),
              gain ≔ _decrement(shape), steps ≔ steps + moved.steps, sizes ≔ _sizes(problem, next.at),
              idle ≔ if _hasRisen(here, next) then 0 else pace.idle + select(gain < 0.9 · last.gain, 1, 8),
              -- Beside a curved ridge, λ is as large as the distance from it. So a small λ asks for a closer approach.
              doubt ≔ max(1, 0.01 / max(minimum(abs(shape.λ)), shape.noise)),
              isRepeat ≔ damping < 1e-3 ∧ sum(((step − last.step) / sizes)²) < sum((step / sizes)²) / 100,
              isSpent ≔ steps > 3000 + 20 · n in
          if _isNegligible(problem, next, step, gain · doubt²) ∨ idle ≥ 32 ∨ isSpent ∨ next.value = ∞
          then { top ≔ next, quadratic, steps, isSpent }
          else climb(next, quadratic, shape, { stiffness, step, gain },
                     { damping ≔ max(damping / select(n > _few, 1000, 3), 1e-16), boost ≔ select(isRepeat, 2 · boost, 1), idle }, steps)
  in climb(from, { basis ≔ zeros(k, n), slope ≔ zeros(k), bend ≔ zeros(k, k), isSmooth ≔ 0, response ≔ zeros(n), D ≔ zeros(n) },
           { vectors ≔ zeros(k, k), axes ≔ zeros(k, n), slope ≔ zeros(k), λ ≔ zeros(k), noise ≔ 0 },
           { stiffness ≔ zeros(k), step ≔ zeros(n), gain ≔ ∞ },
           { damping ≔ select(n > _few, 1e-4, 3), boost ≔ 1, idle ≔ 0 }, 0)

-- ── The survey: is the summit a peak? ──

-- Walks from the top in growing strides, for as long as the value stays level. A rise may hide just before a fall, so
-- the last stride is then bisected. `level` is the furthest multiple of the direction at which the value was unchanged.
def _walk(problem, top, direction) ≔
  let margin ≔ 1e-12 · abs(top.value), sizes ≔ _sizes(problem, top.at),
      -- Not so far that the exponential of a parameter would overflow.
      reach ≔ select(sizes < 300, 400, 5 · sizes),
      walk(level, beyond, fell) ≔
        let t ≔ if beyond < ∞ then (level + beyond) / 2 else max(2 · level, 1 / 256), at ≔ top.at + t · direction in
        if any(abs(at) > reach) ∨ t > 1e12 ∨ (beyond < ∞ ∧ (level = 0 ∨ beyond < 1.004 · level))
        then { best ≔ top, level, fell }
        else
          let value ≔ if all(problem.lower ≤ at ≤ problem.upper) then problem.f(at) else −∞ in
          if value > top.value + margin then { best ≔ { at, value }, level, fell }
          else if value ≥ top.value − margin then walk(t, beyond, fell)
          else walk(level, t, fell ∨ value > −∞)
  in walk(0, ∞, 0)

-- The parameters that take a good part in a move.
def _takesPart(move, sizes) ≔ abs(move / sizes) > maximum(abs(move / sizes)) / 10

-- Walks both ways along each direction that is not 0, and stops at a rise. A level stretch with a fall at only one of
-- its ends is where the function levels off. With a fall at neither, it is a ridge.
def _explore(problem, top, directions) ≔
  let sizes ≔ _sizes(problem, top.at),
      explore(way, back, found) ≔
        if way ≥ 2 · rows(directions) ∨ found.best.value > top.value then found
        else
          let direction ≔ (−1)^way · directions[floor(way / 2)] in
          if all(direction = 0) then explore(way + 2, back, found)
          else
            let { best, level, fell } ≔ _walk(problem, top, direction),
                isLevel ≔ mod(way, 2) ∧ max(level, back.level) ≥ 1 / 64 ∧ _takesPart(direction, sizes)
            in explore(way + 1, { level, fell },
                       { best, levelsOff ≔ found.levelsOff ∨ (isLevel ∧ fell ≠ back.fell),
                         isLoose ≔ found.isLoose ∨ (isLevel ∧ ¬fell ∧ ¬back.fell) })
  in explore(0, { level ≔ 0, fell ≔ 0 }, { best ≔ top, levelsOff ≔ zeroed(sizes), isLoose ≔ zeroed(sizes) })

-- What the derivatives say of a summit, checked by walking wherever the curvature is too slight to be believed.
def _survey(problem, summit) ≔
  let { top, quadratic } ≔ summit, sizes ≔ _sizes(problem, top.at), height ≔ abs(top.value),
      shape ≔ _principal(quadratic, _stiffness(quadratic)), isFlat ≔ shape.λ ≤ shape.noise,
      step ≔ (shape.slope / select(isFlat, 1e-3, shape.λ)) @ shape.axes, stride ≔ maximum(abs(step) / sizes),
      lengths ≔ safe([maximum(abs(axis) / sizes) for axis in shape.axes]),
      isLoose ≔ (abs(shape.vectors) > 1e-3) @ isFlat @ abs(quadratic.basis) > 0,
      -- A valley that bends away to infinity looks like a ridge, once a parameter has run far enough along it.
      hasRunAway ≔ isLoose ∧ abs(top.at) > 1e4 · safe(abs(problem.start)),
      isSaddle ≔ minimum(shape.λ) < −1e-6, gained ≔ top.gained,
      isPeak ≔ quadratic.isSmooth ∧ ¬isSaddle ∧ (stride ≤ 1e-10 ∨ (stride ≤ 1e-4 ∧ _decrement(shape) ≤ 1e-9 · height)),
      isHeldUp ≔ ¬isPeak ∧ ¬summit.isSpent ∧ (¬quadratic.isSmooth ∨ isSaddle ∨ sum(shape.slope²) > 1e-14 · height),
      isSlight ≔ isFlat ∨ shape.λ / lengths² < 1e-6 · (height + gained),
      course ≔ (gained > 1e-6 · height) · (top.at − problem.start),
      -- Where the basis is partial, the parameters that answer to it least may be on a plateau of their own.
      dullest ≔ argsort(select(top.at = problem.start, ∞, quadratic.response))[:4 · (problem.directions < count(sizes))],
      others ≔ concatenate([course], [sizes · (positions(sizes) = i) for i in dullest]),
      directions ≔ concatenate([isSlight[i] / lengths[i] · shape.axes[i] for i], isHeldUp · quadratic.basis),
      found ≔ _explore(problem, { at ≔ top.at, value ≔ top.value }, concatenate(directions, others))
  in { best ≔ found.best, step, isPeak, levelsOff ≔ found.levelsOff ∨ (hasRunAway ∧ ¬found.isLoose),
       isLoose ≔ isLoose ∨ found.isLoose,
       isHeldUp ≔ isHeldUp ∧ ¬(any(found.levelsOff) ∧ sum(shape.slope²) < 1e-14 · gained) }

-- ── The search: a natural evolution strategy ──
-- Each generation is a normal sample. Its centre and its spread move towards the points that rank best.

-- Until a point has a value, steps either way along each axis: they find the way out of a corner, which draws seldom do.
def _sample(seed, many, n, isCornered) ≔
  let k ≔ range(many), u ≔ reshape(uniform(seed, range(many · n)), many, n) in
  if isCornered then [(mod(k[i], n) = j) · (−0.7)^floor(k[i] / n) for i, j in range(n)] else sqrt(2) · erfcInverse(2 · u)

-- It has settled when a generation's values agree, beside their size or beside how much they first differed.
def _search(problem, from, reach, seed) ≔
  let n ≔ count(from), many ≔ 20 + 8 · n, rate ≔ min(0.25, many / 4 / (n + 2)²),
      search(best, centre, spread, firstGap, sinceNaN, turn) ≔
        let draws ≔ _sample(seed + turn, many, n, best.value = −∞),
            points ≔ [_within(problem, centre + move) for move in draws @ spread],
            evaluate(i, values) ≔ if i ≥ many then values else evaluate(i + 1, put(values, i, problem.f(points[i]))),
            values ≔ evaluate(0, zeros(many)), sinceNaN ≔ select(any(isMissing(values)), 0, sinceNaN + 1),
            values ≔ select(isMissing(values), −∞, values), order ≔ argsort(−values), top ≔ values[order[0]],
            best ≔ if top > best.value then { at ≔ points[order[0]], value ≔ top } else best,
            allowed ≔ sum(values > −∞), gap ≔ top − minimum(select(values > −∞, values, top)),
            firstGap ≔ select(firstGap = 0 ∧ allowed > 0, top − values[order[floor(allowed / 2)]], firstGap),
            tolerance ≔ 1e-12 · abs(best.value) + 1e-12 · min(firstGap, 1), isSettled ≔ allowed > n ∧ gap ≤ tolerance in
        if isSettled ∨ turn ≥ 500 · (n + 1) ∨ top = ∞
        then { best, isSettled, tolerance, isByNaN ≔ sinceNaN < 8, turns ≔ turn + 1 }
        else if allowed = 0 then search(best, centre, spread / 2, firstGap, sinceNaN, turn + 1)
        else
          let merit ≔ max(ln((many / 2 + 1) / (1 + range(many))), 0) · (values[order] > −∞), merit ≔ merit / sum(merit),
              ranked ≔ draws[order], widen ≔ rate · einsum("p,pi,pj->ij", merit − 1 / many, ranked, ranked),
              once ≔ widen @ spread
          in search(best, centre + merit @ ranked @ spread, spread + once + widen @ once / 2, firstGap, sinceNaN, turn + 1)
  in search({ at ≔ from, value ≔ −∞ }, from, diagonal(reach), 0, ∞, 0)

-- ── The three together ──

-- Climbs, surveys, and begins again from any better point. A search is believed when it comes back, by another way, to
-- the best value known, unless it ends beside NaN, which may be an overflow.
def _ascend(problem, foot, isEven, round, iterations) ≔
  let summit ≔ _climb(problem, foot, isEven), top ≔ summit.top, survey ≔ _survey(problem, summit),
      reach ≔ safe(max(abs(top.at), abs(top.at − problem.start))) / 3^(round + 2),
      search ≔ if survey.isHeldUp ∧ problem.directions = count(reach) ∧ top.value < ∞
               then _search(problem, survey.best.at, reach, iterations + summit.steps)
               else { best ≔ survey.best, isSettled ≔ 0, tolerance ≔ 0, isByNaN ≔ 0, turns ≔ 0 },
      { at, value } ≔ if search.best.value > survey.best.value then search.best else survey.best,
      isConfirmed ≔ search.isSettled ∧ max(value − top.value, top.value − search.best.value) ≤ 1e3 · search.tolerance,
      isPeak ≔ survey.isPeak ∧ value = top.value, iterations ≔ iterations + summit.steps + search.turns in
  if ¬isConfirmed ∧ (value > top.value ∨ search.turns > 0) ∧ value < ∞ ∧ round < 10 ∧ iterations < 2000 · (count(at) + 1) ∧ ¬summit.isSpent
  then _ascend(problem, _foot(at, top.gained + value − top.value), isEven, round + 1, iterations)
  else
    -- A function with no maximum is climbed until the numbers run out.
    let levelsOff ≔ survey.levelsOff ∨ abs(at) ≥ _huge in
    { at, value, iterations, isPeak, levelsOff, isByNaN ≔ search.isByNaN, isLoose ≔ survey.isLoose, step ≔ survey.step,
      slope ≔ top.slope, bend ≔ summit.quadratic.bend,
      converged ≔ (isPeak ∨ (isConfirmed ∧ ¬search.isByNaN)) ∧ ¬any(levelsOff) ∧ abs(value) < _huge }

-- Where one way up leads to no maximum, the other damping often does.
def _highest(problem, isEven, earlier) ≔
  let found ≔ _ascend(problem, _foot(_within(problem, problem.start), 0), isEven, 0, earlier.iterations) in
  if isEven ∧ found.value < earlier.value − 1e-9 · abs(earlier.value) then { earlier with iterations ≔ found.iterations }
  else if found.converged ∨ isEven ∨ ¬(1 < count(problem.start) ≤ _few) then found
  else _highest(problem, 1, found)

def _oneNumber(objective: []) ≔ objective

def _checkStart(start) ≔
  let isBad ≔ ¬(abs(flatten(start)) < ∞), these ≔ entryNames(isBad, start) in
  require count(isBad) > 0 else "the start needs at least one parameter" in
  require ¬any(isBad) else "the start must be finite, but is NaN or ∞ in {these}" in 1

-- The derivatives of an answer are not those of the iterations that found it. The slope at a peak stays 0, and that
-- says how the peak moves; a parameter on its bound moves with the bound. Anywhere but at a peak, they are NaN.
def _maximum(objective, start, data, lower, upper, directions) ≔
  let f(x) ≔ let at ≔ unflatten(x, start) in _oneNumber(if given(data) then objective(at, data) else objective(at)),
      fixed(x) ≔ withDerivative(x, _ ↦ 0),
      problem ≔ { f, start ≔ fixed(flatten(start)), lower, upper, directions },
      o ≔ zeroed(lower),
      nothing ≔ { at ≔ o, value ≔ 0, iterations ≔ 0, isPeak ≔ 0, levelsOff ≔ o, isByNaN ≔ 0, isLoose ≔ o, step ≔ o,
                  slope ≔ o, bend ≔ zeros(directions, directions), converged ≔ 0 }
  in withDerivative(_highest(problem, 0, nothing), found ↦
    let x ≔ found.at, slope ≔ ∂ f(x) / ∂ x, isBound ≔ x ≤ lower ∨ x ≥ upper, known ≔ select(found.isPeak, 1, 0 / 0),
        pushed ≔ select(x ≤ lower, differential(lower), select(x ≥ upper, differential(upper), 0)),
        system ≔ select(outer(isBound, ones(x)), identity(count(x)), −∂ slope / ∂ x)
    in { at ≔ known · solve(system, select(isBound, pushed, differential(slope))),
         value ≔ known · (differential(f(x)) + slope @ pushed),
         iterations ≔ 0, isPeak ≔ 0, levelsOff ≔ 0, isByNaN ≔ 0, isLoose ≔ 0, step ≔ 0, converged ≔ 0 })

-- Climbs objective(parameters, data) from `start` to a local maximum; without `data`, objective(parameters). `start` is
-- a tensor, or a record of them, in any units. The result is {at, value, iterations, converged}, with `at` like `start`.
-- The objective may give −∞ to mark a bound. `converged` is 1 only at a maximum: it is 0 beside NaN, and where the
-- function levels off or has no limit. An iteration costs a Hessian for up to 12 parameters, and otherwise mostly a
-- gradient and O(n); at a kink or a bound, 8n + 20 values and O(n³).
-- >>> maximize(p ↦ ln(p.rate) − 4 · p.rate, { rate ≔ 1 }).at.rate
-- 0.25
fn maximize(objective, start, data?) ↦
  require _checkStart(start) in
  let limit ≔ _huge · ones(flatten(start)), n ≔ count(limit),
      { at, value, iterations, converged } ≔
        _maximum(objective, start, data, −limit, limit, select(n ≤ _many, n, _memory + 3))
  in { at ≔ unflatten(at, start), value, iterations, converged, _counts ≔ "iterations", _flags ≔ "converged" }

def _checkBounds(start, lower, upper) ≔
  let isOutside ≔ ¬(lower ≤ flatten(start) ≤ upper), these ≔ entryNames(isOutside, start) in
  require ¬any(isOutside) else "the start must lie between atLeast and atMost, but does not in {these}" in 1

def _checkAnswer(found, start, isBound) ≔
  let refuse(holds, mask) ≔ { isFine ≔ ¬(holds ∧ any(mask)), these ≔ entryNames(mask, start) },
      sizes ≔ _sizes({ start ≔ flatten(start) }, found.at), isRough ≔ ¬(abs(found.slope) < ∞),
      moving ≔ select(any(isRough), isRough, _takesPart(found.step, sizes) ∨ (all(found.step = 0) ∧ ¬isBound)),
      singular ≔ refuse(1, isBound ∧ abs(found.at) = _tiny ∧ abs(found.slope) · _tiny > 1e-9 · (1 + abs(found.value))),
      endless ≔ refuse(1, found.levelsOff), loose ≔ refuse(found.isPeak, found.isLoose ∧ ¬isBound),
      stuck ≔ entryNames(moving, start) in
  require singular.isFine else "the likelihood has no maximum: it grows without limit as {singular.these} goes to 0" in
  require endless.isFine
    else "the likelihood has no maximum in {endless.these}: it levels off, or rises for ever. Is an outcome predicted perfectly, or does a parameter need a bound?" in
  require loose.isFine else "the data do not determine {loose.these}: other values fit as well" in
  require ¬found.isByNaN
    else "the search for {stuck} ended beside a log-likelihood of NaN; mend an overflow, or give bounds by atLeast and atMost" in
  require found.isPeak ∨ ¬found.converged
    else "the maximum in {stuck} lies at a kink, or beside −∞, so it has no standard errors; give bounds by atLeast and atMost, or use maximize" in
  require found.converged else "no maximum was found in {stuck}; the likelihood may have none, or need another start" in 1

-- Fits logLikelihood(parameters, data), or logLikelihood(parameters), from `start`, a tensor or a record of them. The
-- result is {at, stdErr, lower, upper, covariance, logLikelihood, aic, iterations}. The first four are like `start`, with
-- Wald's band at `level`, and `covariance` is the inverse of minus the exact Hessian, in the order of `flatten(start)`.
-- `atLeast` and `atMost` are like `start`, but may leave fields out, and one number bounds a whole field. An estimate on
-- its bound has NaN for its error, and is held fixed for the others'. It is an error, which names the parameters, if
-- there is no maximum or the data do not determine it. Costs as `maximize`, and at least one Hessian.
-- >>> maximumLikelihood(p ↦ 100 · ln(p.rate) − 50 · p.rate, { rate ≔ 1 }, atLeast ≔ { rate ≔ 0 }).stdErr.rate
-- 0.2
fn maximumLikelihood(logLikelihood, start, data?, atLeast?, atMost?, level: [] ≔ 0.95) ↦
  require 0 < level < 1 else "level is {level}, but must be between 0 and 1, such as 0.95" in
  let least ≔ flatten(filledIn(atLeast, start, −∞)), most ≔ flatten(filledIn(atMost, start, ∞)), n ≔ count(least) in
  require _checkStart(start) in
  require _checkBounds(start, least, most) in
  -- A bound of 0 is moved in by a hair, since √v and v ln v have no slope at 0 itself.
  let lower ≔ select(0 = least < most, _tiny, max(least, −_huge)), upper ≔ select(least < most = 0, −_tiny, min(most, _huge)),
      found ≔ _maximum(logLikelihood, start, data, lower, upper, n),
      ahead ≔ found.at + 4 · found.step, isLow ≔ min(found.at, ahead) ≤ lower, isBound ≔ isLow ∨ max(found.at, ahead) ≥ upper,
      isBound ≔ isBound ∧ (found.isPeak ∨ found.at ≤ lower ∨ found.at ≥ upper) in
  require _checkAnswer(found, start, isBound) in
  let at ≔ select(isBound, select(isLow, least, most), found.at), isFree ≔ outer(¬isBound, ¬isBound),
      sizes ≔ _sizes({ start ≔ flatten(start) }, found.at),
      relative ≔ inverse(select(isFree, found.bend + transpose(found.bend), identity(n)) / 2),
      covariance ≔ select(isFree, (relative + transpose(relative)) / 2 · outer(sizes, sizes), 0 / 0),
      stdErr ≔ [select(isBound[i], 0 / 0, sizes[i] · sqrt(relative[i, i])) for i], margin ≔ sqrt(2) · erfcInverse(1 − level) · stdErr
  in { at ≔ unflatten(at, start), stdErr ≔ unflatten(stdErr, start), lower ≔ unflatten(at − margin, start),
       upper ≔ unflatten(at + margin, start), covariance, logLikelihood ≔ found.value,
       aic ≔ 2 · sum(least < most) − 2 · found.value, iterations ≔ found.iterations,
       _summary ≔ "at, stdErr, lower, upper; logLikelihood, aic", _counts ≔ "iterations" }
