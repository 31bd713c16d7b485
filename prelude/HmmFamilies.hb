-- The Poisson, categorical, normal and multivariate normal families, as fitHmm and refineHmm take them.
--
-- `weights` is T×S: the chance of each state at each step. A NaN observation is missing, and carries no weight.

open Prelude.Distributions
open Prelude.HmmStarts
open Prelude.Trellis

def _seen(x, weights) ≔ weights · lifted(weights, observedSteps(x))

-- For each state, the weighted mean of x, a vector or a T×S table, over the entries that are not NaN. O(T·S).
-- >>> stateMeans([1, 3, 0 / 0], [[1, 0], [1, 1], [1, 1]])
-- [2, 3]
def stateMeans(x, weights: [T, S]) ≔
  let table ≔ if rank(x) = 1 then lifted(weights, x) else x, missing ≔ isMissing(table)
  in einsum("ts->s", select(missing, 0, weights · table)) / einsum("ts->s", select(missing, 0, weights))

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
  proportionsOr(einsum("ks->sk", binned(obs, weights, K)), emission)

-- A random emission table: the frequencies of the symbols, in a stretch of time or shaken. O((T + K)·S).
-- >>> categoricalGuess([1, 1], 2, 1, 0)
-- [[0, 1]]
def categoricalGuess(obs: [T], symbols: [], states: [], seed: []) ≔
  let shakes ≔ ln(uniform(seed, reshape(range(states · symbols), states, symbols)))²,
      counts ≔ if uniform(seed, −3) < 0.5 then einsum("ks->sk", binned(obs, randomStretches(T, states, seed), symbols))
               else einsum("sk,k->sk", shakes, binned(obs, ones(obs), symbols))
  in proportionsOr(counts, counts)

-- ── Normal: the parameters are {means, variances} ──

-- The likelihood grows without bound as a state closes in on one repeated value. Below this share of the data's
-- variance, a state has done so.
def _collapsed ≔ 1e-14

-- A state below this share may be a true, quiet regime, or a spike that a stray neighbour keeps from collapsing.
def _narrow ≔ 1e-4

-- Whether every narrow state has, within three standard deviations, more than two steps and more than one value.
def _hasNoSpike(x, means, variances, overall) ≔
  if minimum(variances) > _narrow · overall then 1
  else let values ≔ einsum("t,s->ts", x, ones(means)), isNear ≔ _less(_less(values, means)², 9 · variances) ≤ 0,
           span ≔ einmax("ts->s", select(isNear, values, −∞)) + einmax("ts->s", select(isNear, −values, −∞))
       in minimum(variances > _narrow · overall ∨ span > 0 ∧ einsum("ts->s", isNear) > 2)

-- {means, variances} of the columns of a T×D matrix, over the entries that are not NaN. O(T·D).
-- >>> columnMoments([[1], [3], [0 / 0]]).variances
-- [1]
def columnMoments(x: [T, D]) ≔ _moments(x, ones(x), stateMeans(x, ones(x)))

-- Working from a nearby origin makes the variance of equal values 0, however far from 0 they lie.
def _moments(table, weights, origin) ≔
  let means ≔ origin + stateMeans(_less(table, origin), weights)
  in { means ≔ means, variances ≔ stateMeans(_less(table, means)², weights) }

def _less(table, row) ≔ table − einsum("t,d->td", rowOnes(table), row)

-- normalLogEm, for the parameters {means, variances}. O(T·S).
-- >>> normalTable([0], { means ≔ [0], variances ≔ [1] })
-- [[-0.918939]]
def normalTable(x: [T], emission) ≔ normalLogEm(x, emission.means, emission.variances)

-- The {means, variances} that the weights make likeliest. O(T·S).
-- >>> normalUpdate([1, 5], [[1], [1]], { means ≔ [0], variances ≔ [1] }).variances
-- [4]
def normalUpdate(x: [T], weights: [T, S], emission) ≔ _moments(lifted(weights, x), weights, emission.means)

-- Random {means, variances} on the scale of x. O(T·S).
-- >>> normalGuess([4, 4], 1, 0).means
-- [4]
def normalGuess(x: [T], states: [], seed: []) ≔
  let weights ≔ randomWeights(x, states, seed) in _moments(lifted(weights, x), weights, stateMeans(x, weights))

-- 0 if a state's variance has collapsed beside that of x. O(T).
-- >>> normalIsSound([1, 5], { means ≔ [1, 5], variances ≔ [1, 1e-20] })
-- 0
def normalIsSound(x: [T], emission) ≔
  let overall ≔ columnMoments(reshape(x, T, 1)).variances[0]
  in minimum(emission.variances) > _collapsed · overall ∧ _hasNoSpike(x, emission.means, emission.variances, overall)

-- ── Multivariate normal: the parameters are {means, covariances} ──

-- multiNormalLogEm, for the parameters {means, covariances}. O(T·S·D²).
-- >>> multiNormalTable([[0]], { means ≔ [[0]], covariances ≔ [[[1]]] })
-- [[-0.918939]]
def multiNormalTable(x: [T, D], emission) ≔ multiNormalLogEm(x, emission.means, emission.covariances)

-- Replaces the missing entries of `gaps` by what the rest of their row predicts, and sums the covariance that is left.
-- It works in correlations, so that columns in very different units do not upset the solving.
def _completed(x, weights, covariance, partRows, k, gaps, doubt) ≔
  if k ≥ count(partRows) then { gaps ≔ gaps, doubt ≔ doubt }
  else
    let t ≔ partRows[k], seen ≔ ¬isMissing(x[t]), absent ≔ 1 − seen,
        spreads ≔ sqrt(einsum("ii->i", covariance)), scales ≔ einsum("i,j->ij", spreads, spreads),
        correlation ≔ covariance / scales,
        slopes ≔ solve(seenCovariance(correlation, seen), correlation · lifted(correlation, seen)),
        left ≔ scales · (correlation − einsum("ki,kj->ij", slopes, correlation)) · einsum("i,j->ij", absent, absent),
        predicted ≔ spreads · einsum("k,kd->d", gaps[t] / spreads, slopes) in
    _completed(x, weights, covariance, partRows, k + 1, put(gaps, t, select(seen, gaps[t], predicted)),
               doubt + weights[t] · left)

def _eachState(x, weights, s, means, covariances) ≔
  if s ≥ rows(means) then { means ≔ means, covariances ≔ covariances }
  else
    let shares ≔ weights[:, s] / sum(weights[:, s]), absent ≔ einsum("td->t", isMissing(x)),
        whole ≔ _completed(x, shares, covariances[s], which(0 < absent < columns(x)), 0,
                           select(isMissing(x), 0, _less(x, means[s])), zeroed(covariances[s])),
        shift ≔ einsum("t,td->d", shares, whole.gaps), gaps ≔ _less(whole.gaps, shift),
        scatter ≔ einsum("ti,tj->ij", gaps · lifted(gaps, shares), gaps) + whole.doubt in
    _eachState(x, weights, s + 1, put(means, s, means[s] + shift),
               put(covariances, s, (scatter + einsum("ij->ji", scatter)) / 2))

-- The next {means, covariances} of EM. A row with some entries missing counts through the others. O(T·S·D²).
-- >>> multiNormalUpdate([[1], [5]], [[1], [1]], { means ≔ [[0]], covariances ≔ [[[1]]] }).covariances
-- [[[4]]]
def multiNormalUpdate(x: [T, D], weights: [T, S], emission) ≔
  _eachState(x, _seen(x, weights), 0, emission.means, emission.covariances)

-- Random {means, covariances} on the scale of x. The covariances are diagonal. O(T·S·D).
-- >>> multiNormalGuess([[4, 7], [4, 7]], 1, 0).means
-- [[4, 7]]
def multiNormalGuess(x: [T, D], states: [], seed: []) ≔
  let weights ≔ randomWeights(x, states, seed), centre ≔ columnMoments(x).means,
      gaps ≔ select(isMissing(x), 0, _less(x, centre)), totals ≔ einsum("ts,td->sd", weights, ¬isMissing(x)),
      shifts ≔ einsum("ts,td->sd", weights, gaps) / totals,
      variances ≔ einsum("ts,td->sd", weights, gaps²) / totals − shifts²
  in { means ≔ _less(shifts, −centre),
       covariances ≔ einsum("si,ij->sij", variances, einmaxplus("i,j->ij", range(D), −range(D)) = 0) }

def _soundFrom(covariances, least, s) ≔
  if s ≥ rows(covariances) then 1
  else let left ≔ einsum("ii->i", cholesky(covariances[s]))² in
    if minimum(left > max(least, 1e-12 · einsum("ii->i", covariances[s]))) then _soundFrom(covariances, least, s + 1)
    else 0

def _hasNoSpikeFrom(x, means, variances, overall, d) ≔
  if d ≥ columns(x) then 1
  else if _hasNoSpike(x[:, d], means[:, d], variances[:, d], overall[d])
  then _hasNoSpikeFrom(x, means, variances, overall, d + 1) else 0

-- 0 if a state has collapsed onto a point, a line or a plane. O(T·D + S·D³).
-- >>> multiNormalIsSound([[0, 0], [1, 2]], { means ≔ [[0, 0]], covariances ≔ [[[1, 2], [2, 4]]] })
-- 0
def multiNormalIsSound(x: [T, D], emission) ≔
  let overall ≔ columnMoments(x).variances in
  _soundFrom(emission.covariances, _collapsed · overall, 0)
    ∧ _hasNoSpikeFrom(x, emission.means, einsum("sii->si", emission.covariances), overall, 0)
