-- The workings that Prelude.TimeSeries' fits share: a series and its regressors, in units that suit the search.
--
-- Filtering is linear, so the one-step errors of y − x·β are those of y less β times those of x. Least squares on them
-- gives the best β for any other parameters, and the search leaves it out.

open Prelude.Factors
open Prelude.Workings.Companion

-- A matrix with a column for each regressor: x itself, a vector as one column, or none if x is left out. Free.
-- >>> regressorMatrix(2, [7, 8])
-- [[7], [8]]
def regressorMatrix(steps, x?) ≔
  if ¬given(x) then zeros(steps, 0) else if rank(x) = 1 then reshape(x, count(x), 1) else x

-- y has values, each finite or NaN, and x is finite wherever y is. One pass.
-- >>> checkSeries([1, 0 / 0], [[1], [0 / 0]])
-- 1
def checkSeries(y: [T], x: [T, p]) ≔
  require T > 0 else "y is empty" in
  require abs(y) ≠ ∞ else "a series cannot be infinite; write NaN for a gap" in
  require abs(x) < ∞ ∨ [isMissing(y[t]) for t, j in range(columns(x))]
    else "x must be finite wherever y is known; make y NaN there to leave the step out" in 1

-- A column is explained by the others if they leave less than this share of its sum of squares.
def _explained ≔ 1e-22

-- Prepares a regression of y on a constant if `hasMean`, on 1, 2, … if `hasDrift`, and on x, with the diffuse `steps`
-- and under a first `model`. It gives {columns, basis, origin, unit, hasMean, hasDrift, isIdle}. The columns are
-- ([1 t x y] − origin)·basis, whose one-step errors under that model are uncorrelated and of size 1; `unit` is that
-- size for y. `isIdle` marks each column of x that those before it explain. O(T·(k + c)²).
-- >>> seriesRegression([1, 3, 5], zeros(3, 0), diffuseSteps([1, −1], 1, [1, 1, 1]), { polynomial ≔ [1, −1], Q ≔ [[1]], R ≔ 0, P ≔ [[0]] }).unit
-- 2
def seriesRegression(y: [T], x: [T, p], steps, model, hasMean ≔ 0, hasDrift ≔ 0) ≔
  let own ≔ hasMean + hasDrift, c ≔ own + p + 1,
      raw ≔ transpose(concatenate(ones(hasMean, T), [1 + range(T)][:hasDrift], transpose(x), [y])),
      -- The origin is free to move if a constant or a difference takes it up.
      origin ≔ select(range(c) ≥ hasMean ∧ (hasMean ∨ any(steps.isDiffuse)), raw[argmax(¬isMissing(y))], 0),
      centred ≔ [select(isMissing(y[t]), 0, raw[t, j] − origin[j]) for t, j],
      { errors } ≔ whitened(model, steps, centred),
      { loadings, weights } ≔ triangularFactor(errors, ones(y), graded ≔ 0),
      isNew ≔ weights > _explained · [sum((centred[t, j] + origin[j] / 1e3)² for t) for j],
      isIdle ≔ ¬isNew[own + range(p)] in
  require isNew[c − 1] ∨ any(isIdle)
    else "y has no variance left to fit: it is constant, or its trend, season and regressors explain it exactly" in
  let sizes ≔ sqrt(weights / sum(steps.isCounted)), basis ≔ solve(loadings, diagonal(1 / sizes))
  in { columns ≔ centred @ basis, basis, origin, unit ≔ sizes[c − 1], hasMean, hasDrift, isIdle }

-- Every column of x tells a regression something. O(p).
-- >>> checkRegression({ isIdle ≔ [0] }, [[7]])
-- 1
def checkRegression(regression, x) ≔
  let idle ≔ entryNames(regression.isIdle, { x ≔ x[0] }) in
  require ¬any(regression.isIdle)
    else "{idle} tells nothing new: the level, trend, season and other columns explain it" in 1

-- Least squares of the last column of `errors` on the others: {β, squares, products}, with the residual sum of squares
-- and the others' cross products. O(T·c²).
-- >>> leastSquaresFit([[1, 1], [1, 3]]).squares
-- 2
def leastSquaresFit(errors: [T, c]) ≔
  let b ≔ c − 1, gram ≔ transpose(errors) @ errors, products ≔ gram[:b, :b], β ≔ solve(products, gram[b, :b])
  in { β, squares ≔ gram[b, b] − β @ gram[b, :b], products }

-- Gauss and Jordan's elimination in each lane, which leaves the coefficients of the last column on the others in that
-- column, and its sum of squares in the corner. `logDet` is that of the first m rows. O(c³).
-- >>> eliminated([[[2], [4]], [[4], [10]]], 0).a[1, 1]
-- [2]
def eliminated(gram: [c, c, L], m) ≔
  let eliminate(k, a, logDet) ≔
    if k ≥ c − 1 then { a, logDet }
    else
      let row ≔ [a[k, j, l] / a[k, k, l] for j, l]
      in eliminate(k + 1, put([a[i, j, l] − a[i, k, l] · row[j, l] for i, j, l], k, row),
                   if k < m then logDet + ln(a[k, k]) else logDet)
  in eliminate(0, gram, zeros(L))

-- The log-likelihood of n errors at their best common scale, from their whitened sum of squares. Free.
-- >>> concentratedLikelihood(2, 2 / (2 · π), 0)
-- -1
def concentratedLikelihood(n, squares, logVariances) ≔ −(n · (ln(2 · π · squares / n) + 1) + logVariances) / 2

-- From the coefficients of a regression's columns and their covariance, {at, stdErr} in the user's units. Each is
-- {offset, drift, coef}, where y = offset + drift·t + x·coef + the rest. O(c³).
-- >>> inUserUnits({ basis ≔ [[1, 0], [0, 0.5]], origin ≔ [0, 0], unit ≔ 2, hasMean ≔ 0, hasDrift ≔ 0 }, [3], [[4]]).at.coef
-- [6]
def inUserUnits(regression, β: [b], covariance: [b, b]) ≔
  let { basis, origin, unit, hasMean, hasDrift } ≔ regression, place ≔ range(b),
      -- Rows that pick out the offset, the drift, and each coefficient.
      picks ≔ concatenate([select(place < hasMean, 1, −origin[:b]), hasDrift · (place = hasMean)],
                          identity(b)[hasMean + hasDrift:]),
      found ≔ unit · (picks @ (basis[:b] @ concatenate(β, [−1]))), toUser ≔ unit · (picks @ basis[:b, :b]),
      errors ≔ sqrt(einsum("ij,ij->i", toUser @ covariance, toUser)) in
  { at ≔ { offset ≔ origin[b] + found[0], drift ≔ select(hasDrift, found[1], 0), coef ≔ found[2:] },
    stdErr ≔ { offset ≔ errors[0], drift ≔ errors[1], coef ≔ errors[2:] } }

-- A system {F, H, Q, R, x, P} of one sensor, with the regression's coefficients as further states that never change.
-- H stays as it is, to be followed by a step's regressors. O((k + p)²).
-- >>> withCoefficients({ F ≔ [[0.5]], H ≔ [1], Q ≔ [[2]], R ≔ 0, x ≔ [0], P ≔ [[1]] }, [7], 0).F
-- [[0.5, 0], [0, 1]]
def withCoefficients(system, coef: [p], variance: []) ≔
  let k ≔ count(system.x),
      extended(matrix, corner) ≔
        [if i < k ∧ j < k then matrix[i, j] else select(i = j, corner, 0) for i in range(k + p), j in range(k + p)] in
  { system with F ≔ extended(system.F, 1), Q ≔ extended(system.Q, 0), x ≔ concatenate(system.x, coef),
                P ≔ extended(system.P, variance) }
