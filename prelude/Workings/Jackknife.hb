-- The robust variance of a baseline hazard, at every moment at once.
--
-- A row's influence on the hazard up to moment m is 0 before it enters. While it is at risk, and again once it has
-- ended, it is a sum Σₐ sizeₐ·curveₐ(m) of a few curves that all rows share. So its square is a sum of products of two
-- curves, whose sizes are summed as the rows of a study are.
open Prelude.RiskSets
open Prelude.Workings.Inference
open Prelude.Workings.Regression

def _momentsAt(moments) ≔ { time ≔ positions(moments.time), stratum ≔ moments.stratum }

-- Σⱼ holds[m, j]·uⱼ(m)·v[j] at each moment m, for the influences u.
def _times(holds, u, v) ≔
  let from(a, total) ≔ if a = rows(u.curves) then total
                       else from(a + 1, total + scaledRows(u.curves[a], holds @ scaledRows(u.sizes[a], v)))
  in from(0, zeros(rows(holds), columns(v)))

def _squares(holds, u) ≔ einsum("mb,bm->m", _times(holds, u, transpose(u.sizes)), u.curves)

-- A cluster's influence changes only when one of its rows enters or ends, and holds over the stretch until the next.
def _squaresByCluster(study, moments, entry, exit, during, after, cluster: [n]) ≔
  let order ≔ argsort(concatenate(entry, exit)), changes(first, last) ≔ concatenate(first, last)[order],
      from ≔ changes(entry, exit), row ≔ changes(range(n), range(n)),
      own ≔ cluster[row], stratum ≔ (study.stratum + zeros(n))[row],
      arePeers(b, c) ≔ own[b] = own[c] ∧ stratum[b] = stratum[c],
      until ≔ [minimum(from[b] for b if arePeers(b, c) ∧ b > c) for c in positions(row)],
      steps ≔ changes(transpose(concatenate(during.sizes, zeroed(after.sizes))),
                      transpose(concatenate(−during.sizes, after.sizes))),
      sizes ≔ transpose([arePeers(b, c) ∧ b ≤ c for c in positions(row), b in positions(row)] @ steps)
  in _squares(riskSets({ entry ≔ from − 1, time ≔ until − 1, stratum }, _momentsAt(moments)),
              { curves ≔ concatenate(during.curves, after.curves), sizes })

-- At each moment, the sum over the clusters of their squared influences, as `variance`; and of their influences times
-- those on the coefficients, `dfbeta`, as `covariance`. `during` and `after` are each {curves, sizes}, with a row for
-- each curve. All influences are for a `weight` of 1. O(n·curves·(curves + p)·log n).
-- >>> let study ≔ followUp([1, 2], [1, 0]), during ≔ { curves ≔ [[0.25]], sizes ≔ [[−1, −1]] },
-- ...     after ≔ { curves ≔ [[1]], sizes ≔ [[0.25, −0.25]] }
-- ... in jackknife(study, eventMoments(study), during, after, [[1], [−1]], [1, 1])
-- { variance ≔ [0.125], covariance ≔ [[0.5]] }
def jackknife(study, moments, during, after, dfbeta: [n, p], weight: [n], cluster?) ≔
  let exit ≔ lastMoment(study, moments, study.time), { stratum } ≔ study,
      entry ≔ if hasEntries(study) then lastMoment(study, moments, study.entry) else −1,
      weighted(u, w) ≔ { u with sizes ≔ [u.sizes[a, j] · w[j] for a, j] },
      during ≔ weighted(during, weight · (entry < exit)), after ≔ weighted(after, weight),
      isAtRisk ≔ riskSets({ entry ≔ entry − 1, time ≔ exit − 1, stratum }, _momentsAt(moments)),
      hasEnded ≔ hasEntered({ entry ≔ exit − 1, time ≔ exit, stratum }, _momentsAt(moments)),
      codes ≔ clusterCodes(weight, cluster), terms ≔ scaledRows(weight, dfbeta),
      pull ≔ if given(cluster) then binned(codes, terms, n)[codes] else terms
  in { variance ≔ if given(cluster) then _squaresByCluster(study, moments, entry + zeros(n), exit, during, after, codes)
                  else _squares(isAtRisk, during) + _squares(hasEnded, after),
       covariance ≔ _times(isAtRisk, during, pull) + _times(hasEnded, after, pull) }
