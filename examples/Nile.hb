-- The Nile's flow as a level that wanders, measured with noise.
open Prelude.Kalman

-- The fitted variances, the level with its 95% band, and the flow to expect in the coming years.
fn river(flow: [T], years: []) ↦
  let fit ≔ fitLocalLevel(flow),
      ahead ≔ kalmanForecast(years, [[1]], [[1]], [[fit.q]], [[fit.r]], [fit.level[T − 1]], [[fit.variance[T − 1]]]) in
  { q ≔ fit.q, r ≔ fit.r, level ≔ fit.level, margin ≔ 1.96 · sqrt(fit.variance),
    forecast ≔ ahead.means[:, 0], forecastMargin ≔ 1.96 · sqrt(ahead.covariances[:, 0, 0]) }
