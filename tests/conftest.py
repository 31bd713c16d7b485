import functools

import pytest

import hilbert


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
