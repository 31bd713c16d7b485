-- Products, inverses and decompositions of matrices. `solve` and `cholesky` are built in.

-- The product of an n×p matrix with a p×q matrix, or with a vector of length p. O(n·p·q).
-- >>> mul([[1, 2], [3, 4]], [[0, 1], [1, 0]])
-- [[2, 1], [4, 3]]
def mul(a: [n, p], b) ≔ a @ b

-- An n×p matrix with its rows as columns, p×n. Free until it is stored.
-- >>> transpose([[1, 2, 3], [4, 5, 6]])
-- [[1, 4], [2, 5], [3, 6]]
def transpose(a: [n, p]) ≔ einsum("ij->ji", a)

-- The inner product of two vectors of one length. O(n).
-- >>> dot([1, 2], [3, 4])
-- 11
def dot(u: [n], v: [n]) ≔ u @ v

-- The n×p matrix whose entry i, j is uᵢ·vⱼ. O(n·p).
-- >>> outer([1, 2], [1, 10, 100])
-- [[1, 10, 100], [2, 20, 200]]
def outer(u: [n], v: [p]) ≔ [u[i] · v[j] for i, j]

-- The sum of the diagonal of a square matrix. O(n).
-- >>> trace([[1, 2], [3, 4]])
-- 5
def trace(a: [n, n]) ≔ sum(a[i, i] for i)

-- The n×n identity matrix. O(n²).
-- >>> identity(2)
-- [[1, 0], [0, 1]]
def identity(n: []) ≔ [i = j for i in range(n), j in range(n)]

-- The n×n matrix with the vector v on its diagonal, and 0 elsewhere. O(n²).
-- >>> diagonal([1, 2])
-- [[1, 0], [0, 2]]
def diagonal(v: [n]) ≔ [select(i = j, v[i], 0) for i, j in range(n)]

-- The inverse of a square matrix, whose rows and columns may be in any units. It is an error if the matrix is
-- singular to rounding. To multiply by an inverse, `solve` is quicker and more accurate. O(n³).
-- >>> inverse([[1, 2], [3, 4]])
-- [[-2, 1], [1.5, -0.5]]
def inverse(a: [n, n]) ≔
  require abs(a) < ∞ else "a matrix to invert must be finite" in
  let units ≔ safe([maximum(abs(row)) for row in a]),
      result ≔ solve([a[i, j] / units[i] for i, j], [(i = j) / units[i] for i, j in range(n)]) in
  require ¬any(isMissing(result)) else "this matrix has no inverse: it is singular, at least to rounding" in
  result

-- ln |det a| for a square matrix, without overflow; −∞ if it is singular to rounding. The sign is dropped, so this is
-- no test of a covariance: `cholesky` is. O(n³).
-- >>> exp(logDet([[2, 1], [1, 3]]))
-- 5
def logDet(a: [n, n]) ≔ lnAbsDet(a)

-- The eigenvalues of a symmetric matrix, smallest first, and orthonormal eigenvectors as columns: {values, vectors},
-- with a = vectors · diagonal(values) · vectorsᵀ. The first large entry of each vector is positive. O(n³).
-- >>> eigenSymmetric([[2, 1], [1, 2]]).values
-- [1, 3]
def eigenSymmetric(a: [n, n]) ≔
  require abs(a) < ∞ else "eigenvalues need a finite matrix" in
  require abs(a − transpose(a)) ≤ 1e-8 · maximum(abs(a)) else "eigenSymmetric needs a symmetric matrix" in
  let a ≔ a / 2 + transpose(a) / 2, stacked ≔ stackedEigen(a)
  in withDerivative({ values ≔ stacked[0], vectors ≔ stacked[1 + range(n)] }, e ↦ _eigenChange(e, differential(a)))

-- First-order perturbation theory.
def _eigenChange(e, da) ≔
  let m ≔ transpose(e.vectors) @ da @ e.vectors
  in { values ≔ einsum("ii->i", m), vectors ≔ e.vectors @ _overGaps(m, e.values) }

-- Two values count as repeated if they differ by this share of their size,
def _sameValue ≔ 1e-10

-- or if both are below this share of the largest.
def _negligibleValue ≔ 1e-14

-- Where a value is repeated, to rounding, this is NaN. The compiler then tries again with such values moved apart.
def _overGaps(m, λ) ≔
  let isZero ≔ abs(λ) ≤ _negligibleValue · maximum(abs(λ)),
      gap(i, j) ≔ select(abs(λ[j] − λ[i]) ≤ _sameValue · abs(λ[i]) ∨ (isZero[i] ∧ isZero[j]), 0 / 0, λ[j] − λ[i])
  in [select(i = j, 0, m[i, j] / gap(i, j)) for i, j]

-- The singular value decomposition {u, s, v} of an n×p matrix: a = u · diagonal(s) · vᵀ. For k = min(n, p), the k
-- values in s come largest first, and u (n×k) and v (p×k) have orthonormal columns. O(n·p·k).
-- >>> svd([[3, 0], [0, −4], [0, 0]]).s
-- [4, 3]
def svd(a: [n, p]) ≔
  require abs(a) < ∞ else "singular values need a finite matrix" in
  let stacked ≔ stackedSvd(a), factors ≔ { u ≔ stacked[1 + range(n)], s ≔ stacked[0], v ≔ stacked[1 + n + range(p)] }
  in withDerivative(factors, f ↦ _svdChange(f, differential(a)))

def _svdChange(f, da) ≔
  { u ≔ _singularChange(f.u, f.s, da @ f.v), s ≔ einsum("ik,ij,jk->k", f.u, da, f.v),
    v ≔ _singularChange(f.v, f.s, transpose(da) @ f.u) }

-- The columns of u are eigenvectors of a · aᵀ. They turn among themselves, and out of their span if there is room.
def _singularChange(u, s, moved) ≔
  let within ≔ transpose(u) @ moved, outside ≔ einsum("ij,j->ij", moved − u @ within, 1 / s),
      m ≔ [(within[i, j] · s[j] + within[j, i] · s[i]) / (s[i] + s[j]) for i, j]
  in u @ _overGaps(m, s) + select(rows(u) > count(s), outside, 0)
