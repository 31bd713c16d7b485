-- Ten models from the textbooks, each as it stands on the page. textbook.py fits them to the books' data.
open Prelude.Calculus
open Prelude.Distributions
open Prelude.LinearAlgebra
open Prelude.Optimize
open Prelude.Statistics

-- Proportional odds. The answer y is the number of cuts below a hidden logistic score, and `count` people gave it.
fn ordinal(y: [n] in K, x: covariates [n, k], count: [n]) ↦
  let ℓ(p) ≔ let c ≔ concatenate([−∞], p.cuts, [∞]) in count @ logBetween(Logistic(x @ p.β, 1), c[y], c[y + 1])
  in maximumLikelihood(ℓ, { β ≔ zeros(k), cuts ≔ range(K − 1) }, within ≔ { cuts ≔ Ordered })

-- Negative binomial counts with extra zeros, whose chance depends on z.
fn zeroInflated(y: [n], x: covariates [n, k], z: covariates [n, m]) ↦
  let ℓ(p) ≔ y ∼ ZeroInflated(sigmoid(p.γ0 + z @ p.γ), NegativeBinomial(exp(p.β0 + x @ p.β), p.a))
  in maximumLikelihood(ℓ, { β0 ≔ 0, β ≔ zeros(k), γ0 ≔ 0, γ ≔ zeros(m), a ≔ 1 }, atLeast ≔ { a ≔ 0 })

-- Tobin's censored regression: whatever would be below 0 is seen as 0.
fn tobit(y: [n], x: covariates [n, k]) ↦
  let ℓ(p) ≔ let wish ≔ Normal(p.α + x @ p.β, p.σ) in select(y > 0, wish.logDensity(y), wish.logCdf(0))
  in maximumLikelihood(ℓ, { α ≔ 0, β ≔ zeros(k), σ ≔ 1 }, atLeast ≔ { σ ≔ 0 })

-- A Markov chain in continuous time, seen at visits. The last state is death, whose time is known exactly. `guess` has
-- a rate for each move that can happen, and 0 elsewhere. Gives the rates, and the mean stay in each living state.
fn multiState(patient: labels [n], time: [n], state: [n] in S, guess: [S, S]) ↦
  let step(rates, i) ≔
    let Q ≔ rates − diagonal(rates @ ones(S)), P ≔ expm((time[i] − time[i − 1]) · Q)[state[i − 1]]
    in ln(if state[i] = S − 1 then P @ rates[:, S − 1] else P[state[i]]),
      ℓ(rates) ≔ sum(step(rates, i) for i in range(1, n) if patient[i] = patient[i − 1]),
      fit ≔ maximumLikelihood(ℓ, guess, atLeast ≔ 0, atMost ≔ select(guess > 0, ∞, 0))
  in { fit, stay ≔ derived(fit, rates ↦ 1 / (rates[:S − 1] @ ones(S))) }

-- Lotka and Volterra's hares and lynx, counted with log-normal errors.
fn predatorPrey(years: [T], pelts: [T, 2]) ↦
  let ℓ(p) ≔
    let z ≔ solveOde((t, z) ↦ z · [p.α − p.β · z[1], p.δ · z[0] − p.γ], p.z0, years)
    in sum(pelts[t] ∼ LogNormal(ln(z[t]), p.σ) for t)
  in maximumLikelihood(ℓ, { α ≔ 0.5, β ≔ 0.025, γ ≔ 0.8, δ ≔ 0.025, z0 ≔ pelts[0], σ ≔ [0.5, 0.5] }, atLeast ≔ 0)

-- A mixture of K normal clusters, each with its own covariance, from a guess at their centres.
fn clusters(x: [n, D], centres: [K, D]) ↦
  let start ≔ { weights ≔ ones(K) / K, μ ≔ centres, Σ ≔ [identity(D) for k in range(K)] }
  in maximumLikelihood(p ↦ x ∼ Mixture(p.weights, MultiNormal(p.μ, p.Σ)), start,
                       within ≔ { weights ≔ Simplex, Σ ≔ Covariance })

-- Potthoff and Roy's growth curves: a line for each group, and any covariance between the ages.
fn growth(y: [n, T], ages: [T], group: [n] in G) ↦
  maximumLikelihood(p ↦ y ∼ MultiNormal([p.intercept[g] + p.slope[g] · ages for g in group], p.Σ),
                    { intercept ≔ zeros(G), slope ≔ zeros(G), Σ ≔ identity(T) }, within ≔ { Σ ≔ Covariance })

-- Michaelis and Menten's rate of a reaction, for each group. The model is curved, so the band is the profile's.
fn kinetics(rate: [n], c: [n], g: [n] in G) ↦
  maximumLikelihood(p ↦ rate ∼ Normal(p.V[g] · c / (p.K[g] + c), p.σ), { V ≔ ones(G), K ≔ ones(G), σ ≔ 1 },
                    atLeast ≔ 0, profile ≔ 1)

-- A distribution of one's own: the generalised extreme value, for ξ ≠ 0.
def Gev(μ, σ, ξ) ≔
  { logDensity ≔ x ↦ let s ≔ ln1p(ξ · (x − μ) / σ) / ξ in −ln(σ) − (1 + ξ) · s − exp(−s),
    quantile ≔ p ↦ μ + σ · ((−ln(p))^−ξ − 1) / ξ }

-- Yearly maxima, and the level that is passed once in a hundred years.
fn extremes(maxima: [n]) ↦
  let start ≔ { μ ≔ mean(maxima), σ ≔ sqrt(variance(maxima)), ξ ≔ 0.1 },
      fit ≔ maximumLikelihood(p ↦ maxima ∼ Gev(p.μ, p.σ, p.ξ), start, atLeast ≔ { σ ≔ 0 })
  in { fit, century ≔ derived(fit, p ↦ Gev(p.μ, p.σ, p.ξ).quantile(0.99)) }

-- Poisson regression of repeated counts. The errors allow for any spread, and any dependence within a patient.
fn repeatedCounts(y: [n], x: covariates [n, k], patient: labels [n]) ↦
  maximumLikelihood(p ↦ Poisson(log ≔ p.α + x @ p.β).logDensity(y), { α ≔ 0, β ≔ zeros(k) }, cluster ≔ patient)
