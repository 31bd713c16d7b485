"""Large programs, threads, signals and memory."""

import concurrent.futures
import gc
import signal
import subprocess
import sys
import threading
import tracemalloc

import llvmlite.binding as llvm
import numpy as np
import pytest
from helpers import assert_close, refusal

import hilbert
from hilbert import limits
from hilbert.runtime.native import machine

WALK = "def f(t, m, s) ≔ if t ≥ rows(m) then s else f(t + 1, m, s + m[t])"


def test_a_long_chain_of_definitions():
    chain = [f"def f{k}(x) ≔ f{k - 1}(x) + 1" for k in range(1, 10_000)]
    assert hilbert.loads("\n".join(["def f0(x) ≔ x", *chain])).f9999(1) == 10_000


@pytest.mark.parametrize("link", ["max({}, 0)", "[each for each in {}]", "if rank(x) = 1 then flatten({}) else 0"])
def test_a_long_chain_through_other_forms_leaves_the_recursion_limit_as_it_was(link):
    chain, limit = [f"def f{k}(x) ≔ {link.format(f'f{k - 1}(x)')}" for k in range(1, 400)], sys.getrecursionlimit()
    assert_close(hilbert.loads("\n".join(["def f0(x) ≔ x", *chain]), engine="numpy").f399([1, 2]), [1, 2])
    assert "numbers are needed" in refusal(hilbert.loads("\n".join(["def f0(x) ≔ −{ x }", *chain])).f399, [1, 2])
    assert sys.getrecursionlimit() == limit


@pytest.mark.parametrize("form", ["abs({})", "{{ a ≔ ({}) }}.a", "[{}][0]", "(y ↦ {})(x)", "(let y ≔ {} in y)"])
def test_nesting_just_within_the_limit(form):
    formula = "x"
    for _ in range(limits.EXPRESSION_NESTING // 2 - 1):
        formula = form.format(formula)
    assert hilbert.loads(f"fn f(x) ↦ {formula}", engine="numpy").f(3) == 3


def test_a_long_chain_takes_none_of_a_small_c_stack(tmp_path, monkeypatch):
    monkeypatch.setenv("HILBERT_CACHE", str(tmp_path))
    script = """
import concurrent.futures, threading, hilbert
chain = [f"def f{k}(x) := {{ a := id(if 1 then f{k - 1}(x) else 0) + 1 }}.a" for k in range(1, 1500)]
source = " ".join(["def id(x) := x def f0(x) := x fn top(x) |-> forAllSizes(f1499(x))", *chain])
threading.stack_size(512 * 1024)
print(concurrent.futures.ThreadPoolExecutor().submit(hilbert.loads(source, engine="numpy").top, 1).result())"""
    assert float(subprocess.check_output([sys.executable, "-c", script])) == 1500


def test_long_flat_programs(loads):
    assert loads("fn f(x) ↦ " + " + ".join(["x"] * 5000)).f(2) == 10_000
    assert_close(loads("fn f(x) ↦ " + "let x ≔ x + 1 in " * 1000 + "x").f([0, 1]), [1000, 1001])
    assert loads(f"fn f(k) ↦ {list(range(20_000))}[k]").f(12_345) == 12_345
    assert loads("fn f(x) ↦ " + "".join(f"if x = {k} then {k * k} else " for k in range(80)) + "−1").f(79) == 79**2


def test_doubling_is_shared_where_it_can_be_and_refused_where_not():
    def doubling(body):
        lines = [f"def f{k}(x) ≔ {body.format(f'f{k - 1}')}" for k in range(1, 41)]
        return hilbert.loads("\n".join(["def f0(x) ≔ x + 1", *lines])).f40

    assert doubling("{0}(x) + {0}(x)")(0) == 2**40
    assert "past the limit" in refusal(doubling("{0}({0}(x))"), 0)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("-" * (limits.SOURCE_CHARACTERS + 1), "longer than the limit"),
        ("fn f(x) ↦ " + "abs(" * 5000 + "x" + ")" * 5000, "nested more than"),
        ("fn f(x) ↦ " + "−" * 5000 + "x +", "expected a value"),
        ("fn f(x) ↦ " + "−" * 5000 + "x", "nested more than"),
        ("fn f(x) ↦ " + "if x then x else " * 150 + "x", "nested more than"),
        ("fn f(x) ↦ " + "[" * 40 + "x" + "]" * 40, "at most 32 axes"),
        ("fn f(x) ↦ " + "let x ≔ { a ≔ x, b ≔ x } in " * 40 + "x", "past the limit"),
        ("fn f(x) ↦ zeros(1e9, 1e9)", "1000000000×1000000000 matrix (8 EB)"),
        ("fn f(x) ↦ range(1e15 · x) + 1", "past the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_input_past_a_limit_is_refused(loads, source, words):
    assert words in refusal(lambda: loads(source).f(1))


def test_an_array_too_large_is_refused_with_its_line(engine):
    f = hilbert.loads('fn f(t) ↦\n  sum(sin(einsum("i,j->ij", t, t)))', engine=engine).f
    with pytest.raises(hilbert.DomainError, match=r"(?s)1000000×1000000 matrix \(8 TB\).*<text>:2:"):
        f(np.ones(1_000_000))


@pytest.mark.parametrize(
    "source",
    [
        "def f(x) ≔ if sin(x) > 2 then x else f(x + 1)",
        "def f(x) ≔ if x > 200 then 1 else f(x + 1) + f(x + 2)",
        'def f(x) ≔ let v ≔ range(200) − 1 − x in einmax("i,j,k,l,m->", v, v, v, v, v)',
        "def f(x) ≔ if x < 0 then x else f(sum(cos(range(100000) + x))²)",
    ],
)
def test_a_signal_stops_an_endless_loop(loads, source):
    f, timer = loads(source).f, threading.Timer(0.25, signal.raise_signal, [signal.SIGINT])
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        f(0)


@pytest.mark.parametrize("engine", ["auto", "native"])
def test_many_threads_make_the_first_call_at_once(engine):
    f, barrier = hilbert.loads(WALK, engine=engine).f, threading.Barrier(12)

    def call(k):
        barrier.wait()
        return f(0, np.full((30_000, 1 + k % 3), k), 0)

    with concurrent.futures.ThreadPoolExecutor(12) as pool:
        for k, result in enumerate(pool.map(call, range(12))):
            assert_close(result, np.full(1 + k % 3, 30_000 * k))


def test_thousands_of_shapes_do_not_pile_up(loads):
    f = loads(WALK).f

    def held_after(lengths):
        for length in lengths:
            assert f(0, np.ones((2, length)), 0).sum() == 2 * length
        # This empties Python's own lists of spare objects, which would count as held.
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    # By then the function has become one kernel, which it keeps.
    held_after([*range(20), *[20] * 1000])
    gc.collect()
    tracemalloc.start()
    before, after = held_after(range(300, 900)), held_after(range(900, 1900))
    tracemalloc.stop()
    assert after - before < 20_000


def test_the_first_call_on_large_data_makes_no_temporary_of_its_size():
    em, score = np.full((1_000_000, 4), 0.5), hilbert.load("Prelude.Sequences").seqLogLikelihood
    tracemalloc.start()
    assert_close(score(em, np.full((4, 4), 0.25), np.full(4, 0.25)), 1_000_000 * np.log(0.5))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < em.size


def test_a_function_called_thousands_of_times_stays_right():
    f = hilbert.loads(
        f'{WALK}\nfn g(m) ↦ require m ≥ 0 else "low" in {{ same ≔ m, total ≔ 2 · f(0, m + 1, 0), one ≔ 1 }}'
    ).g
    for k in range(3000):
        m = np.full((3, 2), k * 1.0)
        same, total, one = f(m)
        assert (same is not m, same.tolist(), total.tolist(), one) == (True, m.tolist(), [6 * k + 6] * 2, 1)
    assert "row 0, column 0" in refusal(f, -m)


def test_auto_does_not_compile_a_small_job(runs):
    assert_close(hilbert.loads(WALK).f(0, np.ones((100, 2)), 0), [100, 100])
    assert not runs["kernel"]


@pytest.mark.parametrize("triple", ["aarch64-unknown-linux-gnu", "arm64-apple-darwin", "x86_64-pc-windows-msvc"])
def test_kernels_compile_for_other_hosts(monkeypatch, triple):
    monkeypatch.setenv("HILBERT_CACHE", "off")
    monkeypatch.setattr("hilbert.runtime.native.routines._routines", {})
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    for_host, objects = machine._object_code, []

    def for_both(assembly, host, level):
        objects.append(for_host(assembly, llvm.Target.from_triple(triple).create_target_machine(jit=True), level))
        return for_host(assembly, host, level)

    monkeypatch.setattr(machine, "_object_code", for_both)
    source = "def f(t, m, s) ≔ if t ≥ rows(m) then s else f(t + 1, m, s + maximum(ln(exp(m[t]))[argsort(m[t])]))"
    assert_close(hilbert.loads(source, engine="native").f(0, np.eye(11), 0), 11)
    assert all(objects) and objects
