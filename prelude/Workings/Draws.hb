-- Summaries of draws from several chains, with the diagnostics of Vehtari, Gelman, Simpson, Carpenter and Bürkner.

-- The first and the last half of each chain, as rows.
def _split(x: [chains, draws]) ≔ let half ≔ floor(draws / 2) in concatenate(x[:, :half], x[:, draws − half:])

-- The normal score of each rank 0, ½, 1, … n − 1, by Blom's formula.
def _normalScores(n) ≔ −sqrt(2) · erfcInverse(2 · (range(2 · n − 1) / 2 + 5 / 8) / (n + 1 / 4))

-- The normal score of each entry, given the entries in order and where each came from. Ties share their mean rank.
def _rankNormalised(v: [n], order, scores) ≔
  let first[i in range(n)] ≔ if i = 0 then 0 else select(v[i] = v[i − 1], first[i − 1], i),
      last[i in reversed(range(n))] ≔ if i = n − 1 then i else select(v[i] = v[i + 1], last[i + 1], i)
  in put(zeros(n), order, scores[first + last])

-- The order of distances that first fall and then rise. The largest that is left always lies at one end.
def _merged(distances: [n]) ≔
  let picks[i in reversed(range(n))] ≔
    let low ≔ if i = n − 1 then 0 else picks[i + 1].low, isLow ≔ distances[low] > distances[low + i]
    in { at ≔ select(isLow, low, low + i), low ≔ select(isLow, low + 1, low) }
  in picks.at

-- The rows less their means; the variance within a row; and the variance over all that the two together suggest.
def _variances(x: [m, k]) ≔
  let means ≔ einsum("ij->i", x) / k, centred ≔ [x[i, j] − means[i] for i, j], within ≔ sum(centred²) / m / (k − 1)
  in { centred, within, overall ≔ within · (k − 1) / k + sum((means − sum(means) / m)²) / (m − 1) }

def _rHat(x) ≔ let { within, overall } ≔ _variances(x) in sqrt(overall / within)

-- Geyer's estimate: it adds the autocorrelations in pairs, for as long as those are positive, and lets none rise.
def _effectiveSize(x: [m, k]) ≔
  let { centred, within, overall } ≔ _variances(x),
      ρ(lag) ≔ 1 − (within − sum(sum(row[:k − lag] · row[lag:]) for row in centred) / (m · k)) / overall,
      time(lag, even, total, least) ≔
        let pair ≔ even + ρ(lag + 1) in
        if pair > 0 ∧ lag + 4 < k then time(lag + 2, ρ(lag + 2), total + min(pair, least), min(pair, least))
        else 2 · total − 1 + select(pair ≥ 0, even, max(even, 0))
  in select(overall > 0, m · k / max(time(0, 1, 0, ∞), ln(10) / ln(m · k)), 0 / 0)

-- The larger of two diagnostics, of which either may be NaN because its entries are all alike.
def _larger(a, b) ≔ select(b > a ∨ isMissing(a), b, a)

def _quantiles(ordered: [n], p) ≔
  let place ≔ p · (n − 1), below ≔ ordered[floor(place)], above ≔ ordered[ceil(place)]
  in select(below = above, below, below + (place − floor(place)) · (above − below))

-- The split chains hold all the draws, unless each has a middle one.
def _summary(x, level, scores) ≔
  let halves ≔ _split(x), order ≔ argsort(flatten(halves)), v ≔ flatten(halves)[order], n ≔ count(v),
      ordered ≔ if n = size(x) then v else sort(flatten(x)),
      [lower, upper, low, high] ≔ _quantiles(ordered, [(1 − level) / 2, (1 + level) / 2, 0.05, 0.95]),
      distances ≔ abs(v − (v[n / 2 − 1] + v[n / 2]) / 2), outward ≔ _merged(distances),
      bulk ≔ unflatten(_rankNormalised(v, order, scores), halves),
      folded ≔ unflatten(_rankNormalised(distances[outward], order[outward], scores), halves),
      mean ≔ select(ordered[0] = ordered[size(x) − 1], ordered[0], sum(x) / size(x))
  in { mean, stdDev ≔ sqrt(sum((x − mean)²) / (size(x) − 1)), lower, upper,
       ess ≔ select(v[0] < v[n − 1], _effectiveSize(bulk), 0 / 0),
       rHat ≔ select(v[0] < v[n − 1], _larger(_rHat(bulk), _rHat(folded)), 0 / 0),
       tailEss ≔ −_larger(−_effectiveSize(halves ≤ low), −_effectiveSize(halves ≤ high)) }

-- {mean, stdDev, lower, upper, ess, rHat, tailEss}, each with an entry for each of n quantities. One that never changes
-- has NaN for the last three. O(log(size)) for each number, and more where the chains mix slowly.
-- >>> summariesOf([[[1], [2], [3], [4]]], 0.5).upper
-- [3.25]
def summariesOf(x: [chains, draws, n], level) ≔
  let scores ≔ _normalScores(2 · chains · floor(draws / 2)) in [_summary(x[:, :, j], level, scores) for j in range(n)]

-- The draws of g(parameters) for a posterior, and their summaries. It costs one g for each draw, and `summariesOf`.
-- >>> derivedDraws({ draws ≔ [[1, 2, 3, 4]], isDivergent ≔ [[0, 0, 0, 0]] }, x ↦ x², 0.95).mean
-- 7.5
def derivedDraws(fit, g, level) ≔
  require 0 < level < 1 else "level is {level}, but must be between 0 and 1, such as 0.95" in
  let draws ≔ [[g(parameters) for parameters in chain] for chain in fit.draws], like ≔ draws[0][0],
      x ≔ [[flatten(each) for each in chain] for chain in draws],
      isBad ≔ einsum("cdj->j", isMissing(x)), these ≔ entryNames(isBad, like) in
  require ¬any(isBad) else "some draws give NaN for {these}" in
  let summaries ≔ summariesOf(x, level),
      { mean, stdDev, lower, upper, ess, rHat, tailEss } ≔ fieldwise(each ↦ unflatten(each, like), summaries)
  in { mean, stdDev, lower, upper, ess, rHat, draws, tailEss, isDivergent ≔ fit.isDivergent, level,
       _summary ≔ "mean, stdDev, lower, upper, ess, rHat", _flags ≔ "isDivergent", _draws ≔ "draws, isDivergent" }
