-- The maximum of any function, and maximum likelihood with standard errors.
--
-- Workings.Climbing goes up on exact derivatives, and Workings.Summits judges where it stops. If it is held up, at a kink
-- or a wall of −∞, Workings.Evolution searches on. To them the parameters are one vector.
open Prelude.LinearAlgebra
open Prelude.Workings.Evolution
open Prelude.Workings.Summits

-- Up to this many parameters, `maximize` can afford the whole Hessian, and the search.
def _many ≔ 256

-- No parameter grows past this.
def _huge ≔ 1e300

-- ── Finding the maximum ──

-- Climbs, surveys, and begins again from any better point. A search is believed when it comes back, by another way, to
-- the best value known; but not beside NaN, which may be an overflow.
def _ascend(problem, isEven, from: [n], gained, round, iterations) ≔
  let summit ≔ climbToSummit(problem, from, gained, isEven), top ≔ summit.top, survey ≔ surveySummit(problem, summit),
      reach ≔ summit.sizes / 3^(round + 2),
      search ≔ if survey.isHeldUp ∧ n ≤ _many ∧ top.value < ∞
               then searchByEvolution(problem, survey.best.at, reach, iterations + summit.steps)
               else { best ≔ survey.best, isSettled ≔ 0, tolerance ≔ 0, isByNaN ≔ 0, turns ≔ 0 },
      { at, value } ≔ if search.best.value > survey.best.value then search.best else survey.best,
      isPeak ≔ survey.isPeak ∧ value = top.value,
      isConfirmed ≔ search.isSettled ∧ value − min(top.value, search.best.value) ≤ 1e3 · search.tolerance,
      iterations ≔ iterations + summit.steps + search.turns,
      hasPatience ≔ round < 10 ∧ iterations < 2000 · (n + 1) ∧ ¬summit.isSpent ∧ value < ∞ in
  if ¬isPeak ∧ ¬isConfirmed ∧ (value > top.value ∨ search.turns > 0) ∧ hasPatience
  then _ascend(problem, isEven, at, top.gained + value − top.value, round + 1, iterations)
  else
    -- A function with no maximum is climbed until the numbers run out.
    let levelsOff ≔ survey.levelsOff ∨ abs(at) ≥ _huge, isByNaN ≔ ¬isPeak ∧ (top.isByNaN ∨ search.isByNaN) in
    { at, value, iterations,
      converged ≔ (isPeak ∨ (isConfirmed ∧ ¬isByNaN)) ∧ ¬any(levelsOff) ∧ abs(value) < _huge,
      verdict ≔ { isPeak, isByNaN, levelsOff, isLoose ≔ survey.isLoose, isMoving ≔ survey.isMoving,
                  step ≔ survey.step, slope ≔ top.slope },
      curvature ≔ { sizes ≔ summit.sizes, bend ≔ summit.quadratic.bend } }

-- With few parameters, where one way up leads to no maximum, the other damping often does.
def _highest(problem) ≔
  let from ≔ min(max(problem.start, problem.lower), problem.upper), n ≔ count(from), none ≔ zeros(n),
      attempt(isEven, earlier) ≔
        let found ≔ _ascend(problem, isEven, from, 0, 0, earlier.iterations) in
        if isEven ∧ found.value < earlier.value − 1e-9 · abs(earlier.value)
        then { earlier with iterations ≔ found.iterations }
        else if found.converged ∨ isEven ∨ ¬(1 < n ≤ 12) then found
        else attempt(1, found),
      k ≔ min(n, count(range(problem.directions)))
  in attempt(0, { at ≔ none, value ≔ 0, iterations ≔ 0, converged ≔ 0, curvature ≔ { sizes ≔ none, bend ≔ zeros(k, k) },
                  verdict ≔ { isPeak ≔ 0, isByNaN ≔ 0, levelsOff ≔ none, isLoose ≔ none, isMoving ≔ none, step ≔ none,
                              slope ≔ none } })

-- The derivatives of an answer are not those of the iterations that found it. The slope at a peak stays 0, and that
-- says how the peak moves; a parameter on its bound moves with the bound. Anywhere but at a peak, they are NaN.
def _movement(problem, found) ≔
  let { f, lower, upper } ≔ problem, x ≔ found.at, slope ≔ ∂ f(x) / ∂ x, isBound ≔ x ≤ lower ∨ x ≥ upper,
      pushed ≔ select(x ≤ lower, differential(lower), select(x ≥ upper, differential(upper), 0)),
      system ≔ select(outer(isBound, ones(x)), identity(count(x)), −∂ slope / ∂ x),
      known ≔ select(found.verdict.isPeak, 1, 0 / 0)
  in { at ≔ known · solve(system, select(isBound, pushed, differential(slope))),
       value ≔ known · (differential(f(x)) + slope @ pushed), iterations ≔ 0, converged ≔ 0, verdict ≔ 0 }

def _oneNumber(objective: []) ≔ objective

def _maximum(objective, start, data, lower, upper, directions) ≔
  let maximization(x) ≔
    let parameters ≔ unflatten(x, start)
    in _oneNumber(if given(data) then objective(parameters, data) else objective(parameters)),
      problem ≔ { f ≔ maximization, start ≔ withDerivative(flatten(start), _ ↦ 0), lower, upper, directions }
  in withDerivative(_highest(problem), found ↦ _movement(problem, found))

def _checkStart(start) ≔
  let isBad ≔ ¬(abs(flatten(start)) < ∞), these ≔ entryNames(isBad, start) in
  require count(isBad) > 0 else "the start needs at least one parameter" in
  require ¬any(isBad) else "the start must be finite, but is NaN or ∞ in {these}" in 1

-- Climbs objective(parameters, data) from `start` to a local maximum; without `data`, objective(parameters). `start` is
-- a tensor, or a record of them, in any units. Gives {at, value, iterations, converged}, with `at` like `start`. The
-- objective may give −∞ to mark a bound. `converged` is 1 only at a maximum: it is 0 beside NaN, and where the function
-- levels off or has no limit. An iteration costs a Hessian for up to 12 parameters, and otherwise mostly a gradient and
-- O(n); at a kink or a bound, 8n + 20 values and O(n³).
-- >>> maximize(p ↦ ln(p.rate) − 4 · p.rate, { rate ≔ 1 }).at.rate
-- 0.25
fn maximize(objective, start, data?) ↦
  require _checkStart(start) in
  let n ≔ count(flatten(start)), limit ≔ zeros(n) + _huge,
      { at, value, iterations, converged } ≔ _maximum(objective, start, data, −limit, limit, select(n ≤ _many, n, 15))
  in { at ≔ unflatten(at, start), value, iterations, converged, _counts ≔ "iterations", _flags ≔ "converged" }

-- ── Maximum likelihood ──

-- A bound is moved in by this much, since √v and 0 · ln(1 − p) have no slope on the bound itself.
def _hair(bound) ≔ max(1.2e-16 · abs(bound), 1e-100)

def _checkBounds(start, least, most) ≔
  let isOutside ≔ ¬(least ≤ flatten(start) ≤ most), these ≔ entryNames(isOutside, start) in
  require ¬any(isOutside) else "the start must lie between atLeast and atMost, but does not in {these}" in 1

def _checkAnswer(found, start, isBound, clearance) ≔
  let { isPeak, isByNaN, levelsOff, isLoose, isMoving, slope } ≔ found.verdict,
      isPole ≔ clearance ≤ 1e-14 · found.curvature.sizes ∧ abs(slope) · clearance > 0.1,
      isLoose ≔ isLoose ∧ ¬isBound, parameter ≔ unflatten(found.at, start),
      poles ≔ entryNames(isPole, parameter), endless ≔ entryNames(levelsOff, parameter),
      loose ≔ entryNames(isLoose, parameter), moving ≔ entryNames(isMoving, parameter) in
  require ¬any(isPole) else "the likelihood has no maximum: it grows without limit at the bound of {poles}" in
  require ¬(any(levelsOff ∧ isLoose) ∧ sum(isLoose) > 1)
    else "there is no clear maximum in {loose}: columns may be nearly collinear (centre them), or separate outcomes" in
  require ¬any(levelsOff)
    else "the likelihood has no maximum in {endless}: it rises for ever, as when an outcome is predicted perfectly" in
  require ¬any(isLoose ∧ (isPeak ∨ (isMoving ∧ ¬found.converged ∧ ¬isByNaN)))
    else "the data do not determine {loose}: the likelihood has no curvature there" in
  require ¬isByNaN
    else "no maximum was found in {moving}: the likelihood rose until it overflowed or was NaN; is a bound missing?" in
  require found.converged else "no maximum was found in {moving}; there may be none, or another start may reach it" in
  require isPeak
    else "the maximum in {moving} is at a kink or beside −∞, so it has no errors; give atLeast and atMost, or maximize"
  in 1

-- The inverse of the observed information, over the parameters that are free; NaN for the others.
def _covariance(curvature, isFree: [n]) ≔
  let { sizes, bend } ≔ curvature, bothFree ≔ outer(isFree, isFree), symmetric(a) ≔ (a + transpose(a)) / 2,
      information ≔ select(bothFree, symmetric(reshape(bend, n, n)), identity(n))
  in select(bothFree, symmetric(inverse(information)) · outer(sizes, sizes), 0 / 0)

-- Fits logLikelihood(parameters, data), or logLikelihood(parameters), from `start`, a tensor or a record of them. Gives
-- {at, stdErr, lower, upper, covariance, logLikelihood, aic, iterations}. The first four are like `start`, with Wald's
-- band at `level`; `covariance` is the inverse of minus the exact Hessian, in the order of `flatten(start)`.
-- `atLeast` and `atMost` are like `start`, but may leave fields out, and one number bounds a whole field. An estimate
-- on its bound has NaN for its error, and is held fixed for the others'. If there is no maximum, or the data do not
-- determine it, the error names the parameters. It costs as `maximize`, and at least one Hessian and O(n³).
-- >>> maximumLikelihood(p ↦ 100 · ln(p.rate) − 50 · p.rate, { rate ≔ 1 }, atLeast ≔ { rate ≔ 0 }).stdErr.rate
-- 0.2
fn maximumLikelihood(logLikelihood, start, data?, atLeast?, atMost?, level: [] ≔ 0.95) ↦
  require 0 < level < 1 else "level is {level}, but must be between 0 and 1, such as 0.95" in
  let least ≔ flatten(filledIn(atLeast, start, −∞)), most ≔ flatten(filledIn(atMost, start, ∞)) in
  require _checkStart(start) in
  require _checkBounds(start, least, most) in
  let lowest ≔ select(−∞ < least < most, least + _hair(least), max(least, −_huge)),
      highest ≔ select(least < most < ∞, most − _hair(most), min(most, _huge)),
      found ≔ _maximum(logLikelihood, start, data, lowest, highest, count(least)),
      -- Where the slope vanishes at the bound itself, the climb stops just short of it.
      ahead ≔ found.at + 4 · found.verdict.step, isLow ≔ min(found.at, ahead) ≤ lowest,
      isBound ≔ isLow ∨ max(found.at, ahead) ≥ highest in
  require _checkAnswer(found, start, isBound, min(found.at − least, most − found.at)) in
  let at ≔ select(isBound, select(isLow, least, most), found.at), covariance ≔ _covariance(found.curvature, ¬isBound),
      { covariance, stdErr } ≔ withDerivative({ covariance, stdErr ≔ [sqrt(covariance[i, i]) for i] }, _ ↦ {}),
      margin ≔ sqrt(2) · erfcInverse(1 − level) · stdErr
  in { at ≔ unflatten(at, start), stdErr ≔ unflatten(stdErr, start), lower ≔ unflatten(at − margin, start),
       upper ≔ unflatten(at + margin, start), covariance, logLikelihood ≔ found.value,
       aic ≔ 2 · sum(least < most) − 2 · found.value, iterations ≔ found.iterations,
       _summary ≔ "at, stdErr, lower, upper; logLikelihood, aic", _counts ≔ "iterations" }
