-- The exact likelihood of a stationary ARMA model, in O(k) a step where a Kalman filter takes O(k²).
--
-- A search needs it at many points close together. So every tensor here has a last axis of lanes, with a model in
-- each, and the processor's vectors are full whatever the orders are. A polynomial in the lag B has a row for each
-- power.

-- a(B) − ρ·Bᵐ·a(1/B), for a polynomial of degree m or less, in place.
def _reflected(a, m, ρ) ≔
  let pair(i, a) ≔
    if 2 · i > m then a
    else let low ≔ a[i], high ≔ a[m − i] in pair(i + 1, put(put(a, i, low − ρ · high), m − i, high − ρ · low))
  in pair(0, a)

-- c(B) + β·Bᵐ·a(1/B), from the powers of a up to m, in place.
def _withMirror(c, a, m, β) ≔
  let add(i, c) ≔ if i > m then c else add(i + 1, put(c, i, c[i] + β · a[m − i])) in add(0, c)

-- The polynomials 1 − φ₁B − … of the autoregressions with these partial autocorrelations, by Durbin and Levinson's
-- recursion. O(p²).
-- >>> fromPartials([[0.5], [0.2]])
-- [[1], [-0.4], [-0.2]]
def fromPartials(partials: [p, L]) ≔
  let raise(j, a) ≔ if j > p then a else raise(j + 1, _reflected(a, j, partials[j − 1]))
  in raise(1, put(zeros(p + 1, L), 0, 1))

-- The first n coefficients of a(B)·b(Bˢ). O(n) for each of b's.
-- >>> seasonalProduct([[1], [2]], [[1], [10]], 3, 5)
-- [[1], [2], [0], [10], [20]]
def seasonalProduct(a: [p, L], b: [P, L], s: [], n: []) ≔
  let add(k, product) ≔
    if k ≥ p · P then product
    else let j ≔ floor(k / p), i ≔ k − p · j, power ≔ i + s · j
         in add(k + 1, if power < n then put(product, power, product[power] + a[i] · b[j]) else product)
  in add(0, zeros(n, L))

-- The autocovariances of φ(B)·y = θ(B)·ε are the series 2·X(B) / φ(B) at lag 0, and X(B) / φ(B) at the others, where
-- X(B)·φ(1/B) + X(1/B)·φ(B) = θ(B)·θ(1/B). Wilson's method lowers that equation a degree at a time, and raises X again.
def _covarianceNumerator(φ: [n, L], θ: [n, L]) ≔
  let spectrum(m, c) ≔ if m ≥ n then c else spectrum(m + 1, _withMirror(c, θ, m, θ[m])),
      lower(m, a, c, ρs, βs) ≔
        if m < 0 then { ρs, βs }
        else
          let ρ ≔ a[m] / a[0], β ≔ c[m] / a[0], c ≔ _withMirror(c, a, m, −β)
          in lower(m − 1, _reflected(a, m, ρ), c, put(ρs, m, ρ), put(βs, m, β)),
      c ≔ spectrum(0, zeros(n, L)), { ρs, βs } ≔ lower(n − 1, φ, put(c, 0, c[0] / 2), zeros(n, L), zeros(n, L)),
      raise(m, X) ≔ if m ≥ n then X else let X ≔ _reflected(X, m, ρs[m]) in raise(m + 1, put(X, m, X[m] + βs[m]))
  in raise(0, zeros(n, L))

-- A smaller number is taken as 0, since arithmetic is slow near the underflow.
def _faded(x) ≔ select(abs(x) < 1e-100, 0, x)

-- Filters each column of w, T×c, under φ(B)·w = θ(B)·ε with shocks of variance 1. The polynomials end in a row of 0.
-- It gives {gram, logVariances}: the c×c cross products of the one-step errors over their standard deviations, and the
-- sum of the logarithms of their variances. The gain k changes by a rotation against one more vector, b (Morf, Sidhu
-- and Kailath). O(k·c + c²) a step.
-- >>> armaErrors([[1], [−0.6], [0]], [[1], [0], [0]], [[5], [4]]).gram
-- [[[17]]]
def armaErrors(φ: [n, L], θ: [n, L], w: [T, c]) ≔
  let X ≔ _covarianceNumerator(φ, θ), k ≔ n − 1,
      -- The loops over the states write in place, a row of lanes at a time.
      rotate(i, gain, b, ρ) ≔
        if i ≥ k − 1 then { gain, b }
        else let old ≔ gain[i], next ≔ b[i + 1]
             in rotate(i + 1, put(gain, i, old − ρ · next), put(b, i, next − ρ · old), ρ),
      filter(t, F, gain, b, x, errors, variances) ≔
        if t ≥ T then { errors, variances }
        else
          let precision ≔ 1 / F, ρ ≔ _faded(b[0] · precision),
              column(j, x, errors) ≔
                if j ≥ c then { x, errors }
                else
                  let y ≔ w[t, j], v ≔ _faded(y − x[j, 0]), u ≔ v · precision,
                      advance(i, x) ≔
                        if i ≥ k − 1 then x else advance(i + 1, put(x, j, i, x[j, i + 1] − y · φ[i + 1] + gain[i] · u))
                  in column(j + 1, advance(0, x), put(errors, t, j, v)),
              { x, errors } ≔ column(0, x, errors), next ≔ F − ρ · b[0], { gain, b } ≔ rotate(0, gain, b, ρ)
          in filter(t + 1, next, gain, b, x, errors, put(variances, t, F)),
      { errors, variances } ≔
        filter(0, 2 · X[0], [X[i + 1, l] + X[0, l] · φ[i + 1, l] for i in range(k), l],
               [X[i + 1, l] − X[0, l] · φ[i + 1, l] for i in range(k), l], zeros(c, k, L), zeros(T, c, L), zeros(T, L)),
      precisions ≔ 1 / variances,
      crossed(t, i, j, total) ≔
        if t ≥ T then total else crossed(t + 1, i, j, total + errors[t, i] · errors[t, j] · precisions[t]),
      half ≔ [crossed(select(j ≤ i, 0, T), i, j, zeros(L)) for i in range(c), j in range(c)]
  in { gram ≔ [half[max(i, j), min(i, j)] for i in range(c), j in range(c)],
       logVariances ≔ einsum("tl->l", ln(variances)) }
