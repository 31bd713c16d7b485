-- Seasonal ARIMA and structural models of one series, fitted by exact maximum likelihood, with their forecasts.
--
-- `y` is a vector of T equally spaced values, with NaN at each gap. `x` holds regressors, T×p or a vector. The fits
-- need no starting values, and work in any units.

open Prelude.Checks
open Prelude.Distributions
open Prelude.Workings.Arima
open Prelude.Workings.ArimaSearch
open Prelude.Workings.Differences
open Prelude.Workings.SeriesRegression
open Prelude.Workings.Structural

def _isCount(n) ≔ 0 ≤ n = floor(n) < ∞

def _checkPeriod(period) ≔
  require _isCount(period) else "period must be a whole number of steps, such as 12 for months, but is {period}" in 1

-- ── ARIMA ──

def _checkDifferences(differences, period) ≔
  require _isCount(differences) else "differences is [d, D], two whole numbers that are 0 or more" in
  require period ≥ 2 ∨ differences[1] = 0
    else "a seasonal difference needs a period of 2 or more, such as 12 for months" in 1

def _arimaFit(y: [T], x: [T, p], problem, counts, peak) ≔
  let { coefficients, stdErr, regressors, variance, logLikelihood, residuals, system } ≔
        arimaEstimates(problem, counts, peak),
      { d, D, period } ≔ problem.differences, { hasMean, hasDrift } ≔ problem.regression, n ≔ problem.counted,
      estimated ≔ sum(counts) + hasMean + hasDrift + p + 1, starts ≔ cumsum(counts) − counts,
      named(values, regressors, otherwise) ≔
        let part(g) ≔ values[starts[g] + range(counts[g])] in
        { ar ≔ part(0), ma ≔ part(1), seasonalAr ≔ part(2), seasonalMa ≔ part(3),
          mean ≔ select(hasMean, regressors.offset, otherwise), coef ≔ zeros(p) + regressors.coef,
          drift ≔ select(hasDrift, regressors.drift, otherwise) },
      { ar, ma, seasonalAr, seasonalMa, mean, coef, drift } ≔ named(coefficients, regressors.at, 0) in
  { ar, ma, seasonalAr, seasonalMa, mean, coef, variance,
    stdErr ≔ named(stdErr, regressors.stdErr, 0 / 0), logLikelihood,
    aic ≔ 2 · estimated − 2 · logLikelihood, residuals, series ≔ y, observations ≔ sum(problem.seen),
    converged ≔ peak.converged,
    model ≔ { system ≔ withCoefficients(system, coef, 0), offset ≔ regressors.at.offset + T · drift }, drift,
    aicc ≔ correctedAic(logLikelihood, estimated, n), bic ≔ estimated · ln(n) − 2 · logLikelihood,
    order ≔ [counts[0], d, counts[1]], seasonal ≔ [counts[2], D, counts[3]], period ≔ select(period > 1, period, 0),
    _summary ≔ ["observations, converged; ar / ma / seasonalAr / seasonalMa / mean / drift / coef, stdErr;",
                "order, seasonal; variance, logLikelihood, aic, aicc, bic"],
    _counts ≔ "observations, order, seasonal, period", _flags ≔ "converged" }

-- Fits ARIMA(p, d, q)(P, D, Q) with the given period to y − x·β, as R's arima(method = "ML") does. `order` is [p, d, q]
-- and `seasonal` is [P, D, Q]. With `drift` 1, y also rises by a fixed amount each step. Without differences there is a
-- mean, unless `mean` is 0. It gives the coefficients {ar, ma, seasonalAr, seasonalMa, mean, coef, drift}, the shocks'
-- `variance`, the record `stdErr` with the same seven names, logLikelihood, aic, aicc, bic, residuals, and the orders.
-- A mean or drift that the model lacks is 0, with NaN for its error. The log-likelihood is that of the differenced
-- series. The residuals are the one-step errors, scaled to the shocks' variance, and NaN at a gap and where
-- differencing uses a value up. With k the longest lag, each trial costs O(T·k), or O(T·k²) with many gaps.
-- >>> fitArima([1, 3, 2, 6], [0, 1, 0]).variance
-- 7
fn fitArima(y: [T], order: [3], seasonal: [3] ≔ [0, 0, 0], period: [] ≔ 0, x?: covariates, drift: [] ≔ 0,
            mean: [] ≔ 1) ↦
  require _isCount(order) ∧ _isCount(seasonal) else "orders must be whole numbers, 0 or more" in
  require _checkPeriod(period) in
  require period ≥ 2 ∨ ¬any(seasonal) else "seasonal orders need a period of 2 or more, such as 12 for months" in
  require (drift = 0 ∨ drift = 1) ∧ (mean = 0 ∨ mean = 1)
    else "drift and mean are each 1 to fit the term or 0 to leave it out, but are {drift} and {mean}" in
  let x ≔ regressorMatrix(T, x), [p, d, q] ≔ order, [P, D, Q] ≔ seasonal, s ≔ max(period, 1), counts ≔ [p, q, P, Q],
      hasMean ≔ mean ∧ d + D = 0, estimated ≔ sum(counts) + columns(x) + hasMean + drift + 1,
      known ≔ sum(¬isMissing(y)), needed ≔ d + s · D + 1 + max(estimated, s · P, s · Q) in
  require d + D ≤ 1 ∨ ¬drift else "two differences take a drift out of y, so it cannot be fitted" in
  require checkSeries(y, x) in
  require known ≥ needed ∨ ¬any(seasonal)
    else "y is too short for these orders at a period of {period}: they need {needed} values, but it has {known}" in
  require known ≥ needed else "y is too short for these orders: they need {needed} values, but it has {known}" in
  let problem ≔ arimaProblem(y, x, { d, D, period ≔ s }, hasMean, drift) in
  require checkRegression(problem.regression, x) in
  _arimaFit(y, x, problem, counts, arimaPeak(problem, counts, highestArimaPeak(problem, counts)))

-- What least squares on x and a constant leaves of y.
def _unexplained(y: [T], x: [T, p]) ≔
  if p = 0 then y
  else
    let seen ≔ ¬isMissing(y), centred(v) ≔ select(seen, v − sum(select(seen, v, 0)) / sum(seen), 0),
        z ≔ [let v ≔ centred(x[:, j]) in v / safe(sqrt(v @ v)) for j]
    in y − solve(z @ transpose(z) + 1e-12 · identity(p), z @ centred(y)) @ z

-- Chooses an ARIMA model for y, with any regressors x, and gives its fit as `fitArima` does; see `order` and
-- `seasonal`. Unless the `differences` [d, D] are given, D is 1 if the season is strong, and d is what KPSS tests ask
-- for. It then searches p, q ≤ 5 and P, Q ≤ 2, with and without a mean or drift, for the least AICc among the models
-- whose roots all lie beyond 1.01. A `period` needs two whole periods of values. It tries about a hundred models.
-- >>> autoArima([10, 21, 30, 41, 50], differences ≔ [1, 0]).drift
-- 10
fn autoArima(y: [T], period: [] ≔ 0, x?: covariates, differences?: [2]) ↦
  require _checkPeriod(period) in
  let x ≔ regressorMatrix(T, x), s ≔ max(period, 1), known ≔ sum(¬isMissing(y)), least ≔ 2 · s in
  require checkSeries(y, x) in
  require known ≥ least ∨ s = 1
    else "y is too short for a period of {period}: it needs {least} values, but has {known}; leave the period out" in
  require (if given(differences) then _checkDifferences(differences, period) else 1) in
  let [d, D] ≔ if given(differences) then differences
               else if known > 3 then neededDifferences(_unexplained(y, x), s) else [0, 0],
      needed ≔ d + s · D + columns(x) + 4 in
  require known ≥ needed else "y is too short to choose a model: that needs {needed} values, but it has {known}" in
  let problemWith(constant) ≔ arimaProblem(y, x, { d, D, period ≔ s }, constant ∧ d + D = 0, constant ∧ d + D = 1),
      plain ≔ problemWith(0), shifted ≔ problemWith(1) in
  require checkRegression(plain.regression, x) in
  let seasons ≔ (s > 1) · floor(known / 3 / s), lags ≔ min(floor(known / 3), select(seasons, s − 1, ∞)),
      { counts, hasConstant, peak } ≔
        bestOrders(plain, shifted, [lags, lags, seasons, seasons, d + D ≤ 1 ∧ ¬any(shifted.regression.isIdle)])
  in _arimaFit(y, x, if hasConstant then shifted else plain, counts, peak)

-- ── Structural models ──

-- Fits y as a wandering level plus noise, with a wandering slope if `slope` is 1, a season if `period` is 2 or more,
-- and regressors. The first states and the coefficients are diffuse. It gives the record `variances` of {noise, level,
-- slope, season}, any of which may be exactly 0; `coef` and its `stdErr`; the smoothed `level`, `season` and `slope` at
-- each step, and `levelStdErr`; x·coef as `regression`, and with the level as `trend` and `trendStdErr`; the diffuse
-- logLikelihood; aic, which counts the variances and the diffuse states; and the standardised one-step errors as
-- `residuals`, NaN at a gap and while the forecast is diffuse. With k states, each trial costs O(T·k²), and the
-- smoothing O(T·k³).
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
      last ≔ state[T − 1], regression ≔ x @ (zeros(p) + last.means[k:]),
      component(i, isUsed) ≔ if isUsed then state.means[:, i] else zeros(T) in
  { variances ≔ { noise, level, slope ≔ turn, season }, coef ≔ zeros(p) + last.means[k:],
    stdErr ≔ zeros(p) + sqrt(einsum("ii->i", last.covariances))[k:], level ≔ state.means[:, 0],
    season ≔ component(1 + slope, s > 1), logLikelihood, aic ≔ 2 · estimated − 2 · logLikelihood,
    residuals ≔ standardised[:, 0], slope ≔ component(1, slope),
    levelStdErr ≔ sqrt(state.covariances[:, 0, 0]), series ≔ y, observations ≔ known, converged,
    model ≔ { system ≔ { system with x ≔ F @ last.means, P ≔ F @ last.covariances @ transpose(F) + Q }, offset ≔ 0 },
    regression, trend ≔ state.means[:, 0] + regression,
    trendStdErr ≔ [let h ≔ concatenate(range(k) = 0, x[t]) in sqrt(max(h @ state.covariances[t] @ h, 0)) for t],
    period ≔ select(s > 1, s, 0),
    _summary ≔ "observations, converged; variances; coef, stdErr; logLikelihood, aic",
    _counts ≔ "observations, period", _flags ≔ "converged" }

-- ── Using a fit ──

def _coming(x: [steps, p], coef: [p]) ≔ require abs(x) < ∞ else "x must be finite at every coming step" in x

-- The next `steps` values, from either fit: {mean, stdErr, lower, upper}, with a normal band at the given `level`. A
-- fit with regressors needs their coming values as x. The errors take the fitted parameters as known, except for a
-- structural model's `coef`. O(k³) a step.
-- >>> forecastSeries(fitArima([1, 3, 1, 3], [0, 1, 0]), 4).stdErr²
-- [4, 8, 12, 16]
fn forecastSeries(fit, steps: [], x?: covariates, level: [] ≔ 0.95) ↦
  require checkSteps(steps) in
  let x ≔ regressorMatrix(steps, x), fitted ≔ count(fit.coef), supplied ≔ columns(x), length ≔ rows(x) in
  require fitted = 0 ∨ supplied > 0 else "this fit has regressors, so its forecast needs their coming values as x" in
  require length = steps else "x needs a row for each of the {steps} steps, but has {length}" in
  let x ≔ _coming(x, fit.coef), { system, offset } ≔ fit.model, { F, H, Q, R } ≔ system,
      drift ≔ if given(fit.drift) then fit.drift else 0,
      ahead[t in range(steps)] ≔
        let a ≔ if t = 0 then system.x else F @ ahead[t − 1].a,
            P ≔ if t = 0 then system.P else F @ ahead[t − 1].P @ transpose(F) + Q, h ≔ concatenate(H, x[t])
        in { a, P, mean ≔ offset + (t + 1) · drift + h @ a, stdErr ≔ sqrt(h @ P @ h + R) },
      { mean, stdErr } ≔ ahead, margin ≔ criticalValue(level) · stdErr
  in { mean, stdErr, lower ≔ mean − margin, upper ≔ mean + margin, _ahead ≔ "mean" }

-- The next `steps` values of each of N series, from the model that `autoArima` chooses for it: {mean, stdErr, lower,
-- upper}, N×steps, with that model's `order` and `seasonal`, N×3, and `aicc`. A series that cannot be fitted gets a
-- warning that names it, NaN in every field, and 0 in `isFitted`. The series may differ in length, and share all cores.
-- >>> forecastEach([[4, 6, 5, 5], [9, 8, 8, 7]], 2).mean
-- [[5, 5], [8, 8]]
fn forecastEach(series: [N, *], steps: [], period: [] ≔ 0, level: [] ≔ 0.95) ↦
  require checkSteps(steps) ∧ _checkPeriod(period) ∧ criticalValue(level) > 0 in
  let blank ≔ zeros(steps) + 0 / 0, none ≔ zeros(3) + 0 / 0,
      attempt(y) ≔
        let fit ≔ autoArima(y, period), { mean, stdErr, lower, upper } ≔ forecastSeries(fit, steps, level ≔ level)
        in { mean, stdErr, lower, upper, order ≔ fit.order, seasonal ≔ fit.seasonal, aicc ≔ fit.aicc, isFitted ≔ 1 },
      failed ≔ { mean ≔ blank, stdErr ≔ blank, lower ≔ blank, upper ≔ blank, order ≔ none, seasonal ≔ none,
                 aicc ≔ 0 / 0, isFitted ≔ 0 },
      each ≔ [let found ≔ orElse(attempt(series[name]), failed)
              in require found.isFitted else warn "a series has no forecast; autoArima on it alone says why" in found
              for name in range(N)],
      { mean, stdErr, lower, upper, order, seasonal, aicc, isFitted } ≔ each
  in { mean, stdErr, lower, upper, order, seasonal, aicc, isFitted, _ahead ≔ "mean", _flags ≔ "isFitted",
       _counts ≔ "order, seasonal", _summary ≔ "mean; isFitted, aicc" }

-- ── Autocorrelation ──

-- The autocorrelations at lags 1 … `lags`, as R's `acf` gives them: each sum of products is divided by the length of
-- y. A NaN is left out, with the pairs that it is in. O(T·lags).
-- >>> acf([1, −1, 1, −1], 2)
-- [-0.75, 0.5]
fn acf(y: [T], lags: []) ↦
  require _isCount(lags) else "lags must be a whole number, but is {lags}" in
  require abs(y) ≠ ∞ else "a series cannot be infinite; write NaN for a gap" in
  let seen ≔ ¬isMissing(y), n ≔ sum(seen) in
  require lags < n else "lags is {lags}, but must be less than the number of values, which is {n}" in
  let shifted ≔ select(seen, y − y[argmax(seen)], 0), e ≔ select(seen, shifted − sum(shifted) / n, 0) in
  require any(e) else "the values are all equal, so they have no autocorrelations" in
  let e ≔ e / maximum(abs(e)),
      γ ≔ [e[lag:] @ e[:T − lag] / (seen[lag:] @ seen[:T − lag] + lag) for lag in range(lags + 1)]
  in min(max(γ[1 + range(lags)] / γ[0], −1), 1)

-- Durbin and Levinson's recursion: φ is the autoregression on the first k lags.
def _partials(ρ: [n]) ≔
  let extend(k, φ, partials) ≔
    if k ≥ n then partials
    else let partial ≔ (ρ[k] − φ @ reversed(ρ[:count(φ)])) / (1 − φ @ ρ[:count(φ)])
         in extend(k + 1, concatenate(φ − partial · reversed(φ), [partial]), put(partials, k, partial))
  in extend(0, zeros(0), zeros(n))

-- The partial autocorrelations at lags 1 … `lags`, as R's `pacf` gives them: the last coefficient of each
-- autoregression that `acf` implies. O(T·lags).
-- >>> pacf([1, −1, 1, −1], 2) · 28
-- [-21, -4]
fn pacf(y: [T], lags: []) ↦ _partials(acf(y, lags))

def _noiseBound(y, level) ≔ criticalValue(level) / sqrt(sum(¬isMissing(y)))

-- `acf` and `pacf` by lag, as a table and a picture: {acf, pacf, bound}. Those of white noise lie within ±`bound` with
-- the chance `level`. O(T·lags).
-- >>> correlogram([1, −1, 1, −1], 2).bound
-- 0.979982
fn correlogram(y: [T], lags: [] ≔ min(floor(10 · ln(T) / ln(10)), T − 1), level: [] ≔ 0.95) ↦
  let ρ ≔ acf(y, lags)
  in { acf ≔ ρ, pacf ≔ _partials(ρ), bound ≔ _noiseBound(y, level), lag ≔ 1 + positions(ρ), _coordinates ≔ "lag" }

-- Ljung and Box's test that the first `lags` autocorrelations are all 0: {statistic, df, pValue}. For the residuals of
-- a fit, `fitted` is its number of ARMA coefficients. A NaN is left out, with the pairs that it is in. O(T·lags).
-- >>> ljungBox([1, −1, 1, −1], 1).statistic
-- 4.5
fn ljungBox(residuals: [T], lags: [], fitted: [] ≔ 0) ↦
  require _isCount(lags) ∧ _isCount(fitted)
    else "lags and fitted must be whole numbers, but are {lags} and {fitted}" in
  require T > 0 else "there are no residuals" in
  require lags > fitted else "lags is {lags}, but must be more than fitted, which is {fitted}" in
  let n ≔ sum(¬isMissing(residuals)), df ≔ lags − fitted,
      statistic ≔ n · (n + 2) · sum(acf(residuals, lags)² / (n − 1 − range(lags)))
  in { statistic, df, pValue ≔ chiSquareTail(statistic, df) }

-- The usual checks of either fit, to print or to draw: {statistic, df, pValue} of `ljungBox`, the `residuals`, and
-- their `acf` with its 95% `bound`. The test allows for the ARMA coefficients, or for all but one of the variances.
-- Unless it is given, `lags` is two periods or else 10, at most a fifth of the series, and leaves 3 degrees of freedom.
-- O(T·lags).
-- >>> checkResiduals({ residuals ≔ [1, −1, 1, −1, 1], slope ≔ 0, season ≔ 0 }, 2).acf[0]
-- -0.8
fn checkResiduals(fit, lags?: []) ↦
  let { residuals } ≔ fit, period ≔ if given(fit.period) then fit.period else 0,
      fitted ≔ if given(fit.ar) then count(fit.ar) + count(fit.ma) + count(fit.seasonalAr) + count(fit.seasonalMa)
               else 1 + any(fit.slope) + any(fit.season),
      usual ≔ min(select(period, 2 · period, 10), round(count(residuals) / 5)),
      lags ≔ if given(lags) then lags else max(usual, fitted + 3),
      { statistic, df, pValue } ≔ ljungBox(residuals, lags, fitted),
      ρ ≔ acf(residuals, lags) in
  { statistic, df, pValue, residuals, acf ≔ ρ, bound ≔ _noiseBound(residuals, 0.95), lag ≔ 1 + positions(ρ),
    _coordinates ≔ "lag", _summary ≔ "statistic, df, pValue", _counts ≔ "df" }
