-- Repeated values in a Gaussian fit.
--
-- A normal state that closes in on one value has an unbounded likelihood, so such runs of EM are discarded. That is
-- right for the ties that rounding makes. But if the value is a regime of its own, as when a device reads 0 while it is
-- off, those were the good runs, and the best of the others is no answer.

open Prelude.HmmFamilies

-- Whether the nearest other value is further away than the ten nearest are spread, or the value takes a fifth of a
-- series that has few other ties.
def _standsApart(values, value) ≔
  let away ≔ sort(abs(values − value)), distinct ≔ away[which(away > concatenate([0], away)[:count(away)])] in
  if count(distinct) < 3 then 0
  else distinct[min(count(distinct), 10) − 1] < 2 · distinct[0]
       ∨ sum(away = 0) > count(away) / 5 ∧ count(distinct) > sum(away > 0) / 2

-- Whether two states agree in every column, to a fifth of a standard deviation.
def _hasTwins(law) ≔
  let μ ≔ law.means, σ ≔ sqrt(law.variances)
  in any(i ≠ j ∧ all(max(abs(μ[i, d] − μ[j, d]), abs(σ[i, d] − σ[j, d])) < σ[i, d] / 5 for d) for i, j)

-- `marginals` gives the S×D means and variances of a family's parameters.
def _checkRepeats(x: [T, D], search, marginals) ≔
  let { means, variances } ≔ marginals(search.collapsed), overall ≔ columnMoments(x).variances,
      shares ≔ [variances[s, d] / overall[d] for s, d],
      state ≔ argmin(minimum(shares[s, d] for d) for s), column ≔ argmin(shares[state]),
      values ≔ x[which(¬isMissing(x[:, column])), column],
      value ≔ values[argmin(abs(values − means[state, column]))], repeats ≔ sum(values = value),
      isRegime ≔ shares[state, column] < 1e-4 ∧ repeats ≥ 3
        ∧ (¬search.survived ∨ search.atOnce > 0.5 ∨ _standsApart(values, value) ∨ _hasTwins(marginals(search.best))) in
  require ¬isRegime ∨ D > 1
    else "x is exactly {value} at {repeats} steps, where a state collapses; write NaN or pass tied" in
  require ¬isRegime
    else "column {column} of x is exactly {value} at {repeats} steps, where a state collapses; write NaN or pass tied" in
  1

-- fitHmm's `diagnose` for the normal family. It stops the call if a repeated value is a regime of x. O(T log T).
-- >>> let best ≔ normalGuess([1, 2], 1, 0) in
-- ... normalDiagnose([1, 2], { best, collapsed ≔ best, survived ≔ 1, atOnce ≔ 0 })
-- 1
def normalDiagnose(x: [T], search) ≔
  let column(v) ≔ reshape(v, count(v), 1)
  in _checkRepeats(column(x), search, law ↦ { means ≔ column(law.means), variances ≔ column(law.variances) })

-- The same for the multivariate normal family, and a value that is repeated in one column. O(T·(D + log T)).
-- >>> let best ≔ multiNormalGuess([[1], [2]], 1, 0) in
-- ... multiNormalDiagnose([[1], [2]], { best, collapsed ≔ best, survived ≔ 1, atOnce ≔ 0 })
-- 1
def multiNormalDiagnose(x: [T, D], search) ≔
  _checkRepeats(x, search, law ↦ { means ≔ law.means, variances ≔ [law.covariances[s, d, d] for s, d] })
