-- Forward–backward and Viterbi, written once for every hidden Markov module.
--
-- The emissions are read through a definition: observe(source, t) gives step t's likelihoods as the record
-- {weights, shift, logs}, where logs = ln(weights) + shift. `tr` is S×S, or has a leading axis whose entry t leads
-- from step t. `lengths` is the number of steps, or a vector for several sequences laid end to end.
-- With fromLogLikelihoods, the rows of `tr` must sum to about 1.
-- The passes do not check their input. Tables that the caller does not use are never made.

-- The emissions of step t, from a T×S table of likelihoods.
-- >>> fromLikelihoods([[0.5, 1]], 0).weights
-- [0.5, 1]
def fromLikelihoods(em, t) ≔ { weights ≔ em[t], shift ≔ 0, logs ≔ ln(em[t]) }

-- The emissions of step t, from a T×S table of log-likelihoods.
-- >>> fromLogLikelihoods([[−900, −900]], 0).weights
-- [1, 1]
def fromLogLikelihoods(logEm, t) ≔
  let top ≔ maximum(logEm[t]) in { weights ≔ exp(logEm[t] − top), shift ≔ top, logs ≔ logEm[t] }

def _leading(tr, t) ≔ if rank(tr) = 2 then tr else tr[t]

-- ── The fast route: probabilities, rescaled now and then ──

-- Underflow loses less than 1e-280, so a sum that is above this has lost nothing that rounding would not.
def _least ≔ 1e-250

-- Transitions above 1, which only a constant `tr` may have, magnify that loss.
def _leastThrough(tr) ≔ if rank(tr) = 2 then _least · max(maximum(tr), 1) else _least

-- Whether some state that can be reached has fallen so low that underflow may have had a part in it.
def _hasLost(next, least, ahead, logs, tr) ≔
  if sum(next ≥ least) = count(next) then 0
  else maximum(next < least ∧ einsum("i,ij->j", ahead > 0 ∧ logs > −∞, tr) > 0)

-- `ahead` is proportional to the distribution at t given the steps before it.
def _forward(observe, source, tr, t, stop, ahead, score, filtered) ≔
  let seen ≔ observe(source, t), joint ≔ ahead · seen.weights, total ≔ sum(joint), score ≔ score + seen.shift,
      filtered ≔ put(filtered, t, joint / total), inRange ≔ _least ≤ total ≤ 1e40 in
  if t + 1 ≥ stop then { sound ≔ inRange, score ≔ score + ln(total), filtered ≔ filtered }
  else let next ≔ einsum("i,ij->j", joint, _leading(tr, t)) in
    if _hasLost(next, _leastThrough(tr), ahead, seen.logs, _leading(tr, t))
    then { sound ≔ 0, score ≔ score, filtered ≔ filtered }
    else if 1e-20 < total < 1e20 then _forward(observe, source, tr, t + 1, stop, next, score, filtered)
    else if inRange then _forward(observe, source, tr, t + 1, stop, next / total, score + ln(total), filtered)
    else { sound ≔ 0, score ≔ score, filtered ≔ filtered }

-- Turns the filtered rows into posteriors, from t down, with no need of the emissions. `later` is the posterior at
-- t + 1. With a constant `tr`, the caller multiplies `moves` by it.
def _backward(tr, first, t, later, table, moves) ≔
  if t < first then { occupancy ≔ table, moves ≔ moves }
  else
    let belief ≔ table[t], ahead ≔ einsum("i,ij->j", belief, _leading(tr, t)),
        ratio ≔ later · select(ahead > 0, 1 / ahead, 0),
        now ≔ select(belief > 0, belief · einsum("ij,j->i", _leading(tr, t), ratio), 0),
        pairs ≔ einsum("i,j->ij", belief, ratio) in
    _backward(tr, first, t − 1, now, put(table, t, now / sum(now)),
              moves + (if rank(tr) = 2 then pairs else pairs · tr[t]))

def _scaledPosterior(tr, first, stop, filtered) ≔
  let last ≔ filtered[stop − 1], pass ≔ _backward(tr, first, stop − 2, last, filtered, zeros(count(last), count(last)))
  in { occupancy ≔ pass.occupancy, moves ≔ if rank(tr) = 2 then pass.moves · tr else pass.moves }

-- ── The safe route: logarithms ──

-- Carries log-probabilities through a transition matrix, losing no state however unlikely. O(S²).
-- >>> logAhead([0, −2000], [[1, 0], [0, 1]])
-- [0, -2000]
def logAhead(logs: [S], tr: [S, S]) ≔
  let top ≔ maximum(logs), next ≔ einsum("i,ij->j", exp(logs − top), tr) in
  if minimum(_leastThrough(tr) ≤ next < ∞) then top + ln(next) else einlogsum("i,ij->j", logs, ln(tr))

-- The moves out of states with the log-probabilities `anchor`, as shares of the `peak`, the likeliest move into each
-- state. That takes S² exponentials, but serves for as long as the log-probabilities stay near the anchor.
def _anchored(anchor, tr) ≔
  let routes ≔ lifted(tr, anchor) + ln(tr), peak ≔ einmax("ij->j", routes)
  in { anchor ≔ anchor, peak ≔ peak, shares ≔ exp(einmaxplus("ij,j->ij", routes, −select(peak > −∞, peak, 0))) }

-- One move from `logs`. It leaves the log-probabilities peak + top + ln(sums).
def _moved(logs, view) ≔
  let gaps ≔ select(logs > −∞, logs − view.anchor, −∞), top ≔ maximum(gaps), weights ≔ exp(gaps − top)
  in { view ≔ view, top ≔ top, weights ≔ weights, sums ≔ einsum("i,ij->j", weights, view.shares) }

-- The same, from a new anchor if the old one leaves a sum below `least`, or has a `top` that would cancel the peak.
def _movedSafely(logs, view, tr, t, least) ≔
  let move ≔ _moved(logs, view) in
  if rank(tr) = 2 ∧ abs(move.top) < 1e3 ∧ sum(move.sums ≥ least ∨ view.peak = −∞) = count(logs) then move
  else _moved(logs, _anchored(logs, _leading(tr, t)))

-- Anchoring all states alike serves a chain without zeros for good.
def _firstView(states, tr) ≔ _anchored(zeros(states), if rank(tr) = 2 then tr else zeros(states, states))

-- `top` comes off the emissions first, or those of a wild outlier would round `ahead` away.
def _logForward(observe, source, tr, t, stop, ahead, score, logFiltered, filtered,
                view ≔ _firstView(count(ahead), tr)) ≔
  let logs ≔ observe(source, t).logs, top ≔ maximum(ahead + logs), joint ≔ ahead + (logs − top),
      total ≔ einlogsum("s->", joint), belief ≔ joint − total, reached ≔ score + (top + total),
      logFiltered ≔ put(logFiltered, t, belief), filtered ≔ put(filtered, t, exp(belief)) in
  if ¬(abs(top) < ∞) then { score ≔ score, stuck ≔ t, logFiltered ≔ logFiltered, filtered ≔ filtered }
  else if t + 1 ≥ stop then { score ≔ reached, stuck ≔ −1, logFiltered ≔ logFiltered, filtered ≔ filtered }
  else let move ≔ _movedSafely(belief, view, tr, t, _least) in
    _logForward(observe, source, tr, t + 1, stop, move.view.peak + (move.top + ln(move.sums)), reached,
                logFiltered, filtered, move.view)

-- Each state at t + 1 shares its posterior among the states that could have led to it. Dividing by the sums magnifies
-- what underflow took from small shares, so they are held to a higher floor here.
def _logBackward(tr, first, t, later, table, moves, view ≔ _firstView(count(later), tr)) ≔
  if t < first then { occupancy ≔ table, moves ≔ moves }
  else
    let move ≔ _movedSafely(table[t], view, tr, t, 1e-20), ratio ≔ later / safe(move.sums),
        now ≔ move.weights · einsum("ij,j->i", move.view.shares, ratio) in
    _logBackward(tr, first, t − 1, now, put(table, t, now),
                 moves + einsum("i,j->ij", move.weights, ratio) · move.view.shares, move.view)

def _logPosterior(tr, first, stop, logFiltered) ≔
  let last ≔ exp(logFiltered[stop − 1])
  in _logBackward(tr, first, stop − 2, last, put(logFiltered, stop − 1, last), zeros(count(last), count(last)))

-- ── One sequence, by whichever route is right, added to the totals so far ──

def _filterOne(observe, source, tr, p0, first, stop, sofar) ≔
  let fast ≔ _forward(observe, source, tr, first, stop, p0, 0, sofar.filtered) in
  if fast.sound then { score ≔ sofar.score + fast.score, stuck ≔ −1, filtered ≔ fast.filtered }
  else let slow ≔ _logForward(observe, source, tr, first, stop, ln(p0), 0, zeroed(fast.filtered), fast.filtered)
       in { score ≔ sofar.score + slow.score, stuck ≔ slow.stuck, filtered ≔ slow.filtered }

def _added(sofar, score, stuck, first, pass) ≔
  { score ≔ sofar.score + score, stuck ≔ stuck, start ≔ sofar.start + pass.occupancy[first],
    transition ≔ sofar.transition + pass.moves, occupancy ≔ pass.occupancy }

def _countOne(observe, source, tr, p0, first, stop, sofar) ≔
  let fast ≔ _forward(observe, source, tr, first, stop, p0, 0, sofar.occupancy) in
  if fast.sound then _added(sofar, fast.score, −1, first, _scaledPosterior(tr, first, stop, fast.filtered))
  else let slow ≔ _logForward(observe, source, tr, first, stop, ln(p0), 0, fast.filtered, zeroed(fast.filtered))
       in _added(sofar, slow.score, slow.stuck, first, _logPosterior(tr, first, stop, slow.logFiltered))

-- With few states it is quicker to note where each best path came from than to work that out on the way back.
def _notesOrigins(scores) ≔ count(scores) ≤ 8

-- |maximum(scores)| < 1e4, without the wait for a maximum.
def _isNearZero(scores) ≔ sum(scores < 1e4) = count(scores) ∧ sum(scores > −1e4) > 0

-- The table takes the best score of a path that ends in each state, or else, in all but its last row, those notes.
-- Scores that stray far from 0 are moved into `base`, or they would round the later choices away.
def _bestScores(observe, source, logTr, t, stop, ahead, base, table) ≔
  let logs ≔ observe(source, t).logs, best ≔ ahead + logs, top ≔ maximum(best),
      now ≔ if _isNearZero(best) then { best ≔ best, base ≔ base, isStuck ≔ 0 }
            else { best ≔ ahead + (logs − top), base ≔ base + top, isStuck ≔ top = −∞ } in
  if now.isStuck then { score ≔ −∞, stuck ≔ t, table ≔ table }
  else if t + 1 ≥ stop then { score ≔ now.base + maximum(now.best), stuck ≔ −1, table ≔ put(table, t, now.best) }
  else let moves ≔ _leading(logTr, t) in
    _bestScores(observe, source, logTr, t + 1, stop, einmaxplus("i,ij->j", now.best, moves), now.base,
                put(table, t, if _notesOrigins(logs) then einargmax("i,ij->j", now.best, moves) else now.best))

def _origin(row, into, state) ≔ if _notesOrigins(row) then row[state] else argmax(row + into[state])

def _retrace(into, table, first, t, state, path) ≔
  if t ≤ first then put(path, t, state)
  else _retrace(into, table, first, t − 1, _origin(table[t − 1], _leading(into, t − 1), state), put(path, t, state))

def _decodeOne(observe, source, logs, p0, first, stop, sofar) ≔
  let pass ≔ _bestScores(observe, source, logs.from, first, stop, ln(p0), 0, sofar.table), table ≔ pass.table in
  { score ≔ sofar.score + pass.score, stuck ≔ pass.stuck,
    path ≔ _retrace(logs.into, table, first, stop − 1, argmax(table[stop − 1]), sofar.path), table ≔ table }

-- ── Any number of sequences ──

def _each(one, observe, source, tr, p0, lengths: [N], k, first, sofar) ≔
  if k ≥ N ∨ sofar.stuck ≥ 0 then sofar
  else let stop ≔ first + lengths[k] in
    _each(one, observe, source, tr, p0, lengths, k + 1, stop,
          if stop > first then one(observe, source, tr, p0, first, stop, sofar) else sofar)

def _over(one, observe, source, tr, p0, lengths, nothing) ≔
  if rank(lengths) > 0 then _each(one, observe, source, tr, p0, lengths, 0, 0, nothing)
  else if lengths > 0 then one(observe, source, tr, p0, 0, lengths, nothing)
  else nothing

-- The forward pass: {score, stuck, filtered}, the last T×S. `stuck` is the first impossible step, or −1 if there is
-- none; `score` is the log-likelihood of all that comes before it. O(T·S²).
-- >>> trellisFilter(fromLikelihoods, [[1, 0], [0, 1]], [[1, 0], [0, 1]], [0.5, 0.5], 2, 2).stuck
-- 1
def trellisFilter(observe, source, tr, p0: [S], steps: [], lengths) ≔
  _over(_filterOne, observe, source, tr, p0, lengths, { score ≔ 0, stuck ≔ −1, filtered ≔ zeros(steps, S) })

-- trellisFilter of the steps from `first` up to `stop` as one sequence, written into `table`. O(S²) a step.
-- >>> trellisFilterPart(fromLikelihoods, [[1, 1], [0, 1]], [[1, 0], [0, 1]], [0.5, 0.5], 1, 2, zeros(2, 2)).filtered
-- [[0, 0], [0, 1]]
def trellisFilterPart(observe, source, tr, p0: [S], first: [], stop: [], table: [T, S]) ≔
  let nothing ≔ { score ≔ 0, stuck ≔ −1, filtered ≔ table }
  in if stop > first then _filterOne(observe, source, tr, p0, first, stop, nothing) else nothing

-- Forward–backward: {score, stuck, start, transition, occupancy}, the expected counts S, S×S and T×S. They mean
-- nothing unless `stuck` is −1. O(T·S²).
-- >>> trellisCounts(fromLikelihoods, [[1, 0], [0, 1]], [[0.5, 0.5], [0.5, 0.5]], [0.5, 0.5], 2, 2).transition
-- [[0, 1], [0, 0]]
def trellisCounts(observe, source, tr, p0: [S], steps: [], lengths) ≔
  _over(_countOne, observe, source, tr, p0, lengths,
        { score ≔ 0, stuck ≔ −1, start ≔ zeros(S), transition ≔ zeros(S, S), occupancy ≔ zeros(steps, S) })

-- Viterbi: {score, stuck, path}, the log-probability and the T states of the likeliest path. O(T·S²).
-- >>> trellisPath(fromLikelihoods, [[1, 0], [0, 1]], [[0.5, 0.5], [0.5, 0.5]], [0.5, 0.5], 2, 2).path
-- [0, 1]
def trellisPath(observe, source, tr, p0: [S], steps: [], lengths) ≔
  let best ≔ _over(_decodeOne, observe, source, { from ≔ ln(tr), into ≔ ln(einsum("...ij->...ji", tr)) }, p0, lengths,
                   { score ≔ 0, stuck ≔ −1, path ≔ zeros(steps), table ≔ zeros(steps, S) })
  in { score ≔ best.score, stuck ≔ best.stuck, path ≔ indices(best.path) }

-- ── What callers do with a pass ──

-- Where step t lies among sequences laid end to end: {sequence, step}, both from 0. O(N).
-- >>> placeAmong([2, 0, 3], 3).sequence
-- 2
def placeAmong(lengths: [N], t: []) ≔
  let isBefore ≔ cumsum(lengths) ≤ t in { sequence ≔ sum(isBefore), step ≔ t − sum(select(isBefore, lengths, 0)) }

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
  require total = steps ∨ rank(lengths) = 1 else "lengths is {total}, but must list lengths that add up to {steps}" in
  let each ≔ reshape(lengths, size(lengths)), last ≔ placeAmong(each, steps).sequence in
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
