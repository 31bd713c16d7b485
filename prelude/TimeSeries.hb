-- Seasonal ARIMA and structural models of one series, fitted by exact maximum likelihood, with their forecasts.
--
-- `y` is a vector of T equally spaced values, with NaN at each gap. `x` holds regressors, T×p or a vector. The fits
-- need no starting values, and work in any units.

open Prelude.Distributions
open Prelude.Workings.Arima
open Prelude.Workings.Structural

def _isCount(n) ≔ 0 ≤ n = floor(n) < ∞

def _checkPeriod(period) ≔
  require _isCount(period) else "period must be a whole number of steps, such as 12 for months, but is {period}" in 1

-- ── ARIMA ──

-- Fits ARIMA(p, d, q)(P, D, Q) with the given period to y − x·β, as R's arima(method = "ML") does. `order` is [p, d, q]
-- and `seasonal` is [P, D, Q]. It gives the coefficients {ar, ma, seasonalAr, seasonalMa, mean, coef}, the shocks'
-- `variance`, the record `stdErr` with the same six names, and logLikelihood, aic and residuals. There is a mean only
-- without differences; otherwise it is 0, with NaN for its error. The log-likelihood is that of the differenced series.
-- The residuals are the one-step errors, scaled to the shocks' variance, and NaN at a gap and where differencing uses a
-- value up. With k the longest lag, each trial costs O(T·k²).
-- >>> fitArima([1, 3, 2, 6], [0, 1, 0]).variance
-- 7
fn fitArima(y: [T], order: [3], seasonal: [3] ≔ [0, 0, 0], period: [] ≔ 0, x?: covariates) ↦
  require _isCount(order) ∧ _isCount(seasonal) else "orders must be whole numbers, 0 or more" in
  require _checkPeriod(period) in
  require period ≥ 2 ∨ ¬any(seasonal) else "seasonal orders need a period of 2 or more, such as 12 for months" in
  let x ≔ regressorMatrix(T, x), [p, d, q] ≔ order, [P, D, Q] ≔ seasonal, s ≔ max(period, 1), counts ≔ { p, q, P, Q },
      degree ≔ d + s · D, hasMean ≔ degree = 0, estimated ≔ p + q + P + Q + columns(x) + hasMean + 1,
      known ≔ sum(¬isMissing(y)), needed ≔ degree + 1 + max(estimated, s · P, s · Q) in
  require checkSeries(y, x) in
  require known ≥ needed else "y is too short for these orders: they need {needed} values, but it has {known}" in
  let δ ≔ differencing(d, D, s, 1 + max(degree + p + s · P, q + s · Q + 1)),
      fit ≔ arimaEstimates({ counts, period ≔ s, δ }, degree, y, x),
      { regressors, variance, logLikelihood, residuals, converged } ≔ fit,
      named(coefficients, mean, coef) ≔
        let { ar, ma, seasonalAr, seasonalMa } ≔ arimaParts(counts, coefficients)
        in { ar, ma, seasonalAr, seasonalMa, mean, coef ≔ zeros(columns(x)) + coef },
      { ar, ma, seasonalAr, seasonalMa, mean, coef } ≔
        named(fit.coefficients, select(hasMean, regressors.offset, 0), regressors.coef) in
  { ar, ma, seasonalAr, seasonalMa, mean, coef, variance,
    stdErr ≔ named(fit.stdErr, select(hasMean, regressors.offsetStdErr, 0 / 0), regressors.stdErr),
    logLikelihood, aic ≔ 2 · estimated − 2 · logLikelihood, residuals, series ≔ y, observations ≔ known, converged,
    model ≔ { system ≔ withCoefficients(fit.system, coef, 0), offset ≔ regressors.offset },
    _summary ≔ ["observations, converged; ar / ma / seasonalAr / seasonalMa / mean / coef, stdErr;",
                "variance, logLikelihood, aic"],
    _counts ≔ "observations", _flags ≔ "converged" }

-- ── Structural models ──

-- Fits y as a wandering level plus noise, with a wandering slope if `slope` is 1, a season if `period` is 2 or more,
-- and regressors. The first states and the coefficients are diffuse. It gives the record `variances` of {noise, level,
-- slope, season}, any of which may be exactly 0; `coef` and its `stdErr`; the smoothed `level`, `season` and `slope` at
-- each step, and `levelStdErr`; the diffuse logLikelihood; aic, which counts the variances and the diffuse states; and
-- the standardised one-step errors as `residuals`, NaN at a gap and while the forecast is diffuse. With k states, each
-- trial costs O(T·k²), and the smoothing O(T·k³).
-- >>> fitStructural([1, 3, 1, 3, 2]).level
-- [2, 2, 2, 2, 2]
fn fitStructural(y: [T], slope: [] ≔ 0, period: [] ≔ 0, x?: covariates) ↦
  require slope = 0 ∨ slope = 1 else "slope is 1 for a trend with a slope, or 0 for a level alone, but is {slope}" in
  require _checkPeriod(period) in
  let x ≔ regressorMatrix(T, x), s ≔ max(period, 1), k ≔ slope + s, p ≔ columns(x), known ≔ sum(¬isMissing(y)),
      estimated ≔ k + p + 2 + slope + (s > 1) in
  require checkSeries(y, x) in
  require known ≥ estimated else "y is too short for this model: it needs {estimated} values, but has {known}" in
  let { variances, converged } ≔ structuralVariances(slope, s, y, x), [noise, level, turn, season] ≔ variances,
      system ≔ withCoefficients(structuralSystem(slope, s, variances), zeros(p), ∞), { F, Q, R } ≔ system,
      H ≔ [[concatenate(system.H, select(isMissing(y[t]), 0, x[t]))] for t],
      { state, standardised, logLikelihood } ≔ kalmanDiagnostics(y, F, H, Q, [[R]], system.x, system.P),
      last ≔ state[T − 1], component(i, isUsed) ≔ if isUsed then state.means[:, i] else zeros(T) in
  { variances ≔ { noise, level, slope ≔ turn, season }, coef ≔ zeros(p) + last.means[k:],
    stdErr ≔ zeros(p) + sqrt(einsum("ii->i", last.covariances))[k:], level ≔ state.means[:, 0],
    season ≔ component(1 + slope, s > 1), logLikelihood, aic ≔ 2 · estimated − 2 · logLikelihood,
    residuals ≔ standardised[:, 0], slope ≔ component(1, slope),
    levelStdErr ≔ sqrt(state.covariances[:, 0, 0]), series ≔ y, observations ≔ known, converged,
    model ≔ { system ≔ { system with x ≔ F @ last.means, P ≔ F @ last.covariances @ transpose(F) + Q }, offset ≔ 0 },
    _summary ≔ "observations, converged; variances; coef, stdErr; logLikelihood, aic",
    _counts ≔ "observations", _flags ≔ "converged" }

-- ── Using a fit ──

def _coming(x: [steps, p], coef: [p]) ≔ require abs(x) < ∞ else "x must be finite at every coming step" in x

-- The next `steps` values, from either fit: {mean, stdErr, lower, upper}, with a normal band at the given `level`. A
-- fit with regressors needs their coming values as x. The errors take the fitted parameters as known, except for a
-- structural model's `coef`. O(k³) a step.
-- >>> forecastSeries(fitArima([1, 3, 1, 3], [0, 1, 0]), 4).stdErr²
-- [4, 8, 12, 16]
fn forecastSeries(fit, steps: [], x?: covariates, level: [] ≔ 0.95) ↦
  require _isCount(steps) else "steps must be a whole number, 0 or more, but is {steps}" in
  let x ≔ regressorMatrix(steps, x), fitted ≔ count(fit.coef), supplied ≔ columns(x), length ≔ rows(x) in
  require fitted = 0 ∨ supplied > 0 else "this fit has regressors, so its forecast needs their coming values as x" in
  require length = steps else "x needs a row for each of the {steps} steps, but has {length}" in
  let x ≔ _coming(x, fit.coef), { system, offset } ≔ fit.model, { F, H, Q, R } ≔ system,
      ahead[t in range(steps)] ≔
        let a ≔ if t = 0 then system.x else F @ ahead[t − 1].a,
            P ≔ if t = 0 then system.P else F @ ahead[t − 1].P @ transpose(F) + Q, h ≔ concatenate(H, x[t])
        in { a, P, mean ≔ offset + h @ a, stdErr ≔ sqrt(h @ P @ h + R) },
      { mean, stdErr } ≔ ahead, margin ≔ criticalValue(level) · stdErr
  in { mean, stdErr, lower ≔ mean − margin, upper ≔ mean + margin, _ahead ≔ "mean" }

-- Ljung and Box's test that the first `lags` autocorrelations are all 0: {statistic, df, pValue}. For the residuals of
-- a fit, `fitted` is its number of ARMA coefficients. A NaN is left out, with the pairs that it is in. O(T·lags).
-- >>> ljungBox([1, −1, 1, −1], 1).statistic
-- 4.5
fn ljungBox(residuals: [T], lags: [], fitted: [] ≔ 0) ↦
  require _isCount(lags) ∧ _isCount(fitted)
    else "lags and fitted must be whole numbers, but are {lags} and {fitted}" in
  require T > 0 else "there are no residuals" in
  require abs(residuals) ≠ ∞ else "a residual cannot be infinite" in
  let seen ≔ ¬isMissing(residuals), n ≔ sum(seen), df ≔ lags − fitted in
  require df > 0 else "lags is {lags}, but must be more than fitted, which is {fitted}" in
  require lags < n else "lags is {lags}, but must be less than the number of residuals, which is {n}" in
  let shifted ≔ select(seen, residuals − residuals[argmax(seen)], 0), e ≔ select(seen, shifted − sum(shifted) / n, 0) in
  require any(e) else "the residuals are all equal, so they have no autocorrelations" in
  let e ≔ e / maximum(abs(e)),
      autocovariance(lag) ≔ e[lag:] @ e[:T − lag] / (seen[lag:] @ seen[:T − lag] + lag),
      correlation(lag) ≔ autocovariance(lag) / autocovariance(0),
      statistic ≔ n · (n + 2) · sum(correlation(lag)² / (n − lag) for lag in range(1, lags + 1))
  in { statistic, df, pValue ≔ chiSquareTail(statistic, df) }
