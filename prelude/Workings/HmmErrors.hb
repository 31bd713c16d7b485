-- Standard errors of a hidden Markov fit, from the observed information.
--
-- A chart is {at, isFree, isBounded}. `at(u)` gives parameters near the fit's, and is linear in u, which is shaped like
-- them and has no units. Only the entries of u that are free move anything. One that is bounded meets its bound at −1.
open Prelude.LinearAlgebra

-- A chance or a rate that accounts for fewer events than this is on its bound.
def _noEvents ≔ 1e-4

-- The chart of rows of chances, given how often each row is used. The largest of a row makes up for the others.
-- >>> chartOfChances([[0.2, 0.8]], [10]).at([[0.5, 0]])
-- [[0.3, 0.7]]
def chartOfChances(p: [S, K], visits: [S]) ≔
  let isLargest ≔ [argmax(row) = range(K) for row in p],
      isFree ≔ [¬isLargest[s, k] ∧ p[s, k] · visits[s] > _noEvents for s, k],
      at(u) ≔ let moved ≔ p · u, totals ≔ [sum(row) for row in moved]
              in [p[s, k] + moved[s, k] − isLargest[s, k] · totals[s] for s, k]
  in { at, isFree, isBounded ≔ isFree }

-- The chart of Poisson rates, given how often each state is seen.
-- >>> chartOfRates([0.5, 4], [10, 10]).at([1, 1])
-- [1, 6]
def chartOfRates(rates: [S], visits: [S]) ≔
  { at ≔ u ↦ rates + min(rates, sqrt(rates)) · u, isFree ≔ rates · visits > _noEvents, isBounded ≔ rates < 1 }

-- The chart of {means, covariances}, in each state's own whitened coordinates. Tied states all move with the first.
-- >>> chartOfNormals([[0]], [[[4]]], 0, 0).at({ means ≔ [[1]], covariances ≔ [[[1]]] }).covariances
-- [[[8]]]
def chartOfNormals(means: [S, D], covariances: [S, D, D], isDiagonal: [], isTied: []) ≔
  let roots ≔ [cholesky(each) for each in covariances],
      at(u) ≔
        let moved(s) ≔
          let lower ≔ u.covariances[select(isTied, 0, s)], both ≔ lower + transpose(lower) · (1 − identity(D))
          in { means ≔ means[s] + roots[s] @ u.means[s],
               covariances ≔ covariances[s] + roots[s] @ both @ transpose(roots[s]) }
        in [moved(s) for s in range(S)],
      isOwn ≔ [(s = 0 ∨ ¬isTied) ∧ (i = j ∨ (i > j ∧ ¬isDiagonal)) for s in range(S), i in range(D), j in range(D)]
  in { at, isFree ≔ { means ≔ ones(means), covariances ≔ isOwn },
       isBounded ≔ { means ≔ zeroed(means), covariances ≔ zeroed(covariances) } }

-- Central differences of exact slopes are right to about seven digits with this step.
def _step ≔ 1e-4

def _mostParameters ≔ 5000

-- A fit whose log-likelihood could gain this much is not at its maximum.
def _shortfall ≔ 0.5

-- The errors {transition, emission}, shaped like the parameters of the two charts; NaN for what is held fixed.
-- `expected(table, transition)` gives the expected counts, and by Fisher's identity they give the exact slopes. It
-- takes two such passes for each of the n free parameters, and O(n³).
-- >>> let expected(table, transition) ≔ { occupancy ≔ ones(table), transition ≔ [[3]] } in
-- ... errorsOf(chartOfChances([[1]], [4]), chartOfRates([1], [4]), λ ↦ [4 · ln(λ) − 4 · λ], expected).emission
-- [0.5]
def errorsOf(chain, family, logEm, expected) ≔
  let like ≔ { transition ≔ chain.isFree, emission ≔ family.isFree }, free ≔ which(flatten(like)), n ≔ count(free),
      most ≔ _mostParameters in
  require n ≤ most else "the fit has {n} free parameters, but errors are found for at most {most}" in
  let model(v) ≔ let u ≔ unflatten(put(zeroed(flatten(like)), free, v), like)
                 in { transition ≔ chain.at(u.transition), emission ≔ family.at(u.emission) },
      weighted(counts, logs) ≔ sum(select(counts > 0, counts · logs, 0)),
      slope(v) ≔
        let { transition, emission } ≔ model(v), table ≔ logEm(emission),
            counts ≔ withDerivative(expected(table, transition), _ ↦ 0)
        in ∂ (weighted(counts.occupancy, table) + weighted(counts.transition, ln(transition))) / ∂ v,
      slopes ≔ [slope(_step · ((range(n) = k) − (range(n) = k − n))) for k in range(2 · n + 1)],
      change ≔ [(slopes[n + i, j] − slopes[i, j]) / (2 · _step) for i in range(n), j], rise ≔ slopes[2 · n],
      -- EM only creeps towards a bound. A parameter is as good as there if Newton's step would go most of the way.
      isHeld ≔ flatten({ transition ≔ chain.isBounded, emission ≔ family.isBounded })[free]
               ∧ [rise[i] < −max(change[i, i], 0) / 2 for i],
      information ≔ [select(isHeld[i] ∨ isHeld[j], i = j, (change[i, j] + change[j, i]) / 2) for i, j],
      root ≔ cholesky(information) in
  require ¬any(isMissing(root))
    else "the likelihood has no clear maximum at this fit: give the data that it was fitted to, or use fewer states" in
  let spreads ≔ solve(root, diagonal(¬isHeld)), gain ≔ round(5 · sum((spreads @ rise)²)) / 10 in
  require gain < _shortfall
    else warn "this fit is about {gain} below the maximum for these data; is x, lengths or known other than it was?" in
  let moves ≔ [let size ≔ 0 in ∂ flatten(model(size · spread)) / ∂ size for spread in spreads],
      variances ≔ einsum("ki,ki->i", moves, moves)
  in unflatten(select(variances > 0, sqrt(variances), 0 / 0), model(zeros(n)))
