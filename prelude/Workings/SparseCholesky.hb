-- Cholesky's method for a Hessian that is known by its products with the directions of a plan.
--
-- Minus the Hessian is [[A, C], [Cᵀ, E]], over the sparse effects and then the dense ones. A = L·D·Lᵀ keeps its zeros,
-- and leaves the Schur complement E − Cᵀ·A⁻¹·C, which is small and full.
open Prelude.LinearAlgebra
open Prelude.Workings.Sparsity

-- L⁻¹·x, for a vector or a matrix x.
def _forward(L, x) ≔
  let from(k, x) ≔
    if k ≥ count(L.value) then x else from(k + 1, put(x, L.row[k], x[L.row[k]] − L.value[k] · x[L.column[k]]))
  in from(0, x)

-- L⁻ᵀ·x.
def _backward(L, x) ≔
  let from(k, x) ≔
    if k < 0 then x else from(k − 1, put(x, L.column[k], x[L.column[k]] − L.value[k] · x[L.row[k]]))
  in from(count(L.value) − 1, x)

-- The factor of minus the Hessian, with `damping` added to its diagonal. Its `logDeterminant` is not finite unless
-- that is positive definite. O(updates), and O(n·b²) for b dense effects.
-- >>> factored(planOf({ from ≔ [0, 1], to ≔ [0, 1] }, [−1, −1]), [[−2, −0.5]], [0, 0]).logDeterminant
-- 0
def factored(plan, products, damping) ≔
  let { sparse, dense, entries, slots, links, updates } ≔ plan, { target, left, right, pivot } ≔ updates,
      flat ≔ flatten(products),
      A ≔ put(zeroed(slots.from), entries.slot, −(flat[entries.first] + flat[entries.second]) / 2),
      eliminate(k, a) ≔
        if k ≥ count(target) then a
        else eliminate(k + 1, put(a, target[k], a[target[k]] − a[left[k]] · a[right[k]] / a[pivot[k]])),
      a ≔ eliminate(0, put(A, plan.diagonal, A[plan.diagonal] + damping[sparse])), D ≔ a[plan.diagonal],
      L ≔ { row ≔ slots.to[links], column ≔ slots.from[links], value ≔ a[links] / D[slots.from[links]] },
      b ≔ count(dense), across ≔ transpose(−products[plan.colourOf[dense]]),
      border ≔ if b = 0 then { Y ≔ zeros(count(D), b), schur ≔ zeros(b, b), logDeterminant ≔ 0 }
               else
                 let Y ≔ _forward(L, across[sparse]),
                     E ≔ symmetricPart(across[dense]),
                     schur ≔ E + diagonal(damping[dense]) − transpose(Y) @ einsum("ij,i->ij", Y, 1 / D)
                 in { Y, schur, logDeterminant ≔ 2 · sum(ln(einsum("ii->i", cholesky(schur)))) }
  in { L, D, Y ≔ border.Y, schur ≔ border.schur, logDeterminant ≔ sum(ln(D)) + border.logDeterminant }

-- The vector that the factored matrix takes to v. O(entries of the factor), and O(b³).
-- >>> let plan ≔ planOf({ from ≔ [0, 1], to ≔ [0, 1] }, [−1, −1])
-- ... in solved(plan, factored(plan, [[−2, −0.5]], [0, 0]), [1, 1])
-- [0.5, 2]
def solved(plan, factor, v) ≔
  let { L, D, Y, schur } ≔ factor, y ≔ _forward(L, v[plan.sparse]), x ≔ solve(schur, v[plan.dense] − (y / D) @ Y)
  in put(put(zeroed(v), plan.dense, x), plan.sparse, _backward(L, (y − Y @ x) / D))

-- The entries of a table like the products that stand for the Hessian's diagonal. O(n).
-- >>> diagonalOf({ colourOf ≔ [0, 0] }, [[−2, −0.5]])
-- [-2, -0.5]
def diagonalOf(plan, products) ≔ products[plan.colourOf, positions(plan.colourOf)]

-- A product is as the plan foresees if it is within this share of its terms.
def _productRounding ≔ 1e-8

-- Whether the Hessian has no entries but the plan's. `times(v)` is its product with v, and is tried on a random
-- vector, in each effect's own units. One product.
-- >>> let entries ≔ { row ≔ [0, 1], column ≔ [0, 1], first ≔ [0, 1] }
-- ... in isComplete({ entries, colourOf ≔ [0, 0], sparse ≔ [0, 1], dense ≔ zeros(0) }, [[−2, −2]],
-- ...               v ↦ [[−3, 1], [1, −3]] @ v)
-- 0
def isComplete(plan, products: [c, n], times) ≔
  let { row, column, first } ≔ plan.entries, entry ≔ flatten(products)[first],
      units ≔ sqrt(safe(abs(diagonalOf(plan, products)))), v ≔ put((1 + uniform(0, range(n))) / units, plan.dense, 0),
      terms ≔ concatenate(entry · v[column], (row ≠ column) · entry · v[row]), owners ≔ concatenate(row, column),
      error ≔ abs(times(v) − binned(owners, terms, n))
  in ¬any((error > _productRounding · binned(owners, abs(terms), n))[plan.sparse])
