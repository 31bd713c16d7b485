-- Looks for mass that Markov chains have missed.
--
-- Probes are scattered around the draws, at all distances. Those that fit a single mode worst climb to their peaks, and
-- importance sampling weighs each peak. So a spike of density that holds no mass, as in a funnel, does not count.
--
-- The work is done in the metric's coordinates, in which the draws are near a standard normal. `f(z)` gives {value,
-- slope} for each row of z.
open Prelude.Statistics
open Prelude.Workings.Metric

def _squaredLengths(z) ≔ einsum("ij,ij->i", z, z)

def _normals(seed, m, n) ≔ reshape(sqrt(2) · erfcInverse(2 · uniform(seed, range(m · n))), m, n)

-- ── Probes ──

-- The probes fall in so many bands of distance, and have at most this many numbers in all.
def _bands ≔ 16

def _mostEntries ≔ 250000

def _probesPerChain ≔ 512

-- How far probes go: so many times the chains' scale, or the size of the coordinate if that is more. A logarithm or a
-- logit goes less far, since a model may take long at such extremes.
def _reach(centre, scale, isBounded) ≔ select(isBounded, max(8 · scale, 4), max(1000 · scale, 30 · max(abs(centre), 1)))

-- Unit vectors by Kronecker's sequence, which leaves fewer gaps than random ones do.
def _directions(seed, m, n) ≔
  let turns ≔ [uniform(seed, j) + i · sqrt(4 · j + 2) for i in range(m), j in range(n)], v ≔ turns − floor(turns) − 0.5
  in v / lifted(v, sqrt(_squaredLengths(v)))

-- Points ever further from the centre. They go in turn either way along each axis and the diagonal, and then anywhere.
def _scattered(centre: [n], scale, reach, m, seed) ≔
  let period ≔ max(24, 3 · n + 3), spread ≔ _directions(seed, m, n), growth ≔ ln(reach / scale),
      turn ≔ mod(range(m), period), line ≔ floor(turn / 2), way ≔ 1 − 2 · mod(turn, 2),
      direction ≔ [select(line[i] > n, spread[i, j], way[i] · (line[i] = j ∨ line[i] = n)) for i, j]
  in [centre[j] + direction[i, j] · scale[j] · exp((i / m)^1.5 · growth[j]) for i, j]

-- The start, 0 and the mirror image of the centre, in all the coordinates and then in one at a time.
def _landmarks(centre: [n], start, m) ≔
  let places ≔ [start, zeros(n), −centre], moved ≔ mod(floor(range(m) / 3), n + 1)
  in [select(moved[i] = 0 ∨ moved[i] = j + 1, places[mod(i, 3), j], centre[j]) for i, j]

-- A climber's first step is this short, so that it stays on a narrow peak.
def _firstStep ≔ 1e-3

-- From each band, the probe whose density has fallen least for its distance, and the one whose slope leads outward most.
def _suspects(f, z, top) ≔
  let { value, slope } ≔ f(z), squares ≔ _squaredLengths(z), size ≔ rows(z) / _bands,
      best(score) ≔
        size · range(_bands) + einargmax("bi->b", reshape(select(abs(score) < ∞, score, −∞), _bands, size)),
      outward ≔ einsum("ij,ij->i", slope, z) / sqrt(_squaredLengths(slope) · squares),
      taken ≔ concatenate(best((value − top) / squares), best(outward))
  in { at ≔ z[taken], value ≔ value[taken], slope ≔ slope[taken],
       rate ≔ _firstStep / sqrt(1 + _squaredLengths(slope[taken])) }

-- ── Climbing ──

def _climbingSteps ≔ 12

-- A climber has arrived if it expects to gain so little.
def _negligibleGain ≔ 0.01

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

-- A peak is of no interest if it lies further than this below `top`.
def _depthOfInterest(n) ≔ 15 + n

-- A climber gives up if it would stay too deep, even by gaining two thirds of its depth on each step that is left.
def _climbed(f, climbers, top, left ≔ _climbingSteps) ≔
  let hasHope ≔ top − climbers.value < 3^left · _depthOfInterest(columns(climbers.at)),
      hasArrived ≔ left < _climbingSteps ∧ climbers.rate · _squaredLengths(climbers.slope) < _negligibleGain,
      going ≔ which(hasHope ∧ ¬hasArrived) in
  if left = 0 ∨ count(going) = 0 then climbers
  else _climbed(f, fieldwise((old, new) ↦ put(old, going, new), climbers, _ascended(f, climbers[going])), top, left − 1)

-- ── Weighing ──

def _mostWeighed ≔ 8

def _samples ≔ 16

-- The logarithm of the density over that of a normal q, {centre, scale}, at points z where the first is `value`.
def _logWeights(q, z, value) ≔
  value + sum(ln(q.scale)) + _squaredLengths([(row − q.centre) / q.scale for row in z]) / 2

-- Fits a normal to each peak, by the slopes at samples from the one before. Gives the last normals, each with its
-- samples `at` and their `value`.
def _fitted(f, centre: [k, n], scale, rounds, seed) ≔
  let half ≔ _normals(uniform(seed, rounds), _samples / 2, n), noise ≔ concatenate(half, −half),
      at ≔ [centre[c, j] + scale[c, j] · noise[i, j] for c, i, j], { value, slope } ≔ f(reshape(at, k · _samples, n)),
      slope ≔ reshape(slope, k, _samples, n) in
  if rounds = 1 then { centre, scale, at, value ≔ reshape(value, k, _samples) }
  else
    let scale ≔ [scalesOf(centred(at[c]), centred(slope[c]), select(rounds = 3, 1e5, 100), scale[c]) for c]
    in _fitted(f, centre + scale² · einsum("cij->cj", slope) / _samples, scale, rounds − 1, seed)

-- A ratio of masses is the mean of such weights. Their median is steadier, and cannot be more than twice as large.
def _middle(weights) ≔ sort(weights)[floor(count(weights) / 2)]

-- A peak is missed if its share of the mass is this much more than `_luck` times its share of the draws.
def _leastShare ≔ 0.01

def _luck ≔ 3

-- The share of the mass that lies at a peak, or 0 if the draws have given it its due. A draw is at the peak if its
-- weight is no larger than the samples'.
def _missedShare(peak, draws, logMass) ≔
  let weights ≔ _logWeights(peak, peak.at, peak.value), share ≔ sigmoid(_middle(weights) − logMass),
      seen() ≔ mean(_logWeights(peak, draws.at, draws.value) ≤ maximum(weights) + 1)
  in if share > _leastShare then select(share > _leastShare + _luck · seen(), share, 0) else 0

-- The heaviest mode that the `draws`, {at, value, slope} with a row for each, have missed. Gives {share, at}: its share
-- of the mass, or 0 if none is found, and some points of it. `evaluate(at)` gives {value, slope} for each row, with −∞
-- where there is no density. `metric` is {scale, basis, stretch}. Costs about 512 gradients for each chain, and 800.
-- >>> let f(x) ≔ { value ≔ −50 · (x[:, 0] − 5)², slope ≔ −100 · (x − 5) }, x ≔ [[−1], [1]],
-- ...     draws ≔ { at ≔ x, value ≔ [−3, −3], slope ≔ −x }, metric ≔ { scale ≔ [1], basis ≔ zeros(0, 1), stretch ≔ zeros(0) }
-- ... in round(10 · missedMode(f, draws, metric, [0], [0], { chains ≔ 1, seed ≔ 0 }).share)
-- 5
def missedMode(evaluate, draws, metric, start: [n], isBounded, options) ≔
  let { scale, basis, stretch } ≔ metric, along(v, by) ≔ v + (v @ transpose(basis)) @ (lifted(basis, by − 1) · basis),
      inward(x) ≔ along([row / scale for row in x], 1 / stretch), outward(z) ≔ [row · scale for row in along(z, stretch)],
      slopes(g) ≔ along([row · scale for row in g], stretch), m ≔ rows(draws.at),
      -- The slopes cancel the noise in the mean.
      mean ≔ einsum("ij->j", draws.at) / m, centre ≔ mean + outward(slopes([einsum("ij->j", draws.slope) / m]))[0],
      whitened(x) ≔ inward([row − centre for row in x]), unwhitened(z) ≔ [centre + row for row in outward(z)],
      f(z) ≔ let { value, slope } ≔ evaluate(unwhitened(z)) in { value, slope ≔ slopes(slope) },
      draws ≔ { at ≔ whitened(draws.at), value ≔ draws.value },
      logMass ≔ _middle(draws.value + _squaredLengths(draws.at) / 2),
      size ≔ ceil(min(_probesPerChain · options.chains, _mostEntries / n) / _bands), seed ≔ uniform(options.seed, −2),
      probes ≔ concatenate(_landmarks(centre, start, size),
                           _scattered(centre, scale, _reach(centre, scale, isBounded), (_bands − 1) · size, seed)),
      peaks ≔ _climbed(f, _suspects(f, whitened(probes), logMass), logMass),
      promise ≔ peaks.value + n / 2 · ln(max(peaks.rate, 1)),
      isNew ≔ peaks.value + _squaredLengths(peaks.at) / 2 > logMass + 0.5 ∧ promise > logMass − _depthOfInterest(n),
      taken ≔ argsort(select(isNew, −promise, ∞))[:min(sum(isNew), _mostWeighed)] in
  if count(taken) = 0 then { share ≔ 0, at ≔ zeros(_samples, n) }
  else
    let at ≔ peaks.at[taken], fitted ≔ _fitted(f, at, 1e-5 + zeroed(at), 3, seed),
        shares ≔ [_missedShare(peak, draws, logMass) for peak in fitted], best ≔ fitted[argmax(shares)]
    in { share ≔ maximum(shares), at ≔ unwhitened(best.at[argsort(−best.value)]) }
