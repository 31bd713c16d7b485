-- Newton's method for the survival regressions, and the column to blame when a likelihood has no maximum.
--
-- It stands beside `maximize` for its cost. These likelihoods are concave and state their information, so a step takes
-- one sum over the risk sets, where a Hessian would take two for each coefficient.
open Prelude.LinearAlgebra
open Prelude.Times

-- Finite covariates as a matrix with a row for each of the times t. A vector is one covariate. One pass.
-- >>> covariateMatrix([5, 8], [1, 0])
-- [[1], [0]]
def covariateMatrix(t: [n], x) ≔
  require abs(x) < ∞ else "covariates must be finite; drop or impute the rows with gaps" in
  _rowByRow(t, if rank(x) = 1 then reshape(x, count(x), 1) else x)

def _rowByRow(t: [n], x: [n, p]) ≔ x

-- Each entry, or row, of v times its entry of c. One pass.
-- >>> scaledRows([1, 10], [[1, 2], [3, 4]])
-- [[1, 2], [30, 40]]
def scaledRows(c: [n], v) ≔ [c[i] · v[i] for i in range(n)]

-- Σⱼ wⱼ xⱼxⱼᵀ over the rows of x. O(n·p²).
-- >>> weightedSquares([1, 10], [[1, 0], [1, 2]])
-- [[11, 20], [20, 40]]
def weightedSquares(w: [n], x: [n, p]) ≔ [sum(w[j] · x[j, a] · x[j, b] for j) for a in range(p), b in range(p)]

-- The position of each of m subjects' strata among those that a fit has `known`. O(m log m).
-- >>> strataOf([5, 7], 3, [7, 5, 7])
-- [1, 0, 1]
def strataOf(known, m: [], strata?) ≔
  if ¬given(strata)
  then (require count(known) = 1 else "the fit has strata, so pass strata: a label for each row of x, or one for all"
        in zeros(m))
  else
    require if rank(strata) = 1 then count(strata) = m else rank(strata) = 0
      else "strata must be one label, or a vector with a label for each of the {m} rows of x" in
    let stratum ≔ strata + zeros(m), code ≔ max(codesIn(known, stratum), 0),
        isNew ≔ known[code] ≠ stratum, label ≔ maximum(stratum[i] for i if isNew[i]) in
    require ¬any(isNew) else "strata has a label that the fit has not seen: {label}" in code

-- ── Newton's method ──

def _diagonalOf(m) ≔ [m[a, a] for a]

-- A variance is inflated when the information in its column is the small difference of large sums. Past this factor,
-- rounding would reach the standard error's fifth digit.
def _mostInflation ≔ 1e11

-- The climb has converged when no step is more than this share of 1 + |β|, with room for rounding.
def _stepTolerance ≔ 1e-7

-- A step is rounded by this much, times the inflation.
def _rounding ≔ 1e-15

-- The penalised likelihood at β, and the Newton step from there.
def _newton(ℓ, β: [p], ridge) ≔
  let score ≔ ℓ.score − ridge · β, information ≔ ℓ.information + diagonal(ridge),
      covariance ≔ solve(information, identity(p)), step ≔ covariance @ score,
      inflation ≔ _diagonalOf(covariance) · (ℓ.squares + ridge)
  in { β, ℓ, height ≔ ℓ.value − sum(ridge · β²) / 2, score, step, gain ≔ score @ step,
       information, covariance, isSound ≔ all(0 < inflation < _mostInflation),
       hasConverged ≔ all(abs(step) ≤ (_stepTolerance + _rounding · inflation) · (1 + abs(β))) }

-- A fall of less than this share of the likelihood is only rounding.
def _realFall ≔ 1e-10

-- A step gains nothing if it gains less than this for each event.
def _noGain ≔ 1e-14

-- Tries β + step. A step that loses height is halved, and none may do much more than double a coefficient. When the
-- events are separated, the steps stay long while the gain dies away.
def _climb(newton, start, events, isPenalised) ≔
  let from(β, step, height, null, turn) ≔
    let here ≔ newton(β + step), null ≔ if turn = 0 then _asNull(here) else null,
        hasFallen ≔ ¬(here.height ≥ height − _realFall · (events + abs(height))),
        isAdrift ≔ ¬isPenalised ∧ here.gain < _noGain · events ∧ sum(abs(here.step)) > 0.1,
        stride ≔ maximum(abs(here.step) / max(abs(here.β), 8))
    in if turn ≥ 300 ∨ ¬hasFallen ∧ (here.hasConverged ∨ isAdrift ∨ ¬here.isSound)
       then { top ≔ here, lastStep ≔ step, null, iterations ≔ turn }
       else if hasFallen then from(β, step / 2, height, null, turn + 1)
       else from(here.β, here.step / max(stride, 1), here.height, null, turn + 1)
  in from(start, zeroed(start), −∞, { value ≔ 0, scoreStatistic ≔ 0 }, 0)

def _asNull(here) ≔ { value ≔ here.height, scoreStatistic ≔ here.gain }

def _asMaximum(top, β, value, null, iterations) ≔
  { β, value, information ≔ top.information, covariance ≔ top.covariance, iterations, ℓ ≔ top.ℓ, null }

-- The maximum of ℓ(β) − ½ Σ ridge·β² for p coefficients, from 0, in units that make each about 1. `likelihood(β)` gives
-- {value, score, information, squares}, where `squares` holds the sums that the information's diagonal is left from,
-- and any other fields; `events` is the scale of its value. The first coefficients are those of the columns of x, and
-- an error names the one that has no estimate. Gives {β, value, information, covariance, iterations}, the likelihood's
-- record `ℓ` at the last step, and `null`: the value and the score statistic at 0.
-- One likelihood and O(p³) an iteration.
-- >>> let ℓ(β) ≔ { value ≔ −(β[0] − 3)², score ≔ 6 − 2 · β, information ≔ [[2]], squares ≔ [2] }
-- ... in newtonMaximum(ℓ, [[1]], 1, 1).β
-- [3]
def newtonMaximum(likelihood, x, p: [], events: [], ridge?) ≔
  let penalty ≔ if given(ridge) then ridge else zeros(p), newton(β) ≔ _newton(likelihood(β), β, penalty),
      { top, lastStep, null, iterations } ≔ _climb(newton, zeros(p), events, any(penalty)) in
  require (if top.isSound ∧ top.hasConverged then 1 else ¬_blameColumns(x, top, lastStep, iterations, ridge))
    else "the likelihood has no maximum: the events are too few, fit the covariates exactly, or are hidden by late entry" in
  -- The maximum moves so that the score stays 0.
  let β ≔ withDerivative(top.β + top.step, b ↦ newton(b).covariance @ differential(newton(b).score))
  in withDerivative(_asMaximum(top, β, top.ℓ.value + top.ℓ.score @ top.step, null, iterations), found ↦
    differential(_asMaximum(newton(β), β, likelihood(β).value, _asNull(newton(zeros(p))), 0)))

-- ── When there is no maximum ──

-- A column has a part in a collinearity if its inflation is at least this share of the largest.
def _leastPart ≔ 1e-6

-- Stops the call, and names the columns of x that are to blame, if any are.
def _blameColumns(x: [n, p], top, lastStep, iterations, ridge?) ≔
  let squares ≔ top.ℓ.squares, isFlat ≔ _diagonalOf(top.information) ≤ squares / _mostInflation,
      ridged ≔ top.information + diagonal(squares / _mostInflation / 100),
      variances ≔ _diagonalOf(solve(ridged, identity(count(squares)))),
      inflation ≔ abs(variances · squares), isInflated ≔ ¬(inflation < _leastPart · maximum(inflation)),
      isRunning ≔ abs(lastStep) > maximum(abs(lastStep)) / 4,
      isBlamed ≔ (if iterations > 0 then isRunning else if any(isFlat) then isFlat else isInflated)[:p],
      these ≔ entryNames(isBlamed, { x ≔ x[0] }) in
  if ¬any(isBlamed) then 1
  else if iterations = 0 ∧ any(isFlat)
  then require 0 else "the effect of {these} is unknown: it is constant among the rows at risk together; drop it" in 0
  else if iterations = 0 then
    if given(ridge)
    then require 0 else "the columns {these} are collinear with each other; drop one, or give cox a ridge" in 0
    else require 0 else "the columns {these} are collinear with each other; drop one" in 0
  else if given(ridge)
  then require 0
    else "a column or level separates the events, or has a wild outlier: {these}; drop it, or give cox a ridge"
    in 0
  else require 0 else "a column or level separates the events, or has a wild outlier: {these}; drop it" in 0
