-- Shapes, sums and selections. This module is always open.

-- The number of rows of a tensor: the size of its first axis. Free.
-- >>> rows([[1, 2, 3], [4, 5, 6]])
-- 2
def rows(m) ≔ size(m, 0)

-- The number of columns of a matrix: the size of its second axis. Free.
-- >>> columns([[1, 2, 3], [4, 5, 6]])
-- 3
def columns(m) ≔ size(m, 1)

-- The length of a vector. Free.
-- >>> count([7, 8, 9])
-- 3
def count(v) ≔ size(v, 0)

-- The vector 0 … n−1, for a vector of length n. Free until it is stored.
-- >>> positions([7, 8, 9])
-- [0, 1, 2]
def positions(v) ≔ range(count(v))

-- Ones in the shape of a tensor x; or, as for `zeros`, with up to three sizes. Free until they are stored.
-- >>> [ones([7, 8]), ones(2)]
-- [[1, 1], [1, 1]]
def ones(x, second?: [], third?: []) ≔
  if given(third) then 1 + zeros(x, second, third)
  else if given(second) then 1 + zeros(x, second)
  else if rank(x) = 0 then 1 + zeros(x)
  else select(x, 1, 1)

-- Zeros in the shape of x. Free until they are stored.
-- >>> zeroed([7, 8])
-- [0, 0]
def zeroed(x) ≔ select(x, 0, 0)

-- A vector with one 1 for each row of m. Free until it is stored.
-- >>> rowOnes([[1, 2, 3], [4, 5, 6]])
-- [1, 1]
def rowOnes(m) ≔ ones(rows(m))

-- The vector v spread over the shape of m: entry i, j is vᵢ. Free until it is stored.
-- >>> lifted([[0, 0], [0, 0]], [1, 2])
-- [[1, 1], [2, 2]]
def lifted(m, v) ≔ einsum("i...,i->i...", ones(m), v)

-- v with each 0 replaced by 1, to divide by. One pass.
-- >>> safe([0, 4])
-- [1, 4]
def safe(v) ≔ v + (v = 0)

-- A matrix n×p times a vector p. O(n·p).
-- >>> apply([[1, 2], [3, 4]], [1, 10])
-- [21, 43]
def apply(m: [n, p], v: [p]) ≔ einsum("ij,j->i", m, v)

-- The sum of all the entries of a tensor of any rank; 0 if it has none. One pass.
-- >>> sum([[1, 2], [3, 4]])
-- 10
def sum(x) ≔ einsum("...->", x)

-- The largest entry of a tensor of any rank; −∞ if it has none, and NaN if it holds one. One pass.
-- >>> maximum([3, 9, 4])
-- 9
def maximum(x) ≔ einmax("...->", x)

-- The smallest entry of a tensor of any rank; ∞ if it has none, and NaN if it holds one. One pass.
-- >>> minimum([3, 9, 4])
-- 3
def minimum(x) ≔ −maximum(−x)

-- The first position at which a vector is largest. One pass.
-- >>> argmax([3, 9, 9])
-- 1
def argmax(v: [n]) ≔ einargmax("i->", v)

-- The first position at which a vector is smallest. One pass.
-- >>> argmin([9, 3, 3])
-- 1
def argmin(v: [n]) ≔ argmax(−v)

-- Whether every entry of a tensor of any rank holds; 1 if it has none. One pass.
-- >>> all([1, 2, 3] > 1)
-- 0
def all(x) ≔ sum(¬x) = 0

-- Whether some entry of a tensor of any rank holds; 0 if it has none. One pass.
-- >>> any([1, 2, 3] > 1)
-- 1
def any(x) ≔ sum(select(x, 1, 0)) > 0

-- The product of all the entries of a tensor of any rank; 1 if it has none. One pass.
-- >>> product([2, −3, 4])
-- -24
def product(x) ≔
  -- Reading x at a `range` tells the compiler that its entries are not steps in time, so they may have any dates.
  let factors ≔ reshape(x, size(x))[range(size(x))],
      p[k in range(size(x) + 1)] ≔ if k = 0 then 1 else p[k − 1] · factors[k − 1]
  in p[size(x)]

-- ln Σ exp(x) over all the entries of a tensor of any rank, without overflow; −∞ if it has none. Two passes.
-- >>> logSumExp([1000, 1000]) − ln(2)
-- 1000
def logSumExp(x) ≔ einlogsum("...->", x)

-- The probabilities that are proportional to exp(v), for a vector, without overflow. O(n).
-- >>> softmax([1000, 1000, −∞])
-- [0.5, 0.5, 0]
def softmax(v: [n]) ≔ let weights ≔ exp(v − maximum(v)) in weights / sum(weights)

-- The logistic function 1 / (1 + exp(−x)) of each entry, accurate in both tails. One pass.
-- >>> sigmoid([−∞, 0, ln(3)])
-- [0, 0.5, 0.75]
def sigmoid(x) ≔ let odds ≔ exp(select(x < 0, x, −x)) in select(x < 0, odds, 1) / (1 + odds)

-- The log-odds ln(p / (1 − p)) of each probability: the inverse of `sigmoid`. One pass.
-- >>> logit([0, 0.5, 0.75])
-- [-inf, 0, 1.098612]
def logit(p) ≔
  require ¬(p < 0 ∨ p > 1) else "logit takes a probability, from 0 to 1, but this is {p}" in
  -- Near ½ the odds are near 1, and ln1p keeps the digits that ln would lose.
  select(p < 0.25, ln(p / (1 − p)), ln1p((2 · p − 1) / (1 − p)))

-- ln(1 + exp(x)) for each entry, accurate in both tails. One pass.
-- >>> softplus([−∞, 0, 800])
-- [0, 0.693147, 800]
def softplus(x) ≔ select(x < 0, 0, x) + ln1p(exp(select(x < 0, x, −x)))

-- The slope of `lnGamma` at each entry. One pass.
-- >>> digamma([1, 2])
-- [-0.577216, 0.422784]
def digamma(x) ≔ ∂ sum(lnGamma(x)) / ∂ x

-- The slope of `gammaTail` in a. It is an integral over ln x along the smaller tail, by the exp-sinh rule.
def _tailInShape(a: [], x: []) ≔
  let e ≔ exp(range(156) / 24 − 4), reach ≔ select(x > max(a, 1), 1, −1) / (abs(x − a) + sqrt(max(a, x))),
      d ≔ min(withDerivative(select(max(a, x) > 1, reach, −1 / a), _ ↦ 0) · exp(π / 4 · (e − 1 / e)), 50),
      shares ≔ exp(a · d − x · expm1(d)) · d · π / 96 · (e + 1 / e)
  in select(x = 0 ∨ x = ∞, 0, exp(a · ln(x) − x − lnGamma(a)) · (shares @ (ln(x) + d − digamma(a))))

-- The upper regularised incomplete gamma function, for each entry. One pass.
-- >>> gammaTail(1, ln([2, 4]))
-- [0.5, 0.25]
def gammaTail(a, x) ≔
  -- A few deviations below a large mean, the built-in's series stops short. There this takes Temme's expansion.
  let t ≔ (x − a) / a, z ≔ t · sqrt(a), w ≔ z · (1 − t · (1 / 3 − t · (7 / 36 − t · (73 / 540 − t · 1331 / 12960)))),
      rest ≔ exp(−w² / 2) / sqrt(2 · π · a) · (1 / 3 − t · (1 / 12 − t · 23 / 540)) in
  withDerivative(select(a > 2e5 ∧ −9 < z < −4, erfc(w / sqrt(2)) / 2 − rest, _gammaTail(a, x)), _ ↦
    let shapes ≔ flatten(a + zeroed(t)), limits ≔ flatten(x + zeroed(t)),
        density ≔ select(x = ∞, 0, exp(select(a = 1 ∧ x = 0, 0, (a − 1) · ln(x)) − x − lnGamma(a)))
    in unflatten([_tailInShape(shapes[i], limits[i]) for i], t) · differential(a) − density · differential(x))

-- −1, 0 or 1 for each entry, and NaN for NaN. One pass.
-- >>> sign([−4, 0, 0.5])
-- [-1, 0, 1]
def sign(x) ≔ select(isMissing(x), x, (x > 0) − (x < 0))

-- The whole number nearest to each entry; a half goes to the even one. One pass.
-- >>> round([0.5, 1.5, −2.7])
-- [0, 2, -3]
def round(x) ≔
  let below ≔ floor(x), isOdd ≔ below ≠ 2 · floor(below / 2) in below + (x − below > 0.5 ∨ (x − below = 0.5 ∧ isOdd))

-- The remainder of x / y for each entry, with the sign of y. One pass.
-- >>> mod([7, −1], 3)
-- [1, 2]
def mod(x, y) ≔ let rest ≔ fmod(x, y) in select(rest ≠ 0 ∧ (rest < 0) ≠ (y < 0), rest + y, rest)

-- The rows of x from start up to, but not including, stop. Costs the rows taken.
-- >>> slice([10, 20, 30, 40], 1, 3)
-- [20, 30]
def slice(x, start: [], stop: []) ≔
  let length ≔ rows(x) in
  require 0 ≤ start ≤ stop ≤ length
    else "slice needs 0 ≤ start ≤ stop ≤ {length}, but start is {start} and stop is {stop}" in
  x[start + range(stop − start)]

-- The rows of x, last first. One pass.
-- >>> reversed([1, 2, 3])
-- [3, 2, 1]
def reversed(x) ≔ x[rows(x) − 1 − range(rows(x))]

-- For each code 0 … k−1, the sum of the weights, or rows of weights, that carry it. Other codes are left out. O(n + k).
-- >>> binned([2, 0, 2], [1, 10, 100], 3)
-- [10, 0, 101]
def binned(codes: [n], weights, k: []) ≔
  einsum("ki...->k...", [select(codes[i] = c, weights[i], 0) for c in range(k), i])

-- The positions at which a vector holds, in order. O(n).
-- >>> which([0, 1, 0, 1])
-- [1, 3]
def which(mask: [n]) ≔ indices(nonzero(mask))
