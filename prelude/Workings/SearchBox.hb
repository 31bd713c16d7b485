-- The box in which a marginal likelihood is climbed. That search moves in the logarithms of the distances to the
-- bounds.
open Prelude.Workings.Domains

-- A chart of covariances by their standard deviations, on the diagonal, and their correlations. Unlike a Cholesky
-- factor, it takes a change of the data's units as a mere shift of those logarithms.
def _scalesAndCorrelations(start) ≔
  let k ≔ size(start, rank(start) − 1), entry ≔ range(size(start)), row ≔ floor(entry / k),
      ofRow ≔ row · k + mod(row, k), ofColumn ≔ (row − mod(row, k)) · k + mod(entry, k) · (k + 1),
      isDiagonal ≔ unflatten(ofRow = ofColumn, start), sd ≔ sqrt(abs(start)),
      scales(sd) ≔ unflatten(flatten(sd)[ofRow] · flatten(sd)[ofColumn], start),
      R ≔ select(isDiagonal, 1, start / scales(sd)), chart ≔ correlationChart(R, −∞, ∞, R),
      offDiagonal(point) ≔ { at ≔ select(isDiagonal, 0, point.at), below ≔ select(isDiagonal, 1, point.below),
                             above ≔ select(isDiagonal, 1, point.above) }
  in { start ≔ select(isDiagonal, sd, chart.start), lower ≔ isDiagonal − 1, upper ≔ select(isDiagonal, ∞, 1),
       isFree ≔ isDiagonal ∨ chart.isFree,
       parameters ≔ point ↦ scales(point.at) · chart.parameters(offDiagonal(point)) }

def _unitFree(start, domain?) ≔
  let chartOf(start, least, most, guide) ≔
    let chart ≔ domain(start, least, most, guide)
    in if given(chart.isCovariance) then _scalesAndCorrelations(start) else chart
  in if given(domain) then chartOf else domain

-- A start that is on a bound is moved in by this share of its size.
def _inset ≔ 0.1

-- A bound of more than this size counts as no bound.
def _vast ≔ 1e100

-- As `boxOf`, with its start strictly between the bounds, and with no Jacobian. O(n).
-- >>> searchBox([0, 5], 0).start
-- [0.1, 5]
def searchBox(start, atLeast?, atMost?, within?) ≔
  let box ≔ boxOf(start, atLeast, atMost, if given(within) then fieldwise(_unitFree, start, within) else within),
      { start, lower, upper } ≔ box, inset ≔ _inset · min(safe(abs(start)), upper − lower)
  in { start ≔ start + inset · ((start = lower) − (start = upper)), lower ≔ select(lower < −_vast, −∞, lower),
       upper ≔ select(upper > _vast, ∞, upper), parameters ≔ box.parameters, entries ≔ box.entries }
