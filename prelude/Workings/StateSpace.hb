-- A linear Gaussian model: the checks on its arguments, and how Prelude.Kalman's passes read it.

open Prelude.Checks
open Prelude.Factors
open Prelude.LinearAlgebra

-- The matrix that serves step t: entry t of a time axis, or the only one. Free.
-- >>> matrixAt([[[1]], [[2]]], 1)
-- [[2]]
def matrixAt(matrix, t) ≔ if rank(matrix) = 3 then matrix[t] else matrix

-- The {F, H, Q, R} of step t. Free.
-- >>> modelAt({ F ≔ [[[1]], [[2]]], H ≔ [[1]], Q ≔ [[1]], R ≔ [[1]] }, 1).F
-- [[2]]
def modelAt(model, t) ≔
  { F ≔ matrixAt(model.F, t), H ≔ matrixAt(model.H, t), Q ≔ matrixAt(model.Q, t), R ≔ matrixAt(model.R, t) }

def _shapeOfOne(matrix) ≔ if rank(matrix) = 3 then zeros(size(matrix, 1), size(matrix, 2)) else matrix

def _sensors(x0: [k], F: [k, k], Q: [k, k], H: [m, k], R: [m, m]) ≔
  require k > 0 ∧ m > 0 else "the model needs at least one state and one sensor, but H is {m}×{k}" in m

-- The record {F, H, Q, R, x0, k, m, isVector, isConstant}, once the shapes agree with each other and with the number of
-- steps. If the data `isVector`, m is 1 when compiling. One pass over F and H.
-- >>> stateSpace(5, [[1]], [[1], [2]], [[1]], [[1, 0], [0, 1]], [0]).m
-- 2
def stateSpace(steps, F, H, Q, R, x0: [k], isVector ≔ 0) ≔
  let m ≔ _sensors(x0, _shapeOfOne(F), _shapeOfOne(Q), _shapeOfOne(H), _shapeOfOne(R)),
      length(matrix) ≔ if rank(matrix) = 3 then rows(matrix) else steps,
      f ≔ length(F), h ≔ length(H), q ≔ length(Q), r ≔ length(R) in
  require f = steps else "F needs a matrix for each of the {steps} steps along its first axis, but has {f}" in
  require h = steps else "H needs a matrix for each of the {steps} steps along its first axis, but has {h}" in
  require q = steps else "Q needs a matrix for each of the {steps} steps along its first axis, but has {q}" in
  require r = steps else "R needs a matrix for each of the {steps} steps along its first axis, but has {r}" in
  require checkFinite(F) ∧ checkFinite(H) ∧ checkFinite(x0) in
  { F, H, Q, R, x0, k, m ≔ if isVector then 1 else m, isVector,
    isConstant ≔ rank(F) = 2 ∧ rank(H) = 2 ∧ rank(Q) = 2 ∧ rank(R) = 2 }

-- The same model for a filter that takes one measurement at a time. Several sensors' noise may be correlated, so it
-- joins the state, which then has n entries. The k×n matrix `states` places the first k among them. O(n³) a matrix.
-- >>> oneAtATime(stateSpace(1, [[1]], [[2], [3]], [[1]], [[1, 0], [0, 1]], [0])).H
-- [[2, 1, 0], [3, 0, 1]]
def oneAtATime(model) ≔
  let { F, H, Q, R, k, m, isVector, isConstant } ≔ model, n ≔ if isVector then k else k + m · (m > 1),
      states ≔ identity(n)[:k], noises ≔ [j = k + i for i in range(m), j in range(n)],
      each(matrix, f) ≔ if isVector then matrix else if rank(matrix) = 3 then [f(one) for one in matrix] else f(matrix),
      placed(matrix, among) ≔ each(matrix, one ↦ sandwiched(transpose(among), one))
  in { F ≔ placed(F, states), H ≔ each(H, one ↦ one @ states + noises), Q ≔ placed(Q, states), R ≔ placed(R, noises),
       r ≔ (m = 1) · einsum("...ij->...", R), k, m, n, states, isVector, isConstant }

-- Measurement j of such a model is sensor i of step t. It sees h·x with independent noise of variance r. O(n²).
-- >>> turnOf(oneAtATime(stateSpace(1, [[1]], [[2], [3]], [[1]], [[1, 0], [0, 1]], [0])), 1).h
-- [3, 0, 1]
def turnOf(model, j) ≔
  let t ≔ if model.isVector then j else floor(j / model.m), i ≔ if model.isVector then 0 else j − t · model.m,
      { F, H, Q, R } ≔ modelAt(model, t)
  in { t, i, F, Q ≔ symmetricPart(if model.isVector then Q else Q + R), h ≔ H[i],
       r ≔ if rank(model.r) = 1 then model.r[t] else model.r }

-- A record of tables, with row t of each replaced. O(1) rows.
-- >>> withRow({ a ≔ [1, 2] }, 0, { a ≔ 7 }).a
-- [7, 2]
def withRow(tables, t, row) ≔ fieldwise((table, entry) ↦ put(table, t, entry), tables, row)

-- The sizes of a covariance's variances, which rounding may have made negative. O(k).
-- >>> variancesOf([[4, 1], [1, 9]])
-- [4, 9]
def variancesOf(P) ≔ abs(einsum("ii->i", P))

-- Lets what decays go before it underflows, which is slow. One pass.
-- >>> unlessTiny(1e-300) = 0
-- 1
def unlessTiny(x) ≔ select(0 < abs(x) < 1e-290, 0, x)

-- One operation rounds its terms by this share.
-- >>> 1 + lastBit
-- 1
def lastBit ≔ 2^−53

-- A covariance form may leave a variance in doubt by this share, and the log-likelihood by this for each measurement.
-- >>> mostDoubt > lastBit
-- 1
def mostDoubt ≔ 1e-11

-- Every measurement is a number, or NaN for one that is missing. One pass.
-- >>> checkMeasured([1, 0 / 0])
-- 1
def checkMeasured(zs) ≔
  require abs(zs) ≠ ∞ else "a measurement cannot be infinite; write NaN for one that is missing" in 1

def _matched(zs: [T, m], H: [m, k]) ≔ zs

-- Measurements as a T×m table, with a column for each row of H. One sensor's may be given as a vector. One pass.
-- >>> measurementTable([1, 2], [[1, 0]])
-- [[1], [2]]
def measurementTable(zs, H) ≔
  require checkMeasured(zs) in _matched(if rank(zs) = 1 then reshape(zs, count(zs), 1) else zs, _shapeOfOne(H))

-- A state's own variance has lost most of its digits if it is below this share of the whole.
def _nearlyLost ≔ 2^−40

-- A sensor's noise must be this many times the rounding of what it sees.
def _margin ≔ 1e4

-- A matrix holds each variance to 2⁻⁵² of itself. This refuses a P in which a state is a combination of the others to
-- nearly that, if a sensor sees the state with less noise: what was known of the combination has been rounded away.
-- O((k + m)³).
-- >>> checkHeld([[1]], [[1]], [[1]], [[1]], [[1e16]])
-- 1
def checkHeld(F, H, Q, R, P) ≔
  let variances ≔ variancesOf(P), isLost ≔ 0 ≤ diffuseFactor(P).weights < _nearlyLost · variances,
      rounding ≔ (H @ F)² @ select(isLost, 2 · lastBit · variances, 0), noise ≔ einsum("ii->i", H @ Q @ transpose(H) + R) in
  require sum(0 < noise < _margin · rounding) = 0
    else "P is too vague for a matrix to hold what is known beside it; run kalmanFilter over the steps that made it so"
  in 1
