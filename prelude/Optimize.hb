-- The maximum of any function, and maximum likelihood with standard errors.
--
-- Both climb by Newton's method on exact derivatives, with L-BFGS if there are many parameters, and check the top by
-- its values. At a kink or a wall of −∞, an evolution strategy searches on.
open Prelude.LinearAlgebra
open Prelude.Workings.Domains
open Prelude.Workings.Maxima

def _oneNumber(objective: []) ≔ objective

-- The objective as a function of one vector.
def _problem(objective, start, data, lower, upper, directions) ≔
  let maximization(x) ≔
    let parameters ≔ unflatten(x, start)
    in _oneNumber(if given(data) then objective(parameters, data) else objective(parameters))
  in problemOf(maximization, withDerivative(flatten(start), _ ↦ 0), lower, upper, directions)

-- The derivatives of an answer are not those of the iterations that found it. The slope at a peak stays 0, and that
-- says how the peak moves; a parameter on its bound moves with the bound. Anywhere but at a peak, they are NaN.
def _movement(problem, found, isLow, isHigh) ≔
  let x ≔ found.at, slope ≔ ∂ problem.value(x) / ∂ x, isBound ≔ isLow ∨ isHigh,
      pushed ≔ select(isLow, differential(problem.lower), select(isHigh, differential(problem.upper), 0)),
      system ≔ select(outer(isBound, ones(x)), identity(count(x)), −∂ slope / ∂ x),
      known ≔ select(found.verdict.isPeak, 1, 0 / 0)
  in { at ≔ known · solve(system, select(isBound, pushed, differential(slope))),
       value ≔ known · (differential(problem.value(x)) + slope @ pushed), iterations ≔ 0, converged ≔ 0, verdict ≔ 0 }

-- Climbs objective(parameters, data) from `start` to a local maximum; without `data`, objective(parameters). `start` is
-- a tensor, or a record of them, in any units. Gives {at, value, iterations, converged}, with `at` like `start`. The
-- objective may give −∞ to mark a bound. `converged` is 1 only at a maximum: it is 0 beside NaN, and where the function
-- levels off or has no limit. An iteration costs a Hessian for up to 12 parameters, and otherwise mostly a gradient and
-- O(n); at a kink or a bound, 8n + 20 values and O(n³).
-- >>> maximize(p ↦ ln(p.rate) − 4 · p.rate, { rate ≔ 1 }).at.rate
-- 0.25
fn maximize(objective, start, data?) ↦
  require checkStart(start) in
  let n ≔ count(flatten(start)), limit ≔ zeros(n) + farthest,
      problem ≔ _problem(objective, start, data, −limit, limit, select(n ≤ mostAffordable, n, 15)),
      { at, value, iterations, converged } ≔
        withDerivative(localMaximum(problem), found ↦ _movement(problem, found, zeros(n), zeros(n)))
  in { at ≔ unflatten(at, start), value, iterations, converged, _counts ≔ "iterations", _flags ≔ "converged" }

-- ── Domains, to name in `within` ──

-- The domain of probabilities that sum to 1 along the last axis, such as weights, or the rows of a transition matrix.
-- `atMost` may hold some of them at 0. A row of k has k − 1 free parameters. O(n) at each evaluation.
-- >>> Simplex([0.25, 0.75], −∞, ∞, [0, 1]).start
-- [0.25, 0]
def Simplex(start, least, most, guide) ≔ simplexChart(start, least, most, guide)

-- The domain of numbers that never fall along the last axis, such as cut points. `atLeast` and `atMost` may bound
-- them too. O(n) at each evaluation.
-- >>> Ordered([1, 3], −∞, ∞, 0).start
-- [1, 2]
def Ordered(start, least, most, guide) ≔ orderedChart(start, least, most, guide)

-- The domain of covariance matrices, on the last two axes. The start is positive definite, but an estimate may be
-- singular. A k×k matrix has k(k + 1) / 2 free parameters. O(k³) at each evaluation.
-- >>> Covariance([[4]], −∞, ∞, [[1]]).start
-- [[2]]
def Covariance(start, least, most, guide) ≔ covarianceChart(start, least, most, guide)

-- The domain of correlation matrices, on the last two axes. The start is positive definite, but an estimate may be
-- singular. A k×k matrix has k(k − 1) / 2 free parameters. O(k³) at each evaluation.
-- >>> Correlation([[1]], −∞, ∞, [[1]]).start
-- [[0]]
def Correlation(start, least, most, guide) ≔ correlationChart(start, least, most, guide)

-- The domain of the coefficients φ, along the last axis, for which yₜ = φ₀·yₜ₋₁ + φ₁·yₜ₋₂ + … + εₜ is stationary.
-- O(k²) at each evaluation.
-- >>> Stationary([0.5], −∞, ∞, 0).start
-- [0.5]
def Stationary(start, least, most, guide) ≔ stationaryChart(start, least, most, guide)

-- ── Maximum likelihood ──

-- Says why a search has found no peak with standard errors.
def _refusal(best, start) ≔
  let { found, isPole } ≔ best, { isPeak, isByNaN, levelsOff, isFlat, isInNoise, isMoving } ≔ found.verdict,
      isFlat ≔ isFlat ∧ ¬best.isLow ∧ ¬best.isHigh, parameter ≔ unflatten(found.at, start),
      poles ≔ entryNames(isPole, parameter), endless ≔ entryNames(levelsOff, parameter),
      flat ≔ entryNames(isFlat, parameter), noisy ≔ entryNames(isInNoise, parameter),
      moving ≔ entryNames(isMoving, parameter) in
  require ¬any(isPole) else "the likelihood has no maximum: it grows without limit at the bound of {poles}" in
  require found.value < ∞
    else "the log-likelihood is +∞: an observation at the edge of its range has infinite density, or a term overflows"
  in
  require ¬(any(levelsOff ∧ isFlat) ∧ sum(isFlat) > 1)
    else "there is no clear maximum in {flat}: columns may be nearly collinear (centre them), or separate outcomes" in
  require ¬any(levelsOff)
    else "the likelihood has no maximum in {endless}: it rises for ever, as when an outcome is predicted perfectly" in
  require ¬any(isInNoise)
    else "rounding hides the likelihood's shape in {noisy}: large terms cancel there; rewrite them, or give a bound" in
  require ¬any(isFlat ∧ (isPeak ∨ (isMoving ∧ ¬found.converged ∧ ¬isByNaN)))
    else "the data do not determine {flat}: the likelihood has no curvature there" in
  require ¬isByNaN
    else "no maximum was found in {moving}: the likelihood rose until it overflowed or was NaN; is a bound missing?" in
  require found.converged else "no maximum was found in {moving}; there may be none, or another start may reach it" in
  require isPeak
    else "the maximum in {moving} is at a kink or beside −∞, so it has no errors; give atLeast and atMost, or maximize"
  in 1

-- The inverse of the observed information, over the parameters that are free; NaN for the others.
def _covariance(model, isFree: [n]) ≔
  let { sizes, curvature } ≔ model, bothFree ≔ outer(isFree, isFree), symmetric(a) ≔ (a + transpose(a)) / 2,
      information ≔ select(bothFree, symmetric(reshape(curvature, n, n)), identity(n))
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
  let box ≔ boxOf(start, atLeast, atMost), least ≔ box.lower, most ≔ box.upper,
      problem ≔ _problem(logLikelihood, start, data, least, most, count(least)),
      best ≔ withDerivative(boundedMaximum(problem), best ↦
        let found ≔ _movement(problem, best.found, best.isLow, best.isHigh)
        in { found, value ≔ found.value, isLow ≔ 0, isHigh ≔ 0, isLevel ≔ 0, isPole ≔ 0 }),
      { found, isLow, isHigh, value } ≔ best, isFree ≔ ¬isLow ∧ ¬isHigh,
      isRegular ≔ found.converged ∧ found.verdict.isPeak ∧ ¬any(best.isPole ∨ (found.verdict.isFlat ∧ isFree)) in
  require (if isRegular then 1 else _refusal(best, start)) in
  let at ≔ select(isFree, found.at, select(isLow, least, most)), covariance ≔ _covariance(found.model, isFree),
      { covariance, stdErr } ≔ withDerivative({ covariance, stdErr ≔ [sqrt(covariance[i, i]) for i] }, _ ↦ {}),
      margin ≔ sqrt(2) · erfcInverse(1 − level) · stdErr
  in { at ≔ unflatten(at, start), stdErr ≔ unflatten(stdErr, start), lower ≔ unflatten(at − margin, start),
       upper ≔ unflatten(at + margin, start), covariance, logLikelihood ≔ value,
       aic ≔ 2 · sum(least < most) − 2 · value, iterations ≔ found.iterations,
       _summary ≔ "at, stdErr, lower, upper; logLikelihood, aic", _counts ≔ "iterations" }
