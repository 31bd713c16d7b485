-- Covariance matrices held as factors, in which a variance of 1 survives beside one of 1e16.
--
-- A factor is the record {loadings, weights}. It describes v variables as sums of s independent sources: source i has
-- the variance weights[i], and adds loadings[i, j] times itself to variable j. So the covariance is Lᵀ·diag(w)·L, which
-- is symmetric and positive semidefinite whatever the rounding.
--
-- A negative weight −c marks a diffuse source. Its variance is c·κ, and every result is the limit as κ grows.

open Prelude.LinearAlgebra

-- A sum, or 0 if it is so much smaller than its terms as to be only their rounding. Times a vague variance, that would
-- pass for information. One pass.
-- >>> unlessRounding(0.1 + 0.2 − 0.3, 0.3)
-- 0
def unlessRounding(value, terms) ≔ select(abs(value) ≤ 2^−46 · terms, 0, value)

-- Any loading at all on a diffuse source makes a variable diffuse, so there rounding is given more room.
def _magnitudes(loadings, weights) ≔ abs(loadings) · lifted(loadings, select(weights < 0, 1024, 1))

-- Below this a variance would soon lose digits to underflow, and counts as 0.
def _least ≔ 1e-290

-- The factor of u linear combinations of a factor's v variables, one for each column of `map`. What cancels is exactly
-- 0. O(s·v·u).
-- >>> factorThrough({ loadings ≔ [[0.1, 0.3]], weights ≔ [1] }, [[3, 1], [−1, 0]]).loadings
-- [[0, 0.1]]
def factorThrough(factor, map: [v, u]) ≔
  { loadings ≔ unlessRounding(einsum("sv,vu->su", factor.loadings, map),
                              einsum("sv,vu->su", _magnitudes(factor.loadings, factor.weights), abs(map))),
    weights ≔ factor.weights }

def _gram(loadings, weights) ≔
  let product ≔ einsum("...si,...sj->...ij", einsum("...s,...sv->...sv", weights, loadings), loadings)
  in (product + einsum("...ij->...ji", product)) / 2

-- The v×v covariance that a factor stands for. A diffuse variable has the variance ∞, and the covariance ±∞ with those
-- that it is correlated with; with the rest, 0. O(s·v²).
-- >>> factorCovariance({ loadings ≔ [[1, 2], [0, 1]], weights ≔ [1, 3] })
-- [[1, 2], [2, 7]]
def factorCovariance(factor) ≔
  let finite ≔ _gram(factor.loadings, max(factor.weights, 0)) in
  if sum(factor.weights < 0) = 0 then finite
  else
    let vague ≔ _gram(factor.loadings, max(−factor.weights, 0)), deviations ≔ sqrt(einsum("ii->i", vague)) in
    select(abs(vague) > 1e-11 · einsum("i,j->ij", deviations, deviations), vague · ∞,
           select(einmaxplus("i,j->ij", deviations, deviations) > 0, 0, finite))

-- Regresses every variable on variable j, by a weighted Householder reflection, and goes on with the residuals. The
-- source that weighs most in variable j is used up, so a vague one leaves no rounding behind. `terms` holds the largest
-- that each entry has been.
def _regress(j, rest, terms, weights, slopes, variances) ≔
  if j ≥ rows(slopes) then { loadings ≔ slopes, weights ≔ variances }
  else
    let own ≔ rest[:, j], isDiffuse ≔ sum(min(weights, 0) · own²) ≤ −_least,
        weighted ≔ select((weights < 0) = isDiffuse, weights, 0) · own,
        covariances ≔ einsum("s,sv->v", weighted, rest), variance ≔ covariances[j] in
    if abs(variance) < _least then _regress(j + 1, rest, terms, weights, slopes, variances)
    else
      let slope ≔ covariances / variance, pivot ≔ argmax(abs(weighted · own)),
          share ≔ sqrt(weighted[pivot] · own[pivot] / variance),
          mirror ≔ (slope + share · (rest[pivot] / own[pivot])) / (1 + share),
          terms ≔ select(abs(rest) > terms, abs(rest), terms),
          residuals ≔ unlessRounding(rest − einsum("s,v->sv", own, mirror), _magnitudes(terms, weights)) in
      _regress(j + 1, put(residuals, pivot, 0), terms, weights, put(slopes, j, slope), put(variances, j, variance))

-- The same covariance from new sources, of which source j is what is new in variable j, given those before it. So
-- weights[j] is that conditional variance, and loadings[j] holds each variable's slope on it. Only the first `count`
-- variables get a source. O(s·v²).
-- >>> triangularFactor([[1, 1], [0, 1], [1, 0]], [1, 1, 1]).weights
-- [2, 1.5]
def triangularFactor(loadings: [s, v], weights: [s], count ≔ columns(loadings)) ≔
  _regress(0, loadings, zeroed(loadings), weights, zeros(count, v), zeros(count))

-- Cholesky without square roots. The pivot is the variable with the largest share of its variance still unexplained.
-- A tiny one that would leave a variance negative is the rounding of a singular matrix.
def _peel(i, rest, variances, loadings, weights) ≔
  let shares ≔ einsum("ii->i", rest) / safe(variances), pivot ≔ argmax(shares),
      row ≔ rest[pivot], slope ≔ row / row[pivot],
      least ≔ select(minimum(shares − row · slope / safe(variances)) < −1e-8, 5e-7, rows(rest) · 2^−50) in
  if i ≥ rows(rest) ∨ ¬(shares[pivot] > least) then { loadings ≔ loadings, weights ≔ weights }
  else _peel(i + 1, unlessRounding(rest − einsum("i,j->ij", row, slope), abs(rest)), variances,
             put(loadings, i, slope), put(weights, i, row[pivot]))

def _factorOne(matrix) ≔ _peel(0, matrix, einsum("ii->i", matrix), zeroed(matrix), zeros(rows(matrix)))

def _factorEach(matrices, t, loadings, weights) ≔
  if t ≥ rows(matrices) then { loadings ≔ loadings, weights ≔ weights }
  else let one ≔ _factorOne(matrices[t])
       in _factorEach(matrices, t + 1, put(loadings, t, one.loadings), put(weights, t, one.weights))

def _factorAll(c) ≔ if rank(c) = 2 then _factorOne(c) else _factorEach(c, 0, zeroed(c), zeros(rows(c), columns(c)))

-- Leaves room for a matrix that was worked out in single precision.
def _agrees(c, other) ≔
  let deviations ≔ sqrt(einsum("...ii->...i", c))
  in abs(c − other) ≤ 1e-6 · einsum("...i,...j->...ij", deviations, deviations)

def _onDiagonal(c) ≔
  let index ≔ lifted(zeros(columns(c), columns(c)), range(columns(c)))
  in einsum("...ij,ij->...ij", ones(c), index = einsum("ij->ji", index))

def _isBesideDiffuse(c) ≔
  let isDiffuse ≔ einsum("...ii->...i", c) = ∞ in einmaxplus("...i,...j->...ij", isDiffuse, isDiffuse) > 0

def _finitePart(c) ≔ select(_isBesideDiffuse(c), 0, c)

def _isSymmetric(c) ≔ _agrees(c, einsum("...ij->...ji", c))

def _isSemidefinite(c) ≔ let factor ≔ _factorAll(c) in _agrees(c, _gram(factor.loadings, factor.weights))

def _checkedFactor(c) ≔
  require c ≥ 0 ∨ ¬_onDiagonal(c) else "a variance cannot be negative" in
  require _isSymmetric(_finitePart(c)) else "a covariance matrix must be symmetric" in
  require _isSemidefinite(_finitePart(c))
    else "a covariance matrix must be positive semidefinite, but this gives some combination a negative variance" in
  _factorAll(_finitePart(c))

-- A factor of a v×v covariance matrix, or of each in a T×v×v stack. It may be singular; it is an error if it is not
-- finite, symmetric and positive semidefinite. O(v³) for each.
-- >>> covarianceFactor([[4, 2], [2, 1]]).weights
-- [4, 0]
def covarianceFactor(c) ≔ require abs(c) < ∞ else "a covariance must be finite, not NaN or ∞" in _checkedFactor(c)

-- A triangular factor of a v×v covariance in which ∞ on the diagonal marks a diffuse variable. The rest of its row and
-- column does not count, and may be NaN, as in ∞ times the identity. O(v³).
-- >>> diffuseFactor([[∞, 0], [0, 3]]).weights
-- [-1, 3]
def diffuseFactor(c: [v, v]) ≔
  require abs(c) < ∞ ∨ (_isBesideDiffuse(c) ∧ (isMissing(c) ∨ _onDiagonal(c)))
    else "a covariance must be finite, except for ∞ on the diagonal, which marks a diffuse state" in
  let known ≔ _checkedFactor(c) in
  triangularFactor(concatenate(known.loadings, identity(v)), concatenate(known.weights, 0 − (einsum("ii->i", c) = ∞)))

def _recentre(factor, j, centre, moved) ≔
  if j ≥ count(moved) then { centre ≔ centre, moved ≔ moved }
  else
    let weight ≔ factor.weights[j], share ≔ select(weight < −2^40 ∨ centre[j]² < 2^40 · weight, centre[j], 0) in
    _recentre(factor, j + 1, centre − share · factor.loadings[j], put(moved, j, share))

-- Splits a mean into centre + Σ moved[i]·loadings[i], giving each source of a triangular factor what is within 2²⁰ of
-- its standard deviation. There a vague mean leaves with its source, once that is measured, and is never subtracted
-- from anything. O(v²).
-- >>> recentred({ loadings ≔ [[1, 2], [0, 1]], weights ≔ [1, 0] }, [3, 10]).centre
-- [0, 4]
def recentred(factor, mean: [v]) ≔ _recentre(factor, 0, mean, zeros(v))

-- Whether two triangular factors are the same to rounding. A slope may also differ by too little to move its variable,
-- since one near 0 never settles digit for digit. O(v²).
-- >>> isSameFactor(covarianceFactor([[0.1 + 0.2]]), covarianceFactor([[0.3]]))
-- 1
def isSameFactor(a, b) ≔
  if sum(abs(a.weights − b.weights) ≤ 2^−48 · abs(a.weights)) < count(a.weights) then 0
  else let excess ≔ max(abs(a.loadings − b.loadings) − 2^−48 · abs(a.loadings), 0) in
    sum(einsum("s,sv->sv", abs(a.weights), excess²) ≤ 2^−96 · einsum("s,v->sv", ones(a.weights), max(a.weights, 0)))
    = size(excess)
