-- GARCH(1, 1): each return is normal, with variance ω + α·(the last return)² + β·(the last variance).
open Prelude.Distributions
open Prelude.Optimize
open Prelude.Statistics

-- The log-likelihood of p = {ω, α, β}, starting from the sample's variance.
def logLikelihood(p, r: [T]) ≔
  let h[t in range(T)] ≔ if t = 0 then variance(r) else p.ω + p.α · r[t − 1]² + p.β · h[t − 1]
  in r ∼ Normal(0, sqrt(h))

-- Estimates and standard errors, for returns in any units.
fn fit(returns: [T]) ↦
  maximumLikelihood(logLikelihood, { ω ≔ 0.1 · variance(returns), α ≔ 0.1, β ≔ 0.8 }, returns, atLeast ≔ 0)
