"""Makes random loops that put, append, slice and swap, beside the same steps on tuples, which share nothing."""

import numpy as np
from programs import every_way

# Each form in Hilbert and in Python. V and W stand for vectors, which are never empty, and S for a scalar.
VECTORS = [
    ("concatenate(V, [S])", "(*V, S)"),
    ("concatenate([S], V)", "(S, *V)"),
    ("concatenate(V, W[:1])", "(V + W[:1])"),
    ("_rest(V)", "(V[1:] or V)"),
    ("_most(V)", "(V[:-1] or V)"),
    ("put(V, 0, S)", "(S, *V[1:])"),
    ("_last(V, S)", "(*V[:-1], S)"),
    ("(V + S)", "add(V, S)"),
    ("reversed(V)", "V[::-1]"),
    ("_steps(V)", "steps(V)"),
    ("(if mod(S, 2) = 0 then V else W)", "(V if S % 2 == 0 else W)"),
    ("_push(V, 2)", "(*V, 2, 1)"),
    ("_drop(V, 2)", "(V[2:] or V[-1:])"),
    ("_count(V, 0)", "(0, *V[1:-1], len(V))[-len(V) :]"),
]
SCALARS = [("k", "k"), ("V[0]", "V[0]"), ("mod(sum(V), 7)", "(sum(V) % 7)"), ("count(V)", "len(V)")]
HELPERS = """
def _rest(v) ≔ v[count(v) > 1:]
def _most(v) ≔ v[:max(count(v) − 1, 1)]
def _last(v, s) ≔ put(v, count(v) − 1, s)
def _steps(v) ≔ _rest(v) − _most(v)
def _push(v, k) ≔ if k = 0 then v else _push(concatenate(v, [k]), k − 1)
def _drop(v, k) ≔ if k = 0 then v else _drop(_rest(v), k − 1)
def _count(v, k) ≔ if k = 2 then v else _count(put(v, k · (count(v) − 1), k · count(v)), k + 1)
"""
IN_PYTHON = {
    "add": lambda v, s: tuple(x + s for x in v),
    "steps": lambda v: tuple(b - a for a, b in zip(v, v[1:] or v, strict=False)),
}


def written(choose, forms, names, depth):
    ours, theirs = choose(forms)
    for letter in (letter for letter in "VWS" if letter in ours):
        if letter == "S":
            part = written(choose, SCALARS, names, 0)
        else:
            part = written(choose, VECTORS, names, depth - 1) if depth and choose([0, 1]) else (choose(names),) * 2
        ours, theirs = ours.replace(letter, part[0]), theirs.replace(letter, part[1])
    return ours, theirs


def check_memory(random):
    """No tensor may be changed behind its back."""
    choose, names, lets = random.choice, ["a", "b"], []
    for name in "xyz":
        lets.append((name, *written(choose, VECTORS, names, 1)))
        names += [name, name]
    first, second, seen = choose(names), choose(names), choose(names)
    source = f"""{HELPERS}
        fn f(a, b, k ≔ 0, s ≔ 0) ↦ if k = 9 then concatenate(concatenate(a, b), [s])
          else let {", ".join(f"{name} ≔ {ours}" for name, ours, _ in lets)}
               in f({first}, {second}, k + 1, s + sum({seen} · positions({seen})))"""
    rng = np.random.default_rng(random.getrandbits(32))
    starts = rng.integers(0, 9, (2, choose([3, 70, 300]))).astype(float)
    state, total = {"a": tuple(starts[0]), "b": tuple(starts[1])} | IN_PYTHON, 0
    for state["k"] in range(9):
        for name, _, theirs in lets:
            state[name] = eval(theirs, state)
        total += sum(k * x for k, x in enumerate(state[seen]))
        state["a"], state["b"] = state[first], state[second]
    before = starts.copy()
    for options, actual in every_way(source, starts, random):
        assert actual.tolist() == [*state["a"], *state["b"], total], f"{options}\n{source}"
    assert (starts == before).all()
