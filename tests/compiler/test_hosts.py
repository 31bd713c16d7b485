"""Processes that fork, end early or are fenced in."""

import os
import signal
import subprocess
import sys

import pytest

from hilbert import limits

PREAMBLE = """
import hilbert, os, sys, threading, time
def total(n=200_000, engine="auto", step=1):
    return hilbert.loads(f"fn f(n, s := 0) |-> if n = 0 then s else f(n - 1, s + {step})", engine=engine).f(n)
def hold_llvm(seconds):
    from hilbert.runtime.native import machine
    began, object_code, parent = threading.Event(), machine._object_code, os.getpid()
    def slowly(*args):
        began.set()
        time.sleep(seconds if os.getpid() == parent else 0)
        return object_code(*args)
    machine._object_code = slowly
    return began
"""
linux = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's own calls")


def run(script):
    command = [sys.executable, "-W", "ignore", "-c", PREAMBLE + script]
    return subprocess.run(
        command, env=os.environ | {"HILBERT_CACHE": "off"}, capture_output=True, text=True, timeout=60
    )


def output(script):
    done = run(script)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


def test_compiling_after_the_script_has_ended():
    script = """
import atexit
atexit.register(lambda: print(total(3, "native", 2)))
threading.Thread(target=lambda: (threading.main_thread().join(), print(total(3, "native")))).start()"""
    assert output(script) == ["3.0", "6.0"]


@linux
def test_a_fork_during_a_compile():
    script = """
began, f = hold_llvm(0.3), hilbert.loads("fn f(x) |-> sum(x)", engine="native").f
threading.Thread(target=f, args=([1, 2],)).start()
began.wait()
if not os.fork():
    __import__("signal").alarm(50)
    print(f([1, 2]), f([[3]]), total(3, "native"), flush=True)
    os._exit(0)
os.wait()"""
    assert output(script) == ["3.0 3.0 3.0"]


@linux
def test_a_fork_during_a_compile_that_imports_a_library_with_a_logger():
    script = """
from hilbert import locks
import logging, signal
signal.alarm(20)
began = threading.Event()
def compile():
    with locks.compiling():
        began.set()
        time.sleep(0.3)
        print(logging.getLogger("library").name, flush=True)
threading.Thread(target=compile).start()
began.wait()
if not os.fork():
    print(total(3, "native"), flush=True)
    os._exit(0)
os.wait()"""
    assert output(script) == ["library", "3.0"]


@linux
def test_a_fork_while_another_thread_waits_to_write_python():
    script = """
from hilbert import locks
from hilbert.runtime import tiers
import signal
reached, is_locked, work = threading.Event(), threading.Event(), tiers.Runner._work
def pausing(*args):
    reached.set()
    is_locked.wait()
    return work(*args)
tiers.Runner._work = pausing
threading.Thread(target=total, args=(3,)).start()
reached.wait()
with locks.compiling():
    is_locked.set()
    time.sleep(0.2)
    child = os.fork()
if not child:
    signal.alarm(20)
    print(total(3), flush=True)
    os._exit(0)
os.wait()"""
    assert output(script) == ["3.0"]


@linux
def test_threads_in_the_child_of_a_fork():
    script = """
source = "def count(n, s := 0) := if n = 0 then s else count(n - 1, s + 1)\\nfn f(n) |-> sum([count(n[i]) for i])"
f = hilbert.loads(source, engine="native", threads=2).f
print(f([1e7] * 4), threading.active_count(), flush=True)
if not os.fork():
    __import__("signal").alarm(50)
    print(f([2e7] * 4), threading.active_count(), flush=True)
    os._exit(0)
os.wait()"""
    assert output(script) == ["40000000.0 2", "80000000.0 2"]


@linux
@pytest.mark.parametrize(
    ("work", "status"),
    [
        ("total(3, 'native')", -signal.SIGINT),
        ("from hilbert.tools.cli import main; main('run Prelude.Core sum x=[1,2] --engine native'.split())", 130),
    ],
)
def test_ctrl_c_does_not_wait_for_llvm(work, status):
    script = """
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
began = hold_llvm(600)
threading.Thread(target=lambda: (began.wait(), os.kill(os.getpid(), signal.SIGINT)), daemon=True).start()
"""
    assert run(script + work).returncode == status


@pytest.mark.parametrize(
    "obstacle",
    [
        "sys.modules['llvmlite'] = None",
        pytest.param("import ctypes; ctypes.CDLL(None).prctl(65, 1, 0, 0, 0) and sys.exit(77)", marks=linux),
    ],
    ids=["llvmlite does not load", "memory may not be made executable"],
)
def test_where_machine_code_cannot_run(obstacle):
    done = run(f"{obstacle}\nprint(total()); total(3, 'native')")
    if done.returncode == 77:
        pytest.skip("this kernel cannot forbid it")
    assert done.stdout == "200000.0\n"
    assert "HilbertError: this system cannot run machine code" in done.stderr


@linux
def test_the_limit_on_arrays_follows_ulimit():
    script = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9, 2 * 10**9))
try: hilbert.loads("fn f(n) |-> zeros(n)").f(2e8)
except hilbert.DomainError as error: print(error.message)"""
    assert "(1.6 GB), past the limit of 1 GB" in output(script)[0]


@linux
@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/pod/job", {"pod/job/memory.max": "max", "pod/memory.max": "5000", "other/memory.max": "1"}),
        ("0::/", {"memory.max": "5000"}),
        ("3:cpu:/\n2:memory:/docker/id", {"memory/memory.limit_in_bytes": "5000"}),
    ],
)
def test_the_limit_on_arrays_follows_the_container(tmp_path, membership, files):
    for name, text in {"../../../proc/self/cgroup": membership, **files}.items():
        path = (tmp_path / "sys/fs/cgroup" / name).resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n")
    assert min(limits.memory_caps(tmp_path)) == 5000


@linux
def test_the_number_of_threads_follows_the_container(tmp_path):
    for name, text in {"proc/self/cgroup": "0::/", "sys/fs/cgroup/cpu.max": "50000 100000"}.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text + "\n")
    assert list(limits.core_caps(tmp_path))[1:] == [1]
