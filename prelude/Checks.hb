-- Input checks, for the other modules and for yours. Each gives 1, or stops the call with the caller's name for the
-- argument and the position that broke it. Use one as `require checkFinite(x) in …`. Each takes one pass.

-- Every entry is a number, and not ±∞.
-- >>> checkFinite([1, 2])
-- 1
def checkFinite(x) ≔ require abs(x) < ∞ else "a finite number is needed, not NaN or ∞" in 1

-- Every entry is finite and 0 or more, as probabilities and likelihoods are.
-- >>> checkWeights([0, 2.5])
-- 1
def checkWeights(w) ≔
  require 0 ≤ w < ∞ else "probabilities and likelihoods must be finite and not negative; these are not logarithms" in 1

-- A number of steps is whole, and 0 or more.
-- >>> checkSteps(12)
-- 1
def checkSteps(steps) ≔
  require 0 ≤ steps = floor(steps) < ∞ else "steps must be a whole number, 0 or more, but is {steps}" in 1

-- The second term lets a miss of exactly 0.005 pass, whichever way its sum was rounded.
def _sumTolerance ≔ 0.005 + 1e-12

-- Probabilities that sum to 1 along the last axis. Rows typed to a few digits may miss by 0.005.
-- >>> checkDistribution([[0.33, 0.67], [1, 0]])
-- 1
def checkDistribution(p) ≔
  require checkWeights(p) in
  let total ≔ if rank(p) = 1 then [sum(p)] else einsum("...j->...", p) in
  require abs(total − 1) ≤ _sumTolerance else "each row of probabilities must sum to 1; divide percentages by 100" in 1

-- R's data sets often code a censoring as 1 and an event as 2, so that mistake gets its own advice.
def _checkNotOneAndTwo(d) ≔
  if ¬all(d = 1 ∨ d = 2) then 1
  else require d = 1 else "an event is coded 1 and a censoring 0; if yours are coded 2 and 1, subtract 1" in 1

-- Event indicators: 1 for an event, 0 for a subject who was censored.
-- >>> checkEvents([1, 0, 1])
-- 1
def checkEvents(d) ≔
  require (if maximum(d) = 2 then _checkNotOneAndTwo(d) else 1) in
  require d = 0 ∨ d = 1
    else "an event is coded 1 and a censoring 0; with several kinds of event, mark only the kind to study" in 1
