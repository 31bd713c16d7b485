-- Probability distributions, for `y ∼ Normal(μ, σ)`; the tables of log-likelihoods for hidden Markov models; and the
-- tails and quantiles that tests and bands need.
--
-- A distribution is a record of definitions: `logDensity(x)`, `logCdf(x)`, `logTail(x)`, which is ln P(X > x),
-- `quantile(p)` and `draw(seed, counter)`. All are entrywise: each parameter is a scalar, or has the shape of x. A
-- single counter gives an independent draw for each entry of the parameters. Outside the support the log-density is −∞.
-- A parameter out of range, a NaN or a fractional count is an error. A density takes one pass. The tails of StudentT,
-- the gammas, Beta and the counts take 56 terms for each entry, and their quantiles about ten tails.

open Prelude.Checks
open Prelude.LinearAlgebra
open Prelude.Workings.Densities
open Prelude.Workings.Quantiles
open Prelude.Workings.Samplers
open Prelude.Workings.Tails

-- ── Checks of parameters and data ──

def _number(v) ≔ require ¬isMissing(v) else "v is {v}, but must be a number; leave out what is missing" in 1

def _whole(k) ≔ require _number(k) in require floor(k) = k else "k is {k}, but a count must be a whole number" in 1

def _finite(v) ≔ require abs(v) < ∞ else "v is {v}, but must be finite" in 1

def _positive(v) ≔ require 0 < v < ∞ else "v is {v}, but must be above 0, and finite" in 1

def _notNegative(v) ≔ require 0 ≤ v < ∞ else "v is {v}, but must be 0 or more, and finite" in 1

def _chance(p) ≔ require 0 ≤ p ≤ 1 else "p is {p}, but a probability must lie between 0 and 1" in 1

-- Beyond this shape, the spread is so small a share of the mean that rounding spoils the tails near the mean.
def _largestSharp ≔ 1e18

-- Refuses a tail that is spoilt in that way. `ratio` is x over the mean.
def _resolved(shape, ratio) ≔
  require ¬(shape > _largestSharp ∧ abs(ratio − 1) < 1 / sqrt(_largestSharp))
    else "with a shape or count above 10¹⁸, a tail this near the mean is lost in rounding; use a Normal" in 1

-- ── What the families share ──

-- Completes a family from formulas that need hold only inside its support, from `least` to `most`. `like` has the shape
-- of its parameters, and `check()` tests them. `logDensity` does its own checks, mostly by way of `plainOr`, which
-- Workings/Densities.hb explains. `draw` takes a stream of uniforms.
def _family(number, least, most, like, formulas, isContinuous ≔ 1) ≔
  let { check, logDensity, logCdf, logTail, quantile, draw } ≔ formulas,
      within(formula, x, below, above) ≔
        require check() ∧ _number(x) in
        if isContinuous then select(x ≥ most, above, select(x ≤ least, below, formula(x)))
        else select(x ≥ most, above, select(x < least, below, formula(max(min(floor(x), most − 1), least))))
  in { logDensity, logCdf ≔ x ↦ within(logCdf, x, −∞, 0), logTail ≔ x ↦ within(logTail, x, 0, −∞),
       quantile ≔ p ↦ require check() ∧ _chance(p) in
                      select(p = 0, least, select(p = 1, most, quantile(select(0 < p < 1, p, 0.5)))),
       draw ≔ (seed, counter) ↦ require check() in draw(_stream(number, seed, counter, like)), isContinuous,
       isCount ≔ ¬isContinuous }

-- Each family has a `number` of its own, so that two families draw independently from one seed.
def _stream(number, seed, counter, like ≔ 0) ≔ streamOf(uniform(seed, −number), counterFor(counter, like))

-- μ + σ·Z, for a symmetric Z. `standard` has Z's `logDensity`, its `logTail` for z ≥ 0, and `beyond`, the inverse of
-- that tail. It may have `slopes` as studentSlopes gives, a `draw`, and degrees of freedom ν. With σ = 0 there are only
-- quantiles and draws.
def _located(number, μ, σ, standard, ν ≔ 1) ≔
  let check() ≔
    require ν > 0 else "ν is {ν}, but the degrees of freedom must be above 0" in _finite(μ) ∧ _notNegative(σ),
      logDensity(x) ≔
        let z ≔ (x − μ) · (1 / σ), plain ≔ standard.logDensity(z) − ln(σ),
            careful() ≔ require _positive(σ) ∧ check() ∧ _number(x) in standard.logDensity((x − μ) / σ) − ln(σ),
            change() ≔
              if ¬given(standard.slopes) then differential(plain)
              else let { slope, change } ≔ standard.slopes(z)
                   in slope · (1 / σ) · differential(x − μ) − (slope · z + 1) · (differential(σ) / σ) + change
        in plainOr(plain, careful, change ≔ change),
      -- Both tails at one x share their work.
      tail(x, isUpper) ≔
        require _positive(σ) in
        let z ≔ (x − μ) / σ, smaller ≔ standard.logTail(select(z < 0, −z, z))
        in select(if isUpper then z < 0 else z ≥ 0, ln1p(−exp(smaller)), smaller),
      quantile(p) ≔ μ + σ · select(p < 0.5, −1, 1) · standard.beyond(select(p < 0.5, p, 1 − p)),
      draw(u) ≔ if given(standard.draw) then μ + σ · standard.draw(u) else quantile(u(0))
  in _family(number, −∞, ∞, μ + σ + ν,
             { check, logDensity, logCdf ≔ x ↦ tail(x, 0), logTail ≔ x ↦ tail(x, 1), quantile, draw })

-- x where it is above 0 and finite, and elsewhere 1, so that no slope is NaN outside the support.
def _inside(x) ≔ select(0 < x < ∞, x, 1)

-- ── Continuous families ──

-- The standard normal log-density.
def _logGauss(z) ≔ −0.5 · z² − logRootTwoPi

-- The normal distribution, with mean μ and standard deviation σ.
-- >>> [1 ∼ Normal(0, 2), Normal(0, 1).logTail(40), Normal(0, 1).quantile(0.975)]
-- [-1.737086, -804.608442, 1.959964]
def Normal(μ, σ) ≔
  _located(1, μ, σ, { logDensity ≔ _logGauss, slopes ≔ z ↦ { slope ≔ −z, change ≔ 0 }, logTail ≔ logNormalTail,
                      beyond ≔ normalBeyond, draw ≔ normalDraws })

-- The distribution of exp(X), where X is Normal(μ, σ).
-- >>> [1 ∼ LogNormal(0, 1), LogNormal(2, 1).quantile(0.5)]
-- [-0.918939, 7.389056]
def LogNormal(μ, σ) ≔
  let check() ≔ _finite(μ) ∧ _notNegative(σ),
      logDensity(x) ≔
        let plain ≔ _logGauss((ln(_inside(x)) − μ) · (1 / σ)) − ln(σ) − ln(_inside(x)),
            careful() ≔ require _positive(σ) ∧ check() ∧ _number(x) in select(0 < x < ∞, plain, −∞)
        in plainOr(plain, careful, 0 < x < ∞)
  in _family(2, 0, ∞, μ + σ, { check, logDensity, logCdf ≔ x ↦ Normal(μ, σ).logCdf(ln(_inside(x))),
                               logTail ≔ x ↦ Normal(μ, σ).logTail(ln(_inside(x))),
                               quantile ≔ p ↦ exp(Normal(μ, σ).quantile(p)), draw ≔ u ↦ exp(μ + σ · normalDraws(u)) })

-- μ + σ·T, where T is Student's t with ν degrees of freedom. ν = ∞ gives the normal distribution.
-- >>> [1 ∼ StudentT(1, 0, 1), StudentT(10, 0, 1).quantile(0.975)]
-- [-1.837877, 2.228139]
def StudentT(ν, μ, σ) ≔
  let df ≔ min(ν, vast), draw(u) ≔ normalDraws(u) · exp((ln(df / 2) − logGammaDraws(u, df / 2)) / 2)
  in _located(3, μ, σ, { logDensity ≔ z ↦ logStudent(z, df), slopes ≔ z ↦ studentSlopes(z, df),
                         logTail ≔ z ↦ logStudentTail(z, df), beyond ≔ q ↦ studentBeyond(q, df), draw }, ν)

-- Cauchy's distribution, with median μ and quartiles μ ± σ.
-- >>> [1 ∼ Cauchy(0, 1), Cauchy(0, 2).quantile(0.75)]
-- [-1.837877, 2]
def Cauchy(μ, σ) ≔
  _located(4, μ, σ, { logDensity ≔ z ↦ −ln1pSquare(z) − ln(π),
                      logTail ≔ z ↦ select(z > sqrt(vast), −ln(z), ln(atan2(1, z))) − ln(π),
                      beyond ≔ q ↦ select(q > 0.25, tan(π · (0.5 − q)), 1 / tan(π · q)) })

-- The logistic distribution, whose cdf is sigmoid((x − μ) / s).
-- >>> exp([0 ∼ Logistic(0, 1), Logistic(0, 1).logCdf(ln(3))])
-- [0.25, 0.75]
def Logistic(μ, s) ≔
  _located(5, μ, s, { logDensity ≔ z ↦ let w ≔ select(z < 0, z, −z) in w − 2 · ln1p(exp(w)),
                      logTail ≔ z ↦ −z − ln1p(exp(−z)), beyond ≔ q ↦ −logit(q) })

-- Laplace's distribution, with median μ and mean absolute deviation b.
-- >>> 3 ∼ Laplace(1, 0.5)
-- -4
def Laplace(μ, b) ≔
  _located(6, μ, b, { logDensity ≔ z ↦ −abs(z) − ln(2), logTail ≔ z ↦ −z − ln(2), beyond ≔ q ↦ −ln(2 · q) })

-- The uniform distribution from a to b.
-- >>> exp([2 ∼ Uniform(1, 5), 6 ∼ Uniform(1, 5), Uniform(1, 5).logTail(2)])
-- [0.25, 0, 0.75]
def Uniform(a, b) ≔
  let check() ≔
    require _finite(a) ∧ _finite(b) in
    require 0 < b − a < ∞ else "a uniform distribution needs its ends in order, but a is {a} and b is {b}" in 1,
      logDensity(x) ≔ require check() ∧ _number(x) in select(a ≤ x ≤ b, −ln(b − a), −∞),
      logShare(part, rest) ≔ select(part < rest, ln(part / (b − a)), ln1p(−rest / (b − a))),
      quantile(p) ≔ a + p · (b − a)
  in _family(7, a, b, a + b, { check, logDensity, logCdf ≔ x ↦ logShare(x − a, b − x),
                               logTail ≔ x ↦ logShare(b − x, x − a), quantile, draw ≔ u ↦ quantile(u(0)) })

-- The log-cdf ln(1 − exp(−h)), for a cumulative hazard h. Where h is tiny, a series from ln h avoids underflow.
def _logCdfOfHazard(h, logHazard) ≔ select(h < 1e-4, logHazard − h / 2 + h² / 24, logComplement(−h))

-- Waiting times with mean 1 / rate.
-- >>> [1 ∼ Exponential(2), Exponential(2).logTail(3)]
-- [-1.306853, -6]
def Exponential(rate) ≔
  let check() ≔ _positive(rate),
      logDensity(x) ≔
        let plain ≔ ln(rate) − rate · x, careful() ≔ require check() ∧ _number(x) in select(x ≥ 0, plain, −∞)
        in plainOr(plain, careful, x ≥ 0)
  in _family(8, 0, ∞, rate, { check, logDensity, logCdf ≔ x ↦ _logCdfOfHazard(rate · x, ln(rate) + ln(x)),
                              logTail ≔ x ↦ −rate · x, quantile ≔ p ↦ −ln1p(−p) / rate,
                              draw ≔ u ↦ exponentialDraws(u) / rate })

-- Lifetimes that outlast x with chance exp(−(x / scale)^shape).
-- >>> [1 ∼ Weibull(2, 1), Weibull(2, 1).logTail(3)]
-- [-0.306853, -9]
def Weibull(shape, scale) ≔
  let check() ≔ _positive(shape) ∧ _positive(scale), logHazard(x) ≔ shape · (ln(_inside(x)) − ln(scale)),
      at(hazard) ≔ scale · hazard^(1 / shape),
      logDensity(x) ≔
        let plain ≔ ln(shape) − ln(_inside(x)) + logHazard(x) − select(x = 0, 0, exp(logHazard(x))),
            careful() ≔ require check() ∧ _number(x) in
                        select(0 < x < ∞ ∨ (x = 0 ∧ shape = 1), plain, select(x = 0 ∧ shape < 1, ∞, −∞))
        in plainOr(plain, careful, 0 < x < ∞)
  in _family(9, 0, ∞, shape + scale,
             { check, logDensity, logCdf ≔ x ↦ _logCdfOfHazard(exp(logHazard(x)), logHazard(x)),
               logTail ≔ x ↦ −exp(logHazard(x)), quantile ≔ p ↦ at(−ln1p(−p)), draw ≔ u ↦ at(exponentialDraws(u)) })

-- The gamma distribution, with mean shape / rate.
-- >>> [1 ∼ Gamma(2, 1), Gamma(0.5, 0.5).quantile(0.95)]
-- [-1, 3.841459]
def Gamma(shape, rate) ≔
  let check() ≔ _positive(shape) ∧ _positive(rate),
      side(x) ≔ require _resolved(shape, rate · x / shape) in gammaSide(shape, rate · x, ln(rate) + ln(x)),
      logDensity(x) ≔
        let careful() ≔ require check() ∧ _number(x) in regroupedGamma(x, shape, rate)
        in plainOr((shape − 1) · ln(_inside(x)) − rate · x + (shape · ln(rate) − lnGamma(shape)), careful,
                   x > 0 ∧ 0 < shape ≤ largestPlain)
  in _family(10, 0, ∞, shape + rate,
             { check, logDensity, logCdf ≔ x ↦ lowerOf(side(x)), logTail ≔ x ↦ upperOf(side(x)),
               quantile ≔ p ↦ gammaQuantile(p, shape, 0) / rate, draw ≔ u ↦ gammaDraws(u, shape) / rate })

-- The distribution of 1 / X, where X is Gamma(shape, scale).
-- >>> [1 ∼ InverseGamma(2, 1), InverseGamma(1, 3).logCdf(1)]
-- [-1, -3]
def InverseGamma(shape, scale) ≔
  let check() ≔ _positive(shape) ∧ _positive(scale),
      side(x) ≔ require _resolved(shape, scale / x / shape) in gammaSide(shape, scale / x, ln(scale) − ln(x)),
      logDensity(x) ≔
        let y ≔ _inside(x), excess() ≔ −productLess(shape, y, scale) / y,
            careful() ≔ require check() ∧ _number(x) in
                        select(x = y, regroupedPoisson(shape, scale / y, ln(scale) − ln(y), excess()) + ln(shape) − ln(y), −∞)
        in plainOr((shape · ln(scale) − lnGamma(shape)) − (shape + 1) · ln(y) − scale · (1 / y), careful,
                   x = y ∧ 0 < shape ≤ largestPlain)
  in _family(11, 0, ∞, shape + scale,
             { check, logDensity, logCdf ≔ x ↦ upperOf(side(x)), logTail ≔ x ↦ lowerOf(side(x)),
               quantile ≔ p ↦ scale / gammaQuantile(p, shape, 1), draw ≔ u ↦ scale / gammaDraws(u, shape) })

-- Shares between 0 and 1, with mean a / (a + b).
-- >>> [exp(0.5 ∼ Beta(2, 2)), Beta(2, 1).quantile(0.25)]
-- [1.5, 0.5]
def Beta(a, b) ≔
  let check() ≔ _positive(a) ∧ _positive(b),
      side(x) ≔ require _resolved(min(a, b), x / (1 − x) · (b / a)) in betaSide(a, b, oddsOf(x)),
      logDensity(x) ≔
        let careful() ≔ require check() ∧ _number(x) in regroupedBeta(x, a, b)
        in plainOr((a − 1) · ln(_inside(x)) + (b − 1) · ln1p(−select(x < 1, x, 0)) − logBeta(a, b), careful,
                   0 < x < 1 ∧ 0 < a ≤ largestPlain ∧ 0 < b ≤ largestPlain)
  in _family(12, 0, 1, a + b, { check, logDensity, logCdf ≔ x ↦ lowerOf(side(x)), logTail ≔ x ↦ upperOf(side(x)),
                                quantile ≔ p ↦ betaQuantile(p, a, b), draw ≔ u ↦ sigmoid(betaLogitDraws(u, a, b)) })

-- Angles in radians about the direction μ, with concentration κ ≥ 0. The density repeats with each turn, and draws lie
-- within π of μ. It has no tails or quantiles.
-- >>> [0 ∼ VonMises(0, 0), 0 ∼ VonMises(0, 2)]
-- [-1.837877, -0.661871]
def VonMises(μ, κ) ≔
  let check() ≔ _finite(μ) ∧ _notNegative(κ),
      logDensity(x) ≔
        let plain ≔ −κ · (2 · sin((x − μ) / 2)²) − eachEntry(logVonMisesArea, κ),
            careful() ≔ require check() ∧ _number(x) in select(abs(x) < ∞, plain, −∞)
        in plainOr(plain, careful, κ ≥ 0),
      draw(seed, counter) ≔ require check() in μ + vonMisesDraws(_stream(13, seed, counter, μ + κ), κ)
  in { logDensity, draw, isContinuous ≔ 1 }

-- ── Counts. Like `floor`, they have the slope 0. ──

-- The subtraction fails if the counts and the parameter differ in shape, and here the error has the caller's names.
def _checkShapes(k, first?, second?) ≔ let gap ≔ if given(first) then k − first else k − second in 1

-- A family of counts from 0 to `most`. Its `side(k)` is needed below `most`, and its variance is mean·dispersion.
def _counts(number, most, mean, dispersion, formulas) ≔
  let { check, logDensity, side, draw } ≔ formulas,
      checked(k) ≔ require _resolved(mean · min(dispersion, 1 / dispersion), k / mean) in side(k)
  in _family(number, 0, most, mean + dispersion,
             { check, logDensity, logCdf ≔ k ↦ lowerOf(checked(k)), logTail ≔ k ↦ upperOf(checked(k)), draw,
               quantile ≔ p ↦ countQuantile(k ↦ lowerOf(side(k)), p, mean, sqrt(mean) · sqrt(dispersion), most) }, 0)

-- Counts with mean λ, or with `log ≔` its logarithm.
-- >>> [2 ∼ Poisson(1), 2 ∼ Poisson(log ≔ 0), Poisson(100).quantile(0.5)]
-- [-1.693147, -1.693147, 100]
def Poisson(λ?, log?) ≔
  require given(λ) ≠ given(log) else "Poisson takes either its mean λ, or log ≔ the logarithm of that" in
  let rate ≔ if given(λ) then λ else exp(log), logRate ≔ if given(λ) then ln(λ) else log,
      check() ≔ if given(λ) then _notNegative(λ)
                else require log < ∞ else "log is {log}, but must be a number below ∞" in 1,
      logDensity(k) ≔
        require _checkShapes(k, λ, log) in
        let careful() ≔ require check() ∧ _whole(k) in select(0 ≤ k < ∞, regroupedPoisson(k, rate, logRate), −∞),
            change() ≔ if given(λ) then differential(timesLog(floor(k), logRate) − λ)
                       else (k − rate) · differential(log)
        in plainOr(k · logRate − rate − logFactorial(k), careful, change ≔ change)
  in _counts(14, ∞, rate, 1,
             { check, logDensity, side ≔ k ↦ poissonSide(k, rate, logRate), draw ≔ u ↦ poissonDraws(u, rate) })

def _odds(p?, logit?) ≔
  require given(p) ≠ given(logit) else "give either the chance p, or logit ≔ its log-odds" in
  if given(p) then oddsOf(p) else oddsAt(logit)

def _checkOdds(p?, logit?) ≔ if given(p) then _chance(p) else if given(logit) then _number(logit) else 1

-- The log-probability of k successes in n trials. `logWays` is ln(n choose k), or NaN where the counts are not plain.
def _logTrials(k, n, logWays, careful, p?, logit?) ≔
  require _checkShapes(k, p, logit) in
  let odds ≔ _odds(p, logit),
      change() ≔ if given(p) then differential(timesLog(floor(k), odds.logP) + timesLog(floor(n − k), odds.logQ))
                 else let rarer ≔ n · odds.lesser / (1 + odds.lesser)
                      in select(logit < 0, k − rarer, (k − n) + rarer) · differential(logit),
      kernel ≔ if given(p) then k · odds.logP + (n − k) · odds.logQ
               else select(logit < 0, k, k − n) · logit − n · ln1p(odds.lesser)
  in plainOr(kernel + logWays, careful, change ≔ change)

-- 1 with chance p, and otherwise 0; or with `logit ≔` the log-odds.
-- >>> [1 ∼ Bernoulli(0.25), 0 ∼ Bernoulli(logit ≔ 800)]
-- [-1.386294, -800]
def Bernoulli(p?, logit?) ≔
  let odds ≔ _odds(p, logit), check() ≔ _checkOdds(p, logit),
      logDensity(k) ≔
        let careful() ≔ require check() ∧ _whole(k) in select(k = 1, odds.logP, select(k = 0, odds.logQ, −∞))
        in _logTrials(k, 1, select(k = 0 ∨ k = 1, 0, 0 / 0), careful, p, logit)
  in _family(15, 0, 1, odds.p, { check, logDensity, logCdf ≔ k ↦ odds.logQ, logTail ≔ k ↦ odds.logP,
                                 quantile ≔ q ↦ odds.logQ < stepTarget(q), draw ≔ u ↦ select(u(0) < odds.p, 1, 0) }, 0)

-- The successes in n trials, each with chance p; or with `logit ≔` the log-odds.
-- >>> exp([1 ∼ Binomial(2, 0.5), Binomial(2, logit ≔ 0).logTail(0)])
-- [0.5, 0.75]
def Binomial(n, p?, logit?) ≔
  let odds ≔ _odds(p, logit), check() ≔ _notNegative(n) ∧ _whole(n) ∧ _checkOdds(p, logit),
      logDensity(k) ≔
        let careful() ≔ require check() ∧ _whole(k) in select(0 ≤ k ≤ n, regroupedBinomial(k, n − k, odds), −∞)
        in _logTrials(k, n, logFactorial(n) − logFactorial(k) − logFactorial(n − k), careful, p, logit)
  in _counts(16, n, n · odds.p, odds.q, { check, logDensity, side ≔ k ↦ binomialSide(k, floor(n), odds),
                                          draw ≔ u ↦ binomialDraws(u, n, odds) })

-- Counts with mean μ and variance μ + a·μ². a = 0 gives the Poisson distribution, and R's `size` is 1 / a.
-- >>> 3 ∼ NegativeBinomial(2, 1)
-- -2.315008
def NegativeBinomial(μ, a) ≔
  let check() ≔ _notNegative(μ) ∧ _notNegative(a), size ≔ 1 / max(a, 1 / vast),
      checkRange(k) ≔
        require a · max(μ, _inside(k)) < ∞ else "the dispersion times a count or a mean overflows" in 1,
      side(k) ≔ require checkRange(k) in negativeBinomialSide(k, μ, a),
      logDensity(k) ≔
        let careful() ≔ require check() ∧ _whole(k) ∧ checkRange(k) in
                        select(0 ≤ k < ∞, regroupedNegativeBinomial(k, μ, a), −∞),
            change() ≔ negativeBinomialChange(floor(k), μ, a)
        in plainOr(lnGamma(k + size) − lnGamma(size) − logFactorial(k) + k · ln(a · μ) − (k + size) · ln1p(a · μ),
                   careful, size ≤ largestPlain, change)
  in _counts(17, ∞, μ, 1 + a · μ,
             { check, logDensity, side, draw ≔ u ↦ poissonDraws(u, gammaDraws(u, size) / size · μ) })

-- The successes in n trials that share one chance, which is drawn from Beta(a, b). A tail takes n terms, up to 10⁷.
-- >>> exp([1 ∼ BetaBinomial(3, 1, 1), BetaBinomial(3, 1, 1).logCdf(2)])
-- [0.25, 0.75]
def BetaBinomial(n, a, b) ≔
  let check() ≔ _notNegative(n) ∧ _whole(n) ∧ _positive(a) ∧ _positive(b),
      logDensity(k) ≔
        require check() ∧ _whole(k) in select(0 ≤ k ≤ n, logBetaBinomial(floor(k), floor(n − k), a, b), −∞),
      side(k) ≔
        require n ≤ 1e7 else "n is {n}, but the tails of a BetaBinomial are summed for at most 10,000,000 trials" in
        betaBinomialSide(k, floor(n), a, b)
  in _counts(18, n, n · (a / (a + b)), b / (a + b) · (1 + (n − 1) / (a + b + 1)),
             { check, logDensity, side, draw ≔ u ↦ binomialDraws(u, n, oddsAt(betaLogitDraws(u, a, b))) })

-- Positions 0 … K−1 with the chances p: a vector, or a matrix with a row for each observation. O(n + K), or O(n·K).
-- >>> exp([[2, 0] ∼ Categorical([0.2, 0.3, 0.5]), [1, 0] ∼ Categorical([[0.5, 0.5], [0.2, 0.8]])])
-- [0.1, 0.1]
def Categorical(p) ≔
  require 1 ≤ rank(p) ≤ 2 else "Categorical takes a vector of chances, or a matrix with a row for each observation" in
  let chances ≔ if rank(p) = 1 then p else transpose(p), last ≔ rows(chances) − 1, like ≔ zeroed(chances[0]),
      check() ≔ checkDistribution(p),
      at(table, k) ≔ let k ≔ indices(k) in if rank(p) = 1 ∨ rank(k) = 0 then table[k] else [table[k[i], i] for i],
      logDensity(k) ≔
        require check() ∧ _whole(k) in
        let position ≔ min(max(k, 0), last)
        in select(k = position, if rank(p) = 1 then at(ln(p), position) else ln(at(chances, position)), −∞),
      side(k) ≔ smallerSide(ln(at(cumsum(chances), k)), ln(at(cumsum(reversed(chances)), max(last − k − 1, 0))))
  in _family(19, 0, last, like, { check, logDensity, logCdf ≔ k ↦ lowerOf(side(k)), logTail ≔ k ↦ upperOf(side(k)),
                                  quantile ≔ q ↦ positionsAt(exp(stepTarget(q)) + like, p),
                                  draw ≔ u ↦ positionsAt(u(0), p) }, 0)

-- ── Combinations ──

def _isContinuous(d) ≔ if given(d.isContinuous) then d.isContinuous else 0

def _axes(d) ≔ if given(d.axes) then d.axes else 0

def _logTail(d, x) ≔ if given(d.logTail) then d.logTail(x) else logComplement(d.logCdf(x))

-- A point whose cdf is P(X < x): x itself if d is continuous, and otherwise a float just below it.
def _before(d, x) ≔ if _isContinuous(d) then x else x − min(max(abs(x) · 2^−52, tiny), 1e290)

-- ln P(a < X ≤ b), entrywise, for censored and ordinal data; −∞ unless a < b. The ends may be ±∞. It keeps its digits
-- far into either tail, and costs d's tails at both ends.
-- >>> logBetween(Normal(0, 1), [−∞, −1, 39], [0, 1, 40])
-- [-0.693147, -0.381715, -765.083157]
def logBetween(d, a, b) ≔
  let isHigh ≔ d.logCdf(a) > −ln(2), larger ≔ select(isHigh, _logTail(d, a), d.logCdf(b)),
      smaller ≔ select(isHigh, _logTail(d, b), d.logCdf(a))
  in select(larger > smaller, larger + logComplement(smaller − larger), −∞)

-- The quantile of a distribution that has only its cdf to go by. p has the shape of the result.
def _searched(logCdf, logDensity, isContinuous, p) ≔
  if isContinuous then asQuantile(firstReaching(logCdf, ln(p)), logCdf, logDensity, ln(p), 0)
  else withDerivative(firstReaching(logCdf, stepTarget(p)), _ ↦ 0)

-- Where a truncation keeps less than this chance, its quantiles are searched for, since d's own would lose digits.
def _leastMassToInvert ≔ 1e-3

-- d, given that it lies from `least` to `most`, both included. Either may be left out. So Truncated(Poisson(λ), 1) has
-- no zeros. It costs d's tails at the ends; and far out in a tail, a quantile or a draw costs 65 more.
-- >>> exp([1 ∼ Truncated(Uniform(0, 9), 1, 5), 1 ∼ Truncated(Binomial(2, 0.5), 1)])
-- [0.25, 0.666667]
def Truncated(d, least?, most?) ≔
  let isCount ≔ if given(d.isCount) then d.isCount else 0,
      low ≔ if ¬given(least) then −∞ else if isCount then ceil(least) else least,
      high ≔ if ¬given(most) then ∞ else if isCount then floor(most) else most, start ≔ _before(d, low),
      logMass() ≔
        require _number(low) ∧ _number(high) in
        let logMass ≔ if ¬given(most) then _logTail(d, start) else if given(least) then logBetween(d, start, most)
                      else d.logCdf(most) in
        require logMass > −∞ else "a truncated distribution has no chance from {low} to {high}" in
        logMass,
      logDensity(x) ≔ select(low ≤ x ≤ high, d.logDensity(x) − logMass(), −∞),
      side(x) ≔ let x ≔ require _number(x) in min(max(x, start), high)
                in smallerSide(logBetween(d, start, x) − logMass(), logBetween(d, x, high) − logMass()),
      logCdf(x) ≔ lowerOf(side(x)),
      quantile(p) ≔
        require _chance(p) in
        let searched() ≔ _searched(logCdf, logDensity, _isContinuous(d), p + zeroed(logMass())),
            found ≔ if ¬given(d.quantile) then searched()
                    else if any(logMass() < ln(_leastMassToInvert)) then searched()
                    else d.quantile(min(exp(d.logCdf(start)) + p · exp(logMass()), 1)),
            ends ≔ if given(d.quantile) then { first ≔ max(low, d.quantile(0)), last ≔ min(high, d.quantile(1)) }
                   else { first ≔ low, last ≔ high }
        in select(p = 0 ∨ p = 1, select(p, ends.last, ends.first), min(max(found, ends.first), ends.last))
  in { logDensity, logCdf, logTail ≔ x ↦ upperOf(side(x)), quantile,
       draw ≔ (seed, counter) ↦ quantile(_stream(20, seed, counter, logMass())(0)), isContinuous ≔ _isContinuous(d) }

-- 0 with the given chance, and otherwise a draw from d. If d is continuous, the density at 0 is just that chance. A
-- hurdle model is ZeroInflated(chance, Truncated(d, 1)). It costs about as d does.
-- >>> exp(ZeroInflated(0.5, Binomial(2, 0.5)).logDensity([0, 1]))
-- [0.625, 0.25]
def ZeroInflated(chance, d) ≔
  require _axes(d) = 0 else "ZeroInflated takes a distribution of single numbers, not of vectors or matrices" in
  let blended(hasZero, l) ≔
    require _chance(chance) in
    let total ≔ chance + (1 − chance) · exp(l)
    in select(hasZero, select(total > tiny, ln(total), max(l, ln(chance))), ln1p(−chance) + l),
      logDensity(x) ≔ blended(x = 0, if _isContinuous(d) then select(x = 0, −∞, d.logDensity(x)) else d.logDensity(x)),
      side(x) ≔ smallerSide(blended(x ≥ 0, d.logCdf(x)), blended(x < 0, _logTail(d, x))),
      quantile(p) ≔
        require _chance(chance) ∧ _chance(p) in
        let at(share) ≔ d.quantile(min(max(share, 0) / max(1 − chance, tiny), 1))
        in min(select(chance = 1, 0, at(p)), select(p ≤ chance, select(chance = 0, ∞, 0), max(at(p − chance), 0))),
      draw(seed, counter) ≔
        require _chance(chance) in
        let counter ≔ counterFor(counter, chance), draws ≔ d.draw(uniform(seed, −21), counter)
        in select(_stream(21, seed, counter, draws)(0) < chance, 0, draws)
  in { logDensity, logCdf ≔ x ↦ lowerOf(side(x)), logTail ≔ x ↦ upperOf(side(x)), quantile, draw, isContinuous ≔ 0 }

-- ln Σ weights·exp(parts). A part that is impossible adds nothing to a slope, and a weight of 0 still has its own.
def _logMixed(weights: [K], parts: [K]) ≔
  let top ≔ withDerivative(maximum(select(weights > 0, parts, −∞)), _ ↦ 0)
  in select(abs(top) < ∞, top + ln(weights @ select(parts > −∞, exp(min(parts − top, 300)), 0)), top)

-- One of K parts, by the chances `weights`. d's parameters have an entry, or a row, for each part, and every entry of x
-- is an observation. O(n·K); a quantile costs 65 cdfs.
-- >>> exp(Mixture([0.25, 0.75], Uniform([0, 1], [2, 2])).logDensity([0.5, 1.5]))
-- [0.125, 0.875]
def Mixture(weights: [K], d) ≔
  let blended(parts) ≔
    require rank(parts) = 1 else "a mixture's parameters need one entry for each part, as in Normal([0, 5], 1)" in
    _logMixed(weights, if rank(parts) = 1 then parts else weights),
      mixed(f, x) ≔
        require checkDistribution(weights) ∧ _number(x) in
        if rank(x) = _axes(d) then blended(f(x))
        else if rank(x) = _axes(d) + 1 then [blended(f(each)) for each in x]
        else unflatten([blended(f(each)) for each in flatten(x)], x),
      logDensity(x) ≔
        if given(d.logTable) ∧ rank(x) = 2
        then require checkDistribution(weights) in [blended(row) for row in d.logTable(x)]
        else mixed(d.logDensity, x),
      side(x) ≔ smallerSide(mixed(d.logCdf, x), mixed(x ↦ _logTail(d, x), x)), logCdf(x) ≔ lowerOf(side(x)),
      quantile(p) ≔
        require _chance(p) in
        let first ≔ minimum(select(weights > 0, d.quantile(0), ∞)),
            last ≔ maximum(select(weights > 0, d.quantile(1), −∞))
        in select(p = 0, first, select(p = 1, last, _searched(logCdf, logDensity, _isContinuous(d), p))),
      draw(seed, counter) ≔
        require checkDistribution(weights) in
        let one(counter) ≔ d.draw(uniform(seed, −22), counter)[positionsAt(_stream(22, seed, counter)(0), weights)] in
        if rank(counter) = 0 then one(counter)
        else if rank(counter) = 1 then [one(each) for each in counter]
        else unflatten([one(each) for each in flatten(counter)], counter)
  in { logDensity, logCdf, logTail ≔ x ↦ upperOf(side(x)), quantile, draw,
       isContinuous ≔ _isContinuous(d), axes ≔ _axes(d) }

-- ── Vectors and matrices. These have `logDensity` and `draw`, over the last axes. ──

-- Shares that miss a sum of 1 by more than this, or a correlation matrix that misses its form, are outside the support.
def _supportTolerance ≔ 1e-6

-- f(a, b) for two vectors, or for each row if either is a matrix.
def _eachRow(f, a, b) ≔
  if rank(a) = 2 ∧ rank(b) = 2 then [f(a[i], b[i]) for i]
  else if rank(a) = 2 then [f(row, b) for row in a] else if rank(b) = 2 then [f(a, row) for row in b] else f(a, b)

-- A counter for each entry of each vector: a row for each of the given counters, or for each row of `like`.
def _entryCounters(counter, like) ≔
  if rank(counter) = 0 then counterFor(counter, like)
  else [uniform(one, j) for one in counter, j in range(size(like, rank(like) − 1))]

-- A covariance may miss symmetry by this much, on the scale of correlations.
def _symmetryTolerance ≔ 1e-6

def _checkSymmetry(covariances) ≔
  let spreads ≔ [sqrt(abs(covariances[s, i, i])) for s, i], scales ≔ [spreads[s, i] · spreads[s, j] for s, i, j] in
  require abs(covariances − einsum("sij->sji", covariances)) ≤ _symmetryTolerance · scales
    else "a covariance matrix must be symmetric" in 1

def _root(Σ: [D, D]) ≔
  require _finite(Σ) ∧ _checkSymmetry([Σ]) in
  let root ≔ cholesky(Σ / 2 + transpose(Σ) / 2) in
  require ¬any(isMissing(root)) else "the covariance matrix Σ must be positive definite" in root

-- The inverse of a Cholesky factor. Solving its transpose exchanges no rows, so it is accurate in any units.
def _whitening(root) ≔ transpose(solve(transpose(root), diagonal(ones(rows(root)))))

-- The log-density of each row of gaps from the mean, given the Cholesky factor of the covariance.
def _logNormal(gaps, root, dimensions) ≔
  let z ≔ gaps @ transpose(_whitening(root))
  in [−sum(z[t, i]² for i) / 2 for t] − dimensions · logRootTwoPi − sum(ln(root[i, i]) for i)

-- The same from the covariance, with derivatives that do not go back through its factor.
def _logNormalRows(gaps: [n, D], Σ: [D, D]) ≔
  withDerivative(_logNormal(gaps, _root(Σ), D), _ ↦
    let whitening ≔ _whitening(_root(Σ)), pulls ≔ gaps @ transpose(whitening) @ whitening, dΣ ≔ differential(Σ)
    in einsum("ti,ti->t", pulls, pulls @ dΣ / 2 − differential(gaps)) − sum(transpose(whitening) @ whitening · dΣ) / 2)

-- Vectors with mean μ and covariance Σ. x and μ are each a vector, or a matrix with a row for each observation; Σ is
-- one matrix, or one for each row. n counters give n rows. O(D³ + n·D²), or O(n·D³).
-- >>> [[1, 1], [0, 0]] ∼ MultiNormal([0, 0], [[1, 0.5], [0.5, 1]])
-- -4.054739
def MultiNormal(μ, Σ) ≔
  let roots() ≔ if rank(Σ) = 3 then [_root(one) for one in Σ] else _root(Σ),
      density(x, μ, Σ) ≔
        let gaps ≔ _eachRow((x, μ) ↦ x − μ, x, μ), one(gap, Σ) ≔ _logNormalRows([gap], Σ)[0],
            plain ≔ if rank(Σ) ≠ 3 then (if rank(gaps) = 2 then _logNormalRows(gaps, Σ) else one(gaps, Σ))
                    else if rank(gaps) = 2 then [one(gaps[i], Σ[i]) for i] else [one(gaps, each) for each in Σ],
            careful() ≔ require _finite(μ) ∧ _number(x) in select(isMissing(plain), −∞, plain)
        in plainOr(plain, careful),
      -- Each row of x under each row of the parameters, with one factorisation for each of those.
      logTable(x) ≔
        if rank(μ) = 1 ∧ rank(Σ) = 2 then density(x, μ, Σ)
        else transpose(if rank(Σ) = 2 then [density(x, each, Σ) for each in μ]
                       else if rank(μ) = 1 then [density(x, μ, each) for each in Σ]
                       else [density(x, μ[k], Σ[k]) for k]),
      draw(seed, counter) ≔
        require _finite(μ) in
        let like ≔ _eachRow((a, b) ↦ a + b, μ, einsum("...i->...", Σ)),
            z ≔ normalDraws(_stream(23, seed, _entryCounters(counter, like)))
        in _eachRow((a, b) ↦ a + b, μ, if rank(Σ) = 3 then einsum("nij,nj->ni", roots(), z) else z @ transpose(roots()))
  in { logDensity ≔ x ↦ density(x, μ, Σ), draw, isContinuous ≔ 1, axes ≔ 1, logTable }

def _dirichlet(x: [K], α: [K]) ≔
  let isInside ≔ all(x ≥ 0) ∧ abs(sum(x) − 1) ≤ _supportTolerance, total ≔ sum(α),
      careful() ≔
        require _positive(α) ∧ _number(x) in
        let terms ≔ regroupedGamma(x, α, total)
        in select(isInside ∧ all(terms > −∞), sum(terms) + total · (sum(x) − 1) − regroupedGamma(1, total, total), −∞)
  in plainOr((α − 1) @ ln(_inside(x)) + (lnGamma(total) − sum(lnGamma(α))), careful,
             isInside ∧ all(x > 0) ∧ all(0 < α ≤ largestPlain))

-- Shares that sum to 1, with means in proportion to α. x and α are each a vector, or a matrix with a row for each
-- observation. n counters give n rows. O(n·K).
-- >>> [0.2, 0.8] ∼ Dirichlet([2, 3])
-- 0.429182
def Dirichlet(α) ≔
  let draw(seed, counter) ≔
    require _positive(α) in
    let counters ≔ _entryCounters(counter, α),
        logs ≔ logGammaDraws(_stream(24, seed, counters), _eachRow((c, α) ↦ α + zeroed(c), counters, α))
    in if rank(logs) = 1 then softmax(logs) else [softmax(row) for row in logs]
  in { logDensity ≔ x ↦ _eachRow(_dirichlet, x, α), draw, isContinuous ≔ 1, axes ≔ 1 }

-- Bartlett's factor of a Wishart matrix with 2η + K − 1 degrees of freedom, whose correlations have this distribution.
def _lkjDraw(η, K, seed, counter) ≔
  let u ≔ _stream(25, seed, counter, zeros(K, K)), z ≔ normalDraws(u),
      squares ≔ 2 · gammaDraws(u, [η + (K − 1 − i) / 2 for i in range(K), j in range(K)]),
      factor ≔ [select(i = j, sqrt(squares[i, j] + tiny), (j < i) · z[i, j]) for i, j],
      scatter ≔ factor @ transpose(factor)
  in [select(i = j, 1, scatter[i, j] / sqrt(scatter[i, i] · scatter[j, j])) for i, j]

-- K×K correlation matrices, with a density in proportion to det(x)^(η − 1). x is one matrix, or a stack of them. A draw
-- needs the `size` K, or else a counter with the shape of the result. O(K³) for each.
-- >>> [[1, 0.5], [0.5, 1]] ∼ Lkj(2)
-- -0.575364
def Lkj(η: [], size?: []) ≔
  let one(x: [K, K]) ≔
    let root ≔ cholesky(x / 2 + transpose(x) / 2), m ≔ range(1, K),
        isInside ≔ ¬any(isMissing(root)) ∧ all(abs(x − transpose(x)) ≤ _supportTolerance)
          ∧ all(abs(x[i, i] − 1) ≤ _supportTolerance for i)
    in select(isInside, 2 · (η − 1) · sum(ln(root[i, i]) for i) − m @ logBeta(η + (m − 1) / 2, 0.5), −∞),
      logDensity(x) ≔ require _positive(η) ∧ _number(x) in if rank(x) = 3 then [one(each) for each in x] else one(x),
      draw(seed, counter) ≔
        require _positive(η) in
        require (if given(size) then rank(counter) ≤ 1 else rank(counter) ≥ 2)
          else "say how large the matrices are, as in Lkj(η, size ≔ 3), and give a counter for each" in
        let one(counter) ≔ _lkjDraw(η, if given(size) then size else columns(counter), seed, counter)
        in if mod(rank(counter), 2) = 1 then [one(each) for each in counter] else one(counter)
  in { logDensity, draw, isContinuous ≔ 1, axes ≔ 2 }

-- ── Tails and quantiles ──

-- The chance that a standard normal exceeds z, entrywise. It keeps its digits far into the tail. One pass.
-- >>> normalTail([0, 1.959964])
-- [0.5, 0.025]
def normalTail(z) ≔ erfc(z / sqrt(2)) / 2

-- The chance that a χ² with df degrees of freedom exceeds x, entrywise. One pass.
-- >>> chiSquareTail(3.841459, 1)
-- 0.05
def chiSquareTail(x, df) ≔
  require 0 < df < ∞ else "the degrees of freedom df must be finite and above 0" in gammaTail(df / 2, max(x, 0) / 2)

-- The value that a standard normal falls below with chance p, entrywise. One pass.
-- >>> normalQuantile([0.5, 0.975])
-- [0, 1.959964]
def normalQuantile(p) ≔
  require 0 ≤ p ≤ 1 else "the probability p must lie between 0 and 1" in 0 − normalBeyond(p)

-- The number of standard errors on either side of a normal confidence interval. O(1).
-- >>> criticalValue(0.95)
-- 1.959964
def criticalValue(level: []) ≔
  require 0 < level < 1 else "level must lie between 0 and 1, as 0.95 does, but is {level}" in
  −normalQuantile((1 − level) / 2)

-- A χ² statistic with its degrees of freedom, as the record {statistic, df, pValue}. O(1).
-- >>> chiSquareTest(3.841459, 1).pValue
-- 0.05
def chiSquareTest(statistic: [], df: []) ≔
  { statistic, df, pValue ≔ if df = 0 then 0 / 0 else chiSquareTail(statistic, df) }

-- ── Checks of observations. Each gives 1, or stops the call at the position that broke it. ──

-- Every entry is finite, or NaN for a missing one. One pass.
-- >>> checkMeasurements([1.5, 0 / 0])
-- 1
def checkMeasurements(x) ≔ require abs(x) ≠ ∞ else "an observation must be finite, or NaN if it is missing" in 1

-- Every entry is a whole number, 0 or more, or NaN for a missing one. One pass.
-- >>> checkCounts([3, 0 / 0])
-- 1
def checkCounts(counts) ≔
  require isMissing(counts) ∨ 0 ≤ counts < ∞ ∧ floor(counts) = counts
    else "a count must be a whole number, 0 or more, or NaN if it is missing" in 1

-- Every entry is one of 0 … symbols − 1, or NaN for a missing one. One pass.
-- >>> checkSymbols([2, 0 / 0], 3)
-- 1
def checkSymbols(obs, symbols: []) ≔
  let last ≔ symbols − 1 in
  require isMissing(obs) ∨ 0 ≤ obs < symbols ∧ floor(obs) = obs
    else "a symbol must be a whole number from 0 to {last}, or NaN if it is missing" in 1

-- ── Tables ──
-- Each is T×S: entry t, s is the log-likelihood of observation t in state s. A NaN is missing, and its row is 0.

-- The T×S table of any distribution whose parameters have an entry, or a row, for each state. O(T·S) densities.
-- >>> distributionLogEm([0, 0 / 0], Exponential([1, 2]))
-- [[0, 0.693147], [0, 0]]
def distributionLogEm(x, d) ≔
  let steps ≔ which(¬all(isMissing(row)) for row in x),
      table ≔ if given(d.logTable) then d.logTable(x[steps]) else [d.logDensity(x[t]) for t in steps] in
  require rank(table) = 2 else "the distribution's parameters need one entry for each state, as in Poisson([2, 9])" in
  put(zeros(rows(x), columns(table)), steps, table)

-- Normal log-densities, T×S, with a mean and a variance for each state. O(T·S).
-- >>> normalLogEm([0, 0 / 0], [0, 2], [1, 4])
-- [[-0.918939, -2.112086], [0, 0]]
def normalLogEm(x: [T], means: [S], variances: [S]) ≔
  require checkMeasurements(x) ∧ checkFinite(means) in
  require 0 < variances < ∞ else "a variance must be finite and above 0" in
  let scales ≔ sqrt(0.5) / sqrt(variances), peaks ≔ _logGauss(0) − ln(variances) / 2
  in [if isMissing(x[t]) then 0 else peaks[s] − ((x[t] − means[s]) · scales[s])² for t, s]

-- Poisson log-probabilities, T×S, with a rate for each state. They keep their digits at any count. O(T·S).
-- >>> poissonLogEm([0, 3], [1, 2])
-- [[-1, -2], [-2.791759, -1.712318]]
def poissonLogEm(counts: [T], rates: [S]) ≔
  require checkCounts(counts) in
  require 0 ≤ rates < ∞ else "a rate must be finite and not negative" in
  let table(logChance) ≔ [if isMissing(counts[t]) then 0 else logChance(counts[t], rates[s], ln(rates[s])) for t, s]
  in if any(counts > 1000) then table(regroupedPoisson) else table(plainPoisson)

-- Log-probabilities of symbols 0 … K−1, T×S. Row s of `emission` is state s's distribution. O((T + K)·S).
-- >>> categoricalLogEm([1, 0], [[0.9, 0.1], [0.2, 0.8]])
-- [[-2.302585, -0.223144], [-0.105361, -1.609438]]
def categoricalLogEm(obs: [T], emission: [S, K]) ≔
  require checkSymbols(obs, K) ∧ checkDistribution(emission) in
  -- A missing symbol reads one more row, of zeros.
  concatenate(ln(transpose(emission)), zeros(1, S))[select(isMissing(obs), K, obs)]

-- The covariance of the entries that were seen, with the others made independent and of variance 1. O(D²).
-- >>> seenCovariance([[4, 1], [1, 9]], [1, 0])
-- [[4, 0], [0, 1]]
def seenCovariance(covariance: [D, D], seen: [D]) ≔ [if seen[i] ∧ seen[j] then covariance[i, j] else i = j for i, j]

-- Multivariate normal log-densities, T×S, with a mean and a covariance matrix for each state. A row with some entries
-- missing gets the density of the others. O(T·S·D²), and O(S·D³) for each such row.
-- >>> multiNormalLogEm([[1, 1], [1, 0 / 0]], [[0, 0]], [[[1, 0.5], [0.5, 1]]])
-- [[-2.360703], [-1.418939]]
def multiNormalLogEm(x: [T, D], means: [S, D], covariances: [S, D, D]) ≔
  require checkMeasurements(x) ∧ checkFinite(means) ∧ checkFinite(covariances) ∧ _checkSymmetry(covariances) in
  let seen ≔ ¬isMissing(x), widths ≔ [sum(seen[t, d] for d) for t], partRows ≔ which(0 < widths < D),
      inState(s) ≔
        let root ≔ cholesky(covariances[s]), gaps ≔ [if seen[t, d] then x[t, d] − means[s, d] else 0 for t, d] in
        require ¬any(isMissing(root)) else "covariances[{s}] must be positive definite" in
        put(select(widths = 0, 0, _logNormal(gaps, root, D)), partRows,
            [_logNormal([gaps[t]], cholesky(seenCovariance(covariances[s], seen[t])), widths[t])[0] for t in partRows])
  in transpose([inState(s) for s in range(S)])
