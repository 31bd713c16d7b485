-- What Fine and Gray's model (1999) adds to Cox's, which is in Workings.Cox.
--
-- A row that fails of another cause lingers in the later risk sets, with its chance of not yet having been censored:
--   Y[e, j] = G(tₑ−) / G(tⱼ−),
-- where G is the Kaplan–Meier curve of the censorings in its stratum and censoring group, and 0 past their last time.
-- G is an estimate, so each row also acts on the fit through its martingale of censoring, dMᶜ = dNᶜ − (at risk)·dΛᶜ.
-- Below, c counts the cells of the study's life table, and π is the weight of a group that is at risk there.
open Prelude.Workings.LifeTables
open Prelude.Workings.Regression

-- Each censoring group adds a sum over the risk sets, and two curves to the baseline's variance.
def _mostGroups ≔ 50

def _groupsOf(t: [n], censoringGroup?: [n]) ≔
  if ¬given(censoringGroup) then { group ≔ 0, groups ≔ 1 }
  else
    require ¬isMissing(censoringGroup) else "a label is missing" in
    let labels ≔ distinctValues(censoringGroup), groups ≔ count(labels), most ≔ _mostGroups in
    require groups ≤ most else "censoringGroup has {groups} labels, each with a curve of its own; the limit is {most}"
    in { group ≔ codesIn(labels, censoringGroup), groups }

-- A study from followUp, whose events are those of one cause, with what Cox's model needs for the rows that are neither
-- events nor `censored`. `lingering` has 1 / G(tⱼ−) for each such `row` and 0 for the others, and G(t−) at each
-- `moment`, with a row for each group. `areCounts` says that the weights count repeats. O(n log n + n·groups).
-- >>> withCompetingRisks(followUp([1, 2, 3, 4], [0, 0, 1, 0]), [0, 1, 0, 1]).lingering.moment
-- [[0.666667]]
def withCompetingRisks(study, censored: [n], censoringGroup?, areCounts: [] ≔ 0) ≔
  let { entry, time, event, stratum, weight, line } ≔ study, { group, groups } ≔ _groupsOf(time, censoringGroup),
      table ≔ lifeTable(study), cell ≔ put(zeros(n), table.rows, table.spans.time),
      curveOf(g) ≔ let own ≔ recounted(table, censored, weight · (group = g))
                   in { G ≔ (own.atRisk > 0) · survivalBefore(own), π ≔ safe(own.atRisk), hazard ≔ own.hazard },
      curves ≔ [curveOf(g) for g in range(groups)], momentCell ≔ which(table.events > 0),
      lingers ≔ weight > 0 ∧ ¬censored ∧ ¬event ∧ sumAfter(table, table.events)[cell] > 0
  in { entry, time, event, stratum, weight, line, areCounts, censoring ≔ { table, cell, momentCell, curves, censored },
       lingering ≔ { row ≔ select(lingers, 1 / curves.G[group + zeros(n), cell], 0), moment ≔ curves.G[:, momentCell],
                     group } }

-- What the formulas below need of the censoring group g, given the predictors η:
--   risk            exp(ηⱼ) / G(tⱼ−) for its rows that linger
--   left(v)         Σ wⱼ·riskⱼ·vⱼ over the rows that ended before each cell
--   steps(v)        G·Σ vₑ over the events of each cell
--   jump(q)         ∫ q / π dNᶜ for each row
--   compensator(q)  ∫ q / π dΛᶜ up to each cell
def _ofGroup(study, g, η) ≔
  let { table, cell, curves, censored } ≔ study.censoring, { G, π, hazard } ≔ curves[g], cells ≔ count(table.time),
      isMember ≔ (study.lingering.group = g) · ones(η), { row } ≔ study.lingering,
      risk ≔ select(isMember · row, exp(η) · row, 0), rows ≔ eventMoments(study).rows
  in { isMember, risk, compensator ≔ q ↦ sumSoFar(table, scaledRows(hazard / π, q)),
       left ≔ v ↦ sumBefore(table, binned(cell, scaledRows(study.weight · risk, v), cells)),
       steps ≔ v ↦ scaledRows(G, binned(cell[rows], v, cells)),
       jump ≔ q ↦ scaledRows(censored / π[cell], q[cell]) }

-- ∫ q / π dMᶜ for each row of a group, and 0 for the others.
def _against(study, group, q) ≔ scaledRows(group.isMember, group.jump(q) − group.compensator(q)[study.censoring.cell])

-- Each row's score through G: ∫ q / π dMᶜ, where q(c) = Σ Y[e, j]·rⱼ·(xⱼ − x̄ₑ)·dΛₑ over the rows j that ended before
-- c and the events e from c on. O(n·p·groups·log n).
-- >>> let study ≔ withCompetingRisks(followUp([1, 2, 3], [0, 0, 1]), [0, 1, 0])
-- ... in censoringScores(study, [[1], [0], [0]], [0, 0, 0], [2 / 3], [[1 / 3]])
-- [[0], [0.055556], [-0.055556]]
def censoringScores(study, x: [n, p], η: [n], dΛ: [events], mean: [events, p]) ≔
  let { table, curves } ≔ study.censoring, fromHere(v) ≔ v + sumAfter(table, v),
      scores(group) ≔
        let { left, steps } ≔ group,
            q ≔ scaledRows(fromHere(steps(dΛ)), left(x))
                − scaledRows(left(ones(n)), fromHere(steps(scaledRows(dΛ, mean))))
        in _against(study, group, q)
  in einsum("gja->ja", [scores(_ofGroup(study, g, η)) for g in range(rows(curves.G))])

-- The rows' influences on the baseline hazard, as Workings.Jackknife takes them, from those that Cox's model has, and
-- from v = dΛ / total at each event. With E = Σ G·v so far, a row that lingers goes on to take riskⱼ·dE from the
-- hazard. Through G, a row adds ∫ B(c)·(E − E(c−)) / π dMᶜ, where B is the risk that has left before c.
-- O(n·groups·log n).
-- >>> let study ≔ withCompetingRisks(followUp([1, 2, 3], [0, 0, 1]), [0, 1, 0]),
-- ...     u ≔ { curves ≔ [[1]], sizes ≔ zeros(1, 3) }
-- ... in withCensoring(study, u, u, [0, 0, 0], [4 / 9]).after.curves
-- [[1], [0.222222]]
def withCensoring(study, during, after, η: [n], v) ≔
  let { table, cell, momentCell, curves } ≔ study.censoring,
      parts(group) ≔
        let { isMember, risk, compensator } ≔ group, B ≔ group.left(ones(n)), dE ≔ group.steps(v),
            E ≔ sumSoFar(table, dE), BE ≔ B · sumBefore(table, dE), lastE ≔ E + sumAfter(table, dE)
        in { isMember, drift ≔ (compensator(BE) − E · compensator(B))[momentCell], E ≔ E[momentCell],
             timesE ≔ _against(study, group, B) − risk, constant ≔ risk · lastE[cell] − _against(study, group, BE) },
      each ≔ [parts(_ofGroup(study, g, η)) for g in range(rows(curves.G))]
  in { during ≔ { curves ≔ concatenate(during.curves, each.drift), sizes ≔ concatenate(during.sizes, each.isMember) },
       after ≔ { curves ≔ concatenate(after.curves, each.E),
                 sizes ≔ concatenate([after.sizes[0] + einsum("gj->j", each.constant)], each.timesE) } }
