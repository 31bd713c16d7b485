import collections
import functools
import gc
import os
import signal
import tempfile

import pytest

import hilbert
from hilbert.runtime.native import kernel, routines
from hilbert.runtime.native.kernel import NativeKernel
from hilbert.runtime.tiers import Executable

# How many times a kernel has started, under "kernel", and each engine has finished a program that could use one.
_runs = collections.Counter()


def pytest_addoption(parser):
    parser.addoption("--optimized", action="store_true", help="treat every test as marked `optimized`")


def pytest_configure(config):
    config.addinivalue_line("markers", "optimized: LLVM's optimiser runs as soon as it would for a user")
    config.addinivalue_line("markers", "stays_in_numpy: the native engine is meant to make no kernel of this")
    _count_runs()
    # A run in the background inherits an ignored SIGINT, and the tests of Ctrl-C would never end.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Its idle threads would spin on the cores that the other tests need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Keeps the tests, and the processes that they start, out of the user's own cache.
    if not os.environ.get("HILBERT_CACHE"):
        folder = tempfile.TemporaryDirectory(prefix="hilbert-cache-")
        config.add_cleanup(folder.cleanup)
        os.environ["HILBERT_CACHE"] = folder.name


def pytest_collection_finish():
    gc.freeze()
    gc.set_threshold(2_000_000)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Most kernels here run once. So each starts as a draft, until it has run for as long as optimising would take."""
    with pytest.MonkeyPatch.context() as patch:
        if not (item.get_closest_marker("optimized") or item.config.getoption("optimized")):
            patch.setattr(kernel, "routine_of", lambda assembly, may_draft: routines.routine_of(assembly, True))
            patch.setattr(routines, "_SHARE", 1)
            patch.setattr(routines, "_SHARE_IF_WAITING", 1)
        return (yield)


def pytest_runtest_logfinish():
    """The tests keep many compiled programs, and the collector would pass over them all again and again."""
    gc.collect()
    gc.freeze()


def _count_runs():
    call, build = NativeKernel.__call__, Executable.__init__

    def counted_call(self, *args):
        _runs["kernel"] += 1
        return call(self, *args)

    def counted_build(executable, *args):
        build(executable, *args)
        run = executable.run

        def counted_run(*inputs):
            results = run(*inputs)
            _runs[executable.engine] += bool(executable.code.regions)
            return results

        executable.run = counted_run

    NativeKernel.__call__, Executable.__init__ = counted_call, counted_build


@pytest.fixture(autouse=True)
def runs(request):
    """Fails a test that asked for machine code, through `engine` or by itself, if all of it ran in NumPy."""
    _runs.clear()
    yield _runs
    asked = hasattr(request.node, "callspec") and request.node.callspec.params.get("engine") == "native"
    if (_runs.total() if asked else _runs["native"]) and not request.node.get_closest_marker("stays_in_numpy"):
        assert _runs["kernel"], "this test asks for machine code, and none ran"


@pytest.fixture(params=["numpy", "native"])
def engine(request):
    return request.param


@pytest.fixture
def load(engine):
    """Loads a module once for each engine, so that tests share its compiled code."""
    return functools.partial(_loaded, engine=engine)


@pytest.fixture
def loads(engine):
    return functools.partial(hilbert.loads, engine=engine)


_loaded = functools.cache(hilbert.load)
