-- Models with random effects, each as a user would write it.
open Prelude.LinearAlgebra
open Prelude.RandomEffects

fn oneWay(y: [n], a: [n] in A) ↦
  fitMixed((p, u) ↦ sum([u ∼ Normal(0, p.sd), y ∼ Normal(p.μ + u[a], p.σ)]), { μ ≔ 0, sd ≔ 1, σ ≔ 1 }, zeros(A),
           atLeast ≔ { sd ≔ 0, σ ≔ 0 })

fn twoWay(y: [n], a: [n] in A, b: [n] in B) ↦
  let joint(p, u) ≔ sum([u.a ∼ Normal(0, p.sd[0]), u.b ∼ Normal(0, p.sd[1]), y ∼ Normal(p.μ + u.a[a] + u.b[b], p.σ)])
  in fitMixed(joint, { μ ≔ 0, sd ≔ [1, 1], σ ≔ 1 }, { a ≔ zeros(A), b ≔ zeros(B) }, atLeast ≔ { sd ≔ 0, σ ≔ 0 })

def _lines(β, u, a, z) ≔ β[0] + u[a, 0] + (β[1] + u[a, 1]) · z

fn slopes(y: [n], a: [n] in A, z: [n]) ↦
  fitMixed((p, u) ↦ sum([u ∼ MultiNormal([0, 0], p.Σ), y ∼ Normal(_lines(p.β, u, a, z), p.σ)]),
           { β ≔ [0, 0], Σ ≔ identity(2), σ ≔ 1 }, zeros(A, 2), atLeast ≔ { σ ≔ 0 }, within ≔ { Σ ≔ Covariance })

fn logisticSlopes(y: [n], a: [n] in A, z: [n]) ↦
  fitMixed((p, u) ↦ sum([u ∼ MultiNormal([0, 0], p.Σ), y ∼ Bernoulli(logit ≔ _lines(p.β, u, a, z))]),
           { β ≔ [0, 0], Σ ≔ identity(2) }, zeros(A, 2), within ≔ { Σ ≔ Covariance })

fn binomial(y: [m], n: [m], x: [m, k], a: [m] in A) ↦
  fitMixed((p, u) ↦ sum([u ∼ Normal(0, p.sd), y ∼ Binomial(n, logit ≔ x @ p.β + u[a])]), { β ≔ zeros(k), sd ≔ 1 },
           zeros(A), atLeast ≔ { sd ≔ 0 })

def _overTime(observed, T) ≔
  let joint(p, h) ≔
    sum([h[0] ∼ Normal(0, p.sd / sqrt(1 − p.φ²)), h[1:] ∼ Normal(p.φ · h[:T − 1], p.sd), observed(p.μ + h)])
  in fitMixed(joint, { μ ≔ 0, sd ≔ 0.5, φ ≔ 0 }, zeros(T), atLeast ≔ { sd ≔ 0, φ ≔ −1 }, atMost ≔ { φ ≔ 1 })

fn counts(y: [T]) ↦ _overTime(η ↦ y ∼ Poisson(log ≔ η), T)

fn volatility(y: [T]) ↦ _overTime(h ↦ y ∼ Normal(0, exp(h / 2)), T)
