-- The forward, backward and Viterbi passes that give the values of the hidden Markov modules.
--
-- The emissions are read through a definition: observe(source, t) gives step t's likelihoods as the record
-- {weights, shift, logs}, where logs = ln(weights) + shift. `tr` is S×S, or has a leading axis whose entry t leads
-- from step t. `lengths` is the number of steps, or a vector for several sequences laid end to end.
-- With fromLogLikelihoods, the rows of `tr` must sum to about 1.
-- The passes do not check their input. Tables that the caller does not use are never made.
-- These are the quick forms, which keep no table for a score and take S exponentials a step at most. There are two:
-- products, and logarithms for the digits that underflow would take. Workings.Stretches runs these same passes
-- on the parts of a long sequence. Workings.ForwardBackward writes them a second time, as on paper, for derivatives.

open Prelude.Workings.ForwardBackward

-- ── Vectors over the states ──
-- A pass may run along several stretches side by side. Its vectors are then S×B, with a column for each stretch.

def _total(v) ≔ einsum("s...->...", v)

def _top(v) ≔ einmax("s...->...", v)

def _through(v, tr) ≔ einsum("i...,ij->j...", v, tr)

-- A number, or one for each stretch, laid over the states of v.
def _over(v, x) ≔ if rank(x) = 0 then x else [x for s in range(rows(v))]

-- Each stretch's entry of v, at a state of its own.
def _chosen(v: [S, B], states: [B]) ≔ [sum(v[s, b] · (states[b] = s) for s) for b]

-- A row of a table; or, for a vector of steps, their rows as columns.
def _rowsAt(table, t) ≔ einsum("...s->s...", table[t])

-- The emissions of step t, or of a vector of steps, from a T×S table of likelihoods.
-- >>> fromLikelihoods([[0.5, 1]], 0).weights
-- [0.5, 1]
def fromLikelihoods(em, t) ≔ let weights ≔ _rowsAt(em, t) in { weights, shift ≔ 0, logs ≔ ln(weights) }

-- The emissions of step t, or of a vector of steps, from a T×S table of log-likelihoods.
-- >>> fromLogLikelihoods([[−900, −900]], 0).weights
-- [1, 1]
def fromLogLikelihoods(logEm, t) ≔
  let logs ≔ _rowsAt(logEm, t), shift ≔ _top(logs) in { weights ≔ exp(logs − _over(logs, shift)), shift, logs }

-- ── The fast route: probabilities, rescaled now and then ──

-- The chances are rescaled when their total leaves this range, and given up if one step takes it far past that.
def _range ≔ 1e20

-- Whether some state that can be reached has fallen so low that underflow may have had a part in it.
def _hasLost(next, least, ahead, logs, tr) ≔
  if all(next ≥ least) then 0 else any(next < least ∧ _through(ahead > 0 ∧ logs > −∞, tr) > 0)

-- The steps from `first` up to `stop`: {sound, score, filtered, last}. `filtered` is `table` with their rows written,
-- and `last` the final one. It gives up, not `sound`, where underflow might matter. O(S²) a step.
-- >>> rescaledForward(t ↦ fromLikelihoods([[1, 3]], t), [[1, 0], [0, 1]], [0.5, 0.5], 0, 1, zeros(1, 2)).last
-- [0.25, 0.75]
def rescaledForward(emit, tr, p0, first, stop, table) ≔
  -- `ahead` is proportional to the distribution at t given the steps before it.
  let from(t, ahead, score, filtered) ≔
    let { weights, shift, logs } ≔ emit(t), joint ≔ ahead · weights, total ≔ _total(joint), score ≔ score + shift,
        filtered ≔ put(filtered, t, joint / _over(joint, total)),
        ended(sound) ≔ { sound, score, joint, filtered },
        inRange() ≔ all(clearOfUnderflow(1) ≤ total ≤ _range²) in
    if t + 1 ≥ stop then ended(inRange())
    else let next ≔ _through(joint, transitionAt(tr, t)) in
      if _hasLost(next, clearOfUnderflow(tr), ahead, logs, transitionAt(tr, t)) then ended(0)
      else if all(1 / _range < total < _range) then from(t + 1, next, score, filtered)
      else if inRange() then from(t + 1, next / _over(next, total), score + ln(total), filtered)
      else ended(0),
      { sound, score, joint, filtered } ≔ from(first, p0, zeroed(p0[0]), table), total ≔ _total(joint)
  in { sound, score ≔ score + ln(total), filtered, last ≔ joint / _over(joint, total) }

-- Turns the filtered rows into posteriors, with no need of the emissions: each state at t + 1 shares its posterior,
-- `later`, among the states that could have led to it. Gives {occupancy, moves}. O(S²) a step.
-- >>> rescaledBackward([[1, 0], [0, 1]], 0, 2, [[0.5, 0.5], [0, 1]]).occupancy
-- [[0, 1], [0, 1]]
def rescaledBackward(tr, first, stop, filtered) ≔
  let from(t, later, table, moves) ≔
    if t < first then { occupancy ≔ table, moves }
    else
      let belief ≔ table[t], ahead ≔ _through(belief, transitionAt(tr, t)),
          ratio ≔ later · select(ahead > 0, 1 / ahead, 0), pairs ≔ [sum(belief[i] · ratio[j]) for i, j],
          now ≔ select(belief > 0, belief · (transitionAt(tr, t) @ ratio), 0)
      in from(t − 1, now, put(table, t, now / _over(now, _total(now))),
              moves + (if rank(tr) = 2 then pairs else pairs · tr[t])),
      pass ≔ from(stop − 2, filtered[stop − 1], filtered, zeros(columns(tr), columns(tr)))
  -- A constant `tr` is taken out of the sum of the moves.
  in if rank(tr) = 2 then { pass with moves ≔ pass.moves · tr } else pass

-- ── The safe route: logarithms ──

-- The moves out of states with the log-probabilities `anchor`, as shares of the `peak`, the likeliest move into each
-- state. That takes S² exponentials, but serves for as long as the log-probabilities stay near the anchor.
-- `ratio` takes a state from the scale of its peak to that of its anchor, and a sum of shares must reach `least`.
def _anchored(anchor, tr) ≔
  let routes ≔ [anchor[i] + ln(tr[i, j]) for i, j], peak ≔ [maximum(routes[i, j] for i) for j],
      isReached ≔ peak > −∞, ratio ≔ select(isReached, exp(peak − anchor), 0)
  in { anchor, peak, shares ≔ [exp(routes[i, j] − select(isReached[j], peak[j], 0)) for i, j], ratio,
       least ≔ select(isReached, select(1 / _range < ratio < _range, clearOfUnderflow(1), ∞), 0) }

-- One move from `logs`. It leaves the log-probabilities peak + top + ln(sums).
def _moved(logs, view) ≔
  let gaps ≔ select(logs > −∞, logs − view.anchor, −∞), top ≔ maximum(gaps), weights ≔ exp(gaps − top)
  in { view, top, weights, sums ≔ weights @ view.shares }

-- An anchor serves while the log-probabilities stay within this of it.
def _nearAnchor ≔ 1e3

-- The same, from a new anchor if the old one leaves a sum below `least`, or has a `top` that would cancel the peak.
def _movedSafely(logs, view, tr, t, least) ≔
  let move ≔ _moved(logs, view) in
  if rank(tr) = 2 ∧ abs(move.top) < _nearAnchor ∧ sum(move.sums ≥ least ∨ view.peak = −∞) = count(logs) then move
  else _moved(logs, _anchored(logs, transitionAt(tr, t)))

-- Anchoring all states alike serves a chain without zeros for good.
def _firstView(states, tr) ≔ _anchored(zeros(states), if rank(tr) = 2 then tr else zeros(states, states))

-- The log-probabilities `ahead`, once a step's emissions are seen: {belief, total}, where `total` is the log-chance of
-- those. `top` comes off the emissions first, or those of a wild outlier would round `ahead` away.
def _weighed(ahead, logs) ≔
  let top ≔ maximum(ahead + logs), joint ≔ ahead + (logs − top), rest ≔ logSumExp(joint)
  in { belief ≔ joint − rest, total ≔ top + rest }

-- While the anchor of a move serves, the steps from `first` on need only products, with each state on a scale of its
-- own. This takes them, but never the last. Gives the next step `t` with the log-probabilities `ahead` of it.
def _whileAnchored(emit, isConstant, first, stop, move, written, table) ≔
  let { view, top } ≔ move, ahead(sums) ≔ view.peak + (top + ln(sums)),
      from(t, weights, sums, score, table) ≔
        let emitted ≔ emit(t), next ≔ sums · view.ratio · emitted.weights, nextSums ≔ next @ view.shares in
        if isConstant ∧ t + 1 < stop ∧ all(nextSums ≥ view.least) ∧ any(nextSums) ∧ sum(next) < _range
        then from(t + 1, next, nextSums, score + emitted.shift,
                  written(table, t, _weighed(ahead(sums), emitted.logs).belief))
        else let total ≔ if t = first then 0 else top + logSumExp(view.anchor + ln(weights))
             in { t, ahead ≔ ahead(sums) − total, score ≔ score + total, table }
  in from(first, move.weights, move.sums, 0, table)

-- The forward pass in logarithms: {score, stuck, table}. Each step's row is what is `kept` of its log-probabilities.
def _logForward(emit, tr, p0: [S], first, stop, kept, table) ≔
  let written(table, t, belief) ≔ put(table, t, kept(belief)),
      from(t, ahead, view, score, table) ≔
        let { belief, total } ≔ _weighed(ahead, emit(t).logs), table ≔ written(table, t, belief) in
        if ¬(abs(total) < ∞) then { score, stuck ≔ t, table }
        else if t + 1 ≥ stop then { score ≔ score + total, stuck ≔ −1, table }
        else let move ≔ _movedSafely(belief, view, tr, t, _range² · clearOfUnderflow(1)),
                 run ≔ _whileAnchored(emit, rank(tr) = 2, t + 1, stop, move, written, table)
             in from(run.t, run.ahead, move.view, score + total + run.score, run.table)
  in from(first, ln(p0), _firstView(S, tr), 0, table)

-- Dividing by the sums magnifies what underflow took from small shares, so they are held to a higher floor here.
def _logBackward(tr, first, stop, logFiltered: [T, S]) ≔
  let from(t, later, table, moves, view) ≔
    if t < first then { occupancy ≔ table, moves }
    else
      let { weights, sums, view } ≔ _movedSafely(table[t], view, tr, t, 1 / _range), ratio ≔ later / safe(sums),
          now ≔ weights · (view.shares @ ratio), pairs ≔ [weights[i] · ratio[j] for i, j]
      in from(t − 1, now, put(table, t, now), moves + pairs · view.shares, view),
      last ≔ exp(logFiltered[stop − 1])
  in from(stop − 2, last, put(logFiltered, stop − 1, last), zeros(S, S), _firstView(S, tr))

-- ── One sequence, by whichever route is right, added to the totals so far ──

def _filterOne(emit, tr, p0, first, stop, sofar) ≔
  let fast ≔ rescaledForward(emit, tr, p0, first, stop, sofar.filtered) in
  if fast.sound then { score ≔ sofar.score + fast.score, stuck ≔ −1, filtered ≔ fast.filtered }
  else let slow ≔ _logForward(emit, tr, p0, first, stop, logs ↦ exp(logs), fast.filtered)
       in { score ≔ sofar.score + slow.score, stuck ≔ slow.stuck, filtered ≔ slow.table }

def _countOne(emit, tr, p0, first, stop, sofar) ≔
  let added(score, stuck, pass) ≔
    { score ≔ sofar.score + score, stuck, start ≔ sofar.start + pass.occupancy[first],
      transition ≔ sofar.transition + pass.moves, occupancy ≔ pass.occupancy },
      fast ≔ rescaledForward(emit, tr, p0, first, stop, sofar.occupancy) in
  if fast.sound then added(fast.score, −1, rescaledBackward(tr, first, stop, fast.filtered))
  else let slow ≔ _logForward(emit, tr, p0, first, stop, logs ↦ logs, fast.filtered)
       in added(slow.score, slow.stuck, _logBackward(tr, first, stop, slow.table))

-- Viterbi's scores keep enough digits within this of 0.
-- >>> nearZero
-- 1000
def nearZero ≔ 1e3

-- Each state gives way by this much to the one before it. That is more than rounding, which so never decides a tie.
def _tieBreak ≔ 1e-10

-- Whether the best score is near 0, without the wait for a maximum, and in one test if every state is possible.
def _isNearZero(scores) ≔
  if all(abs(scores) < nearZero) then 1 else all(scores < nearZero) ∧ all(_total(scores > −nearZero))

-- Viterbi on the steps from `first` up to `stop`: {score, stuck, path, table, bases}. It writes into `bases`, and the
-- path and table of `sofar`. The best score of a path that ends in state j at t is bases[t] + δ[j]: what strays far
-- from 0 is moved into the base, or it would round later choices away. The table keeps δ, and the way back works out
-- where each best path came from. With few states it is quicker if the table `notesOrigins` instead. O(S²) a step.
-- >>> let sofar ≔ { path ≔ [0], table ≔ [[0, 0]] } in
-- ... viterbiPass(t ↦ fromLikelihoods([[1, 3]], t), [[1, 0], [0, 1]], [0.5, 0.5], 0, 1, sofar, [0], 0).path
-- [1]
def viterbiPass(emit, tr, p0, first, stop, sofar, bases, notesOrigins) ≔
  let logTr ≔ ln(tr), handicap ≔ _tieBreak · positions(p0),
      ranked ≔ logTr − einsum("...ij,i->...ij", ones(tr), handicap), into ≔ einsum("...ij->...ji", ranked),
      origins(δ, t) ≔ einargmax("i...,ij->j...", δ, transitionAt(ranked, t)),
      forth(t, ahead, base, table, bases) ≔
        let logs ≔ emit(t).logs, top ≔ _top(ahead + logs),
            { δ, base, isStuck } ≔
              if _isNearZero(ahead + logs) then { δ ≔ ahead + logs, base, isStuck ≔ 0 }
              else { δ ≔ ahead + (logs − _over(logs, top)), base ≔ base + top, isStuck ≔ any(top = −∞) },
            bases ≔ put(bases, t, base) in
        if isStuck then { score ≔ base, stuck ≔ t, table, bases }
        else if t + 1 ≥ stop then { score ≔ base + _top(δ), stuck ≔ −1, table ≔ put(table, t, δ), bases }
        else forth(t + 1, einmaxplus("i...,ij->j...", δ, transitionAt(logTr, t)), base,
                   put(table, t, if notesOrigins then origins(δ, t) else δ), bases),
      { score, stuck, table, bases } ≔ forth(first, ln(p0), zeroed(p0[0]), sofar.table, bases),
      origin(t, j) ≔ if rank(j) = 1 then _chosen(origins(table[t], t), j)
                     else if notesOrigins then table[t, j] else argmax(table[t] + transitionAt(into, t)[j]),
      back(t, j, path) ≔ if t ≤ first then put(path, t, j) else back(t − 1, origin(t − 1, j), put(path, t, j))
  in { score, stuck, path ≔ back(stop − 1, einargmax("s...,s->...", table[stop − 1], −handicap), sofar.path), table, bases }

-- ── Any number of sequences ──

-- Passes the totals through add(first, stop, totals) for each sequence, until one is impossible.
def _overSequences(lengths, nothing, add) ≔
  let one(first, stop, sofar) ≔ if stop > first then add(first, stop, sofar) else sofar,
      each(lengths: [N]) ≔
        let from(k, first, sofar) ≔
          if k ≥ N ∨ sofar.stuck ≥ 0 then sofar
          else from(k + 1, first + lengths[k], one(first, first + lengths[k], sofar))
        in from(0, 0, nothing)
  in if rank(lengths) = 0 then one(0, lengths, nothing) else each(lengths)

-- The forward pass: {score, stuck, filtered}, the last T×S. `stuck` is the first impossible step, or −1 if there is
-- none; `score` is the log-likelihood of all that comes before it. O(T·S²).
-- >>> trellisFilter(fromLikelihoods, [[1, 0], [0, 1]], [[1, 0], [0, 1]], [0.5, 0.5], 2, 2).stuck
-- 1
def trellisFilter(observe, source, tr, p0: [S], steps: [], lengths) ≔
  let pass ≔ _overSequences(lengths, { score ≔ 0, stuck ≔ −1, filtered ≔ zeros(steps, S) },
                            (first, stop, sofar) ↦ _filterOne(t ↦ observe(source, t), tr, p0, first, stop, sofar))
  in withDerivative(pass, y ↦ let { score, filtered } ≔ forwardBackward(observe, source, tr, p0, steps, lengths)
                              in differential({ score, stuck ≔ 0, filtered }))

-- trellisFilter of the steps from `first` up to `stop` as one sequence, written into `table`. O(S²) a step.
-- >>> trellisFilterPart(fromLikelihoods, [[1, 1], [0, 1]], [[1, 0], [0, 1]], [0.5, 0.5], 1, 2, zeros(2, 2)).filtered
-- [[0, 0], [0, 1]]
def trellisFilterPart(observe, source, tr, p0: [S], first: [], stop: [], table: [T, S]) ≔
  let nothing ≔ { score ≔ 0, stuck ≔ −1, filtered ≔ table }
  in if stop > first then _filterOne(t ↦ observe(source, t), tr, p0, first, stop, nothing) else nothing

-- Forward–backward: {score, stuck, start, transition, occupancy}, the expected counts S, S×S and T×S. They mean
-- nothing unless `stuck` is −1. O(T·S²).
-- >>> trellisCounts(fromLikelihoods, [[1, 0], [0, 1]], [[0.5, 0.5], [0.5, 0.5]], [0.5, 0.5], 2, 2).transition
-- [[0, 1], [0, 0]]
def trellisCounts(observe, source, tr, p0: [S], steps: [], lengths) ≔
  let nothing ≔ { score ≔ 0, stuck ≔ −1, start ≔ zeros(S), transition ≔ zeros(S, S), occupancy ≔ zeros(steps, S) },
      pass ≔ _overSequences(lengths, nothing,
                            (first, stop, sofar) ↦ _countOne(t ↦ observe(source, t), tr, p0, first, stop, sofar))
  in withDerivative(pass, y ↦ let { score, start, transition, occupancy } ≔
                                    forwardBackward(observe, source, tr, p0, steps, lengths)
                              in differential({ score, stuck ≔ 0, start, transition, occupancy }))

def _scoreAlong(path: [T], observe, source, tr, p0, lengths) ≔
  let isEdge ≔ sequenceEdges(lengths, T),
      arrival(t) ≔ if isEdge[t] then p0[path[t]] else transitionAt(tr, t − 1)[path[t − 1], path[t]]
  in sum(ln(arrival(t)) + observe(source, t).logs[path[t]] for t in range(T))

-- Viterbi: {score, stuck, path}, the log-probability and the T states of the likeliest path. O(T·S²).
-- >>> trellisPath(fromLikelihoods, [[1, 0], [0, 1]], [[0.5, 0.5], [0.5, 0.5]], [0.5, 0.5], 2, 2).path
-- [0, 1]
def trellisPath(observe, source, tr, p0: [S], steps: [], lengths) ≔
  let add(first, stop, sofar) ≔
    let { score, stuck, path, table } ≔
          viterbiPass(t ↦ observe(source, t), tr, p0, first, stop, sofar, zeros(steps), notesOrigins ≔ S ≤ 8)
    in { score ≔ sofar.score + score, stuck, path, table },
      nothing ≔ { score ≔ 0, stuck ≔ −1, path ≔ zeros(steps), table ≔ zeros(steps, S) },
      best ≔ _overSequences(lengths, nothing, add)
  in withDerivative({ score ≔ best.score, stuck ≔ best.stuck, path ≔ indices(best.path) }, y ↦
    { score ≔ differential(_scoreAlong(y.path, observe, source, tr, p0, lengths)), stuck ≔ 0, path ≔ 0 })

-- ── What callers do with a pass ──

-- Where step t lies among sequences laid end to end: {sequence, step}, both from 0. O(N).
-- >>> placeAmong([2, 0, 3], 3).sequence
-- 2
def placeAmong(lengths: [N], t: []) ≔
  let isBefore ≔ cumsum(lengths) ≤ t in { sequence ≔ sum(isBefore), step ≔ t − sum(select(isBefore, lengths, 0)) }

-- Groups neighbouring sequences into B batches of much the same number of steps, to be shared among threads:
-- {sequences, steps}, each the B + 1 positions at which batches begin and end. O(N).
-- >>> batchesOf([5000, 3000, 2000]).steps
-- [0, 5000, 10000]
def batchesOf(lengths: [N]) ≔
  let starts ≔ concatenate([0], cumsum(lengths)), total ≔ starts[N],
      batches ≔ max(min(floor(total / max(maximum(lengths), 4096)), 32), 1),
      sequences ≔ [if b = batches then N else sum(starts[k] < b · total / batches for k) for b in range(batches + 1)]
  in { sequences, steps ≔ starts[sequences] }

-- Gives the result of a pass back, or stops the call at the step where its sequence became impossible.
-- >>> ifPossible({ stuck ≔ −1, score ≔ 0 }).score
-- 0
def ifPossible(pass, lengths ≔ 0) ≔
  if rank(lengths) = 0 then
    require pass.stuck < 0
      else "the sequence is impossible at step {pass.stuck}: no state that can be reached there can emit it" in
    pass
  else let place ≔ placeAmong(lengths, pass.stuck) in
    require pass.stuck < 0
      else "sequence {place.sequence} is impossible at its step {place.step}, which is step {pass.stuck} of them all" in
    pass

-- The log-likelihood that a pass found, −∞ if a sequence is impossible.
-- >>> trellisScore({ stuck ≔ −1, score ≔ −2 })
-- -2
def trellisScore(pass) ≔ if pass.stuck < 0 then pass.score else −∞

-- `lengths` cuts that many steps into sequences. Gives 1, or stops the call. O(N).
-- >>> checkLengths([2, 0, 3], 5)
-- 1
def checkLengths(lengths, steps: []) ≔
  require lengths ≥ 0 ∧ floor(lengths) = lengths else "lengths must be whole numbers, 0 or more" in
  let total ≔ sum(lengths) in
  if rank(lengths) = 1 then _checkTotal(lengths, total, steps)
  else require total = steps else "lengths is {total}, but must list lengths that add up to {steps}" in 1

def _checkTotal(lengths, total, steps) ≔
  let last ≔ placeAmong(lengths, steps).sequence in
  require total ≤ steps
    else "lengths add up to {total}, but there are {steps} steps: lengths[{last}] runs past the end" in
  require total = steps
    else "lengths add up to {total}, but there are {steps} steps: step {total} is in no sequence" in 1

-- Expected counts as probabilities along the last axis. A row with no counts is taken from `kept`. One pass.
-- >>> proportionsOr([[1, 3], [0, 0]], [[1, 0], [1, 0]])
-- [[0.25, 0.75], [1, 0]]
def proportionsOr(counts, kept) ≔
  let totals ≔ einsum("...,...j->...j", einsum("...j->...", counts), ones(counts))
  in select(totals > 0, counts / totals, kept)
