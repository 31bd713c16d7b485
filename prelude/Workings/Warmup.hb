-- Plans the rounds of Markov chains: where they start, what they learn, and when they are ready to be kept.
--
-- A few more scouts than chains set out from scattered points, and each learns its own scales. The chains go on from
-- scouts that are far apart, among those that have kept up. They learn one metric, in ever longer windows, until they
-- agree or the warm-up is spent. A last window settles the step size.
--
-- A chain is the record {at, value, slope, scale, step, seed}, and `chains` has a row for each. A run is what a round
-- gives: {at, value, slope, step}, for each chain and transition.
open Prelude.Statistics
open Prelude.Workings.Metric

-- ── The stages ──

def _placing ≔ 0

def _scouting ≔ 1

def _learning ≔ 2

def _settling ≔ 3

def _sampling ≔ 4

def _spareScouts ≔ 4

def _scoutingWindows ≔ [4, 4, 8, 8, 16]

def _shortestWindow ≔ 25

-- A round holds about this many numbers for each chain, unless it would be too short to learn from.
def _roundEntries ≔ 250000

-- A rough step is taken in at most this many parts. Where that is too few, the user should hear of it.
def _finest ≔ 8

-- From this many coordinates on, a step is a pair of leaps. With leaps past the longest, a pair could land each
-- draw opposite the one before.
def _manyCoordinates ≔ 8

def _longestPaired ≔ 0.7

def _settlingLength(options) ≔ ceil(options.warmup / 20)

-- The settings of the next round, {length, depth, finest, leaps, longest, gain, acceptance, isKept, isProbe, share}.
-- The step size adapts at the rate `gain`, up to `longest`, and each transition is the `share` of the whole job. O(1).
-- >>> let options ≔ { draws ≔ 9, warmup ≔ 9, chains ≔ 1, seed ≔ 0, acceptance ≔ 0.8 }
-- ... in roundOf(stateAt([[3]], 0), options).depth
-- 1
def roundOf(state, options) ≔
  let { stage, thinning } ≔ state, length ≔ thinning · state.length, isScout ≔ stage ≤ _scouting,
      isPaired ≔ ¬isScout ∧ columns(state.chains.at) ≥ _manyCoordinates,
      expected ≔ thinning · (options.draws − state.kept)
                 + select(stage < _sampling, max(options.warmup / 5, 2 · length), 0)
  in { length, depth ≔ [1, 5, 8, 10, 10][stage], finest ≔ select(isScout, 1, _finest),
       leaps ≔ 1 + isPaired, longest ≔ select(isPaired, _longestPaired, ∞),
       gain ≔ [0, 2, 1, 0.3, 0][stage], acceptance ≔ options.acceptance, isKept ≔ stage = _sampling, isProbe ≔ 0,
       share ≔ select(isScout, 0, (1 − state.done) / expected / options.chains) }

-- Where each chain stands after a run.
def _movedOn(chains, run) ≔
  let last ≔ columns(run.value) − 1
  in { chains with at ≔ run.at[:, last], value ≔ run.value[:, last], slope ≔ run.slope[:, last],
       step ≔ run.step[:, last], seed ≔ uniform(chains.seed, −1) }

-- ── Starts ──

-- A chain with this value and a step of 0 takes whatever it finds where it stands.
def _unknown ≔ −1e300

-- Whether chains have found a density where they were placed. O(size).
-- >>> hasDensity([−1e300, −5])
-- [0, 1]
def hasDensity(value) ≔ value > _unknown

-- Where the scouts set out. The first is at the start. Of the others, one in four is near it and the rest are far.
-- `isBounded` marks the coordinates that are logarithms or logits. O(chains·n).
-- >>> scoutsAround([3], [0], { chains ≔ 2, seed ≔ 0 })[0]
-- [3]
def scoutsAround(start: [n], isBounded, options) ≔
  let count ≔ options.chains + _spareScouts, seed ≔ uniform(uniform(options.seed, −3), range(count)),
      near ≔ select(isBounded, 0.5, safe(abs(start)) / 2), far ≔ select(isBounded, 2, 2 · max(abs(start), 1))
  in [start + (c > 0) · [near, far][mod(c, 4) > 0] · (2 · uniform(seed[c], range(n)) − 1) for c in range(count)]

-- A scout that has no density goes back to the start. A steep slope is the first sign of a small scale.
def _placed(state, run, refuse) ≔
  let found ≔ _movedOn(state.chains, run), isIn ≔ hasDensity(found.value) in
  require (if isIn[0] then 1 else refuse(found.at[0])) in
  let chains ≔ found[isIn · positions(isIn)], scale ≔ min(1 / sqrt(abs(chains.slope)), max(abs(chains.at), 1))
  in { state with stage ≔ _scouting, length ≔ _scoutingWindows[0],
       chains ≔ { chains with scale, step ≔ ones(isIn) / 4, seed ≔ found.seed } }

-- ── Warm-up ──

-- How far a new scale may pass the spread of the draws: those of a scout have hardly begun to spread.
def _trustInScouts ≔ 1000

def _trustInChains ≔ 3

-- While a scale changes by this factor, the windows stay short.
def _fastGrowth ≔ 5

-- The chains may fail to agree on a coordinate in a warm-up of a fair length. It then has no end if its scale has grown
-- so many times, or if it lies on a ridge that is so many times as long as it is wide.
def _fairWarmup ≔ 300

def _endlessGrowth ≔ 1e4

def _endlessRidge ≔ 1e7

def _ownScales(chains, run, trust) ≔
  [scalesOf(centred(run.at[c]), centred(run.slope[c]), trust, chains.scale[c]) for c]

-- The step size that keeps the same error in the energy, if the new scales are the true ones.
def _carriedStep(step, old, new) ≔ min(step · (sum((old / new)^4) / count(new))^0.25, 2)

-- Whether each chain is near mass that counts. One that is stranded has a far lower density than the best, and is not
-- wide enough to make up for that.
def _hasKeptUp(run, scales: [m, n]) ≔
  let half ≔ floor(columns(run.value) / 2), height ≔ [mean(values[half:]) for values in run.value],
      mass ≔ height + einsum("cj->c", ln(scales)), best ≔ argmax(mass), margin ≔ 8 + 1.5 · sqrt(n)
  in height ≥ height[best] − margin ∨ mass ≥ mass[best] − margin

-- `wanted` rows of `at` that may be taken, each the farthest from those before it. So every mode that was found keeps a
-- chain.
def _farApart(at: [m, n], scales, mayTake, wanted) ≔
  let first ≔ argmax(mayTake), distances(i) ≔ [sum(((row − at[i]) / scales[first])²) for row in at],
      picks[k in range(wanted)] ≔
        let gaps ≔ if k = 0 then select(mayTake, ∞, −1) else picks[k − 1].gaps, row ≔ argmax(gaps)
        in { row, gaps ≔ min(gaps, distances(row)) }
  in picks.row

-- The last two windows give stragglers time to catch up, and scales time to grow.
def _mustScoutOn(state, run) ≔
  let left ≔ count(_scoutingWindows) − 1 − state.window, scales ≔ _ownScales(state.chains, run, _trustInChains),
      isGrowing ≔ einsum("cj->j", ln(scales / state.chains.scale)) > rows(scales) · ln(_fastGrowth)
  in left > 2 ∨ (left > 0 ∧ (any(isGrowing) ∨ ¬all(_hasKeptUp(run, scales))))

def _scouted(state, run) ≔
  let chains ≔ _movedOn(state.chains, run), scale ≔ _ownScales(chains, run, _trustInScouts), window ≔ state.window + 1,
      step ≔ [_carriedStep(chains.step[c], chains.scale[c], scale[c]) for c]
  in { state with chains ≔ { chains with scale, step }, window, length ≔ _scoutingWindows[window] }

-- The chains agree if the means of their halves vary by less than this share of the variance within those.
def _agreement ≔ 0.3

def _isApart(at: [m, length, n]) ≔
  let half ≔ floor(length / 2), halves ≔ reshape(at[:, :2 · half], 2 · m, half, n),
      means ≔ einsum("cij->cj", halves) / half, within ≔ einsum("cij->j", [centred(each) for each in halves]²) / half
  in ¬(einsum("cj->j", centred(means)²) < _agreement · within)

def _typical(steps) ≔ exp(mean(ln(steps[:, floor(columns(steps) / 2):])))

def _learnt(state, run, options) ≔
  let moved ≔ _movedOn(state.chains, run), scales ≔ _ownScales(moved, run, _trustInChains), n ≔ columns(scales),
      hasKeptUp ≔ _hasKeptUp(run, scales), taken ≔ _farApart(moved.at, scales, hasKeptUp, options.chains),
      pooled(x) ≔ reshape([centred(x[c]) for c in taken], options.chains · state.length, n),
      x ≔ pooled(run.at), g ≔ pooled(run.slope), old ≔ moved.scale[taken[0]],
      scale ≔ scalesOf(x, g, _trustInChains, old),
      metric ≔ stretchesOf([row / scale for row in x], [row · scale for row in g], _trustInChains),
      left ≔ floor(options.warmup − _settlingLength(options) − state.used),
      isEarly ≔ state.stage = _scouting ∨ any(abs(ln(scale / old)) > ln(_fastGrowth)),
      length ≔ min(select(isEarly, _shortestWindow, 2 · state.length), left, max(100, floor(4 · _roundEntries / n))),
      isApart ≔ _isApart(run.at), isSpent ≔ left < max(state.length / 2, _shortestWindow),
      isReady ≔ isSpent ∨ (state.used ≥ options.warmup / 5 ∧ ¬isEarly ∧ all(hasKeptUp) ∧ ¬any(isApart)),
      firstScale ≔ if state.stage = _scouting then scale else state.firstScale,
      isLoose ≔ scale > _endlessGrowth · firstScale ∨ spreadOf(x) · spreadOf(g) > _endlessRidge
  in { state with stage ≔ select(isReady, _settling, _learning), metric,
       length ≔ select(isReady, max(_settlingLength(options), 10), length),
       firstScale, isEndless ≔ indices(isSpent ∧ state.used > _fairWarmup ∧ isApart ∧ isLoose),
       chains ≔ { moved[taken] with scale ≔ [scale for c in taken], seed ≔ moved.seed[:options.chains],
                  step ≔ zeros(options.chains) + _typical(run.step[taken]) } }

-- ── Sampling ──

def _samplingLength(n, left, thinning) ≔ min(left, ceil(max(_shortestWindow, _roundEntries / n) / thinning))

-- Chains that mix slowly take up to this many transitions for each draw, in the hope of so many effective draws, or a
-- quarter of their number if that is less.
def _mostThinning ≔ 6

def _wantedEss ≔ 1000

-- How many transitions make an effective draw of the slowest coordinate, if it moves as an autoregression does. A
-- short window understates a long time, so the excess over 4 counts twice.
def _mixingTime(at: [m, length, n]) ≔
  let jumps ≔ reshape(at[:, 1:] − at[:, :length − 1], m · (length − 1), n),
      times ≔ (2 · spreadOf(centred(reshape(at, m · length, n))) / spreadOf(jumps))² − 1
  in maximum(select(times > 1, times + max(times − 4, 0), 1))

def _settled(state, run, options) ≔
  let chains ≔ _movedOn(state.chains, run), share ≔ min(_wantedEss / (options.chains · options.draws), 0.25),
      thinning ≔ min(ceil(share · _mixingTime(run.at)), _mostThinning)
  in { state with stage ≔ _sampling, thinning, length ≔ _samplingLength(columns(chains.at), options.draws, thinning),
       chains ≔ { chains with step ≔ zeros(options.chains) + _typical(run.step) } }

-- ── From round to round ──

-- The state before the first round, with a scout at each row of `at`. O(size).
-- >>> stateAt([[3], [4]], 0).chains.step
-- [0, 0]
def stateAt(at: [m, n], seed) ≔
  { stage ≔ _placing, length ≔ 1, window ≔ 0, used ≔ 0, kept ≔ 0, done ≔ 0, thinning ≔ 1, firstScale ≔ ones(n),
    isEndless ≔ zeros(n), metric ≔ { basis ≔ zeros(0, n), stretch ≔ zeros(0) },
    chains ≔ { at, value ≔ zeros(m) + _unknown, slope ≔ zeroed(at), scale ≔ ones(at), step ≔ zeros(m),
               seed ≔ uniform(uniform(seed, −1), range(m)) } }

-- The state after a run. `kept` counts each chain's draws so far, and `isEndless` marks the coordinates that seem to
-- have no end. `refuse(start)` gives the error for a start that has no density. It costs at most a `stretchesOf`.
-- >>> let state ≔ stateAt(ones(4, 1), 0), x ≔ ones(4, 1, 1), v ≔ ones(4, 1)
-- ... in nextState(state, { at ≔ x, value ≔ v, slope ≔ 4 · x, step ≔ v }, { share ≔ 0 }, _ ↦ 1, { chains ≔ 1 }).length
-- 4
def nextState(state, run, round, refuse, options) ≔
  let state ≔ { state with used ≔ state.used + size(run.value) / options.chains,
                done ≔ state.done + size(run.value) · round.share }
  in if state.stage = _placing then _placed(state, run, refuse)
     else if (if state.stage = _scouting then _mustScoutOn(state, run) else 0) then _scouted(state, run)
     else if state.stage < _settling then _learnt(state, run, options)
     else if state.stage = _settling then _settled(state, run, options)
     else
       let kept ≔ state.kept + state.length, chains ≔ _movedOn(state.chains, run),
           length ≔ _samplingLength(columns(chains.at), options.draws − kept, state.thinning)
       in { state with chains, kept, length }
