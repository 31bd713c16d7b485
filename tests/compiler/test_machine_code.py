"""What kernels compute, to the last bit or the last few, and what their assembly holds."""

import numpy as np
import pytest

import hilbert


def native(source):
    return hilbert.loads(source, engine="native").f


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("x² − y²", lambda x, y: x * x - y * y),
        ("x · y + x", lambda x, y: x * y + x),
        ("1 − x · y", lambda x, y: 1 - x * y),
        ("ceil(x · 10 − 1)", lambda x, y: np.ceil(x * 10 - 1)),
        ("(x · x − y · y) · 3 + y / 3", lambda x, y: (x * x - y * y) * 3 + y / 3),
    ],
)
def test_arithmetic_is_rounded_as_written(formula, expected):
    x, y = np.random.default_rng(0).random((2, 203))
    x[0], y[100:] = 0.1, x[100:]
    module = hilbert.loads(
        f"""def g(x, y) ≔ {formula}
        fn lanes(x, y) ↦ g(x, y)
        fn turns(x, y, i ≔ 0, r ≔ zeroed(x)) ↦ if i = count(x) then r else turns(x, y, i + 1, put(r, i, g(x[i], y[i])))
        """,
        engine="native",
    )
    assert module.lanes(x, y).tobytes() == module.turns(x, y).tobytes() == expected(x, y).tobytes()


def test_the_terms_of_a_sum_are_rounded_as_written():
    x = np.random.default_rng(0).random(1000)
    assert native("fn f(x, y) ↦ sum(sqrt(x² − y²)) + sum(exp(x · x − y · y))")(x, x.copy()) == 1000
