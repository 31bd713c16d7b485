-- Products, inverses, decompositions and exponentials of matrices, and the steady states of linear systems. `solve` and
-- `cholesky` are built in.

open Prelude.Checks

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

-- The mean of a square matrix and its transpose. One pass.
-- >>> symmetricPart([[1, 2], [4, 1]])
-- [[1, 3], [3, 1]]
def symmetricPart(a: [n, n]) ≔ (a + transpose(a)) / 2

-- a·P·aᵀ, which is the covariance of a·x if x has the covariance P. O(n·p·(n + p)).
-- >>> sandwiched([[1, 1]], [[1, 0], [0, 2]])
-- [[3]]
def sandwiched(a: [n, p], P: [p, p]) ≔ a @ P @ transpose(a)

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

-- A matrix counts as symmetric if it differs from its transpose by at most this share of its largest entry.
def _symmetryTolerance ≔ 1e-8

-- The eigenvalues of a symmetric matrix, smallest first, and orthonormal eigenvectors as columns: {values, vectors},
-- with a = vectors · diagonal(values) · vectorsᵀ. The first large entry of each vector is positive. O(n³).
-- >>> eigenSymmetric([[2, 1], [1, 2]]).values
-- [1, 3]
def eigenSymmetric(a: [n, n]) ≔
  require abs(a) < ∞ else "eigenvalues need a finite matrix" in
  require abs(a − transpose(a)) ≤ _symmetryTolerance · maximum(abs(a)) else "eigenSymmetric needs a symmetric matrix" in
  let a ≔ a / 2 + transpose(a) / 2, stacked ≔ stackedEigen(a)
  in withDerivative({ values ≔ stacked[0], vectors ≔ stacked[1 + range(n)] }, e ↦ _eigenChange(e, differential(a)))

-- First-order perturbation theory. With m = Vᵀ·da·V, value j changes by mⱼⱼ, and vector j by Σᵢ vᵢ·mᵢⱼ / (λⱼ − λᵢ).
def _eigenChange(e, da) ≔
  let m ≔ transpose(e.vectors) @ da @ e.vectors
  in { values ≔ einsum("ii->i", m), vectors ≔ e.vectors @ _overGaps(m, e.values) }

-- Two values count as repeated if they differ by at most this share of their size.
def _sameValue ≔ 1e-10

-- Values below this share of the largest all count as 0, and so as repeated.
def _negligibleValue ≔ 1e-14

-- mᵢⱼ / (λⱼ − λᵢ), with 0 on the diagonal. It is NaN where a value is repeated, and the compiler then tries again with
-- such values moved apart.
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

-- ── Linear dynamics ──

-- Sixteen terms of the exponential's series are exact to rounding for a matrix whose norm is below this.
def _seriesRadius ≔ 0.75

-- exp(a) − I by those terms, four at a time, in six products (Paterson and Stockmeyer). The divisors are 5!, 9! / 5!
-- and 13! / 9!.
def _exponentialSeries(a) ≔
  let a2 ≔ a @ a, a3 ≔ a2 @ a, a4 ≔ a2 @ a2,
      terms(k) ≔ a + (a2 + (a3 + a4 · (1 / (k + 3))) · (1 / (k + 2))) · (1 / (k + 1))
  in terms(1) + a4 @ (terms(5) + a4 @ (terms(9) + a4 @ terms(13) · (1 / 17160)) · (1 / 3024)) · (1 / 120)

-- The exponential I + a + a²/2 + … of a square matrix, by scaling and squaring. For the rates Q of a Markov chain in
-- continuous time, `expm(t · Q)` holds the chances of moving in a time t, and small ones keep their digits.
-- O(n³·(6 + log ‖a‖)).
-- >>> expm(ln(2) · [[−1, 1], [0, 0]])
-- [[0.5, 0.5], [0, 1]]
def expm(a: [n, n]) ≔
  require abs(a) < 1e300 else "a matrix exponential needs a finite matrix" in
  let halvings ≔ ceil(ln(max(maximum(sum(abs(row)) for row in a) / _seriesRadius, 1)) / ln(2)),
      -- A diagonal entry near 1 holds its digits in `excess`, which is what it has above 1.
      squared(k, x, excess) ≔
        if k ≥ halvings then x
        else
          let returns ≔ [sum(select(i = j, 0, x[i, j] · x[j, i]) for j) for i], square ≔ x @ x,
              excess ≔ excess · (2 + excess) + returns
          in squared(k + 1, [select(i = j ∧ abs(excess[i]) < 0.5, 1 + excess[i], square[i, j]) for i, j], excess),
      series ≔ _exponentialSeries(a · 2^−halvings), result ≔ squared(0, identity(n) + series, [series[i, i] for i]) in
  require all(abs(result) < ∞) else "the exponential of this matrix is too large for a number to hold" in
  result

-- Grassmann, Taksar and Heyman's reduction, which never subtracts. It takes out one state at a time, and passes the
-- moves into it on to where they lead. `visits[i]` is the time spent in each state for each step spent in state i.
def _reducedChain(tr: [n, n]) ≔
  let reduce(k, moves, visits, isLeft) ≔
    if k ≥ n − 1 then visits[argmax(isLeft)]
    else
      let moves ≔ [select(isLeft[i] ∧ isLeft[j] ∧ i ≠ j, moves[i, j], 0) for i, j],
          exits ≔ [sum(row) for row in moves], s ≔ argmax(exits), shares ≔ moves[:, s] / exits[s],
          first ≔ argmax(isLeft), second ≔ argmax(put(isLeft, first, 0)) in
      require exits[s] > 0
        else "the chain has no single stationary distribution: states {first} and {second} never reach each other" in
      reduce(k + 1, moves + outer(shares, moves[s]), visits + outer(shares, visits[s]), put(isLeft, s, 0))
  in reduce(0, tr, identity(n), ones(n))

-- The differential of the stationary p. The flows into and out of each state stay in balance. One of those equations
-- follows from the rest, so Σp = 1 takes its place.
def _stationaryChange(p: [n], tr) ≔
  let moves ≔ select(identity(n), 0, tr), rates ≔ moves − diagonal([sum(row) for row in moves]),
      isSpare ≔ range(n) = argmax(p)
  in solve([select(isSpare[j], 1, rates[i, j]) for j, i], select(isSpare, 0, −differential(p @ rates)))

-- The distribution p = p·tr of a Markov chain in the long run, where tr[i, j] is the chance of moving from i to j. Rare
-- moves keep their digits. A state that the chain leaves for good gets 0; it is an error if the chain can be caught in
-- either of two sets of states. O(n³).
-- >>> stationary([[0.9, 0.1], [0.3, 0.7]])
-- [0.75, 0.25]
def stationary(tr: [n, n]) ≔
  require n > 0 else "a chain needs at least one state" in
  require checkDistribution(tr) in
  let visits ≔ _reducedChain(tr) in withDerivative(visits / sum(visits), p ↦ _stationaryChange(p, tr))

-- A power of F has died out once its entries are below this.
def _diedOut ≔ 1e-20

-- An F that has not died out after this many squarings is too near a unit root to tell.
def _mostSquarings ≔ 46

-- Rounding swamps a power of F if entry i, j times entry j, i passes this. That product has no units.
def _mostGrowth ≔ 1e10

-- A covariance that was typed, or kept in single precision, may miss symmetry by this share of its largest entry.
def _covarianceTolerance ≔ 1e-5

-- The covariance P = F·P·Fᵀ + Q that the state of xₜ = F·xₜ₋₁ + noise settles to, where Q is the noise's covariance.
-- Every eigenvalue of F must lie inside the unit circle. It sums Q + F·Q·Fᵀ + …, doubling the terms at each turn:
-- O(k³) for each of about log₂(50 / (1 − ρ)) turns, where ρ is the largest eigenvalue's size.
-- >>> stationaryCovariance([[0.5]], [[3]])
-- [[4]]
def stationaryCovariance(F: [k, k], Q: [k, k]) ≔
  require checkFinite(F) ∧ checkFinite(Q) in
  require abs(Q − transpose(Q)) ≤ _covarianceTolerance · maximum(abs(Q)) ∧ (Q ≥ 0 ∨ ¬identity(k))
    else "a covariance must be symmetric, with no variance below 0" in
  let doubled(turns, power, P) ≔
    require turns < _mostSquarings ∧ all(abs(power · transpose(power)) < _mostGrowth)
      else "there is no stationary covariance: F is explosive, has a unit root, or is too near one to tell" in
    let P ≔ P + power @ P @ transpose(power)
    in if all(abs(power) < _diedOut) then P else doubled(turns + 1, power @ power, P),
      P ≔ doubled(0, F, Q)
  in symmetricPart(P)
