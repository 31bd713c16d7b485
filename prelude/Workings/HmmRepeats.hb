-- Repeated values in a Gaussian fit.
--
-- A normal state that closes in on one value has an unbounded likelihood, so such runs of EM are discarded. That is
-- right for the ties that rounding makes. But if the value is a regime of its own, as when a device reads 0 while it is
-- off, those were the good runs, and the best of the others is no answer.
open Prelude.Statistics

-- A state below this share of the data's variance may be a true, quiet regime, or a spike that a stray
-- neighbour keeps from collapsing.
def _narrow ≔ 1e-4

-- Whether some narrow state has, within three standard deviations, just one value or two steps. O(T·S·D).
-- >>> hasSpike([[0], [5], [9]], [[0]], [[1e-9]], [10])
-- 1
def hasSpike(x: [T, D], means: [S, D], variances: [S, D], overall: [D]) ≔
  let isNarrow ≔ [variances[s, d] ≤ _narrow · overall[d] for s, d] in
  if ¬any(isNarrow) then 0
  else let isNear ≔ [(x[t, d] − means[s, d])² ≤ 9 · variances[s, d] for t, s, d] in
    any(isNarrow[s, d] ∧ (sum(isNear[t, s, d] for t) ≤ 2
                          ∨ maximum(x[t, d] for t if isNear[t, s, d]) = minimum(x[t, d] for t if isNear[t, s, d]))
        for s, d)

-- Whether the nearest other value is further away than the ten nearest are spread, or the value takes a fifth of a
-- series that has few other ties.
def _standsApart(values, value) ≔
  let away ≔ sort(abs(values − value)), distinct ≔ away[which(away > concatenate([0], away)[:count(away)])] in
  if count(distinct) < 3 then 0
  else distinct[min(count(distinct), 10) − 1] < 2 · distinct[0]
       ∨ sum(away = 0) > count(away) / 5 ∧ count(distinct) > sum(away > 0) / 2

def _checkRepeats(x: [T, D], means: [S, D], variances: [S, D], isDoubtful) ≔
  let overall ≔ [variance(x[t, d] for t if ¬isMissing(x[t, d])) for d], shares ≔ [variances[s, d] / overall[d] for s, d],
      state ≔ argmin(minimum(shares[s, d] for d) for s), column ≔ argmin(shares[state]),
      values ≔ x[which(¬isMissing(x[:, column])), column],
      value ≔ values[argmin(abs(values − means[state, column]))], repeats ≔ sum(values = value),
      isRegime ≔ shares[state, column] < _narrow ∧ repeats ≥ 3 ∧ (isDoubtful ∨ _standsApart(values, value)) in
  require ¬isRegime ∨ D > 1
    else "x is exactly {value} at {repeats} steps, where a state collapses; write NaN or pass tied" in
  require ¬isRegime
    else "column {column} of x is exactly {value} at {repeats} steps, where a state collapses; write NaN or pass tied" in
  1

-- fitHmm's `diagnose` for the normal family. It stops the call if a repeated value is a regime of x. O(T log T).
-- >>> normalDiagnose([1, 2], { means ≔ [1], variances ≔ [0] }, 1)
-- 1
def normalDiagnose(x: [T], collapsed, isDoubtful: []) ≔
  let column(v) ≔ reshape(v, count(v), 1)
  in _checkRepeats(column(x), column(collapsed.means), column(collapsed.variances), isDoubtful)

-- The same for the multivariate normal family, and a value that is repeated in one column. O(T·(D + log T)).
-- >>> multiNormalDiagnose([[1], [2]], { means ≔ [[1]], covariances ≔ [[[0]]] }, 1)
-- 1
def multiNormalDiagnose(x: [T, D], collapsed, isDoubtful: []) ≔
  _checkRepeats(x, collapsed.means, [collapsed.covariances[s, d, d] for s, d], isDoubtful)
