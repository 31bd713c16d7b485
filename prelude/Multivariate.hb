-- Least squares. `x` is n×p, with a row for each observation; for an intercept, give it a column of ones. `y` is a
-- vector of length n, or n×q for q responses at once.

def _checkFinite(x) ≔ require abs(x) < ∞ else "a finite number is needed, not NaN or ∞" in 1

def _checkData(x, y) ≔
  let n ≔ rows(x), responses ≔ rows(y) in
  require n = responses else "x and y need a row for each observation, but x has {n} and y has {responses}" in
  _checkFinite(x) ∧ _checkFinite(y)

-- The p×p matrix xᵀx. O(n·p²).
-- >>> gram([[1, 0], [1, 1], [1, 2]])
-- [[3, 3], [3, 5]]
def gram(x: [n, p]) ≔ let _ ≔ _checkFinite(x) in einsum("ip,iq->pq", x, x)

-- xᵀy: a vector of length p, or p×q. O(n·p·q).
-- >>> moment([[1, 0], [1, 1], [1, 2]], [1, 2, 6])
-- [9, 14]
def moment(x: [n, p], y) ≔ let _ ≔ _checkData(x, y) in einsum("ip,i...->p...", x, y)

-- Takes out of a vector its part along each row of the basis, and keeps count of the columns that it is now made of.
def _projectedOut(part, basis, recipes) ≔
  let along ≔ apply(basis, part.vector) in
  { vector ≔ part.vector − einsum("p,pi->i", along, basis), recipe ≔ part.recipe − einsum("p,pq->q", along, recipes) }

-- Gram–Schmidt, projecting twice. Row j of the basis is x · recipes[j]. It stops at a column that adds only rounding.
def _orthonormal(x, units, j, basis, recipes) ≔
  if j ≥ columns(x) then { isNew ≔ positions(units) < j, basis ≔ basis, recipes ≔ recipes }
  else
    let column ≔ { vector ≔ x[:, j] / units[j], recipe ≔ (positions(units) = j) / units },
        rest ≔ _projectedOut(_projectedOut(column, basis, recipes), basis, recipes),
        length ≔ sqrt(sum(rest.vector²)) in
    if length ≤ 1e-14 · sqrt(rows(x)) · sum(abs(rest.recipe) · units)
    then { isNew ≔ positions(units) < j, basis ≔ basis, recipes ≔ recipes }
    else _orthonormal(x, units, j + 1, put(basis, j, rest.vector / length), put(recipes, j, rest.recipe / length))

def _span(x: [n, p]) ≔ _orthonormal(x, safe(einmax("ip->p", abs(x))), 0, zeros(p, n), zeros(p, p))

def _leastSquares(x: [n, p], y) ≔
  require n ≥ p else "least squares needs at least as many rows as columns, but x is {n}×{p}" in
  let _ ≔ _checkData(x, y), span ≔ _span(x) in
  require _span(x).isNew else "a column is zero, or collinear with the columns before it; drop it" in
  let along ≔ einsum("pi,i...->p...", span.basis, y),
      rest ≔ y − einsum("pi,p...->i...", span.basis, along),
      along ≔ along + einsum("pi,i...->p...", span.basis, rest) in
  { coefficients ≔ einsum("pq,p...->q...", span.recipes, along), fitted ≔ einsum("pi,p...->i...", span.basis, along) }

-- The b that brings x·b closest to y: a vector of length p, or p×q. It never forms xᵀx, so the columns may be in any
-- units and nearly collinear. One that is collinear to rounding is an error. O(n·p·(p + q)).
-- >>> coefficients([[1, 0], [1, 1], [1, 2]], [1, 2, 6])
-- [0.5, 2.5]
def coefficients(x: [n, p], y) ≔ _leastSquares(x, y).coefficients

-- x times its `coefficients`, in the shape of y. O(n·p·(p + q)).
-- >>> fitted([[1, 0], [1, 1], [1, 2]], [1, 2, 6])
-- [0.5, 3, 5.5]
def fitted(x: [n, p], y) ≔ _leastSquares(x, y).fitted

-- y less its `fitted` values. O(n·p·(p + q)).
-- >>> residuals([[1, 0], [1, 1], [1, 2]], [1, 2, 6])
-- [0.5, -1, 0.5]
def residuals(x: [n, p], y) ≔ y − fitted(x, y)
