-- The Poisson, categorical, normal and multivariate normal families, as fitHmm and refineHmm take them.
--
-- `weights` is T×S: the chance of each state at each step. A NaN observation is missing, and carries no weight. The
-- normal families' parameters may hold the flags `diagonal` and `tied`, which every update then respects.

open Prelude.Distributions
open Prelude.LinearAlgebra
open Prelude.Workings.HmmRepeats
open Prelude.Workings.HmmStarts
open Prelude.Workings.Trellis

-- For each state, the weighted mean of x, a vector or a T×S table, over the entries that are not NaN. O(T·S).
-- >>> stateMeans([1, 3, 0 / 0], [[1, 0], [1, 1], [1, 1]])
-- [2, 3]
def stateMeans(x, weights: [T, S]) ≔
  let table ≔ if rank(x) = 1 then [x[t] for t, s in range(S)] else x, seen ≔ ¬isMissing(table)
  in [sum(weights[t, s] · table[t, s] for t if seen[t, s]) / sum(weights[t, s] for t if seen[t, s]) for s]

-- Random T×S weights for a vector or T×D matrix, which `update` can turn into a `guess`. Mostly they give each state
-- the steps near one value, and now and then a stretch of time. They do not depend on the units of x. O(T·S·D).
-- >>> size(randomWeights([1, 2, 9], 2, 0))
-- 6
def randomWeights(x, states: [], seed: []) ≔
  if uniform(seed, −3) < 0.25 then randomStretches(rows(x), states, seed) else randomClusters(x, states, seed)

-- ── Poisson: the parameters are the S rates, and the table is poissonLogEm ──

-- The rates that the weights make likeliest. A state with no weight keeps its rate. O(T·S).
-- >>> poissonUpdate([1, 3], [[1, 0], [1, 1]], [9, 9])
-- [2, 3]
def poissonUpdate(counts: [T], weights: [T, S], rates) ≔
  let means ≔ stateMeans(counts, weights) in select(isMissing(means), rates, means)

-- Random rates, within the range of the counts. O(T·S).
-- >>> poissonGuess([4, 4], 2, 0)
-- [4, 4]
def poissonGuess(counts: [T], states: [], seed: []) ≔ stateMeans(counts, randomWeights(counts, states, seed))

-- ── Categorical: the parameters are the S×K emission table, and the table is categoricalLogEm ──

-- The emission table that the weights make likeliest. A state with no weight keeps its row. O((T + K)·S).
-- >>> categoricalUpdate([0, 1], [[3], [1]], [[0.5, 0.5]])
-- [[0.75, 0.25]]
def categoricalUpdate(obs: [T], weights: [T, S], emission: [S, K]) ≔
  proportionsOr([sum(weights[t, s] for t if obs[t] = k) for s, k in range(K)], emission)

-- A random emission table: the frequencies of the symbols, in a stretch of time or shaken. O((T + K)·S).
-- >>> categoricalGuess([1, 1], 2, 1, 0)
-- [[0, 1]]
def categoricalGuess(obs: [T], symbols: [], states: [], seed: []) ≔
  let frequencies ≔ binned(obs, ones(obs), symbols),
      counts ≔ if uniform(seed, −3) < 0.5 then transpose(binned(obs, randomStretches(T, states, seed), symbols))
               else [ln(uniform(seed, s · symbols + k))² · frequencies[k] for s in range(states), k]
  in proportionsOr(counts, counts)

-- ── Normal: the parameters are {means, variances} ──

-- Whether the states of a normal family, or of a fit, share one covariance. Free.
-- >>> isTied({ means ≔ [0, 1], variances ≔ [1, 1], tied ≔ 1 })
-- 1
def isTied(law) ≔ if given(law.tied) then law.tied else 0

-- Whether the covariances of a normal family, or of a fit, are held to be diagonal. Free.
-- >>> isDiagonal({ means ≔ [[0]], covariances ≔ [[[1]]] })
-- 0
def isDiagonal(law) ≔ if given(law.diagonal) then law.diagonal else 0

-- The weighted mean and variance of each column. Working from a nearby origin makes the variance of equal values 0,
-- however far from 0 they lie.
def _moments(table, weights, origin) ≔
  let means ≔ origin + stateMeans([table[t, s] − origin[s] for t, s], weights)
  in { means, variances ≔ stateMeans([(table[t, s] − means[s])² for t, s], weights) }

-- {means, variances} of the columns of a T×D matrix, over the entries that are not NaN. O(T·D).
-- >>> columnMoments([[1], [3], [0 / 0]]).variances
-- [1]
def columnMoments(x: [T, D]) ≔ _moments(x, ones(x), stateMeans(x, ones(x)))

-- Tied states all take the mean of their variances or covariances, weighted by the steps that each has seen.
def _pooledIfTied(law, spreads, x, weights) ≔
  if ¬isTied(law) then spreads
  else let sizes ≔ observedSteps(x) @ weights, pooled ≔ einsum("s,s...->...", sizes / sum(sizes), spreads)
       in [pooled for s in positions(spreads)]

-- normalLogEm, for the parameters {means, variances}. O(T·S).
-- >>> normalTable([0], { means ≔ [0], variances ≔ [1] })
-- [[-0.918939]]
def normalTable(x: [T], emission) ≔ normalLogEm(x, emission.means, emission.variances)

-- The {means, variances} that the weights make likeliest. O(T·S).
-- >>> normalUpdate([1, 5], [[1], [1]], { means ≔ [0], variances ≔ [1] }).variances
-- [4]
def normalUpdate(x: [T], weights: [T, S], emission) ≔
  let { means, variances } ≔ _moments([x[t] for t, s in range(S)], weights, emission.means)
  in { emission with means, variances ≔ _pooledIfTied(emission, variances, x, weights) }

-- Random {means, variances} on the scale of x. O(T·S).
-- >>> normalGuess([4, 4], 1, 0).means
-- [4]
def normalGuess(x: [T], states: [], seed: [], tied?: []) ≔
  let weights ≔ randomWeights(x, states, seed), means ≔ stateMeans(x, weights)
  in normalUpdate(x, weights, { means, variances ≔ ones(means), tied })

-- ── Multivariate normal: the parameters are {means, covariances} ──

-- multiNormalLogEm, for the parameters {means, covariances}. O(T·S·D²), or O(T·S·D) if they are `diagonal`.
-- >>> multiNormalTable([[0]], { means ≔ [[0]], covariances ≔ [[[1]]] })
-- [[-0.918939]]
def multiNormalTable(x: [T, D], emission) ≔
  let { means, covariances } ≔ emission in
  if ¬isDiagonal(emission) then multiNormalLogEm(x, means, covariances)
  else let scales ≔ [covariances[s, d, d]^−0.5 for s, d], constants ≔ ln(2 · π) − 2 · ln(scales) in
    [−sum(((x[t, d] − means[s, d]) · scales[s, d])² + constants[s, d] for d if ¬isMissing(x[t, d])) / 2 for t, s]

-- The mean and covariance of a row's missing gaps, given those that were seen. It works in correlations, so that
-- columns in very different units do not upset the solving.
def _conditional(gaps, seen, covariance) ≔
  let spreads ≔ [sqrt(covariance[i, i]) for i], scales ≔ outer(spreads, spreads), correlation ≔ covariance / scales,
      slopes ≔ solve(seenCovariance(correlation, seen), [seen[i] · correlation[i, j] for i, j])
  in { gaps ≔ select(seen, gaps, spreads · ((gaps / spreads) @ slopes)),
       covariance ≔ scales · (correlation − transpose(slopes) @ correlation) · outer(¬seen, ¬seen) }

-- One state's next mean and covariance. A row with entries missing is completed by their conditional mean, and their
-- conditional covariance is added to the scatter.
def _fullMoments(x: [T, D], weights: [T], mean, covariance) ≔
  let seen ≔ ¬isMissing(x), widths ≔ [sum(seen[t, d] for d) for t], partRows ≔ which(0 < widths < D),
      shares ≔ weights · (widths > 0) / sum(weights · (widths > 0)),
      completed(k, gaps, doubt) ≔
        if k ≥ count(partRows) then { gaps, doubt }
        else let t ≔ partRows[k], row ≔ _conditional(gaps[t], seen[t], covariance)
             in completed(k + 1, put(gaps, t, row.gaps), doubt + shares[t] · row.covariance),
      { gaps, doubt } ≔ completed(0, [if seen[t, d] then x[t, d] − mean[d] else 0 for t, d], zeros(D, D)),
      shift ≔ shares @ gaps, centred ≔ [gaps[t, d] − shift[d] for t, d],
      scatter ≔ transpose([shares[t] · centred[t, d] for t, d]) @ centred + doubt
  in { means ≔ mean + shift, covariances ≔ symmetricPart(scatter) }

-- The same for independent columns.
def _diagonalMoments(x: [T, D], weights: [T], mean, covariance) ≔
  let shares ≔ weights · observedSteps(x) / sum(weights · observedSteps(x)), seen ≔ ¬isMissing(x),
      shift ≔ [sum(shares[t] · (x[t, d] − mean[d]) for t if seen[t, d]) for d], means ≔ mean + shift,
      square(t, d) ≔ if seen[t, d] then (x[t, d] − means[d])² else shift[d]² + covariance[d, d]
  in { means, covariances ≔ diagonal([sum(shares[t] · square(t, d) for t) for d in range(D)]) }

-- The next {means, covariances} of EM. A row with some entries missing counts through the others. O(T·S·D²), or
-- O(T·S·D) if they are `diagonal`.
-- >>> multiNormalUpdate([[1], [5]], [[1], [1]], { means ≔ [[0]], covariances ≔ [[[1]]] }).covariances
-- [[[4]]]
def multiNormalUpdate(x: [T, D], weights: [T, S], emission) ≔
  let eachState(moments) ≔ [moments(x, weights[:, s], emission.means[s], emission.covariances[s]) for s],
      { means, covariances } ≔ if isDiagonal(emission) then eachState(_diagonalMoments) else eachState(_fullMoments)
  in { emission with means, covariances ≔ _pooledIfTied(emission, covariances, x, weights) }

-- Random {means, covariances} on the scale of x. The covariances are diagonal. O(T·S·D).
-- >>> multiNormalGuess([[4, 7], [4, 7]], 1, 0).means
-- [[4, 7]]
def multiNormalGuess(x: [T, D], states: [], seed: [], diagonal?: [], tied?: []) ≔
  let weights ≔ randomWeights(x, states, seed), centre ≔ columnMoments(x).means, seen ≔ ¬isMissing(x),
      gaps ≔ [if seen[t, d] then x[t, d] − centre[d] else 0 for t, d],
      meanOf(table) ≔ (transpose(weights) @ table) / (transpose(weights) @ seen),
      shifts ≔ meanOf(gaps), variances ≔ meanOf(gaps²) − shifts²,
      law ≔ { means ≔ [centre[d] + shifts[s, d] for s, d],
              covariances ≔ [if i = j then variances[s, i] else 0 for s, i, j in range(D)], diagonal, tied }
  in { law with covariances ≔ _pooledIfTied(law, law.covariances, x, weights) }

-- ── Collapse: the likelihood grows without bound as a normal state closes in on one value ──

-- Below this share of the data's variance, a state has done so.
def _collapsed ≔ 1e-14

-- 0 if a state's variance has collapsed beside that of x. O(T).
-- >>> normalIsSound([1, 5], { means ≔ [1, 5], variances ≔ [1, 1e-20] })
-- 0
def normalIsSound(x: [T], emission) ≔
  let column(v) ≔ reshape(v, count(v), 1), overall ≔ columnMoments(column(x)).variances in
  all(emission.variances > _collapsed · overall[0])
    ∧ (isTied(emission) ∨ ¬hasSpike(column(x), column(emission.means), column(emission.variances), overall))

-- A state lies in a plane if its other columns leave less than this share of one's variance.
def _flattened ≔ 1e-12

-- 0 if a state has collapsed onto a point, a line or a plane. O(T·D + S·D³).
-- >>> multiNormalIsSound([[0, 0], [1, 2]], { means ≔ [[0, 0]], covariances ≔ [[[1, 2], [2, 4]]] })
-- 0
def multiNormalIsSound(x: [T, D], emission) ≔
  let { means, covariances } ≔ emission, overall ≔ columnMoments(x).variances,
      variances ≔ [covariances[s, d, d] for s, d], roots ≔ [cholesky(covariance) for covariance in covariances] in
  all(roots[s, d, d]² > max(_collapsed · overall[d], _flattened · variances[s, d]) for s, d)
    ∧ (isTied(emission) ∨ ¬hasSpike(x, means, variances, overall))
