-- Growth curves. Sizes are above 0, and a rate is per unit of time.

open Prelude.Checks

def _centred(v) ≔ v − sum(v) / count(v)

-- The logistic curve that starts at `start` and levels off at `capacity`, at times of any shape. One pass.
-- >>> logisticGrowth([0, ln(9), ∞], 10, 1, 100)
-- [10, 50, 100]
def logisticGrowth(t, start: [], rate: [], capacity: []) ≔
  require 0 < start < capacity else "start must lie between 0 and the capacity {capacity}, but is {start}" in
  capacity / (1 + (capacity / start − 1) · exp(−rate · t))

-- Exponential growth through n sizes, by least squares on their logarithms: {rate, doublingTime}. O(n).
-- >>> fitGrowth([0, 3, 6], [5, 10, 20])
-- { rate ≔ 0.231049, doublingTime ≔ 3 }
-- >>> fitGrowth([0, 3], [5, 0])
-- error: a size must be above 0
fn fitGrowth(t: [n], sizes: [n]) ↦
  let _ ≔ checkFinite(t), _ ≔ checkFinite(sizes) in
  require sizes > 0 else "a size must be above 0" in
  require minimum(t) < maximum(t) else "t needs two different times" in
  let rate ≔ sum(_centred(t) · _centred(ln(sizes))) / sum(_centred(t)²)
  in { rate ≔ rate, doublingTime ≔ ln(2) / rate }
