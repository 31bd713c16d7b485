"""Random programs of real numbers, whose derivatives are checked against one another and against differences."""

import functools

import index_programs
import numpy as np
import programs
from call_programs import CallWriter, small_callees
from programs import PARAMETERS, Writer, impatience, outcome_of, replaced, without_kernels

import hilbert
from hilbert.runtime import versions

VARYING = ["a", "u", "v", "w", "A", "B"]
STEP = 1e-6
# Derivatives are taken at the top, in a callback as an optimiser does, and in a loop.
SETTINGS = [
    *["{}"] * 3,
    "later(x ↦ {}, x, 1)",
    "let at(j, y) ≔ if j = 1 then y else at(j + 1, y + (let x ≔ moved(x, d, j) in {})) in at(0, zeros(3))",
]


class SmoothWriter(Writer):
    def small(self, text):
        return self.pick("sin({})", "atan({})", "tanh({})", "max(−2, min(2, {}))").format(text)

    def arithmetic(self, shape, scope, depth):
        x, y = self.term(shape, scope, depth), self.term(self.pick(shape, shape, ""), scope, depth - 1)
        forms = ["{} + {}", "{} − {}", "{} · {}", "{} · {}", "{} / (2 + cos({}))", "max({}, {})", "ln1p(({})²) · {}"]
        forms += ["exp(sin({})) ^ cos({})", "sqrt(1 + ({})²) − abs({})", "({} > 0.1) · {}"]
        # What is not chosen is NaN.
        forms += ["select({0} > 0.1, sqrt({0}) · ln({0}), {1})"]
        return self.pick(*forms).format(*(f"({each})" for each in self.pick((x, y), (y, x))))

    def contraction(self, shape, scope, depth, semiring=None):
        if semiring is None and self.random.random() < 0.25:
            return self.small(super().contraction(shape, scope, depth, "einlogsum"))
        return super().contraction(shape, scope, depth, semiring)

    def put(self, shape, scope, depth):
        return super().put(shape, scope, depth).replace("indices(", "(")

    def require(self, shape, scope, depth):
        if shape not in ("n", "nn"):
            return self.term(shape, scope, depth)
        square = self.small(self.term("nn", scope, depth - 1))
        definite = f'einsum("ij,kj->ik", {square}, {square}) + einsum("i,j->ij", u, u) + identity(count(u))'
        if shape == "nn" and self.random.random() < 0.5:
            return f"cholesky({definite}) · lnAbsDet({definite})"
        return f"solve({definite}, {self.term(shape, scope, depth - 1)})"

    def or_else(self, shape, scope, depth):
        test, value = self.condition(scope, depth), self.term(shape, scope, depth)
        return f'orElse(require {test} else "no" in {value}, {self.term(shape, scope, depth - 1)})'

    def parts(self):
        *definitions, last = self.program().split("\n")
        return definitions, last.split("↦", 1)[1]


class SmoothCallWriter(SmoothWriter, CallWriter):
    pass


class SmoothIndexWriter(index_programs.Writer):
    def small(self, x):
        return index_programs.text(self.pick("sin({})", "atan({})"), "", x)

    def parts(self):
        named = "n ≔ count(u), m ≔ count(w), series ≔ B"
        return index_programs.HEAD.split("\n")[:-1], f"let {named} in {self.program().hilbert}"


def program(random):
    definitions, body = random.choice([*[SmoothWriter, SmoothIndexWriter] * 3, SmoothCallWriter])(random).parts()
    fields = ", ".join(VARYING)
    moved = ", ".join(f"{name} ≔ x.{name} + e · d.{name}" for name in VARYING)
    return "\n".join(
        [
            "open Prelude.LinearAlgebra",
            *definitions,
            f"def loss(x, p, q, k) ≔ let {{ {fields} }} ≔ x, y ≔ {body} in sum(select(abs(y) < ∞, sin(y + 0.3), 0))",
            f"def moved(x, d, e) ≔ {{ {moved} }}",
            "def forward(f, x, d) ≔ let e ≔ 0 in ∂ f(moved(x, d, e)) / ∂ e",
            "def reverse(f, x, d) ≔ flatten(∂ f(x) / ∂ x) @ flatten(d)",
            "def later(f, x, left) ≔ if left ≤ 0 then f(x) else later(f, x, left − 1)",
        ]
    )


def arguments(random):
    rng = np.random.default_rng(random.getrandbits(32))
    sizes = {size: random.choice([0, *[1, 2, 3, 3, 4, 4, 5, 9] * 3]) for size in "nm"}
    x, d = ({name: rng.normal(size=[sizes[n] for n in PARAMETERS[name]]) for name in VARYING} for _ in range(2))
    keys = [rng.choice([np.nan, np.inf, 0, 0.5, 1, 1, 2, 3, 7], sizes[size]) for size in "nm"]
    return x, d, *keys, random.choice([0, 1, 2, 3, 3, 4, 4])


def check_derivatives(random, longest=np.inf):
    """Gives whether differences could judge the program. They cannot at a kink, or where it fails."""
    while len(source := program(random)) > longest:
        pass
    x, d, *rest = arguments(random)
    inner, outer = random.choices(["forward", "reverse"], k=2)
    engine = random.choice(["numpy"] * 4 + ["native" if programs.IS_THOROUGH else "auto"])
    optimize = random.random() < 0.8
    formulas = {
        "value": "g(x)",
        "first": random.choice(SETTINGS).format("[forward(g, x, d), reverse(g, x, d), g(x)]"),
        "second": f"{outer}(x ↦ {inner}(g, x, d), x, d)",
    }
    for name, formula in formulas.items():
        source += f"\nfn {name}(x, d, p, q, k) ↦ let g(x) ≔ loss(x, p, q, k) in {formula}"
    plain = hilbert.loads(source, engine="numpy", optimize=False)
    tested = hilbert.loads(source, engine=engine, optimize=optimize)

    @functools.cache
    def at(function, step):
        with small_callees(), without_kernels() if step else impatience(random):
            return outcome_of(function, [{name: x[name] + step * d[name] for name in x}, d, *rest])

    def value(step):
        return np.nan if isinstance(found := at(plain.value, step), str) else found

    def slope(step):
        return at(tested.first, step)[int(inner == "reverse")]

    def agrees(actual, function):
        # With no terms these are −∞, and a step from there has no slope.
        has_no_slope = np.isnan(actual) and any(text in source for text in ("einmax", "einlogsum", "imum("))
        return not has_no_slope and agrees_with_differences(actual, function, source)

    if np.isnan([value(-STEP), value(0), value(STEP)]).any():
        return False
    forward, reverse, own_value = at(tested.first, 0)
    np.testing.assert_allclose([forward, own_value], [reverse, value(0)], rtol=1e-5, atol=1e-9, err_msg=source)
    return agrees(reverse, value) and agrees(at(tested.second, 0), slope)


def agrees_with_differences(slope, function, context=""):
    """Gives whether differences around 0 confirm the slope. It fails if they refute it, allowing for their error."""

    def central_and_kink(step):
        left, right = np.diff([function(-step), function(0), function(step)]) / step
        return (left + right) / 2, abs(left - right)

    central, kink = central_and_kink(STEP)
    if not (kink < 1e-3 * (1 + abs(central)) and abs(central) < 1e4):
        return False
    if np.isclose(slope, central, rtol=1e-5, atol=1e-6):
        return True
    # Curvature, rounding or a slight kink may be to blame. Each of those shows at a shorter step.
    finer, kink = central_and_kink(STEP / 10)
    assert abs(slope - central) <= 10 * (abs(finer - central) + kink), f"{slope} is not {central}\n{context}"
    return False


def check_careful_derivatives(random, longest=np.inf):
    """Takes every derivative in the way that is otherwise kept for a call that has met NaN."""
    with replaced(versions, "Options", functools.partial(versions.Options, is_careful=True)):
        return check_derivatives(random, longest)
