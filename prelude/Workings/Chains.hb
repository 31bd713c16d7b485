-- Markov chains on a vector without bounds, from their starts through warm-up to their draws.
--
-- All the chains advance together, in rounds. Only a round is compiled with the model. What plans the rounds
-- and learns from them, is the same for every model. A chain is the record {at, value, slope, scale, step, seed}.
open Prelude.Workings.Draws
open Prelude.Workings.Metric
open Prelude.Workings.Nuts

-- ── One round ──

-- Progress is reported after this many transitions.
def _betweenReports ≔ 50

-- The log density and its slope. A failed check is a wall. Below `lowest` a trajectory has diverged whatever the slope,
-- so an infinite term tells ∂ that a NaN there is not worth a second, careful try.
def _density(height, at, lowest) ≔
  let tried(at) ≔ let value ≔ height(at) in { value, slope ≔ ∂ (value + select(value > lowest, 0, ∞)) / ∂ at }
  in orElse(tried(at), { value ≔ −∞, slope ≔ zeroed(at) })

def _run(height, chain, basis, stretch, round) ≔
  let position(z) ≔ chain.at + chain.scale · stretched(z, basis, stretch),
      whitened(slope) ≔ stretched(chain.scale · slope, basis, stretch),
      f(z) ≔
        let { value, slope } ≔ _density(height, position(z), chain.value − divergentError − count(z))
        in { value, slope ≔ whitened(slope) },
      first ≔ { at ≔ zeroed(chain.at), value ≔ chain.value, slope ≔ whitened(chain.slope) },
      run[i in range(round.length)] ≔
        let step ≔ if i = 0 then chain.step else run[i − 1].step, draw ≔ if i = 0 then first else run[i − 1].draw,
            { draw, tally } ≔ transition(f, draw, step, round, uniform(chain.seed, i)),
            -- Robbins and Monro's method moves the step size toward the acceptance rate that is wanted.
            step ≔ step · exp(round.gain / sqrt(1 + i / 4) · (tally.accepted / tally.steps − round.acceptance)),
            unreported ≔ 1 + mod(i, _betweenReports), isDue ≔ unreported = _betweenReports ∨ i = round.length − 1
        in { draw, tally, step ≔ if isDue then progress(unreported · round.share, step) else step,
             at ≔ position(draw.at), slope ≔ stretched(draw.slope, basis, 1 / stretch) / chain.scale }
  in { at ≔ run.at, value ≔ run.draw.value, slope ≔ run.slope, step ≔ run.step, tally ≔ run.tally }

-- A size that has to be counted is not compiled in, so that one kernel serves all the rounds.
def _varying(size) ≔ count(which(ones(size)))

-- Runs each chain for a round, on a thread of its own, over the log density `height` of a vector of n. Gives {at,
-- value, slope, step, tally} for each chain and transition. `at` and `slope` are flat, so their form is the same for
-- any n.
def _advanced(height, n, chains, metric, round) ≔
  let k ≔ _varying(count(metric.stretch)), basis ≔ reshape(metric.basis, k, n), stretch ≔ reshape(metric.stretch, k),
      sized(chain) ≔
        { chain with at ≔ reshape(chain.at, n), slope ≔ reshape(chain.slope, n), scale ≔ reshape(chain.scale, n) },
      round ≔ { round with length ≔ _varying(round.length) },
      run ≔ [_run(height, sized(chain), basis, stretch, round) for chain in chains]
  in { run with at ≔ flatten(run.at), slope ≔ flatten(run.slope) }

-- ── The plan ──
--
-- Four scouts for each chain set out from scattered points, and each learns its own scales. The chains go on from
-- scouts that are far apart, among those that have kept up. They learn one metric, in ever longer windows, until they
-- agree or the warm-up is spent. A last window settles the step size.

def _placing ≔ 0

def _scouting ≔ 1

def _learning ≔ 2

def _settling ≔ 3

def _sampling ≔ 4

def _scoutsPerChain ≔ 4

def _scoutingWindows ≔ [4, 4, 8, 8, 16]

-- A round holds about this many numbers for each chain, unless it would be too short to learn from.
def _roundEntries ≔ 250000

-- A rough step is taken in at most this many parts. Where that is too few, the user should hear of it.
def _finest ≔ 8

def _settlingLength(options) ≔ ceil(options.warmup / 20)

def _roundOf(state, options) ≔
  let { stage, length } ≔ state, isScout ≔ stage ≤ _scouting,
      expected ≔ options.draws − state.kept + select(stage < _sampling, max(options.warmup / 3, 2 · length), 0)
  in { length, depth ≔ [1, 5, 8, deepest, deepest][stage], finest ≔ select(isScout, 1, _finest),
       gain ≔ [0, 2, 1, 0.3, 0][stage], acceptance ≔ options.acceptance,
       share ≔ (1 − state.done) / expected / rows(state.chains.at) / (1 + isScout) }

-- Where each chain stands after a run.
def _movedOn(chains, run) ≔
  let last ≔ columns(run.value) − 1
  in { chains with at ≔ run.at[:, last], value ≔ run.value[:, last], slope ≔ run.slope[:, last],
       step ≔ run.step[:, last], seed ≔ uniform(chains.seed, −1) }

-- ── Starts ──

-- A chain with this value and a step of 0 takes whatever it finds where it stands.
def _unknown ≔ −1e300

-- The first scout is at the start. The others are scattered near it, far from it, or very far where no bound is near.
def _scouts(start: [n], isBounded, options) ≔
  let count ≔ _scoutsPerChain · options.chains, seed ≔ uniform(uniform(options.seed, −1), range(count)),
      near ≔ select(isBounded, 0.5, safe(abs(start)) / 2), far ≔ select(isBounded, 2, 2 · max(abs(start), 1)),
      radii ≔ [near, far, far, select(isBounded, far, 4 · far)],
      at ≔ [start + (c > 0) · radii[mod(c, 4)] · (2 · uniform(seed[c], range(n) + 0.5) − 1) for c in range(count)]
  in { at, value ≔ zeros(count) + _unknown, slope ≔ zeroed(at), scale ≔ ones(at), step ≔ zeros(count), seed }

-- A scout that has no density goes back to the start. A steep slope is the first sign of a small scale.
def _placed(state, run, refuse) ≔
  let found ≔ _movedOn(state.chains, run), isIn ≔ found.value > _unknown in
  require (if isIn[0] then 1 else refuse(found.at[0])) in
  let chains ≔ found[isIn · positions(isIn)], scale ≔ min(1 / sqrt(abs(chains.slope)), max(abs(chains.at), 1))
  in { state with stage ≔ _scouting, length ≔ _scoutingWindows[0],
       chains ≔ { chains with scale, step ≔ ones(isIn) / 4, seed ≔ found.seed } }

-- ── Warm-up ──

-- How far a new scale may pass the spread of the draws: those of a scout have hardly begun to spread.
def _trustInScouts ≔ 1000

def _trustInChains ≔ 3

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

def _scouted(state, run) ≔
  let chains ≔ _movedOn(state.chains, run), scale ≔ _ownScales(chains, run, _trustInScouts), window ≔ state.window + 1,
      step ≔ [_carriedStep(chains.step[c], chains.scale[c], scale[c]) for c]
  in { state with chains ≔ { chains with scale, step }, window, length ≔ _scoutingWindows[window] }

-- The chains agree if the means of their halves vary by less than this share of the variance within those.
def _agreement ≔ 0.3

def _doAgree(at: [m, length, n]) ≔
  let half ≔ floor(length / 2), halves ≔ reshape(at[:, :2 · half], 2 · m, half, n),
      means ≔ einsum("cij->cj", halves) / half, within ≔ einsum("cij->j", [centred(each) for each in halves]²) / half
  in all(einsum("cj->j", centred(means)²) < _agreement · within)

def _typical(steps) ≔ exp(mean(ln(steps[:, floor(columns(steps) / 2):])))

-- A scale that grows by this factor in so many windows running has no end.
def _endlessGrowth ≔ 5

def _endlessWindows ≔ 3

def _learnt(state, run, options) ≔
  let moved ≔ _movedOn(state.chains, run), scales ≔ _ownScales(moved, run, _trustInChains), n ≔ columns(scales),
      hasKeptUp ≔ _hasKeptUp(run, scales), taken ≔ _farApart(moved.at, scales, hasKeptUp, options.chains),
      pooled(x) ≔ reshape([centred(x[c]) for c in taken], options.chains · state.length, n),
      x ≔ pooled(run.at), g ≔ pooled(run.slope), old ≔ moved.scale[taken[0]],
      scale ≔ scalesOf(x, g, _trustInChains, old),
      metric ≔ stretchesOf([row / scale for row in x], [row · scale for row in g], _trustInChains),
      left ≔ floor(options.warmup − _settlingLength(options) − state.used),
      length ≔ min(select(state.stage = _scouting, 25, 2 · state.length), left, max(100, floor(4 · _roundEntries / n))),
      isReady ≔ length < state.length / 2 ∨ (state.used ≥ options.warmup / 3 ∧ all(hasKeptUp) ∧ _doAgree(run.at))
  in { state with stage ≔ select(isReady, _settling, _learning), metric,
       length ≔ select(isReady, max(_settlingLength(options), 10), length),
       growing ≔ select(scale > _endlessGrowth · old, state.growing + 1, 0),
       chains ≔ { moved[taken] with scale ≔ [scale for c in taken], seed ≔ moved.seed[:options.chains],
                  step ≔ zeros(options.chains) + _typical(run.step[taken]) } }

-- ── Sampling ──

def _samplingLength(n, left) ≔ min(left, max(25, floor(_roundEntries / n)))

def _settled(state, run, options) ≔
  let chains ≔ _movedOn(state.chains, run)
  in { state with stage ≔ _sampling, length ≔ _samplingLength(columns(chains.at), options.draws),
       chains ≔ { chains with step ≔ zeros(options.chains) + _typical(run.step) } }

-- A table with a row for each chain, with more entries written along each row from `from` on.
def _extended(table, from, more) ≔
  let write(table, k) ≔
    if k ≥ rows(more) · columns(more) then table
    else let c ≔ floor(k / columns(more)), d ≔ k − c · columns(more)
         in write(put(table, c, from + d, more[c, d]), k + 1)
  in write(table, 0)

-- Draws this large have run into the end of the floats: as logarithms, and as they are.
def _largestLogarithm ≔ 600

def _largestDraw ≔ 1e150

def _recorded(kept, from, run, natural, isBounded: [n]) ≔
  let chains ≔ rows(run.at), length ≔ columns(run.at), entries ≔ size(kept.draws, 2),
      draws ≔ reshape(natural(reshape(run.at, chains · length, n)), chains, length, entries),
      isEndless ≔ einmax("cij->j", abs(run.at)) > select(isBounded, _largestLogarithm, _largestDraw)
  in { draws ≔ _extended(kept.draws, from, draws),
       isDivergent ≔ _extended(kept.isDivergent, from, run.tally.divergences),
       rejections ≔ kept.rejections + sum(run.tally.rejections), isEndless ≔ kept.isEndless + isEndless }

-- ── All the rounds ──

def _next(state, run, model, options) ≔
  if state.stage = _placing then _placed(state, run, model.refuse)
  else if state.stage = _scouting ∧ state.window + 1 < count(_scoutingWindows) then _scouted(state, run)
  else if state.stage < _settling then _learnt(state, run, options)
  else if state.stage = _settling then _settled(state, run, options)
  else
    let kept ≔ state.kept + state.length, chains ≔ _movedOn(state.chains, run)
    in { state with chains, kept, length ≔ _samplingLength(columns(chains.at), options.draws − kept) }

-- The model is only called, so this is compiled once for all of them.
def _sampled(model, start: [n], isBounded: [n], entries, options) ≔
  let rounds(state, kept) ≔
    let isEndless ≔ kept.isEndless + (state.growing ≥ _endlessWindows) in
    if state.kept ≥ options.draws ∨ any(isEndless) then
      { draws ≔ kept.draws, isDivergent ≔ kept.isDivergent, isEndless, rejections ≔ kept.rejections,
        gradients ≔ state.gradients, stepSize ≔ state.chains.step[0] }
    else
      let round ≔ _roundOf(state, options), run ≔ model.advance(state.chains, state.metric, round),
          shaped(flat) ≔ reshape(flat, rows(run.value), columns(run.value), n),
          run ≔ { run with at ≔ shaped(run.at), slope ≔ shaped(run.slope) },
          counted ≔ { state with used ≔ state.used + size(run.value) / options.chains,
                      done ≔ state.done + size(run.value) · round.share,
                      gradients ≔ state.gradients + sum(run.tally.gradients) }
      in rounds(_next(counted, run, model, options),
                if state.stage = _sampling then _recorded(kept, state.kept, run, model.natural, isBounded) else kept),
      -- The room for the draws is taken first, so a request that is too large is refused at once.
      kept ≔ { draws ≔ zeros(options.chains, options.draws, entries), rejections ≔ 0, isEndless ≔ zeros(n),
               isDivergent ≔ zeros(options.chains, options.draws) },
      { draws, isDivergent, isEndless, rejections, gradients, stepSize } ≔
        rounds({ stage ≔ _placing, length ≔ 1, window ≔ 0, used ≔ 0, kept ≔ 0, done ≔ 0, gradients ≔ 0,
                 growing ≔ zeros(n), chains ≔ _scouts(start, isBounded, options),
                 metric ≔ { basis ≔ zeros(0, n), stretch ≔ zeros(0) } }, kept)
  in { draws, isDivergent, summaries ≔ summariesOf(draws, options.level), isEndless, rejections, gradients, stepSize }

-- Samples the log density `height` from a start, in which `isBounded` marks the logarithms and logits. `natural(at)`
-- gives the `entries` numbers to keep of a draw, and `refuse(start)` the error if the start has no density. `options`
-- is {draws, warmup, chains, seed, level, acceptance}. Gives {draws, isDivergent, summaries, isEndless, rejections,
-- gradients, stepSize}. It costs what `posterior` does.
-- >>> let options ≔ { draws ≔ 1e15, warmup ≔ 0, chains ≔ 1, seed ≔ 0, level ≔ 0.5, acceptance ≔ 0.8 }
-- ... in sampled(x ↦ −x @ x, x ↦ x, _ ↦ 1, [0], [0], 1, options)
-- error: past the limit
def sampled(height, natural, refuse, start: [n], isBounded: [n], entries, options) ≔
  _sampled({ advance ≔ (chains, metric, round) ↦ _advanced(height, n, chains, metric, round),
             natural ≔ draws ↦ flatten([natural(reshape(at, n)) for at in draws]),
             refuse ≔ at ↦ refuse(reshape(at, n)) }, start, isBounded, entries, options)
