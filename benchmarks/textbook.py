"""The ten models of examples/Textbook.hb beside R, each in a new process. textbook.R names the packages."""

import os
import runpy
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from measuring import best_times, duration, middle_of_three, print_header, print_row, print_title, warm_up

import hilbert

HERE = Path(__file__).parent
EXAMPLES = HERE.parent / "examples"
# Fitting this first puts the optimiser in the cache, as any earlier fit would have.
ANOTHER_MODEL = "open Prelude.Optimize fn f(y) ↦ maximumLikelihood(m ↦ −sum((y − m)²), 0)"
SAME_LOG_LIKELIHOOD = 0.01
example = runpy.run_path(str(EXAMPLES / "textbook.py"))


def time_ours(name: str, is_warmed: bool) -> None:
    model, arguments = getattr(example["models"], name), example["arguments"](name)
    start = time.process_time()
    result = model(*arguments)
    seconds = time.process_time() - start
    if is_warmed:
        warm_up(lambda: model(*arguments), calls=10_000, seconds=4)
        seconds = middle_of_three(lambda: best_times([lambda: model(*arguments)], 0.1, time.process_time)[0])
    print(seconds, getattr(result, "fit", result).logLikelihood)


def numbers(cache: str, *command: object) -> list[float]:
    printed = subprocess.check_output(list(map(str, command)), env=os.environ | {"HILBERT_CACHE": cache})
    return list(map(float, printed.split()))


def ours(cache: str, stage: str, name: str) -> list[float]:
    """Runs in a copy of the cache, which therefore never holds the model."""
    with tempfile.TemporaryDirectory() as copy:
        shutil.copytree(cache, copy, dirs_exist_ok=True)
        return numbers(copy, sys.executable, __file__, stage, name)


def main() -> None:
    print_title("Ten models from the textbooks")
    print_header("model", "first fit", "R's", "ratio", "warm fit", "R's", "ratio")
    with tempfile.TemporaryDirectory() as cache:
        numbers(cache, sys.executable, __file__, "another")
        for name, (file, _) in example["STUDIES"].items():
            (first, score), (warm, _) = middle_of_three(partial(ours, cache, "first", name)), ours(cache, "warm", name)
            in_r = partial(numbers, cache, "Rscript", HERE / "textbook.R", name, EXAMPLES / "data" / f"{file}.csv")
            r_first, r_warm, r_score = middle_of_three(in_r)
            assert abs(score - r_score) < SAME_LOG_LIKELIHOOD, (name, score, r_score)
            pairs = (first, r_first), (warm, r_warm)
            print_row(f"`{name}`", *(cell for a, b in pairs for cell in (duration(a), duration(b), f"{b / a:.2g}×")))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["another"]:
            hilbert.loads(ANOTHER_MODEL).f([1, 2, 4])
        case [stage, name]:
            time_ours(name, stage == "warm")
        case _:
            main()
