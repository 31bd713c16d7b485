-- A hidden Markov model of the letters of a text. With two states, it learns to tell vowels from consonants.

open Prelude.DiscreteHmm

-- A model a little off uniform, so that training can tell its states apart.
fn firstModel(states: [], symbols: [], seed: [] ≔ 0) ↦
  let even ≔ hmmInit(states, symbols), shaken ≔ 1 + uniform(seed, reshape(range(states · symbols), states, symbols))
  in hmmModel(even.start, even.transition, shaken / lifted(shaken, einsum("sk->s", shaken)))

-- For each symbol, the state that is likeliest to emit it.
fn owners(model) ↦ einargmax("sk->k", model.emission)
