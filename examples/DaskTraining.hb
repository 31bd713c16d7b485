-- A hidden Markov model of the letters of a text. With two states, it learns to tell vowels from consonants.

open Prelude.DiscreteHmm

-- A model a little off uniform, so that training can tell its states apart.
fn firstModel(states: [], symbols: [], seed: [] ≔ 0) ↦
  let shaken ≔ [1 + uniform(seed, s · symbols + k) for s in range(states), k in range(symbols)]
  in { hmmInit(states, symbols) with emission ≔ [row / sum(row) for row in shaken] }

-- For each symbol, the state that is likeliest to emit it.
fn owners(model) ↦ [argmax(model.emission[s, k] for s) for k]
