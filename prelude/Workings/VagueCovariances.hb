-- Covariances that keep a vague start apart from the noise that has come in since, for Prelude.Kalman's formulas.
--
-- The record {reach, rest} stands for reach·P0·reachᵀ + rest. That sum would round `rest` away, so it is never formed.
-- No step here asks whether a variance is 0, so derivatives hold there too. A `start` is the record {finite, diffuse}:
-- P0 without its ∞s, and 1 for each state that had one.

open Prelude.Factors

-- P0 itself, as {start, P}. O(k²).
-- >>> startingCovariance([[∞, 0], [0, 3]]).start.diffuse
-- [1, 0]
def startingCovariance(P0: [k, k]) ≔
  { start ≔ { finite ≔ finitePart(P0), diffuse ≔ einsum("ii->i", P0) = ∞ },
    P ≔ { reach ≔ identity(k), rest ≔ zeros(k, k) } }

-- A·P·Aᵀ + N. The start is let go before its reach underflows, which is slow. O(k³).
-- >>> propagated([[2]], { reach ≔ [[1]], rest ≔ [[1]] }, [[3]]).rest
-- [[7]]
def propagated(A, P, N) ≔
  let reach ≔ A @ P.reach, rest ≔ A @ P.rest @ transpose(A) + N
  in { reach ≔ select(0 < abs(reach) < 1e-120, 0, reach), rest ≔ (rest + transpose(rest)) / 2 }

-- P as one matrix, without what is still diffuse. O(k³).
-- >>> assembled({ finite ≔ [[5]] }, { reach ≔ [[2]], rest ≔ [[1]] })
-- [[21]]
def assembled(start, P) ≔ P.reach @ start.finite @ transpose(P.reach) + P.rest

-- The gain K = P·Hᵀ·S⁻¹ for S = H·P·Hᵀ + R, found by regressing on one sensor after another. It gives {K, decorrelate,
-- s}, where decorrelate·S·decorrelateᵀ is diagonal and holds the variances s. A sensor that is not `seen` has no
-- gain. One that `isDiffuse` gets the limit of its gain, and its variance over κ. O(m·(k + m)²).
-- >>> kalmanGain({ finite ≔ [[3]], diffuse ≔ [0] }, { reach ≔ [[1]], rest ≔ [[0]] }, [[1]], [[1]], [1], [0]).K
-- [[0.75]]
def kalmanGain(start, P, H: [m, k], R, seen, isDiffuse) ≔
  -- The residuals of the sensors, then of the states, are onState·x + onNoise·ε.
  let regress(i, onState, onNoise, variances) ≔
    if i ≥ m then { K ≔ −onNoise[m + range(k)], decorrelate ≔ onNoise[range(m)], s ≔ variances }
    else if ¬seen[i] then regress(i + 1, onState, onNoise, variances)
    else
      let h ≔ onState[i], reached ≔ h @ P.reach,
          covariances ≔ if isDiffuse[i] then onState @ (P.reach @ (start.diffuse · reached))
                        else onState @ (P.reach @ (start.finite @ reached) + P.rest @ h) + onNoise @ (R @ onNoise[i]),
          slopes ≔ select(positions(covariances) > i, covariances / covariances[i], 0) in
      regress(i + 1, onState − outer(slopes, h), onNoise − outer(slopes, onNoise[i]), put(variances, i, covariances[i]))
  in regress(0, concatenate(H, identity(k)), concatenate(identity(m), zeros(k, m)), zeros(m) + 1)

-- 1 at each step that needs a gain of its own. `step(t, P)` gives the next {P, covariance, loop}. While a constant model
-- sees the same sensors, its gain has settled, derivatives and all, once the covariance has stood nearly still for so
-- long that the loops since then have wiped out any error. A step for each 1, and O(m) for the rest.
-- >>> freshSteps((t, P) ↦ { P, covariance ≔ [[1]], loop ≔ [[0]] }, { rest ≔ [[1]] }, zeros(4, 1), 1)
-- [1, 1, 0, 0]
def freshSteps(step, P, seen: [T, m], isConstant) ≔
  let whole ≔ identity(rows(P.rest)),
      scan(t, P, last, memory, isSettled, isFresh) ≔
        if t ≥ T then isFresh
        else
          let isSame ≔ t > 0 ∧ all(seen[t] = seen[max(t − 1, 0)]) in
          if isSettled ∧ isSame then scan(t + 1, P, last, memory, 1, put(isFresh, t, 0))
          else
            let { P, covariance, loop } ≔ step(t, P), deviations ≔ sqrt(abs(einsum("ii->i", covariance))),
                isStill ≔ isSame ∧ all(abs(covariance − last) ≤ 1e-6 · outer(deviations, deviations)),
                memory ≔ if isStill then loop @ memory else whole
            in scan(t + 1, P, covariance, memory, all(abs(memory) < 1e-8), isFresh)
  in if isConstant then withDerivative(scan(0, P, P.rest, whole, 0, zeros(T) + 1), _ ↦ 0) else zeros(T) + 1
