-- Repeated values in a Gaussian fit.
--
-- A normal state that closes in on one value has an unbounded likelihood, so such runs of EM are discarded. That is
-- right for the ties that rounding makes. But if the value is a regime of its own, as when a device reads 0 while it is
-- off, those were the good runs, and the best of the others is no answer.

open Prelude.HmmFamilies

-- Whether the nearest other value is further away than the ten nearest are spread, or the value takes a fifth of a
-- series that has few other ties.
def _standsApart(values, value) ≔
  let away ≔ sort(abs(values − value)), distinct ≔ away[which(away > concatenate([0], away)[positions(away)])] in
  if count(distinct) < 3 then 0
  else distinct[min(count(distinct), 10) − 1] < 2 · distinct[0]
       ∨ sum(away = 0) > count(away) / 5 ∧ count(distinct) > sum(away > 0) / 2

-- Whether two states agree in every column, to a fifth of a standard deviation.
def _hasTwins(means: [S, D], variances: [S, D]) ≔
  let spreads ≔ sqrt(variances), unit ≔ einsum("id,j->ijd", spreads, ones(range(S))),
      apart ≔ max(abs(einmaxplus("id,jd->ijd", means, −means)), abs(einmaxplus("id,jd->ijd", spreads, −spreads)))
  in sum(einmax("ijd->ij", apart / unit) < 0.2) > S

def _checkRepeats(x: [T, D], collapsed, best, search) ≔
  let shares ≔ einsum("sd,d->sd", collapsed.variances, 1 / columnMoments(x).variances),
      state ≔ argmax(einmax("sd->s", −shares)), column ≔ argmax(−shares[state]),
      values ≔ x[which(¬isMissing(x[:, column])), column],
      value ≔ values[argmax(−abs(values − collapsed.means[state, column]))], repeats ≔ sum(values = value),
      isRegime ≔ minimum(shares) < 1e-4 ∧ repeats ≥ 3
        ∧ (¬search.survived ∨ search.atOnce > 0.5 ∨ _standsApart(values, value) ∨ _hasTwins(best.means, best.variances)) in
  require ¬isRegime ∨ D > 1
    else "x is exactly {value} at {repeats} steps, where a state collapses; make it NaN, or add noise" in
  require ¬isRegime
    else "column {column} of x is exactly {value} at {repeats} steps, where a state collapses; make it NaN, or add noise" in
  1

def _asColumn(law) ≔
  { means ≔ reshape(law.means, count(law.means), 1), variances ≔ reshape(law.variances, count(law.means), 1) }

def _marginals(law) ≔ { means ≔ law.means, variances ≔ einsum("sii->si", law.covariances) }

-- fitHmm's `diagnose` for the normal family. It stops the call if a repeated value is a regime of x. O(T log T).
-- >>> let law ≔ { means ≔ [1], variances ≔ [0] } in normalDiagnose([1, 2], { collapsed ≔ law, best ≔ law, survived ≔ 1, atOnce ≔ 0 })
-- 1
def normalDiagnose(x: [T], search) ≔
  _checkRepeats(reshape(x, T, 1), _asColumn(search.collapsed), _asColumn(search.best), search)

-- The same for the multivariate normal family, and a value that is repeated in one column. O(T·(D + log T)).
-- >>> let law ≔ { means ≔ [[1]], covariances ≔ [[[0]]] } in multiNormalDiagnose([[1], [2]], { collapsed ≔ law, best ≔ law, survived ≔ 1, atOnce ≔ 0 })
-- 1
def multiNormalDiagnose(x: [T, D], search) ≔
  _checkRepeats(x, _marginals(search.collapsed), _marginals(search.best), search)
