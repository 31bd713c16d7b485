-- Least squares. `x` is n×p, with a row for each observation; for an intercept, give it a column of ones. `y` is a
-- vector of length n, or n×q for q responses at once.

open Prelude.Checks
open Prelude.LinearAlgebra

def _checkData(x, y) ≔
  let n ≔ rows(x), responses ≔ rows(y) in
  require n = responses else "x and y need a row for each observation, but x has {n} and y has {responses}" in
  checkFinite(x) ∧ checkFinite(y)

-- The p×p matrix xᵀx. O(n·p²).
-- >>> gram([[1, 0], [1, 1], [1, 2]])
-- [[3, 3], [3, 5]]
def gram(x: [n, p]) ≔ require checkFinite(x) in transpose(x) @ x

-- xᵀy: a vector of length p, or p×q. O(n·p·q).
-- >>> moment([[1, 0], [1, 1], [1, 2]], [1, 2, 6])
-- [9, 14]
def moment(x: [n, p], y) ≔ require _checkData(x, y) in transpose(x) @ y

-- A column is collinear with the earlier ones if projecting them out leaves less than this share of what was combined.
def _collinearityTolerance ≔ 1e-14

-- The factorisation x = Q·R by Gram–Schmidt, projecting twice. `basis` is Qᵀ and `recipes` is R⁻ᵀ, so row j of the
-- basis is x @ recipes[j]. It stops at the first collinear column, and `isNew` marks the columns before that.
def _orthonormal(x: [n, p]) ≔
  let units ≔ safe([maximum(abs(x[i, j]) for i) for j]),
      from(j, basis, recipes) ≔
        let projectedOut(part) ≔
              let along ≔ basis @ part.vector
              in { vector ≔ part.vector − along @ basis, recipe ≔ part.recipe − along @ recipes },
            sofar ≔ { basis, recipes, isNew ≔ range(p) < j } in
        if j ≥ p then sofar
        else
          let column ≔ { vector ≔ x[:, j] / units[j], recipe ≔ (range(p) = j) / units },
              { vector, recipe } ≔ projectedOut(projectedOut(column)), length ≔ sqrt(sum(vector²)) in
          if length ≤ _collinearityTolerance · sqrt(n) · sum(abs(recipe) · units) then sofar
          else from(j + 1, put(basis, j, vector / length), put(recipes, j, recipe / length))
  in from(0, zeros(p, n), zeros(p, p))

def _leastSquares(x: [n, p], y) ≔
  require n ≥ p else "least squares needs at least as many rows as columns, but x is {n}×{p}" in
  require _checkData(x, y) in
  let { basis, recipes } ≔ _orthonormal(x) in
  require _orthonormal(x).isNew else "a column is zero, or collinear with the columns before it; drop it" in
  -- The second projection takes up what rounding left of the first.
  let along ≔ basis @ y, along ≔ along + basis @ (y − transpose(basis) @ along)
  in { coefficients ≔ transpose(recipes) @ along, fitted ≔ transpose(basis) @ along }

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
