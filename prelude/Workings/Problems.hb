-- A maximisation problem, as Prelude.Optimize's methods see it: a function of one vector, within bounds.
--
-- A problem is the record {derivatives, start, lower, upper, directions}. The first is a definition, and `directions`
-- is the most in which the Hessian is taken. The methods take no derivative themselves, so they are the same for every
-- model. A point is the record {at, value, slope}.

-- The problem of maximising the sum of f's terms. `derivatives(x, basis, order)` gives {value, slope, change}, with 0 for
-- those past the order, and how many data were `observed`, or NaN. `change` is the Hessian times each of the k rows of
-- the basis, n×k. One definition serves all, so that f is compiled once. Where a check fails in f, all are NaN. Free.
-- >>> problemOf(x ↦ −sum(x²), [1], [−9], [9], 1).derivatives([1], [[3]], 2).change
-- [[-6]]
def problemOf(f, start: [n], lower: [n], upper: [n], directions: []) ≔
  let derivatives(at, basis, order) ≔
    -- The compiler is told that there are n parameters and no more directions. Then it takes the outer derivative only
    -- forwards, and for all the directions at once where that needs no more memory than the data do.
    let k ≔ min(rows(basis), n), at ≔ reshape(at, n), along ≔ reshape(basis, k, n)
    in orElse(_derivatives(f, at, along, order),
              { value ≔ 0 / 0, slope ≔ zeros(n) / 0, change ≔ zeros(n, k) / 0, observed ≔ 0 / 0 })
  in { derivatives, start, lower, upper, directions }

def _derivatives(f, at: [n], basis: [k, n], order) ≔
  let u ≔ zeros(k), x ≔ at + u @ basis, terms ≔ f(x), value ≔ sum(terms), counted ≔ _observations(terms),
      observed ≔ select(isMissing(counted) ∧ rank(terms) > 0, size(terms), counted) in
  if order = 0 then { value, slope ≔ zeros(n), change ≔ zeros(n, k), observed }
  else let slope ≔ ∂ value / ∂ x in { value, slope, change ≔ if order = 1 then zeros(n, k) else ∂ slope / ∂ u, observed }

-- The value at a point, or −∞ outside the bounds. One value of f.
-- >>> valueAt(problemOf(sum, [1], [0], [9], 1), [3])
-- 3
def valueAt(problem, at: [n]) ≔
  if all(problem.lower ≤ at ≤ problem.upper) then problem.derivatives(at, zeros(0, n), 0).value else −∞

-- Whether a problem has so few parameters that a Hessian is cheap. Free.
-- >>> isSmall({ start ≔ zeros(13) })
-- 0
def isSmall(problem) ≔ count(problem.start) ≤ 12

-- What a move of each parameter is measured against: its size, or its start's, which is 1 for a start of 0. O(n).
-- >>> sizesAt({ start ≔ [0, 5] }, [−3, 2])
-- [3, 5]
def sizesAt(problem, at) ≔ max(abs(at), safe(abs(problem.start)))

-- The nearest point within the bounds. O(n).
-- >>> projected({ lower ≔ [0, 0], upper ≔ [1, 1] }, [−3, 0.5])
-- [0, 0.5]
def projected(problem, at) ≔ min(max(at, problem.lower), problem.upper)

-- 1 for each parameter of a point that its slope does not press against a bound. O(n).
-- >>> freeAt({ lower ≔ [0, 0], upper ≔ [1, 1] }, { at ≔ [0, 0], slope ≔ [−1, 1] })
-- [0, 1]
def freeAt(problem, point) ≔
  ¬((point.at ≤ problem.lower ∧ point.slope ≤ 0) ∨ (point.at ≥ problem.upper ∧ point.slope ≥ 0))

-- The same at each row of `points`. They are taken one at a time, since all side by side would need many times the
-- memory of one.
-- >>> valuesAt(problemOf(sum, [1], [0], [9], 1), [[3], [−1]])
-- [3, -inf]
def valuesAt(problem, points: [many, n]) ≔
  let fill(i, values) ≔ if i ≥ many then values else fill(i + 1, put(values, i, valueAt(problem, points[i])))
  in fill(0, zeros(many))
