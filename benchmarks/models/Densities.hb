-- Each model twice, for benchmarks/densities.py: with ∼, and as its formula by hand. p has three entries.
open Prelude.Distributions
open Prelude.Optimize

def _line(p, x) ≔ p[0] + p[1] · x

-- This puts the optimiser in the cache.
def warmUp(p, x, y) ≔ −sum((y − _line(p, x) − p[2] · x²)²)

def normal(p, x, y) ≔ y ∼ Normal(_line(p, x), exp(p[2]))
def normalByHand(p, x, y: [n]) ≔ −sum((y − _line(p, x))²) / (2 · exp(p[2])²) − n · (p[2] + ln(2 · π) / 2)

def volatility(p, x, y) ≔ y ∼ Normal(p[2], exp(_line(p, x)))
def volatilityByHand(p, x, y) ≔ let σ ≔ exp(_line(p, x)) in −sum(((y − p[2]) / σ)² / 2 + ln(σ) + ln(2 · π) / 2)

def student(p, x, y) ≔ y ∼ StudentT(exp(p[2]), _line(p, x), 1)
def studentByHand(p, x, y: [n]) ≔
  let ν ≔ exp(p[2])
  in n · (lnGamma((ν + 1) / 2) − lnGamma(ν / 2) − ln(ν · π) / 2) − (ν + 1) / 2 · sum(ln1p((y − _line(p, x))² / ν))

def logistic(p, x, y) ≔ y ∼ Bernoulli(logit ≔ _line(p, x) + p[2] · x²)
def logisticByHand(p, x, y) ≔ let η ≔ _line(p, x) + p[2] · x² in sum(y · η − softplus(η))

def binomial(p, x, y) ≔ y ∼ Binomial(20, logit ≔ _line(p, x) + p[2] · x²)
def binomialByHand(p, x, y) ≔
  let η ≔ _line(p, x) + p[2] · x² in sum(y · η − 20 · softplus(η) + (lnGamma(21) − lnGamma(y + 1) − lnGamma(21 − y)))

def poisson(p, x, y) ≔ y ∼ Poisson(log ≔ _line(p, x) + p[2] · x²)
def poissonByHand(p, x, y) ≔ let η ≔ _line(p, x) + p[2] · x² in sum(y · η − exp(η) − lnGamma(y + 1))

def indexed(p, x, y) ≔ sum(y[i] ∼ Poisson(log ≔ _line(p, x[i]) + p[2] · x[i]²) for i)
def indexedByHand(p, x, y) ≔ sum(let η ≔ _line(p, x[i]) + p[2] · x[i]² in y[i] · η − exp(η) − lnGamma(y[i] + 1) for i)

def overdispersed(p, x, y) ≔ y ∼ NegativeBinomial(exp(_line(p, x)), exp(p[2]))
def overdispersedByHand(p, x, y) ≔
  let μ ≔ exp(_line(p, x)), r ≔ exp(−p[2])
  in sum(lnGamma(y + r) − lnGamma(r) − lnGamma(y + 1) + r · ln(r / (r + μ)) + y · ln(μ / (r + μ)))

def gamma(p, x, y) ≔ y ∼ Gamma(exp(p[2]), exp(_line(p, x)))
def gammaByHand(p, x, y) ≔
  let a ≔ exp(p[2]), b ≔ exp(_line(p, x)) in sum(a · ln(b) − lnGamma(a) + (a − 1) · ln(y) − b · y)

def weibull(p, x, y) ≔ y ∼ Weibull(exp(p[2]), exp(_line(p, x)))
def weibullByHand(p, x, y) ≔
  let k ≔ exp(p[2]), z ≔ k · (ln(y) − ln(exp(_line(p, x)))) in sum(ln(k) − ln(y) + z − exp(z))

-- A hundred steps, as in a fit, so that work on the data alone is done once.
def _repeated(f, p) ≔
  let from(step, total) ≔ if step ≥ 100 then total else from(step + 1, total + f(p + step · 1e-9)) in from(0, 0)

fn values(model, p, x, y) ↦ _repeated(p ↦ model(p, x, y), p)

fn gradient(model, p, x, y) ↦ let u ≔ model(p, x, y) in u + sum(∂ u / ∂ p)

fn gradients(model, p, x, y) ↦ _repeated(p ↦ gradient(model, p, x, y), p)

fn fit(model, p, x, y) ↦ maximumLikelihood(p ↦ model(p, x, y), p).at
