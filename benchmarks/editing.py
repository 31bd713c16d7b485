"""Times the language server on a file of 500 lines, from sending an edit to receiving its diagnostics."""

from __future__ import annotations

import statistics
import sys
import tempfile
import time
from pathlib import Path

from measuring import duration, print_header, print_row, print_title

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from editor import Editor

LINES, EDITS = 500, 15
OPENINGS = "open Prelude.Distributions\nopen Prelude.Optimize\nopen Prelude.Statistics\n"
# The file is this part again and again, with its number for each #.
PART = """
-- The variance of each return, given those before it.
def variances#(y: [T], p) ≔
  let h[t in range(T)] ≔ if t = 0 then variance(y) else p.ω + p.α · (y[t − 1] − p.μ)² + p.β · h[t − 1]
  in h

-- A GARCH model of the returns y.
fn garch#(y: [T]) ↦
  let model(p) ≔ y ∼ Normal(p.μ, sqrt(variances#(y, p)))
  in maximumLikelihood(model, { μ ≔ 0, ω ≔ 0.1, α ≔ 0.1, β ≔ 0.8 }, atLeast ≔ { ω ≔ 0, α ≔ 0, β ≔ 0 })

-- The mean of y within each group, and the spread around it.
fn groups#(y: [n], g: [n] in G) ↦
  let means ≔ [mean(y[i] for i if g[i] = k) for k in range(G)], residuals ≔ y − means[g]
  in { means, spread ≔ sqrt(sum(residuals²) / (n − G)), largest ≔ maximum(abs(residuals)) }

-- A level that follows a series.
fn smoothed#(x: [T], rate: [] ≔ 0.5) ↦
  require 0 < rate ≤ 1 else "rate is {rate}, but must be above 0 and at most 1" in
  let level[t] ≔ if t = 0 then x[t] else level[t − 1] + rate · (x[t] − level[t − 1])
  in { level, error ≔ mean(abs(x[t] − level[t]) for t) }

-- Cox's log partial likelihood.
def logPartial#(t, d, η) ≔
  sum(η[i] − logSumExp(η[j] for j if t[j] ≥ t[i]) for i if d[i] = 1)
"""
# Each edit replaces the first of these texts, and gives that many diagnostics. # is the number of the edit.
CASES = {
    "a new comment, which moves every line": ("\n-- The", "\n-- #\n-- The", 0),
    "an unknown name": ("sqrt(sum", "root#(sum", 1),
    "an unfinished formula": ("(n − G))", "(n − G + # +", 1),
    "a wrong rank": ("means[g]", "means[g, #]", 1),
    "a misspelt parameter of a fit": ("Normal(p.μ", "Normal(p.mu#", 1),
    "a sound change to a fit": ("0.8 }", "0.8# }", 0),
    "sizes that differ inside a fit": (
        "(y: [T]) ↦\n  let model(p) ≔ y ∼",
        "(y: [T], z: [m]) ↦\n  let r ≔ y + z + #, model(p) ≔ r ∼",
        1,
    ),
}


def main() -> None:
    text = OPENINGS + "".join(PART.replace("#", str(k)) for k in range(LINES // PART.count("\n")))
    print_title(f"Diagnostics after an edit to {text.count(chr(10))} lines")
    with tempfile.TemporaryDirectory() as folder, Editor(Path(folder)) as editor:
        file = Path(folder, "Models.hb")

        def settled() -> None:
            """Waits for the whole file to be checked, by way of a mistake in its last definition."""
            editor.diagnostics(editor.write(file, f"{text}def last ≔ [1][0, 0]"), 1)

        settled()
        print_header("edit", "median", "slowest")
        for title, (old, new, count) in CASES.items():
            seconds = []
            for number in range(EDITS):
                edited, start = text.replace(old, new.replace("#", str(number)), 1), time.perf_counter()
                editor.diagnostics(editor.write(file, edited), count)
                seconds.append(time.perf_counter() - start)
            print_row(title, duration(statistics.median(seconds)), duration(max(seconds)))
        for method, old, new in ("completion", "Normal(p.μ", "Normal(p.‸"), ("hover", "maximumL", "maximum‸L"):
            seconds = []
            for number in range(EDITS):
                start = time.perf_counter()
                assert editor.ask(method, file, f"{text.replace(old, new, 1)}-- {number}")
                seconds.append(time.perf_counter() - start)
            print_row(
                f"{method} in a fit, at once after an edit",
                duration(statistics.median(seconds)),
                duration(max(seconds)),
            )


if __name__ == "__main__":
    main()
