"""Makes random programs whose turns reduce groups, prefixes, queues or their own tables, half of them under ∂.

Each must give the values, or the error, that it gives entry by entry. Gradients must also agree with forward mode,
which keeps no tape.
"""

import numpy as np
from programs import every_way, outcome

HEAD = """open Prelude.Statistics
def smoothed(v, k ≔ 0, s ≔ 0) ≔ if k = count(v) then s else smoothed(v, k + 1, s / 2 + v[k])
def times(v, k ≔ 0, s ≔ 1) ≔ if k ≥ count(v) then s else times(v, k + 1, s · (1 − v[k] / 3))
def allButFirst(v, k ≔ 1, s ≔ 1) ≔ if k ≥ count(v) then s else allButFirst(v, k + 1, s · v[k])
def allButLast(v, k ≔ 0, s ≔ 0) ≔ if k + 1 ≥ count(v) then s else allButLast(v, k + 1, s + v[k])
def weighted(v, k ≔ 0, s ≔ 0) ≔ if k ≥ count(v) then s else weighted(v, k + 1, s + (k < 9) · v[k])
def both(v, k ≔ 0, s ≔ 0, p ≔ 1) ≔ if k = count(v) then s + p else both(v, k + 1, s − v[k], p · v[k])
def until(v, k ≔ 0, s ≔ 0) ≔ if k ≥ count(v) ∨ s > 5 then s else until(v, k + 1, s + v[k])
def checked(v, k ≔ 0, s ≔ 0) ≔
  if k ≥ count(v) then s else require s < 19 else "{s} at {k}" in checked(v, k + 1, s + v[k])
def top(v) ≔ let p[k] ≔ if k = 0 then v[k] else max(p[k − 1], v[k]) in p[count(v) − 1]
def rises(v) ≔ let p[k in range(count(v) + 1)] ≔ if k < 2 then 0 else p[k − 1] + (v[k − 1] − v[k − 2])² in p[count(v)]
def halves(v) ≔ if count(v) < 2 then sum(v) else let h ≔ floor(count(v) / 2) in halves(v[:h] / 2) + halves(v[h:])
def turned(v) ≔ if count(v) = 0 then v else concatenate(turned(v[1:]), [v[0]²])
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


def arguments(random):
    rng, n = np.random.default_rng(random.getrandbits(32)), random.choice([2, 3, 8, 20, 20, 30, 45, 70])
    t = np.where(rng.random(n) < 0.1, rng.choice([np.nan, np.inf, -np.inf], n), rng.integers(0, n, n))
    g = rng.choice([np.nan, np.inf, -0.0, 0, 0.5, 1, 1, 1, 2], n)
    at = rng.integers(0, n, n) + 0.5 * (rng.random(n) < 0.01)
    return [g, rng.integers(0, 3, n), t, at, rng.random(n) + 0.5, rng.random((n, 2))]


def _words(error):
    """The message and its place. An outer index is named only if the work that failed depends on it."""
    return str(error).replace("a is 0 and ", "").split("\n")[:2]


def check_grouping(random):
    formula, args = random.choice([grouped] * 2 + [queued])(random), arguments(random)
    head, call = HEAD + formula + "\nfn f(g, h, t, at, x, m) ↦ ", "value(g, h, t, at, x, m)"
    plain = source = head + call
    if random.random() < 0.5:
        total = f"(let y ≔ {call} in sum(select(abs(y) < 1e3, sin(y), 0)))"
        source = head + f"(∂ {total} / ∂ x) @ cos(range(count(x)))"
        plain = head + f"let e ≔ 0, x ≔ x + e · cos(range(count(x))) in ∂ [{total}, 0] / ∂ e @ [1, 0]"
    expected = outcome(plain, args, engine="numpy", optimize=False)
    for options, actual in every_way(source, args, random):
        context = f"{options} n = {len(args[0])}\n{source.partition('def value')[2]}"
        if isinstance(expected, str) or isinstance(actual, str):
            assert _words(actual) == _words(expected), f"{actual}\n{expected}\n{context}"
        elif np.shape(actual) != np.shape(expected) or not np.allclose(actual, expected, 1e-8, 1e-8, equal_nan=True):
            # A chaotic recurrence magnifies rounding, as the plain program shows when x moves in its last digits.
            nudged = outcome(plain, [*args[:4], args[4] * (1 + 1e-14), args[5]], engine="numpy", optimize=False)
            slack = np.nanmax(np.abs(nudged - expected), initial=0)
            np.testing.assert_allclose(actual, expected, rtol=1e-8, atol=1e-8 + slack, err_msg=context)
    return expected
