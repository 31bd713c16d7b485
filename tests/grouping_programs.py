"""Makes random programs whose turns reduce groups, prefixes, queues or their own tables, half of them under ∂.

Each must give the values, or the error, that it gives entry by entry. Gradients must also agree with forward mode,
which keeps no tape.
"""

import re

import numpy as np
from programs import every_way, outcome

HEAD = """open Prelude.Statistics
open Reductions
def value(g: [n], h: [n], t: [n], at: [n], x: [n], m: [n, 2]) ≔ """
REDUCTIONS = [
    *("sum", "count", "product", "product", "product", "mean", "median", "variance", "logSumExp", "smoothed", "times"),
    *("allButFirst", "allButLast", "weighted", "both", "until", "checked", "top", "rises", "halves"),
    "(v ↦ smoothed(turned(v)))",
]
TERMS = [
    *("x[j]", "x[j]", "1 − x[j] / 4", "x[j] · (j > 2)", "x[at[j]]", "m[j] @ x[:2]", "x[j] · x[i]", "x[j] + x[at[i]]"),
    *('require x[j] < 1.48 else "large" in x[j]', "x[j] / (1 + count(l for l if t[l] ≥ t[j]))", "sum(m[j]) · x[j] / 2"),
    'orElse(require x[j] < 1.2 else "large" in x[at[j]], x[j] / 2)',
    "shortcut(select(x[j] < 1.49, x[j], 0 / 0), x[j])",
]
EQUALITIES = ["g[j] = g[i]", "g[i] = g[j]", "h[j] = h[i]", "g[j] = i", "at[j] = at[i]", "floor(t[j] / 9) = h[i]"]
BOUNDS = ["t[j] ≤ t[i]", "t[j] < t[i]", "t[j] ≥ t[i]", "t[i] < t[j]", "j < i", "j ≥ i", "t[i] − 2 ≤ t[j] ≤ t[i]"]
OTHERS = ["x[j] > 0.6", "h[j] ≠ 1", "x[j] < x[i]", "i > 2", "(g[j] = 1 ∨ j = i)"]
RANGES = ["j"] * 5 + ["j in range(i)", "j in range(i + 1)", "j in range(i, n)", "j in range(1, i)"]
TURNS = [
    *["[{} for i in range(n)]"] * 3,
    "[{} for i if at[i] > 1]",
    "let s[i in range(n)] ≔ if i = 0 then 0 else s[i − 1] / 2 + {} in s",
    "let s[i in reversed(range(n))] ≔ {} + (if i < n − 1 then s[i + 1] / 2 else 0) in s",
    "let go(i, s) ≔ if i = n then s else go(i + 1, s / 2 + {}) in go(0, 0)",
    "let go(i) ≔ if i = n then 0 else go(i + 1) / 2 + {} in go(0)",
    "[{} · m[i, a] for a, i]",
]
UPDATES = [
    *("put(z, mod(i, count(z)), {})", "put(put(z, 0, x[i]), count(z) − 1, {})", "put(z, [0, 0, count(z) − 1], {})"),
    *("concatenate(z, [{}])", "concatenate([{}], z)", "concatenate(z[1:], [{}, x[i]])", "z[min(i, 1):count(z) − 1]"),
    *("slice(z, 1, count(z))", "if x[i] > 1 then z[1:] else concatenate(z, [{}])"),
]
# What the last turn gives, and what the others make of their self-call.
ENDINGS = [
    *[("s", "{}"), ("s + sum(z²)", "{}")] * 2,
    ("s", "{} / 2 + sum(z²) / 9"),
    ("z · s", "let r ≔ {} in put(r, 0, sin(sum(r²) + next[0]))"),
    ("z", "let r ≔ {}, q ≔ if x[i] > 1 then r else sin(r) in put(q, 1, 0) + q[1] · exp(−q²)"),
    ("z + s", "if x[i] > 1 then {0} else concatenate([z[0]], {0})"),
]
READS = ["sum(z²)", "sum(z[:floor(count(z) / 2)]²)", "z[0]²", "smoothed(z)", "product(cos(z[1:]))"]
TOLERANCE = 1e-8
# The data move by this much, which is several times their rounding, to show how far a program magnifies that.
NUDGE = 1e-14
FRACTION = re.compile(r"\d+\.\d+(?:e[-+]?\d+)?")


def grouped(random):
    def entries():
        parts = [random.choice(kind) for kind in (EQUALITIES, BOUNDS) if random.random() < 0.55]
        parts += [random.choice(kind) for kind in (EQUALITIES, OTHERS) if random.random() < 0.15]
        random.shuffle(parts)
        if parts and random.random() < 0.1:
            return f"x[which([{' ∧ '.join(parts)} for j in range(n)])]"
        condition = f" if {' ∧ '.join(parts)}" if parts else ""
        return f"[({random.choice(TERMS)}) + 0 · x[j] for {random.choice(RANGES)}{condition}]"

    def reduced():
        name = random.choice(REDUCTIONS)
        guarded = f"(if count(v) > 1 then {name}(v) else x[i])"
        return random.choice([*[f"{name}(v)", guarded, guarded] * 2, f"orElse({name}(v), x[i])"])

    def term():
        parts = [random.choice([reduced(), reduced(), "x[at[i]]"]) for _ in range(random.choice([0, 0, 1, 2]))]
        return f"(let v ≔ {entries()} in {' + '.join([reduced(), *parts])})"

    return random.choice(TURNS).format(" + ".join(term() for _ in range(random.choice([1, 1, 1, 2]))))


def queued(random):
    update = random.choice(UPDATES).format(f"sin(x[i] + s + {random.choice(READS)})")
    step = f"sin(s + {random.choice(READS).replace('z', random.choice(['z', 'next']))})"
    ending, onward = random.choice(ENDINGS)
    call = onward.format(f"go(i + 1, next, {step})")
    loop = f"if i = n ∨ count(z) < 4 then {ending} else let next ≔ {update} in {call}"
    return f"let go(i, z, s) ≔ {loop} in go(0, x, 0)"


def arguments(random, n):
    rng = np.random.default_rng(random.getrandbits(32))
    t = np.where(rng.random(n) < 0.1, rng.choice([np.nan, np.inf, -np.inf], n), rng.integers(0, n, n))
    g = rng.choice([np.nan, np.inf, -0.0, 0, 0.5, 1, 1, 1, 2], n)
    at = rng.integers(0, n, n) + 0.5 * (rng.random(n) < 0.01)
    return [g, rng.integers(0, 3, n), t, at, rng.random(n) + 0.5, rng.random((n, 2))]


def _words_and_numbers(outcome):
    """A value has no words. An error has its message and place, less the fractions in it, which rounding may change."""
    if not isinstance(outcome, str):
        return None, np.asarray(outcome, float)
    # An outer index is named only if the work that failed depends on it.
    words = "\n".join(outcome.replace("a is 0 and ", "").split("\n")[:2])
    return FRACTION.sub("#", words), np.array(FRACTION.findall(words), float)


def distance(actual, expected):
    """Gives the largest difference between two outcomes, relative to 1 more than the size of the entry."""
    (words, x), (expected_words, y) = _words_and_numbers(actual), _words_and_numbers(expected)
    if words != expected_words or x.shape != y.shape:
        return np.inf
    with np.errstate(all="ignore"):
        gaps = np.where((x == y) | (np.isnan(x) & np.isnan(y)), 0, abs(x - y) / (1 + abs(y)))
    return np.max(np.where(np.isnan(gaps), np.inf, gaps), initial=0)


def check_grouping(random):
    formula = random.choice([grouped] * 2 + [queued])(random)
    head, call = HEAD + formula + "\nfn f(g, h, t, at, x, m) ↦ ", "value(g, h, t, at, x, m)"
    plain = source = head + call
    if random.random() < 0.5:
        total = f"(let y ≔ {call} in sum(select(abs(y) < 1e3, sin(y), 0)))"
        source = head + f"(∂ {total} / ∂ x) @ cos(range(count(x)))"
        plain = head + f"let e ≔ 0, x ≔ x + e · cos(range(count(x))) in ∂ [{total}, 0] / ∂ e @ [1, 0]"
    compare(random, source, plain, random.choice([2, 3, 8, 20, 20, 30, 45, 70]))


def compare(random, source, plain, n):
    """A chaotic recurrence magnifies rounding, as the plain program then shows. It is judged again on shorter data."""
    *keys, x, m = args = arguments(random, n)
    expected = outcome(plain, args, engine="numpy", optimize=False)
    for way, actual in every_way(source, args, random):
        if (gap := distance(actual, expected)) > TOLERANCE:
            nudged = x * (1 + NUDGE * np.random.default_rng(0).normal(size=(4, n)))
            others = [outcome(plain, [*keys, each, m], engine="numpy", optimize=False) for each in nudged]
            noise = max(distance(other, expected) for other in others)
            assert gap <= 10 * noise and n > 3, f"{actual}\n{expected}\n{way} n = {n}\n{source}"
            return compare(random, source, plain, n // 2)
