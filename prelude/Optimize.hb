-- The maximum of any function, and maximum likelihood with standard errors.
--
-- Both climb by Newton's method on exact derivatives, with L-BFGS if there are many parameters, and check the top by
-- its values. At a kink or a wall of −∞, an evolution strategy searches on.
open Prelude.LinearAlgebra
open Prelude.Workings.Draws
open Prelude.Workings.Estimates
open Prelude.Workings.Profiles

-- Its stated shape refuses an objective that gives more than one number.
def _oneNumber(objective: []) ≔ objective

-- The objective at the vector x. The parameters are made inside the call, so that messages use its own name for them.
def _applied(objective, parameters, x, data?) ≔
  if given(data) then objective(parameters(x), data) else objective(parameters(x))

-- The answer does not depend on the start, so no derivative goes through that.
def _problem(f, start, lower, upper, directions) ≔ problemOf(f, withDerivative(start, _ ↦ 0), lower, upper, directions)

-- A search backs away from a failed check, so it can fail only at its start. `why` is a `whyNotFinite`, which stops the
-- call if it finds the cause. `nothing` gives the result its form, and is never returned.
def _failedStart(why, nothing) ≔
  require ¬why else "the objective is NaN or −∞ at the start; start where it has a value" in nothing

-- The differential of a maximum, by the implicit function theorem: the slope there stays 0, and that says how the peak
-- moves. A parameter on its bound moves with the bound. Anywhere but at a peak, it is NaN.
def _movement(f, problem, found, isLow, isHigh) ≔
  let x ≔ found.at, slope ≔ ∂ f(x) / ∂ x, isBound ≔ isLow ∨ isHigh,
      pushed ≔ select(isLow, differential(problem.lower), select(isHigh, differential(problem.upper), 0)),
      system ≔ select(outer(isBound, ones(x)), identity(count(x)), −∂ slope / ∂ x),
      known ≔ select(found.verdict.isPeak, 1, 0 / 0)
  in { at ≔ known · solve(system, select(isBound, pushed, differential(slope))),
       value ≔ known · (differential(f(x)) + slope @ pushed), iterations ≔ 0, converged ≔ 0, verdict ≔ 0,
       observed ≔ 0 }

-- With more parameters than are affordable, the Hessian is taken in only this many directions.
def _fewDirections ≔ 15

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
      f(x) ≔ _oneNumber(_applied(objective, x ↦ unflatten(x, start), x, data)),
      problem ≔ _problem(f, flatten(start), −limit, limit, select(n ≤ mostAffordable, n, _fewDirections)),
      failure() ≔ _failedStart(whyNotFinite("the objective at the start", f(problem.start)), nothingFound(problem)),
      { at, value, iterations, converged } ≔
        withDerivative(orElse(localMaximum(problem), failure()),
                       found ↦ _movement(f, problem, found, zeros(n), zeros(n)))
  in { at ≔ unflatten(at, start), value, iterations, converged, _counts ≔ "iterations", _flags ≔ "converged" }

-- ── Domains, to name in `within` ──
-- A fit calls these itself. Each gives a chart, which maps a box onto the domain, as Workings/Domains.hb describes.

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

-- A parameter has run away if it has grown to this many times its start.
def _farOut ≔ 1e6

-- Says why a search has found no peak with standard errors.
def _refusal(best, f, box, start) ≔
  let { found, isPole } ≔ best, { isPeak, isByNaN, levelsOff, isFlat, isInNoise, isMoving } ≔ found.verdict,
      isFlat ≔ isFlat ∧ best.isFree, parameter ≔ unflatten(box.entries(found.at), start),
      -- Far enough out on its way to an asymptote, a parameter has no effect either way.
      levelsOff ≔ levelsOff ∨ (isFlat ∧ sum(isFlat) = 1 ∧ abs(found.at) > _farOut · safe(abs(box.start))),
      named(mask) ≔ entryNames(box.entries(mask), parameter), poles ≔ named(isPole), endless ≔ named(levelsOff),
      flat ≔ named(isFlat), noisy ≔ named(isInNoise), moving ≔ named(isMoving), x ≔ box.start in
  require (if found.value < ∞ ∨ any(isPole) then 1
           else whyNotFinite("the log-likelihood is +∞, as when an observation is at the edge of its range: it", f(found.at)))
  in
  require (if all(abs(found.verdict.slope) < ∞) ∨ ¬all(box.lower < x < box.upper) then 1
           else whyNotFinite("the log-likelihood's slope at the start", ∂ f(x) / ∂ x)) in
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
    else "no maximum was found in {moving}: the likelihood rose until it was NaN or failed a check; is a bound missing?" in
  require found.converged else "no maximum was found in {moving}; there may be none, or another start may reach it" in
  require isPeak
    else "the maximum in {moving} is at a kink or beside −∞, so it has no errors; give atLeast and atMost, or maximize"
  in 1

-- The peak in a box of f, the sum of the terms. `information` is minus its Hessian, in units of the coordinates' `sizes`.
-- `isFree` marks the coordinates that get standard errors, and `reach` is how far each moves before f changes by about 1.
def _peak(terms, box, within?) ≔
  let f(x) ≔ sum(terms(x)), n ≔ count(box.start), problem ≔ _problem(terms, box.start, box.lower, box.upper, n),
      failure() ≔ _failedStart(whyNotFinite("the log-likelihood at the start", f(box.start)), nothingWithinBounds(problem)),
      best ≔ withDerivative(orElse(boundedMaximum(problem), failure()), best ↦
        let found ≔ _movement(f, problem, best.found, best.isLow, best.isHigh)
        in { found, value ≔ found.value, isLow ≔ 0, isHigh ≔ 0, isLevel ≔ 0, isPole ≔ 0 }),
      { found, isPole, value } ≔ best, { sizes, curvature } ≔ found.model,
      information ≔ reshape(curvature, n, n), precision ≔ einsum("ii->i", information) / sizes²,
      { at, isIdle } ≔ if given(within) then idleAt(box, onBounds(box, best), precision)
                       else { at ≔ onBounds(box, best), isIdle ≔ 0 },
      isFree ≔ ¬best.isLow ∧ ¬best.isHigh ∧ ¬isIdle
  in { at, value, found, isFree, isPole, sizes, information,
       reach ≔ min(sizes, 1 / (abs(found.verdict.slope) + sqrt(abs(precision)))),
       isRegular ≔ found.converged ∧ found.verdict.isPeak ∧ ¬any(isPole ∨ (found.verdict.isFlat ∧ isFree)) }

-- Fits logLikelihood(parameters, data), or logLikelihood(parameters), from `start`, a tensor or a record of them. It
-- may give one number, or a term for each row, which are summed. Gives {at, stdErr, lower, upper, covariance,
-- logLikelihood, aic, iterations, robust, level, observed}. The first four are like `start`, with Wald's band at `level`;
-- `covariance` is the inverse of minus the exact Hessian, in the order of `flatten(start)`.
-- `atLeast` and `atMost` are like `start`, but may leave fields out, and one number bounds a whole field. `within`
-- names domains in the same way, such as { weights ≔ Simplex }. An estimate on its bound has NaN for its error, and is
-- held fixed for the others'. `robust ≔ 1` gives the sandwich of the terms, and `cluster` labels those that may be
-- correlated; a parameter that one cluster has to itself has ∞ for its error, and too few clusters are refused.
-- `profile ≔ 1` takes the band from the profile likelihood, at about ten more fits for each parameter.
-- If there is no maximum, or the data do not determine it, the error names the parameters. It costs as `maximize`, and
-- at least one Hessian and O(n³).
-- >>> maximumLikelihood(p ↦ 100 · ln(p.rate) − 50 · p.rate, { rate ≔ 1 }, atLeast ≔ { rate ≔ 0 }).stdErr.rate
-- 0.2
-- >>> maximumLikelihood(p ↦ [1, 3] · ln(p), [0.5, 0.5], within ≔ Simplex).at
-- [0.25, 0.75]
fn maximumLikelihood(logLikelihood, start, data?, atLeast?, atMost?, level: [] ≔ 0.95, within?, robust?: [],
                     cluster?: labels, profile: [] ≔ 0) ↦
  require 0 < level < 1 else "level is {level}, but must be between 0 and 1, such as 0.95" in
  require profile = 0 ∨ profile = 1 else "profile is 0 or 1, but is {profile}" in
  let robust ≔ needsRobustErrors(cluster ≔ cluster, robust ≔ robust) in
  require ¬(robust ∧ profile) else "a profile trusts the model, so it cannot go with robust errors or clusters" in
  let terms(box) ≔ x ↦ _applied(logLikelihood, box.parameters, x, data), total(box) ≔ x ↦ sum(terms(box)(x)),
      { box, best } ≔ overDomains(box ↦ _peak(terms(box), box, within), start, atLeast, atMost, within) in
  require (if best.isRegular then 1 else _refusal(best, total(box), box, start)) in
  let { found, sizes, value } ≔ best, covariance ≔ covarianceOfFree(best.information, best.isFree) · outer(sizes, sizes),
      natural(matrix) ≔ if given(within) then naturalCovariance(box, best.at, matrix) else matrix,
      covariance ≔ if ¬robust then natural(covariance)
                   else let parts ≔ sandwich(terms(box), found.at, covariance, cluster)
                        in withoutUnseen(natural(parts.covariance), natural(parts.unseen), natural(covariance), start),
      { covariance } ≔ withDerivative({ covariance }, _ ↦ {}),
      { at, stdErr, lower, upper } ≔ waldBand(box.parameters(best.at), einsum("ii->i", covariance), level),
      { lower, upper } ≔
        if ¬profile then { lower, upper }
        else
          let band ≔ withDerivative(profileBand(total(box), box, best, flatten(stdErr), criticalValue(level)), _ ↦ {})
          in { lower ≔ unflatten(band.lower, start), upper ≔ unflatten(band.upper, start) }
  in { at, stdErr, lower, upper, covariance, logLikelihood ≔ value, aic ≔ 2 · sum(box.lower < box.upper) − 2 · value,
       iterations ≔ found.iterations, robust, level, observed ≔ found.observed,
       _summary ≔ "at, stdErr, lower, upper; logLikelihood, aic", _counts ≔ "iterations", _flags ≔ "robust" }

-- ── After a fit ──

-- The estimate of g(parameters), a tensor or a record, from a fit that has `at` and `covariance`. Gives {at, stdErr,
-- lower, upper}, each like it, by the delta method, at the fit's `level` unless another is given. Parameters on a bound
-- are held fixed, and what depends on those alone has NaN for its error. It costs the Jacobian of g. For a `posterior`
-- it gives the draws of g and their summaries, {mean, stdDev, lower, upper, ess, rHat, draws, tailEss, isDivergent,
-- level}, at the cost of one g for each draw.
-- >>> derived(maximumLikelihood(a ↦ 100 · a − 50 · exp(a), 0), a ↦ exp(a)).stdErr
-- 0.2
fn derived(fit, g, level: [] ≔ if given(fit.level) then fit.level else 0.95) ↦
  if given(fit.draws) then derivedDraws(fit, g, level)
  else
    require given(fit.covariance) ∧ (given(fit.at) ∨ given(fit.coef))
      else "derived needs a fit that has `covariance`, and `at` or `coef`; a CSV file does not keep those" in
    require rank(fit.covariance) = 2 else "these are several fits; write [derived(fit, g) for fit in fits]" in
    deltaMethod(if given(fit.coef) then fit.coef else fit.at, fit.covariance, g, level)

-- A larger model's log-likelihood may fall short of a smaller one's by this much, since each is only found so closely.
def _shortfall ≔ 1e-3

-- A gain below this is that of an estimate on its bound.
def _noGain ≔ 1e-5

-- Whether two fits have the same `feature`, which is NaN for a fit that does not tell.
def _agree(feature, a, b) ≔ ¬(abs(feature(a) − feature(b)) > _shortfall)

def _effects(fit) ≔ if given(fit.effects.at) then count(flatten(fit.effects.at)) else 0

-- Tests a model against a larger one that contains it, from two fits to the same data that have `logLikelihood` and
-- `aic`. Gives {statistic, df, pValue}, by the χ² distribution. `onBound` says that the smaller model puts a parameter
-- of the larger on its bound, as it does a variance if it has fewer random effects. The p-value is then the mean of
-- those for df and df − 1 (Self and Liang), which is an upper limit if there are several such parameters. O(1).
-- >>> likelihoodRatio({ logLikelihood ≔ −10, aic ≔ 22 }, { logLikelihood ≔ −7, aic ≔ 20 }).pValue
-- 0.049787
fn likelihoodRatio(smaller, larger, onBound: [] ≔ _effects(smaller) < _effects(larger)) ↦
  let free(fit) ≔ round(fit.aic / 2 + fit.logLikelihood), few ≔ free(smaller), many ≔ free(larger),
      gain ≔ larger.logLikelihood − smaller.logLikelihood, isRobust(fit) ≔ if given(fit.robust) then fit.robust else 0 in
  require _agree(fit ↦ if given(fit.subjects) then fit.subjects else 0 / 0, smaller, larger)
    else "the fits have different numbers of subjects, but must be to the same data" in
  require _agree(fit ↦ if given(fit.events) then fit.events else 0 / 0, smaller, larger)
    else "the fits have different numbers of events, but must be to the same data" in
  require _agree(fit ↦ if given(fit.observed) then fit.observed else 0 / 0, smaller, larger)
    else "the fits have different numbers of observations, as their `observed` shows, but must be to the same data" in
  require _agree(fit ↦ if given(fit.family) then fit.family else if given(fit.baseline) then −1 else 0 / 0, smaller, larger)
    else "the fits are of different families, so neither contains the other" in
  require _agree(fit ↦ if given(fit.baseline) then fit.nullLogLikelihood else 0 / 0, smaller, larger)
    else "the fits differ in their times, strata, weights or rule for ties, so their partial likelihoods do not compare" in
  require few < many
    else "the larger model must come second and have more parameters, but the first has {few} and the second {many}" in
  require gain ≥ −_shortfall
    else "the larger model fits worse, so it does not contain the smaller, has other data, or is at a lesser maximum" in
  require ¬isRobust(smaller) ∧ ¬isRobust(larger)
    else warn "this test takes the model to be true and the rows independent, which the robust errors do not" in
  let test ≔ chiSquareTest(2 · max(gain, 0), many − few),
      fewer ≔ if test.df > 1 then chiSquareTail(test.statistic, test.df − 1) else gain < _noGain
  in { test with pValue ≔ select(onBound, (test.pValue + fewer) / 2, test.pValue) }
