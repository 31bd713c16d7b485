-- Laplace's method: ln ∫ exp f(θ, u) du ≈ f(θ, û) + (n ln 2π − ln det H) / 2, where H is minus the Hessian at the mode
-- û.
--
-- The loops here take no derivative of f. They are passed an `expansion` that does, so they are compiled once for all
-- models.
open Prelude.Workings.GaussHermite
open Prelude.Workings.SparseCholesky

-- ── What is asked of f ──

-- The derivative of f at u along v. A NaN in v spreads to all that depends on that entry. It costs about as f does.
-- >>> along(u ↦ u², [3, 5], [1, 0])
-- [6, 0]
def along(f, u, v) ≔ let t ≔ 0 in ∂ f(withDerivative(u, _ ↦ differential(u) + v · differential(t))) / ∂ t

-- The products of the Hessian of f at u with each row of `directions`. A gradient or two for each.
-- >>> hessianProducts(u ↦ u[0] · u[1], [5, 7], [[1, 2]])
-- [[2, 1]]
def hessianProducts(f, u, directions, offset ≔ 0) ≔ [along(x ↦ ∂ f(x) / ∂ x + offset, u, v) for v in directions]

-- {value, slope, products} of f at u. A direction may hold NaN if the `offset` is ∞, which changes no derivative, but
-- tells the compiler that a NaN among them is no accident. If a check fails in f, everything is NaN.
-- >>> expansionOf(u ↦ −sum(u²), [3], [[1]], 0).slope
-- [-6]
def expansionOf(f, u: [n], directions: [c, n], offset) ≔
  let expansion(x) ≔
    let value ≔ f(x) in { value, slope ≔ ∂ value / ∂ x, products ≔ hessianProducts(f, u, directions, offset) }
  in orElse(expansion(u), { value ≔ 0 / 0, slope ≔ zeros(n) / 0, products ≔ zeros(c, n) / 0 })

-- ── The mode ──

-- A value is known to this share of itself.
def _valueRounding ≔ 1e-13

-- Newton's decrement is the squared distance to the mode, in standard errors. The steps aim for the first of these.
-- Below the second they are sure to gain, and rounding may stop the decrement from falling.
def _aimedDecrement(effects) ≔ 1e-16 · max(effects, 100)

def _closeDecrement ≔ 1e-7

-- At a mode, the last step has changed ln det H by less than this. On the way to an asymptote, it never settles.
def _settledDeterminant ≔ 0.1

def _mostTurns ≔ 200

-- The least damping, as a share of each effect's own curvature, and the most.
def _leastDamping ≔ 1e-3

def _mostDamping ≔ 1e30

-- The factor, with Marquardt's damping if it needs that to be positive definite.
def _dampedFactor(plan, products) ≔
  let attempt(damping) ≔
    let factor ≔ factored(plan, products, damping · safe(abs(diagonalOf(plan, products)))) in
    if abs(factor.logDeterminant) < ∞ ∨ damping > _mostDamping then { factor, isDamped ≔ damping > 0 }
    else attempt(max(8 · damping, _leastDamping))
  in attempt(0)

-- A start, moved by a hair. Exactly on a kink the slope may be 0, and the curvature shows nothing. One pass.
-- >>> offKink([0, 3]) > [0, 3]
-- [1, 1]
def offKink(start) ≔ start + 2^−51 · start + 1e-30

-- Climbs from `start` by Newton's method. `expansion(u, directions, offset)`
-- is as `expansionOf`. Gives {at, value, slope, products, factor, step, isFound}, with the Newton step that is left.
-- >>> modeOf((u, V, o) ↦ expansionOf(u ↦ sum(2 · u − exp(u)), u, V, o), planOf({ from ≔ [0], to ≔ [0] }, [0]), [0]).at
-- [0.693147]
def modeOf(expansion, plan, start) ≔
  let climb(last, move, turn) ≔
    let at ≔ last.at + move, { value, slope, products } ≔ expansion(at, plan.directions, 0),
        isFinite ≔ abs(value + sum(slope) + sum(products)) < ∞,
        hasGained ≔ value ≥ last.value − _valueRounding · abs(value) ∨ last.decrement ≤ _closeDecrement in
    if ¬(isFinite ∧ hasGained) ∧ 0 < turn < _mostTurns then
      let share ≔ move @ last.slope / (move @ (last.slope − slope))
      in climb(last, select(share > 0.1, min(share, 0.5), 0.1) · move, turn + 1)
    else
      let { factor, isDamped } ≔ _dampedFactor(plan, select(isFinite, products, −1)), { logDeterminant } ≔ factor,
          step ≔ solved(plan, factor, slope), decrement ≔ step @ slope, isClose ≔ decrement ≤ _closeDecrement,
          isFound ≔ isFinite ∧ ¬isDamped ∧ abs(logDeterminant − last.logDeterminant) ≤ _settledDeterminant
                    ∧ (decrement ≤ _aimedDecrement(count(at)) ∨ (isClose ∧ decrement > last.decrement / 100)) in
      if isFound ∨ ¬isFinite ∨ turn ≥ _mostTurns then { at, value, slope, products, factor, step, isFound }
      else
        -- At a saddle or a trough, any small move leads away.
        let nudge ≔ if isDamped ∧ isClose
                    then uniform(turn, positions(at)) / 10 / sqrt(safe(abs(diagonalOf(plan, products)))) else zeroed(at)
        in climb({ at, value, slope, logDeterminant, decrement ≔ select(isDamped, ∞, decrement) },
                 step + nudge, turn + 1)
  in climb({ at ≔ start, value ≔ −∞, slope ≔ zeroed(start), logDeterminant ≔ ∞, decrement ≔ ∞ }, zeroed(start), 0)

-- ── The structure ──

-- The graph of the effects that interact at u, joined to a `known` one. A mark is a NaN in a direction. It spreads
-- through a product with 0, so a chain is seen to be one even where its coefficient is 0.
-- >>> graphAt((u, V, o) ↦ hessianProducts(u ↦ 0 · u[0] · u[1], u, V, o), { nodes ≔ 1 }, [1, 1],
-- ...         { from ≔ [0], to ≔ [0] }).to
-- [0, 1, 1]
def graphAt(productsAt, rule, u, known) ≔
  if rule.nodes > 1 then known
  else interactions(marks ↦ isMissing(productsAt(u, select(marks, 0 / 0, 0), ∞)), count(u), known)

-- A function with branches may join other effects at its answer than at its start. It is given this many plans.
def _mostPlans ≔ 5

-- Whether a plan holds at the point where its work ended. It is an error if the last that is allowed fails. One
-- product.
-- >>> let plan ≔ { entries ≔ { row ≔ [0], column ≔ [0], first ≔ [0] }, colourOf ≔ [0], sparse ≔ [0], dense ≔ zeros(0) }
-- ... in isVerified((u, V, o) ↦ −V, plan, [0], [[−1]], 1)
-- 1
def isVerified(productsAt, plan, at, products, plans) ≔
  let holds ≔ isComplete(plan, products, v ↦ productsAt(at, [v], 0)[0]) in
  require holds ∨ plans < _mostPlans else "which effects interact keeps changing with their values" in holds

-- Each term depends on the effects of its own group alone. O(log groups) passes over the terms.
-- >>> checkGroups(u ↦ u², ruleOf(3, zeros(2), 2), [0, 0])
-- 1
def checkGroups(terms, rule, u) ≔
  let groups ≔ rows(rule.members), width ≔ select(groups > 1, ceil(ln(groups + 1) / ln(2)), 0),
      isMarked(group, k) ≔ mod(floor(group / 2^floor(k / 2)) + k, 2),
      strays ≔ [isMissing(along(u ↦ terms(u) + ∞, u, select(isMarked(rule.group, k), 0 / 0, 0)))
                ∧ ¬isMarked(range(groups), k) for k in range(2 · width)],
      isStray ≔ rowOnes(strays) @ strays > 0, j ≔ sum(cumsum(isStray) = 0) in
  require ¬any(isStray) else "quadrature needs independent groups, but term {j} depends on another row of the effects"
  in 1

-- ── The integral ──

-- The logarithm of the integral of exp(−xᵀ·H·x / 2) over n effects, from the factor of H. Free.
-- >>> logVolume({ logDeterminant ≔ ln(2 · π) }, 1)
-- 0
def logVolume(factor, n) ≔ (n · ln(2 · π) − factor.logDeterminant) / 2

-- The mode of a function, from a start, with the plan that holds there: {mode, plan}. The definitions are as
-- `expansionOf` and `hessianProducts`.
-- >>> let f(u) ≔ −sum((u − 3)²), productsAt(u, V, o) ≔ hessianProducts(f, u, V, o)
-- ... in plannedMode((u, V, o) ↦ expansionOf(f, u, V, o), productsAt, ruleOf(1, [0], 1), [0]).mode.at
-- [3]
def plannedMode(expansion, productsAt, rule, start) ≔
  let attempt(start, known, plans) ≔
    let graph ≔ graphAt(productsAt, rule, start, known), plan ≔ planOf(graph, rule.lane),
        mode ≔ modeOf(expansion, plan, start) in
    if isVerified(productsAt, plan, mode.at, mode.products, plans) then { mode, plan }
    else attempt(mode.at, graph, plans + 1)
  in attempt(offKink(start), groupGraph(rule), 1)
