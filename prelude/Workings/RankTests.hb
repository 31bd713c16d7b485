-- Tests that groups share a curve: the log-rank test for survival, and Gray's for the incidence of one cause. Each
-- compares the events of each group with those expected. The entry points are in Prelude.Survival.
open Prelude.Workings.LifeTables
open Prelude.Workings.Regression

-- The statistic uᵀV⁻u, and the rank of V, by eliminating one group after another. V has −links off its diagonal, and
-- rows that sum to 0. So each pivot is a sum of links, and is exactly 0 for a group with none left to compare with.
def _eliminate(g, u, links, statistic, df) ≔
  if g = count(u) then { statistic, df }
  else let link ≔ select(positions(u) > g, links[g], 0), pivot ≔ sum(link), share ≔ link / safe(pivot)
       in _eliminate(g + 1, u + u[g] · share, links + outer(link, share),
                     statistic + select(pivot > 0, u[g]² / pivot, 0), df + (pivot > 0))

def _test(u, links) ≔ let { statistic, df } ≔ _eliminate(0, u, links, 0, 0) in chiSquareTest(statistic, df)

-- The matrix that is 1 where row j is in group g, for from 2 to `most` groups. Free until it is stored.
-- >>> membership([7, 5, 7], 10)
-- [[0, 1], [1, 0], [0, 1]]
def membership(group: [n], most: []) ≔
  let labels ≔ distinctValues(group), groups ≔ count(labels) in
  require 2 ≤ groups ≤ most
    else "group must have from 2 to {most} different labels, but has {groups}; cox takes a continuous covariate"
  in [group[j] = labels[g] for j, g]

-- The log-rank test, with the hypergeometric variance. O(n·groups·log n + n·groups²).
-- >>> logRankTest(followUp([1, 2, 3, 4], [1, 1, 1, 1]), membership([0, 0, 1, 1], 2)).statistic
-- 2.882353
def logRankTest(study, isMember) ≔
  let moments ≔ eventMoments(study), events ≔ moments.ties, members ≔ riskSets(study, moments) @ isMember,
      atRisk ≔ [sum(members[m, g] for g) for m], share ≔ [members[m, g] / atRisk[m] for m, g],
      observed ≔ study.event @ isMember, expected ≔ events @ share
  in _test(observed − expected, weightedSquares(events · (atRisk − events) / safe(atRisk − 1), share))

-- The share of its variance that is left to one of several events that are tied among those at risk.
def _afterTies(events, atRisk) ≔ 1 − select(events > 1, (events − 1) / (atRisk − 1), 0)

-- Gray's test of one cause. In cell c, group g has Y at risk, d₁ events of the cause and d₂ of others; S and F are its
-- survival and incidence. h = Y / S(t−) is its size had none failed, R = h·(1 − F(t−)) its risk set for the cause, and
-- F₀ the incidence if all groups share one.
def _gray(table, curves, d₁, ρ) ≔
  let { Y, S, before, h } ≔ curves, d₂ ≔ curves.events − d₁, R ≔ h · (1 − sumBefore(table, d₁ / safe(h))),
      overGroups(v) ≔ einsum("cg->c", v), events ≔ overGroups(d₁), H ≔ overGroups(h), dF₀ ≔ events / H,
      free ≔ 1 − sumBefore(table, dF₀), L ≔ free^ρ, score ≔ L @ d₁ − (L · events / overGroups(R)) @ R,

      -- The variance of each group's events, of the cause and of the others.
      ofCause ≔ select(Y > 0, _afterTies(lifted(Y, events), lifted(Y, H) · before) · lifted(Y, dF₀) / h, 0),
      ofOthers ≔ select(Y > 0, _afterTies(d₂, Y) · d₂ / h², 0), odds ≔ select(S > 0, lifted(Y, free − dF₀) / S, 0),

      -- An event in group k moves the scores at once by a, and through that group's curves by b.
      varianceFrom(k) ≔
        let a ≔ [L[c] · h[c, g] · ((g = k) − h[c, k] / H[c]) for c, g],
            b ≔ sumAfter(table, scaledRows(dF₀ / safe(free), a))
        in weightedSquares(ofCause[:, k], a + scaledRows(1 − odds[:, k], b))
           + weightedSquares(ofOthers[:, k] · odds[:, k]², b)
  in _test(score, −einsum("kgh->gh", [varianceFrom(k) for k in range(columns(Y))]))

-- Gray's tests (1988) of the causes 1 … `causes`, from the life table of all events. Each cell is weighted by
-- (1 − F₀)^ρ. O(n·groups·log n + causes·(n·groups + cells·groups³)).
-- >>> let table ≔ lifeTable(followUp([1, 2, 3, 4], [1, 1, 1, 0]))
-- ... in grayTests(table, [1, 2, 1, 0], 2, membership([0, 1, 0, 1], 2), 0).statistic
-- [2.492846, 0.8]
def grayTests(table, cause: [n], causes: [], isMember: [n, groups], ρ: []) ≔
  let curve(g) ≔
    let own ≔ recounted(table, cause > 0, isMember[:, g]), before ≔ survivalBefore(own)
    in { Y ≔ own.atRisk, S ≔ exp(own.logSurvival), before, h ≔ own.atRisk / safe(before), events ≔ own.events },
      curves ≔ fieldwise(transpose, [curve(g) for g in range(groups)]),
      eventsOf(k) ≔ binned(table.spans.time, scaledRows(cause = k, isMember)[table.rows], count(table.time))
  in [_gray(table, curves, eventsOf(k + 1), ρ) for k in range(causes)]
