-- Bands, tests and robust errors, for the survival models.
open Prelude.Distributions
open Prelude.LinearAlgebra
open Prelude.Times

-- The χ² test that a normal vector u with covariance V has mean 0: uᵀV⁻¹u, or NaN if V is singular. O(p³).
-- >>> quadraticTest([2, 0], [[1, 0], [0, 9]]).statistic
-- 4
def quadraticTest(u: [p], V: [p, p]) ≔ chiSquareTest(u @ solve(V, u), p)

-- A probability P as {estimate, stdErr, lower, upper}, from ln P and its standard error σ, entrywise. The band is
-- symmetric in ln(−ln P), and closes where P is 0 or 1. One pass.
-- >>> logLogBand(ln(0.5), 0.2, 0.95).lower
-- 0.295172
def logLogBand(lnP, σ, level: []) ≔
  let P ≔ exp(lnP), isInside ≔ −∞ < lnP < 0, power ≔ exp(criticalValue(level) · σ / −lnP)
  in { estimate ≔ P, stdErr ≔ P · select(isInside, σ, 0),
       lower ≔ select(isInside, exp(lnP · power), P), upper ≔ select(isInside, exp(lnP / power), P) }

-- Whether errors are to be robust: as `robust` says, or else if there are clusters or a weight is fractional. O(n).
-- >>> needsRobustErrors(weights ≔ [1, 2.5])
-- 1
def needsRobustErrors(weights?, cluster?, robust?: []) ≔
  if given(robust) then (require robust = 0 ∨ robust = 1 else "robust is 0 or 1, but is {robust}" in robust)
  else if given(cluster) then 1
  else if given(weights) then any(weights ≠ floor(weights))
  else 0

-- The rows' clusters, numbered from 0. Without `cluster`, each row is one. O(n log n).
-- >>> clusterCodes([1, 1, 1], [8, 8, 7])
-- [1, 1, 0]
def clusterCodes(weight: [n], cluster?: [n]) ≔
  if ¬given(cluster) then range(n)
  else
    require ¬isMissing(cluster) else "a label is missing" in
    let counted ≔ cluster[which(weight > 0)] in
    require minimum(counted) < maximum(counted)
      else "cluster has only one label, but robust errors come from the differences between clusters" in
    codesIn(distinctValues(cluster), cluster)

-- Each cluster's weighted sum of the rows of `scores`. Without `cluster`, each row is one. O(n log n + n·p).
-- >>> clusterSums([[1], [2], [-3]], [1, 1, 1], [7, 7, 8])
-- [[3], [-3]]
def clusterSums(scores: [n, p], weight: [n], cluster?) ≔
  let terms ≔ [weight[j] · scores[j, a] for j, a], codes ≔ clusterCodes(weight, cluster)
  in if given(cluster) then binned(codes, terms, maximum(codes) + 1) else terms

-- Σ uuᵀ over those sums. For the rows' influences on an estimate, this is its robust (sandwich) covariance. With p
-- coefficients and a baseline, p + 1 clusters could each be fitted exactly. O(n log n + n·p²).
-- >>> clusteredSquares([[1], [2], [-3]], [1, 1, 1], [7, 8, 9])
-- [[14]]
def clusteredSquares(scores: [n, p], weight: [n], cluster?) ≔
  let u ≔ clusterSums(scores, weight, cluster), k ≔ rows(u), least ≔ p + 2 in
  require ¬given(cluster) ∨ k ≥ least
    else "cluster has {k} labels, but robust errors for this model need {least}; a covariate cannot be the cluster too" in
  transpose(u) @ u
