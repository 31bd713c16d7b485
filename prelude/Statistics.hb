-- Summaries of a sample. Each takes all the entries of a tensor of any rank. A NaN is an error; to leave missing
-- values out of a vector, pass `x[which(¬isMissing(x))]`.

def _checkPresent(x) ≔ require ¬isMissing(x) else "a value is missing" in 1

-- The sum of the entries; 0 if there are none. O(n).
-- >>> total([1, 2, 6])
-- 9
def total(x) ≔ let _ ≔ _checkPresent(x) in sum(x)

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
  let _ ≔ _checkPresent(x), n ≔ size(x), ordered ≔ sort(reshape(x, n))
  in ordered[floor((n − 1) / 2)] / 2 + ordered[floor(n / 2)] / 2
