-- Advanced lung cancer: from the survival curves of two groups to a Cox model, and a check of it.
open Prelude.Survival

-- sex is 1 for men and 2 for women.
fn study(time: [n], event: [n], sex: labels [n], x: covariates [n, p]) ↦
  let curves ≔ kaplanMeier(time, event, group ≔ sex), fit ≔ cox(time, event, x)
  in { curves, difference ≔ logRank(time, event, sex), fit, trend ≔ proportionalHazards(fit, time, event, x).overall }
