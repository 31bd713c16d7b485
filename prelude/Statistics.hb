-- Summaries of a sample. Each takes all the entries of a tensor of any rank. A NaN is an error; to leave missing
-- values out of a vector, pass `[v for v in x if ¬isMissing(v)]`.

def _checkPresent(x) ≔ require ¬isMissing(x) else "a value is missing" in 1

-- The sum of the entries; 0 if there are none. O(n).
-- >>> total([1, 2, 6])
-- 9
def total(x) ≔ require _checkPresent(x) in sum(x)

-- The arithmetic mean of one entry or more. O(n).
-- >>> mean([1, 2, 6])
-- 3
def mean(x) ≔ require size(x) > 0 else "a mean needs at least one value" in total(x) / size(x)

-- The sample variance of two entries or more, dividing by n − 1. A large mean costs no digits. O(n).
-- >>> variance([1, 2, 6])
-- 7
def variance(x) ≔
  require size(x) > 1 else "a variance needs at least two values" in
  require abs(x) < ∞ else "a variance needs finite values, with none missing" in
  -- The second centring takes out what rounding left of the first.
  let centred ≔ x − sum(x) / size(x) in sum((centred − sum(centred) / size(x))²) / (size(x) − 1)

-- The sample standard deviation: the square root of `variance`. O(n).
-- >>> std([1, 3, 5])
-- 2
def std(x) ≔ sqrt(variance(x))

-- The middle entry in order of size, or the mean of the middle two. O(n log n).
-- >>> median([7, 1, 2, 4])
-- 3
def median(x) ≔
  require size(x) > 0 else "a median needs at least one value" in
  require _checkPresent(x) in
  let n ≔ size(x), ordered ≔ sort(reshape(x, n))
  in ordered[floor((n − 1) / 2)] / 2 + ordered[floor(n / 2)] / 2

-- The quantiles at the probabilities p, in the shape of p. They interpolate between the sorted entries, which stand at
-- 0, 1/(n − 1), …, 1; this is the default of R and of NumPy. O(n log n).
-- >>> quantile([7, 1, 2, 4], [0, 0.25, 0.5])
-- [1, 1.75, 3]
def quantile(x, p) ≔
  require size(x) > 0 else "a quantile needs at least one value" in
  require 0 ≤ p ≤ 1 else "a quantile needs a probability, from 0 to 1" in
  require _checkPresent(x) in
  -- On an entry, the line to the next one gives the slope in p; on the last, the line from the one before.
  let last ≔ size(x) − 1, ordered ≔ sort(reshape(x, size(x))), left ≔ max(min(floor(p · last), last − 1), 0),
      below ≔ ordered[left], above ≔ ordered[min(left + 1, last)], share ≔ p · last − left,
      isInfinite ≔ max(abs(below), abs(above)) = ∞, nearer ≔ select(share = 1, above, below)
  in select(below = above ∨ (isInfinite ∧ share = floor(share)), nearer, (1 − share) · below + share · above)
