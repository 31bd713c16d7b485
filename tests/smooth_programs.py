"""Random programs of real numbers, whose derivatives are checked against one another and against differences."""

import functools
from unittest import mock

import index_programs
import numpy as np
import programs
from call_programs import CallWriter, small_callees
from programs import PARAMETERS, Writer, impatience, outcome

from hilbert.runtime import versions

VARYING = ["a", "u", "v", "w", "A", "B"]
STEP = 1e-6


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
    args = arguments(random)
    inner, outer = random.choices(["forward", "reverse"], k=2)
    compiling = "native" if random.random() < programs.OPTIMIZED_SHARE else "auto"
    engine, optimize = random.choice(["numpy"] * 4 + [compiling]), random.random() < 0.8
    # An optimiser takes its derivatives in a callback.
    form = random.choice(["{}"] * 4 + ["later(x ↦ {}, x, 1)"])

    def run(formula, engine="numpy"):
        entry = f"fn f(x, d, p, q, k) ↦ let g(x) ≔ loss(x, p, q, k), slope(x) ≔ {inner}(g, x, d) in {formula}"
        with small_callees(), impatience(random):
            return outcome(f"{source}\n{entry}", args, engine=engine, optimize=optimize)

    def around(name):
        entry = f"{name}(moved(x, d, (k − 1) · {STEP}))"
        return run(f"let at(k, y) ≔ if k = 3 then y else at(k + 1, put(y, k, {entry})) in at(0, zeros(3))")

    def agrees(actual, values):
        left, right = np.diff(values) / STEP
        if np.isnan(actual) and any(text in source for text in ("einmax", "einlogsum", "imum(")):
            # With no terms these are −∞, and a step from there has no slope.
            return False
        if is_smooth := abs(left - right) < 1e-3 * (1 + abs(left)) and abs(left) < 1e4:
            np.testing.assert_allclose(actual, (left + right) / 2, rtol=1e-5, atol=1e-6, err_msg=source)
        return is_smooth

    if isinstance(values := around("g"), str):
        return False
    forward, reverse, value = run(form.format("[forward(g, x, d), reverse(g, x, d), g(x)]"), engine)
    np.testing.assert_allclose([forward, value], [reverse, values[1]], rtol=1e-5, atol=1e-9, err_msg=source)
    return agrees(reverse, values) and agrees(run(f"{outer}(slope, x, d)", engine), around("slope"))


def check_careful_derivatives(random, longest=np.inf):
    """Takes every derivative in the way that is otherwise kept for a call that has met NaN."""
    with mock.patch.object(versions, "Options", functools.partial(versions.Options, is_careful=True)):
        return check_derivatives(random, longest)
