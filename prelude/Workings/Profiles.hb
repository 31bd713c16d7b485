-- Intervals from the profile likelihood.
--
-- A parameter θ is pulled from its estimate by a stiff spring, while the others are free. Wherever it comes to rest,
-- the likelihood is the greatest for that θ, so each pull gives an exact point of the profile. That needs no change of
-- coordinates, and so serves for an entry of a simplex or of a covariance as for any other parameter.
--
-- Distances are in widths. A parameter's width is its standard error, or where it has none, how far it moves before the
-- log-likelihood changes by about 1.
open Prelude.Workings.Maxima

-- The spring is this many times as stiff as the likelihood.
def _stiffness ≔ 1e3

-- An end is found when the root of its deviance is this close to the critical value.
def _tolerance ≔ 1e-6

-- Each pull goes at most this many times as far as the last.
def _mostGrowth ≔ 8

-- An interval that reaches past this many widths has no end.
def _endless ≔ 1e9

def _mostPulls ≔ 100

-- Two pulls that differ by less than this share count as the same.
def _same ≔ 1e-9

-- A log-likelihood that is this far above the fit's belongs to another peak.
def _higher ≔ 1e-2

-- A climb takes the sizes of the coordinates from its start, so none starts closer to 0 than this share of its reach.
def _leastStart ≔ 1e-2

-- The pull at which the root of the deviance is z: by the secant method, and bisection where that strays.
-- pull(from, length) anchors the spring `length` away, and gives {at, length, moved, root}: θ has `moved` so far, and
-- the deviance has that `root`. `inner` is the furthest pull that fell short, and `outer` the least length beyond.
def _end(pull, top, z) ≔
  let search(length, last, inner, outer, pulls) ≔
    let this ≔ pull(inner.at, length), isShort ≔ this.root < z,
        isStopped ≔ isShort ∧ outer = ∞ ∧ this.moved − inner.moved ≤ _same · length,
        isLevel ≔ outer = ∞ ∧ pulls > 1 ∧ abs(this.root − inner.root) ≤ _same · z,
        inner ≔ if isShort then this else inner, outer ≔ select(isShort, outer, length),
        secant ≔ length + (z − this.root) · (length − last.length) / (this.root − last.root),
        furthest ≔ min(outer, _mostGrowth · length) in
    if abs(this.root − z) ≤ _tolerance ∨ isStopped then this
    else if outer = ∞ ∧ (isLevel ∨ length > _endless)
      then { this with moved ≔ select(this.moved > length / 2, ∞, this.moved) }
    else if outer − inner.length ≤ _same · length ∨ pulls ≥ _mostPulls then inner
    else search(if inner.length < secant < furthest then secant
                else if outer < ∞ then (inner.length + outer) / 2 else furthest, this, inner, outer, pulls + 1),
      rest ≔ { at ≔ top, length ≔ 0, moved ≔ 0, root ≔ 0 }
  in search(z, rest, rest, ∞, 1)

-- Fills `results` with f(0), f(1), …. In a comprehension, the optimiser would be compiled anew for each model.
def _each(f, results, i) ≔ if i ≥ count(results) then results else _each(f, put(results, i, f(i)), i + 1)

-- The least and the greatest of each parameter at which f, maximised over the others, is within z² / 2 of its peak in a
-- box. Gives {lower, upper}, in the order of `flatten`. An end may be a bound, or ±∞. The peak is {at, value, reach},
-- where the last is how far each coordinate moves before f changes by about 1. About ten fits for each parameter.
-- >>> let box ≔ { lower ≔ [0], upper ≔ [∞], parameters ≔ x ↦ x }
-- ... in profileBand(x ↦ −sum((x − 1)²) / 2, box, { at ≔ [1], value ≔ 0, reach ≔ [1] }, [1], 2).upper
-- [3]
def profileBand(f, box, peak, stdErr: [m], z: []) ≔
  let { at, value, reach } ≔ peak, n ≔ count(at), natural(x) ≔ flatten(box.parameters(x)), estimates ≔ natural(at),
      inwards ≔ min(reach, (box.upper − box.lower) / 2) · select(at − box.lower ≤ box.upper − at, 1, −1),
      trials ≔ [natural(at + (range(n) = j ∨ j = n) · inwards) for j in range(n + 1)],
      widths ≔ select(stdErr > 0, stdErr, [maximum(abs(trials[j, i] − estimates[i]) for j) for i]),
      end(k) ≔
        let i ≔ mod(k, m), width ≔ select(k < m, −1, 1) · widths[i], moved(x) ≔ (natural(x)[i] − estimates[i]) / width,
            pull(from, length) ≔
              let strain(x) ≔ _stiffness · (moved(x) − length)² / 2, least ≔ _leastStart · reach,
                  start ≔ select(abs(from) < least, select(box.upper > 0, least, −least), from),
                  best ≔ boundedMaximum(problemOf(x ↦ f(x) − strain(x), start, box.lower, box.upper, n)),
                  fall ≔ value − best.value − strain(best.found.at), x ≔ onBounds(box, best) in
              require fall > −_higher
                else warn "the profile has found a higher likelihood than the fit's, so try another start" in
              { at ≔ x, length, moved ≔ moved(x), root ≔ sqrt(2 · max(fall, 0)) }
        in if width = 0 then 0 / 0
           else let last ≔ _end(pull, at, z) in if last.moved = ∞ then width · ∞ else natural(last.at)[i],
      ends ≔ _each(end, zeros(2 · m), 0)
  in { lower ≔ ends[:m], upper ≔ ends[m:] }
