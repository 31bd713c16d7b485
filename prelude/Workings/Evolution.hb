-- How Prelude.Optimize searches where derivatives mislead: a natural evolution strategy, which alone crosses kinks and
-- walls. Each generation is a normal sample, centre + draws @ spread, which moves towards the points that rank best.
open Prelude.LinearAlgebra
open Prelude.Workings.Problems

-- The search has settled when a generation's values are within this share of each other.
def _settled ≔ 1e-12

-- The search has ended beside NaN if it met one in this many last generations.
def _recentTurns ≔ 8

def _normals(seed, many, n) ≔ reshape(sqrt(2) · erfcInverse(2 · uniform(seed, range(many · n))), many, n)

-- The first generation takes ever shorter steps either way along each axis. They find the way out of a corner, which
-- random ones seldom do.
def _axisSteps(many, n) ≔ [(mod(i, n) = j) · (−0.7)^floor(i / n) for i in range(many), j in range(n)]

-- Moves the centre and the spread along the natural gradient of the mean merit, given the draws from best to worst.
-- Merit falls with the logarithm of the rank, and is 0 for the worse half.
def _adapted(sample, ranked: [many, n], isAllowed) ≔
  let merit ≔ max(ln((many / 2 + 1) / (1 + range(many))), 0) · isAllowed, merit ≔ merit / sum(merit),
      rate ≔ min(0.25, many / 4 / (n + 2)²), { centre, spread } ≔ sample,
      widen ≔ rate · einsum("p,pi,pj->ij", merit − 1 / many, ranked, ranked), once ≔ widen @ spread
  in { centre ≔ centre + merit @ ranked @ spread, spread ≔ spread + once + widen @ once / 2 }

-- Searches a problem around a point, at first as far as `reach` along each axis. Gives the `best` {at, value};
-- whether it `isSettled`, with a generation's values within `tolerance` of each other; whether it ended beside NaN
-- (`isByNaN`); and its `turns`, each of 8n + 20 values and O(n³).
-- >>> searchByEvolution(problemOf(x ↦ 1 − sum(abs(x − 3)), [0], [−9], [9], 1), [0], [1], 0).best.at
-- [3]
def searchByEvolution(problem, from: [n], reach: [n], seed: []) ≔
  let many ≔ 20 + 8 · n,
      search(best, sample, firstGap, sinceNaN, turns) ≔
        let draws ≔ if best.value = −∞ then _axisSteps(many, n) else _normals(seed + turns, many, n),
            points ≔ [projected(problem, sample.centre + move) for move in draws @ sample.spread],
            values ≔ valuesAt(problem, points), sinceNaN ≔ select(any(isMissing(values)), 0, sinceNaN + 1),
            order ≔ argsort(−values), values ≔ values[order], allowed ≔ sum(values > −∞),
            best ≔ if values[0] > best.value then { at ≔ points[order[0]], value ≔ values[0] } else best,
            -- If the maximum is 0, the tolerance goes by how much the values first differed.
            firstGap ≔ select(firstGap = 0 ∧ allowed > 0, values[0] − values[floor(allowed / 2)], firstGap),
            tolerance ≔ _settled · (abs(best.value) + min(firstGap, 1)),
            isSettled ≔ allowed > n ∧ values[0] − values[max(allowed − 1, 0)] ≤ tolerance in
        if isSettled ∨ turns ≥ 500 · (n + 1) ∨ best.value = ∞
        then { best, isSettled, tolerance, isByNaN ≔ sinceNaN < _recentTurns, turns }
        else
          let next ≔ if allowed = 0 then { sample with spread ≔ sample.spread / 2 }
                     else _adapted(sample, draws[order], values > −∞)
          in search(best, next, firstGap, sinceNaN, turns + 1)
  in search({ at ≔ from, value ≔ −∞ }, { centre ≔ from, spread ≔ diagonal(reach) }, 0, ∞, 1)
