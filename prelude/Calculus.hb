-- Derivatives, integrals, roots and differential equations. `∂ u / ∂ x` itself needs no `open`.

open Prelude.Workings.Quadrature
open Prelude.Workings.RungeKutta

-- The slopes of f at x, with the axes of f(x) and then those of x. For a scalar f(x) and a record x, it is a record
-- like x, and costs a small multiple of f(x).
-- >>> gradient(v ↦ v[0]² · v[1], [2, 3])
-- [12, 4]
def gradient(f, x) ≔ ∂ f(x) / ∂ x

-- The second derivatives of f at x. For a record x, `hessian(f, x).a.b` has the axes of a and then those of b.
-- Costs a gradient or two for each entry of x.
-- >>> hessian(v ↦ v[0]² · v[1], [2, 3])
-- [[6, 4], [4, 0]]
def hessian(f, x) ≔ ∂ (∂ f(x) / ∂ x) / ∂ x

-- Its stated shape refuses an f that gives more than one number.
def _number(value: []) ≔ value

-- ── Integrals ──

-- The integral of f(x) from a to b, where f gives one number for one. A limit may be infinite, and f may have kinks,
-- jumps, and singularities at the limits or at 0. The error is about 10⁻¹⁰ of the integral of |f|; one that diverges,
-- or may be out by 10⁻⁶ of that, is refused. So is an f that is 0 at every point tried in a range over 1,000 wide,
-- unless it has a factor of 0. It reads f's formula to find up to a few hundred narrow peaks. One that comes from a table
-- or a search must be a thousandth as wide as the range, or as its distance from 0 if the range is infinite. Costs from
-- 1,100 values of f, and 2,200 for each infinite limit.
-- >>> integral(x ↦ exp(−x²), −∞, ∞)²
-- 3.141593
def integral(f, a: [], b: []) ≔
  require ¬isMissing(a) ∧ ¬isMissing(b) else "an integral's limits cannot be NaN, but are {a} and {b}" in
  let height(x) ≔ _number(f(x)), from ≔ min(a, b), to ≔ max(a, b) in
  if a = b then
    let middle ≔ height((a + b) / 2) in select(abs(middle) < ∞ ∧ abs(a) < ∞, (b − a) · middle, 0)
  else
    let { value, mesh } ≔ adaptiveIntegral(height, from, to)
    in sign(b − a) · withDerivative(value, _ ↦ differential(integralOnMesh(height, from, to, held(mesh))))

-- ── Roots ──

-- A bracket is closed once it is narrower than this share of its ends.
def _lastBits ≔ 2^−51

-- Chandrupatla's method. The root lies between the points `new` and `far`, each [x, f(x)], and `old` was dropped last.
-- It interpolates through the three where that is safe, and otherwise bisects.
def _bracketed(f, first, last) ≔
  let narrow(new, far, share, turns) ≔
    let least ≔ (_lastBits · max(abs(new[0]), abs(far[0])) + 1e-300) / abs(far[0] − new[0]) in
    if least ≥ 0.5 ∨ new[1] = 0 ∨ far[1] = 0 then [new, far]
    else
      let share ≔ min(max(share, least), 1 − least), x ≔ (1 − share) · new[0] + share · far[0], y ≔ f(x),
          keepsFar ≔ (y > 0) = (new[1] > 0), old ≔ select(keepsFar, new, far), far ≔ select(keepsFar, far, new),
          [ξ, φ] ≔ ([x, y] − far) / (old − far),
          guess ≔ y / (far[1] − y) · old[1] / (far[1] − old[1])
                  + (old[0] − x) / (far[0] − x) · y / (old[1] − y) · far[1] / (old[1] − far[1]),
          isSafe ≔ φ² < ξ ∧ (1 − φ)² < 1 − ξ ∧ mod(turns, 8) < 7 in
      require ¬isMissing(y) else "f(x) is NaN at x = {x}, inside the range that was to hold its root" in
      narrow([x, y], far, select(isSafe, guess, 0.5), turns + 1)
  in narrow(first, last, 0.5, 0)

-- f passes through 0, and does not jump, if its change over the last bracket is below this share of it at both limits.
def _vanished ≔ 1e-9

-- Failing that, the change must be below a tenth of f at the ends of a bracket that is this many times wider.
def _wider ≔ 1e10

-- The x between a and b at which f(x) is 0, to the last digits. f gives one number for one, and has opposite signs at a
-- and b. If it changes sign by a pole or a jump, that is an error. Costs about 10 values of a smooth f.
-- >>> findRoot(x ↦ x² − 2, 0, 2)
-- 1.414214
def findRoot(f, a: [], b: []) ≔
  require abs(a) < ∞ ∧ abs(b) < ∞ else "a root is sought between finite limits, but these are {a} and {b}" in
  let height(x) ≔ _number(f(x)), limits ≔ held([a, b]), [atA, atB] ≔ [height(x) for x in limits] in
  require sign(atA) · sign(atB) ≤ 0
    else "f must change sign between the limits, but f({a}) is {atA} and f({b}) is {atB}" in
  let ends ≔ _bracketed(height, [limits[0], atA], [limits[1], atB]), root ≔ ends[argmin(abs(ends[:, 1])), 0],
      [width, step] ≔ abs(ends[1] − ends[0]),
      around ≔ min(max(root + _wider · [−width, width], minimum(limits)), maximum(limits)) in
  require (if any(ends[:, 1] = 0) ∨ step < _vanished · min(abs(atA), abs(atB)) then 1
           else step < maximum(abs(height(x)) for x in around) / 10)
    else "f has no root at x = {root}: it changes sign there by a pole or a jump" in
  withDerivative(root, x ↦ −differential(height(x)) / (∂ height(x) / ∂ x))

-- ── Differential equations ──

-- Solves y′ = f(t, y) from y0 at times[0], and gives a row for each of the `times`, which rise or fall. y0 is a number,
-- a tensor or a record, and f gives the same. Each step keeps its error below `tolerance` times each entry's own size.
-- An equation that is stiff or explodes is an error. It is Dormand and Prince's method of order 5: a step costs twelve
-- values of f, and there is at least one for each time.
-- >>> solveOde((t, y) ↦ [y[1], −y[0]], [0, 1], [0, π / 6, π / 2])[:, 0]
-- [0, 0.5, 1]
def solveOde(f, y0, times: [T], tolerance: [] ≔ 1e-8) ≔
  require T > 0 else "times needs at least the time of y0" in
  require abs(times) < ∞ else "times must be finite" in
  require (times − concatenate(times[:1], times[:T − 1])) · select(times[T − 1] < times[0], −1, 1) ≥ 0
    else "times must be in order, with that of y0 first" in
  require 1e-14 ≤ tolerance ≤ 0.01 else "tolerance is {tolerance}, but must be from 1e-14 to 0.01" in
  require all(abs(flatten(y0)) < ∞) else "y0 must be finite, not NaN or ∞" in
  let slopes(t, y) ≔ flatten(filledIn(f(t, unflatten(y, y0)), y0, 0 / 0)), start ≔ flatten(y0),
      { path, grid, places, jump } ≔ adaptiveSteps(slopes, start, times, tolerance),
      path ≔ withDerivative(path, _ ↦ differential(fixedSteps(slopes, start, times, { grid, places, jump })))
  in [unflatten(row, y0) for row in path]
