-- Looks for mass that Markov chains have missed.
--
-- Probes are scattered around the draws, at all distances. Those that fit a single mode worst climb to their peaks, and
-- importance sampling weighs each peak. So a spike of density that holds no mass, as in a funnel, does not count.
--
-- The work is done in coordinates in which the draws are near a standard normal, and `top` is the log density at that
-- normal's peak. `f(z)` gives {value, slope} for each row of z.
open Prelude.Workings.Metric

def _squaredLengths(z) ≔ einsum("ij,ij->i", z, z)

-- ── Probes ──

-- The probes fall in bands of distance. With many coordinates there are fewer, so that they hold only so many numbers.
def _bands ≔ 16

def _probesPerChain ≔ 512

def _mostEntries ≔ 64000

-- How far probes go. Those of a logarithm or a logit go less far, since a model may take long at such extremes.
def _reach(centre, scale, isBounded) ≔
  select(isBounded, max(8 · scale, 4), max(1000 · scale, 30 · max(abs(centre), 1)))

-- Unit vectors by Kronecker's sequence, which leaves fewer gaps than random ones do.
def _directions(seed, m, n) ≔
  let turns ≔ [uniform(seed, j) + i · sqrt(4 · j + 2) for i in range(m), j in range(n)], v ≔ turns − floor(turns) − 0.5
  in v / lifted(v, sqrt(_squaredLengths(v)))

-- m points, ever further from the centre. Of each three, two go either way along a line, and one goes anywhere. Line 0
-- is the diagonal and the next n are the axes. Where those are fewer than eight, the other turns go anywhere too.
def _scattered(centre: [n], scale, reach, m, seed) ≔
  let anywhere ≔ _directions(seed, m, n), way ≔ mod(range(m), 3) − 1, line ≔ mod(floor(range(m) / 3), max(n + 1, 8)),
      isOnALine ≔ way ≠ 0 ∧ line ≤ n, growth ≔ ln(reach / scale), distance ≔ (range(m) / m)^1.5,
      direction ≔ [select(isOnALine[i], way[i] · (line[i] = 0 ∨ line[i] = j + 1), anywhere[i, j]) for i, j]
  in [centre[j] + direction[i, j] · scale[j] · exp(distance[i] · growth[j]) for i, j]

-- m points at the start, at 0 and at the centre's mirror image: in all the coordinates, and then in one at a time.
def _likelyPlaces(centre: [n], start, m) ≔
  let places ≔ [start, zeros(n), −centre], place ≔ mod(range(m), 3), line ≔ mod(floor(range(m) / 3), n + 1)
  in [select(line[i] = 0 ∨ line[i] = j + 1, places[place[i], j], centre[j]) for i, j]

-- ── Climbing ──

def _climbingSteps ≔ 12

-- The first step is this short, so that it stays on a narrow peak.
def _firstStep ≔ 1e-3

-- A climber has arrived if it expects to gain so little.
def _negligibleGain ≔ 0.01

-- A peak is of no interest if it lies further than this below the top.
def _depthOfInterest(n) ≔ 15 + n

-- From each band, the probe that has fallen least for its distance, and the one whose slope leads outward most.
def _climbers(f, z, top) ≔
  let { value, slope } ≔ f(z), squares ≔ _squaredLengths(z), steepness ≔ sqrt(_squaredLengths(slope)),
      best(score) ≔
        let size ≔ rows(z) / _bands, known ≔ select(abs(score) < ∞, score, −∞)
        in size · range(_bands) + einargmax("bi->b", reshape(known, _bands, size)),
      outward ≔ einsum("ij,ij->i", slope, z) / steepness / sqrt(squares),
      taken ≔ concatenate(best((value − top) / squares), best(outward))
  in { at ≔ z, value, slope, rate ≔ _firstStep / (1 + steepness) }[taken]

-- One step of Barzilai and Borwein's ascent for each climber, whose `rate` is 1 over the last curvature that it met. A
-- step goes no further than the climber is from the draws, and is taken back unless it gains.
def _ascended(f, climbers) ≔
  let { at, value, slope } ≔ climbers,
      rate ≔ min(climbers.rate, sqrt((1 + _squaredLengths(at)) / _squaredLengths(slope))),
      move ≔ lifted(slope, rate) · slope, next ≔ f(at + move), hasGained ≔ next.value ≥ value,
      curvature ≔ einsum("ij,ij->i", move, slope − next.slope) / _squaredLengths(move),
      secant ≔ select(curvature > 0, 1 / curvature, 10 · rate), isMoved ≔ lifted(at, hasGained)
  in { at ≔ select(isMoved, at + move, at), value ≔ max(next.value, value), slope ≔ select(isMoved, next.slope, slope),
       rate ≔ select(hasGained, secant, min(secant, rate / 3)) }

-- A climber gives up if it would stay too deep, even by gaining two thirds of its depth on each step that is left.
def _climbed(f, climbers, top, left ≔ _climbingSteps) ≔
  let hasHope ≔ top − climbers.value < 3^left · _depthOfInterest(columns(climbers.at)),
      hasArrived ≔ left < _climbingSteps ∧ climbers.rate · _squaredLengths(climbers.slope) < _negligibleGain,
      going ≔ which(hasHope ∧ ¬hasArrived) in
  if left = 0 ∨ count(going) = 0 then climbers
  else _climbed(f, fieldwise((old, new) ↦ put(old, going, new), climbers, _ascended(f, climbers[going])), top, left − 1)

-- ── Weighing ──

def _mostWeighed ≔ 8

-- The peaks that stand clear of the draws' normal and may have most mass. A climber's rate can understate a width.
def _promising(peaks, top) ≔
  let n ≔ columns(peaks.at), promise ≔ peaks.value + n / 2 · ln(max(peaks.rate, 1)),
      isNew ≔ peaks.value > top − _squaredLengths(peaks.at) / 2 + 0.5 ∧ promise > top − _depthOfInterest(n)
  in peaks.at[argsort(select(isNew, −promise, ∞))[:min(sum(isNew), _mostWeighed)]]

def _samples ≔ 16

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

-- Fits a normal to each peak, by the slopes at samples from the one before. Gives {centre, scale, at, value}: the last
-- normals, and their samples.
def _fitted(f, centre: [k, n], scale, seed, round ≔ 0) ≔
  let half ≔ sqrt(2) · erfcInverse(2 · reshape(uniform(seed + round, range(_samples / 2 · n)), _samples / 2, n)),
      noise ≔ concatenate(half, −half), offset ≔ [scale[c, j] · noise[i, j] for c, i, j],
      at ≔ [centre[c, j] + offset[c, i, j] for c, i, j], listed(x) ≔ reshape(x, k · _samples, n),
      found ≔ f(listed(at)) in
  if round = count(_widenings) then
    { centre, scale, at, value ≔ reshape(_trustedValues(f, listed(at), listed(offset), found), k, _samples) }
  else
    let slope ≔ reshape(found.slope, k, _samples, n),
        scale ≔ [scalesOf(offset[c], centred(slope[c]), _widenings[round], scale[c]) for c]
    in _fitted(f, centre + scale² · einsum("cij->cj", slope) / _samples, scale, seed, round + 1)

-- The logarithm of the density over that of a normal, {centre, scale}, at each of some points, {at, value}.
def _logWeights(normal, points) ≔
  points.value + sum(ln(normal.scale)) + _squaredLengths([(z − normal.centre) / normal.scale for z in points.at]) / 2

-- A mass is the mean of its samples' weights. Their median is steadier, and cannot be more than twice as large.
def _logMass(logWeights) ≔ sort(logWeights)[floor((count(logWeights) − 1) / 2)]

-- A peak has been missed if its share of the mass is this much more than `_luck` times its share of the draws.
def _leastShare ≔ 0.01

def _luck ≔ 3

-- The share of the mass that lies at a peak, or 0 if the draws have given it its due. A draw lies at the peak if it
-- weighs little more than the samples do.
def _missedShare(peak, draws, top) ≔
  let weights ≔ _logWeights(peak, peak), share ≔ sigmoid(_logMass(weights) − top),
      seen() ≔ sum(_logWeights(peak, draws) ≤ maximum(weights) + 1) / count(draws.value)
  in if share > _leastShare then select(share > _leastShare + _luck · seen(), share, 0) else 0

-- ── The search ──

-- The heaviest mode that `draws`, {at, value, slope} with a row for each, have missed. Gives {share, at}: its share of
-- the mass, or 0 if none is found, and some of its points, the highest first. `evaluate(at)` gives {value, slope} for
-- each row, and `metric` is {scale, basis, stretch}. It takes up to 512 gradients for each chain, and 896 more.
-- >>> let f(x) ≔ { value ≔ −50 · (x[:, 0] − 5)², slope ≔ −100 · (x − 5) }, x ≔ [[−1], [1]],
-- ...     draws ≔ { at ≔ x, value ≔ [−2.8, −2.8], slope ≔ −x },
-- ...     metric ≔ { scale ≔ [1], basis ≔ zeros(0, 1), stretch ≔ zeros(0) }
-- ... in round(100 · missedMode(f, draws, metric, [0], [0], { chains ≔ 1, seed ≔ 0 }).share)
-- 50
def missedMode(evaluate, draws, metric, start: [n], isBounded, options) ≔
  let { scale, basis, stretch } ≔ metric, average(x) ≔ einsum("ij->j", x) / rows(x), seed ≔ uniform(options.seed, −2),
      -- For a normal posterior, the slopes cancel all the noise in the mean.
      centre ≔ average(draws.at) + scale · stretched(scale · average(draws.slope), basis, stretch²),
      whitened(points) ≔ [stretched((x − centre) / scale, basis, 1 / stretch) for x in points],
      placed(points) ≔ [centre + scale · stretched(z, basis, stretch) for z in points],
      f(points) ≔
        let { value, slope } ≔ evaluate(placed(points))
        in { value, slope ≔ [stretched(scale · g, basis, stretch) for g in slope] },
      draws ≔ { at ≔ whitened(draws.at), value ≔ draws.value },
      top ≔ _logMass(draws.value + _squaredLengths(draws.at) / 2),
      band ≔ ceil(min(_probesPerChain · options.chains, _mostEntries / n) / _bands),
      probes ≔ concatenate(_likelyPlaces(centre, start, band),
                           _scattered(centre, scale, _reach(centre, scale, isBounded), (_bands − 1) · band, seed)),
      peaks ≔ _promising(_climbed(f, _climbers(f, whitened(probes), top), top), top) in
  if rows(peaks) = 0 then { share ≔ 0, at ≔ [centre] }
  else
    let fitted ≔ _fitted(f, peaks, _firstScale + zeroed(peaks), seed),
        shares ≔ [_missedShare(peak, draws, top) for peak in fitted], best ≔ fitted[argmax(shares)]
    in { share ≔ maximum(shares), at ≔ placed(best.at[argsort(−best.value)]) }
