"""Makes random well-shaped programs, and checks that every way of running one gives the same outcome.

All the arithmetic is on small whole numbers, so it is exact in any order and a comparison cannot go either way.
NaN, ±∞ and −0 come in through `p` and `q`, which are only ever compared.
"""

import contextlib
import functools
import itertools
import re
from pathlib import Path

import numpy as np
from verifier import verify

import hilbert
from hilbert.runtime import stored_programs, threads, tiers

PARAMETERS = {"a": "", "k": "", "u": "n", "v": "n", "w": "m", "A": "nm", "B": "nn"}
KEYS = {"n": "p", "m": "q"}
SIZES = {"n": "count(u)", "m": "count(w)", "2": "2"}
ONE_OF = {"n": "u", "m": "w", "2": "[1, 2]"}
COMPARISONS = ["<", "≤", "=", "≠", ">", "≥"]
LENGTHS = [0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 4, 5, 6, 8, 9, 13, 16]
# This folder holds the modules that the programs open.
HELPERS = Path(__file__).parent / "data"
# A thorough check also takes the ways that cost much and seldom differ: the other engines, which read the program from
# the cache, and LLVM's optimiser. A long run turns this off for most programs.
IS_THOROUGH = True


class Writer:
    """A shape is a string with a letter for each axis, and a scope maps names to shapes."""

    def __init__(self, random):
        self.random, self.definitions, self.count = random, [], 0

    def pick(self, *options):
        return self.random.choice(options)

    def fresh(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def shape(self, most=2):
        return "".join(self.pick("n", "n", "m", "2") for _ in range(self.random.randint(0, most)))

    def program(self):
        forms = [self.loop, self.loop, self.masked, self.masked, self.term, self.contraction, self.log_sum]
        shape = self.shape()
        body = self.pick(*forms, *[self.batched] * (len(shape) == 2))(
            shape, PARAMETERS, self.random.choices(range(4), [45, 47, 7, 1])[0]
        )
        return self.text(body)

    def text(self, body):
        return "\n".join([*self.definitions, f"fn f(p, q, {', '.join(PARAMETERS)}) ↦ {body}"])

    def term(self, shape, scope, depth):
        if depth <= 0:
            return self.leaf(shape, scope)
        forms = (
            [self.arithmetic] * 3
            + [self.batched] * (len(shape) == 2)
            + [self.contraction, self.masked, self.read, self.branch, self.let, self.loop]
        )
        forms += [self.require, self.or_else, self.record, self.varying, self.shortcut]
        forms += [self.put, self.put, self.along] * bool(shape)
        return f"({self.pick(*forms)(shape, scope, depth - 1)})"

    def leaf(self, shape, scope):
        names = [name for name, its in scope.items() if its == shape]
        if names and self.random.random() < 0.85:
            return self.pick(*names, *names[-2:] * 3)
        if not shape:
            return str(self.pick(0, 1, 2, 3))
        if len(shape) == 1:
            return f"[{self.leaf('', scope)}, 2]" if shape == "2" else f"range({SIZES[shape]})"
        axis = self.random.randrange(len(shape))
        return self.spread(self.leaf(shape[axis], scope), axis, shape)

    def spread(self, vector, axis, shape):
        if len(shape) == 1:
            return f"({vector})"
        operands = [f"({vector})" if k == axis else f"ones({ONE_OF[size]})" for k, size in enumerate(shape)]
        return f'einsum("{",".join("ijkl"[: len(shape)])}->{"ijkl"[: len(shape)]}", {", ".join(operands)})'

    def zeros(self, shape):
        return f"zeros({', '.join(SIZES[size] for size in shape)})"

    def small(self, text):
        return f"max(−5, min(5, {text}))"

    def arithmetic(self, shape, scope, depth):
        x, y = self.term(shape, scope, depth), self.term(self.pick(shape, shape, ""), scope, depth - 1)
        x, y = self.pick((x, y), (y, x))
        form = self.pick("{} + {}", "{} − {}", "{} · {}", "max({}, {})", "{} ∧ ¬{}", "abs({}) − floor({} / 2)", None, 0)
        if form == 0:
            return f"select({x}, {y}, {self.leaf(shape, scope)})"
        return (form or f"{{}} {self.pick(*COMPARISONS)} {{}}").format(x, y)

    def contraction(self, shape, scope, depth, semiring=None):
        semiring = semiring or self.pick("einsum", "einsum", "einsum", "einmax", "einmaxplus", "einargmax")
        reduced = self.pick("n", "m", "2") + ("" if semiring == "einargmax" else self.shape(1))
        sizes = dict(zip("ijklo", shape + reduced, strict=False))
        inputs = ["".join(self.random.choices(list(sizes), k=self.pick(1, 2, 2))) for _ in range(self.pick(1, 2))]
        if missing := "".join(label for label in sizes if label not in "".join(inputs)):
            inputs.append(missing)
        operands = [self.term("".join(sizes[label] for label in labels), scope, depth - 1) for labels in inputs]
        call = f'{semiring}("{",".join(inputs)}->{"ijklo"[: len(shape)]}", {", ".join(operands)})'
        return call if semiring == "einlogsum" else self.small(call)

    def log_sum(self, shape, scope, depth):
        return self.pick(self.contraction, self.masked)(shape, scope, depth, "einlogsum")

    def key(self, size, scope):
        return KEYS[size] if size in KEYS and self.random.random() < 0.5 else self.leaf(size, scope)

    def mask(self, shape, scope, depth=2):
        if depth and self.random.random() < 0.18 * depth - 0.05:
            x, y = self.mask(shape, scope, depth - 1), self.mask(shape, scope, depth - 1)
            return self.pick(f"({x} · {y})", f"({x} ∧ {y})", f"({x} ∨ {y})", f"(1 − {x})", f"(¬{x})", f"({x} = 0)")
        if self.random.random() < 0.15:
            return self.spread(f"range({SIZES[shape[1]]}) = {self.leaf('', scope)}", 1, shape)
        x, y = self.pick(lambda x: x, reversed)([self.spread(self.key(shape[k], scope), k, shape) for k in (0, 1)])
        return f"({x}{self.pick(f' {{}} {y}', f' {{}} {y}', f' − {y} {{}} 0').format(self.pick(*COMPARISONS))})"

    def masked(self, shape, scope, depth, semiring=None):
        semiring = semiring or self.pick("einsum", "einsum", "einmax", "einmaxplus")
        pair = (shape[:1] or self.pick("n", "m")) + self.pick("n", "n", "m")
        sizes, output = dict(zip("ijk", pair + shape[1:], strict=False)), "ik"[: len(shape)]
        mask, adds = self.mask(pair, scope), semiring in ("einmaxplus", "einlogsum")
        value = self.spread(self.term(pair[1], scope, depth - 1), 1, pair)
        forms = [f"ln({mask})", f"ln({mask}) − {value}"] if adds else [mask, f"{value} · {mask}", f"{mask} / 2"]
        forms += [f"select({mask}, {value}, {self.pick('−∞' if adds else 0, 2)})", f"{mask} + {self.mask(pair, scope)}"]
        forms += [f"{self.pick('min', 'max')}({self.spread(self.leaf(pair[0], scope), 0, pair)}, {value})"]
        inputs = [self.pick("j", "j", "i") for _ in range(self.pick(0, 1, 1, 2))]
        inputs += [self.pick("jk", "kj", "ik")] * (len(shape) > 1)
        operands = [self.term("".join(sizes[label] for label in labels), scope, depth - 1) for labels in inputs]
        first, labels = self.pick(*forms), "ij"
        if self.random.random() < 0.3:
            first, labels = f'einsum("ij->ji", {first})', "ji"
        call = f'{semiring}("{",".join([labels, *inputs])}->{output}", {", ".join([first, *operands])})'
        return call if semiring == "einlogsum" else self.small(call)

    def batched(self, shape, scope, depth):
        """Comparisons of matrices, and of one label with two others."""
        sizes = dict(zip("ikj", shape + self.pick("n", "m"), strict=True))

        def side(*choices):
            labels = self.pick(*choices)
            its = "".join(sizes[label] for label in labels)
            operands = [self.key(its, scope), *(f"ones({ONE_OF[size]})" for size in sizes.values())]
            return f'einsum("{labels},i,k,j->ikj", {", ".join(operands)})'

        masks = [
            f"({side('j', 'jk', 'kj')} {self.pick(*COMPARISONS)} {side('i', 'k', 'ik')})"
            for _ in range(self.pick(1, 2))
        ]
        weights = self.term(sizes["j"] + sizes["k"], scope, depth - 1)
        return self.small(f'{self.pick("einsum", "einmax")}("ikj,jk->ik", {" · ".join(masks)}, {weights})')

    def index(self, size, shape, scope):
        """Mostly in range."""
        index = self.leaf(shape, scope)
        return index if self.random.random() < 0.1 else f"min(floor(abs({index})), {SIZES[size]} − 1)"

    def read(self, shape, scope, depth):
        size = self.pick("n", "m", "2")
        if len(shape) < 2 or self.random.random() < 0.2:
            at = self.pick(0, len(shape))
            x = self.term(shape[:at] + size + shape[at:], scope, depth) if len(shape) < 2 else None
            if x:
                return f"{x}[{':, ' * at}{self.index(size, '', scope)}]"
        if len(shape) == 2 and self.random.random() < 0.2:
            return f"{self.term(size, scope, depth)}[{self.spread(self.index(size, shape[1], scope), 1, shape)}]"
        if len(shape) == 2 and self.random.random() < 0.4:
            return f"{self.term(shape[0] + size, scope, depth)}[:, {self.index(size, shape[1], scope)}]"
        return f"{self.term(size + shape[1:], scope, depth)}[{self.index(size, shape[0], scope)}]"

    def put(self, shape, scope, depth):
        x, row = self.term(shape, scope, depth - 1), self.term(self.pick(shape[1:], ""), scope, depth)
        if self.random.random() < 0.3:
            hot = self.spread(f"range({SIZES[shape[0]]}){self.pick('', ' + 1')} = {self.leaf('', scope)}", 0, shape)
            return self.pick(f"{x} + {hot} · {self.leaf(shape, scope)}", f"select({hot}, {self.leaf('', scope)}, {x})")
        at = self.index(shape[0], "", scope)
        forms = [f"put({x}, {at}, {row})"] * 3 + [f"put({self.zeros(shape)}, {at}, {row}) + {x}"]
        forms += [f"put(indices({x}), {at}, {row})", f"indices(put({x}, {at}, {row}))"]
        if len(shape) == 2:
            forms.append(f"put({x}, {at}, put({x}[{at}], {self.index(shape[1], '', scope)}, {self.leaf('', scope)}))")
        return self.pick(*forms)

    def along(self, shape, scope, depth):
        forms = ["cumsum({})", "reversed({})", f"reshape({{}}, {self.zeros(shape)[6:]}"]
        forms += ["sort({})", "argsort({})"] * (len(shape) == 1)
        return self.small(self.pick(*forms).format(self.term(shape, scope, depth)))

    def varying(self, shape, scope, depth):
        """Passes through a tensor whose size depends on the data."""
        x, y = self.term("n", scope, depth), self.leaf("m", scope)
        grow = self.fresh("grow")
        self.definitions.append(f"def {grow}(k, x) ≔ if k ≤ 0 then x else {grow}(k − 1, concatenate(x, [sum(x) > k]))")
        forms = [f"which({x})", f"(if a > 0 then {x} else {y})", f"slice({x}, k > 2, k)", f"{grow}(k, {x})"]
        return f"{self.leaf(shape, scope)} + {self.small(f'sum(cumsum({self.pick(*forms)}))')}"

    def condition(self, scope, depth):
        return f"{self.term('', scope, depth - 1)} {self.pick(*COMPARISONS)} {self.leaf('', scope)}"

    def branch(self, shape, scope, depth):
        arms = self.term(shape, scope, depth), self.term(shape, scope, depth - 1)
        return f"if {self.condition(scope, depth)} then {arms[0]} else {arms[1]}"

    def let(self, shape, scope, depth):
        name, its = self.fresh("x"), self.pick(shape, self.shape())
        return f"let {name} ≔ {self.term(its, scope, depth)} in {self.term(shape, scope | {name: its}, depth)}"

    def require(self, shape, scope, depth):
        checked = self.term(self.shape(), scope, depth - 1)
        checked = self.pick(checked, checked, f"4 · {self.mask(self.pick('nn', 'nm'), scope)}")
        step = f'require {checked} < {self.pick(3, 5, 50)} else "{self.fresh("no")} {{a}}"'
        return f"{step} in {self.term(shape, scope, depth)}"

    def or_else(self, shape, scope, depth):
        value = self.pick(self.require, self.require, self.loop, self.read, self.varying)(shape, scope, depth)
        return f"orElse({value}, {self.term(shape, scope, depth - 1)})"

    def shortcut(self, shape, scope, depth):
        """The quick way serves up to a bound, and may leave out a field."""
        name, bound = self.fresh("x"), self.pick(0, 2, 9, 99)
        quick = self.pick("select({0} > {1}, 0 / 0, min({0}, {1}))", "if all({0} ≤ {1}) then {0} else {0} + 0 / 0")
        ways = quick.format(name, bound), name
        if self.random.random() < 0.3:
            ways, field = map("{{ x ≔ {}, y ≔ {} }}".format, ways, ("{}", f"1 − {name}")), self.pick(".x", ".x", ".y")
        else:
            field = ""
        return f"let {name} ≔ {self.term(shape, scope, depth)} in shortcut({', '.join(ways)}){field}"

    def record(self, shape, scope, depth):
        other = self.shape()
        one, two = (
            f"{{ {order(f'x ≔ {self.term(shape, scope, depth - 1)}', f'y ≔ {self.term(other, scope, depth - 1)}')} }}"
            for order in ("{}, {}".format, "{1}, {0}".format)
        )
        return f"(if {self.condition(scope, 0)} then {one} else {two}).x"

    def loop(self, shape, scope, depth):
        name, counter = self.fresh("loop"), self.fresh("t")
        carried = {self.fresh("s"): its for its in [shape, self.pick(shape, self.shape())][: self.pick(1, 2, 2)]}
        inner, passed = scope | carried | {counter: ""}, ", ".join(["p", "q", *scope])

        def step(its):
            if its and self.random.random() < 0.4:
                return self.put(its, inner, 0)
            form = self.pick(*[self.term] * 7, self.shortcut)
            return self.leaf(its, inner) if self.random.random() < 0.2 else self.small(form(its, inner, depth))

        def again():
            return f"{name}({passed}, {counter} + 1, {', '.join(map(step, carried.values()))})"

        onward = self.pick(
            again,
            again,
            lambda: f"if {self.condition(inner, depth)} then {again()} else {self.pick(again, lambda: step(shape))()}",
            lambda: f"{again()} − {self.leaf(shape, inner)}",
        )()
        header = f"def {name}({passed}, {counter}, {', '.join(carried)})"
        self.definitions.append(f"{header} ≔ if {counter} ≥ k then {self.term(shape, inner, depth - 1)} else {onward}")
        return f"{name}({passed}, 0, {', '.join(self.term(its, scope, depth - 2) for its in carried.values())})"


def arguments(random):
    rng = np.random.default_rng(random.getrandbits(32))
    sizes = {size: long if random.random() < 0.04 else random.choice(LENGTHS) for size, long in (("n", 70), ("m", 300))}
    keys = [rng.choice([np.nan, np.inf, -np.inf, -0.0, 0, 0.5, 1, 1, 2, 3, 7], sizes[size]) for size in KEYS]
    values = {name: rng.integers(-3, 4, [sizes[size] for size in shape]) * 1.0 for name, shape in PARAMETERS.items()}
    return [*keys, *(values | {"k": random.choice([0, 1, 2, 3, 3, 4])}).values()]


@contextlib.contextmanager
def replaced(owner, name, value):
    """Does what `mock.patch.object` does, in a tenth of the time."""
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)


def outcome(source, args, **options):
    return outcome_of(hilbert.loads(source, path=HELPERS, **options).f, args)


def outcome_of(function, args):
    """A value, or the text of an error. Whatever is compiled on the way is verified."""
    verified = functools.partial(stored_programs.compile_program, inspect=verify)
    with replaced(stored_programs, "compile_program", verified), replaced(stored_programs, "_FEWEST_NODES", 0):
        try:
            return function(*args)
        except (hilbert.DomainError, hilbert.ShapeError) as error:
            return str(error)


def every_way(source, args, random):
    """The name and the outcome of each way to run a program: in NumPy, in machine code, and partly in each."""
    native = {"engine": "native", "optimize": random.random() < 0.8}
    for options in [{"engine": "numpy"}, native] * IS_THOROUGH:
        yield options, outcome(source, args, **options)
    function = hilbert.loads(source, path=HELPERS, threads=3).f
    stages = {"no kernels": without_kernels(), "some kernels": impatience(random), "kernels": impatience(random, [0])}
    # Changing engines on the way compiles an inner loop twice, on its own and in the loop around it.
    if not (random.random() < 0.4 or IS_THOROUGH):
        del stages["some kernels"]
    # One program in four is a single kernel in its last call.
    calls, worth = len(stages) + (random.random() > 0.25), random.choice([1, 1e5, 1e5])
    for name, stage in stages.items():
        with stage, replaced(tiers, "_CALLS_OF_A_LOOP", calls), replaced(threads, "WORTH_A_THREAD", worth):
            found = outcome_of(function, args)
        yield name, found


def without_kernels():
    return replaced(tiers.Runner, "_compile", lambda *_: None)


def impatience(random, waits=(0, 1e4, 3e4, 1e5, 1e9)):
    """Has `auto` compile a region at any time: at once, after a few turns of a loop, or not in this call."""
    return replaced(tiers.Runner, "_patience", lambda _: random.choice(waits))


def check_bits(random):
    """Entrywise arithmetic is done as written, so every engine gives the bits that Python's floats do."""

    def formula(depth):
        if not depth:
            return random.choice(["x", "y", "s", "x", "y", "s", "0.1", "3"])
        form = random.choice(["{} + {}", "{} - {}", "{} * {}", "{} * {} + {}", "{} / {}", "sqrt(abs({}))", "floor({})"])
        return f"({form.format(*(formula(random.randrange(depth)) for _ in range(3)))})"

    step, rng = formula(3), np.random.default_rng(random.getrandbits(32))
    x = rng.normal(size=random.choice([1, 5, 19, 70]))
    y, names = np.where(rng.random(len(x)) < 0.3, x, rng.normal(size=len(x))), {"sqrt": np.sqrt, "floor": np.floor}
    source = f"""def step(x, y, s) ≔ {step} + 0 · s
      fn f(x, y) ↦ let h[t] ≔ step(x[t], y[t], if t = 0 then 1 else h[t − 1]) in [h, step(x, y, reversed(x))]"""
    with np.errstate(all="ignore"):
        # Python's own floats refuse to divide by 0.
        plain = eval(re.sub(r"[\d.]+", r"real(\g<0>)", f"lambda x, y, s: {step} + 0 * s"), names | {"real": np.float64})
        scan = itertools.accumulate(zip(x, y, strict=True), lambda s, pair: plain(*pair, s), initial=np.float64(1))
        expected = [list(scan)[1:], plain(x, y, x[::-1])]
    for options, actual in every_way(source, (x, y), random):
        np.testing.assert_array_equal(actual, expected, err_msg=f"{options}\n{source}")


def check_agreement(random, source=None, wording=str):
    """Gives the outcome: a value, or the text of an error. Errors must agree in their `wording`."""
    source, args = source or Writer(random).program(), arguments(random)
    before = [np.asarray(arg).tobytes() for arg in args]
    expected = outcome(source, args, engine="numpy", optimize=False)
    for options, actual in every_way(source, args, random):
        context = f"{options}\n{source}"
        if isinstance(expected, str) or isinstance(actual, str):
            assert wording(actual) == wording(expected), f"{actual}\n{expected}\n{context}"
        else:
            np.testing.assert_allclose(actual, expected, rtol=1e-11, atol=1e-11, err_msg=context, strict=True)
    assert [np.asarray(arg).tobytes() for arg in args] == before
    return expected
