-- The mass matrix, from a window's draws and their gradients, after Seyboldt, Carlson and Carpenter.
--
-- A metric is the linear map that takes the sampler's coordinates to the posterior's. It stretches along the
-- orthonormal rows of `basis`, and then multiplies each coordinate by its `scale`. The best one brings the gradients
-- nearest to those of a standard normal, in mean square. For a normal posterior that is exact, even while the chains
-- are on their way.
open Prelude.LinearAlgebra

-- v, with its part along each row of `basis` multiplied by that entry of `by`. O(n·k).
-- >>> stretched([1, 1], [[0, 1]], [3])
-- [1, 3]
def stretched(v, basis, by) ≔ if rows(basis) = 0 then v else v + ((by − 1) · (basis @ v)) @ basis

-- Each column of a matrix, less its mean. O(size).
-- >>> centred([[1], [3]])
-- [[-1], [1]]
def centred(x: [m, n]) ≔ let means ≔ einsum("ij->j", x) / m in [x[i, j] − means[j] for i, j]

-- The root mean square of each column. O(size).
-- >>> spreadOf([[−2], [2]])
-- [2]
def spreadOf(x: [m, n]) ≔ sqrt(einsum("ij,ij->j", x, x) / m)

-- The squared length of each row. O(size).
-- >>> squaredLengths([[3, 4]])
-- [25]
def squaredLengths(x) ≔ einsum("ij,ij->i", x, x)

-- The scale of each coordinate, from centred draws x and gradients g. A slope that hardly changes would make it
-- endless, so it is at most `trust` times the draws' spread. It stays `old` where nothing has moved. O(size).
-- >>> scalesOf([[−2], [2]], [[0.5], [−0.5]], 3, [1])
-- [2]
def scalesOf(x, g, trust, old) ≔
  let spread ≔ spreadOf(x), scale ≔ min(sqrt(spread) / sqrt(spreadOf(g)), trust · spread)
  in select(0 < scale < ∞, scale, old)

-- ── The directions to stretch ──

-- Up to this many coordinates, every direction may be stretched. Past it, only this many that the draws suggest.
def _mostDense ≔ 128

def _mostSuggested ≔ 24

-- A direction is left alone unless it would be stretched or shrunk by this factor.
def _leastStretch ≔ 1.3

-- This is added to each variance, whose usual size is 1, so that a covariance has an inverse.
def _ridge ≔ 1e-8

-- k directions in which the rows of x vary most, roughly: two steps of the power method, from k of the rows.
def _leading(x, k) ≔
  let step(v) ≔ einsum("ki,ij->kj", einsum("kj,ij->ki", v, x), x), v ≔ step(step(x[floor(range(k) · rows(x) / k)]))
  in v / safe(maximum(abs(v)))

def _eigen(a) ≔ let stacked ≔ stackedEigen(a / 2 + transpose(a) / 2) in { values ≔ stacked[0], vectors ≔ stacked[1:] }

def _covariance(x: [m, k]) ≔ transpose(x) @ x / m + _ridge · identity(k)

-- The symmetric Σ for which Σ·b·Σ = a, by its eigenvalues and vectors.
def _geometricMean(a, b) ≔
  let { values, vectors } ≔ _eigen(b), root ≔ sqrt(max(values, _ridge)),
      inner ≔ _eigen(outer(root, root) · (transpose(vectors) @ a @ vectors)),
      half ≔ einsum("ij,j,jk,k->ik", vectors, 1 / root, inner.vectors, sqrt(sqrt(max(inner.values, _ridge²))))
  in _eigen(half @ transpose(half))

-- {basis, stretch} for m centred draws and gradients that have been scaled. `trust` is as for `scalesOf`. Where the
-- posterior is not normal, few draws suggest stretches that are not there, so those near 1 are dropped. O(m·n·k + k³).
-- >>> let x ≔ [[4, 4], [−4, −4], [1, −1], [−1, 1]] in stretchesOf(x, [[1, 1], [−1, −1], [1, −1], [−1, 1]], 9).stretch
-- [2]
def stretchesOf(x: [m, n], g: [m, n], trust) ≔
  let k ≔ min(ceil(m / 8), floor(_mostSuggested / 2)),
      span ≔ if n ≤ min(_mostDense, m / 2) ∨ n ≤ 2 · k then identity(n)
             else svd(transpose(concatenate(_leading(x, k), _leading(g, k)))).u,
      x ≔ x @ span, g ≔ g @ span, { values, vectors } ≔ _geometricMean(_covariance(x), _covariance(g)),
      stretch ≔ min(sqrt(values), trust · spreadOf(x @ vectors)),
      kept ≔ which(stretch > 0 ∧ abs(ln(stretch)) > ln(_leastStretch))
  in { basis ≔ transpose(span @ vectors)[kept], stretch ≔ stretch[kept] }
