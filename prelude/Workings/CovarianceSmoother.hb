-- The smoother as Durbin and Koopman state it. After a pass of the filter, it gathers what the later measurements say
-- of the filter's error: a slope r and a curvature N. With L = I − K·h,
--
--   each step           x̂ = x + P·r              V = P − P·N·P
--   each measurement    r = hᵀ·v / S + Lᵀ·r      N = hᵀ·h / S + Lᵀ·N·L
--   then                r = Fᵀ·r                 N = Fᵀ·N·F
--
-- V would cancel after a vague start. So the filter here is their augmented one, which takes the start's vague part δ
-- as known. The means are linear in δ, so x, v and r have a row for δ = 0 and one for each entry of δ.
open Prelude.Factors
open Prelude.LinearAlgebra
open Prelude.Workings.CovarianceFilter
open Prelude.Workings.StateSpace

-- x and P for each step; K, 1 / S and v for each measurement; and the `largest` terms of each variance.
def _filtered(zs: [T, m], model, x0: [c, k], P0) ≔
  let { n, states } ≔ model,
      run(j, x, P, largest, steps, gains) ≔
        if j ≥ T · m then { largest, steps, gains }
        else
          let { t, i, F, Q, h, r } ≔ turnOf(model, j), isSeen ≔ ¬isMissing(zs[t, i]),
              { x, P, largest } ≔ if i > 0 then { x, P, largest }
                                  else { x ≔ unlessTiny(x @ transpose(F)), P ≔ sandwiched(F, P) + Q,
                                         largest ≔ max(largest, F² @ variancesOf(P) + variancesOf(Q)) },
              v ≔ select(isSeen ∧ range(c) = 0, zs[t, i], 0) − x @ h, S ≔ h @ P @ h + select(isSeen, r, 1),
              precision ≔ isSeen / S, K ≔ P @ h · precision, x ≔ x + outer(v, K), P ≔ P − outer(K, h @ P)
          in run(j + 1, x, P, largest, withRow(steps, t, { x ≔ x[:, :k], P ≔ P[:k, :k] }),
                 withRow(gains, j, { K, precision, v }))
  in run(0, x0 @ states, sandwiched(transpose(states), P0), zeros(n), { x ≔ zeros(T, c, k), P ≔ zeros(T, k, k) },
         { K ≔ zeros(T · m, n), precision ≔ zeros(T · m), v ≔ zeros(T · m, c) })

-- δ is a regression of the first v on the others. Its prior has the covariance W, or none where it is not `finite`.
-- Gives the `weights` [1, δ] of the rows, the `spread` of δ, the `doubt` in it, and the deviance of the measurements.
def _regressed(gains, seen, W, finite) ≔
  let { v, precision } ≔ gains, products ≔ einsum("j,ja,jb->ab", precision, v, v), information ≔ products[1:, 1:],
      scaled ≔ information @ W + finite, inverse ≔ solve(scaled, identity(rows(W))), y ≔ −(inverse @ products[0, 1:]),
      weights ≔ concatenate([1], W @ y), spread ≔ W @ inverse, condition ≔ variancesOf(information) @ variancesOf(spread),
      measured ≔ sum(precision · (v @ weights)² − ln(precision + (¬seen)) + seen · ln(2 · π))
  in { weights, spread, doubt ≔ lastBit · sqrt(condition · (condition + weights² @ variancesOf(products))),
       deviance ≔ measured + y @ finite @ W @ y + lnAbsDet(scaled) − (rows(W) − sum(finite)) · ln(2 · π) }

-- Turns x and P into x̂ and V. The filter's rounding must be small beside both V and 1 / N.
def _smoothed(model, filtered, δ) ≔
  let { k, m, n } ≔ model, { gains, steps, largest } ≔ filtered, limit ≔ mostDoubt / lastBit,
      run(j, r, N, state, isSound) ≔
        if j < 0 then { state, isSound }
        else
          let { t, i, F, h } ≔ turnOf(model, j), { K, precision, v } ≔ gains[j],
              { state, isSound } ≔
                if i < m − 1 then { state, isSound }
                else let P ≔ state.covariances[t], x ≔ steps.x[t] + r[:, :k] @ P,
                         V ≔ symmetricPart(P − P @ N[:k, :k] @ P + sandwiched(transpose(x[1:]), δ.spread))
                     in { state ≔ withRow(state, t, { means ≔ δ.weights @ x, covariances ≔ V }),
                          isSound ≔ isSound ∧ all(largest[:k] + variancesOf(N)[:k] @ P² ≤ limit · einsum("ii->i", V)) },
              r ≔ r + outer(precision · v − r @ K, h), N ≔ josephForm(N, h, K, precision),
              before ≔ if i > 0 then { r, N } else { r ≔ r @ F, N ≔ sandwiched(transpose(F), N) }
          in run(j − 1, before.r, before.N, state, isSound ∧ largest @ variancesOf(N) ≤ limit)
  in run(rows(gains.v) − 1, zeros(columns(gains.v), n), zeros(n, n),
         { means ≔ zeros(rows(steps.x), k), covariances ≔ steps.P }, 1)

-- A variance is vague if it is this many times the largest noise.
def _vague ≔ 2^7

-- {state, logLikelihood, isSound}. The last says whether rounding has left them sound, which it cannot tell if a vague
-- state starts correlated with another. O((k + m)³) a step.
-- >>> covarianceSmoother([[4], [5]], stateSpace(2, [[1]], [[1]], [[0]], [[1]], [0]), [[∞]]).state.means
-- [[4.5], [4.5]]
def covarianceSmoother(zs: [T, m], model, P0: [k, k]) ≔
  let P ≔ symmetricPart(finitePart(P0)), isVague ≔ variancesOf(P0) > _vague · max(maximum(model.Q), maximum(model.R), 0),
      vague ≔ identity(k)[which(isVague)], infinite ≔ diagonal(vague @ (variancesOf(P0) = ∞)), system ≔ oneAtATime(model),
      filtered ≔ _filtered(zs, system, concatenate([model.x0], vague), select(outer(isVague, isVague), 0, P)),
      δ ≔ _regressed(filtered.gains, flatten(¬isMissing(zs)), sandwiched(vague, P) + infinite,
                     identity(rows(vague)) − infinite),
      { state, isSound } ≔ _smoothed(system, filtered, δ), isFinite ≔ abs(δ.deviance) + sum(abs(state.means)) < ∞
  in { state, logLikelihood ≔ 0 − δ.deviance / 2,
       isSound ≔ isSound ∧ isFinite ∧ δ.doubt ≤ mostDoubt ∧ all(vague @ P = 0 ∨ vague) }
