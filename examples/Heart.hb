-- The Stanford heart transplant study. A patient who gets a heart has two rows: the wait, and the time after it.
open Prelude.Survival

-- Row j covers (entryⱼ, timeⱼ]. The naive fit treats those who got a heart as having had it from the first day, and so
-- credits the transplant with the wait that they had to survive. It reads each patient's last row.
fn transplantEffect(entry: [n], time: [n], event: [n], x: covariates [n, p]) ↦
  let last ≔ which(concatenate(entry[1:], [0]) = 0)
  in { timeVarying ≔ cox(time, event, x, entry), naive ≔ cox(time[last], event[last], x[last]) }
