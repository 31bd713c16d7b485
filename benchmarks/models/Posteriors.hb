-- The posteriors of posteriors.py. posterior_peers.py has the same ones for NumPyro and PyMC.
open Prelude.Bayes
open Prelude.Distributions
open Prelude.HiddenMarkov

fn schools(y: [J], sigma, seed) ↦
  let model(p) ≔ sum([p.z ∼ Normal(0, 1), p.mu ∼ Normal(0, 5), p.tau ∼ Cauchy(0, 5), y ∼ Normal(p.mu + p.tau · p.z, sigma)])
  in posterior(model, { z ≔ zeros(J), mu ≔ 0, tau ≔ 1 }, atLeast ≔ { tau ≔ 0 }, seed ≔ seed)

fn trend(x, y, seed) ↦
  let model(p) ≔ sum([p.a ∼ Normal(0, 100), p.b ∼ Normal(0, 1), p.sd ∼ Exponential(1), y ∼ Normal(p.a + p.b · x, p.sd)])
  in posterior(model, { a ≔ 0, b ≔ 0, sd ≔ 1 }, atLeast ≔ { sd ≔ 0 }, seed ≔ seed)

fn logistic(x: [n, k], y, seed) ↦
  posterior(p ↦ (p.b ∼ Normal(0, 1)) + (y ∼ Bernoulli(logit ≔ x @ p.b)), { b ≔ zeros(k) }, seed ≔ seed)

fn groups(g, x, y, seed) ↦
  let model(p) ≔
    sum([p.z ∼ Normal(0, 1), [p.a, p.b] ∼ Normal(0, 10), [p.tau, p.sd] ∼ Exponential(1),
         y ∼ Normal(p.a + p.tau · p.z[g] + p.b · x, p.sd)])
  in posterior(model, { z ≔ zeros(maximum(g) + 1), a ≔ 0, b ≔ 0, tau ≔ 1, sd ≔ 1 }, atLeast ≔ { tau ≔ 0, sd ≔ 0 }, seed ≔ seed)

fn garch(y: [T], seed) ↦
  let model(p) ≔
    let h[t in range(T)] ≔ if t = 0 then 1 else p.omega + p.alpha · (y[t − 1] − p.mu)² + p.beta · h[t − 1]
    in (p.mu ∼ Normal(0, 1)) + (p.omega ∼ Exponential(1)) + (y ∼ Normal(p.mu, sqrt(h)))
  in posterior(model, { mu ≔ 0, omega ≔ 1, alpha ≔ 0.5, beta ≔ 0.5 }, atLeast ≔ { omega ≔ 0, alpha ≔ 0, beta ≔ 0 },
               atMost ≔ { alpha ≔ 1, beta ≔ 1 }, seed ≔ seed)

fn regimes(y, seed) ↦
  let model(p) ≔
    let moves ≔ [[p.stay[0], 1 − p.stay[0]], [1 − p.stay[1], p.stay[1]]]
    in (p.mu ∼ Normal([3, 10], 1)) + logLikelihood(normalLogEm(y, p.mu, [1, 1]), moves, [0.5, 0.5])
  in posterior(model, { mu ≔ [3, 10], stay ≔ [0.5, 0.5] }, atLeast ≔ { stay ≔ 0 }, atMost ≔ { stay ≔ 1 },
               within ≔ { mu ≔ Ordered }, seed ≔ seed)

fn process(x: [n], y, seed) ↦
  let model(p) ≔
    let K ≔ [p.height² · exp(−((x[i] − x[j]) / p.width)² / 2) + (i = j) · p.sd² for i, j]
    in (flatten(p) ∼ LogNormal(0, 1)) + (y ∼ MultiNormal(zeros(n), K))
  in posterior(model, { height ≔ 1, width ≔ 1, sd ≔ 1 }, atLeast ≔ 0, seed ≔ seed)

fn items(y: [pupils, questions], seed) ↦
  let model(p) ≔
    sum([p.skill ∼ Normal(0, 1), p.hardness ∼ Normal(0, 2), p.slope ∼ LogNormal(0, 0.5),
         y ∼ Bernoulli(logit ≔ [p.slope[j] · (p.skill[i] − p.hardness[j]) for i, j])])
  in posterior(model, { skill ≔ zeros(pupils), hardness ≔ zeros(questions), slope ≔ ones(questions) },
               atLeast ≔ { slope ≔ 0 }, seed ≔ seed)

fn areas(y: [n], seed) ↦
  let model(p) ≔ sum([p.mu ∼ Normal(0, 5), p.tau ∼ Exponential(1), p.u ∼ Normal(p.mu, p.tau), y ∼ Poisson(log ≔ p.u)])
  in posterior(model, { u ≔ zeros(n), mu ≔ 0, tau ≔ 1 }, atLeast ≔ { tau ≔ 0 }, seed ≔ seed)
