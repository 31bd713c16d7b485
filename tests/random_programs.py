"""Checks random programs of every kind, one for each seed, until the time is up.

`python tests/random_programs.py 0 60` starts at seed 0, and runs for a minute. A seed always gives the same program and
data, so a time of 0 repeats a failure.
"""

import argparse
import collections
import faulthandler
import gc
import importlib
import multiprocessing
import os
import random
import sys
import tempfile
import time
import traceback

import programs
from call_programs import check_calls
from grouping_programs import check_grouping
from index_programs import check_against_python
from level_programs import check_levels
from memory_programs import check_memory
from programs import check_agreement, check_bits
from random_texts import check_text
from smooth_programs import check_careful_derivatives, check_derivatives

from hilbert.assembly import frame, splitting

# Each kind of program, with how many of every hundred seeds it takes.
SHARES = {
    check_agreement: 25,
    check_against_python: 22,
    check_calls: 14,
    check_levels: 10,
    check_grouping: 12,
    check_bits: 4,
    check_memory: 3,
    check_derivatives: 9,
    check_careful_derivatives: 1,
}
KINDS = [kind for kind, share in SHARES.items() for _ in range(share)]
random.Random(0).shuffle(KINDS)
# Each batch has a process and a cache of its own, so that memory stays small and a crash ends only that batch.
BATCH = 400
LONGEST_SECONDS = 600
# One seed in this many gets the thorough check. It shares no factor with the number of kinds.
THOROUGH_EVERY = 47
# These are imported when they are first needed, which would be once in each batch.
LAZY_MODULES = ["hilbert.python.library", "hilbert.runtime.native", "opt_einsum", "scipy.linalg", "scipy.special"]
# One seed in this many has its kernels cut into short parts, as very long kernels are.
CUT_EVERY, UNCUT = 7, frame._LONGEST_FUNCTION


def check(kinds, seed, cache):
    frame._LONGEST_FUNCTION, splitting.PART = 0 if seed % CUT_EVERY == 0 else UNCUT, 25 << seed % 5
    programs.IS_THOROUGH = seed % THOROUGH_EVERY == 0
    os.environ["HILBERT_CACHE"] = cache if programs.IS_THOROUGH else "off"
    kinds[seed % len(kinds)](random.Random(seed))


def check_batch(kinds, seed, stop, deadline, cache):
    """Moves the shared seed on past each program that passes, and ends the process with 1 at one that does not."""
    faulthandler.enable()
    # The end of the process frees everything at once.
    gc.disable()
    while True:
        faulthandler.dump_traceback_later(LONGEST_SECONDS, exit=True)
        try:
            check(kinds, seed.value, cache)
        except Exception:
            sys.exit(traceback.format_exc(-4))
        seed.value += 1
        if seed.value == stop or time.monotonic() > deadline:
            return


def main(first, seconds, kinds):
    for name in LAZY_MODULES:
        importlib.import_module(name)
    start, seed, failed = time.monotonic(), multiprocessing.RawValue("q", first), []
    while seed.value == first or time.monotonic() < start + seconds:
        with tempfile.TemporaryDirectory(prefix="hilbert-cache-") as cache:
            batch = multiprocessing.get_context("fork").Process(
                target=check_batch, args=(kinds, seed, seed.value + BATCH, start + seconds, cache)
            )
            batch.start()
            batch.join()
        if batch.exitcode:
            failed.append(seed.value)
            print(f"FAILED: seed {seed.value}, {kinds[seed.value % len(kinds)].__name__}", flush=True)
            seed.value += 1
    passed = collections.Counter(kinds[each % len(kinds)] for each in range(first, seed.value) if each not in failed)
    print(", ".join(f"{kind.__name__} {count:,}" for kind, count in passed.most_common()))
    used = sum(os.times()[:4])
    print(f"seeds {first} to {seed.value - 1}: {passed.total():,} passed in {used:.0f} processor seconds")
    print(f"failed: {', '.join(map(str, failed)) or 'none'}")
    return bool(failed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("seconds", type=float, help="how long to go on for")
    parser.add_argument(
        "--texts", dest="kinds", action="store_const", const=[check_text], default=KINDS, help="fuzz the parser instead"
    )
    sys.exit(main(**vars(parser.parse_args())))
