-- Models with random effects. You write the joint density, and the effects are integrated out by Laplace's method.
--
-- Which effects interact is found from the density itself. Groups, nests and chains take time and memory in proportion
-- to the data. Up to 2,000 effects may be dense: those that cross the largest factor, or interact with all the others.
open Prelude.Distributions
open Prelude.Optimize
open Prelude.Workings.Estimates
open Prelude.Workings.Marginal
open Prelude.Workings.SearchBox

-- A log density as a vector of terms, with one for each row.
def _terms(density) ≔ if rank(density) = 0 then [density] else einsum("i...->i", density)

-- The rule of integration, once the start has been found to suit it.
def _checkedRule(terms, effects, nodes) ≔
  let u ≔ flatten(effects), isBad ≔ ¬(abs(u) < ∞), these ≔ entryNames(isBad, effects) in
  require count(u) > 0 else "there must be at least one effect" in
  require ¬any(isBad) else "the effects must start at finite values, but are NaN or ∞ in {these}" in
  let isFinite ≔ orElse(abs(sum(terms(u))) < ∞, 0) in
  require (if isFinite then 1 else whyNotFinite("the log density at the start", sum(terms(u)))) in
  let rule ≔ ruleOf(nodes, effects, count(terms(u))) in
  require isFinite else "the log density is not finite at the start; start where it has a value" in
  require (if nodes = 1 then 1 else checkGroups(terms, rule, u)) in rule

def _checkMode(hasMode) ≔
  require hasMode
    else "the density has no smooth peak in the effects: each needs a distribution, or data that determine it" in 1

-- ln ∫ exp f(u) du by Laplace's method, which is exact if f is quadratic. The mode is sought from `start`, a tensor or
-- a record of them, and it is an error if there is none. If f gives a vector, its terms are summed. If each term
-- depends on its own row of u alone, more `nodes` give adaptive Gauss–Hermite quadrature. The result has derivatives in
-- all that f captures. It costs some tens of gradients of f for groups, nests and chains, and several for each dense
-- effect.
-- >>> exp(logIntegral(u ↦ 5 · u − exp(u), 0, nodes ≔ 61))
-- 24
fn logIntegral(f, start, nodes: [] ≔ 1) ↦
  let terms(u) ≔ _terms(f(unflatten(u, start))), total(u) ≔ sum(terms(u)), n ≔ count(flatten(start)),
      rule ≔ withDerivative(_checkedRule(terms, start, nodes), _ ↦ 0),
      expansion(u, directions, offset) ≔ expansionOf(total, u, directions, offset),
      products(u, directions, offset) ≔ hessianProducts(total, u, directions, offset),
      { mode, plan } ≔ withDerivative(plannedMode(expansion, products, rule, flatten(start)), _ ↦ 0),
      productsAt(u) ≔ products(u, plan.directions, 0), factorAt(u) ≔ factored(plan, productsAt(u), zeros(n)) in
  require _checkMode(mode.isFound) in
  -- The slope at the mode stays 0, and that says how the mode moves.
  let u ≔ withDerivative(mode.at + mode.step, x ↦ solved(plan, factorAt(x), differential(∂ total(x) / ∂ x))),
      height ≔ if nodes = 1 then total(u) else sum(logSums(rule, [terms(x) for x in pointsOf(rule, u, productsAt(u))]))
  in height + logVolume(factorAt(u), n)

-- Says why a search has found no peak with standard errors.
def _refusal(best, box, start) ≔
  let { isPeak, isLevel, isCurved, isUnsettled } ≔ best.verdict, these ≔ entryNames(box.entries(isUnsettled), start) in
  require _checkMode(¬isMissing(best.value)) in
  require isLevel else "no maximum was found in {these}; there may be none, or another start may reach it" in
  require isPeak ∨ ¬isCurved
    else "the likelihood has no maximum in {these}: it rises for ever, as when an outcome is predicted perfectly" in
  require best.isRegular
    else "the data do not determine {these}: the likelihood has no curvature there, or levels off without a peak" in 1

-- The estimates at a peak, with NaN for each that depends on a coordinate which has no effect there.
def _estimates(best, box, start) ≔
  let at ≔ flatten(box.parameters(best.at)),
      elsewhere ≔ select(best.isIdle, (best.at + select(box.lower > −∞, box.lower, box.upper)) / 2, best.at),
      isIdle ≔ at ≠ flatten(box.parameters(elsewhere)), these ≔ entryNames(isIdle, start) in
  require ¬any(isIdle) else warn "the estimate of {these} is NaN: it has no effect while another is on its bound" in
  unflatten(select(isIdle, 0 / 0, at), start)

-- Maximises ln ∫ exp joint(p, u) du over the parameters p. `start`, `atLeast`, `atMost`, `within` and `level` are as
-- for `maximumLikelihood`, and so are the fields of the result. It also has `effects`, which is {at, stdErr}: the modes
-- of u, and their errors given the estimates. Both are like the argument `effects`, which is the start of u. A variance
-- of 0 is an answer on its bound. `nodes` is as for `logIntegral`. It costs a hundred or so Hessians in u, and ten
-- or twenty more for each parameter.
-- >>> let y ≔ [1, 3, 5, 7], joint(p, u) ≔ sum([u ∼ Normal(0, p.sd), y ∼ Normal(p.μ + u[[0, 0, 1, 1]], sqrt(2))])
-- ... in round(1000 · fitMixed(joint, { μ ≔ 0, sd ≔ 1 }, zeros(2), atLeast ≔ { sd ≔ 0 }).effects.at)
-- [-1500, 1500]
fn fitMixed(joint, start, effects, atLeast?, atMost?, within?, nodes: [] ≔ 1, level: [] ≔ 0.95) ↦
  require 0 < level < 1 else "level is {level}, but must be between 0 and 1, such as 0.95" in
  let box ≔ searchBox(start, atLeast, atMost, within), parameters(at) ≔ flatten(box.parameters(at)),
      terms(θ, u) ≔ _terms(joint(unflatten(θ, start), unflatten(u, effects))),
      rule ≔ _checkedRule(u ↦ terms(parameters(box.start), u), effects, nodes),
      observed ≔ _observations(sum(terms(parameters(box.start), flatten(effects))), flatten(effects)),
      limits ≔ { start ≔ box.start, lower ≔ box.lower, upper ≔ box.upper },
      model ≔ modelOf(terms, parameters, count(flatten(start)), rule),
      best ≔ withDerivative(fitLaplace(model, rule, limits, flatten(effects)), _ ↦ {}) in
  require (if best.isRegular then 1 else _refusal(best, box, start)) in
  let isFree ≔ box.lower < box.upper ∧ ¬best.isBound ∧ ¬best.isIdle,
      covariance ≔ select(outer(isFree, isFree), best.covariance, 0 / 0),
      covariance ≔ if given(within) then naturalCovariance(box, best.at, covariance) else covariance,
      { at, stdErr, lower, upper } ≔ waldBand(_estimates(best, box, start), einsum("ii->i", covariance), level)
  in { at, stdErr, lower, upper, covariance, logLikelihood ≔ best.value,
       aic ≔ 2 · sum(box.lower < box.upper) − 2 · best.value, iterations ≔ best.steps, robust ≔ 0,
       effects ≔ { at ≔ unflatten(best.modes, effects), stdErr ≔ unflatten(best.spreads, effects),
                   _summary ≔ "at, stdErr" }, level, observed ≔ select(observed > 0, observed, 0 / 0),
       _summary ≔ "at, stdErr, lower, upper; logLikelihood, aic", _counts ≔ "iterations", _flags ≔ "robust" }
