-- GARCH(1, 1): each return is normal, with variance ω + α·(the last return)² + β·(the last variance).
open Prelude.Optimize
open Prelude.Statistics

def _score(returns, ω, α, β, t, spread, sofar) ≔
  if t ≥ count(returns) then sofar
  else _score(returns, ω, α, β, t + 1, ω + α · returns[t]² + β · spread,
              sofar − (ln(2 · π · spread) + returns[t]² / spread) / 2)

-- The log-likelihood of p = (ω, α, β), starting from the sample's variance; −∞ unless the process is stationary.
def logLikelihood(p: [3], returns: [T]) ≔
  if p[0] > 0 ∧ p[1] ≥ 0 ∧ p[2] ≥ 0 ∧ p[1] + p[2] < 1
  then _score(returns, p[0], p[1], p[2], 0, variance(returns), 0)
  else −∞

-- Maximum likelihood, for returns in any units.
fn fit(returns: [T]) ↦ maximize(logLikelihood, [0.1 · variance(returns), 0.1, 0.8], returns)
