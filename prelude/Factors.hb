-- Covariance matrices held as factors, in which a variance of 1 survives beside one of 1e16.
--
-- A factor is the record {loadings, weights}. It describes v variables as sums of s independent sources: source i has
-- the variance weights[i], and adds loadings[i, j] times itself to variable j. So the covariance is Lᵀ·diag(w)·L, which
-- is symmetric and positive semidefinite whatever the rounding.

-- A sum this much smaller than its terms is only their rounding. Times a vague variance, it would pass for information.
def _unlessRounding(value, terms) ≔ select(abs(value) ≤ 2^−46 · terms, 0, value)

-- Below this a variance would soon lose digits to underflow, and counts as 0.
def _least ≔ 1e-290

-- The matrix product of loadings, s×v, with a linear map, v×u. What cancels is exactly 0. O(s·v·u).
-- >>> loadingsThrough([[0.1, 0.3]], [[3, 1], [−1, 0]])
-- [[0, 0.1]]
def loadingsThrough(loadings: [s, v], map: [v, u]) ≔
  _unlessRounding(einsum("sv,vu->su", loadings, map), einsum("sv,vu->su", abs(loadings), abs(map)))

-- The v×v covariance that a factor stands for, or one for each step if it has a leading time axis. O(s·v²).
-- >>> factorCovariance({ loadings ≔ [[1, 2], [0, 1]], weights ≔ [1, 3] })
-- [[1, 2], [2, 7]]
def factorCovariance(factor) ≔
  let scaled ≔ einsum("...s,...sv->...sv", factor.weights, factor.loadings),
      product ≔ einsum("...si,...sj->...ij", scaled, factor.loadings)
  in (product + einsum("...ij->...ji", product)) / 2

-- Weighted Gram–Schmidt: regresses every variable on variable j, and goes on with the residuals. `terms` holds the
-- largest that each entry has been.
def _regress(j, rest, terms, weights, slopes, variances) ≔
  if j ≥ columns(rest) then { loadings ≔ slopes, weights ≔ variances }
  else
    let own ≔ rest[:, j], covariances ≔ einsum("s,sv->v", weights · own, rest), variance ≔ covariances[j] in
    if variance < _least then _regress(j + 1, rest, terms, weights, slopes, variances)
    else
      let slope ≔ covariances / variance, terms ≔ select(abs(rest) > terms, abs(rest), terms) in
      _regress(j + 1, _unlessRounding(rest − einsum("s,v->sv", own, slope), terms), terms, weights,
               put(slopes, j, slope), put(variances, j, variance))

-- The same covariance from v sources, of which source j is what is new in variable j, given those before it. So
-- weights[j] is that conditional variance, and loadings[j] holds each variable's slope on it. O(s·v²).
-- >>> triangularFactor([[1, 1], [0, 1], [1, 0]], [1, 1, 1]).weights
-- [2, 1.5]
def triangularFactor(loadings: [s, v], weights: [s]) ≔
  _regress(0, loadings, zeroed(loadings), weights, zeros(v, v), zeros(v))

-- Cholesky without square roots. The pivot is the variable with the largest share of its variance still unexplained.
-- A tiny one that would leave a variance negative is the rounding of a singular matrix.
def _peel(i, rest, variances, loadings, weights) ≔
  let shares ≔ einsum("ii->i", rest) / safe(variances), pivot ≔ argmax(shares),
      row ≔ rest[pivot], slope ≔ row / row[pivot],
      least ≔ select(minimum(shares − row · slope / safe(variances)) < −1e-8, 5e-7, rows(rest) · 2^−50) in
  if i ≥ rows(rest) ∨ ¬(shares[pivot] > least) then { loadings ≔ loadings, weights ≔ weights }
  else _peel(i + 1, _unlessRounding(rest − einsum("i,j->ij", row, slope), abs(rest)), variances,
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

-- A factor of a v×v covariance matrix, or of each in a T×v×v stack. It may be singular; it is an error if it is not
-- finite, symmetric and positive semidefinite. O(v³) for each.
-- >>> covarianceFactor([[4, 2], [2, 1]]).weights
-- [4, 0]
def covarianceFactor(c) ≔
  require abs(c) < ∞ else "a covariance must be finite, not NaN or ∞" in
  require c ≥ 0 ∨ ¬_onDiagonal(c) else "a variance cannot be negative" in
  require _agrees(c, einsum("...ij->...ji", c)) else "a covariance matrix must be symmetric" in
  require _agrees(c, factorCovariance(_factorAll(c)))
    else "a covariance matrix must be positive semidefinite, but this gives some combination a negative variance" in
  _factorAll(c)

-- Whether two triangular factors are the same to rounding. A slope may also differ by too little to move its variable,
-- since one near 0 never settles digit for digit. O(v²).
-- >>> isSameFactor(covarianceFactor([[0.1 + 0.2]]), covarianceFactor([[0.3]]))
-- 1
def isSameFactor(a, b) ≔
  if sum(abs(a.weights − b.weights) ≤ 2^−48 · a.weights) < count(a.weights) then 0
  else let excess ≔ max(abs(a.loadings − b.loadings) − 2^−48 · abs(a.loadings), 0) in
    sum(einsum("s,sv->sv", a.weights, excess²) ≤ 2^−96 · einsum("s,v->sv", ones(a.weights), a.weights)) = size(excess)
