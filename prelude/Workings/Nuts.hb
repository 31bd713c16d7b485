-- The No-U-Turn sampler of Hoffman and Gelman, with Betancourt's multinomial choice of the next draw.
--
-- It moves in coordinates in which the mass matrix is the identity. `f(at)` gives the log density and its gradient
-- there, as {value, slope}. A draw is the record {at, value, slope}. A point of a trajectory also has a momentum and an
-- energy.

-- A trajectory ends once it has gained this much energy.
-- >>> exp(−divergentError)
-- 0
def divergentError ≔ 1000

-- ── A step ──

def _point(at, momentum, value, slope) ≔ { at, momentum, value, slope, energy ≔ momentum @ momentum / 2 − value }

-- Each leap takes the share `early` of its push before it moves, and the rest after. The next one swaps the shares.
def _leapfrog(f, point, ε, leaps, early) ≔
  let leap(at, momentum, left, late) ≔
    let at ≔ at + ε · momentum, { value, slope } ≔ f(at)
    in if left > 1 then leap(at, momentum + 2 · late · ε · slope, left − 1, 1 − late)
       else _point(at, momentum + late · ε · slope, value, slope)
  in leap(point.at, point.momentum + early · ε · point.slope, leaps, 1 − early)

-- A step is one even leap, or two uneven ones as in Blanes, Casas and Sanz-Serna. For a normal density their leading
-- errors cancel at the share (3 − √5) / 2, and longer ones stay stable if they are more nearly even.
def _earlyShare(leaps, ε) ≔ select(leaps = 1, 1 / 2, (3 − sqrt(5)) / 2 + ε² / 8)

-- A step is rough if it changes the energy by more than this.
def _roughError ≔ 4

-- A step in the fewest of 1, 2, 4, … `finest` parts that make it smooth, as in the WALNUTS of Bou-Rabee, Carpenter,
-- Kleppe and Liu. It is reversible unless the way back would be smooth in fewer parts.
def _step(f, from, ε, leaps, finest, parts ≔ 1) ≔
  let to ≔ _leapfrog(f, from, ε / parts, leaps · parts, _earlyShare(leaps, ε)), gradients ≔ leaps · (2 · parts − 1),
      isSmooth ≔ abs(to.energy − from.energy) ≤ _roughError
  in if ¬isSmooth ∧ parts < finest then _step(f, from, ε, leaps, finest, 2 · parts)
     else if parts = 1 then { to, parts, isSmooth, isReversible ≔ 1, gradients }
     else
       let back ≔ _step(f, to, −ε, leaps, parts / 2)
       in { to, parts, isSmooth, isReversible ≔ ¬back.isSmooth, gradients ≔ gradients + back.gradients }

-- ── The tree ──
--
-- A tree is a stretch of the trajectory, from its `first` point to its `last`. Its `weight` is the sum of its points',
-- and one of them is `chosen`. It `isValid` if no part of it has turned or run off.

def _treeOf(point, weight, isValid, tally) ≔
  let { at, value, slope } ≔ point
  in { first ≔ point, last ≔ point, chosen ≔ { at, value, slope }, weight, isValid, tally }

-- A step counts as a divergence if it is rough even in its finest parts, unless it has met a wall.
def _leaf(step, start) ≔
  let { to, gradients } ≔ step, error ≔ to.energy − start.energy, weight ≔ select(error < ∞, exp(−error), 0),
      isRejected ≔ to.value = −∞,
      tally ≔ { steps ≔ 1, gradients, accepted ≔ select(step.parts = 1, min(weight, 1), 0), rejections ≔ isRejected,
                divergences ≔ ¬isRejected ∧ ¬step.isSmooth }
  in _treeOf(to, weight, error < divergentError ∧ step.isReversible, tally)

def _isUTurn(from, to, ε) ≔ let span ≔ to.at − from.at in min(ε · (span @ from.momentum), ε · (span @ to.momentum)) < 0

-- This tests the whole, and then each half with the next point across the join.
def _hasTurned(old, new, ε) ≔
  if _isUTurn(old.first, new.last, ε) then 1
  else if new.tally.steps = 1 then 0
  else _isUTurn(old.first, new.first, ε) ∨ _isUTurn(old.last, new.last, ε)

-- A chain that has arrived almost never meets such a weight. One that does meet it is still on its way, and is
-- best served by the highest point.
def _collapse ≔ exp(50)

-- Two trees, end to end. Within a trajectory each is chosen in proportion to its weight. When they are the whole of it,
-- the new one is favoured, since it lies further from the start.
def _joined(old, new, ε, seed, isWhole) ≔
  let weight ≔ old.weight + new.weight, chance ≔ new.weight / select(isWhole, old.weight, weight),
      isTaken ≔ select(weight < _collapse, uniform(seed, 0) < chance, new.chosen.value > old.chosen.value)
  in { first ≔ old.first, last ≔ new.last, chosen ≔ if new.isValid ∧ isTaken then new.chosen else old.chosen, weight,
       isValid ≔ new.isValid ∧ ¬_hasTurned(old, new, ε), tally ≔ fieldwise((a, b) ↦ a + b, old.tally, new.tally) }

-- The 2^depth points that follow `from`, or as many as it takes to find that they are not valid.
def _tree(leaf, from, ε, depth, seed) ≔
  if depth = 0 then leaf(from, ε)
  else
    let old ≔ _tree(leaf, from, ε, depth − 1, uniform(seed, 1))
    in if old.isValid then _joined(old, _tree(leaf, old.last, ε, depth − 1, uniform(seed, 2)), ε, seed, 0) else old

-- ── A transition ──

-- n standard normal draws by inversion, which takes a third of the time of a cosine. O(n).
-- >>> count(normals(0, 3))
-- 3
def normals(seed, n) ≔ sqrt(2) · erfcInverse(2 · uniform(seed, range(n) + 0.25))

-- One transition from `draw`, in leaps of length ε. `settings` is {leaps, finest, depth}. Gives {draw, tally}: the next
-- draw, and {steps, gradients, accepted, rejections, divergences}. It takes up to 2^depth steps, and O(n·depth) memory.
-- >>> let f(x) ≔ { value ≔ −x @ x / 2, slope ≔ −x }, draw ≔ { at ≔ [0], value ≔ 0, slope ≔ [0] }
-- ... in transition(f, draw, 0.01, { leaps ≔ 1, finest ≔ 1, depth ≔ 3 }, 1).tally.steps
-- 7
def transition(f, draw, ε, settings, seed) ≔
  let start ≔ _point(draw.at, normals(seed, count(draw.at)), draw.value, draw.slope),
      leaf(from, ε) ≔ _leaf(_step(f, from, ε, settings.leaps, settings.finest), start),
      -- Doubles the trajectory at either end, until it turns.
      double(tree, ε, depth) ≔
        let isBack ≔ uniform(seed, −1 − depth) < 0.5, ε ≔ select(isBack, −ε, ε),
            old ≔ if isBack then { tree with first ≔ tree.last, last ≔ tree.first } else tree,
            new ≔ _tree(leaf, old.last, ε, depth, uniform(seed, 1 + depth)),
            tree ≔ _joined(old, new, ε, uniform(seed, 0.5 + depth), 1)
        in if tree.isValid ∧ depth + 1 < settings.depth then double(tree, ε, depth + 1)
           else { draw ≔ tree.chosen, tally ≔ tree.tally },
      none ≔ { steps ≔ 0, gradients ≔ 0, accepted ≔ 0, rejections ≔ 0, divergences ≔ 0 }
  in double(_treeOf(start, 1, 1, none), ε, 0)
