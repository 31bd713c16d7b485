-- From a maximum in a box to estimates of the parameters, with their errors, and what is derived from those.
open Prelude.Workings.Domains
open Prelude.Workings.Inference

-- ── The search within domains ──

-- A search is made on this many charts at most.
def _mostCharts ≔ 4

def _untilSettled(attempt, guide, charts) ≔
  let { best, next, isSettled } ≔ attempt(guide)
  in if isSettled ∨ charts ≥ _mostCharts then { best, guide } else _untilSettled(attempt, next, charts + 1)

-- Gives {box, best}, where `best` is search(box): a record with the point `at` of the box, and whether that
-- `isRegular`, a peak with curvature. Where a chart folds up, a search may stop short of the peak, or take it for a
-- ridge. So such a search is made again, on a chart that is laid out for the point that it reached.
-- >>> overDomains(box ↦ { at ≔ box.upper, isRegular ≔ 1 }, [0.2, 0.3, 0.5], within ≔ simplexChart).box.start
-- [0.3, 0.714286]
def overDomains(search, start, atLeast?, atMost?, within?) ≔
  let boxFor(guide) ≔ boxOf(start, atLeast, atMost, within, guide), layout(box) ≔ box.entries(ones(box.start)),
      attempt(guide) ≔
        let box ≔ boxFor(unflatten(guide, start)), best ≔ search(box), at ≔ withDerivative(best.at, _ ↦ 0),
            next ≔ flatten(box.parameters(at)), isClear ≔ best.isRegular ∧ box.logJacobian(at) > −∞
        in { best, next, isSettled ≔ if isClear ∨ ¬all(abs(next) < ∞) then 1
                                     else all(layout(boxFor(unflatten(next, start))) = layout(box)) } in
  let first ≔ boxFor(start) in
  if ¬first.isGuided then { box ≔ first, best ≔ search(first) }
  else let { best, guide } ≔ _untilSettled(attempt, flatten(start), 1)
       in { box ≔ boxFor(unflatten(guide, start)), best }

-- The Jacobian of a box's map, with a row for each parameter. The `min` tells the compiler that those are no fewer than
-- the coordinates, so that it compiles only forward mode.
def _mapSlopes(box, at) ≔
  let like ≔ box.entries(at), x ≔ reshape(at, min(count(at), count(like)))
  in reshape(∂ flatten(box.parameters(x)) / ∂ x, count(like), count(at))

-- A coordinate counts as 0 if it is within this many standard errors of it.
def _nearZero ≔ 1e-6

-- On an edge, some coordinates may have no effect on the parameters, as in the last rows of a Cholesky factor. Gives
-- {at, isIdle}, where `isIdle` marks them, and they are 0 in `at`. `precision` is the diagonal of the information.
-- >>> idleAt(boxOf([[1, 0], [0, 1]], within ≔ covarianceChart), [0, 1e-9, 0], [1, 1, 1]).isIdle
-- [1, 1, 1]
def idleAt(box, at, precision) ≔
  let isZero ≔ at² · abs(precision) < _nearZero² ∧ box.lower < at < box.upper ∧ box.lower < 0 < box.upper,
      x ≔ select(isZero, 0, at), slopes ≔ _mapSlopes(box, x), isIdle ≔ rowOnes(slopes) @ abs(slopes) = 0
  in { at ≔ select(isIdle, x, at), isIdle }

-- ── Errors ──

-- The inverse of an information matrix, over the coordinates that are free; NaN for the others. O(n³).
-- >>> covarianceOfFree([[4, 1], [1, 1]], [1, 0])[0, 0]
-- 0.25
def covarianceOfFree(information, isFree: [n]) ≔
  let bothFree ≔ outer(isFree, isFree)
  in select(bothFree, symmetricPart(inverse(select(bothFree, symmetricPart(information), identity(n)))), 0 / 0)

-- A covariance has NaN in the rows and columns of what is held fixed.
def _isFree(covariance) ≔ ¬isMissing(einsum("ii->i", covariance))

def _withoutHeld(covariance) ≔ select(abs(covariance) < ∞, covariance, 0)

def _freeColumns(slopes, covariance) ≔
  let isFree ≔ _isFree(covariance) in [select(isFree[j], slopes[i, j], 0) for i, j]

-- The covariance of the parameters, from that of the coordinates of a box at a point, by the delta method. NaN marks
-- what is held fixed, in both. O(n³).
-- >>> naturalCovariance(boxOf([0.2, 0.8], within ≔ simplexChart), [0.2], [[4]])
-- [[4, -4], [-4, 4]]
def naturalCovariance(box, at, covariance) ≔
  let slopes ≔ _freeColumns(_mapSlopes(box, at), covariance), moves ≔ abs(slopes) @ ones(at) > 0
  in select(outer(moves, moves), symmetricPart(slopes @ _withoutHeld(covariance) @ transpose(slopes)), 0 / 0)

def _checkLabelled(terms: [n], cluster?: [n]) ≔ 1

-- A direction is unseen if its scores differ between clusters by less than this share of their variance between rows.
def _unseenShare ≔ 1e-9

-- This many clusters give errors even for more parameters than there are clusters.
def _enoughClusters ≔ 10

-- The sum, over the clusters, of the projection on the directions in which no row outside that cluster has a score.
def _ownDirections(scores, codes, least) ≔
  let squares(u) ≔ transpose(u) @ u, whole ≔ squares(scores),
      own(g) ≔ let { values, vectors } ≔ eigenSymmetric(whole − squares(scores[which(codes = g)]))
               in einsum("ik,k,jk->ij", vectors, values ≤ least, vectors)
  in einsum("gij->ij", [own(g) for g in range(maximum(codes) + 1)])

-- The sandwich around a model's covariance, with the scores of terms(at) for its filling. Each row of the terms, or each
-- cluster of rows, counts as independent. Gives {covariance, unseen}. The second is the part of the model's covariance
-- in the directions where no cluster has a score, which the sandwich takes for certain. A pass over the terms for each
-- coordinate, and O(rows·n²).
-- >>> sandwich(μ ↦ −([1, 3] − μ[0])² / 2, [2], [[0.5]]).covariance
-- [[0.5]]
def sandwich(terms, at, covariance: [n, n], cluster?) ≔
  let byRow(x) ≔ let each ≔ terms(x) in if rank(each) = 0 then [each] else einsum("i...->i", each),
      isHeld ≔ isMissing(covariance), root ≔ select(isHeld, 0, cholesky(select(isHeld, identity(n), covariance))),
      scores ≔ _freeColumns(∂ byRow(at) / ∂ at, covariance) @ root in
  require rows(scores) > 1
    else "robust errors need a likelihood that gives a term for each row: write d.logDensity(y), since y ∼ d is their sum"
  in
  require _checkLabelled(byRow(at), cluster) in
  let sums ≔ clusterSums(scores, rowOnes(scores), cluster), { values, vectors } ≔ eigenSymmetric(transpose(sums) @ sums),
      axes ≔ root @ vectors,
      along(weights) ≔ select(isHeld, covariance, symmetricPart(einsum("ik,k,jk->ij", axes, weights, axes))),
      free ≔ sum(_isFree(covariance)), least ≔ _unseenShare · sum(scores²) / n,
      -- Fewer sums than directions miss some by chance, and that spoils no parameter's own error.
      unseen ≔ if (if given(cluster) then _enoughClusters ≤ rows(sums) ≤ free < rows(scores) else 0)
               then root @ _ownDirections(scores, clusterCodes(rowOnes(scores), cluster), least) @ transpose(root)
               else along(values ≤ least ∨ rows(scores) ≤ free)
  in { covariance ≔ along(values), unseen }

-- A robust covariance, with ∞ for each parameter that has some of its `modelled` variance in the `unseen` part. It is an
-- error if no other is left. O(n²).
-- >>> withoutUnseen([[2]], [[0]], [[1]], { a ≔ 0 })
-- [[2]]
def withoutUnseen(covariance: [n, n], unseen, modelled, like) ≔
  let isUnseen ≔ [unseen[i, i] > _unseenShare · modelled[i, i] for i], these ≔ entryNames(isUnseen, like) in
  require any(_isFree(covariance) ∧ ¬isUnseen) ∨ ¬any(isUnseen)
    else "there are no robust errors for {these}: the clusters are too few, or one has a parameter to itself" in
  require ¬any(isUnseen)
    else warn "the robust error of {these} is ∞: one cluster or row has a parameter to itself, so nothing shows its spread"
  in select(diagonal(isUnseen), ∞, covariance)

-- Estimates with their errors and Wald's band, as {at, stdErr, lower, upper}, each like `at`. The variances are in the
-- order of `flatten(at)`. One pass.
-- >>> waldBand({ a ≔ 1 }, [4], 0.95).upper.a
-- 4.919928
def waldBand(at, variances, level: []) ≔
  let { stdErr } ≔ withDerivative({ stdErr ≔ sqrt(max(variances, 0)) }, _ ↦ {}), margin ≔ criticalValue(level) · stdErr
  in { at, stdErr ≔ unflatten(stdErr, at), lower ≔ unflatten(flatten(at) − margin, at),
       upper ≔ unflatten(flatten(at) + margin, at), _summary ≔ "at, stdErr, lower, upper" }

-- `waldBand` for g(parameters), by the delta method. What depends only on parameters that are held has no error.
-- >>> deltaMethod(3, [[1]], x ↦ x², 0.95).stdErr
-- 6
def deltaMethod(estimates, covariance, g, level: []) ≔
  let x ≔ flatten(estimates), n ≔ count(x), k ≔ rows(covariance) in
  require n = k else "the fit has {n} estimates, but its covariance is of {k} parameters" in
  let at ≔ g(unflatten(x, estimates)), slopes ≔ ∂ flatten(at) / ∂ x,
      free ≔ _freeColumns(slopes, covariance), counted(mask) ≔ mask @ ones(n),
      variances ≔ einsum("ij,ij->i", free @ _withoutHeld(covariance), free)
                  + select((free ≠ 0) @ (einsum("ii->i", covariance) = ∞), ∞, 0)
  in waldBand(at, select(counted(free ≠ 0) = 0 ∧ counted(slopes ≠ 0) > 0, 0 / 0, variances), level)
