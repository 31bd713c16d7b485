-- The workings of Prelude.TimeSeries: a Kalman filter for one series. It stands beside Prelude.Kalman's for its cost,
-- which is O(k²) a step in place of O(k³), for the series and all its regressors together.
--
-- The state holds the signal and its next k − 1 forecasts. So F moves each entry up one place, and finds the last from
-- the recurrence that the forecasts obey; H reads the first. A model is the record {polynomial, Q, R, P}: the
-- recurrence as k + 1 coefficients of a polynomial in the lag B, the two noises, and the state's first covariance.
-- Each may have a further last axis, which holds several models side by side.

open Prelude.LinearAlgebra

-- ── Polynomials in the lag, as their first n coefficients ──

-- The n×n matrix that multiplies by a polynomial. O(n²).
-- >>> lagMatrix([1, 2, 3])
-- [[1, 0, 0], [2, 1, 0], [3, 2, 1]]
def lagMatrix(c: [n]) ≔ [select(j ≤ i, c[abs(i − j)], 0) for i in range(n), j in range(n)]

-- 1 + c₁·B^step + c₂·B^(2·step) + …, as n coefficients. O(n).
-- >>> lagPolynomial([7, 8], 2, 6)
-- [1, 0, 7, 0, 8, 0]
def lagPolynomial(c: [p], step: [], n: []) ≔ put(zeros(n), step · range(p + 1), concatenate([1], c))

-- (1 − B)ᵈ·(1 − B^period)ᴰ, as n coefficients. O((d + D)·n²).
-- >>> differencing(1, 1, 2, 4)
-- [1, -1, -1, 1]
def differencing(d: [], D: [], period: [], n: []) ≔
  let δ[i in range(d + D + 1)] ≔
    if i = 0 then range(n) = 0 else lagMatrix(lagPolynomial([−1], if i ≤ d then 1 else period, n)) @ δ[i − 1]
  in δ[d + D]

-- F·states, for the companion matrix F of a polynomial: each column moves on one step. O(k) for each.
-- >>> advanced([1, −2, 1], [[3], [5]])
-- [[5], [7]]
def advanced(polynomial, states) ≔
  concatenate(states[1:], [−einsum("i...,ij...->j...", reversed(polynomial[1:]), states)])

-- ── The filter ──

-- A starting path that is below this share of the others at a step does not show there.
def _negligible ≔ 1e-9

-- Where the series may start on any solution of δ(B)·y = 0, its first `degree` independent values only say which. For
-- the steps that are `seen`, this gives {isDiffuse, isCounted, gains}: which those values are, which the others are,
-- and the gain that takes each of the former in. None of it depends on the model's parameters. O(k²) a diffuse step.
-- >>> diffuseSteps([1, −1], 1, [0, 1, 1]).isDiffuse
-- [0, 1, 0]
def diffuseSteps(δ: [n], degree: [], seen: [T]) ≔
  let eliminate(t, left, solutions, gains) ≔
    if left = 0 then gains
    else
      require t < T else "the gaps in y hide a whole season, so its pattern cannot be fitted" in
      let now ≔ solutions[0], pivot ≔ argmax(abs(now)),
          isNew ≔ seen[t] ∧ abs(now[pivot]) > _negligible · maximum(abs(solutions)),
          gain ≔ select(isNew, solutions[:, pivot] / now[pivot], 0) in
      eliminate(t + 1, left − isNew, advanced(δ, solutions − outer(gain, now)), put(gains, t, gain)),
      gains ≔ eliminate(argmax(seen), degree, solve(lagMatrix(δ[:n − 1]), identity(n − 1)[:, :degree]), zeros(T, n − 1))
  in { isDiffuse ≔ gains[:, 0], isCounted ≔ seen − gains[:, 0], gains }

-- Filters each column of `columns`, T×c, with the same gains, by `steps` from `diffuseSteps`. It gives {errors,
-- logVariances, x, P}: the one-step errors over their standard deviations, with 0 at steps that are not counted; the
-- sum of the logarithms of their variances; and the state that it predicts after the last step. O(k·(k + c)) a step.
-- >>> whitened({ polynomial ≔ [1, 0], Q ≔ [[4]], R ≔ 0, P ≔ [[4]] }, diffuseSteps([1, 0], 0, [1]), [[6]]).errors
-- [[3]]
def whitened(model, steps, columns: [T, c]) ≔
  let { polynomial, Q, R } ≔ model, forEach(v) ≔ einsum("i,...->i...", v, 1 + zeroed(R)),
      times(u, a) ≔ einsum("i...,...->i...", u, a), outer(u, v) ≔ einsum("i...,j...->ij...", u, v),
      filter(t, x, P, errors, variances) ≔
        if t ≥ T then { errors, variances, x, P }
        else
          let v ≔ forEach(columns[t]) − x[0], S ≔ P[0, 0] + R, variance ≔ select(steps.isCounted[t], S, 1),
              precision ≔ steps.isCounted[t] / variance, K ≔ forEach(steps.gains[t]) + times(P[0], precision),
              -- Joseph's form holds for a diffuse gain too, and this way of writing it stays symmetric.
              half ≔ P[0] − times(K, S / 2), corrected ≔ P − (outer(K, half) + outer(half, K)) in
          filter(t + 1, advanced(polynomial, x + outer(K, v)),
                 advanced(polynomial, einsum("ij...->ji...", advanced(polynomial, corrected))) + Q,
                 put(errors, t, times(v, sqrt(precision))), put(variances, t, variance)),
      none(n) ≔ outer(forEach(zeros(n)), forEach(zeros(c))),
      { errors, variances, x, P } ≔ filter(argmax(steps.isDiffuse + steps.isCounted), none(rows(Q)), model.P, none(T), forEach(ones(T)))
  in { errors, logVariances ≔ einsum("t...->...", ln(variances)), x, P }
