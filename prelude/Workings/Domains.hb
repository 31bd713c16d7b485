-- Sets of parameters as images of boxes, so that a search or a sampler needs to know only of bounds.
--
-- A chart is such a map for one tensor, with a coordinate for each entry. It is the record {start, lower, upper,
-- isFree, parameters, logJacobian}. The first four are like the tensor, and a coordinate that is not free stays at its
-- start. The last two are definitions of a point {at, below, above}, which holds the coordinates and their distances
-- from `lower` and `upper`. Near an edge, those distances have digits that the coordinates have lost.
--
-- A chart folds up on a few of its edges, as a map of the globe does at the poles. It is laid out so that those are
-- far from the `guide`, a point of the set. A chart that makes use of it has the field `isGuided`.
open Prelude.LinearAlgebra

-- ── What the charts share ──

-- A start that was typed to a few digits may miss a sum of 1 by this much.
def _typedRounding ≔ 0.005 + 1e-12

-- A start that was computed may miss symmetry, or a diagonal of 1, by this share.
def _computedRounding ≔ 1e-8

-- A tensor as a matrix, with a row for each line along its last axis.
def _lines(x) ≔ if rank(x) = 0 then [[x]] else let k ≔ size(x, rank(x) − 1) in reshape(x, size(x) / max(k, 1), k)

def _shaped(entries, like) ≔ unflatten(flatten(entries), like)

-- A tensor as a stack of the matrices on its last two axes.
def _squares(x) ≔
  let k ≔ columns(_lines(x)), these ≔ entryNames(range(size(x)) = 0, x) in
  require (if rank(x) < 2 then 0 else size(x, rank(x) − 2) = k)
    else "Covariance and Correlation need square matrices on the last two axes, but {these} is not in one" in
  reshape(x, size(x) / max(k², 1), k, k)

-- How much of a stick is left after 0, 1, … k breaks, if each keeps a share of it. There is a stick for each row.
def _sticks(kept: [m, k]) ≔
  let left[j in range(k + 1)] ≔ if j = 0 then ones(m) else left[j − 1] · kept[:, j − 1] in transpose(left)

-- Refuses bounds that would cut into a set that lies between `lowest` and `highest`.
def _checkUncut(start, least, most, lowest, highest) ≔
  let cuts ≔ flatten(least > lowest ∨ most < highest + zeroed(start)), these ≔ entryNames(cuts, start) in
  require ¬any(cuts)
    else "atLeast and atMost cannot narrow the domain of {these}; they may bound Ordered, or hold zeros in a Simplex"
  in 1

-- ── Simplex ──

-- Probabilities along the last axis, by stick-breaking: each takes a share of what those before it have left, and the
-- guide's largest takes the rest. An entry that is at most 0 takes no part. O(n).
-- >>> simplexChart([0.25, 0.25, 0.5], −∞, ∞, [0, 0, 1]).start
-- [0.25, 0.333333, 0]
def simplexChart(start, least, most, guide) ≔
  let p ≔ _lines(start), k ≔ columns(p), total ≔ lifted(p, p @ ones(k)),
      isBad ≔ flatten(p < 0 ∨ abs(total − 1) > _typedRounding), these ≔ entryNames(isBad, start) in
  require ¬any(isBad) else "the start of {these} is outside Simplex: each row must sum to 1, with nothing negative" in
  require _checkUncut(start, least, select(most = 0, ∞, most), 0, 1) in
  let isRest ≔ [range(k) = argmax(row) for row in _lines(guide)], isFree ≔ ¬isRest ∧ _lines(most + zeroed(start)) > 0,
      rest ≔ einsum("ij,ij->i", p, isRest),
      left ≔ [rest[i] + sum(select(isRest[i, l], 0, p[i, l]) for l in range(j, k)) for i, j in range(k)],
      parameters(point) ≔
        let left ≔ _sticks(_lines(point.above))
        in _shaped(select(isRest, lifted(p, left[:, k]), _lines(point.at) · left[:, :k]), start)
  in { start ≔ _shaped(select(isFree, min(p / safe(left), 1), 0), start), lower ≔ zeroed(start),
       upper ≔ 1 + zeroed(start), isFree ≔ _shaped(isFree, start), isGuided ≔ 1, parameters,
       logJacobian ≔ point ↦ _logPowers(_lines(point.above), _countAfter(isFree)) }

-- For each entry of a mask, how many hold further along its row.
def _countAfter(mask: [m, k]) ≔ lifted(mask, mask @ ones(k)) − transpose(cumsum(transpose(mask)))

-- ln ∏ xⁿ, where 0⁰ is 1.
def _logPowers(x, n) ≔ sum(select(n > 0, n · ln(x), 0))

-- ── Ordered ──

def _runningMaximum(x) ≔ let most[j] ≔ if j = 0 then x[j] else max(x[j], most[j − 1]) in most

-- Numbers that never fall along the last axis, and lie between their bounds. The first is its own coordinate. Each of
-- the others is a gap above the one before, or a share of the room that is left if there is a bound above. O(n).
-- >>> orderedChart([1, 2, 5], −∞, ∞, 0).start
-- [1, 1, 3]
def orderedChart(start, least, most, guide) ≔
  let across(x) ≔ transpose(_lines(x + zeroed(start))), back(x) ≔ _shaped(transpose(x), start),
      c ≔ across(start), k ≔ rows(c), before ≔ c[max(range(k) − 1, 0)], isFirst ≔ lifted(c, range(k) = 0),
      isBad ≔ flatten(back(c < before)), these ≔ entryNames(isBad, start) in
  require ¬any(isBad) else "the start of {these} is outside Ordered: it is less than the entry before it" in
  let lowest ≔ if rank(least) = 0 then across(least) else _runningMaximum(across(least)),
      highest ≔ if rank(most) = 0 then across(most) else −reversed(_runningMaximum(−reversed(across(most)))),
      areGaps ≔ if rank(least) + rank(most) = 0 then most = ∞ else 0,
      isCapped ≔ highest < ∞, isFree ≔ lowest < highest, base ≔ max(before, lowest),
      climbed(point) ≔
        let at ≔ across(point.at), above ≔ select(isCapped, across(point.above), 0),
            steps[j in range(k)] ≔
              if j = 0 then { value ≔ at[j], width ≔ ones(at[j]), room ≔ above[j] }
              else
                let { value, room } ≔ steps[j − 1],
                    width ≔ select(isCapped[j], min(highest[j] − highest[j − 1] + room, highest[j] − lowest[j]), 1)
                in { value ≔ min(max(value, lowest[j]) + at[j] · width, highest[j]), width, room ≔ above[j] · width }
        in steps
  in { start ≔ back(select(isFirst, c, (c − base) / select(isCapped, safe(highest − base), 1))),
       lower ≔ back(select(isFirst, lowest, 0)), upper ≔ back(select(isFirst ∨ ¬isCapped, highest, 1)),
       isFree ≔ back(isFree),
       parameters ≔ point ↦ back(if areGaps then cumsum(across(point.at)) else climbed(point).value),
       logJacobian ≔ point ↦ if areGaps then 0 else _logPowers(climbed(point).width, isFree) }

-- ── Covariance and Correlation ──

-- The order in which Cholesky's method takes the variables if it always picks the largest variance that is left.
def _pivots(Σ: [k, k]) ≔
  let pick(j, rest, order) ≔
    if j ≥ k then order
    else
      let i ≔ argmax(einsum("ii->i", rest)), share ≔ select(rest[i, i] > 0, rest[i] / rest[i, i], 0)
      in pick(j + 1, put(rest − outer(share, rest[i]), i, i, −∞), put(order, j, i))
  in pick(0, Σ, zeros(k))

-- {L, isUsed}: a stack of Cholesky factors, each triangular in the order of its guide's pivots, and the masks of those
-- triangles. So if the guide is singular, the zeros of the diagonal come last, and no column hangs below them.
def _factors(start, guide) ≔
  let Σ ≔ _squares(start), guide ≔ _squares(guide),
      factor(Σ, order) ≔
        let place ≔ argsort(order), L ≔ cholesky([Σ[i, j] for i in order, j in order])
        in { L ≔ [L[i, j] for i in place, j in place], isUsed ≔ [j ≤ i for i in place, j in place] },
      factors ≔ [factor(Σ[s], _pivots(guide[s])) for s],
      isSkew ≔ [(Σ[s, i, j] − Σ[s, j, i])² > _computedRounding² · abs(Σ[s, i, i] · Σ[s, j, j]) for s, i, j],
      skew ≔ entryNames(flatten(isSkew), start), isBad ≔ flatten(isMissing(factors.L)),
      these ≔ entryNames(isBad, start) in
  require ¬any(isSkew) else "the start must be symmetric, but is not in {skew}" in
  require ¬any(isBad) else "the start must be positive definite, as identity(k) is, but is not in {these}" in factors

def _diagonals(stack: [m, k, k]) ≔ [i = j for s in range(m), i in range(k), j in range(k)]

def _timesTransposes(L) ≔ einsum("sik,sjk->sij", L, L)

-- Positive semidefinite matrices on the last two axes, as L·Lᵀ. The coordinates are the Cholesky factor L, whose
-- diagonal is not negative. The Jacobian is that of the entries on and below the diagonal. O(k³) for each.
-- >>> covarianceChart([[4, 2], [2, 2]], −∞, ∞, [[1, 0], [0, 0]]).start
-- [[2, 0], [1, 1]]
def covarianceChart(start, least, most, guide) ≔
  let { L, isUsed } ≔ _factors(start, guide), isDiagonal ≔ _diagonals(L),
      lower ≔ _shaped(select(isDiagonal, 0, −∞), start) in
  require _checkUncut(start, least, most, lower, ∞) in
  { start ≔ _shaped(L, start), lower, upper ≔ ∞ + zeroed(start), isFree ≔ _shaped(isUsed, start),
    isGuided ≔ 1, isCovariance ≔ 1,
    parameters ≔ point ↦ _shaped(_timesTransposes(_shaped(point.at, L)), start),
    logJacobian ≔ point ↦
      sum(isDiagonal) · ln(2) + _logPowers(einsum("sii->si", _shaped(point.at, L)), einsum("sij->sj", isUsed)) }

-- Correlation matrices on the last two axes, as L·Lᵀ, where each row of L has length 1. An entry takes the share
-- 2t / (1 + t²) of the length that is left, which is a partial correlation, and leaves (1 − t²) / (1 + t²) of it. So
-- the map is smooth at t = ±1 too. The Jacobian is that of the entries below the diagonal. O(k³) for each.
-- >>> correlationChart([[1, 0.8], [0.8, 1]], −∞, ∞, [[1, 0], [0, 1]]).start
-- [[0, 0], [0.5, 0]]
def correlationChart(start, least, most, guide) ≔
  let { L, isUsed } ≔ _factors(start, guide), isDiagonal ≔ _diagonals(L), k ≔ columns(L),
      isBad ≔ flatten(isDiagonal) ∧ abs(flatten(start) − 1) > _computedRounding, these ≔ entryNames(isBad, start) in
  require ¬any(isBad) else "the start of {these} is outside Correlation: the diagonal must be 1" in
  require _checkUncut(start, least, most, _shaped(2 · isDiagonal − 1, start), 1) in
  let isFree ≔ _lines(isUsed ∧ ¬isDiagonal), taken ≔ select(isFree, _lines(L), 0), rest ≔ flatten(einsum("sii->si", L)),
      after ≔ [sqrt(rest[i]² + sum(taken[i, l]² for l in range(j + 1, k))) for i, j in range(k)],
      kept(point) ≔ _lines(point.below · point.above / (1 + point.at²)),
      parameters(point) ≔
        let t ≔ _lines(point.at), left ≔ _sticks(kept(point)),
            factor ≔ select(_lines(isDiagonal), lifted(t, left[:, k]), 2 · t / (1 + t²) · left[:, :k])
        in _shaped(select(isDiagonal, 1, max(−1, min(_timesTransposes(_shaped(factor, L)), 1))), start),
      -- What an entry keeps scales its own slope, the rest of its row, and through the diagonal the rows that use it.
      powers ≔ isFree · (1 + _countAfter(isFree) + lifted(taken, flatten(einsum("sij->sj", _shaped(isFree, L)))))
  in { start ≔ _shaped(taken / (after + sqrt(after² + taken²)), start), lower ≔ zeroed(start) − 1,
       upper ≔ 1 + zeroed(start), isFree ≔ _shaped(isFree, start), isGuided ≔ 1, parameters,
       logJacobian ≔ point ↦ _logPowers(kept(point), powers) + _logPowers(2 / (1 + _lines(point.at)²), isFree) }

-- ── Stationary ──

-- In each row, the first j entries in the opposite order, and then zeros.
def _mirrored(φ: [m, k], j) ≔ [select(l < j, φ[i, max(j − 1 − l, 0)], 0) for i, l in range(k)]

-- The coefficients of stationary autoregressions, along the last axis. The coordinates are their partial
-- autocorrelations, from which Durbin and Levinson's recursion finds them. O(k²) for each.
-- >>> stationaryChart([0.25, 0.5], −∞, ∞, 0).start
-- [0.5, 0.5]
def stationaryChart(start, least, most, guide) ≔
  let φ ≔ _lines(start), k ≔ columns(φ), lag ≔ [j for i in range(rows(φ)), j in range(k)],
      lowered[j in reversed(range(k))] ≔
        if j = k − 1 then φ
        else
          let φ ≔ lowered[j + 1], r ≔ lifted(φ, φ[:, j + 1])
          in select(lag ≤ j, (φ + r · _mirrored(φ, j + 1)) / (1 − r²), φ),
      isBad ≔ flatten(lifted(φ, (abs(lowered[0]) < 1) @ ones(k) < k)), these ≔ entryNames(isBad, start) in
  require ¬any(isBad) else "the start of {these} is outside Stationary: that autoregression does not die away" in
  require _checkUncut(start, least, most, select(k = 1, −1, −∞), select(k = 1, 1, ∞)) in
  let parameters(point) ≔
    let r ≔ _lines(point.at),
        raised[j in range(k)] ≔ if j = 0 then r else raised[j − 1] − lifted(r, r[:, j]) · _mirrored(raised[j − 1], j)
    in _shaped(raised[k − 1], start)
  in { start ≔ _shaped(lowered[0], start), lower ≔ zeroed(start) − 1, upper ≔ 1 + zeroed(start),
       isFree ≔ 1 + zeroed(start), parameters,
       logJacobian ≔ point ↦
         _logPowers(_lines(point.above), floor((lag + 1) / 2)) + _logPowers(_lines(point.below), floor(lag / 2)) }

-- ── The box of a whole record ──

-- A field without a domain is its own chart. Equal bounds throughout a field fix it, whatever its domain.
def _chart(start, guide, domain?, least ≔ −∞, most ≔ ∞) ≔
  if given(domain) then
    let isFixed ≔ all(least = most), chart ≔ domain(start, select(isFixed, −∞, least), select(isFixed, ∞, most), guide)
    in { chart with isFree ≔ chart.isFree ∧ ¬isFixed }
  else
    let lower ≔ least + zeroed(start), upper ≔ most + zeroed(start)
    in { start, lower, upper, isFree ≔ lower < upper, parameters ≔ point ↦ point.at, logJacobian ≔ _ ↦ 0 }

def _chartedBox(start, guide, within, atLeast?, atMost?) ≔
  let charts ≔ fieldwise(_chart, start, guide, within, atLeast, atMost),
      gathered(part) ≔ flatten(fieldwise((_, chart) ↦ part(chart), start, charts)),
      first ≔ gathered(chart ↦ chart.start), lower ≔ gathered(chart ↦ chart.lower),
      upper ≔ gathered(chart ↦ chart.upper), places ≔ which(gathered(chart ↦ chart.isFree)),
      each(f, at, below, above) ≔
        let spread(free, fixed) ≔ unflatten(put(fixed, places, free), start)
        in fieldwise((_, chart, at, below, above) ↦ f(chart, { at, below, above }), start, charts, spread(at, first),
                     spread(below, first − lower), spread(above, upper − first)),
      parameters(at, below ≔ at − lower[places], above ≔ upper[places] − at) ≔
        each((chart, point) ↦ chart.parameters(point), at, below, above),
      logJacobian(at, below ≔ at − lower[places], above ≔ upper[places] − at) ≔
        sum(flatten(each((chart, point) ↦ chart.logJacobian(point), at, below, above)))
  in { start ≔ first[places], lower ≔ lower[places], upper ≔ upper[places], parameters, logJacobian,
       entries ≔ mask ↦ put(zeroed(first), places, mask),
       -- A count of entries, unlike a sum, is settled when compiling.
       isGuided ≔ count(gathered(chart ↦ zeros(given(chart.isGuided)))) > 0 }

-- A start has at least one entry, and all are finite. One pass.
-- >>> checkStart({ rate ≔ 1 })
-- 1
def checkStart(start) ≔
  let isBad ≔ ¬(abs(flatten(start)) < ∞), these ≔ entryNames(isBad, start) in
  require count(isBad) > 0 else "the start needs at least one parameter" in
  require ¬any(isBad) else "the start must be finite, but is NaN or ∞ in {these}" in 1

-- Checks a start, its bounds and its domains, and gives {start, lower, upper, parameters, logJacobian, entries,
-- isGuided}. The first three are vectors. `parameters(at)` maps a point of the box to a value like `start`, and
-- `logJacobian(at)` is that map's. Both also take `below` and `above`, the point's distances from `lower` and `upper`.
-- `entries(mask)` turns a mask of coordinates into one for `entryNames(…, start)`. Without `within`, the coordinates
-- are the parameters. O(n).
-- >>> let box ≔ boxOf({ a ≔ 1, c ≔ [2, 5] }, { a ≔ 0 }, within ≔ { c ≔ orderedChart }) in box.parameters([1, 2, 4]).c
-- [2, 6]
def boxOf(start, atLeast?, atMost?, within?, guide?) ≔
  let least ≔ filledIn(atLeast, start, −∞), most ≔ filledIn(atMost, start, ∞),
      isOutside ≔ ¬(flatten(least) ≤ flatten(start) ≤ flatten(most)), these ≔ entryNames(isOutside, start) in
  require checkStart(start) in
  require ¬any(isOutside) else "the start must lie between atLeast and atMost, but does not in {these}" in
  if given(within) then _chartedBox(start, if given(guide) then guide else start, within, atLeast, atMost)
  else
    let parameters(at, below?, above?) ≔ unflatten(at, start), logJacobian(at, below?, above?) ≔ 0
    in { start ≔ flatten(start), lower ≔ flatten(least), upper ≔ flatten(most), parameters, logJacobian,
         entries ≔ mask ↦ mask, isGuided ≔ 0 }
