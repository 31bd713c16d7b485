-- The robust variance of a Cox model's baseline hazard, at every moment at once.
--
-- Row j's influence on the hazard up to moment m is 0 before it enters, −riskⱼ·(D(m) − D(its entry)) while it is at
-- risk, and finalⱼ once it has ended. So a cluster's influence is a line α − ρ·D(m), whose α and ρ change only when one
-- of its rows enters or ends. The stretches between those changes are summed as the rows of a study are.
open Prelude.RiskSets

-- For each moment, the sum over the clusters of their squared influences. `cluster` has a code for each row.
-- O(n log n).
-- >>> let study ≔ followUp([1, 2], [1, 0])
-- ... in squaredInfluences(study, eventMoments(study), [1, 1], [0.25], [0.25, −0.25], [0, 1])
-- [0.125]
def squaredInfluences(study, moments, risk: [n], D, final: [n], cluster: [n]) ≔
  let exit ≔ lastMoment(study, moments, study.time),
      entry ≔ if hasEntries(study) then lastMoment(study, moments, study.entry) else zeros(n) − 1,
      risk ≔ select(entry < exit, risk, 0), atEntry ≔ risk · concatenate([0], D)[entry + 1],
      order ≔ argsort(concatenate(entry, exit)), changes(first, last) ≔ concatenate(first, last)[order],
      from ≔ changes(entry, exit), row ≔ changes(range(n), range(n)),
      own ≔ cluster[row], stratum ≔ (study.stratum + zeros(n))[row],
      running(v) ≔ [sum(v[b] for b if own[b] = own[c] ∧ stratum[b] = stratum[c] ∧ b ≤ c) for c],
      until ≔ [minimum(from[b] for b if own[b] = own[c] ∧ stratum[b] = stratum[c] ∧ b > c) for c],
      α ≔ running(changes(atEntry, final − atEntry)), ρ ≔ running(changes(risk, −risk)),
      holds ≔ riskSets({ entry ≔ from − 1, time ≔ until − 1, stratum },
                       { time ≔ positions(D), stratum ≔ moments.stratum })
  in holds @ α² − 2 · D · (holds @ (α · ρ)) + D² · (holds @ ρ²)
