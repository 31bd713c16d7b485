-- The forward–backward recursions as they stand on paper (Rabiner's scaling), and the slopes of the log-likelihood.
--
-- Workings.Trellis computes the same values more quickly, and takes its derivatives from here: its shortcuts drop states
-- that cannot be reached, but a transition of 0 still has a slope. The arguments are those of Workings.Trellis.

-- 1 at each of the positions 0 … steps where a sequence begins or ends. O(N + steps).
-- >>> sequenceEdges([2, 0, 1], 3)
-- [1, 0, 1, 1]
def sequenceEdges(lengths, steps: []) ≔
  let edges ≔ concatenate([0], cumsum(reshape(lengths, size(lengths)))) in binned(edges, ones(edges), steps + 1) > 0

-- The transitions that lead from step t. Free.
-- >>> transitionAt([[[0, 1], [1, 0]]], 0)
-- [[0, 1], [1, 0]]
def transitionAt(tr, t) ≔ if rank(tr) = 2 then tr else tr[t]

-- prior[t] is the distribution of the state given the steps before t, α[t] is that given step t too, and c[t] is the
-- chance of step t given those before it. β[t] is the chance of the steps after t from each state at t, and onward[t]
-- from each state at t + 1; both are divided by the c of those steps.
def _scaled(em: [T, S], tr, p0, isEdge) ≔
  let forth[t in range(T)] ≔
    let prior ≔ if isEdge[t] then p0 else forth[t − 1].α @ transitionAt(tr, t − 1), c ≔ prior @ em[t]
    in { prior, c, α ≔ prior · em[t] / c },
      { prior, c, α } ≔ forth,
      back[t in reversed(range(T))] ≔
        if isEdge[t + 1] then { onward ≔ zeros(S), β ≔ ones(p0) }
        else let onward ≔ em[t + 1] · back[t + 1].β / c[t + 1] in { onward, β ≔ transitionAt(tr, t) @ onward },
      { onward, β } ≔ back in
  { score ≔ sum(ln(c)), filtered ≔ α, occupancy ≔ α · β, inEm ≔ [prior[t, j] · β[t, j] / c[t] for t, j],
    inP0 ≔ let firsts ≔ which(isEdge[:T]) in [sum(em[t, j] · β[t, j] / c[t] for t in firsts) for j],
    inTr ≔ if rank(tr) = 2 then [sum(α[t, i] · onward[t, j] for t) for i, j]
           else [α[t, i] · onward[t, j] for t in range(rows(tr)), i, j],
    -- What underflow takes from α matters only if a small c or a large β magnifies it.
    isSound ≔ all(1e-90 < c < 1e90) ∧ all(β < 1e100) }

-- The same, with each of those as its logarithm. `em` is ln(em / c), and `top` comes off it first, or a wild outlier
-- would round the prior away.
def _inLogs(logEm: [T, S], tr, p0, isEdge) ≔
  let forth[t in range(T)] ≔
    let prior ≔ if isEdge[t] then ln(p0)
                else let α ≔ forth[t − 1].α, logTr ≔ ln(transitionAt(tr, t − 1))
                     in [logSumExp(α[i] + logTr[i, j] for i) for j],
        top ≔ maximum(prior + logEm[t]), rest ≔ logSumExp(prior + (logEm[t] − top)), em ≔ (logEm[t] − top) − rest
    in { prior, c ≔ top + rest, em, α ≔ prior + em },
      { prior, c, em, α } ≔ forth,
      back[t in reversed(range(T))] ≔
        if isEdge[t + 1] then { onward ≔ zeros(S) − ∞, β ≔ zeros(S) }
        else let onward ≔ em[t + 1] + back[t + 1].β, logTr ≔ ln(transitionAt(tr, t))
             in { onward, β ≔ [logSumExp(logTr[i, j] + onward[j] for j) for i] },
      { onward, β } ≔ back in
  { score ≔ sum(c), filtered ≔ exp(α), occupancy ≔ exp(α + β), inEm ≔ [exp(prior[t, j] + β[t, j] − c[t]) for t, j],
    inP0 ≔ let firsts ≔ which(isEdge[:T]) in [sum(exp(em[t, j] + β[t, j]) for t in firsts) for j],
    inTr ≔ if rank(tr) = 2 then [sum(exp(α[t, i] + onward[t, j]) for t) for i, j]
           else [exp(α[t, i] + onward[t, j]) for t in range(rows(tr)), i, j],
    isSound ≔ 1 }

-- {score, filtered, occupancy, start, transition, inEm, inTr, inP0}. The first five are as in trellisFilter and
-- trellisCounts. The others are the slopes of the score in the observer's `weights`, in `tr` and in `p0`; its slope in
-- the observer's `logs` is the occupancy. All are NaN if a sequence is impossible. O(T·S²) time and O(T·S) memory.
-- >>> let observe(em, t) ≔ { weights ≔ em[t], shift ≔ 0, logs ≔ ln(em[t]) } in
-- ... forwardBackward(observe, [[1, 1], [1, 3]], [[1, 0], [0, 1]], [1, 0], 2, 2).inTr
-- [[1, 3], [0, 0]]
def forwardBackward(observe, source, tr, p0: [S], steps: [], lengths) ≔
  let { weights, shift } ≔ [observe(source, t) for t in range(steps)], isEdge ≔ sequenceEdges(lengths, steps),
      scaled ≔ _scaled(weights, tr, p0, isEdge),
      { score, filtered, occupancy, inEm, inTr, inP0 } ≔
        if scaled.isSound then scaled
        else _inLogs([observe(source, t).logs − shift[t] for t], tr, p0, isEdge) in
  { score ≔ score + sum(shift), filtered, occupancy,
    start ≔ [sum(occupancy[t, s] for t in range(steps) if isEdge[t]) for s],
    transition ≔ if rank(tr) = 2 then tr · inTr
                 else [sum(tr[t, i, j] · inTr[t, i, j] for t if ¬isEdge[t + 1]) for i, j],
    inEm, inTr, inP0 }

-- For the rule of a `withDerivative`: the change in the score that comes from `tr` and `p0`. O(size of tr).
-- >>> let p0 ≔ [1], score ≔ withDerivative(0, y ↦ chainDifferential({ inTr ≔ [[2]], inP0 ≔ [3] }, [[1]], p0)) in
-- ... ∂ score / ∂ p0
-- [3]
def chainDifferential(slopes, tr, p0) ≔ sum(slopes.inTr · differential(tr)) + sum(slopes.inP0 · differential(p0))
