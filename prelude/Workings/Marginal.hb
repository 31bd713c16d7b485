-- The marginal likelihood of θ, ln ∫ exp f(θ, u) du, with its exact slope, and its maximum.
--
-- The loops here take no derivative of f. They are passed a model, a record of definitions that do, so they are
-- compiled once for all models.
open Prelude.Workings.Laplace
open Prelude.Workings.MarginalSearch

-- The model of terms(θ, u), whose sum is f, where θ is parameters(at) for a point of a box, and has `size` entries.
-- Free.
-- >>> modelOf((θ, u) ↦ θ · u, at ↦ at, 1, ruleOf(1, [0], 1)).pull([2], [3], 1, [10])
-- [13]
def modelOf(terms, parameters, size, rule) ≔
  let f(θ, u) ≔ sum(terms(θ, u)), slopes(θ, u) ≔ let z ≔ { θ, u } in ∂ f(z.θ, z.u) / ∂ z,
      expansion(θ, u, directions, offset) ≔ expansionOf(u ↦ f(θ, u), u, directions, offset),
      -- The slopes of the sum of wᵀ·Hessian·v, over the rows of `weights` and `directions`.
      bending(θ, u, directions: [c, n], weights: [c, n]) ≔
        let each ≔ [along(u ↦ along(u ↦ slopes(θ, u), u, directions[k]), u, weights[k]) for k]
        in { θ ≔ ones(c) @ each.θ, u ≔ ones(c) @ each.u },
      -- The slope in θ of a share of f, and of its derivative along v.
      pull(θ, u, share, v) ≔ share · slopes(θ, u).θ + along(u ↦ slopes(θ, u).θ, u, v),
      -- The rule's sum over the points, with its slopes in θ and in each point.
      summed(θ, points: [k, n]) ≔
        let values ≔ [terms(θ, u) for u in points], sums ≔ logSums(rule, values),
            weighted(θ, u, shares) ≔ let z ≔ { θ, u } in ∂ sum(select(shares > 0, shares · terms(z.θ, z.u), 0)) / ∂ z,
            each ≔ [weighted(θ, points[i], exp(rule.logWeights[i] + values[i] − sums)) for i]
        in { value ≔ sum(sums), θ ≔ ones(k) @ each.θ, points ≔ each.u },
      quadrature(θ, points) ≔
        let wall ≔ { value ≔ 0 / 0, θ, points } in if rule.nodes = 1 then wall else orElse(summed(θ, points), wall),
      -- A slope in θ as one in the box.
      pulledBack(at, slope) ≔ ∂ (slope @ parameters(at)) / ∂ at
  -- The number of parameters goes in and comes back, so that the search is the same program whatever it is.
  in { expansion, bending, pull, quadrature, pulledBack, size, parameters ≔ (at, size) ↦ reshape(parameters(at), size) }

-- The slopes in the mode and in the Hessian's products, from those in the rule's points.
def _throughPoints(rule, mode, slopes) ≔ ∂ sum(slopes · pointsOf(rule, mode.at, mode.products)) / ∂ mode

-- The rule's sum, and its slopes in θ, in the mode and in the Hessian's products.
def _ruleSum(model, rule, θ, mode) ≔
  if rule.nodes = 1 then { value ≔ mode.value, θ ≔ zeroed(θ), at ≔ mode.slope, products ≔ zeroed(mode.products) }
  else
    let found ≔ model.quadrature(θ, pointsOf(rule, mode.at, mode.products)),
        { at, products } ≔ _throughPoints(rule, { at ≔ mode.at, products ≔ mode.products }, found.points)
    in { value ≔ found.value, θ ≔ found.θ, at, products }

-- The slope of −ln det H / 2 in the Hessian's products. It holds half of the inverse of H, where H has entries.
def _halfInverse(plan, products: [c, n]) ≔ ∂ logVolume(factored(plan, products, zeros(n)), n) / ∂ products

def _parametersAt(model, at) ≔ model.parameters(at, model.size)

def _expansionAt(model, θ) ≔ (u, directions, offset) ↦ model.expansion(θ, u, directions, offset)

def _productsFor(model, at) ≔
  let θ ≔ _parametersAt(model, at) in (u, directions, offset) ↦ model.expansion(θ, u, directions, offset).products

-- A point of the marginal likelihood. It depends on θ directly, through the Hessian, and through the mode, which moves
-- so that the slope of f stays 0.
def _pointAt(model, rule, plan, at, from: [n]) ≔
  let θ ≔ _parametersAt(model, at), mode ≔ modeOf(_expansionAt(model, θ), plan, from), { products } ≔ mode in
  if ¬mode.isFound then { at, value ≔ 0 / 0, slope ≔ zeroed(at), modes ≔ mode.at, spreads ≔ zeros(n), products }
  else
    let weights ≔ _halfInverse(plan, products), direct ≔ _ruleSum(model, rule, θ, mode),
        bending ≔ model.bending(θ, mode.at, plan.directions, weights + direct.products), push ≔ direct.at + bending.u,
        slope ≔ direct.θ + bending.θ + model.pull(θ, mode.at, rule.nodes = 1, solved(plan, mode.factor, push)),
        value ≔ direct.value + logVolume(mode.factor, n) + push @ mode.step
    in { at, value ≔ select(abs(value + sum(slope)) < ∞, value, 0 / 0), slope ≔ model.pulledBack(at, slope),
         modes ≔ mode.at + mode.step, spreads ≔ sqrt(2 · diagonalOf(plan, weights)), products }

-- The maximum over θ of ln ∫ exp f(θ, u) du, as `marginalMaximum` gives it. The box is {start, lower, upper}.
-- >>> let rule ≔ ruleOf(1, [0], 1), model ≔ modelOf((θ, u) ↦ −(u − θ)² − (u − 3)², at ↦ at, 1, rule)
-- ... in fitLaplace(model, rule, { start ≔ [0], lower ≔ [−∞], upper ≔ [∞] }, [0]).at
-- [3]
def fitLaplace(model, rule, box, effects) ≔
  let attempt(start, u, known, plans, isRestart) ≔
    let graph ≔ graphAt(_productsFor(model, start), rule, u, known), plan ≔ planOf(graph, rule.lane),
        best ≔ marginalMaximum((at, from) ↦ _pointAt(model, rule, plan, at, from), { box with start }, u),
        { at, modes, products } ≔ best.top in
    if ¬isVerified(_productsFor(model, at), plan, modes, products, plans)
    then attempt(at, modes, graph, plans + 1, isRestart)
    -- Another value of an idle parameter, such as a correlation of the other sign, may lead away from the bound.
    else if best.isRegular ∧ any(best.isIdle) ∧ ¬isRestart then attempt(best.restart, modes, graph, plans, 1)
    else best
  in attempt(box.start, offKink(effects), groupGraph(rule), 1, 0)
