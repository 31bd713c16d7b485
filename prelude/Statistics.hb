-- Summaries of a sample, and splines. A summary takes all the entries of a tensor of any rank. A NaN is an error; to
-- leave missing values out of a vector, pass `[v for v in x if ¬isMissing(v)]`.

def _checkPresent(x) ≔ require ¬isMissing(x) else "a value is missing" in 1

-- The sum of the entries; 0 if there are none. O(n).
-- >>> total([1, 2, 6])
-- 9
def total(x) ≔
  -- A missing entry makes the sum NaN, so only then is there one to look for.
  let s ≔ sum(x) in require (if isMissing(s) then _checkPresent(x) else 1) in s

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

def _mostKnots ≔ 1000

def _checkKnots(knots: [k]) ≔
  let most ≔ _mostKnots in
  require 2 ≤ k ≤ most else "a spline needs from 2 to {most} knots, the outer two included, but has {k}" in
  require abs(knots) < ∞ else "a knot must be a finite number" in
  require positions(knots) = 0 ∨ knots > knots[max(positions(knots) − 1, 0)]
    else "each knot must be above the one before; sort them, and drop any repeats" in 1

-- A basis for a curved effect of x: the natural cubic splines with these k increasing knots, which are straight beyond
-- the outer two. It is n×(k − 1), with no constant. Column a is 1 at knot a + 1 and 0 at the others, so its coefficient
-- is the effect at that knot, measured from the first. For new data, pass the same knots. O(n·k + k³).
-- >>> naturalSpline([0, 0.5, 2, 3], [0, 1, 2])
-- [[0, 0], [0.6875, -0.09375], [0, 1], [-1.5, 2.25]]
def naturalSpline(x: [n], knots) ≔
  require rank(knots) = 1 else "knots must be a vector of places, such as quantile(x, [0.05, 0.35, 0.65, 0.95])" in
  require _checkKnots(knots) in
  require abs(x) < ∞ else "a spline needs finite values, with none missing" in
  let k ≔ count(knots), gaps ≔ knots[1:] − knots[:k − 1], h ≔ gaps / sum(gaps), inner ≔ range(k − 2),
      value ≔ [l = a + 1 for l in range(k), a in range(k − 1)],
      slope ≔ [(value[l + 1] − value[l]) / h[l] for l in positions(h)],

      -- The second derivatives, `bend`, are 0 at the outer knots, and make the slopes meet at the inner ones.
      meeting ≔ [(l = m) · (h[l] + h[l + 1]) / 3 + (abs(l − m) = 1) · h[max(l, m)] / 6 for l in inner, m in inner],
      bend ≔ concatenate(zeros(1, k − 1), solve(meeting, slope[inner + 1] − slope[inner]), zeros(1, k − 1)),

      -- On a piece of width h, the knot at each end adds v·value + (v³ − v)·bend·h² / 6, where v is 1 at that knot and
      -- 0 at the other. Outside the knots, the cubic gives way to its tangent.
      piece ≔ min(max([count(l for l if knots[l] ≤ x[i]) for i] − 1, 0), k − 2), u ≔ (x − knots[piece]) / gaps[piece],
      from(knot, v) ≔ let cubic ≔ select(v < 0, −v, select(v > 1, 2 · (v − 1), v³ − v)) · h[piece]² / 6
                      in [v[i] · value[knot[i], a] + cubic[i] · bend[knot[i], a] for i, a]
  in from(piece, 1 − u) + from(piece + 1, u)
