-- One long sequence, cut into stretches that run on all cores, and side by side in vector lanes.
--
-- A step waits for the one before it, but most chains soon forget where they began. So each stretch begins a `margin`
-- early, from even odds, and ends a margin late. Where two stretches meet, both have worked out the same step. If they
-- agree there to rounding, so does all that follows, since no step of these passes widens a relative difference.
-- Otherwise the result is dropped, and Workings.Trellis takes the sequence in one piece. The arguments are as there,
-- but that `source` has a row for each step, and check(rows) must hold of all its rows.

open Prelude.Workings.Trellis

def _lanes ≔ 8

-- More states than this fill the lanes by themselves.
def _fewStates ≔ 8

-- Two stretches agree if they differ by no more than this share.
def _rounding ≔ 3e-14

def _isClose(a, b) ≔ all(abs(a − b) ≤ _rounding · b)

-- ── Cutting ──

-- A trial compares its two starts after every so many steps, and gives up after the longest.
def _trialSteps ≔ 16

def _longestTrial ≔ 4096

-- Twice the steps that two starts take to agree, at the slowest of a few places; ∞ if stretches would not pay.
def _margin(job) ≔
  let { observe, source, tr, steps } ≔ job, S ≔ rows(tr),
      half ≔ _lanes / 2, places ≔ floor(mod(range(_lanes), half) · steps / half),
      from(t, ahead) ≔
        let emit(u) ≔ observe(source, places + (t + u)), next ≔ t + _trialSteps,
            { sound, last } ≔ rescaledForward(emit, tr, ahead, 0, _trialSteps, zeros(_trialSteps, S, _lanes)) in
        if ¬sound ∨ next > min(steps / (8 · _lanes), _longestTrial) then ∞
        else if _isClose(last[:, :half], last[:, half:]) then 2 · next
        else from(next, einsum("ib,ij->jb", last, tr))
  in from(0, [if b < half then 1 else s + 1 for s in range(S), b in range(_lanes)])

-- How many stretches to make: an even number of groups of `width`, each much longer than its margins.
def _stretchesOf(steps, margin, width) ≔
  2 · width · ceil(steps / (2 · width · max(16 · margin, sqrt(steps), 4096 / width)))

-- pass(emit, entering, k) for each group of `width` of the N stretches, where k numbers those of the group. Stretch k
-- runs for `span` steps from startOf(k). Checking a group's rows here brings them to the core that needs them.
def _inGroups(job, N, width, startOf, span, pass) ≔
  [let k ≔ if width = 1 then g else g · width + range(width), start ≔ startOf(k) in
   require job.check(job.source[minimum(start):maximum(start) + span]) in
   pass(t ↦ job.observe(job.source, start + t), [select(start = 0, p, 1) for p in job.p0], k)
   for g in range(N / width)]

def _tableFor(row, length) ≔ [zeroed(row) for t in range(length)]

-- Stretches that keep `length` steps each, from an offset into the `span` that they run. The first and the last have no
-- outer margin. Only the first `used` begin before the end, and a table of `room` rows holds all that any keeps.
def _windows(steps, margin, width) ≔
  let N ≔ _stretchesOf(steps, margin, width), length ≔ ceil(steps / N), span ≔ length + 2 · margin,
      startOf(k) ≔ min(max(k · length − margin, 0), steps − span), offsetOf(k) ≔ k · length − startOf(k)
  in { N, length, span, startOf, offsetOf, used ≔ ceil(steps / length), room ≔ span + margin + N }

-- That many rows of a table from `offset` on; side by side, those of each stretch in turn.
def _kept(table, offset, length) ≔
  if rank(offset) = 0 then table[offset:offset + length]
  else einsum("t...b->bt...", table)[[b for b in positions(offset), u in range(length)],
                                     [offset[b] + u for b, u in range(length)]]

-- A stretch's rows at the first step that it keeps, and at the first that the next one keeps.
def _ends(table, offset, length) ≔ { first ≔ _kept(table, offset, 1), next ≔ _kept(table, offset + length, 1) }

-- Whether each of the first `used` of N stretches takes up where the one before it left off.
def _meet(ends, N, used, agree) ≔
  let flat(v) ≔ reshape(v, N, size(v) / N) in agree(flat(ends.first)[1:used], flat(ends.next)[:used − 1])

-- ── The passes. Each fails if its stretches do not meet. ──

def _score(job, margin, width) ≔
  -- No stretch needs to end late, and the first margin takes up the steps that are left over.
  let { tr, steps } ≔ job, N ≔ _stretchesOf(steps, margin, width),
      length ≔ floor((steps − margin) / N), margin ≔ steps − N · length,
      pass(emit, entering, k) ≔
        let until(stop) ≔
          let { sound, score, last } ≔ rescaledForward(emit, tr, entering, 0, stop, _tableFor(entering, stop)) in
          require sound in { score, last ≔ einsum("s...->...s", last) }
        in { early ≔ until(margin), late ≔ until(margin + length) },
      { early, late } ≔ _inGroups(job, N, width, k ↦ k · length, margin + length, pass),
      score ≔ flatten(early.score)[0] + sum(late.score − early.score) in
  require abs(score) < ∞ ∧ _meet({ first ≔ early.last, next ≔ late.last }, N, N, _isClose) in { score, stuck ≔ −1 }

def _occupancy(job, margin, width) ≔
  let { tr, steps } ≔ job, { N, length, span, startOf, offsetOf, used, room } ≔ _windows(steps, margin, width),
      pass(emit, entering, k) ≔
        let { sound, filtered } ≔ rescaledForward(emit, tr, entering, 0, span, _tableFor(entering, room)) in
        require sound in
        let forth ≔ _ends(filtered, offsetOf(k), length), { occupancy } ≔ rescaledBackward(tr, 0, span, filtered)
        in { forth, back ≔ _ends(occupancy, offsetOf(k), length), kept ≔ _kept(occupancy, offsetOf(k), length) },
      { forth, back, kept } ≔ _inGroups(job, N, width, startOf, span, pass) in
  require _meet(forth, N, used, _isClose) ∧ _meet(back, N, used, _isClose) in
  { occupancy ≔ reshape(kept, N · length, rows(tr))[:steps], stuck ≔ −1 }

-- Whether two tables of Viterbi's scores differ only by a number for each row, and by rounding.
def _isParallel(a, b) ≔
  let behind(δ) ≔ [δ[k, s] − maximum(δ[k]) for k, s]
  in all(behind(a) = behind(b) ∨ abs(behind(a) − behind(b)) < _rounding · (nearZero + abs(a)))

def _path(job, margin, width) ≔
  let { tr, steps } ≔ job, { N, length, span, startOf, offsetOf, used, room } ≔ _windows(steps, margin, width),
      pass(emit, entering, k) ≔
        let numbers ≔ _tableFor(entering[0], room), blank ≔ { table ≔ _tableFor(entering, room), path ≔ numbers },
            { stuck, score, path, table, bases } ≔ viterbiPass(emit, tr, entering, 0, span, blank, numbers, 0) in
        require stuck < 0 in
        { score, δ ≔ _ends(table, offsetOf(k), length), base ≔ _ends(bases, offsetOf(k), length),
          state ≔ _ends(path, offsetOf(k), length), path ≔ _kept(path, offsetOf(k), length) },
      { score, δ, base, state, path } ≔ _inGroups(job, N, width, startOf, span, pass),
      best(δ, base) ≔ flatten(base) + flatten(einmax("...s->...", δ)),
      -- At each meeting, the later stretch's scores lack what came before its start.
      lacks ≔ best(δ.next, base.next)[:used − 1] − best(δ.first, base.first)[1:used],
      score ≔ flatten(score)[used − 1] + sum(lacks) in
  require abs(score) < ∞ ∧ _meet(δ, N, used, _isParallel) ∧ _meet(state, N, used, (a, b) ↦ all(a = b)) in
  { score, stuck ≔ −1, path ≔ indices(flatten(path)[:steps]) }

-- ── In stretches, or else in one piece ──

-- A sequence is worth cutting if it has this many steps and emissions.
def _isLong(steps, states) ≔ steps ≥ 4096 ∧ steps · states ≥ 2^16

def _inStretches(passOf, job) ≔
  let margin ≔ _margin(job) in
  require margin < ∞ in if rows(job.tr) ≤ _fewStates then passOf(job, margin, _lanes) else passOf(job, margin, 1)

-- Stretches take five times as long to compile as one piece, so they wait until a definition has proved hot.
def _quickest(cut, trellis, wanted, observe, check, source, tr, p0, lengths) ≔
  let steps ≔ rows(source),
      inOnePiece() ≔ require check(source) in wanted(trellis(observe, source, tr, p0, steps, lengths)) in
  if ¬(if rank(tr) = 2 ∧ rank(lengths) = 0 then _isHot() else 0) then inOnePiece()
  else if _isLong(steps, rows(tr)) then orElse(cut({ observe, check, source, tr, p0, steps }), inOnePiece())
  else inOnePiece()

-- The {score, stuck} of trellisFilter. O(T·S²).
-- >>> quickScore(fromLikelihoods, em ↦ 1, [[1, 0], [0, 1]], [[1, 0], [0, 1]], [0.5, 0.5], 2).stuck
-- 1
def quickScore(observe, check, source, tr, p0, lengths) ≔
  let wanted(pass) ≔ { score ≔ pass.score, stuck ≔ pass.stuck }
  in _quickest(job ↦ _inStretches(_score, job), trellisFilter, wanted, observe, check, source, tr, p0, lengths)

-- The {occupancy, stuck} of trellisCounts. O(T·S²).
-- >>> quickOccupancy(fromLikelihoods, em ↦ 1, [[1, 3]], [[1, 0], [0, 1]], [0.5, 0.5], 1).occupancy
-- [[0.25, 0.75]]
def quickOccupancy(observe, check, source, tr, p0, lengths) ≔
  let wanted(pass) ≔ { occupancy ≔ pass.occupancy, stuck ≔ pass.stuck }
  in _quickest(job ↦ _inStretches(_occupancy, job), trellisCounts, wanted, observe, check, source, tr, p0, lengths)

-- The {score, stuck, path} of trellisPath. O(T·S²).
-- >>> quickPath(fromLikelihoods, em ↦ 1, [[1, 3]], [[1, 0], [0, 1]], [0.5, 0.5], 1).path
-- [1]
def quickPath(observe, check, source, tr, p0, lengths) ≔
  _quickest(job ↦ _inStretches(_path, job), trellisPath, pass ↦ pass, observe, check, source, tr, p0, lengths)
