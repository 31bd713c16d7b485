-- The No-U-Turn sampler of Hoffman and Gelman, with Betancourt's multinomial choice of the next draw.
--
-- It moves in coordinates in which the mass matrix is the identity. `f(at)` gives the log density and its gradient
-- there, as {value, slope}. A point of a trajectory is the record {at, momentum, value, slope, energy}.

-- A trajectory doubles at most this many times.
-- >>> 2^deepest
-- 1024
def deepest ≔ 10

-- A trajectory has diverged once it has gained this much energy.
-- >>> exp(−divergentError)
-- 0
def divergentError ≔ 1000

-- A chain that has arrived loses this much energy once in e⁵⁰ trajectories. One that does lose it is still on its way,
-- and is best served by the highest point.
def _collapse ≔ 50

-- A step that changes the energy by more than this is taken again in smaller parts.
def _roughError ≔ 4

-- Standard normal draws by inversion, which takes a third of the time of a cosine.
def _momentum(seed, n) ≔ sqrt(2) · erfcInverse(2 · uniform(seed, range(n) + 0.25))

def _point(at, momentum, value, slope) ≔ { at, momentum, value, slope, energy ≔ momentum @ momentum / 2 − value }

def _leapfrog(f, point, ε, steps) ≔
  let momentum ≔ point.momentum + ε / 2 · point.slope, at ≔ point.at + ε · momentum, { value, slope } ≔ f(at),
      next ≔ _point(at, momentum + ε / 2 · slope, value, slope)
  in if steps > 1 then _leapfrog(f, next, ε, steps − 1) else next

-- One step of length ε, in the fewest of 1, 2, 4, … `finest` parts that keep the energy, as in the WALNUTS of
-- Bou-Rabee, Carpenter, Kleppe and Liu. It is reversible unless the way back would take fewer parts, so those are tried
-- too.
def _step(f, start, ε, finest) ≔
  let try(from, parts, isBack, cost) ≔
    let to ≔ _leapfrog(f, from, select(isBack, −ε, ε) / parts, parts), cost ≔ cost + parts,
        isSmooth ≔ abs(to.energy − from.energy) ≤ _roughError, hasArrived ≔ ¬isBack ∧ (isSmooth ∨ parts ≥ finest),
        end ≔ if hasArrived then to else from
    in if ¬isBack ∧ ¬hasArrived then try(end, 2 · parts, 0, cost)
       else if parts > 1 ∧ ¬(isBack ∧ isSmooth) then try(end, parts / 2, 1, cost)
       else { end, cost, isReversible ≔ ¬(isBack ∧ isSmooth) }
  in try(start, 1, 0, 0)

-- ── The tree ──
--
-- A trajectory is a binary tree of points. It is built in a loop, with a stack of the subtrees that still wait for a
-- sibling. Of each, `ends` keeps the first point in row 2k and the last in row 2k + 1. The old trajectory is subtree 0.

def _kept(ends, row, point) ≔ { at ≔ put(ends.at, row, point.at), momentum ≔ put(ends.momentum, row, point.momentum) }

def _isUTurn(from, to, ε) ≔ let span ≔ to.at − from.at in min(ε · (span @ from.momentum), ε · (span @ to.momentum)) < 0

-- The trajectory has `length` points, and ends at `last`. This joins the subtree on `top`, of `size` points, with each
-- sibling that it completes. It tests the whole for a U-turn, and each half with the next point across the join.
def _joined(ends, last, ε, length, top, size) ≔
  if floor(length / (2 · size)) · 2 · size ≠ length then { top, hasTurned ≔ 0 }
  else
    let first ≔ ends[2 · top − 2],
        hasTurned ≔
          if _isUTurn(first, last, ε) then 1
          else if size = 1 then 0
          else _isUTurn(first, ends[2 · top], ε) ∨ _isUTurn(ends[2 · top − 1], last, ε)
    in if hasTurned ∨ top = 1 then { top ≔ top − 1, hasTurned } else _joined(ends, last, ε, length, top − 1, 2 · size)

def _logAdd(a, b) ≔ max(a, b) + ln(1 + exp(−abs(a − b)))

def _counted(tally, step, error) ≔
  let isRejected ≔ step.end.value = −∞
  in { steps ≔ tally.steps + 1, gradients ≔ tally.gradients + step.cost,
       accepted ≔ tally.accepted + select(step.cost = 1 ∧ error < ∞, exp(min(−error, 0)), 0),
       rejections ≔ tally.rejections + isRejected,
       divergences ≔ tally.divergences + (¬isRejected ∧ ¬(error < divergentError)) }

-- One transition from `draw`, with the step size ε. `limits` is {depth, finest}. Gives {draw, tally}: the next point,
-- and {steps, gradients, accepted, rejections, divergences}. It takes up to 2^depth steps, and O(n·depth) memory.
-- >>> let f(x) ≔ { value ≔ −x @ x / 2, slope ≔ −x }, draw ≔ { at ≔ [0], value ≔ 0, slope ≔ [0] }
-- ... in transition(f, draw, 0.01, { depth ≔ 3, finest ≔ 1 }, 1).tally.steps
-- 7
def transition(f, draw, ε, limits, seed) ≔
  let start ≔ _point(draw.at, _momentum(seed, count(draw.at)), draw.value, draw.slope),
      stack ≔ zeros(2 · deepest + 2, count(draw.at)),
      weigh(point) ≔ select(point.energy < start.energy − _collapse, point.value, −point.energy),
      -- Adds points after `last` until there are twice `old`, and picks among them in proportion to exp(−energy).
      extend(ends, last, ε, old, length, top, chosen, logWeight, tally) ≔
        let step ≔ _step(f, last, ε, limits.finest), last ≔ step.end, error ≔ last.energy − start.energy,
            tally ≔ _counted(tally, step, error), logWeight ≔ _logAdd(logWeight, weigh(last)), length ≔ length + 1,
            { top, hasTurned } ≔ _joined(ends, last, ε, length, top + 1, 1),
            isValid ≔ error < divergentError ∧ step.isReversible ∧ ¬(hasTurned ∧ top > 0),
            chosen ≔ if uniform(seed, length) < exp(weigh(last) − logWeight) then last else chosen
        in if ¬isValid ∨ top = 0 then { ends, last, chosen, logWeight, tally, isValid, hasTurned }
           else extend(_kept(ends, 2 · top + (floor(length / 2) · 2 = length), last), last, ε, old, length, top, chosen,
                       logWeight, tally),
      -- Doubles the trajectory at either end. The choice favours the new half, which lies further from the start.
      double(ends, first, last, ε, length, chosen, logWeight, tally) ≔
        let isBack ≔ uniform(seed, −length) < 0.5, ε ≔ select(isBack, −ε, ε),
            { first, last } ≔ if isBack then { first ≔ last, last ≔ first } else { first, last },
            new ≔ extend(_kept(_kept(ends, 0, first), 1, last), last, ε, length, length, 0, last, −∞, tally),
            isTaken ≔ new.isValid ∧ uniform(seed, length + 0.5) < exp(new.logWeight − logWeight),
            chosen ≔ if isTaken then new.chosen else chosen
        in if ¬new.isValid ∨ new.hasTurned ∨ 2 · length ≥ 2^limits.depth
           then { draw ≔ { at ≔ chosen.at, value ≔ chosen.value, slope ≔ chosen.slope }, tally ≔ new.tally }
           else double(new.ends, first, new.last, ε, 2 · length, chosen, _logAdd(logWeight, new.logWeight), new.tally)
  in double({ at ≔ stack, momentum ≔ stack }, start, start, ε, 1, start, weigh(start),
            { steps ≔ 0, gradients ≔ 0, accepted ≔ 0, rejections ≔ 0, divergences ≔ 0 })
