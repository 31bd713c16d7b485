-- Draws from a posterior, by the No-U-Turn sampler on exact gradients.
--
-- The domains of `within`, and `derived`, come with it from Prelude.Optimize.
open Prelude.Optimize
open Prelude.Workings.Chains
open Prelude.Workings.Domains
open Prelude.Workings.Draws
open Prelude.Workings.Metric

-- ── A scale without bounds ──

-- A start on a bound moves to this logarithm of its distance, or this logit.
def _offTheBound ≔ 3

-- Beside one bound a coordinate is the logarithm of the distance to it, and between two the logit. `point(u)` gives the
-- parameters and the log Jacobian, up to a constant. Its derivative is stated, to spare ∂ the way back through each
-- `put`.
def _unconstrained(box) ≔
  let isBounded ≔ box.lower > −∞ ∨ box.upper < ∞, places ≔ which(isBounded),
      lower ≔ box.lower[places], upper ≔ box.upper[places], first ≔ box.start[places],
      hasLower ≔ lower > −∞, hasBoth ≔ hasLower ∧ upper < ∞, width ≔ select(hasBoth, upper − lower, 1),
      start ≔ select(hasLower, ln(first − lower), 0) + select(upper < ∞, (1 − 2 · hasBoth) · ln(upper − first), 0),
      point(u) ≔
        let v ≔ u[places], isHigh ≔ hasBoth ∧ v > 0, logOdds ≔ select(isHigh, −v, v), odds ≔ exp(logOdds),
            share ≔ 1 / (1 + select(hasBoth, odds, 0)), far ≔ width · share, near ≔ odds · far,
            change(_) ≔
              let dv ≔ differential(u)[places], moved ≔ put(differential(u), places, select(hasLower, near · share, −near) · dv),
                  slope ≔ select(hasBoth, select(isHigh, −1, 1) · (2 · share − 1), 1)
              in { at ≔ moved, below ≔ moved, above ≔ −moved,
                   logSlopes ≔ slope @ dv },
            { at, below, above, logSlopes } ≔ withDerivative(
              { at ≔ put(u, places, select(hasLower ∧ ¬isHigh, lower + near, upper − near)),
                below ≔ put(ones(u), places, select(isHigh, far, near)),
                above ≔ put(ones(u), places, select(hasBoth ∧ ¬isHigh, far, near)),
                logSlopes ≔ sum(logOdds) + (if any(hasBoth) then 2 · sum(ln(share)) else 0) }, change)
        in { parameters ≔ box.parameters(at, below, above),
             logJacobian ≔ box.logJacobian(at, below, above) + logSlopes }
  in { start ≔ put(box.start, places, select(abs(start) < ∞, start, select(start > 0, _offTheBound, −_offTheBound))),
       isBounded ≔ indices(isBounded), point }

-- ── Checks, before and after ──

def _checkOptions(draws, warmup, chains, seed, level, acceptance) ≔
  let isWhole(k) ≔ floor(k) = k ∧ k < ∞ in
  require isWhole(draws) ∧ draws ≥ 4 else "draws is {draws}, but must be a whole number, 4 or more" in
  require isWhole(warmup) ∧ warmup ≥ 0 else "warmup is {warmup}, but must be a whole number, 0 or more" in
  require isWhole(chains) ∧ 1 ≤ chains ≤ 1000 else "chains is {chains}, but must be a whole number from 1 to 1000" in
  require ¬isMissing(seed) else "the seed must be a number, not NaN" in
  require 0 < level < 1 else "level is {level}, but must be between 0 and 1, such as 0.95" in
  require 0 < acceptance < 1 else "acceptance is {acceptance}, but must be between 0 and 1, such as 0.8" in 1

def _oneNumber(value) ≔
  require rank(value) = 0 else "the log density must be one number; add up its terms, as x ∼ d does" in sum(value)

-- Says why the sampler cannot leave the start.
def _refusal(height, u) ≔
  require whyNotFinite("the log density at the start", height(u)) in
  let value ≔ height(u) in
  require whyNotFinite("the slope of the log density at the start", ∂ value / ∂ u) in
  require isMissing(value) else "the log density at the start is {value}, which is too far from 0 to work with" in 1

-- Vehtari and others' limit on R-hat. Among many parameters a few pass it by chance, so it rises a little.
def _mostRHat(n) ≔ 1.01 + 0.005 · max(ln(n / 10) / ln(10), 0)

def _leastEss ≔ 400

-- Walls that end this share of the trajectories may be what slows the chains.
def _manyRejections ≔ 0.1

-- A ridge that is so many times as long as it is wide may be why the chains disagree.
def _longRidge ≔ 30

-- The entries in which the divergent draws lie farthest from the others.
def _divergingIn(x: [chains, draws, n], isDivergent, summaries) ≔
  let divergent ≔ reshape(x, chains · draws, n)[which(flatten(isDivergent))],
      middle ≔ einsum("ij->j", divergent) / rows(divergent),
      shift ≔ select(summaries.stdDev > 0, abs(middle − summaries.mean) / summaries.stdDev, 0)
  in shift ≥ 0.8 · maximum(shift)

-- This check and the next two warn of what makes the draws doubtful, and give 1 if nothing does.
def _checkDivergences(x, isDivergent, summaries, start) ≔
  let count ≔ sum(isDivergent), these ≔ entryNames(_divergingIn(x, isDivergent, summaries), start) in
  require count = 0
    else warn "{count} draws diverged near extremes of {these}: write effects as sd · z, or raise acceptance" in
  count = 0

-- This names the entries in which a missed mode differs most from the draws, by the Kullback–Leibler divergence.
def _checkModes(missed, summaries, start) ≔
  let centre ≔ einsum("ij->j", missed.at) / rows(missed.at), ratio ≔ spreadOf(centred(missed.at)) / summaries.stdDev,
      gap ≔ (((centre − summaries.mean) / summaries.stdDev)² + ratio² − 1) / 2 − ln(ratio),
      gap ≔ select(isMissing(gap), 0, gap), these ≔ entryNames(gap ≥ maximum(gap) / 2, start),
      chief ≔ entryNames(positions(gap) = argmax(gap), start), at ≔ centre[argmax(gap)],
      p ≔ round(100 · missed.share) in
  require p = 0
    else warn "the chains missed a mode of {these} ({p}% of the mass, near {chief} = {at}): order or bound the modes" in
  p = 0

-- An entry that is constant has NaN for its diagnostics, which is a fault only if all of them are.
def _checkMixing(summaries, isOnARidge, rejections, draws, start) ≔
  let { rHat, ess, tailEss } ≔ summaries, isStuck ≔ all(isMissing(ess)),
      isUnmixed ≔ rHat > _mostRHat(count(rHat)) ∨ isStuck, isScarce ≔ ess < _leastEss ∨ tailEss < _leastEss,
      worst ≔ ceil(1000 · maximum(select(isUnmixed, select(isStuck, ∞, rHat), 0))) / 1000,
      fewest ≔ floor(minimum(select(isScarce, select(tailEss < ess, tailEss, ess), ∞))),
      unmixed ≔ entryNames(isUnmixed, start), scarce ≔ entryNames(isScarce, start),
      adrift ≔ entryNames(isUnmixed ∧ isOnARidge, start) in
  require ¬any(isUnmixed ∧ isOnARidge)
    else warn "the draws of {adrift} drift on a ridge or a tail, so the posterior may be improper: give firmer priors"
  in
  require ¬any(isUnmixed)
    else warn "the chains disagree on {unmixed} (R-hat {worst}): draw more, write effects as sd · z, or order modes"
  in
  require any(isUnmixed) ∨ ¬any(isScarce)
    else warn "there are too few effective draws of {scarce} ({fewest}, where 400 are needed): take more draws" in
  require ¬any(isUnmixed ∨ isScarce) ∨ rejections < _manyRejections · draws
    else warn "{rejections} draws met a failed check or a density of 0: give atLeast, atMost or within" in
  ¬any(isUnmixed ∨ isScarce)

-- ── The posterior ──

-- Draws from the density in proportion to exp(logDensity(parameters, data)), or to exp(logDensity(parameters)). Write
-- it on the natural scale; the Jacobians are added. `start`, `atLeast`, `atMost` and `within` are as for
-- `maximumLikelihood`. Gives {mean, stdDev, lower, upper, ess, rHat, draws, divergences, converged, tailEss,
-- isDivergent, rejections, gradients, stepSize, level, thinning}. The first six and `tailEss` are like `start`, with
-- the central interval at `level`; `draws` has chains × draws before each field's axes. Divergences, chains that
-- disagree, a mode that they have missed, or fewer than 400 effective draws give a warning, and `converged` 0. An
-- improper posterior is an error. A point where a check fails or the density is 0 ends its trajectory, and counts in
-- `rejections`. Warm-up ends before `warmup` if the chains agree. A higher `acceptance` takes smaller steps. Where the
-- chains mix slowly, a draw takes `thinning` transitions, up to 6. One costs from 1 to about 2,000 gradients, and each
-- chain has a thread.
-- >>> round(posterior(rate ↦ 29 · ln(rate) − 10 · rate, 1, atLeast ≔ 0, warmup ≔ 100, chains ≔ 2).mean)
-- 3
fn posterior(logDensity, start, data?, atLeast?, atMost?, within?, draws: [] ≔ 1000, warmup: [] ≔ 1000, chains: [] ≔ 4,
             seed: [] ≔ 0, level: [] ≔ 0.95, acceptance: [] ≔ 0.8) ↦
  require _checkOptions(draws, warmup, chains, seed, level, acceptance) in
  let box ≔ boxOf(start, atLeast, atMost, within), space ≔ _unconstrained(box) in
  require any(box.lower < box.upper) else "the bounds fix every parameter, so there is nothing to draw" in
  let height(u) ≔
    let { parameters, logJacobian } ≔ space.point(u), unnamed() ≔ parameters
    in logJacobian + _oneNumber(if given(data) then logDensity(unnamed(), data) else logDensity(unnamed())),
      entries ≔ count(flatten(start)),
      found ≔ sampled(height, u ↦ flatten(space.point(u).parameters), u ↦ _refusal(height, u), space.start,
                      space.isBounded, entries, { draws, warmup, chains, seed, level, acceptance }),
      endless ≔ entryNames(box.entries(found.isEndless), start) in
  require ¬any(found.isEndless)
    else "the posterior seems improper: the draws of {endless} have no end or sink into a bound; give firmer priors" in
  let x ≔ reshape(found.draws, chains, draws, entries), isDivergent ≔ reshape(found.isDivergent, chains, draws),
      { summaries, rejections } ≔ found,
      { mean, stdDev, lower, upper, ess, rHat, tailEss } ≔ fieldwise(each ↦ unflatten(each, start), summaries),
      converged ≔ _checkDivergences(x, isDivergent, summaries, start) ∧ _checkModes(found.missed, summaries, start)
                  ∧ _checkMixing(summaries, box.entries(found.ridge > _longRidge), rejections, chains · draws, start)
  in { mean, stdDev, lower, upper, ess, rHat, draws ≔ [[unflatten(row, start) for row in chain] for chain in x],
       divergences ≔ sum(isDivergent), converged, tailEss, isDivergent, rejections, gradients ≔ found.gradients,
       stepSize ≔ found.stepSize, level, thinning ≔ found.thinning,
       _summary ≔ "mean, stdDev, lower, upper, ess, rHat; divergences, converged",
       _counts ≔ "divergences, rejections, gradients, thinning", _flags ≔ "converged, isDivergent",
       _draws ≔ "draws, isDivergent" }
