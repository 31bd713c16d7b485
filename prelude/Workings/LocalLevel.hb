-- The workings of `fitLocalLevel`: a random walk with steps of variance q, measured with noise of variance r.
--
-- This is the Kalman filter with every matrix a scalar. It stands beside Prelude.Kalman's for its cost: it takes a
-- whole grid of variances in one pass, side by side, where that would need a pass for each.
open Prelude.Workings.Stencils

-- The level's mean x and variance P given the measurements so far, with the running sums of the likelihood. A diffuse
-- start leaves the level at the first measurement, with variance r. q and r may be vectors.
def _filtered(zs: [T], q, r) ≔
  let first ≔ argmax(¬isMissing(zs)), none ≔ zeroed(q),
      step[t in range(T)] ≔
        if t ≤ first then { x ≔ none + zs[first], P ≔ r, squares ≔ none, logs ≔ none }
        else
          let { x, P, squares, logs } ≔ step[t − 1], v ≔ zs[t] − x, S ≔ P + q + r, K ≔ (P + q) / S in
          if isMissing(zs[t]) then { x, P ≔ P + q, squares, logs }
          else { x ≔ x + K · v, P ≔ K · r, squares ≔ squares + v² / S, logs ≔ logs + ln(S) }
  in step

-- The level's mean x and variance P at each step, given all the measurements. O(T).
-- >>> smoothedLevel([0 / 0, 0, 3], 1, 1).x
-- [1, 1, 2]
def smoothedLevel(zs: [T], q, r) ≔
  let first ≔ argmax(¬isMissing(zs)), filtered ≔ _filtered(zs, q, r),
      smoothed[t in reversed(range(T))] ≔
        let { x, P } ≔ filtered[t] in
        if t = T − 1 then { x, P }
        else let next ≔ smoothed[t + 1], J ≔ if t < first then 1 else P / (P + q)
             in { x ≔ x + J · (next.x − x), P ≔ J · q + J² · next.P }
  in smoothed

-- The best fit with a given ln(q / r), or with each of a vector of them, ±∞ included: {q, r, logLikelihood}. The common
-- scale of q and r has a closed form. O(T) for each.
-- >>> levelProfile([0, 1, 3], ∞).q
-- 2.5
def levelProfile(zs: [T], logRatio) ≔
  let q ≔ sigmoid(logRatio), r ≔ sigmoid(−logRatio), n ≔ sum(¬isMissing(zs)) − 1,
      { squares, logs } ≔ _filtered(zs, q, r)[T − 1], scale ≔ squares / n
  in { q ≔ q · scale, r ≔ r · scale, logLikelihood ≔ −(n · (ln(2 · π · scale) + 1) + logs) / 2 }

-- Each step may add this much rounding to a log-likelihood.
def _rounding ≔ 1e-13

-- The likelihood can have several peaks. Each that a grid shows is climbed, and must beat q = 0 and r = 0, the ends.
def _highest(score, T) ≔
  let lowest ≔ −2 · ln(T) − 8, spacing ≔ (12 + ln(T) − lowest) / 63, rounding ≔ _rounding · T,
      grid ≔ put(put(lowest + spacing · range(64), 0, −∞), 63, ∞), scores ≔ score(grid),
      left ≔ scores[1:63] − scores[:62], right ≔ scores[1:63] − scores[2:],
      starts ≔ [[grid[1 + i]] for i in which(min(left, right) ≥ 0 ∧ max(left, right) > rounding)],
      peak ≔ highestPeak(us ↦ [{ value ≔ score(u[0]), outputs ≔ zeros(0) } for u in us], starts, u ↦ u),
      end ≔ select(scores[0] ≥ scores[63], 0, 63)
  in if peak.value > scores[end] + rounding then peak.at[0] else grid[end]

-- The ln(q / r) at which the likelihood is highest. It moves with the data so as to keep the slope there at 0. O(T).
-- >>> bestLogRatio([0, 1, 2, 3])
-- inf
def bestLogRatio(zs: [T]) ≔
  let score(u) ≔ levelProfile(zs, u).logLikelihood, slope(u) ≔ ∂ score(u) / ∂ u, curvature(u) ≔ ∂ slope(u) / ∂ u,
      change(best) ≔
        let u ≔ select(abs(best) < ∞, best, 0) in select(abs(best) < ∞, −differential(slope(u)) / curvature(u), 0)
  in withDerivative(_highest(score, T), change)
