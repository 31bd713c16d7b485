-- An emission family that the prelude lacks: the inverse Gaussian, a skewed law for waiting times.

open Prelude.HiddenMarkov

def byState(table, v) ≔ einsum("t,s->ts", rowOnes(table), v)

-- The T×S log-densities, 0 where a wait is missing.
def waldLogEm(waits, law) ≔
  let x ≔ einsum("t,s->ts", waits, ones(law.means)), μ ≔ byState(x, law.means), λ ≔ byState(x, law.shapes)
  in select(isMissing(x), 0, ln(λ / (2 · π · x³)) / 2 − λ · (x − μ)² / (2 · μ² · x))

-- The weighted maximum-likelihood estimates. They have a closed form, so the previous ones go unused.
def waldUpdate(waits, weights, previous) ≔
  let means ≔ stateMeans(waits, weights)
  in { means ≔ means, shapes ≔ 1 / (stateMeans(1 / waits, weights) − 1 / means) }

def waldGuess(waits, states, seed) ≔ waldUpdate(waits, randomWeights(waits, states, seed), 0)

-- The shape grows without bound when a state closes in on one value.
def waldIsSound(waits, law) ≔ minimum(0 < law.shapes < 1e8 · law.means)

fn fitWald(waits: [T], states: []) ↦
  require isMissing(waits) ∨ 0 < waits < ∞ else "a wait must be above 0" in
  fitHmm(waldLogEm, waldUpdate, waldGuess, waits, states, perState ≔ 2, isSound ≔ waldIsSound)
