-- The searches of `fitArima` and `autoArima`: for the highest peak of one model, and for the best orders.
--
-- Their climb stands beside that of Workings.Stencils for its cost: a step takes n + 1 values, and not n² + n + 1.

open Prelude.Workings.Arima
open Prelude.Workings.SeriesRegression

-- ── One climb ──

-- Slopes are differences over this step.
def _spacing ≔ 1e-7

-- A climb ends when a step would gain less than this. That tells peaks apart, or models; `arimaPeak` finds the last
-- digits.
def _peakGain ≔ 1e-5

def _modelGain ≔ 1e-2

-- After this many steps, a climb that cannot reach its `bar` even by that many times the next step's gain gives up.
def _leastSteps ≔ 3

def _hope ≔ 10

def _mostSteps ≔ 80

def _longestStep ≔ 0.4

-- The quasi-Newton method of Broyden, Fletcher, Goldfarb and Shanno: {at, value}. H stands for the inverse of minus the
-- Hessian, and starts as that of white noise.
def _climb(problem, counts, start: [n], stoppingGain, bar) ≔
  let { isAverage } ≔ layout(counts),
      climb(at, value, slope, H, step, turns) ≔
        let next ≔ at + step,
            points ≔ [folded(isAverage[i], next[i] + _spacing · (k = i + 1)) for k in range(n + 1), i],
            values ≔ arimaLikelihoods(problem, counts, points).value, nextSlope ≔ (values[1:] − values[0]) / _spacing,
            fall ≔ slope − nextSlope, bend ≔ step @ fall, Hy ≔ H @ fall,
            isBetter ≔ values[0] > value ∧ all(abs(nextSlope) < ∞),
            H ≔ if turns = 0 ∨ ¬isBetter then H
                else if bend ≤ 0 then H + 2 · outer(step, step) / (step @ slope)
                else H + ((1 + fall @ Hy / bend) · outer(step, step) − outer(step, Hy) − outer(Hy, step)) / bend,
            onwards ≔ H @ nextSlope, share ≔ step @ slope / bend,
            step ≔ select(isBetter, onwards / max(1, maximum(abs(onwards)) / _longestStep),
                          step · select(share > 0.1, min(share, 0.5), 0.1)),
            at ≔ select(isBetter, next, at), value ≔ select(isBetter, values[0], value),
            slope ≔ select(isBetter, nextSlope, slope) in
        if step @ slope > stoppingGain ∧ turns < _mostSteps
          ∧ (turns < _leastSteps ∨ value + _hope · (step @ slope) > bar)
        then climb(at, value, slope, H, step, turns + 1)
        else { at ≔ folded(isAverage, at), value }
  in climb(start, −∞, zeros(n), identity(n) / problem.counted, zeros(n), 0)

-- ── The highest peak of one model ──

-- Where autoregressive roots may nearly cancel a moving average's, the likelihood has a peak for each such pair. So the
-- search starts from 0, from real pairs near ±1, from complex pairs near the unit circle, and from a seasonal pair.
def _starts(counts) ≔
  let [p, q, P, Q] ≔ counts, place ≔ range(p + q + P + Q), pair(ar, ma) ≔ 1.1 · (place = ar) − 0.8 · (place = ma),
      real ≔ (min(p, q) ≥ 1) · pair(0, p), complex ≔ (min(p, q) ≥ 2) · pair(1, p + 1), turn ≔ any(complex) · 0.8 · real,
      others ≔ [real, −real, turn − complex, −turn − complex, (min(P, Q) ≥ 1) · pair(p + q, p + q + P)]
  in concatenate([zeroed(place)], others[which([any(start) for start in others])])

-- A moving average of several terms has a peak for each way that its roots can sit between the series' frequencies.
def _hasManyPeaks(counts) ≔ let [p, q, P, Q] ≔ counts in q + Q > 0 ∧ max(p + q, P + Q) > 1

-- The search then also starts from the best n + 1 of many points all over the region, most of them near its edges.
def _screened(problem, counts) ≔
  let { isAverage } ≔ layout(counts), n ≔ count(isAverage),
      picks ≔ select(_hasManyPeaks(counts), n + 1, 0),
      partials ≔ reshape(0.97 · cos(π · uniform(0, range(30 · picks · n))), 30 · picks, n),
      points ≔ [select(isAverage[i], partials[k, i], asin(partials[k, i])) for k, i]
  in points[argsort(−arimaLikelihoods(problem, counts, points).value)[:picks]]

-- A peak with one parameter of a moving average near each edge in turn. With two terms of each kind, peaks lie close
-- together along the unit circle, so there are also n points at random near it.
def _neighbours(counts, free: [n]) ≔
  let [p, q, P, Q] ≔ counts, { isAverage } ≔ layout(counts), many ≔ n · (min(p, q) ≥ 2),
      onEdges ≔ [put(free, i, edge) for i in which(isAverage), edge in [−1, 1]],
      shaken ≔ [select(isAverage, free + (u − 0.5) / 5, atan(sin(free) / abs(cos(free)) · 4^(2 · u − 0.5)))
                for u in reshape(uniform(1, range(many · n)), many, n)]
  in concatenate(reshape(onEdges, 2 · (q + Q), n), shaken)

-- Where the highest peak that the search finds lies, roughly. It costs from one climb to about 4n + 7.
-- >>> round(highestArimaPeak(arimaProblem([1, 3, 2], zeros(3, 0), { d ≔ 1, D ≔ 0, period ≔ 1 }, 0, 0), [0, 1, 0, 0]))
-- [-1]
def highestArimaPeak(problem, counts) ≔ forAllSizes(
  let search(starts, best, isLast) ≔
    let bar ≔ select(_hasManyPeaks(counts), −∞, best.value),
        peaks ≔ [_climb(problem, counts, start, _peakGain, bar) for start in starts],
        best ≔ if maximum(peaks.value) > best.value then peaks[argmax(peaks.value)] else best
    in if isLast then best.at else search(_neighbours(counts, best.at), best, 1)
  in search(concatenate(_starts(counts), _screened(problem, counts)), { at ≔ zeros(sum(counts)), value ≔ −∞ }, 0))

-- ── The best orders ──
-- A model is [p, q, P, Q, constant], and has a number in a table of all those within the limits.

def _mostOrders ≔ [5, 5, 2, 2, 1]

def _strides ≔ [108, 18, 6, 2, 1]

def _modelOf(number) ≔ fmod(floor(number / _strides), _mostOrders + 1)

-- Hyndman and Khandakar's first models with a long autoregression, and their moves: one order, or a pair of them, goes
-- up or down by 1, or the constant comes or goes.
def _firstModels ≔
  [[2, 2, 1, 1, 1], [0, 0, 0, 0, 1], [1, 0, 1, 0, 1], [0, 1, 0, 1, 1], [0, 0, 0, 0, 0], [4, 0, 2, 0, 1]]

def _moves ≔
  let some ≔ concatenate(identity(5), [[1, 1, 0, 0, 0], [1, −1, 0, 0, 0], [0, 0, 1, 1, 0], [0, 0, 1, −1, 0]])
  in concatenate(some, −some)

-- The search goes on from every model whose AICc is within this of the best.
def _closeBehind ≔ 4

def _leastRoot ≔ 1.01

-- Whether all the roots of a polynomial lie beyond a radius, by Schur and Cohn's test.
def _hasRootsBeyond(polynomial: [n], radius) ≔
  let lower(a) ≔
    let m ≔ count(a) − 1, ρ ≔ a[m] / a[0]
    in if m = 0 then 1 else if ¬(abs(ρ) < 1) then 0 else lower(a[:m] − ρ · reversed(a[1:]))
  in lower(polynomial · radius^range(n))

-- Whether a model is clear of the unit circle: all its roots in the lag lie beyond 1.01. O(n²).
-- >>> isClearOfEdge([0, 0, 0, 1], 12, [0.9])
-- 0
def isClearOfEdge(counts, period, free: [n]) ≔
  let factors ≔ arimaFactors(counts, reshape(free, n, 1))
  in all(_hasRootsBeyond(factors[g, :, 0], _leastRoot^select(g < 2, 1, period)) for g)

-- Where a model's parameters stand in a vector that has room for those of the largest.
def _slots(counts) ≔ let { group, place } ≔ layout(counts) in [0, 5, 10, 12][group] + place

-- A model's AICc, and its `peak` in those slots; ∞ if no peak is clear of the edge. It is climbed from the peak
-- of the model that led to it, from 0, and from the real pairs of `_starts`, for as long as it may reach the AICc
-- `wanted`.
def _scored(problem, counts, parent, wanted) ≔
  let slots ≔ _slots(counts), n ≔ problem.counted, { columns, unit } ≔ problem.regression,
      penalty ≔ correctedAic(−n · ln(unit), count(slots) + size(columns, 1), n),
      starts ≔ concatenate([parent[slots]][:any(parent[slots])], _starts(counts)[:1 + 2 · (minimum(counts[:2]) ≥ 1)]),
      from(k, best) ≔
        if k ≥ rows(starts) then best
        else
          let found ≔ _climb(problem, counts, starts[k], _modelGain, max((penalty − wanted) / 2, best.value)),
              isBetter ≔ found.value > best.value ∧ isClearOfEdge(counts, problem.differences.period, found.at)
          in from(k + 1, if isBetter then found else best),
      { at, value } ≔ from(0, { at ≔ starts[0], value ≔ −∞ }) in
  { aicc ≔ penalty − 2 · value, peak ≔ put(zeroed(parent), slots, at) }

-- Searches the models up to the orders `most`. It gives their numbers in `order`, best first, and the `peaks` by
-- number.
def _rankedOrders(plain, shifted, most: [5]) ≔ forAllSizes(
  let total ≔ (_mostOrders + 1)[0] · _strides[0],
      search(models, parent, aicc, peaks, isTried, isDone) ≔
        let isWanted ≔ put(zeros(total), [min(max(model, 0), most) @ _strides for model in models], 1),
            numbers ≔ which(isWanted ∧ ¬isTried),
            wanted ≔ minimum(aicc) + _closeBehind / 2,
            found ≔ [let model ≔ _modelOf(number)
                     in _scored(if model[4] then shifted else plain, model[:4], parent, wanted) for number in numbers],
            aicc ≔ put(aicc, numbers, found.aicc), peaks ≔ put(peaks, numbers, found.peak),
            best ≔ argmin(select(isDone, ∞, aicc)) in
        if isDone[best] ∨ ¬(aicc[best] < minimum(aicc) + _closeBehind) then { aicc, peaks }
        else search([_modelOf(best) + move for move in _moves], peaks[best], aicc, peaks, isTried ∨ isWanted,
                    put(isDone, best, 1)),
      { aicc, peaks } ≔ search(_firstModels, zeros(14), zeros(total) + ∞, zeros(total, 14), zeros(total), zeros(total))
  in { order ≔ argsort(aicc)[:sum(aicc < ∞)], peaks })

-- The model of least AICc whose peak is clear of the unit circle, as {counts, hasConstant, peak}. `plain` and `shifted`
-- are the problems without and with a constant, and `most` holds the greatest [p, q, P, Q, constant] to try.
-- >>> let problem ≔ arimaProblem([1, 3, 2, 6], zeros(4, 0), { d ≔ 1, D ≔ 0, period ≔ 1 }, 0, 0)
-- ... in bestOrders(problem, problem, [1, 1, 0, 0, 0]).counts
-- [0, 0, 0, 0]
def bestOrders(plain, shifted, most: [5]) ≔
  let { order, peaks } ≔ _rankedOrders(plain, shifted, indices(min(most, _mostOrders))),
      confirm(k) ≔
        let model ≔ _modelOf(order[k]), counts ≔ model[:4],
            peak ≔ arimaPeak(if model[4] then shifted else plain, counts, peaks[order[k]][_slots(counts)]) in
        if (peak.converged ∧ isClearOfEdge(counts, plain.differences.period, peak.at)) ∨ k + 1 = count(order)
        then { counts, hasConstant ≔ model[4], peak }
        else confirm(k + 1)
  in confirm(0)
