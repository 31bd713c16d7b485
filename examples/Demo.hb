-- Two models on real series, built from the prelude and a recurrence of their own.

open Prelude.HiddenMarkov
open Prelude.Sequences

-- Old Faithful's waits are short or long, and a short one is always followed by a long one.
fn regimes(waiting: [T]) ↦
  let logEm ≔ distributionLogEm(waiting, Normal([59.15, 82.48], sqrt([84.3, 38.6]))),
      tr ≔ [[0, 1], [0.78, 0.22]], p0 ≔ [0.5, 0.5] in
  { state ≔ bestPath(logEm, tr, p0).path,
    long ≔ posteriors(exp(logEm), tr, p0)[:, 1],
    logLikelihood ≔ seqLogLikelihood(exp(logEm), tr, p0) }

-- The filtered level at each step. The variances are Durbin and Koopman's for the Nile.
fn levels(zs: [T], q: [] ≔ 1469.1, r: [] ≔ 15099) ↦
  let belief[t] ≔
    let { x, p } ≔ if t = 0 then { x ≔ 0, p ≔ 1e7 } else belief[t − 1]
    in { x ≔ corrected(x, p, 1, q, r, zs[t]), p ≔ if isMissing(zs[t]) then p + q else narrowed(p, 1, q, r) }
  in belief.x
