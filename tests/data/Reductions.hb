-- The reductions that the random programs of `grouping_programs.py` apply.

def smoothed(v, k ≔ 0, s ≔ 0) ≔ if k = count(v) then s else smoothed(v, k + 1, s / 2 + v[k])
def times(v, k ≔ 0, s ≔ 1) ≔ if k ≥ count(v) then s else times(v, k + 1, s · (1 − v[k] / 3))
def allButFirst(v, k ≔ 1, s ≔ 1) ≔ if k ≥ count(v) then s else allButFirst(v, k + 1, s · v[k])
def allButLast(v, k ≔ 0, s ≔ 0) ≔ if k + 1 ≥ count(v) then s else allButLast(v, k + 1, s + v[k])
def weighted(v, k ≔ 0, s ≔ 0) ≔ if k ≥ count(v) then s else weighted(v, k + 1, s + (k < 9) · v[k])
def both(v, k ≔ 0, s ≔ 0, p ≔ 1) ≔ if k = count(v) then s + p else both(v, k + 1, s − v[k], p · v[k])
def until(v, k ≔ 0, s ≔ 0) ≔ if k ≥ count(v) ∨ s > 5 then s else until(v, k + 1, s + v[k])
def checked(v, k ≔ 0, s ≔ 0) ≔
  if k ≥ count(v) then s else require s < 19 else "{s} at {k}" in checked(v, k + 1, s + v[k])
def top(v) ≔ let p[k] ≔ if k = 0 then v[k] else max(p[k − 1], v[k]) in p[count(v) − 1]
def rises(v) ≔ let p[k in range(count(v) + 1)] ≔ if k < 2 then 0 else p[k − 1] + (v[k − 1] − v[k − 2])² in p[count(v)]
def halves(v) ≔ if count(v) < 2 then sum(v) else let h ≔ floor(count(v) / 2) in halves(v[:h] / 2) + halves(v[h:])
def turned(v) ≔ if count(v) = 0 then v else concatenate(turned(v[1:]), [v[0]²])
