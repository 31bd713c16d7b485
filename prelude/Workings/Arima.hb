-- The workings of `fitArima`. With B the lag and s the period, the model is
--
--   φ(B)·Φ(Bˢ)·(1 − B)ᵈ·(1 − Bˢ)ᴰ·(yₜ − xₜ·β) = θ(B)·Θ(Bˢ)·εₜ
--
-- where φ(B) = 1 − φ₁B − … and θ(B) = 1 + θ₁B + …, as in R. An `arima` is the record {counts, period, δ}: the numbers
-- {p, q, P, Q} of coefficients, s, and the differences as a polynomial.

open Prelude.Workings.SeriesRegression
open Prelude.Workings.Stencils

-- The coefficients, from one vector that holds them in turn: {ar, ma, seasonalAr, seasonalMa}. Free.
-- >>> arimaParts({ p ≔ 1, q ≔ 0, P ≔ 0, Q ≔ 2 }, [7, 8, 9]).seasonalMa
-- [8, 9]
def arimaParts(counts, coefficients) ≔
  let { p, q, P, Q } ≔ counts, part(start, size) ≔ coefficients[start + range(size)]
  in { ar ≔ part(0, p), ma ≔ part(p, q), seasonalAr ≔ part(p + q, P), seasonalMa ≔ part(p + q + P, Q) }

-- The covariance of a stationary series and its next k − 1 forecasts. The autocovariances γ solve
-- Σₗ φₗ·γ|ᵢ₋ₗ| = Σⱼ θᵢ₊ⱼ·ψⱼ, where ψ = θ / φ; a forecast lacks the shocks that are still to come.
def _stationaryCovariance(φ: [n], θ: [n]) ≔
  let ψ ≔ solve(lagMatrix(φ), θ), padded ≔ concatenate(φ, zeros(n)),
      folded ≔ lagMatrix(φ) + [(j > 0) · padded[i + j] for i in range(n), j in range(n)],
      γ ≔ solve(folded, θ @ lagMatrix(ψ)), coming ≔ lagMatrix(ψ)[:n − 1, 1:]
  in [γ[abs(i − j)] for i in range(n − 1), j in range(n − 1)] − coming @ transpose(coming)

-- The model in companion form, for shocks of variance 1. A shock moves the forecasts by the weights ψ.
def _model(arima, coefficients) ≔
  let { counts, period, δ } ≔ arima, n ≔ count(δ), k ≔ n − 1,
      { ar, ma, seasonalAr, seasonalMa } ≔ arimaParts(counts, coefficients),
      φ ≔ lagMatrix(lagPolynomial(−ar, 1, n)) @ lagPolynomial(−seasonalAr, period, n),
      θ ≔ lagMatrix(lagPolynomial(ma, 1, n)) @ lagPolynomial(seasonalMa, period, n),
      polynomial ≔ lagMatrix(δ) @ φ, ψ ≔ solve(lagMatrix(polynomial), θ)[:k],
      integrate ≔ solve(lagMatrix(δ[:k]), identity(k)),
      P ≔ integrate @ _stationaryCovariance(φ, θ) @ transpose(integrate)
  in { polynomial, Q ≔ outer(ψ, ψ), R ≔ 0, P ≔ (P + transpose(P)) / 2 }

-- ── Keeping the search stationary and invertible ──

-- Durbin and Levinson's recursion: the autoregression with these partial autocorrelations.
def _autoregression(partials: [p]) ≔
  let φ[j in range(p), i in range(p)] ≔
    if i > j then 0 else if i = j then partials[j] else φ[j − 1, i] − partials[j] · φ[j − 1, j − 1 − i]
  in if p = 0 then partials else φ[p − 1]

-- The search is over partial autocorrelations. An autoregression's are squeezed to stay short of ±1.
def _coefficients(counts, free) ≔
  let { ar, ma, seasonalAr, seasonalMa } ≔ arimaParts(counts, free),
      stationary(u) ≔ _autoregression(u / sqrt(1 + u²)), average(u) ≔ −_autoregression(−u)
  in concatenate(concatenate(stationary(ar), average(ma)), concatenate(stationary(seasonalAr), average(seasonalMa)))

def _isAverage(counts) ≔
  let { p, q, P, Q } ≔ counts, place ≔ range(p + q + P + Q) in p ≤ place < p + q ∨ place ≥ p + q + P

-- ── Finding the highest peak ──

-- Where autoregressive roots may nearly cancel a moving average's, the likelihood has a peak for each such pair. So the
-- search starts from 0, from real pairs near ±1, from complex pairs near the unit circle, and from a seasonal pair.
def _starts(counts) ≔
  let { p, q, P, Q } ≔ counts, place ≔ range(p + q + P + Q), pair(ar, ma) ≔ 2 · (place = ar) − 0.8 · (place = ma),
      real ≔ (min(p, q) ≥ 1) · pair(0, p), complex ≔ (min(p, q) ≥ 2) · pair(1, p + 1), turn ≔ any(complex) · 0.7 · real,
      others ≔ [real, −real, turn − complex, −turn − complex, (min(P, Q) ≥ 1) · pair(p + q, p + q + P)]
  in concatenate([zeroed(place)], [start for start in others if any(start)])

-- A peak with one parameter of a moving average on each edge in turn. With two terms of each kind, peaks lie close
-- together along the unit circle, so there are also n points at random near it.
def _neighbours(counts, free: [n]) ≔
  let { p, q, Q } ≔ counts, isAverage ≔ _isAverage(counts), many ≔ n · (min(p, q) ≥ 2),
      onEdges ≔ [put(free, i, edge) for i in which(isAverage), edge in [−1, 1]],
      shaken ≔ [select(isAverage, free + (u − 0.5) / 5, free · 4^(2 · u − 0.5))
                for u in reshape(uniform(1, range(many · n)), many, n)]
  in concatenate(reshape(onEdges, 2 · (q + Q), n), shaken)

-- A moving average of several terms has a peak for each way that its roots can sit between the series' frequencies. So
-- the search also tries points all over the region, most of them near its edges, and climbs from the best. Any moving
-- average may have a higher peak with a root on the unit circle. Its parameters are reflected at ±1, as its likelihood
-- is, so that the search can end there.
def _search(counts) ≔
  let { p, q, P, Q } ≔ counts, isAverage ≔ _isAverage(counts), n ≔ count(isAverage),
      picks ≔ select(q + Q > 0 ∧ max(p + q, P + Q) > 1, n + 1, 0),
      partials ≔ reshape(0.97 · cos(π · uniform(0, range(30 · picks · n))), 30 · picks, n) in
  { starts ≔ _starts(counts), picks, candidates ≔ [select(isAverage, u, u / sqrt(1 − u²)) for u in partials],
    neighbours ≔ free ↦ _neighbours(counts, free),
    fold ≔ free ↦ select(isAverage ∧ abs(free) > 1, 1 / free, free) }

-- ── Maximum likelihood ──

-- An autoregression whose partial autocorrelation comes this close to ±1 has met only rounding, and no peak.
def _nearestEdge ≔ 1e-9

-- Fits the model to y, with the regressors x, and with a constant if δ's `degree` is 0: {coefficients, stdErr,
-- regressors, variance, logLikelihood, residuals, converged, system}. `system` is what forecasts go on from. β's
-- covariance is that of least squares, plus what comes of its moving with the other coefficients.
-- >>> arimaEstimates({ counts ≔ { p ≔ 0, q ≔ 0, P ≔ 0, Q ≔ 0 }, period ≔ 1, δ ≔ [1, 0] }, 0, [1, 5], zeros(2, 0)).variance
-- 4
def arimaEstimates(arima, degree, y: [T], x: [T, p]) ≔
  let { counts, δ } ≔ arima, a ≔ counts.p + counts.q + counts.P + counts.Q, b ≔ p + (degree = 0), k ≔ count(δ) − 1,
      steps ≔ diffuseSteps(δ, degree, ¬isMissing(y)), n ≔ sum(steps.isCounted),
      regression ≔ seriesRegression(y, x, degree = 0, steps, _model(arima, zeros(a))), unit ≔ regression.unit,
      trial(free) ≔
        let coefficients ≔ _coefficients(counts, free), model ≔ _model(arima, coefficients),
            filtered ≔ whitened(model, steps, regression.columns),
            { β, squares, products } ≔ leastSquaresFit(filtered.errors) in
        { value ≔ concentratedLikelihood(n, squares, filtered.logVariances), outputs ≔ concatenate(coefficients, β),
          coefficients, model, filtered, β, squares, products },
      { at, converged, covariance } ≔ highestPeak(trial, _search(counts), a + b),
      converged ≔ converged ∧ all(1 / at² > 2 · _nearestEdge), covariance ≔ select(converged, covariance, 0 / 0),
      { value, coefficients, model, filtered, β, squares, products } ≔ trial(at),
      ofβ ≔ squares / n · solve(products, identity(b)) + covariance[a:, a:],
      toResidual ≔ unit · concatenate(−β, [1]), variance ≔ unit² · squares / n in
  { coefficients, stdErr ≔ sqrt(einsum("ii->i", covariance))[:a], regressors ≔ inUserUnits(regression, β, ofβ),
    variance, logLikelihood ≔ value − n · ln(unit),
    residuals ≔ select(steps.isCounted, filtered.errors @ toResidual, 0 / 0), converged,
    system ≔ { F ≔ advanced(model.polynomial, identity(k)), H ≔ range(k) = 0, Q ≔ variance · model.Q, R ≔ 0,
               x ≔ filtered.x @ toResidual, P ≔ variance · filtered.P } }
