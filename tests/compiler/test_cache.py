"""Machine code on disk, and drafts."""

import gc
import hashlib
import os
import stat
import weakref
from unittest import mock

import numpy as np
import pytest
from helpers import assert_close

import hilbert
from hilbert import locks
from hilbert.runtime import cache
from hilbert.runtime.native import machine, requests, routines

pytestmark = pytest.mark.optimized

DECAY = "fn f(x: [n], t ≔ 0, s ≔ 0) ↦ if t = n then s else f(x, t + 1, 0.375 · s + x[t])"
KEY = "a" * 64
posix = pytest.mark.skipif(os.name != "posix", reason="needs owners and modes")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HILBERT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def levels(monkeypatch):
    """The level of each run of LLVM."""
    gc.collect()
    found, object_code = [], machine._object_code
    monkeypatch.setattr(machine, "_object_code", lambda *args: found.append(args[-1]) or object_code(*args))
    return found


def decay(engine="native"):
    assert_close(hilbert.loads(DECAY, engine=engine).f(np.ones(200_000)), 1.6)
    gc.collect()


def test_a_second_process_would_compile_nothing(levels):
    decay()
    decay()
    decay("auto")
    assert levels == [machine.OPTIMIZED]


def test_one_text_is_compiled_once_without_a_cache(levels, folder, monkeypatch):
    monkeypatch.setenv("HILBERT_CACHE", "off")
    monkeypatch.chdir(folder.parent)
    f = hilbert.loads(f"{DECAY}\nfn g(x, y) ↦ f(x) + f(y)", engine="native").g
    assert f([8, 0], [1, 2, 0]) == 3 + 0.375 * 2.375
    assert (len(levels), os.listdir()) == (1, [])


@pytest.mark.parametrize("damage", [lambda b: b[:-1], lambda b: b"", lambda b: b[:99] + bytes([b[99] ^ 1]) + b[100:]])
def test_a_damaged_entry_is_made_again(levels, folder, damage):
    decay()
    [entry] = folder.iterdir()
    entry.write_bytes(damage(whole := entry.read_bytes()))
    decay()
    assert (len(levels), entry.read_bytes()) == (2, whole)


def test_an_entry_under_another_name_is_not_run(folder):
    cache.write(KEY, b"code")
    assert cache.read(KEY) == b"code"
    (folder / f"{KEY}.entry").rename(folder / f"{'b' * 64}.entry")
    assert cache.read("b" * 64) is None


@posix
def test_only_a_private_folder_is_trusted(folder, monkeypatch):
    cache.write(KEY, b"code")
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    for path in (folder, *folder.iterdir()):
        for bit in (stat.S_IWGRP, stat.S_IWOTH):
            path.chmod(0o700 | bit)
            assert cache.read(KEY) is None
        path.chmod(0o755)
    assert cache.read(KEY) == b"code"
    monkeypatch.setattr(os, "geteuid", lambda: folder.stat().st_uid + 1)
    cache.write("b" * 64, b"code")
    assert (cache.read(KEY), len(os.listdir(folder))) == (None, 1)


def test_the_least_recently_used_go_and_the_users_files_stay(folder, monkeypatch):
    monkeypatch.setattr(cache, "_TOTAL_BYTES", 16 * 3500)
    keys = [f"a{k:063}" for k in range(4)]
    for age, key in enumerate(keys[:3]):
        cache.write(key, bytes(1000))
        os.utime(folder / f"{key}.entry", (age, age))
    (folder / "a.entry").write_bytes(bytes(9000))
    cache.read(keys[0])
    cache.write(keys[3], bytes(1000))
    assert {path.stem for path in folder.iterdir()} == {"a", keys[0], keys[2], keys[3]}


def test_few_writes_look_at_the_other_entries_and_the_room_is_still_kept(folder, monkeypatch):
    monkeypatch.setattr(cache, "_TOTAL_BYTES", 16 * 200_000)
    with mock.patch.object(cache, "_evict", wraps=cache._evict) as evict:
        for k in range(500):
            cache.write("a" + hashlib.sha256(str(k).encode()).hexdigest()[1:], bytes(968))
    assert evict.call_count < 100 and 200 <= len(os.listdir(folder)) < 230


def test_a_cache_that_cannot_be_written_costs_only_time(folder, monkeypatch):
    folder.write_text("mine")
    decay()
    assert folder.read_text() == "mine"
    folder.unlink()

    def full(*paths):
        raise OSError("no space left")

    monkeypatch.setattr(os, "replace", full)
    decay()
    assert os.listdir(folder) == []


def test_the_default_is_the_users_cache_folder(tmp_path, monkeypatch):
    monkeypatch.delenv("HILBERT_CACHE")
    monkeypatch.setattr("platformdirs.user_cache_dir", lambda name, **options: str(tmp_path / name))
    cache.write(KEY, b"code")
    assert os.listdir(tmp_path / "hilbert") == [f"{KEY}.entry"]


@pytest.mark.skipif(os.name != "posix", reason="accounts are looked up otherwise")
def test_an_account_with_no_home_has_no_cache(monkeypatch):
    for name in ("HOME", "XDG_CACHE_HOME", "HILBERT_CACHE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("pwd.getpwuid", {}.__getitem__)
    cache.write(KEY, b"code")
    assert cache.read(KEY) is None


def test_collecting_garbage_never_calls_llvm_and_the_next_compile_frees_the_code(monkeypatch):
    """A fork does not wait for the collector, so its child would find llvmlite's lock held for ever."""
    first, second = (hilbert.loads(f"fn f(x) ↦ sum(x) · {k}", engine="native").f for k in (71, 72))
    first([1.0])
    calls = []
    callbacks = (lambda: calls.append(1), lambda: None)
    machine.llvm.ffi.register_lock_callback(*callbacks)
    del first
    gc.collect()
    machine.llvm.ffi.unregister_lock_callback(*callbacks)
    assert machine._unused_engines and not calls
    assert second([1.0]) == 72 and not machine._unused_engines


@pytest.mark.parametrize("longest_wait", [0, 1e12])
def test_a_long_run_leaves_its_draft_and_starts_again(levels, monkeypatch, longest_wait):
    monkeypatch.setattr(routines, "_SHORT_WAIT", longest_wait)
    monkeypatch.setattr(routines, "_SHARE", 1e-9)
    monkeypatch.setattr(routines, "_SHARE_IF_WAITING", 1e-9)
    source = """
        def tally(k, n, c) ≔ if k ≥ n then c else
          let j ≔ k − 100 · floor(k / 100) in tally(k + 1, n, put(c, j, c[j] + 1))
        fn f(n) ↦ tally(0, n, zeros(100))"""
    assert_close(hilbert.loads(source).f(3e7), np.full(100, 3e5))
    assert locks.wait_for_llvm() and levels == [machine.DRAFT, machine.OPTIMIZED]


@pytest.mark.parametrize("long_text", [0, 10**6])
def test_a_draft_gives_the_bits_of_the_optimised_code(levels, monkeypatch, long_text):
    monkeypatch.setattr(machine, "_LONG_TEXT", long_text)
    source = """
        def step(t, x, w, h) ≔ if t = rows(x) then h else
          let a ≔ einsum("ij,j->i", w, h) · 0.3 + x[t]
          in step(t + 1, x, w, ln(1 + exp(a)) / sqrt(sum(a · a) + 1) + solve(w, h · h − 0.1) / 99)"""
    rng = np.random.default_rng(0)
    arguments = 0, rng.normal(size=(20_000, 5)), rng.normal(size=(5, 5)) + 4 * np.eye(5), np.ones(5)
    monkeypatch.setattr(routines.Routine, "spend", lambda *_: None)
    drafted = hilbert.loads(source).step(*arguments)
    assert drafted.tobytes() == hilbert.loads(source, engine="native").step(*arguments).tobytes()
    assert levels == [machine.DRAFT, machine.OPTIMIZED]


def test_code_that_is_replaced_lives_until_its_run_ends(monkeypatch):
    """Two threads may both optimise one draft, and the second then replaces the code of the first."""
    ask, kept = requests._run, []

    def replacing(*args):
        for routine in [each for each in routines._routines.values() if each not in before]:
            old, routine.code = weakref.ref(routine.code), machine.compiled(routine._assembly, machine.OPTIMIZED)
            kept.append(old())
        ask(*args)

    before = list(routines._routines.values())
    monkeypatch.setattr(requests, "_run", replacing)
    assert hilbert.loads("fn f(x) ↦ sort(x + 0.4375)[0]", engine="native").f(np.arange(999.0)) == 0.4375
    assert kept and all(kept)
