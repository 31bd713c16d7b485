-- Maximising a function of a few numbers, such as a log-likelihood, without its derivatives.
--
-- A quasi-Newton climb does the work wherever the function is smooth. Where it is held up, at a boundary, a kink or a
-- saddle, an evolution strategy takes over. Both learn the scale of each parameter, and how they depend on each other.

def _shaped(entries, like) ≔
  if rank(like) = 0 then entries[0] else if rank(like) = 1 then entries else reshape(entries, rows(like), columns(like))

def _oneNumber(objective: []) ≔ objective

-- The objective at each row of `points`, with −∞ for NaN. The rest are not worth knowing if the first is below `bar`.
def _evaluate(problem, points, bar, i, values) ≔
  if i ≥ rows(points) ∨ (i = 1 ∧ values[0] ≤ bar) then values
  else
    let objective ≔ problem.objective, point ≔ points[i],
        value ≔ if sum(abs(point)) < ∞ then _oneNumber(objective(_shaped(point, problem.start), problem.data))
                else −∞ in
    _evaluate(problem, points, bar, i + 1, put(values, i, select(isMissing(value), −∞, value)))

def _values(problem, points, bar) ≔ _evaluate(problem, points, bar, 0, zeros(rows(points)) − ∞)

def _around(centre, offsets) ≔ einsum("i,j->ij", rowOnes(offsets), centre) + offsets

def _diagonal(v) ≔ einsum("ij,j->ij", einmaxplus("i,j->ij", positions(v), −positions(v)) = 0, v)

-- What tolerances are relative to. `floor` stands in when the maximum is 0; the value at the start gives the first.
def _magnitude(best) ≔ abs(best.value) + best.floor

def _moved(best, at, value) ≔
  { at ≔ at, value ≔ value, floor ≔ if best.iterations = 0 then 1e-6 · min(safe(abs(value)), 1) else best.floor,
    iterations ≔ best.iterations + 1 }

-- ── The climb: BFGS in product form, on central differences ──
-- The rows of `basis` are the steps that the differences take. They are kept conjugate, and of such a length that the
-- second difference along each is `bend`. Slopes and steps are in that basis, so Newton's step is slope / bend.

def _bend(best) ≔ 1e-8 · _magnitude(best)

-- The BFGS update, for a step over which slope / bend fell by `fall`.
def _conjugate(basis, slope, step, fall) ≔
  let along ≔ sum(step · fall), length ≔ sum(step²),
      turn ≔ select(along > 1e-8 · length, step / sqrt(length · along) − fall / along, 0) in
  { basis ≔ basis + einsum("i,j->ij", turn, einsum("k,kj->j", step, basis)), slope ≔ slope + turn · sum(step · slope) }

-- How much longer each row should be. Along a straight line the slope decides; a row that leaves the bounds shrinks;
-- and none may vanish in the rounding of `at`.
def _stretch(basis, at, slope, curvature) ≔
  let wanted ≔ min(1 / sqrt(abs(curvature)), 1e5 / abs(slope)),
      least ≔ 1e-13 / einmax("ij,j->i", abs(basis), 1 / max(abs(at), 1e-300))
  in select(curvature > −∞, min(max(wanted, max(least, 1e-4)), 1e4), 0.01)

-- How many times each move fits into the size of `at`, or into 1. Moves outgrow that only by degrees, since a leap
-- would overflow a parameter that is a logarithm.
def _room(moves, at) ≔ 1 / einmax("ij,j->i", abs(moves), 1 / max(abs(at), 1))

def _firstBasis(at) ≔ _diagonal(1e-4 · safe(abs(at)))

-- The step without the parameters that it would move furthest for their size, or NaN if it moves none far.
def _heldBack(at, trial) ≔
  let isFar ≔ abs(trial − at) > max(abs(at), 1) / 2 in select(maximum(isFar), select(isFar, at, trial), 0 / 0)

-- `tries` counts the turns since the value last rose. A long sum is noisy, so after several the test is looser.
-- A parameter that has stopped mattering can ride along with the others, ever further. Then the climb begins afresh.
def _climb(problem, best, basis, slope, step, tries) ≔
  let n ≔ count(step), trial ≔ best.at + einsum("i,ij->j", step, basis), held ≔ _heldBack(best.at, trial),
      bar ≔ best.value − 1e-12 · _magnitude(best),
      points ≔ concatenate(_around(trial, concatenate(zeros(1, n), concatenate(basis, −basis))), [held]),
      values ≔ _values(problem, points, bar), heldValue ≔ values[2 · n + 1] in
  if tries > 60 + n ∨ best.iterations > problem.patience ∨ maximum(values) = ∞ then { best ≔ best, converged ≔ 0 }
  else if values[0] ≤ bar then
    if maximum(abs(step)) > 1e-3 then _climb(problem, best, basis, slope, step / 4, tries + 1)
    else { best ≔ best, converged ≔ maximum(abs(slope)) ≤ 1e-3 · _bend(best) }
  else if values[0] − heldValue < 1e-3 · (heldValue − best.value)
  then _climb(problem, _moved(best, held, heldValue), _firstBasis(held), zeros(n), zeros(n), 0)
  else
    let next ≔ _moved(best, trial, values[0]), bend ≔ _bend(next),
        tries ≔ if next.value − best.value > bend then 0 else tries + 1,
        up ≔ values[1 + range(n)] − next.value, down ≔ values[1 + n + range(n)] − next.value,
        rise ≔ (up − down) / 2, isFlat ≔ up = 0 ∧ down = 0,
        stretch ≔ select(isFlat ∧ tries > 8, 1, _stretch(basis, trial, rise / bend, (up + down) / bend)),
        isSound ≔ sum(0.02 < stretch < 50) = n, isOnPlateau ≔ isFlat ∧ sum(trial ≠ problem.entries) > 0,
        stretch ≔ min(stretch, select(isOnPlateau, _room(basis, trial) / 8, max(_room(basis, trial), 4))),
        basis ≔ basis · lifted(basis, stretch) in
    if ¬isSound then _climb(problem, next, basis, slope, zeros(n), tries)
    else if maximum(abs(rise · stretch)) ≤ select(tries > 3 + n, 3e-4, 1e-6) · bend
    then { best ≔ next, converged ≔ maximum(up + down) < 0 }
    else
      let turned ≔ _conjugate(basis, rise · stretch, step / stretch, (slope − rise) · stretch / bend),
          newton ≔ turned.slope / bend,
          share ≔ max(_room([einsum("i,ij->j", newton, turned.basis)], trial)[0], 4 / maximum(abs(newton)))
      in _climb(problem, next, turned.basis, turned.slope, min(share, 1) · newton, tries)

-- ── The search: a natural evolution strategy ──
-- Each generation is a normal sample. Its centre and its spread move towards the points that rank best.

def _normals(seed, many, n) ≔ reshape(sqrt(2) · erfcInverse(2 · uniform(seed, range(many · n))), many, n)

-- Steps either way along each axis. They find the way out of a corner, which random ones seldom do.
def _axes(many, n) ≔
  let lap ≔ floor(range(many) / n), axes ≔ _diagonal(ones(range(n)))[range(many) − n · lap]
  in axes · lifted(axes, (−0.7)^lap)

def _search(problem, best, centre, spread, stop) ≔
  let n ≔ count(centre), many ≔ 20 + 8 · n,
      draws ≔ if best.value > −∞ then _normals(best.iterations, many, n) else _axes(many, n),
      points ≔ _around(centre, einsum("pi,ij->pj", draws, spread)),
      values ≔ _values(problem, points, 0 / 0), order ≔ argsort(−values), top ≔ values[order[0]],
      best ≔ if top > best.value then _moved(best, points[order[0]], top) else _moved(best, best.at, best.value),
      merit ≔ max(ln((many / 2 + 1) / (1 + range(many))), 0) · (values[order] > −∞),
      merit ≔ merit / safe(sum(merit)), ranked ≔ draws[order],
      widen ≔ einsum("pi,pj->ij", ranked · lifted(ranked, merit − 1 / many), ranked),
      rate ≔ min(0.25, many / 4 / (n + 2)²),
      lowest ≔ minimum(select(values > −∞, values, top)), allowed ≔ sum(values > −∞) in
  if allowed > n ∧ top − lowest ≤ 1e-12 · _magnitude(best) then { best ≔ best, isSettled ≔ 1 }
  else if best.iterations ≥ stop ∨ top = ∞ then { best ≔ best, isSettled ≔ 0 }
  else if allowed = 0 then _search(problem, best, centre, spread / 2, stop)
  else
    let once ≔ rate · einsum("ij,jk->ik", widen, spread) in
    _search(problem, best, centre + einsum("i,ij->j", einsum("p,pi->i", merit, ranked), spread),
            spread + once + rate / 2 · einsum("ij,jk->ik", widen, once), stop)

-- A search is believed when it comes back, by another way, to the best value known.
def _searchAround(problem, best, round) ≔
  let reach ≔ safe(max(abs(best.at), abs(best.at − problem.entries))) / 3^(round + 2),
      afresh ≔ { at ≔ best.at, value ≔ −∞, floor ≔ best.floor, iterations ≔ best.iterations },
      search ≔ _search(problem, afresh, best.at, _diagonal(reach), best.iterations + problem.patience / 8),
      gain ≔ search.best.value − best.value in
  { best ≔ if gain > 0 then search.best else _moved(search.best, best.at, best.value),
    converged ≔ search.isSettled ∧ abs(gain) ≤ 1e-9 · _magnitude(best) }

-- ── The two together ──

-- A logarithm that has run far out leaves a plateau, not a peak. So walk along an axis until the value falls, in
-- strides too short to pass over a rise, and not out to where an exponential would overflow.
def _walk(problem, best, axis, place, stride, steps) ≔
  let next ≔ place + stride, point ≔ put(best.at, axis, next), value ≔ _values(problem, [point], 0 / 0)[0],
      longest ≔ max(2, abs(next) / 16), margin ≔ 1e-10 · _magnitude(best) in
  if steps ≥ 400 ∨ abs(next) > max(abs(place), 300) then best
  else if value < best.value − margin then best
  else _walk(problem, if value > best.value + 10 · margin then _moved(best, point, value) else best, axis, next,
             max(−longest, min(4 · stride, longest)), steps + 1)

def _walkAll(problem, best, way) ≔
  if way ≥ 2 · count(best.at) then best
  else let axis ≔ floor(way / 2), place ≔ best.at[axis] in
    _walkAll(problem, _walk(problem, best, axis, place, (−1)^way · 1e-4 · safe(abs(place)), 0), way + 1)

-- What shrinking the parameters by a thousandth costs. That is a floor in the objective's own units.
def _floorAt(problem, best) ≔ max(abs(best.value − _values(problem, [0.999 · best.at], 0 / 0)[0]), 1e-200)

def _rounds(problem, best, round) ≔
  let still ≔ zeroed(best.at), climbed ≔ _climb(problem, best, _firstBasis(best.at), still, still, 0) in
  require climbed.best.value > −∞ else "the objective is NaN or −∞ at the start; start where it has a value" in
  let found ≔ if climbed.converged then climbed else _searchAround(problem, climbed.best, round),
      best ≔ _walkAll(problem, found.best, 0), converged ≔ found.converged ∧ best.value = found.best.value,
      finer ≔ min(best.floor, _floorAt(problem, best)), wasCoarse ≔ abs(best.value) + finer < _magnitude(best) / 100 in
  if (converged ∧ ¬wasCoarse) ∨ round ≥ 8 ∨ best.iterations > problem.patience
  then { best ≔ best, converged ≔ converged ∧ best.iterations ≤ problem.patience }
  else _rounds(problem, { at ≔ best.at, value ≔ best.value, floor ≔ finer, iterations ≔ best.iterations }, round + 1)

-- A function with no maximum is climbed until the numbers run out.
def _isInRange(x) ≔ sum(x = 0 ∨ 1e-300 < abs(x) < 1e300) = size(x)

-- Climbs objective(parameters, data) from `start`, a scalar, vector or matrix, to a local maximum. `data` is any tensor
-- or record. The result is {at, value, iterations, converged}, with `at` in the shape of `start`. Parameters may be in
-- any units. The objective may give NaN or −∞ to mark those that are out of bounds, but not at the start. For n
-- parameters, an iteration costs about 2n + 1 evaluations and O(n²); at a boundary or a kink, 8n + 20 and O(n³).
-- >>> maximize(min, 1, 3).value
-- 3
fn maximize(objective, start, data) ↦
  require abs(start) < ∞ else "the start must be finite" in
  require size(start) > 0 else "the start needs at least one parameter" in
  let n ≔ size(start), entries ≔ reshape(start, n),
      problem ≔ { objective ≔ objective, data ≔ data, start ≔ start, entries ≔ entries, patience ≔ 4000 · (n + 1) },
      result ≔ _rounds(problem, { at ≔ entries, value ≔ −∞, floor ≔ 0, iterations ≔ 0 }, 0), best ≔ result.best in
  { at ≔ _shaped(best.at, start), value ≔ best.value, iterations ≔ best.iterations,
    converged ≔ result.converged ∧ _isInRange(best.value) ∧ _isInRange(best.at) }
