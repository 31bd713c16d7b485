-- Looks for mass that Markov chains have missed.
--
-- The probes that fit a single mode worst climb to their peaks, and importance sampling weighs each peak. So a spike of
-- density that holds no mass, as in a funnel, does not count.
--
-- The work is done in coordinates in which the draws are near a standard normal, and `top` is the log density at that
-- normal's peak. `f(z)` gives {value, slope} for each row of z.
open Prelude.LinearAlgebra
open Prelude.Workings.Metric
open Prelude.Workings.Nuts
open Prelude.Workings.Probes

-- ── Climbing ──

def _climbingSteps ≔ 12

-- The first step is this short, so that it stays on a narrow peak.
def _firstStep ≔ 1e-3

-- A climber has arrived if it expects to gain so little.
def _negligibleGain ≔ 0.01

-- A peak is of no interest if it lies further than this below the top.
def _depthOfInterest(n) ≔ 15 + n

-- One step of Barzilai and Borwein's ascent for each climber, whose `rate` is 1 over the last curvature that it met. A
-- step goes no further than the climber is from the draws, and is taken back unless it gains.
def _ascended(f, climbers) ≔
  let { at, value, slope } ≔ climbers,
      rate ≔ min(climbers.rate, sqrt((1 + squaredLengths(at)) / squaredLengths(slope))),
      move ≔ lifted(slope, rate) · slope, next ≔ f(at + move), hasGained ≔ next.value ≥ value,
      curvature ≔ einsum("ij,ij->i", move, slope − next.slope) / squaredLengths(move),
      secant ≔ select(curvature > 0, 1 / curvature, 10 · rate), isMoved ≔ lifted(at, hasGained)
  in { at ≔ select(isMoved, at + move, at), value ≔ max(next.value, value), slope ≔ select(isMoved, next.slope, slope),
       rate ≔ select(hasGained, secant, min(secant, rate / 3)) }

-- A climber gives up if it would stay too deep, even by gaining two thirds of its depth on each step that is left.
def _climbed(f, climbers, top, left ≔ _climbingSteps) ≔
  let hasHope ≔ top − climbers.value < 3^left · _depthOfInterest(columns(climbers.at)),
      hasArrived ≔ left < _climbingSteps ∧ climbers.rate · squaredLengths(climbers.slope) < _negligibleGain,
      going ≔ which(hasHope ∧ ¬hasArrived) in
  if left = 0 ∨ count(going) = 0 then climbers
  else _climbed(f, fieldwise((old, new) ↦ put(old, going, new), climbers, _ascended(f, climbers[going])), top, left − 1)

-- ── Weighing ──

def _mostWeighed ≔ 8

-- The peaks that stand clear of the draws' normal and may have most mass, but for those that have a better one within
-- their width. A climber's rate can understate a width.
def _promising(peaks, top) ≔
  let n ≔ columns(peaks.at), promise ≔ peaks.value + n / 2 · ln(max(peaks.rate, 1)),
      isNew ≔ peaks.value > top − squaredLengths(peaks.at) / 2 + 0.5 ∧ promise > top − _depthOfInterest(n),
      { at, rate } ≔ peaks[argsort(select(isNew, −promise, ∞))[:sum(isNew)]],
      distinct ≔ which([¬any(sum((other − at[c])²) < n · min(rate[c], 1) for other in at[:c]) for c])
  in at[distinct[:min(count(distinct), _mostWeighed)]]

-- A normal is {centre, scale, root}. Up to this many coordinates it has correlations: `root` is then the Cholesky
-- factor of its precision, once it is scaled. Otherwise that has no rows.
def _mostCorrelated ≔ 24

def _times(x, matrix) ≔ if rows(matrix) = 0 then x else x @ matrix

def _over(x, matrix) ≔ _times(x, solve(matrix, identity(rows(matrix))))

-- Samples come in opposite pairs: one for each row of `root`, and so many more.
def _sparePairs ≔ 8

-- The first normal is so narrow that it fits on any peak. Each next one may be so many times wider than the last.
def _firstScale ≔ 1e-5

def _widenings ≔ [1 / _firstScale, 100]

-- Far from the draws, rounding can give a formula peaks that it does not have on paper. So a sample counts only if its
-- slope shows a fall of at least this much over its offset from the peak, and a small move outward bears that out.
def _leastFall ≔ 0.02

def _smallMove ≔ 0.01

def _trustedValues(f, at, offset, found) ≔
  let fall ≔ −einsum("ij,ij->i", found.slope, offset),
      seen ≔ (found.value − f(at + _smallMove · offset).value) / _smallMove
  in select(fall > _leastFall ∧ abs(seen − fall) < fall / 2, found.value, −∞)

-- The normal whose slopes best match those at some offsets from the centre of the last one.
def _refitted(last, offset, slope, trust) ≔
  let scale ≔ scalesOf(offset, centred(slope), trust, last.scale), k ≔ rows(last.root),
      x ≔ [row / scale for row in offset][:, :k], g ≔ [row · scale for row in slope],
      curvature ≔ −solve(transpose(x) @ x, transpose(x) @ g[:, :k]),
      root ≔ cholesky(symmetricPart(curvature) + diagonal(1 / (trust · spreadOf(x))²)),
      root ≔ if any(isMissing(root)) then identity(k) else root
  in { centre ≔ last.centre + scale · _over(einsum("ij->j", g) / rows(g), root @ transpose(root)), scale, root }

-- Fits a normal to each peak, by the slopes at samples from the one before. Gives {normal, at, value}: the last
-- normals, and their samples.
def _fitted(f, normal, seed, round ≔ 0) ≔
  let k ≔ rows(normal.centre), n ≔ columns(normal.centre), m ≔ 2 · (_sparePairs + columns(normal.root)),
      half ≔ reshape(normals(seed + round, m / 2 · n), m / 2, n), noise ≔ concatenate(half, −half),
      offset ≔ [[each.scale · z for z in _over(noise, each.root)] for each in normal],
      at ≔ [normal.centre[c, j] + offset[c, i, j] for c, i, j], listed(x) ≔ reshape(x, k · m, n),
      found ≔ f(listed(at)), slope ≔ reshape(found.slope, k, m, n) in
  if round = count(_widenings) then
    { normal, at, value ≔ reshape(_trustedValues(f, listed(at), listed(offset), found), k, m) }
  else _fitted(f, [_refitted(normal[c], offset[c], slope[c], _widenings[round]) for c], seed, round + 1)

-- The logarithm of the density over that of a normal at each of some points, {at, value}.
def _logWeights(normal, points) ≔
  let { centre, scale, root } ≔ normal, z ≔ _times([(x − centre) / scale for x in points.at], root)
  in points.value + sum(ln(scale)) − sum(ln(einsum("ii->i", root))) + squaredLengths(z) / 2

-- A mass is the mean of its samples' weights. Their median is steadier, and cannot be more than twice as large.
def _logMass(logWeights) ≔ sort(logWeights)[floor((count(logWeights) − 1) / 2)]

-- A peak has been missed if its share of the mass is this much more than `_luck` times its share of the draws.
def _leastShare ≔ 0.01

def _luck ≔ 3

-- The share of the mass that lies at a peak, or 0 if the draws have given it its due. A draw lies at the peak if it
-- weighs little more than the samples do.
def _missedShare(peak, draws, top) ≔
  let weights ≔ _logWeights(peak.normal, peak), share ≔ sigmoid(_logMass(weights) − top),
      seen() ≔ sum(_logWeights(peak.normal, draws) ≤ maximum(weights) + 1) / count(draws.value)
  in if share > _leastShare then select(share > _leastShare + _luck · seen(), share, 0) else 0

-- ── The search ──

-- The heaviest mode that `draws`, {at, value, slope} with a row for each, have missed. Gives {share, at}: its share of
-- the mass, or 0 if none is found, and some of its points, the highest first. `model.evaluate(at)` gives {value, slope}
-- for each row, and `model.heights` the values along rays. `metric` is {scale, basis, stretch}. It takes up
-- to six values for each draw that is asked for, and a few hundred gradients.
-- >>> let heights(c, x, steps, stride) ≔ −50 · (c[0] + x[:, 0] − 5)²,
-- ...     evaluate(x) ≔ { value ≔ −50 · (x[:, 0] − 5)², slope ≔ 500 − 100 · x },
-- ...     draws ≔ { at ≔ [[−1], [1]], value ≔ [−2.8, −2.8], slope ≔ [[1], [−1]] },
-- ...     metric ≔ { scale ≔ [1], basis ≔ zeros(0, 1), stretch ≔ zeros(0) },
-- ...     options ≔ { chains ≔ 1, draws ≔ 1000, seed ≔ 0 }
-- ... in round(100 · missedMode({ heights, evaluate }, draws, metric, [0], [0], options).share)
-- 50
def missedMode(model, draws, metric, start: [n], isBounded, options) ≔
  let { scale, basis, stretch } ≔ metric, average(x) ≔ einsum("ij->j", x) / rows(x), seed ≔ uniform(options.seed, −2),
      -- For a normal posterior, the slopes cancel all the noise in the mean.
      centre ≔ average(draws.at) + scale · stretched(scale · average(draws.slope), basis, stretch²),
      whitened(x) ≔ [stretched(row / scale, basis, 1 / stretch) for row in x],
      offsets(z) ≔ [scale · stretched(row, basis, stretch) for row in z],
      placed(z) ≔ [centre + offset for offset in offsets(z)],
      f(z) ≔
        let { value, slope } ≔ model.evaluate(placed(z))
        in { value, slope ≔ [stretched(scale · g, basis, stretch) for g in slope] },
      -- The probes of a logarithm or a logit go less far, since a model may take long at such extremes.
      spread ≔ spreadOf(centred(draws.at)),
      reach ≔ select(isBounded, max(8 · spread, 4), max(2000 · spread, 30 · max(abs(centre), 1))),
      draws ≔ { at ≔ whitened([x − centre for x in draws.at]), value ≔ draws.value },
      top ≔ _logMass(draws.value + squaredLengths(draws.at) / 2), effort ≔ options.chains · options.draws / 4000,
      depths(offsets, steps, stride) ≔ top − model.heights(centre, offsets, steps, stride),
      at ≔ whitened(suspects(depths, { centre, scale, offsets, whitened }, reach, start, effort, seed)),
      { value, slope } ≔ f(at), rate ≔ _firstStep / (1 + sqrt(squaredLengths(slope))),
      peaks ≔ _promising(_climbed(f, { at, value, slope, rate }, top), top) in
  if rows(peaks) = 0 then { share ≔ 0, at ≔ [centre] }
  else
    let root ≔ identity(n · (n ≤ _mostCorrelated)),
        fitted ≔ _fitted(f, [{ centre ≔ peak, scale ≔ _firstScale + zeros(n), root } for peak in peaks], seed),
        shares ≔ [_missedShare(peak, draws, top) for peak in fitted], best ≔ fitted[argmax(shares)]
    in { share ≔ maximum(shares), at ≔ placed(best.at[argsort(−best.value)]) }
