-- Covariance matrices held as factors, in which a variance of 1 survives beside one of 1e16, or an infinite one.
--
-- A factor is the record {loadings, weights}. It describes v variables as sums of s independent sources: source i has
-- the variance weights[i], and adds loadings[i, j] times itself to variable j. So the covariance is Lᵀ·diag(w)·L, which
-- is symmetric and positive semidefinite whatever the rounding.
--
-- A negative weight −c marks a diffuse source. Its variance is c·κ, and every result is the limit as κ grows.

open Prelude.LinearAlgebra

-- ── Rounding ──

-- A sum of a few terms is rounded by less than this share of them.
def _rounding ≔ 2^−46

-- Where any trace at all would count, as on a diffuse source, rounding is given this many times the room.
def _room ≔ 1024

-- A sum, or 0 if it is so much smaller than its terms as to be only their rounding. Times a vague variance, that would
-- pass for information. Rounding is given more room if the 0 `isExact`, and must not be missed. One pass.
-- >>> unlessRounding(0.1 + 0.2 − 0.3, 0.3)
-- 0
def unlessRounding(value, terms, isExact ≔ 0) ≔
  select(abs(value) ≤ select(isExact, _room, 1) · _rounding · terms, 0, value)

-- Every source gets that room if the factor `isExact`: if a variable may have no variance at all.
def _magnitudes(loadings, weights, isExact) ≔ [abs(loadings[i, j]) · select(weights[i] < 0 ∨ isExact, _room, 1) for i, j]

-- Below this a variance would soon lose digits to underflow, and counts as 0.
def _least ≔ 1e-290

-- ── Linear maps ──

-- The matrix product of loadings, s×v, with a linear map, v×u. What cancels is exactly 0. O(s·v·u).
-- >>> loadingsThrough([[0.1, 0.3]], [[3, 1], [−1, 0]])
-- [[0, 0.1]]
def loadingsThrough(loadings: [s, v], map: [v, u]) ≔ unlessRounding(loadings @ map, abs(loadings) @ abs(map))

-- The factor of mapᵀ·P·map, from that of P. What cancels is exactly 0; if it `isExact`, so is what nearly cancels.
-- O(s·v·u).
-- >>> factorThrough({ loadings ≔ [[1, 2]], weights ≔ [5] }, [[1], [1]]).loadings
-- [[3]]
def factorThrough(factor, map: [v, u], isExact ≔ 0) ≔
  let { loadings, weights } ≔ factor
  in { loadings ≔ unlessRounding(loadings @ map, _magnitudes(loadings, weights, isExact) @ abs(map)), weights }

def _transposed(c) ≔ einsum("...ij->...ji", c)

def _variances(c) ≔ einsum("...ii->...i", c)

def _outer(v) ≔ einsum("...i,...j->...ij", v, v)

def _gram(loadings, weights) ≔
  let product ≔ einsum("...si,...sj->...ij", einsum("...s,...sv->...sv", weights, loadings), loadings)
  in (product + _transposed(product)) / 2

-- A correlation between diffuse variables that is below this is only rounding.
def _uncorrelated ≔ 1e-11

-- The v×v covariance that a factor stands for, or one for each step if it has a leading time axis. A diffuse variable
-- has the covariance ±∞ with those that it is correlated with, and 0 with the rest. O(s·v²).
-- >>> factorCovariance({ loadings ≔ [[1, 2], [0, 1]], weights ≔ [1, 3] })
-- [[1, 2], [2, 7]]
def factorCovariance(factor) ≔
  let { loadings, weights } ≔ factor, finite ≔ _gram(loadings, max(weights, 0)) in
  if sum(weights < 0) = 0 then finite
  else
    let diffuse ≔ _gram(loadings, max(−weights, 0)) in
    select(abs(diffuse) > _uncorrelated · _outer(sqrt(_variances(diffuse))), diffuse · ∞,
           _outer(_variances(diffuse) = 0) · finite)

-- ── Triangular factors ──
-- Each variable in turn becomes a source. The others are regressed on it, and their residuals go on. If a
-- diffuse source counts in the variable, only such sources do.

-- Weights are graded if one is this many times another.
def _graded ≔ 2^32

-- Whether some weights are diffuse, or so much larger than others that their rounding could outweigh those. O(s).
-- >>> isGraded([1e16, 1, 0])
-- 1
def isGraded(weights) ≔ maximum(abs(weights)) > _graded · minimum(select(weights = 0, ∞, weights))

-- The residuals by a Householder reflection. It uses up the source with the largest share of the variance, so a vague
-- one leaves no rounding behind. It costs twice as much as subtracting, so it is kept for graded or exact factors.
def _reflected(rest, own, shares, slope, terms) ≔
  let pivot ≔ argmax(shares), share ≔ sqrt(shares[pivot]),
      mirror ≔ (slope + share · (rest[pivot] / own[pivot])) / (1 + share)
  in put(unlessRounding(rest − outer(own, mirror), terms), pivot, 0)

-- `terms` holds the largest that each entry has been.
def _triangular(loadings: [s, v], weights, sources, reflects, isExact ≔ 0) ≔
  let regress(j, rest, terms, slopes, variances) ≔
    if j ≥ sources then { loadings ≔ slopes, weights ≔ variances }
    else
      let own ≔ rest[:, j], isDiffuse ≔ min(weights, 0) @ own² ≤ −_least,
          counted ≔ if reflects then select((weights < 0) = isDiffuse, weights, 0) else weights,
          covariances ≔ (counted · own) @ rest, variance ≔ covariances[j] in
      if abs(variance) < _least then regress(j + 1, rest, terms, slopes, variances)
      else
        let slope ≔ covariances / variance, terms ≔ select(abs(rest) > terms, abs(rest), terms),
            rest ≔ if reflects
                   then _reflected(rest, own, counted · own² / variance, slope, _magnitudes(terms, weights, isExact))
                   else unlessRounding(rest − outer(own, slope), terms)
        in regress(j + 1, rest, terms, put(slopes, j, slope), put(variances, j, variance))
  in regress(0, loadings, zeroed(loadings), zeros(sources, v), zeros(sources))

-- The same by Givens rotations, which take the sources into a square root one at a time and pass over their zeros.
-- The last goes first, so a triangular factor that a sparse F has moved takes O(v²) in all.
def _rotated(loadings: [s, v], weights, sources) ≔
  let absorb(j, row, terms, root) ≔
    if j ≥ sources then root
    else if row[j]² < _least then absorb(j + 1, row, terms, root)
    else if root[j, j] = 0 then put(root, j, row)
    else
      let pivot ≔ root[j], length ≔ sqrt(pivot[j]² + row[j]²), cosine ≔ pivot[j] / length, sine ≔ row[j] / length,
          terms ≔ max(abs(cosine) · terms, abs(sine · pivot))
      in absorb(j + 1, unlessRounding(cosine · row − sine · pivot, terms), terms,
                put(root, j, cosine · pivot + sine · row)),
      from(i, root) ≔
        if i < 0 then root
        else if weights[i] = 0 then from(i − 1, root)
        else let row ≔ sqrt(weights[i]) · loadings[i] in from(i − 1, absorb(0, row, abs(row), root)),
      root ≔ from(s − 1, zeros(sources, v)), deviations ≔ [root[j, j] for j in range(sources)]
  in { loadings ≔ [select(c < j, 0, root[j, c] / safe(deviations[j])) for j, c], weights ≔ deviations² }

-- The same covariance from new sources, of which source j is what is new in variable j, given those before it. So
-- weights[j] is that conditional variance, and loadings[j] holds each variable's slope on it. Only the first `sources`
-- variables get one. If it `isExact`, a variable that the others determine is sure to get the weight 0. O(s·v²).
-- >>> triangularFactor([[1, 1], [0, 1], [1, 0]], [1, 1, 1]).weights
-- [2, 1.5]
def triangularFactor(loadings: [s, v], weights: [s], sources ≔ columns(loadings), graded ≔ isGraded(weights),
                     isExact ≔ 0) ≔
  if graded ∨ isExact then _triangular(loadings, weights, sources, 1, isExact)
  else if v > 20 then _rotated(loadings, weights, sources)
  else _triangular(loadings, weights, sources, 0)

-- Two factors are the same if they differ by less than this share.
def _lastBits ≔ 2^−48

-- Whether two triangular factors are the same to rounding. A slope may also differ by too little to move its variable,
-- since one near 0 never settles digit for digit. O(v²).
-- >>> isSameFactor(covarianceFactor([[0.1 + 0.2]]), covarianceFactor([[0.3]]))
-- 1
def isSameFactor(a, b) ≔
  if sum(abs(a.weights − b.weights) ≤ _lastBits · abs(a.weights)) < count(a.weights) then 0
  else let excess ≔ max(abs(a.loadings − b.loadings) − _lastBits · abs(a.loadings), 0) in
    sum(einsum("s,sv->sv", abs(a.weights), excess²) ≤ _lastBits² · outer(ones(a.weights), max(a.weights, 0))) = size(excess)

-- A source takes a part of the mean whose square is up to this many times its variance.
def _farOut ≔ 2^40

-- Splits a mean into centre + Σ moved[i]·loadings[i], giving each source of a triangular factor what is within 2²⁰ of
-- its standard deviation. A diffuse source takes its part once it has grown by as much. O(v²).
-- >>> recentred({ loadings ≔ [[1, 2], [0, 1]], weights ≔ [1, 0] }, [3, 10]).centre
-- [0, 4]
def recentred(factor, mean: [v]) ≔
  let move(j, centre, moved) ≔
    if j ≥ v then { centre, moved }
    else
      let weight ≔ factor.weights[j], part ≔ select(centre[j]² < _farOut · weight ∨ weight < −_farOut, centre[j], 0) in
      move(j + 1, centre − part · factor.loadings[j], put(moved, j, part))
  in move(0, mean, zeros(v))

-- ── From matrices ──

-- A correlation may be off by this much, which leaves room for a matrix that was worked out in single precision.
def _singlePrecision ≔ 1e-6

-- Cholesky without square roots. The pivot is the variable with the largest share of its variance still unexplained.
-- A tiny one that would leave a variance negative is the rounding of a singular matrix.
def _peeled(c: [v, v]) ≔
  let variances ≔ safe(_variances(c)),
      peel(i, rest, loadings, weights) ≔
        let shares ≔ _variances(rest) / variances, pivot ≔ argmax(shares), row ≔ rest[pivot], slope ≔ row / row[pivot],
            least ≔ select(minimum(shares − row · slope / variances) < −_singlePrecision / 100, _singlePrecision / 2, v · _rounding / 16) in
        if i ≥ v ∨ ¬(shares[pivot] > least) then { loadings, weights }
        else peel(i + 1, unlessRounding(rest − outer(row, slope), abs(rest)), put(loadings, i, slope),
                  put(weights, i, row[pivot]))
  in peel(0, c, zeroed(c), zeros(v))

def _factors(c) ≔ if rank(c) = 2 then _peeled(c) else [_peeled(each) for each in c]

def _isSymmetric(c) ≔ abs(c − _transposed(c)) ≤ _singlePrecision · _outer(sqrt(_variances(c)))

def _onDiagonal(c) ≔ einsum("...ij,ij->...ij", ones(c), identity(columns(c)))

-- Correlations r that cannot all hold are blamed on the strongest of them.
def _isSemidefinite(c) ≔
  let r ≔ select(_onDiagonal(c) ∨ c = 0, 0, c / _outer(sqrt(_variances(c)))),
      limit(r) ≔ select(isMissing(cholesky(r + (1 + _singlePrecision) · identity(rows(r)))), maximum(abs(r)), ∞)
  in abs(r) < (if rank(c) = 2 then limit(r) else [limit(each) for each in r])

def _isBesideDiffuse(c) ≔ ¬_outer(_variances(c) ≠ ∞)

-- A covariance, or each in a stack, with 0 in the row and column of each variable whose variance is ∞. One pass.
-- >>> finitePart([[∞, 1], [1, 3]])
-- [[0, 0], [0, 3]]
def finitePart(c) ≔ select(_isBesideDiffuse(c), 0, c)

def _checkFinitePart(c) ≔
  require c ≥ 0 ∨ ¬_onDiagonal(c) else "a variance cannot be negative" in
  require _isSymmetric(finitePart(c)) else "a covariance matrix must be symmetric" in
  require _isSemidefinite(finitePart(c))
    else "a covariance matrix must be positive semidefinite, but this gives some combination a negative variance" in
  1

-- A v×v matrix, or each in a T×v×v stack, is finite, symmetric and positive semidefinite. O(v³) for each.
-- >>> checkCovariance([[4, 2], [2, 1]])
-- 1
def checkCovariance(c) ≔ require abs(c) < ∞ else "a covariance must be finite, not NaN or ∞" in _checkFinitePart(c)

-- The same, but ∞ on the diagonal marks a diffuse variable. The rest of its row and column does not count, and may be
-- NaN, as in ∞ times the identity. O(v³).
-- >>> checkDiffuse([[∞, 0], [0, 3]])
-- 1
def checkDiffuse(c: [v, v]) ≔
  require abs(c) < ∞ ∨ (_isBesideDiffuse(c) ∧ (isMissing(c) ∨ _onDiagonal(c)))
    else "a covariance must be finite, except for ∞ on the diagonal, which marks a diffuse state" in
  _checkFinitePart(c)

-- A factor of a v×v covariance matrix, or of each in a T×v×v stack. It may be singular; it is an error if it is not
-- finite, symmetric and positive semidefinite. O(v³) for each.
-- >>> covarianceFactor([[4, 2], [2, 1]]).weights
-- [4, 0]
def covarianceFactor(c) ≔ require checkCovariance(c) in _factors(c)

-- A triangular factor of a v×v covariance in which ∞ on the diagonal marks a diffuse variable. O(v³).
-- >>> diffuseFactor([[∞, 0], [0, 3]]).weights
-- [-1, 3]
def diffuseFactor(c: [v, v]) ≔
  require checkDiffuse(c) in
  let { loadings, weights } ≔ _factors(finitePart(c))
  in triangularFactor(concatenate(loadings, identity(v)), concatenate(weights, 0 − (_variances(c) = ∞)), graded ≔ 1)
