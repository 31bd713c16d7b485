-- How often `autoArima` differences a series, by the tests of R's `auto.arima`.

-- ── The strength of the season ──

-- Cleveland's loess at the position `at`, over the `width` nearest of the n values v(0), v(1), …: a weighted mean, or
-- if `isLinear` a weighted line.
def _loess(v, n, width, isLinear, at) ≔
  let length ≔ min(width, n), first ≔ min(max(at − floor(width / 2), 0), n − length), u ≔ first + range(length) − at,
      reach ≔ maximum(abs(u)) + floor((width − length) / 2), w ≔ (1 − (abs(u) / reach)³)³, w ≔ w / sum(w),
      centre ≔ w @ u,
      tilt ≔ select(isLinear, centre / safe(w @ (u − centre)²), 0)
  in (w · (1 − tilt · (u − centre))) @ v(u + at)

def _movingMean(v: [n], width) ≔ [sum(v[t:t + width]) for t in range(n − width + 1)] / width

def _odd(n) ≔ 2 · floor(n / 2) + 1

-- Each season is smoothed over this many periods.
def _seasonWidth ≔ 11

-- The share of the variance around the trend that the season explains, from the decomposition STL. A gap takes the last
-- value before it, and then that of the trend and season.
def _seasonalStrength(y: [T], s) ≔
  let seen ≔ ¬isMissing(y), trendWidth ≔ _odd(ceil(1.5 · s / (1 − 1.5 / _seasonWidth))),
      smooth(v, width) ≔ [_loess(i ↦ v[i], T, width, 1, t) for t in range(T)],
      decompose(turns, z, trend) ≔
        let rest ≔ z − trend,
            cycles ≔ [let j ≔ fmod(t, s)
                      in _loess(i ↦ rest[j + s · i], ceil((T − j) / s), _seasonWidth, 0, floor(t / s) − 1)
                      for t in range(T + 2 · s)],
            season ≔ cycles[s + range(T)] − smooth(_movingMean(_movingMean(_movingMean(cycles, s), s), 3), _odd(s)),
            trend ≔ smooth(z − season, trendWidth) in
        if turns > 1 then decompose(turns − 1, select(seen, y, trend + season), trend) else { season, trend },
      { season, trend } ≔ decompose(select(all(seen), 2, 8), y[which(seen)[cumsum(seen) − 1]], zeros(T)),
      squares(v) ≔ let v ≔ v[which(seen)] in sum((v − sum(v) / count(v))²)
  in 1 − squares(y − trend − season) / squares(y − trend)

-- A season that is stronger than this is differenced (Wang, Smith and Hyndman).
def _strongSeason ≔ 0.64

-- ── The test of a stationary level ──

-- The 5% point of Kwiatkowski, Phillips, Schmidt and Shin's statistic.
def _kpssCritical ≔ 0.463

def _wanders(y) ≔
  let v ≔ y[which(¬isMissing(y))], n ≔ count(v), e ≔ v − sum(v) / n, lags ≔ floor(3 · sqrt(n) / 13),
      longRun ≔ e @ e + 2 · sum((1 − k / (lags + 1)) · (e[k:] @ e[:n − k]) for k in range(1, lags + 1))
  in n > 3 ∧ sum(cumsum(e)²) / n > _kpssCritical · longRun

def _differenced(y: [T], lag) ≔ y[lag:] − y[:T − lag]

-- The differences [d, D] that a series needs: one at the period if its season is strong, and then up to two more while
-- its level wanders. O(T·(period + √T)).
-- >>> neededDifferences(range(40) + sin(range(40)²), 1)
-- [1, 0]
def neededDifferences(y: [T], period: []) ≔ forAllSizes(
  let seen ≔ ¬isMissing(y), y ≔ y[argmax(seen):T − argmax(reversed(seen))], y ≔ y − y[0],
      y ≔ y / safe(maximum(select(isMissing(y), 0, abs(y)))),
      D ≔ if period > 1 ∧ count(y) > 2 · period then _seasonalStrength(y, period) > _strongSeason else 0,
      more(d, z) ≔ if d ≥ 2 then d else if _wanders(z) then more(d + 1, _differenced(z, 1)) else d
  in [more(0, if D then _differenced(y, period) else y), D])
