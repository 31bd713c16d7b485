import functools
import os
import tempfile

import pytest

import hilbert


def pytest_configure(config):
    """Keeps the tests, and the processes that they start, out of the user's own cache."""
    if not os.environ.get("HILBERT_CACHE"):
        folder = tempfile.TemporaryDirectory(prefix="hilbert-cache-")
        config.add_cleanup(folder.cleanup)
        os.environ["HILBERT_CACHE"] = folder.name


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
