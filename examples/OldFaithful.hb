-- Kinds of eruption at Old Faithful. A row of `eruptions` is the wait before one and its duration.

open Prelude.HiddenMarkov

-- Fits Gaussian states with full covariances, and gives the share of the eruptions that each accounts for.
fn kinds(eruptions: [T, 2], states: []) ↦ let fit ≔ fitGaussian(eruptions, states) in { fit, shares ≔ fit.shares }
