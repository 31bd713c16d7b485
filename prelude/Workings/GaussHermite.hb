-- Adaptive Gauss–Hermite quadrature over independent groups of effects.
--
-- A rule is {nodes, members, group, lane, grid, logWeights}. Each row of `members` lists the effects of one group, and
-- `group` and `lane` are each effect's place in that table. Each row of `grid` is a point of a standard normal
-- distribution. With one node, the rule is Laplace's method, and every lane is −1.
open Prelude.LinearAlgebra

def _mostNodes ≔ 100

def _mostPoints ≔ 10000

-- The nodes of the standard normal distribution, by Golub and Welsch's method. The weights come from the Hermite
-- polynomials, since the eigenvectors lose the smallest.
def _gaussHermite(k) ≔
  let z ≔ eigenSymmetric([(abs(i − j) = 1) · sqrt(max(i, j)) for i in range(k), j in range(k)]).values,
      h[i in range(k)] ≔
        if i = 0 then ones(k) else if i = 1 then z else (z · h[i − 1] − sqrt(i − 1) · h[i − 2]) / sqrt(i)
  in { z, logWeights ≔ z² / 2 − ln(ones(k) @ h²) }

-- The number of each entry's row.
def _rowNumbers(x) ≔ if rank(x) = 0 then −1 else lifted(x, range(rows(x)))

-- The rule for `groups` terms, each of which holds a row of the effects. A single term holds them all.
-- >>> ruleOf(2, zeros(3), 3).grid
-- [[-1], [1]]
def ruleOf(nodes: [], effects, groups) ≔
  require 1 ≤ nodes ≤ _mostNodes ∧ floor(nodes) = nodes
    else "nodes must be a whole number from 1 to 100, but is {nodes}" in
  let n ≔ count(flatten(effects)) in
  if nodes = 1
  then { nodes, members ≔ zeros(0, 0), group ≔ zeros(n), lane ≔ zeros(n) − 1, grid ≔ zeros(0, 0),
         logWeights ≔ zeros(0) }
  else
    let group ≔ (groups > 1) · flatten(fieldwise(_rowNumbers, effects)), q ≔ n / groups in
    require all(binned(group, ones(n), groups) = q)
      else "quadrature needs a term for each row of the effects, but there are {groups} terms" in
    require nodes^q ≤ _mostPoints
      else "{nodes} nodes for each of {q} effects are over 10,000 points; give a term for each row, or fewer nodes" in
    let members ≔ reshape(argsort(group), groups, q), { z, logWeights } ≔ _gaussHermite(nodes),
        digits ≔ [mod(floor(k / nodes^a), nodes) for k in range(nodes^q), a in range(q)]
    in { nodes, members, group, lane ≔ put(zeros(n), flatten(members), mod(range(n), q)), grid ≔ z[digits],
         logWeights ≔ logWeights[digits] @ ones(q) }

-- The pairs of effects that share a group, as a graph; none for Laplace's method.
-- >>> groupGraph({ members ≔ [[0, 1]] }).to
-- [0, 1, 1]
def groupGraph(rule) ≔
  let m ≔ rule.members in [{ from ≔ m[j, a], to ≔ m[j, b] } for j, a, b if a ≤ b]

-- The rule's points, one to a row: the grid, moved to the mode and spread as the Hessian says. Row a of `products` is
-- the Hessian times the effects in lane a. O(points·n·q).
-- >>> pointsOf(ruleOf(2, zeros(1), 1), [5], [[−4]])
-- [[4.5], [5.5]]
def pointsOf(rule, mode, products) ≔
  let q ≔ columns(rule.members),
      spreads ≔ [solve(cholesky(−products[range(q)][:, group]), identity(q)) for group in rule.members]
  in [mode + z @ transpose(spreads[rule.group, :, rule.lane]) for z in rule.grid]

-- For each group, the logarithm of the rule's sum over the `terms`, which have a row for each point. O(points·groups).
-- >>> logSums({ logWeights ≔ [0, 1] }, [[−∞], [2]])
-- [3]
def logSums(rule, terms) ≔ [logSumExp(rule.logWeights[k] + terms[k, j] for k) for j]
