"""Times comprehensions on one thread and on all of them."""

from functools import partial

import numpy as np
from measuring import best_times, duration, print_header, print_row

import hilbert
from hilbert.runtime.threads import thread_count

SOURCE = """
fn density(x) ↦ [sum(exp(−(x[i] − x[j])²) for j) for i]

def garch(r: [T], α) ≔
  let h[t in range(T)] ≔ if t = 0 then 1 else 0.1 + α · r[t − 1]² + 0.8 · h[t − 1] in −sum(ln(h) + r² / h)
fn panel(r, α ≔ 0.1) ↦ sum(garch(r[i], α) for i)
fn search(r, step ≔ 0, best ≔ −∞) ↦ if step = 20 then best else search(r, step + 1, max(best, panel(r, step / 100)))
"""


def main() -> None:
    rng, threads = np.random.default_rng(0), thread_count(None)
    returns = rng.standard_normal((1000, 1000))
    rows = {
        "a kernel density, 10⁴ points": ("density", rng.standard_normal(10_000)),
        "a likelihood over 1,000 series": ("panel", returns),
        "the same, 20 times in a loop": ("search", returns),
    }
    libraries = [hilbert.loads(SOURCE, engine="native", threads=count) for count in (1, threads)]
    print_header("comprehension", "one thread", f"{threads} threads", "ratio")
    for title, (name, argument) in rows.items():
        alone, together = (partial(getattr(library, name), argument) for library in libraries)
        assert np.array_equal(alone(), together())
        slow, quick = best_times([alone, together], 1.5)
        print_row(title, duration(slow), duration(quick), f"{slow / quick:.1f}×")


if __name__ == "__main__":
    main()
