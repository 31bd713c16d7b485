-- Derivatives of a definition. `∂ u / ∂ x` itself needs no `open`.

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
