"""Comprehensions on several threads."""

import concurrent.futures
import pickle
import signal
import threading

import numpy as np
import pytest
from helpers import assert_close, refusal

import hilbert
from hilbert.runtime import threads

pytestmark = pytest.mark.optimized

SOURCE = """
def smooth(x: [T], a, t ≔ 0, s ≔ 0) ≔ if t = T then s else smooth(x, a, t + 1, s + a · (x[t] − s))
fn each(x: [n, T], a) ↦ [smooth(x[i], a) for i]
fn pairs(x: [n, T], a) ↦ [let s ≔ smooth(x[i], a) in { s, both ≔ [s, s²] } for i].both
fn inBranch(x, a) ↦ if a > 0 then each(x, a) else x[:, 0]
fn inLoop(x, a, k ≔ 0, total ≔ 0) ↦ if k = 3 then total else inLoop(x, a / 2, k + 1, total + each(x, a))
fn grid(x, rates) ↦ [each(x, rates[k]) for k]
fn slope(x, a) ↦ ∂ sum(each(x, a)) / ∂ a
fn byHand(x: [n, T], a, i ≔ 0, out ≔ zeros(n)) ↦
  if i < n then byHand(x, a, i + 1, put(out, i, smooth(x[i], a))) else out
def spin(k, n) ≔ if k = n then k else if sin(k) > 2 then 0 else spin(k + 1, n)
fn checked(waits, bad) ↦ [let k ≔ spin(0, waits[i]) in require k ≥ 0 ∧ bad[i] = 0 else "{k} is bad" in k for i]
"""
X = np.random.default_rng(0).normal(size=(203, 4000))


def smoothed(x, a):
    return x @ (a * (1 - a) ** np.arange(x.shape[1])[::-1])


@pytest.fixture
def workers(monkeypatch):
    """Who has taken part in a loop. Every invited helper begins before anyone works, however busy the machine is."""
    found, work = set(), threads.Team._work

    def together(team):
        found.add(threading.get_ident())
        with team._changed:
            team._changed.notify_all()
            team._changed.wait_for(lambda: team._busy or not team._invited or len(found) > 1, 10)
        work(team)

    monkeypatch.setattr(threads.Team, "_work", together)
    return found


@pytest.mark.parametrize("engine", ["auto", "native"])
@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("each", (X, 0.1), smoothed(X, 0.1)),
        ("pairs", (X, 0.1), smoothed(X, 0.1)[:, None] ** [1, 2]),
        ("inBranch", (X, 0.1), smoothed(X, 0.1)),
        ("inLoop", (X, 0.1), sum(smoothed(X, a) for a in (0.1, 0.05, 0.025))),
        ("slope", (X, 0.1), smoothed(X, 0.1 + 1e-20j).sum().imag / 1e-20),
        ("byHand", (X, 0.1), smoothed(X, 0.1)),
        ("grid", (X, [0.1, 0.2]), [smoothed(X, 0.1), smoothed(X, 0.2)]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_same_bits_on_any_number_of_threads(engine, workers, name, arguments, expected):
    alone = getattr(hilbert.loads(SOURCE, engine=engine, threads=1), name)(*arguments)
    assert_close(alone, expected)
    assert workers == {threading.get_ident()}
    for count in (2, 5):
        shared = getattr(hilbert.loads(SOURCE, engine=engine, threads=count), name)(*arguments)
        assert np.asarray(shared).tobytes() == np.asarray(alone).tobytes()
    assert len(workers) > 1


@pytest.mark.parametrize("rows", [0, 1, 2, 7, 64, 65, 1000])
def test_any_number_of_entries(rows):
    x = np.random.default_rng(rows).normal(size=(rows, 50))
    assert_close(hilbert.loads(SOURCE, engine="native", threads=3).each(x, 0.3), smoothed(x, 0.3))


def test_long_entries_that_no_size_foretells(workers):
    assert_close(hilbert.loads(SOURCE, threads=2).checked([3e5] * 4, [0] * 4), [3e5] * 4)
    assert len(workers) > 1


@pytest.mark.parametrize(
    ("row", "expected"), [("out[max(i − 1, 0)] + 1", [1, 2, 3]), ("sum(out) + 1", [1, 2, 4]), ("i", [0, 1, 2])]
)
def test_a_loop_that_reads_its_table_is_not_shared(workers, row, expected):
    source = f"fn f(x: [n], i ≔ 0, out ≔ zeros(n)) ↦ if i < n then f(x, i + 1, put(out, i, {row})) else out"
    assert_close(hilbert.loads(source, engine="native", threads=2).f(np.ones(3)), expected)
    assert bool(workers) == (row == "i")


def test_a_long_search_always_has_its_own_kernel(workers):
    source = f"""def halve(x) ≔ if x < 1 then x else halve((x{" + 1 − 1" * 80}) / 2)
      fn f(x, k ≔ 0) ↦ if k = 2 then x else f([halve(5 · x[i]) for i], k + 1)"""
    assert_close(hilbert.loads(source, engine="native").f([1, 3]), [25 / 32, 75 / 128])
    assert workers


def test_little_work_inside_a_loop_stays_in_its_kernel(workers):
    x = X[:5, :40]
    assert_close(
        hilbert.loads(SOURCE, engine="native").inLoop(x, 0.4, 1, np.zeros(5)), smoothed(x, 0.4) + smoothed(x, 0.2)
    )
    assert not workers


@pytest.mark.parametrize("count", [1, 2, 4])
def test_the_error_is_that_of_the_first_entry(count):
    """It fails last, and the entries after it would never end."""
    checked = hilbert.loads(SOURCE, engine="native", threads=count).checked
    assert refusal(checked, [1, 2e6, 3, -1, -1], [0, 1, 1, 0, 0]) == "2000000 is bad (where i is 1)"
    assert_close(checked([3, 4, 5, 6, 7], np.zeros(5)), [3, 4, 5, 6, 7])


@pytest.mark.parametrize("waits", [[-1, -1, -1], [1e6, -1, 1]], ids=["while working", "while waiting"])
def test_ctrl_c_stops_every_thread(waits):
    checked = hilbert.loads(SOURCE, engine="native", threads=3).checked
    assert_close(checked([1e5] * 3, [0, 0, 0]), [1e5] * 3)
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        checked(waits, [0, 0, 0])


def test_calls_from_pythons_threads():
    each, rates = hilbert.loads(SOURCE, engine="native", threads=3).each, np.linspace(0.1, 0.9, 16)
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert_close(list(pool.map(lambda a: each(X, a), rates)), [smoothed(X, a) for a in rates])


def test_the_setting(monkeypatch):
    monkeypatch.setenv("HILBERT_THREADS", " 7 ")
    assert (threads.thread_count(None), threads.thread_count(np.int64(2))) == (7, 2)
    assert pickle.loads(pickle.dumps(hilbert.loads(SOURCE, threads=3)))._threads == 3
    for wrong in (0, -1, 1.5, "2", True, 10**6):
        assert "threads is a whole number from 1 to 1024" in refusal(hilbert.loads, SOURCE, threads=wrong)
    monkeypatch.setenv("HILBERT_THREADS", "many")
    assert "HILBERT_THREADS is a whole number" in refusal(hilbert.load, "Prelude.Core")
