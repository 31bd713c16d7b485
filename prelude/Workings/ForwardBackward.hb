-- The forward–backward recursions as they stand on paper, in products or logarithms, and the log-likelihood's slopes.
--
-- They stand beside Workings.Trellis, whose arguments they take, for what its shortcuts lose. It drops states that
-- cannot be reached, but a transition of 0 still has a slope; and it never forms the unscaled variables.

-- 1 at each of the positions 0 … steps where a sequence begins or ends. O(N + steps).
-- >>> sequenceEdges([2, 0, 1], 3)
-- [1, 0, 1, 1]
def sequenceEdges(lengths, steps: []) ≔
  let edges ≔ concatenate([0], cumsum(reshape(lengths, size(lengths)))) in binned(edges, ones(edges), steps + 1) > 0

-- The transitions that lead from step t. Free.
-- >>> transitionAt([[[0, 1], [1, 0]]], 0)
-- [[0, 1], [1, 0]]
def transitionAt(tr, t) ≔ if rank(tr) = 2 then tr else tr[t]

-- A sum of products through `tr` that is above this has lost nothing to underflow that rounding would not. Transitions
-- above 1, which only a constant `tr` may have, magnify the loss. O(S²).
-- >>> clearOfUnderflow([[2]]) / clearOfUnderflow([[1]])
-- 2
def clearOfUnderflow(tr) ≔ 1e-250 · (if rank(tr) = 2 then max(maximum(tr), 1) else 1)

-- ── Two kinds of arithmetic ──
-- `of` takes a probability in, and `value` takes it out. `through` carries a vector through the transitions. `scaled`
-- gives the chance c of a step's emissions under a prior, and the emissions over c.

-- Probabilities as they are. Derivatives of every order hold at a probability of 0.
-- >>> inProducts.times(2, 3)
-- 6
def inProducts ≔
  { of ≔ p ↦ p, value ≔ p ↦ p, times ≔ (a, b) ↦ a · b, over ≔ (a, b) ↦ a / b, through ≔ (v, tr) ↦ v @ tr,
    scaled ≔ (prior, em) ↦ let c ≔ prior @ em in { c, em ≔ em / c } }

def _throughInLogs(logs: [S], tr: [S, S]) ≔
  let top ≔ maximum(logs), next ≔ exp(logs − top) @ tr in
  if all(clearOfUnderflow(tr) ≤ next < ∞) then top + ln(next) else [logSumExp(logs[i] + ln(tr[i, j]) for i) for j]

-- `top` comes off the emissions first, or those of a wild outlier would round the prior away.
def _scaledInLogs(prior, em) ≔
  let top ≔ maximum(prior + em), rest ≔ logSumExp(prior + (em − top)) in { c ≔ top + rest, em ≔ (em − top) − rest }

-- Their logarithms, which lose no state however unlikely.
-- >>> inLogs.through([0, −2000], [[1, 0], [0, 1]])
-- [0, -2000]
def inLogs ≔
  { of ≔ p ↦ ln(p), value ≔ p ↦ exp(p), times ≔ (a, b) ↦ a + b, over ≔ (a, b) ↦ a − b, through ≔ _throughInLogs,
    scaled ≔ _scaledInLogs }

-- ── The recursions ──
-- `em` is T×S, and already in the arithmetic's terms. `isEdge` is from `sequenceEdges`, if there are several sequences.

-- {prior, α, c, em} at each step. α is the chance of each state with the steps so far, and `prior` that without step t.
-- If it `isScaled`, as Rabiner's is, both are given those steps, and `em` is over the chance c of step t. O(T·S²).
-- >>> forwardPass(inProducts, [[1, 1], [1, 3]], [[1, 0], [0, 1]], [0.5, 0.5]).α[1]
-- [0.5, 1.5]
def forwardPass(arithmetic, em: [T, S], tr, p0, isEdge?, isScaled ≔ 0) ≔
  let { of, times, through, scaled } ≔ arithmetic,
      step[t in range(T)] ≔
        let prior ≔ if (if given(isEdge) then isEdge[t] else t = 0) then of(p0)
                    else through(step[t − 1].α, transitionAt(tr, t − 1)),
            { c, em } ≔ if isScaled then scaled(prior, em[t]) else { c ≔ of(1), em ≔ em[t] }
        in { prior, α ≔ times(prior, em), c, em }
  in step

-- {β, onward} at each step: the chance of the steps after t from each state at t, and from each at t + 1. O(T·S²).
-- >>> backwardPass(inProducts, [[1, 1], [1, 3]], [[1, 0], [0, 1]]).β[0]
-- [1, 3]
def backwardPass(arithmetic, em: [T, S], tr, isEdge?) ≔
  let { of, times, through } ≔ arithmetic,
      step[t in reversed(range(T))] ≔
        if (if given(isEdge) then isEdge[t + 1] else t = T − 1) then { β ≔ of(ones(S)), onward ≔ of(zeros(S)) }
        else let onward ≔ times(em[t + 1], step[t + 1].β)
             in { β ≔ through(onward, einsum("ij->ji", transitionAt(tr, t))), onward }
  in step

-- Both passes, scaled, and what follows from them.
def _bothWays(arithmetic, em: [T, S], tr, p0, isEdge) ≔
  let { value, times, over } ≔ arithmetic, chance(a, b) ≔ value(times(a, b)), firsts ≔ which(isEdge[:T]),
      { prior, α, c, em } ≔ forwardPass(arithmetic, em, tr, p0, isEdge, 1),
      { β, onward } ≔ backwardPass(arithmetic, em, tr, isEdge) in
  { c, β, filtered ≔ value(α), occupancy ≔ chance(α, β),
    inEm ≔ [value(over(times(prior[t, j], β[t, j]), c[t])) for t, j],
    inP0 ≔ [sum(chance(em[t, j], β[t, j]) for t in firsts) for j],
    inTr ≔ if rank(tr) = 2 then [sum(chance(α[t, i], onward[t, j]) for t) for i, j]
           else [chance(α[t, i], onward[t, j]) for t in range(rows(tr)), i, j] }

-- What underflow takes from α matters only if a small c or a large β magnifies it by more than this.
def _mostMagnified ≔ 1e90

-- {score, filtered, occupancy, start, transition, inEm, inTr, inP0}. The first five are as in trellisFilter and
-- trellisCounts. The others are the slopes of the score in the observer's `weights`, in `tr` and in `p0`; its slope in
-- the observer's `logs` is the occupancy. All are NaN if a sequence is impossible. O(T·S²) time and O(T·S) memory.
-- >>> let observe(em, t) ≔ { weights ≔ em[t], shift ≔ 0, logs ≔ ln(em[t]) } in
-- ... forwardBackward(observe, [[1, 1], [1, 3]], [[1, 0], [0, 1]], [1, 0], 2, 2).inTr
-- [[1, 3], [0, 0]]
def forwardBackward(observe, source, tr, p0: [S], steps: [], lengths) ≔
  let { weights, shift } ≔ [observe(source, t) for t in range(steps)], isEdge ≔ sequenceEdges(lengths, steps),
      plain ≔ _bothWays(inProducts, weights, tr, p0, isEdge),
      { c, filtered, occupancy, inEm, inTr, inP0 } ≔
        if all(1 / _mostMagnified < plain.c < _mostMagnified) ∧ all(plain.β < _mostMagnified)
        then { plain with c ≔ ln(plain.c) }
        else _bothWays(inLogs, [observe(source, t).logs − shift[t] for t], tr, p0, isEdge) in
  { score ≔ sum(c) + sum(shift), filtered, occupancy,
    start ≔ [sum(occupancy[t, s] for t in range(steps) if isEdge[t]) for s],
    transition ≔ if rank(tr) = 2 then tr · inTr
                 else [sum(tr[t, i, j] · inTr[t, i, j] for t if ¬isEdge[t + 1]) for i, j],
    inEm, inTr, inP0 }

-- For the rule of a `withDerivative`: the change in the score that comes from `tr` and `p0`. O(size of tr).
-- >>> let p0 ≔ [1], score ≔ withDerivative(0, y ↦ chainDifferential({ inTr ≔ [[2]], inP0 ≔ [3] }, [[1]], p0)) in
-- ... ∂ score / ∂ p0
-- [3]
def chainDifferential(slopes, tr, p0) ≔ sum(slopes.inTr · differential(tr)) + sum(slopes.inP0 · differential(p0))
