-- Products and inverses of matrices. `solve` and `cholesky` are built in.

-- The product of an n×p matrix with a p×q matrix, or with a vector of length p. O(n·p·q).
-- >>> mul([[1, 2], [3, 4]], [[0, 1], [1, 0]])
-- [[2, 1], [4, 3]]
def mul(a: [n, p], b) ≔ if rank(b) = 1 then einsum("ij,j->i", a, b) else einsum("ij,jk->ik", a, b)

-- An n×p matrix with its rows as columns, p×n. Free until it is stored.
-- >>> transpose([[1, 2, 3], [4, 5, 6]])
-- [[1, 4], [2, 5], [3, 6]]
def transpose(a: [n, p]) ≔ einsum("ij->ji", a)

-- The inner product of two vectors of one length. O(n).
-- >>> dot([1, 2], [3, 4])
-- 11
def dot(u: [n], v: [n]) ≔ einsum("i,i->", u, v)

-- The n×p matrix whose entry i, j is uᵢ·vⱼ. O(n·p).
-- >>> outer([1, 2], [1, 10, 100])
-- [[1, 10, 100], [2, 20, 200]]
def outer(u: [n], v: [p]) ≔ einsum("i,j->ij", u, v)

-- The sum of the diagonal of a square matrix. O(n).
-- >>> trace([[1, 2], [3, 4]])
-- 5
def trace(a: [n, n]) ≔ einsum("ii->", a)

-- The n×n identity matrix. O(n²).
-- >>> identity(2)
-- [[1, 0], [0, 1]]
def identity(n: []) ≔ let index ≔ lifted(zeros(n, n), range(n)) in index = transpose(index)

-- The n×n matrix with the vector v on its diagonal, and 0 elsewhere. O(n²).
-- >>> diagonal([1, 2])
-- [[1, 0], [0, 2]]
def diagonal(v: [n]) ≔ select(identity(n), lifted(zeros(n, n), v), 0)

-- The inverse of a square matrix, whose rows and columns may be in any units. It is an error if the matrix is
-- singular to rounding. To multiply by an inverse, `solve` is quicker and more accurate. O(n³).
-- >>> inverse([[1, 2], [3, 4]])
-- [[-2, 1], [1.5, -0.5]]
def inverse(a: [n, n]) ≔
  require abs(a) < ∞ else "a matrix to invert must be finite" in
  let units ≔ lifted(a, safe(einmax("ij->i", abs(a)))), result ≔ solve(a / units, identity(n) / units) in
  require sum(isMissing(result)) = 0 else "this matrix has no inverse: it is singular, at least to rounding" in
  result
