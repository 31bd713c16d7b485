-- An emission family that the prelude lacks: the inverse Gaussian, a skewed law for waiting times.

open Prelude.HiddenMarkov

-- A distribution is a record of definitions. This one needs only its density.
def Wald(μ, λ) ≔ { logDensity ≔ x ↦ ln(λ / (2 · π · x³)) / 2 − λ · (x − μ)² / (2 · μ² · x) }

-- The T×S log-densities, 0 where a wait is missing.
def waldLogEm(waits, law) ≔ distributionLogEm(waits, Wald(law.means, law.shapes))

-- The weighted maximum-likelihood estimates. They have a closed form, so the previous ones go unused.
def waldUpdate(waits, weights, previous) ≔
  let means ≔ stateMeans(waits, weights) in { means, shapes ≔ 1 / (stateMeans(1 / waits, weights) − 1 / means) }

def waldGuess(waits, states, seed) ≔ waldUpdate(waits, randomWeights(waits, states, seed), 0)

-- The shape grows without bound when a state closes in on one value.
def waldIsSound(waits, law) ≔ all(0 < law.shapes < 1e8 · law.means)

fn fitWald(waits: [T], states: []) ↦
  require isMissing(waits) ∨ 0 < waits < ∞ else "a wait must be above 0" in
  fitHmm(waldLogEm, waldUpdate, waldGuess, waits, states, perState ≔ 2, isSound ≔ waldIsSound)
