-- The workings of `fitLocalLevel`: a random walk with steps of variance q, measured with noise of variance r.

-- ── The level ──

-- The level's mean x and variance P at each step, given all the measurements. This is `kalmanSmooth` with every matrix
-- a scalar, and a diffuse start. O(T).
-- >>> smoothedLevel([0 / 0, 0, 3], 1, 1).x
-- [1, 1, 2]
def smoothedLevel(zs: [T], q, r) ≔
  let first ≔ argmax(¬isMissing(zs)),
      filtered[t in range(T)] ≔
        if t ≤ first then { x ≔ zs[first], P ≔ r }
        else
          let { x, P } ≔ filtered[t − 1], K ≔ (P + q) / (P + q + r) in
          if isMissing(zs[t]) then { x, P ≔ P + q } else { x ≔ x + K · (zs[t] − x), P ≔ K · r },
      smoothed[t in reversed(range(T))] ≔
        if t = T − 1 then filtered[t]
        else
          let { x, P } ≔ filtered[t], next ≔ smoothed[t + 1], J ≔ if t < first then 1 else P / (P + q)
          in { x ≔ x + J · (next.x − x), P ≔ J · q + J² · next.P }
  in smoothed

-- ── The likelihood ──

-- The best fit with a given ln(q / r), or with each of a vector of them, ±∞ included: {q, r, logLikelihood}. A diffuse
-- start leaves the level at the first measurement, with variance r. The common scale of q and r then has a closed form.
-- O(T) for each.
-- >>> levelProfile([0, 1, 3], ∞).q
-- 2.5
def levelProfile(zs: [T], logRatio) ≔
  let q ≔ sigmoid(logRatio), r ≔ sigmoid(−logRatio), first ≔ argmax(¬isMissing(zs)), n ≔ sum(¬isMissing(zs)) − 1,
      filter(t, x, P, squares, logs) ≔
        if t ≥ T then { scale ≔ squares / n, logs }
        else if isMissing(zs[t]) then filter(t + 1, x, P + q, squares, logs)
        else let v ≔ zs[t] − x, S ≔ P + q + r, K ≔ (P + q) / S
             in filter(t + 1, x + K · v, K · r, squares + v² / S, logs + ln(S)),
      { scale, logs } ≔ filter(first + 1, zeroed(q) + zs[first], r, zeroed(q), zeroed(q))
  in { q ≔ q · scale, r ≔ r · scale, logLikelihood ≔ −(n · (ln(2 · π · scale) + 1) + logs) / 2 }

-- ── Its highest peak ──

-- The peak within `reach` of `centre`, by three ever finer grids, and then a parabola.
def _peak(score, centre, reach) ≔
  let zoom(left, centre, step) ≔
    let scores ≔ score(centre + step · (range(16) − 7.5)), i ≔ 1 + argmax(scores[1:15]),
        [below, value, above] ≔ scores[i + [−1, 0, 1]], top ≔ centre + step · (i − 7.5),
        offset ≔ (above − below) / (4 · value − 2 · (above + below)) in
    if left > 1 then zoom(left − 1, top, step / 7) else { at ≔ top + step · select(abs(offset) < 1, offset, 0), value }
  in zoom(3, centre, reach / 7)

-- The likelihood can have several peaks. Each that a grid shows is climbed, and must beat q = 0 and r = 0, the ends.
def _highest(score, T) ≔
  let lowest ≔ −2 · ln(T) − 8, spacing ≔ (12 + ln(T) − lowest) / 63, rounding ≔ 1e-13 · T,
      grid ≔ put(put(lowest + spacing · range(64), 0, −∞), 63, ∞), scores ≔ score(grid),
      left ≔ scores[1:63] − scores[:62], right ≔ scores[1:63] − scores[2:],
      starts ≔ grid[1 + which(min(left, right) ≥ 0 ∧ max(left, right) > rounding)],
      end ≔ select(scores[0] ≥ scores[63], 0, 63),
      compare(i, best) ≔
        if i ≥ count(starts) then best.at
        else let peak ≔ _peak(score, starts[i], spacing)
             in compare(i + 1, if peak.value > best.value then peak else best)
  in compare(0, { at ≔ grid[end], value ≔ scores[end] + rounding })

-- The ln(q / r) at which the likelihood is highest. It moves with the data so as to keep the slope there at 0. O(T).
-- >>> bestLogRatio([0, 1, 2, 3])
-- inf
def bestLogRatio(zs: [T]) ≔
  let score(u) ≔ levelProfile(zs, u).logLikelihood, slope(u) ≔ ∂ score(u) / ∂ u, bend(u) ≔ ∂ slope(u) / ∂ u,
      change(best) ≔
        let u ≔ select(abs(best) < ∞, best, 0) in select(abs(best) < ∞, −differential(slope(u)) / bend(u), 0)
  in withDerivative(_highest(score, T), change)
