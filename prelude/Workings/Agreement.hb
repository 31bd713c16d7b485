-- Lends the derivatives of the Kalman filter's covariance form to its factored form, where the two agree.

-- They agree if their log-likelihoods are within this share, and their moments within that share.
def _sameScore ≔ 1e-8

def _sameMoments ≔ 1e-6

def _trusted(other, agrees) ≔ fieldwise(part ↦ part · select(all(agrees), 1, 0 / 0), other)

def _trustedMoments(found, other) ≔
  let variances(moments) ≔ einsum("tii->ti", moments.covariances), v ≔ variances(found),
      scale ≔ sqrt(v) + (abs(found.means) + sqrt(maximum(select(v < ∞, v, 0)))) / 1000
  in _trusted(other, v = ∞ ∨ (abs(found.means − other.means) ≤ _sameMoments · scale
                              ∧ abs(v − variances(other)) ≤ _sameMoments · scale²))

-- A rule for the {state, logLikelihood} that were `found`, and their `forecast` if they have one: the differential of
-- each part of the `other` form, or NaN where the two disagree. One pass.
-- >>> let a ≔ 3, run(score) ≔ { state ≔ { means ≔ [[0]], covariances ≔ [[[1]]] }, logLikelihood ≔ score }
-- ... in ∂ withDerivative(run(9), y ↦ trustedChange(y, run(a²))).logLikelihood / ∂ a
-- 6
def trustedChange(found, other) ≔
  let score ≔ found.logLikelihood, isSame ≔ abs(score − other.logLikelihood) ≤ _sameScore · (abs(score) + 100),
      state ≔ _trustedMoments(found.state, other.state), logLikelihood ≔ _trusted(other.logLikelihood, isSame)
  in differential(if ¬given(found.forecast) then { state, logLikelihood }
                  else { state, forecast ≔ _trustedMoments(found.forecast, other.forecast), logLikelihood })
