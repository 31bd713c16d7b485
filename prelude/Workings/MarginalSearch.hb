-- The search for the maximum of a marginal likelihood.
--
-- Prelude.Optimize's methods need exact Hessians, and keep nothing from one point to the next. Here a Hessian would be
-- a fourth derivative, and each point is found from the modes of the last. So this search takes BFGS steps, and
-- measures the curvature by differences of exact slopes. It asks for points in one place only, so they are compiled
-- once.
--
-- A point is {at, value, slope, modes, spreads, products}, and its value is NaN if it has no mode. A move is in the
-- logarithms of the distances to the bounds, so no point lies on one, and a variance of 0 is reached as a limit. The
-- rows of the `basis` are moves of one standard error in independent directions, as far as the curvature is known.
open Prelude.LinearAlgebra

-- ── Tolerances ──

-- A change in the log-likelihood of less than this does not matter. Its rounding grows with the effects and its size.
def _slight(point) ≔ 1e-6 · max(1, count(point.modes) / 200, 1e-7 · abs(point.value))

-- A slope has a sign that can be trusted if it is more than this share of that.
def _lean ≔ 0.05

-- Newton's decrement is the squared distance to the top, in standard errors. The steps aim for the first of these,
-- and the second will do.
def _aimedDecrement(point) ≔ 1e-5 · _slight(point)

def _closeDecrement(point) ≔ min(1e-2 · _slight(point), 1e-6)

-- The curvature is first measured over this many standard errors. The length may change, up to that many.
def _firstProbe ≔ 1e-3

def _longestProbe ≔ 0.03

-- At a peak, the curvatures on the two sides differ by less than this share. Those across each pair of directions
-- differ by less than that share, and so do those at the two ends of the step that is left.
def _mostRoughness ≔ 0.2

def _curvatureAccuracy ≔ 1e-3

-- A scaled curvature is taken to be at least this.
def _leastCurvature ≔ 1e-12

-- A step may usually move a parameter by this many times its size, and always by that share of it.
def _usualReach ≔ 2

def _leastReach ≔ 0.2

-- A step changes a distance from a bound by a factor of at most the exponential of this, and a walk of that.
def _longestStride ≔ 2

def _longestWalk ≔ 40

-- A parameter has far to go if its error is above this, and is sliding to its bound if a step moves it by more than that.
def _farToGo ≔ 10

def _slide ≔ 0.05

-- Beside another at its bound, a parameter that is held more than this share of the way between its own has no effect.
def _edge ≔ 0.02

-- The search gives up after this many rounds that gain nothing, and a round after that many steps that fail.
def _patience ≔ 5

def _mostRejections ≔ 10

def _mostPoints(parameters) ≔ 1000 + 100 · parameters

-- ── Moves ──

def _bounds(box) ≔ (box.lower > −∞) + (box.upper < ∞)

def _moved(box, at, move) ≔
  at + select(_bounds(box), expm1(move) / (1 / (at − box.lower) + exp(move) / (box.upper − at)), move)

-- The change in each parameter for a small move of 1.
def _units(box, at) ≔ select(_bounds(box), 1 / (1 / (at − box.lower) + 1 / (box.upper − at)), 1)

-- The way that leads from the nearer bound.
def _inwards(box, at) ≔ select(at − box.lower ≤ box.upper − at, 1, −1)

-- The move that changes each parameter by about its own size, or its start's.
def _sizes(box, at) ≔
  let sizes ≔ max(abs(at), safe(abs(box.start))) in select(_bounds(box), min(1, sizes / _units(box, at)), sizes)

def _lengths(moves, sizes) ≔ [maximum(abs(move) / sizes) for move in moves]

def _errors(basis) ≔ sqrt(einsum("ij->j", basis²))

def _decrement(state) ≔ sum((state.basis @ state.here.slope)²)

-- ── The phases ──
-- A start may be far from the data in both place and scale. So the search first climbs in the parameters that have no
-- bounds, and then scales those that have one. After that, each round walks the parameters that may be at a bound,
-- measures the curvature, and stops or takes steps.

def _starting ≔ 0

def _scaling ≔ 1

def _walking ≔ 2

def _measuring ≔ 3

def _stepping ≔ 4

def _finished ≔ 5

def _steep ≔ 4

def _scalingStride ≔ 1.5

-- Each parameter with one bound takes strides uphill, for as long as its slope is steep and keeps its sign.
def _scalingFrom(box, state, uphill) ≔
  let { at, slope } ≔ state.here,
      uphill ≔ select(uphill · slope > _steep ∧ _bounds(box) = 1 ∧ _sizes(box, at) = 1, uphill, 0)
  in { state with phase ≔ select(any(uphill), _scaling, _starting), uphill, isEarly ≔ 0 }

-- A bounded parameter may be at its bound if its slope is slight, although it has far to go.
def _newRound(box, state) ≔
  let isFaint ≔ abs(state.here.slope) ≤ _slight(state.here) ∧ _errors(state.basis) > _farToGo
  in { state with phase ≔ _walking, turn ≔ 0, isVanishing ≔ zeroed(state.isVanishing), isIdle ≔ zeroed(state.isIdle),
                  toWalk ≔ _bounds(box) ∧ (state.toWalk ∨ state.isHeld ∨ isFaint), stale ≔ state.stale + 1 }

-- ── Walks ──

-- A parameter walks away from its bound for as long as the likelihood is level. If that then falls, the parameter is
-- held where it was last level. If it never does, the parameter `isIdle`. Spreads that grow with the first stride
-- vanish at the bound.
def _afterWalk(box, state, seen) ≔
  let { here, turn, level } ≔ state, i ≔ argmax(state.toWalk), slight ≔ _slight(here), way ≔ _inwards(box, here.at)[i],
      gain ≔ seen.value − here.value, rises ≔ gain > slight, falls ≔ gain < 0 ∧ way · seen.slope[i] < −slight,
      isOver ≔ turn ≥ _longestWalk ∨ isMissing(gain) ∨ _inwards(box, seen.at)[i] ≠ way,
      -- Where the slope points inwards, the likelihood may rise far once the other parameters follow.
      leansIn ≔ falls ∧ way · select(turn = 0, here.slope[i], level.slope[i]) > _lean · slight,
      isHeld ≔ ¬rises ∧ ¬leansIn ∧ (turn > 0 ∨ ¬(gain < −30 · slight)), isIdle ≔ isHeld ∧ ¬falls,
      grows ≔ turn = 0 ∧ isHeld ∧ seen.spreads > 1.5 · here.spreads,
      state ≔ { state with isVanishing ≔ state.isVanishing ∨ grows } in
  if ¬(rises ∨ falls ∨ isOver) then { state with turn ≔ turn + 1, level ≔ seen }
  else
    { state with here ≔ if rises then seen else if isIdle ∨ turn = 0 then here else level, turn ≔ 0,
                 toWalk ≔ put(state.toWalk, i, 0), isHeld ≔ put(state.isHeld, i, isHeld),
                 isIdle ≔ put(state.isIdle, i, isIdle), stale ≔ select(rises ∨ leansIn, 0, state.stale) }

-- ── Measuring the curvature ──

-- Far from the top, a standard error may be lost in rounding.
def _probeLength(state) ≔ state.probe · sqrt(max(1, 1e-6 · abs(state.here.value)))

-- The probes follow the basis, unless other parameters are now free. Near the top they go both ways.
def _measurement(box, state) ≔
  let sizes ≔ _sizes(box, state.here.at), errors ≔ _errors(state.basis),
      isFree ≔ box.lower < box.upper ∧ ¬state.isHeld ∧ ¬(state.isEarly ∧ _bounds(box)),
      basis ≔ if all(isFree = (errors > 0)) then state.basis
              else diagonal(select(errors > 0, min(errors, sizes), sizes))[which(isFree)],
      shares ≔ min(_probeLength(state), min(4 · state.probe, _longestProbe) / _lengths(basis, sizes)),
      sides ≔ select(¬state.isEarly ∧ _decrement({ state with basis }) ≤ _slight(state.here), 2, 1)
  in { state with phase ≔ _measuring, turn ≔ 0, probes ≔ einsum("ij,i->ij", basis, shares),
                  changes ≔ zeros(sides · rows(basis), count(sizes)) }

-- A probe that proves far too long is shortened, and the measurement goes on from it.
def _afterProbe(state, seen) ≔
  let { here, probes, turn } ≔ state, j ≔ mod(turn, rows(probes)),
      change ≔ select(turn = j, 1, −1) · (here.slope − seen.slope),
      excess ≔ select(isMissing(seen.value), 1e4, sqrt(abs(change @ probes[j])) / _probeLength(state)) in
  if excess ≤ select(rows(state.changes) = rows(probes), 100, 8)
  then { state with turn ≔ turn + 1, changes ≔ put(state.changes, turn, change) }
  else { state with turn ≔ j, probes ≔ put(probes, j, probes[j] / min(excess, 1e4)) }

-- The new basis, and whether this is a peak. Where the function bends up, the basis still leads uphill. A curvature
-- that is not symmetric calls for shorter probes if the two sides differ far more, and otherwise shows rounding.
def _judged(state) ≔
  let { here, probes, changes } ≔ state, k ≔ rows(probes), isCentral ≔ rows(changes) = 2 · k,
      ahead ≔ probes @ transpose(changes[:k]), behind ≔ probes @ transpose(changes[rows(changes) − k:]),
      curvature ≔ (ahead + behind) / 2, units ≔ 1 / sqrt(max(abs(einsum("ii->i", curvature)), 1e-40)),
      scaled ≔ curvature · outer(units, units), { values, vectors } ≔ eigenSymmetric(symmetricPart(scaled)),
      mixing ≔ transpose(vectors) · outer(1 / sqrt(max(abs(values), _leastCurvature)), units), basis ≔ mixing @ probes,
      share(error) ≔ maximum(abs(mixing @ error @ transpose(mixing))), step ≔ basis @ here.slope,
      roughness ≔ share(ahead − behind), skew ≔ share(curvature − transpose(curvature)),
      isAccurate ≔ roughness ≤ _mostRoughness ∧ skew ≤ _curvatureAccuracy,
      isCurved ≔ isCentral ∧ isAccurate ∧ all(values > _leastCurvature),
      drift ≔ roughness · maximum(abs(step @ mixing)),
      isPeak ≔ ¬state.isEarly ∧ (k = 0 ∨ (isCurved ∧ sum(step²) ≤ _closeDecrement(here) ∧ drift ≤ _curvatureAccuracy)),
      probe ≔ state.probe · select(isAccurate ∨ ¬isCentral, 1, select(roughness > 10 · skew, 1 / 4, 5))
  in { state with basis, isPeak, isCurved, turn ≔ 0, rejections ≔ 0, share ≔ 1, probe ≔ min(probe, _longestProbe),
                  phase ≔ select(isPeak ∨ state.stale > _patience, _finished, _stepping) }

-- ── Steps ──

-- The quasi-Newton step, in multiples of the basis. It moves no parameter by more than `reach` times its size.
def _step(box, state) ≔
  let { here, basis } ≔ state, limits ≔ state.reach · _sizes(box, here.at),
      limits ≔ select(_bounds(box), min(limits, _longestStride), limits), most ≔ 1 / _lengths(basis, limits),
      whole ≔ basis @ here.slope, step ≔ max(−most, min(whole, most))
  in { step ≔ state.share · step / max(1, maximum(abs(step @ basis) / limits)), isCut ≔ any(step ≠ whole) }

-- The BFGS update, in product form. If the basis foresaw too much curvature, all of it grows first.
def _updated(basis, step, fall) ≔
  let bend ≔ step @ fall, growth ≔ sqrt(min(max(bend / sum(fall²), 1), 4)) in
  if bend > 0 then growth · basis − outer(growth · fall − sqrt(bend / sum(step²)) · step, step @ basis) / bend
  else 2 · basis

-- Near the top, rounding hides what a step gains. There it is enough that the slope along the step has mostly gone. The
-- first step has no limit, and stands only if it gains about what a parabola would.
def _afterStep(box, state, seen) ≔
  let { here, basis } ≔ state, { step, isCut } ≔ _step(box, state), gain ≔ seen.value − here.value,
      before ≔ step @ (basis @ here.slope), after ≔ step @ (basis @ seen.slope), slight ≔ _slight(here),
      length ≔ maximum(abs(step @ basis) / _sizes(box, here.at)), isLeap ≔ state.reach = ∞ ∧ length > _usualReach,
      -- The reach shrinks after a step that had to be shortened, and grows while it holds the steps back.
      reach ≔ select(state.share < 1, max(3 · length, _leastReach),
                     select(isCut ∨ state.reach < _usualReach, 2 · state.reach, _usualReach)),
      isGood ≔ gain ≥ select(isLeap, 0.4 · before, select(abs(after) < before / 2, −slight, 0)),
      top ≔ before / (before − after), isSliding ≔ _bounds(box) ∧ abs(seen.slope) ≤ slight ∧ abs(step @ basis) > _slide,
      next ≔ if isGood
             then { state with here ≔ seen, basis ≔ _updated(basis, step, basis @ (here.slope − seen.slope)), share ≔ 1,
                               turn ≔ state.turn + 1, steps ≔ state.steps + 1, toWalk ≔ isSliding,
                               reach, stale ≔ select(gain > slight, 0, state.stale) }
             else { state with share ≔ select(isLeap, 1, state.share · select(top > 0.1, min(top, 0.5), 0.1)),
                               reach ≔ select(state.reach = ∞, _usualReach, state.reach),
                               rejections ≔ state.rejections + 1 },
      isOver ≔ _decrement(next) ≤ select(state.isEarly, 1, _aimedDecrement(here)) ∨ any(next.toWalk)
               ∨ next.rejections ≥ _mostRejections ∨ next.turn ≥ 12 + 2 · rows(basis) in
  if ¬isOver then next
  else if state.isEarly then _scalingFrom(box, { next with basis ≔ zeros(0, columns(basis)) }, sign(next.here.slope))
  else { next with phase ≔ _starting }

-- ── The search ──

def _nextMove(box, state) ≔
  let { phase, turn, probes, here } ≔ state in
  if phase = _scaling then _scalingStride · state.uphill
  else if phase = _walking then (turn + 1) · _inwards(box, here.at) · (positions(here.at) = argmax(state.toWalk))
  else if phase = _measuring then select(turn < rows(probes), 1, −1) · probes[mod(turn, rows(probes))]
  else if phase = _stepping then _step(box, state).step @ state.basis
  else zeroed(here.at)

-- Takes in a point, and passes on through each phase that is over.
def _advanced(box, state, seen) ≔
  let { phase } ≔ state,
      state ≔ if phase = _walking then _afterWalk(box, state, seen)
              else if phase = _measuring then _afterProbe(state, seen)
              else if phase = _stepping then _afterStep(box, state, seen)
              else if phase = _starting then { state with here ≔ seen, phase ≔ isMissing(seen.value) · _finished }
              else if seen.value > state.here.value then _scalingFrom(box, { state with here ≔ seen }, state.uphill)
              else { state with phase ≔ _starting },
      state ≔ if state.phase = _starting then _newRound(box, state) else state,
      state ≔ if state.phase = _walking ∧ ¬any(state.toWalk) then _measurement(box, state) else state
  in if state.phase = _measuring ∧ state.turn ≥ rows(state.changes) then _judged(state) else state

-- What a finished search has found. The slope carries the value over the gap to a bound.
def _outcome(box, state) ≔
  let { here, basis, isHeld, isVanishing, isPeak, isCurved } ≔ state, inwards ≔ _inwards(box, here.at),
      units ≔ _units(box, here.at), isMidway ≔ isHeld ∧ units > _edge · (box.upper − box.lower),
      isIdle ≔ state.isIdle ∨ (isMidway ∧ any(isHeld ∧ ¬isMidway ∧ ¬state.isIdle)), isBound ≔ isHeld ∧ ¬isIdle,
      isLevel ≔ _decrement(state) ≤ 100 · _slight(here),
      doubt ≔ select(isLevel, _errors(basis), abs((basis @ here.slope) @ basis)) / _sizes(box, here.at),
      isUnsettled ≔ select(isPeak, isIdle, doubt ≥ maximum(doubt) / 10)
  in { at ≔ select(isBound, select(inwards > 0, box.lower, box.upper), here.at),
       value ≔ here.value + isBound @ abs(here.slope) / 2,
       covariance ≔ outer(units, units) · (transpose(basis) @ basis),
       modes ≔ select(isVanishing ∧ abs(here.modes) < here.spreads, 0, here.modes),
       spreads ≔ select(isVanishing, 0, here.spreads), isBound, isIdle, steps ≔ state.steps, top ≔ here,
       restart ≔ select(isIdle, box.start, _moved(box, here.at, 5 · isBound · inwards)),
       isRegular ≔ isPeak ∧ (any(isBound) ∨ ¬any(isIdle)), verdict ≔ { isPeak, isLevel, isCurved, isUnsettled } }

-- Climbs within a box {start, lower, upper}, on the points that `pointAt(at, modes)` gives. The result has the peak's
-- `at`, `value`, `covariance`, `modes` and `spreads`; which parameters are at a bound (`isBound`), and which have no
-- effect there (`isIdle`); and whether it `isRegular`, or else a `verdict`. The `top` is the last point inside the
-- bounds, and a `restart` is one further in. It takes some tens of points, and about five for each parameter.
-- >>> let pointAt(at, modes) ≔ { at, value ≔ −sum((at + 1)²), slope ≔ −2 · (at + 1),
-- ...                            modes, spreads ≔ modes, products ≔ [modes] }
-- ... in marginalMaximum(pointAt, { start ≔ [1, 1], lower ≔ [−∞, 0], upper ≔ [∞, ∞] }, [0]).at
-- [-1, 0]
def marginalMaximum(pointAt, box, modes) ≔
  let none ≔ zeroed(box.start), p ≔ count(none), empty ≔ zeros(0, p),
      here ≔ { at ≔ box.start, value ≔ 0, slope ≔ none, modes, spreads ≔ modes, products ≔ zeros(0, count(modes)) },
      search(state, points) ≔
        if state.phase = _finished ∨ points > _mostPoints(p) then state
        else
          let at ≔ _moved(box, state.here.at, _nextMove(box, state)), seen ≔ pointAt(at, state.here.modes),
              slope ≔ select(box.lower < box.upper, seen.slope · _units(box, at), 0)
          in search(_advanced(box, state, { seen with slope }), points + 1)
  in _outcome(box, search({ phase ≔ _starting, turn ≔ 0, here, level ≔ here, basis ≔ empty, isEarly ≔ 1, uphill ≔ none,
                            probe ≔ _firstProbe, probes ≔ empty, changes ≔ empty, share ≔ 1, reach ≔ ∞, rejections ≔ 0,
                            steps ≔ 0, stale ≔ 0, toWalk ≔ none, isHeld ≔ none, isIdle ≔ none,
                            isVanishing ≔ zeroed(modes), isPeak ≔ 0, isCurved ≔ 0 }, 0))
