-- Runs Markov chains on a vector without bounds, and keeps their draws.
--
-- All the chains advance together, in the rounds that Workings.Warmup plans. Only a round is compiled with the model.
open Prelude.Workings.Draws
open Prelude.Workings.Metric
open Prelude.Workings.Modes
open Prelude.Workings.Nuts
open Prelude.Workings.Warmup

-- ── One round ──

-- Progress is reported after this many transitions.
def _betweenReports ≔ 50

-- The log density and its slope. A failed check is a wall. Below `lowest` a point may be dropped whatever its slope,
-- so an infinite term tells ∂ that a NaN there is not worth a second, careful try.
def _density(height, at, lowest) ≔
  let tried(x) ≔ let value ≔ height(x) in { value, slope ≔ ∂ (value + select(value > lowest, 0, ∞)) / ∂ x }
  in orElse(tried(at), { value ≔ −∞, slope ≔ zeroed(at) })

def _run(height, chain, basis, stretch, round) ≔
  let position(z) ≔ chain.at + chain.scale · stretched(z, basis, stretch),
      whitened(slope) ≔ stretched(chain.scale · slope, basis, stretch),
      lowest ≔ select(round.isProbe, ∞, chain.value − divergentError − count(chain.at)),
      f(z) ≔ let { value, slope } ≔ _density(height, position(z), lowest) in { value, slope ≔ whitened(slope) },
      first ≔ { at ≔ zeroed(chain.at), value ≔ chain.value, slope ≔ whitened(chain.slope) },
      run[i in range(round.length)] ≔
        let step ≔ if i = 0 then chain.step else run[i − 1].step, draw ≔ if i = 0 then first else run[i − 1].draw,
            { draw, tally } ≔ transition(f, draw, step, round, uniform(chain.seed, i)),
            -- Robbins and Monro's method moves the step size toward the acceptance rate that is wanted.
            excess ≔ tally.accepted / tally.steps − round.acceptance,
            step ≔ min(step · exp(round.gain / sqrt(1 + i / 4) · excess), round.longest),
            unreported ≔ 1 + mod(i, _betweenReports),
            isDue ≔ round.share > 0 ∧ (unreported = _betweenReports ∨ i = round.length − 1)
        in { draw, tally, step ≔ if isDue then progress(unreported · round.share, step) else step,
             at ≔ position(draw.at), slope ≔ stretched(draw.slope, basis, 1 / stretch) / chain.scale }
  in { at ≔ run.at, value ≔ run.draw.value, slope ≔ run.slope, step ≔ run.step, divergences ≔ run.tally.divergences,
       rejections ≔ sum(run.tally.rejections), gradients ≔ sum(run.tally.gradients) }

-- A size that has to be counted is not compiled in, so that one kernel serves all the rounds.
def _varying(size) ≔ count(which(ones(size)))

-- Runs each chain for a round, on a thread of its own, over the log density `height` of a vector of n. Gives {at,
-- value, slope, step, divergences} for each chain and transition, and each chain's `rejections` and `gradients`. `at`
-- and `slope` are flat, so their form is the same for any n.
def _advanced(height, n, chains, metric, round) ≔
  let k ≔ _varying(count(metric.stretch)), basis ≔ reshape(metric.basis, k, n), stretch ≔ reshape(metric.stretch, k),
      sized(chain) ≔
        { chain with at ≔ reshape(chain.at, n), slope ≔ reshape(chain.slope, n), scale ≔ reshape(chain.scale, n) },
      round ≔ { round with length ≔ _varying(round.length) },
      run ≔ [_run(height, sized(chain), basis, stretch, round) for chain in chains]
  in { run with at ≔ flatten(run.at), slope ≔ flatten(run.slope) }

-- The log density at offsets from a centre, which lie ray by ray. It is NaN where an offset is, or a check fails. A
-- failure may be slow, as a solver's is, so after one a ray tries only every `stride`-th step until it succeeds.
def _heights(height, centre: [n], offsets, steps, stride) ≔
  let along(first) ≔
    let value[k in range(_varying(steps))] ≔
      let isSkipped ≔ if k = 0 then 0 else if isMissing(value[k − 1]) then mod(k, stride) > 0 else 0
      in if isSkipped ∨ isMissing(offsets[first + k, 0]) then 0 / 0
         else orElse(height(centre + reshape(offsets[first + k], n)), 0 / 0)
    in value
  in flatten([along(ray · steps) for ray in range(rows(offsets) / steps)])

-- ── All the rounds ──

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

-- A long tail may put a few draws there. With more than this share of them, a coordinate seems to have no end.
def _manyExtremes ≔ 0.02

-- A draw is the last of `state.thinning` transitions, and has diverged if any of them has.
def _recorded(kept, state, run, natural, isBounded: [n]) ≔
  let { length, thinning } ≔ state, chains ≔ rows(run.at), entries ≔ size(kept.draws, 2),
      at ≔ reshape(run.at, chains · length, thinning, n)[:, thinning − 1],
      divergences ≔ einsum("cik->ci", reshape(run.divergences, chains, length, thinning)),
      limit ≔ select(isBounded, _largestLogarithm, _largestDraw),
      extremes ≔ [sum(abs(at[i, j]) > limit[j] for i) for j]
  in { draws ≔ _extended(kept.draws, state.kept, reshape(natural(at), chains, length, entries)),
       isDivergent ≔ _extended(kept.isDivergent, state.kept, min(divergences, 1)),
       rejections ≔ kept.rejections + sum(run.rejections), extremes ≔ kept.extremes + extremes }

-- The draws are copied twice at the end. Asking for that room first refuses a request that is too large before it has
-- run, and costs nothing, since zeros take no memory until they are written.
def _checkRoom(chains, draws, entries) ≔
  require put(zeros(2, chains, draws, entries), 0, 0, 0, 0, 1)[0, 0, 0, 0] else "the draws have no room" in 1

-- The run of a round, with a last axis for the coordinates.
def _ran(model, chains, metric, round) ≔
  let run ≔ model.advance(chains, metric, round),
      shaped(flat) ≔ reshape(flat, rows(run.value), columns(run.value), columns(chains.at))
  in { run with at ≔ shaped(run.at), slope ≔ shaped(run.slope) }

-- What the first run that is kept shows: {missed, ridge}. The second is each coordinate's spread within a chain, over
-- what its slopes would suggest. Chains that take no step give the search its slopes, so those are compiled once.
def _survey(model, state, run, start: [n], isBounded, options) ≔
  let evaluate(at) ≔
    let placing ≔ stateAt(at, 0),
        run ≔ _ran(model, placing.chains, placing.metric, { roundOf(placing, options) with isProbe ≔ 1 })
    in { value ≔ select(hasDensity(run.value[:, 0]), run.value[:, 0], −∞), slope ≔ run.slope[:, 0] },
      pooled(x) ≔ reshape(x, size(run.value), n), { basis, stretch } ≔ state.metric,
      draws ≔ { at ≔ pooled(run.at), value ≔ flatten(run.value), slope ≔ pooled(run.slope) },
      metric ≔ { scale ≔ state.chains.scale[0], basis, stretch }
  in { missed ≔ missedMode({ evaluate, heights ≔ model.heights }, draws, metric, start, isBounded, options),
       ridge ≔ spreadOf(pooled([centred(chain) for chain in run.at])) · spreadOf(draws.slope) }

-- The chains start again, at most twice, at a mode that they have missed and that holds this share of the mass.
def _overwhelming ≔ 0.9

def _mostRestarts ≔ 2

-- All the rounds, for scouts that set out from the rows of `at`.
def _finished(model, at, start: [n], isBounded, entries, options, restarts ≔ 0, gradients ≔ 0) ≔
  let { chains, draws } ≔ options,
      rounds(state, kept, survey, gradients) ≔
        let isEndless ≔ state.isEndless ∨ kept.extremes > _manyExtremes · chains · draws in
        if state.kept ≥ draws ∨ any(isEndless) then
          { kept, survey, gradients, isEndless, stepSize ≔ state.chains.step[0], thinning ≔ state.thinning }
        else
          let round ≔ roundOf(state, options), run ≔ _ran(model, state.chains, state.metric, round),
              isFirstKept ≔ round.isKept ∧ state.kept = 0
          in rounds(nextState(state, run, round, model.refuse, options),
                    if round.isKept then _recorded(kept, state, run, model.natural, isBounded) else kept,
                    if isFirstKept then _survey(model, state, run, start, isBounded, options) else survey,
                    gradients + sum(run.gradients)),
      room ≔ { draws ≔ zeros(chains, draws, entries), isDivergent ≔ zeros(chains, draws), rejections ≔ 0,
               extremes ≔ zeros(n) },
      found ≔ rounds({ stateAt(at, options.seed) with done ≔ restarts > 0 }, room,
                     { missed ≔ { share ≔ 0, at ≔ [start] }, ridge ≔ ones(n) }, gradients),
      { share, at } ≔ found.survey.missed
  in if share < _overwhelming ∨ restarts = _mostRestarts ∨ any(found.isEndless) then found
     else _finished(model, at[mod(range(chains), rows(at))], start, isBounded, entries, options, restarts + 1,
                    found.gradients)

-- The model is only called, so this is compiled once for all of them. It never changes its engine, as the chains would
-- magnify the change in rounding.
def _sampled(model, start: [n], isBounded: [n], entries, options) ≔ forAllSizes(
  require _checkRoom(options.chains, options.draws, entries) in
  let { kept, survey, gradients, isEndless, stepSize, thinning } ≔
    _finished(model, scoutsAround(start, isBounded, options), start, isBounded, entries, options),
      { draws, isDivergent, rejections } ≔ kept, { share, at } ≔ survey.missed
  in { draws, isDivergent, summaries ≔ summariesOf(draws, options.level), isEndless, rejections, gradients, stepSize,
       thinning, missed ≔ { share, at ≔ reshape(model.natural(at), rows(at), entries) }, ridge ≔ survey.ridge })

-- Samples the log density `height` from a start, in which `isBounded` marks the logarithms and logits. `natural(at)`
-- gives the `entries` numbers to keep of a draw, and `refuse(start)` the error if the start has no density. `options`
-- is {draws, warmup, chains, seed, level, acceptance}. Gives {draws, isDivergent, summaries, isEndless, rejections,
-- gradients, stepSize, thinning, missed, ridge}. It costs what `posterior` does.
-- >>> let options ≔ { draws ≔ 1e15, warmup ≔ 0, chains ≔ 1, seed ≔ 0, level ≔ 0.5, acceptance ≔ 0.8 }
-- ... in sampled(x ↦ −x @ x, x ↦ x, _ ↦ 1, [0], [0], 1, options)
-- error: past the limit
def sampled(height, natural, refuse, start: [n], isBounded: [n], entries, options) ≔
  _sampled({ advance ≔ (chains, metric, round) ↦ _advanced(height, n, chains, metric, round),
             heights ≔ (centre, offsets, steps, stride) ↦ _heights(height, reshape(centre, n), offsets, steps, stride),
             natural ≔ draws ↦ flatten([natural(reshape(at, n)) for at in draws]),
             refuse ≔ at ↦ refuse(reshape(at, n)) }, start, isBounded, entries, options)
