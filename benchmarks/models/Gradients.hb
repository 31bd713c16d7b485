-- Likelihoods as a user would write them, each with its gradient.
open Prelude.LinearAlgebra

fn garch(p, r: [T]) ↦
  let e ≔ (r − p.μ)², h[t in range(T)] ≔ if t = 0 then 1 else p.ω + p.α · e[t − 1] + p.β · h[t − 1]
  in −sum(ln(2 · π · h) + e / h) / 2

fn hmm(p, y: [T]) ↦
  let s[t in range(T)] ≔
    let ahead ≔ if t = 0 then ones(p.transition[0]) / rows(p.transition) else s[t − 1].belief @ p.transition,
        joint ≔ ahead · p.emission[y[t]], total ≔ sum(joint)
    in { belief ≔ joint / total, total }
  in sum(ln(s.total))

fn kalman(p, zs: [T, m]) ↦
  let { F, H, Q, R } ≔ p,
      s[t in range(T)] ≔
        let x ≔ if t = 0 then zeros(rows(F)) else s[t − 1].x, P ≔ if t = 0 then identity(rows(F)) else s[t − 1].P,
            v ≔ zs[t] − H @ x, M ≔ P @ transpose(H), S ≔ H @ M + R, W ≔ solve(S, identity(m)), u ≔ W @ v
        in { x ≔ F @ (x + M @ u), P ≔ F @ (P − M @ W @ transpose(M)) @ transpose(F) + Q,
             score ≔ −(m · ln(2 · π) + logDet(S) + v @ u) / 2 }
  in sum(s.score)

fn crf(p, d) ↦
  let e ≔ d.x @ p.weights, T ≔ rows(e),
      α[t, j] ≔ e[t, j] + (if t = 0 then 0 else logSumExp(α[t − 1, i] + p.moves[i, j] for i))
  in sum(e[t, d.y[t]] for t) + sum(p.moves[d.y[t − 1], d.y[t]] for t in range(1, T)) − logSumExp(α[T − 1])

fn recurrent(p, x: [T, D]) ↦
  let h[t in range(T − 1)] ≔ tanh(p.U @ x[t] + (if t = 0 then zeros(rows(p.W)) else p.W @ h[t − 1]))
  in −sum((h @ transpose(p.V) − x[1:])²)

fn mixture(p, y: [n]) ↦
  sum(logSumExp(p.a[k] − logSumExp(p.a) − p.s[k] − ((y[i] − p.μ[k]) / exp(p.s[k]))² / 2 for k) for i)

fn cox(β, study) ↦
  let { t, d, x } ≔ study, η ≔ x @ β in sum(η[i] − logSumExp(η[j] for j if t[j] ≥ t[i]) for i if d[i] = 1)

def _both(f, p, data) ≔ let value ≔ f(p, data) in { value, slope ≔ ∂ value / ∂ p }

fn garchSlope(p, data) ↦ _both(garch, p, data)
fn hmmSlope(p, data) ↦ _both(hmm, p, data)
fn kalmanSlope(p, data) ↦ _both(kalman, p, data)
fn crfSlope(p, data) ↦ _both(crf, p, data)
fn recurrentSlope(p, data) ↦ _both(recurrent, p, data)
fn mixtureSlope(p, data) ↦ _both(mixture, p, data)
fn coxSlope(p, data) ↦ _both(cox, p, data)
