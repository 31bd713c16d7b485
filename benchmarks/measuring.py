"""Times calls side by side, and measures their memory."""

import math
import os
import time
import tracemalloc
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from hilbert import locks

Call = Callable[[], Any]
Result = TypeVar("Result")


class Workload(NamedTuple):
    """Every call gives the same answer, as numbers that can be compared."""

    ours: Call
    peers: dict[str, Call]
    tolerance: float = 1e-8
    # This takes the numbers to compare out of Hilbert's answer.
    compared: Callable[[Any], Any] = lambda answer: answer


class Timing(NamedTuple):
    seconds: float
    cores: float
    name: str = ""


def warm_up(call: Call, calls: int = 15, seconds: float = 6.0) -> None:
    """Takes Hilbert through NumPy and its drafts, to the code that it stays in."""
    start = time.perf_counter()
    while calls and time.perf_counter() - start < seconds:
        call()
        calls -= 1
    locks.wait_for_llvm()


def best_times(
    calls: Sequence[Call], seconds: float = 3.0, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """The least time of each call. They take turns, so that a slow spell of the machine hits them all.

    A turn is two calls, since the first still competes with the threads that the previous library left running.
    """
    best, start, rounds = [math.inf] * len(calls), time.perf_counter(), 0
    while rounds < 3 or time.perf_counter() - start < seconds:
        rounds += 1
        for position, call in (turn for turn in enumerate(calls) for _ in range(2)):
            before = clock()
            call()
            best[position] = min(best[position], clock() - before)
    return best


def middle_of_three(run: Callable[[], Result], key: Callable[[Result], Any] = lambda result: result) -> Result:
    """The result of the middle one of three runs. With a ratio as the key, its two times come from the same run."""
    return sorted((run() for _ in range(3)), key=key)[1]


def cores_used(call: Call, seconds: float = 0.2) -> float:
    """Processor time over elapsed time, once the threads that other libraries left spinning have gone to sleep."""
    time.sleep(seconds)
    start, used = time.perf_counter(), processor_time()
    while time.perf_counter() - start < seconds:
        call()
    return (processor_time() - used) / (time.perf_counter() - start)


def processor_time() -> float:
    return time.process_time() + os.times().children_user + os.times().children_system


def timings(calls: Mapping[str, Call], seconds: float = 1.5) -> list[Timing]:
    times = best_times(list(calls.values()), seconds)
    return [Timing(least, cores_used(call), name) for least, (name, call) in zip(times, calls.items(), strict=True)]


def cores(ours: float, theirs: float) -> str:
    return f"{ours:.1f}, {theirs:.1f}"


def peak_megabytes(call: Call) -> float:
    """The most that the call holds at once, its result included. Kernels take their memory from NumPy, so it counts."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def duration(seconds: float) -> str:
    return (
        f"{seconds:.3g} s"
        if seconds >= 1
        else f"{seconds * 1e3:.3g} ms"
        if seconds >= 1e-3
        else f"{seconds * 1e6:.3g} µs"
    )


def megabytes(amount: float) -> str:
    return "< 0.1 MB" if amount < 0.1 else f"{amount:,.{int(amount < 10)}f} MB"


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_title(title: str) -> None:
    print(f"\n## {title}")


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print("|" + "---|" * len(titles))
