-- The searches behind Prelude.Distributions' quantiles. All are entrywise, take 0 < p < 1, and check nothing.
open Prelude.Workings.Densities
open Prelude.Workings.Tails

def _smallest ≔ 5e-324

def _largest ≔ 1.7976931348623157e308

-- A point that halves the floats between two others: it settles the sign, then the exponent, then the digits.
def _middle(low, high) ≔
  let near ≔ max(min(abs(low), abs(high)), _smallest), far ≔ max(abs(low), abs(high)) in
  select(low < 0 < high, 0, select(far > 2 · near, sign(low + high) · sqrt(near) · sqrt(far), low + (high − low) / 2))

def _middleCount(low, high) ≔ floor(low / 2 + high / 2)

-- The first point above `low` at which the log-cdf reaches the target, as it does at `high`.
def _bisected(logCdf, target, low, high, middle) ≔
  let x ≔ middle(low, high), isOpen ≔ low < x < high in
  if ¬any(isOpen) then high
  else let isReached ≔ logCdf(x) ≥ target
       in _bisected(logCdf, target, select(isOpen ∧ ¬isReached, x, low), select(isOpen ∧ isReached, x, high), middle)

-- ln p, less what rounding could have added. So where p is just the cdf at a count, the quantile is that count, and not
-- the next. One pass.
-- >>> stepTarget(0.5) < ln(0.5)
-- 1
def stepTarget(p) ≔ ln(p) · (1 + 1e-12) − 1.2e-16

-- The least float at which a log-cdf reaches the target, which has the shape of the result. About 65 log-cdfs.
-- >>> firstReaching(x ↦ −exp(−x), −1 / exp(2))
-- 2
def firstReaching(logCdf, target) ≔
  _bisected(logCdf, target, zeroed(target) − _largest, zeroed(target) + _largest, _middle)

-- The quantile of a count up to `most`. Cantelli's inequality brackets it, so it costs about log₂(spread) log-cdfs.
-- >>> countQuantile(k ↦ ln((k + 1) / 10), [0.3, 0.31], 4.5, 3, 9)
-- [2, 3]
def countQuantile(logCdf, p, mean, spread, most) ≔
  let reach ≔ sqrt(p) / sqrt(1 − p), low ≔ max(floor(mean − spread / reach) − 1, −1),
      high ≔ min(ceil(mean + spread · reach), most, _largest)
  in withDerivative(select(mean = ∞, ∞, _bisected(logCdf, stepTarget(p), low, high, _middleCount)), _ ↦ 0)

-- A quantile x with its derivatives. The tail at x stays as it is, and that says how x moves. One pass.
-- >>> let p ≔ 0.5 in ∂ asQuantile(p / 2, x ↦ ln(2 · x), x ↦ ln(2), ln(p), 0) / ∂ p
-- 0.5
def asQuantile(x, logTail, logDensity, target, isUpper) ≔
  withDerivative(x, x ↦ (1 − 2 · isUpper) · exp(logTail(x) − logDensity(x)) · differential(target − logTail(x)))

-- Once the log-tail misses its target by less than this share, one more step of Newton's method gives all the digits.
def _nearEnough ≔ 1e-9

-- After this many steps, only bisection is used.
def _newtonTries ≔ 30

-- Newton's method on ln(−ln tail) against ln x, which is nearly straight for light tails and for heavy ones.
def _newton(logTail, logDensity, target, isUpper, x, low, high, tries) ≔
  let value ≔ logTail(x), isPast ≔ (value > target) ≠ isUpper,
      low ≔ select(isPast, low, x), high ≔ select(isPast, x, high),
      miss ≔ ln(value / target), next ≔ x · exp((2 · isUpper − 1) · miss · value · exp(value − logDensity(x) − ln(x))),
      middle ≔ _middle(low, high) in
  if abs(miss) < _nearEnough ∨ (next = x ∧ abs(miss) < 1) then min(max(next, low), high)
  else if ¬(low < middle < high) then select(low = 0, 0, select(high = _largest, ∞, high))
  else let x ≔ select(low < next < high ∧ tries > 0, next, middle)
       in _newton(logTail, logDensity, target, isUpper, x, low, high, tries − 1)

-- The x between 0 and `most` whose lower tail, or upper if `isUpper`, is p.
def _positiveQuantile(side, logDensity, p: [], isUpper: [], start: [], most: []) ≔
  let isUpper ≔ (p > 0.5) ≠ isUpper, target ≔ ln(select(p > 0.5, 1 − p, p)),
      logTail(x) ≔ let found ≔ side(x) in select(found.isUpper = isUpper, found.value, logComplement(found.value))
  in asQuantile(_newton(logTail, logDensity, target, isUpper, start, 0, min(most, _largest), _newtonTries),
                logTail, logDensity, target, isUpper)

-- The z that a standard normal exceeds with chance q. One pass.
-- >>> normalBeyond(0.025)
-- 1.959964
def normalBeyond(q) ≔ sqrt(2) · erfcInverse(2 · q)

-- The same from ln q ≤ ln ½. Where q would underflow, Newton's method takes two steps from the asymptote. One pass.
-- >>> normalBeyondLog([ln(0.025), −804.608442])
-- [1.959964, 40]
def normalBeyondLog(l) ≔
  let step(z) ≔ z + (logNormalTail(z) − l) / (z + 1 / z)
  in select(l > −700, normalBeyond(exp(l)), select(l = −∞, ∞, step(step(sqrt(−2 · l − ln(−4 · π · l))))))

-- The z that Student's t exceeds with chance q ≤ ½. Very near ½, where rounding would hide z, it follows the tangent.
-- >>> studentBeyond([0.5, 0.25], 1)
-- [0, 1]
def studentBeyond(q, ν) ≔
  let one(q, ν) ≔
    let straight ≔ (0.5 − q) / exp(logStudent(0, ν)) in
    if straight² · (1 + 1 / ν) < 1e-10 then straight
    else _positiveQuantile(z ↦ { isUpper ≔ 1, value ≔ logStudentTail(z, ν) }, z ↦ logStudent(z, ν), q, 1,
                           normalBeyond(q), ∞)
  in eachEntry(one, q, ν)

-- The point of a gamma distribution of rate 1 whose lower tail, or upper if `isUpper`, is p. The search starts from
-- Wilson and Hilferty's approximation.
-- >>> gammaQuantile(exp(−3), 1, 1)
-- 3
def gammaQuantile(p, shape, isUpper: []) ≔
  let one(p, shape) ≔
    let root ≔ 1 − 1 / (9 · shape) + (2 · isUpper − 1) · normalBeyond(p) / (3 · sqrt(shape)),
        logDensity(x) ≔ withDerivative(regroupedGamma(x, shape, 1),
                                       _ ↦ differential((shape − 1) · ln(x) − x − lnGamma(shape)))
    in _positiveQuantile(x ↦ gammaSide(shape, x, ln(x)), logDensity, p, isUpper, shape · max(root, 0.1)³, ∞)
  in eachEntry(one, p, shape)

-- The quantile of Beta(a, b).
-- >>> betaQuantile(0.25, 2, 1)
-- 0.5
def betaQuantile(p, a, b) ≔
  let one(p, a, b) ≔
    let logDensity(x) ≔ withDerivative(regroupedBeta(x, a, b),
                                       _ ↦ differential((a − 1) · ln(x) + (b − 1) · ln1p(−x) − logBeta(a, b))),
        start ≔ sigmoid(ln(a / b) − normalBeyond(p) · sqrt(1 / (a + 1) + 1 / (b + 1)))
    in _positiveQuantile(x ↦ betaSide(a, b, oddsOf(x)), logDensity, p, 0, min(max(start, tiny), 1 − 1e-15), 1)
  in eachEntry(one, p, a, b)
