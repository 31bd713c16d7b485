"""Makes random programs in index notation, each with a twin in plain Python that works entry by entry.

The arithmetic is on small whole numbers, so it is exact in any order. NaN and ±∞ come in through `p` and `q`, which
are only ever compared.
"""

import itertools
from typing import NamedTuple

import numpy as np
import programs
from programs import every_way, outcome

TENSORS = {"u": "n", "v": "n", "w": "m", "A": "nm", "B": "nn"}
KEYS = {"n": "p", "m": "q"}
COMPARISONS = {"<": "<", "≤": "<=", "=": "==", "≠": "!=", ">": ">", "≥": ">="}
REDUCTIONS = {
    "sum": "sum",
    "count": "len",
    "maximum": "(lambda x: max(x, default=-np.inf))",
    "minimum": "(lambda x: min(x, default=np.inf))",
    "any": "any",
    "spreadOf": "(lambda x: sum(e * e for e in x) - len(x))",
    "lastOf": "(lambda x: sorted(x)[-1] if x else 0)",
}
HEAD = """def spreadOf(x) ≔ sum(x²) − size(x)
def lastOf(x: [n]) ≔ if n > 0 then sort(x)[n − 1] else 0
fn f(p: [n], q: [m], u: [n], v: [n], w: [m], A: [n, m], B: [n, n], a, k, series: [N, *]) ↦ """


class Failed(Exception):
    pass


def at(x, *indices):
    for index in indices:
        if not 0 <= index < len(x):
            raise Failed("numbered from 0")
        x = x[int(index)]
    if x is None:
        raise Failed("not filled yet")
    return x


def part(x, start, stop):
    if not 0 <= start <= stop <= len(x):
        raise Failed("a slice")
    return x[int(start) : int(stop)]


def need(holds, words):
    if not holds:
        raise Failed(words)


def or_else(value, fallback):
    try:
        return value()
    except Failed:
        return fallback()


def span(start, stop):
    return range(int(start), int(stop))


def table(ranges, entry):
    cells = np.full([len(each) for each in ranges], None)
    for position in itertools.product(*ranges):
        cells[position] = entry(cells, *position)
    return cells.astype(float)


class Text(NamedTuple):
    hilbert: str
    python: str


def text(hilbert, python, *parts):
    """Fills both templates. A part that is a string is the same in both."""
    sides = [(each, each) if isinstance(each, str) else each for each in parts]
    return Text(*(f"({form.format(*(side[k] for side in sides))})" for k, form in enumerate((hilbert, python))))


class Scope(NamedTuple):
    scalars: tuple = ("a",)
    # Each index, with the size that it stays below.
    indices: tuple = ()
    # Reads of tables that are being filled, as functions of a scope.
    earlier: tuple = ()


class Writer:
    def __init__(self, random):
        self.random, self.count = random, 0

    def pick(self, *options):
        return self.random.choice(options)

    def chance(self, probability):
        return self.random.random() < probability

    def fresh(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def small(self, x):
        return text("max(−9, min(9, {}))", "max(-9, min(9, {}))", x)

    def index(self, size, scope, is_safe=False):
        own = [name for name, its in scope.indices if its == size]
        if own and (is_safe or self.chance(0.9)):
            name = self.pick(*own, own[-1])
            return name if self.chance(0.85) else text("{} − 1 − {}", "{} - 1 - {}", size, name)
        name = self.pick(*(name for name, _ in scope.indices), "k", "0")
        return None if is_safe else text("{} + {}", "{} + {}", name, self.pick("0", "0", "1", "(-1)"))

    def read(self, scope, names=tuple(TENSORS), is_safe=False):
        for _ in range(4):
            name = self.pick(*names)
            sizes = TENSORS.get(name) or "nm"["pq".index(name)]
            indices = [self.index(size, scope, is_safe or self.chance(0.97)) for size in sizes]
            if all(indices):
                form = self.pick("{}, {}", "{}, {}", "{}][{}") if len(indices) == 2 else "{}"
                return text(f"{name}[{form}]", f"at({name}, {', '.join(['{}'] * len(indices))})", *indices)
        return self.pick(*scope.scalars, "2")

    def leaf(self, scope, is_safe=False):
        if scope.earlier and not is_safe and self.chance(0.4):
            return self.pick(*scope.earlier)(scope)
        if self.chance(0.7):
            return self.read(scope, is_safe=is_safe)
        return self.pick(*scope.scalars, *(name for name, _ in scope.indices), "1", "3")

    def condition(self, scope):
        """It cannot fail."""
        if self.chance(0.2):
            hilbert, python = self.pick(("{} ∧ {}", "{} and {}"), ("{} ∨ ¬{}", "{} or not {}"))
            return text(hilbert, python, self.condition(scope), self.condition(scope))
        symbol, last, rest = self.pick(*COMPARISONS), scope._replace(indices=scope.indices[-1:]), scope.indices[:-1]
        names = self.pick(("p", "q"), ("u", "w"), None)
        sides = [
            self.read(each, names, is_safe=True) if names else self.pick(*(name for name, _ in each.indices), "k")
            for each in (last, scope._replace(indices=rest))
        ]
        return text(f"{{}} {symbol} {{}}", f"{{}} {COMPARISONS[symbol]} {{}}", *sides)

    def scalar(self, scope, depth):
        if depth <= 0:
            return self.leaf(scope)
        forms = [self.arithmetic] * 3 + [self.reduction] * 5 + [self.branch, self.shifted] * 2
        forms += [self.or_else, self.shortcut]
        forms += [self.require, self.local, self.loop, self.sliced, self.of_table, self.of_records, self.of_rows]
        return self.pick(*forms)(scope, depth - 1)

    def arithmetic(self, scope, depth):
        hilbert, python = self.pick(
            ("{} + {}",) * 2, ("{} · {}", "{} * {}"), ("{} · {}", "{} * {}"), ("min({}, {})",) * 2
        )
        return text(hilbert, python, self.scalar(scope, depth), self.scalar(scope, depth - 1))

    def branch(self, scope, depth):
        parts = self.condition(scope), self.scalar(scope, depth), self.scalar(scope, depth - 1)
        return text("if {0} then {1} else {2}", "{1} if {0} else {2}", *parts)

    def shifted(self, scope, depth):
        """A read that a test keeps in range, nearly always."""
        index, size = self.pick(*scope.indices or [("k", "n")])
        lag, name = self.pick("1", "2"), {"m": "w"}.get(size, "u")
        parts = index, self.pick(*[lag] * 9, "1"), self.scalar(scope, depth), name, lag
        return text("if {0} < {1} then {2} else {3}[{0} − {4}]", "{2} if {0} < {1} else at({3}, {0} - {4})", *parts)

    def require(self, scope, depth):
        parts = self.leaf(scope), self.pick("3", "4", "20"), self.fresh("no") + ".", self.scalar(scope, depth)
        return text('require {0} < {1} else "{2}" in {3}', 'need({0} < {1}, "{2}") or {3}', *parts)

    def or_else(self, scope, depth):
        test, value, fallback = self.leaf(scope), self.scalar(scope, depth), self.scalar(scope, depth - 1)
        value = text('require {0} < 1 else "no." in {1}', 'need({0} < 1, "no.") or {1}', test, value)
        return text("orElse({0}, {1})", "or_else(lambda: {0}, lambda: {1})", value, fallback)

    def shortcut(self, scope, depth):
        hilbert = "let {0} ≔ {1} in shortcut(select({0} > {2}, 0 / 0, min({0}, {2})), {0})"
        return text(hilbert, "{1}", self.fresh("x"), self.scalar(scope, depth), self.pick("0", "2", "9", "99"))

    def local(self, scope, depth):
        name, inner = self.fresh("g"), self.fresh("x")
        parts = name, inner, self.scalar(scope._replace(scalars=(*scope.scalars, inner)), depth), self.leaf(scope)
        return text(self.pick("let {0}({1}) ≔ {2} in {0}({3})", "({1} ↦ {2})({3})"), "(lambda {1}: {2})({3})", *parts)

    def loop(self, scope, depth):
        name, inner = self.fresh("g"), self.fresh("x")
        step = self.small(self.scalar(scope._replace(scalars=(*scope.scalars, inner)), depth - 1))
        hilbert = "let {0}(left, {1}) ≔ if left = 0 then {1} else {0}(left − 1, {2}) in {0}(2, {3})"
        return text(hilbert, "(lambda f: f(f({3})))(lambda {1}: {2})", name, inner, step, self.leaf(scope))

    def sliced(self, scope, depth):
        end = self.index("n", scope)
        hilbert, python = self.pick(("[:{0}]", "0, {0}"), ("[{0}:]", "{0}, n"), ("[{0}:{0} + 1]", "{0}, {0} + 1"))
        return text(f"sum(u{hilbert})", f"sum(part(u, {python}))", end)

    def clause(self, scope, is_fixed=False):
        """`for …`, the scope inside it, and a term that gives a bare index its range."""
        name, size = self.fresh("i"), self.pick("n", "n", "m")
        outer = [index for index, its in scope.indices if its == size]
        inner, anchor = scope._replace(indices=(*scope.indices, (name, size))), "0"
        if self.chance(0.15):
            vector = {"n": "v", "m": "w"}[size]
            return Text(*[f"{name} in {vector}"] * 2), scope._replace(scalars=(*scope.scalars, name, name)), anchor
        if outer and not is_fixed and self.chance(0.4):
            start, stop = self.pick(("0", outer[-1]), ("0", f"{outer[-1]} + 1"), (outer[-1], size), ("1", outer[0]))
        elif scope.scalars[1:] and not is_fixed and self.chance(0.2):
            start, stop = "0", f"min(abs({scope.scalars[-1]}), {size})"
        elif self.chance(0.25):
            start, stop = self.pick(("0", size), ("1", size), ("0", f"min(k, {size})"), ("0", f"{size} - 1"))
        else:
            vector = {"n": "u", "m": "w"}[size]
            return Text(name, f"{name} in range({size})"), inner, Text(f"{vector}[{name}]", f"{vector}[{name}]")
        written = f"{start}, {stop}" if start != "0" or "-" in stop else stop
        return Text(f"{name} in range({written})", f"{name} in span({start}, {stop})"), inner, anchor

    def clauses(self, scope, count, body, is_fixed=False):
        heads, anchors = [], []
        for _ in range(count):
            head, scope, anchor = self.clause(scope, is_fixed)
            heads.append(head)
            anchors += [anchor] * (anchor != "0")
        entry = text("{}", "{}", body(scope))
        for anchor in anchors:
            entry = text("{} · {}", "{} * {}", entry, anchor)
        return entry, heads, scope

    def listed(self, scope, depth, count):
        """A comprehension whose entries lie along one axis, without its brackets."""
        form = self.pick(*[self.scalar] * 11, self.shortcut)
        entry, heads, inner = self.clauses(scope, count, lambda inner: form(inner, depth))
        kept = self.condition(inner) if count > 1 or self.chance(0.5) else None
        hilbert = f"{entry[0]} for {', '.join(head[0] for head in heads)}" + (f" if {kept[0]}" if kept else "")
        return Text(hilbert, f"{entry[1]} for {' for '.join(head[1] for head in heads)} if {kept[1] if kept else 1}")

    def reduction(self, scope, depth):
        name = self.pick(*REDUCTIONS, "sum", "sum", "sum")
        if name in ("sum", "maximum", "spreadOf") and self.chance(0.2):
            entry, heads, _ = self.clauses(scope, 2, lambda inner: self.scalar(inner, depth - 1))
            entries = Text(
                f"{entry[0]} for {heads[0][0]}, {heads[1][0]}", f"{entry[1]} for {heads[0][1]} for {heads[1][1]}"
            )
        else:
            entries = self.listed(scope, depth, self.pick(1, 1, 1, 1, 2))
        return self.small(text(f"{name}({{}})", f"{REDUCTIONS[name]}([{{}}])", entries))

    def of_records(self, scope, depth):
        name = self.fresh("i")
        inner = scope._replace(indices=(*scope.indices, (name, "n")))
        parts = name, self.scalar(inner, depth), self.leaf(inner, is_safe=True)
        hilbert = "sum(r.x · sum(r.y) for r in [{{ x ≔ {1}, y ≔ [{2}, 1] }} for {0} in range(n)])"
        return self.small(text(hilbert, "sum([{1} * ({2} + 1) for {0} in range(n)])", *parts))

    def of_rows(self, scope, depth):
        rows, row, name = self.pick("A", "series"), self.fresh("row"), self.fresh("x")
        entry = self.scalar(scope._replace(scalars=(*scope.scalars, name, name)), depth - 1)
        hilbert, python = (
            "sum(sum({0} for {1} in {2})² for {2} in {3})",
            "sum([sum([{0} for {1} in {2}]) ** 2 for {2} in {3}])",
        )
        return self.small(text(hilbert, python, entry, name, row, rows))

    def table(self, scope, depth, count):
        name, axes = self.fresh("T"), [(self.fresh("t"), self.pick("n", "m"), self.chance(0.25)) for _ in range(count)]

        def earlier(inner):
            axis = self.random.randrange(count)
            index, size, is_reversed = axes[axis]
            lag, sign = self.pick("1", "1", "2", "5", "max(k, 1)", "k"), "+" if is_reversed else "-"
            places = [each[0] for each in axes[:axis]] + [f"{index} {sign} {lag}"]
            places += [self.index(each[1], inner, is_safe=True) for each in axes[axis + 1 :]]
            holes = ", ".join(["{}"] * count)
            if axis == count - 1 and self.chance(0.25):
                ends = (f"{index} + 1", size) if is_reversed else ("0", index)
                lead = "".join(f"{each[0]}, " for each in axes[:axis])
                return text(f"sum({name}[{lead}{{}}:{{}}])", f"sum(part({name}[{lead}...], {{}}, {{}}))", *ends)
            test = f"0 <= {places[axis]} < {size}" if self.chance(0.97) else "1"
            return text(f"if {test} then {name}[{holes}] else 1", f"at({name}, {holes}) if {test} else 1", *places)

        inner = scope._replace(
            indices=(*scope.indices, *(each[:2] for each in axes)), earlier=(*scope.earlier, earlier)
        )
        entry = self.small(text("{} + {}", "{} + {}", earlier(inner), self.scalar(inner, depth)))
        ranges = [("reversed({})" if back else "{}").format(f"range({size})") for _, size, back in axes]
        head = ", ".join(f"{axis[0]} in {its}" for axis, its in zip(axes, ranges, strict=True))
        lists, names = ", ".join(f"list({its})" for its in ranges), ", ".join(each[0] for each in axes)
        twin = f"table([{lists}], lambda {name}, {names}: {entry[1]})"
        return Text(f"let {name}[{head}] ≔ {entry[0]} in {name}", twin), axes

    def of_table(self, scope, depth):
        made, axes = self.table(scope, depth - 1, self.pick(1, 1, 2))
        if self.chance(0.5):
            return self.small(text("sum({})", "{}.sum()", made))
        ends = ", ".join("0" if is_reversed else f"{size} - 1" for _, size, is_reversed in axes)
        return text(f"{{}}[{ends}]", f"at({{}}, {ends})", made)

    def program(self):
        depth, scope = self.pick(1, 1, 2, 2, 3), Scope()
        match self.pick("scalar", "vector", "vector", "vector", "matrix", "table", "table"):
            case "scalar":
                return self.reduction(scope, depth)
            case "vector":
                return text("[{}]", "[{}]", self.listed(scope, depth, self.pick(1, 1, 1, 2)))
            case "table":
                return self.table(scope, depth - 1, self.pick(1, 2))[0]
        entry, heads, outer = self.clauses(scope, 1, lambda inner: "1", is_fixed=True)
        name = self.fresh("j")
        inner = outer._replace(indices=(*outer.indices, (name, "m")))
        parts = self.scalar(inner, depth), entry, heads[0], name
        return text(
            "[{0} · {1} + w[{3}] for {2}, {3}]",
            "np.reshape([[{0} * {1} + w[{3}] for {3} in range(m)] for {2}], (len([0 for {2}]), m))",
            *parts,
        )


def arguments(random):
    rng = np.random.default_rng(random.getrandbits(32))
    sizes = {size: random.choice([0, 1, 2, 3, 3, 4, 4, 5, 6, 9]) for size in KEYS}
    if random.random() < 0.1:
        # This is more than two vectors of the widest registers.
        sizes[random.choice("nm")] = 19
    given = {
        name: rng.choice([np.nan, np.inf, -np.inf, 0, 0.5, 1, 1, 2, 3], sizes[size]) for size, name in KEYS.items()
    }
    given |= {name: rng.integers(-3, 4, [sizes[size] for size in shape]) * 1.0 for name, shape in TENSORS.items()}
    series = [rng.integers(-3, 4, rng.integers(4)) * 1.0 for _ in range(rng.integers(1, 4))]
    return given | {"a": float(rng.integers(-3, 4)), "k": random.choice([0, 1, 1, 2, 3]), "series": series}, sizes


def check_against_python(random):
    program, (given, sizes) = Writer(random).program(), arguments(random)
    return check_twins(random, HEAD, program, list(given.values()), given | sizes)


def check_twins(random, head, program, args, known):
    """Gives the outcome: a value, or the words that the error must hold. `known` has the names that the twin reads."""
    try:
        expected = np.array(eval(program.python, globals() | known), float)
    except Failed as failure:
        expected = str(failure)
    source, plainly = head + program.hilbert, {"engine": "numpy", "optimize": False}
    unoptimized = [(plainly, outcome(source, args, **plainly))] if programs.IS_THOROUGH else []
    for options, actual in [*unoptimized, *every_way(source, args, random)]:
        context = f"{options} n = {known['n']}, m = {known['m']}\n{program.hilbert}"
        if isinstance(expected, str) or isinstance(actual, str):
            assert isinstance(expected, str) and expected in str(actual), f"{actual}\n{expected}\n{context}"
        else:
            np.testing.assert_array_equal(np.array(actual, float), expected, err_msg=context, strict=True)
    return expected
