"""A field that a loop passes on unchanged is read from outside the loop, and still has its derivative."""

import numpy as np
import pytest
from helpers import assert_close, loops_of, refusal

import hilbert

STEP = "{ r with s ≔ sin(r.s + r.c · sum(r.w²) + r.w[k]) }"
LOOPS = {
    "loop": f"let go(k, r) ≔ if k = 3 then r else go(k + 1, {STEP}) in go(0, start)",
    "recursion": f"""let go(k, r) ≔ if k = 3 then r else let e ≔ go(k + 1, {STEP}) in {{ e with s ≔ e.s + 0 · r.w[k] }}
        in go(0, start)""",
    "nested": f"""let one(k, j, r) ≔ if j = 1 then r else one(k, j + 1, {STEP}),
        go(k, r) ≔ if k = 3 then r else go(k + 1, one(k, 0, r)) in go(0, start)""",
}


def by_hand(w):
    s = 0
    for k in range(3):
        s = np.sin(s + w[0] * (w**2).sum() + w[k])
    return s * w.sum()


@pytest.mark.parametrize("name", LOOPS)
def test_the_gradient_reaches_the_field(name):
    body = f"let start ≔ {{ w, c ≔ w[0], s ≔ 0 }}, end ≔ ({LOOPS[name]}) in end.s · sum(end.w)"
    module, w = hilbert.loads(f"fn f(w) ↦ {body}  fn slope(w) ↦ ∂ f(w) / ∂ w"), np.array([0.3, -0.2, 0.7])
    assert_close(module.slope(w), [by_hand(w + 1e-20j * unit).imag / 1e-20 for unit in np.eye(3)])
    assert name != "loop" or not any(each.rank for loop in loops_of(module.f, w) for each in loop.blocks[0].params)


def test_a_derivative_inside_the_loop_cannot_see_through_the_field():
    go = "go(k, r) ≔ if k = 2 then r.s else go(k + 1, { r with s ≔ r.s + ∂ r.c² / ∂ x })"
    assert "inside a loop" in refusal(hilbert.loads(f"fn f(x) ↦ let {go} in go(0, {{ c ≔ x, s ≔ 0 }})").f, 1)
