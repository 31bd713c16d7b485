-- Advanced lung cancer: from the survival curves of two groups to a Cox model.
open Prelude.Survival

def _curveOf(chosen, time, event) ≔ let rows ≔ which(chosen) in kaplanMeier(time[rows], event[rows])

-- sex is 1 for men and 2 for women, and x holds the covariates.
fn study(time: [n], event: [n], sex: [n], x: [n, p]) ↦
  let fit ≔ cox(time, event, x)
  in { men ≔ _curveOf(sex = 1, time, event), women ≔ _curveOf(sex = 2, time, event),
       difference ≔ logRank(time, event, sex),
       fit ≔ fit, concordance ≔ concordance(time, event, apply(x, fit.coef)) }
