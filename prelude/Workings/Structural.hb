-- The workings of `fitStructural`: Harvey's basic structural model, with a season of period s.
--
--   yₜ      = levelₜ + seasonₜ + xₜ·β + noise
--   levelₜ  = levelₜ₋₁ + slopeₜ₋₁ + a step          slopeₜ = slopeₜ₋₁ + a step
--   seasonₜ = −seasonₜ₋₁ − … − seasonₜ₋ₛ₊₁ + a step
--
-- The `variances` are a vector of four: those of the noise, and of the steps of the level, slope and season. `slope` is
-- 1 or 0, and a model without a season has s = 1.

open Prelude.Kalman
open Prelude.Workings.SeriesRegression
open Prelude.Workings.Stencils

-- The model as Prelude.Kalman takes it, {F, H, Q, R, x, P}, with H as a vector and a diffuse start. The states are
-- the level, the slope if there is one, and the latest s − 1 seasons. O(k²).
-- >>> structuralSystem(0, 3, [1, 1, 0, 1]).F
-- [[1, 0, 0], [0, -1, -1], [0, 1, 0]]
def structuralSystem(slope, s, variances: [4]) ≔
  let state ≔ range(slope + s), season ≔ 1 + slope, [noise, level, turn, change] ≔ variances,
      entry(i, j) ≔ if i < season then i ≤ j < season else if i = season then 0 − (j ≥ season) else j = i − 1 in
  { F ≔ [entry(i, j) for i in state, j in state], H ≔ state = 0 ∨ state = season, R ≔ noise,
    Q ≔ diagonal(level · (state = 0) + turn · (0 < state < season) + change · (state = season)),
    x ≔ zeroed(state), P ≔ diagonal(state + ∞) }

-- Q in companion form, for one vector of variances or each column of them. A step of the level moves every forecast by
-- 1; one of the slope, by 0, 1, 2, …; and one of the season, by 1, −1, 0, ….
def _shocks(k, s, variances) ≔
  let ahead ≔ range(k), ψ ≔ [ones(ahead), ahead, (mod(ahead, s) = 0) − (mod(ahead, s) = 1)]
  in einsum("c...,cij->ij...", variances[1:], [outer(path, path) for path in ψ])

-- A deviation is 0 if it is small, and the log-likelihood at 0 is lower by less than this for each step.
def _rounding ≔ 1e-11

-- A deviation is small if it is below this share of them all.
def _small ≔ 1e-3

-- The variances of greatest diffuse likelihood, as {variances, converged}, for y and its T×p regressors. The search is
-- over standard deviations, so that 0 is an ordinary peak. It starts from equal ones, from mostly noise, and
-- from mostly the level's steps. O(T·k²) a trial.
-- >>> structuralVariances(0, 1, [0, 1, 2, 3], zeros(4, 0)).variances
-- [0, 1, 0, 0]
def structuralVariances(slope, s, y: [T], x: [T, p]) ≔ forAllSizes(
  let used ≔ [1, 1, slope, s > 1], k ≔ slope + s,
      first ≔ { polynomial ≔ differencing(slope, 1, s, k + 1), Q ≔ _shocks(k, s, used), R ≔ 1, P ≔ zeros(k, k) },
      steps ≔ diffuseSteps(first.polynomial, k, ¬isMissing(y)),
      regression ≔ seriesRegression(y, x, steps, first), { columns, unit } ≔ regression in
  require checkRegression(regression, x) in
  let m ≔ 2 + slope + (s > 1), placed ≔ reshape(identity(4)[which(used)], m, 4), n ≔ sum(steps.isCounted) − p,
      trial(deviations) ≔
        let variances ≔ transpose(placed) @ deviations²,
            model ≔ { polynomial ≔ outer(first.polynomial, ones(lanes)), Q ≔ _shocks(k, s, variances), R ≔ variances[0],
                      P ≔ zeros(k, k, lanes) },
            { errors, logVariances } ≔ whitened(model, steps, columns),
            { a, logDet } ≔ eliminated(einsum("til,tjl->ijl", errors, errors), p), squares ≔ a[p, p] in
        -- The likelihood depends only on the ratios; the last term settles their size.
        { value ≔ concentratedLikelihood(n, squares, logVariances + logDet) − ln(einsum("vl->l", variances))²,
          outputs ≔ transpose([unit² · squares / n]) },
      trials(points) ≔ inLanes(trial, points, 1),
      starts ≔ concatenate([zeros(m) + 1 / sqrt(m)], 0.1 + 0.9 · identity(m)[:2]),
      { at, converged } ≔ highestPeak(trials, starts, u ↦ abs(u), 1),
      -- Each deviation with itself at 0, and last of all with none. The output is the scale of the variances.
      { value, outputs } ≔ trials([at · (range(m) ≠ i) for i in range(m + 1)]), isZero ≔ value[:m] ≥ value[m] − _rounding · T
  in { variances ≔ outputs[m, 0] · select(isZero ∧ at < _small, 0, at²) @ placed, converged })
