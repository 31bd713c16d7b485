-- The Nile's flow as a level that wanders, measured with noise.
open Prelude.Kalman

-- The fitted variances, the level with its 95% band, and the flow to expect in the coming years.
fn river(flow: [T], years: []) ↦
  let { q, r, level, variance } ≔ fitLocalLevel(flow),
      ahead ≔ kalmanForecast(years, [[1]], [[1]], [[q]], [[r]], [level[T − 1]], [[variance[T − 1]]]) in
  { q, r, level, margin ≔ 1.96 · sqrt(variance),
    forecast ≔ ahead.means[:, 0], forecastMargin ≔ 1.96 · sqrt(ahead.covariances[:, 0, 0]) }
