-- The workings of `fitArima`. With B the lag and s the period, the model is
--
--   φ(B)·Φ(Bˢ)·(1 − B)ᵈ·(1 − Bˢ)ᴰ·(yₜ − xₜ·β) = θ(B)·Θ(Bˢ)·εₜ
--
-- where φ(B) = 1 − φ₁B − … and θ(B) = 1 + θ₁B + …, as in R. `counts` is [p, q, P, Q], the numbers of coefficients, and
-- `differences` is {d, D, period}. Both are data, so one compiled fit serves all orders.
--
-- A search moves a vector `free` of partial autocorrelations, each group's in turn. An autoregression's are given as
-- angles, whose sines keep it stationary. A moving average's are reflected at ±1, as its likelihood is, so that a
-- search can end with a root on the unit circle.

open Prelude.Workings.ArmaLikelihood
open Prelude.Workings.SeriesRegression
open Prelude.Workings.Stencils

-- For each coefficient, its `group` from 0 to 3, its `place` in that group, and whether it `isAverage`. O(n).
-- >>> layout([1, 0, 0, 2]).group
-- [0, 3, 3]
def layout(counts: [4]) ≔
  let ends ≔ cumsum(counts), i ≔ range(sum(counts)), group ≔ indices((i ≥ ends[0]) + (i ≥ ends[1]) + (i ≥ ends[2]))
  in { group, place ≔ i − (ends − counts)[group], isAverage ≔ group = 1 ∨ group = 3 }

-- The same model, with its moving averages invertible. O(n).
-- >>> folded([0, 1], [2, 2])
-- [2, 0.5]
def folded(isAverage, free) ≔ select(isAverage ∧ abs(free) > 1, 1 / free, free)

-- The four factors φ, θ, Φ and Θ as polynomials, padded to one length, for each column of `free`. O(n²).
-- >>> arimaFactors([0, 1, 0, 0], [[0.5]])[1]
-- [[1], [0.5]]
def arimaFactors(counts, free: [n, L]) ≔
  let most ≔ maximum(counts), starts ≔ cumsum(counts) − counts,
      partial(g, i) ≔
        if i ≥ counts[g] then zeros(L) else let u ≔ free[starts[g] + i] in if g = 1 ∨ g = 3 then −u else sin(u)
  in [fromPartials(reshape([partial(g, i) for i in range(most)], most, L)) for g in range(4)]

def _coefficients(counts, factors) ≔
  let { group, place, isAverage } ≔ layout(counts)
  in [(2 · isAverage[i] − 1) · factors[group[i], place[i] + 1, l] for i, l]

-- The degree of the differences, d + s·D. Free.
-- >>> degreeOf({ d ≔ 1, D ≔ 1, period ≔ 12 })
-- 13
def degreeOf(differences) ≔ differences.d + differences.period · differences.D

-- The products φ(B)·Φ(Bˢ) and θ(B)·Θ(Bˢ), as n coefficients each.
def _multiplied(counts, factors, period, n) ≔
  [seasonalProduct(factors[g, :counts[g] + 1], factors[g + 2, :counts[g + 2] + 1], period, n) for g in range(2)]

-- ── The Kalman filter, for residuals, forecasts, and series with many gaps ──

-- The covariance of a stationary series and its next k − 1 forecasts. The autocovariances γ solve
-- Σₗ φₗ·γ|ᵢ₋ₗ| = Σⱼ θᵢ₊ⱼ·ψⱼ, where ψ = θ / φ; a forecast lacks the shocks that are still to come.
def _forecastCovariance(φ: [n], θ: [n]) ≔
  let ψ ≔ solve(lagMatrix(φ), θ), padded ≔ concatenate(φ, zeros(n)),
      mirrored ≔ lagMatrix(φ) + [(j > 0) · padded[i + j] for i in range(n), j in range(n)],
      γ ≔ solve(mirrored, θ @ lagMatrix(ψ)), coming ≔ lagMatrix(ψ)[:n − 1, 1:]
  in [γ[abs(i − j)] for i in range(n − 1), j in range(n − 1)] − coming @ transpose(coming)

-- The model in companion form, for shocks of variance 1. A shock moves the forecasts by the weights ψ.
def _model(δ: [n], φ: [n], θ: [n]) ≔
  let k ≔ n − 1, polynomial ≔ lagMatrix(δ) @ φ, ψ ≔ solve(lagMatrix(polynomial), θ)[:k],
      integrate ≔ solve(lagMatrix(δ[:k]), identity(k)), P ≔ integrate @ _forecastCovariance(φ, θ) @ transpose(integrate)
  in { polynomial, Q ≔ outer(ψ, ψ), R ≔ 0, P ≔ symmetricPart(P) }

-- What the filter needs for these orders: the differences δ, as long as its polynomials must be, and the `steps`.
def _filtering(differences, counts, seen) ≔
  let { d, D, period } ≔ differences, [p, q, P, Q] ≔ counts, degree ≔ degreeOf(differences),
      δ ≔ differencing(d, D, period, 1 + max(degree + p + period · P, q + period · Q + 1))
  in { δ, steps ≔ diffuseSteps(δ, degree, seen) }

-- ── The likelihood ──

-- Up to this many gaps, each is a regressor of its own, whose coefficient is integrated out.
def _mostGaps(differences) ≔ max(30, 8 · differences.period)

-- What the likelihood needs of y and its regressors: {regression, differences, seen, counted, gaps, differenced}. The
-- last has a column for each of the `gaps`, unless there are too many, and then those of the regression. O(T·(k + c)²).
-- >>> arimaProblem([1, 3, 2], zeros(3, 0), { d ≔ 1, D ≔ 0, period ≔ 1 }, 0, 0).counted
-- 2
def arimaProblem(y: [T], x: [T, p], differences, hasMean, hasDrift) ≔ forAllSizes(
  let seen ≔ ¬isMissing(y), { δ, steps } ≔ _filtering(differences, zeros(4), seen), k ≔ count(δ) − 1,
      ψ ≔ solve(lagMatrix(δ[:k]), range(k) = 0),
      noise ≔ { polynomial ≔ δ, Q ≔ outer(ψ, ψ), R ≔ 0, P ≔ outer(ψ, ψ) },
      regression ≔ seriesRegression(y, x, steps, noise, hasMean, hasDrift),
      first ≔ argmax(seen), stop ≔ T − argmax(reversed(seen)), holes ≔ first + which(¬seen[first:stop]),
      gaps ≔ count(holes), m ≔ select(gaps > _mostGaps(differences), 0, gaps), degree ≔ degreeOf(differences),
      pulses ≔ [t = hole for t in range(T), hole in holes[:m]],
      both ≔ transpose(concatenate(transpose(pulses), transpose(regression.columns))),
      w ≔ [sum(δ[lag] · both[t − lag, j] for lag in range(degree + 1)) for t in range(first + degree, stop), j],
      -- Filling the gaps with likely values keeps the digits of what is left.
      ofGaps ≔ w[:, :m], filling ≔ solve(transpose(ofGaps) @ ofGaps, transpose(ofGaps) @ w),
      differenced ≔ w − ofGaps @ [select(j ≥ m, filling[i, j], 0) for i, j]
  in { regression, differences, seen, counted ≔ sum(steps.isCounted), gaps, differenced })

def _inLanes(problem, counts, free) ≔
  let { differences, differenced, regression } ≔ problem, { period } ≔ differences, [p, q, P, Q] ≔ counts,
      factors ≔ arimaFactors(counts, free), c ≔ columns(regression.columns), m ≔ columns(differenced) − c,
      { gram, logVariances } ≔
        if problem.gaps ≤ _mostGaps(differences) then
          let [φ, θ] ≔ _multiplied(counts, factors, period, 2 + max(p + period · P, q + period · Q))
          in armaErrors(φ, θ, differenced)
        else
          let { δ, steps } ≔ _filtering(differences, counts, problem.seen),
              [φ, θ] ≔ _multiplied(counts, factors, period, count(δ)),
              models ≔ [_model(δ, φ[:, l], θ[:, l]) for l in range(lanes)], lanesLast(a) ≔ einsum("l...->...l", a),
              { errors, logVariances } ≔ whitened(fieldwise(lanesLast, models), steps, regression.columns)
          in { gram ≔ einsum("til,tjl->ijl", errors, errors), logVariances },
      { a, logDet } ≔ eliminated(gram, m), last ≔ m + c − 1 in
  { value ≔ concentratedLikelihood(problem.counted, a[last, last], logVariances + logDet),
    outputs ≔ transpose(concatenate(_coefficients(counts, factors), a[m:last, last])) }

-- The log-likelihood at each row of `points`, up to a constant and at the best β and variance: {value, outputs}. The
-- outputs are the coefficients and then β. Eight points cost O(T·k), or O(T·k²) each with many gaps.
-- >>> arimaLikelihoods(arimaProblem([1, 3, 2], zeros(3, 0), { d ≔ 1, D ≔ 0, period ≔ 1 }, 0, 0), [0, 1, 0, 0], [[0.5]]).outputs
-- [[0.5]]
def arimaLikelihoods(problem, counts, points: [m, n]) ≔
  inLanes(free ↦ _inLanes(problem, counts, free), points, n + columns(problem.regression.columns) − 1)

-- ── The fit ──

-- An autoregression whose angle is within this many standard errors of the edge has no peak: its root is leaving.
def _nearestEdge ≔ 0.02

-- The peak near `start`, to all its digits: {at, converged, covariance}, with the covariance of the outputs.
-- >>> arimaPeak(arimaProblem([1, 3, 2], zeros(3, 0), { d ≔ 1, D ≔ 0, period ≔ 1 }, 0, 0), [0, 1, 0, 0], [−0.9]).at < −0.999
-- [1]
def arimaPeak(problem, counts, start: [n]) ≔ forAllSizes(
  let { isAverage } ≔ layout(counts),
      { at, converged, stdErr, covariance } ≔
        highestPeak(points ↦ arimaLikelihoods(problem, counts, points), [start], free ↦ folded(isAverage, free),
                    n + columns(problem.regression.columns) − 1),
      converged ≔ converged ∧ all(isAverage ∨ abs(cos(at)) > _nearestEdge · stdErr)
  in { at, converged, covariance ≔ select(converged, covariance, 0 / 0) })

-- The fit at a `peak`: {coefficients, stdErr, regressors, variance, logLikelihood, residuals, system}. `system` is what
-- forecasts go on from. β's covariance is that of least squares, plus what comes of its moving with the other
-- coefficients. O(T·k²).
-- >>> let problem ≔ arimaProblem([1, 5], zeros(2, 0), { d ≔ 0, D ≔ 0, period ≔ 1 }, 1, 0)
-- ... in arimaEstimates(problem, zeros(4), { at ≔ zeros(0), covariance ≔ [[0]] }).variance
-- 4
def arimaEstimates(problem, counts, peak) ≔ forAllSizes(
  let { regression, differences } ≔ problem, { unit } ≔ regression, { at, covariance } ≔ peak, n ≔ problem.counted,
      { δ, steps } ≔ _filtering(differences, counts, problem.seen), a ≔ count(at), k ≔ count(δ) − 1,
      factors ≔ arimaFactors(counts, reshape(at, a, 1)),
      [φ, θ] ≔ _multiplied(counts, factors, differences.period, k + 1),
      model ≔ _model(δ, φ[:, 0], θ[:, 0]), filtered ≔ whitened(model, steps, regression.columns),
      { β, squares, products } ≔ leastSquaresFit(filtered.errors),
      ofβ ≔ squares / n · solve(products, identity(count(β))) + covariance[a:, a:],
      toResidual ≔ unit · concatenate(−β, [1]), variance ≔ unit² · squares / n in
  { coefficients ≔ _coefficients(counts, factors)[:, 0], stdErr ≔ sqrt(einsum("ii->i", covariance))[:a],
    regressors ≔ inUserUnits(regression, β, ofβ), variance,
    logLikelihood ≔ concentratedLikelihood(n, squares, filtered.logVariances) − n · ln(unit),
    residuals ≔ select(steps.isCounted, filtered.errors @ toResidual, 0 / 0),
    system ≔ { F ≔ advanced(model.polynomial, identity(k)), H ≔ range(k) = 0, Q ≔ variance · model.Q, R ≔ 0,
               x ≔ filtered.x @ toResidual, P ≔ variance · filtered.P } })

-- Akaike's criterion with Hurvich and Tsai's correction, for so many `estimated` values from n; ∞ if n is too few.
-- Free.
-- >>> correctedAic(0, 1, 4)
-- 4
def correctedAic(logLikelihood, estimated, n) ≔ 2 · estimated · n / max(n − estimated − 1, 0) − 2 · logLikelihood
