"""Runs recursion without Python's stack: a generator yields another generator to call it."""

import math
from collections.abc import Callable, Generator
from typing import Any, TypeAlias, TypeVar

T = TypeVar("T")
Task: TypeAlias = Generator[Any, Any, T]


class Unwind(Exception):
    """A calling task can catch only exceptions of this class. Any other ends the whole run at once."""


class TooDeep(Exception):
    pass


class TooLong(Exception):
    pass


def finished(value: T) -> Task[T]:
    yield from ()
    return value


def run(
    task: Task[T],
    depth_limit: float = math.inf,
    steps: float = math.inf,
    instead: Callable[[Exception], Unwind | None] = lambda error: None,
) -> T:
    """Runs a task to its end. `instead` may turn an error into an `Unwind`, which the calling task can catch."""
    stack: list[Task[Any]] = [task]
    answer: Any = None
    while stack:
        if (steps := steps - 1) < 0:
            raise TooLong
        try:
            stack.append(stack[-1].throw(answer) if isinstance(answer, Unwind) else stack[-1].send(answer))
            answer = None
        except (StopIteration, Unwind) as ending:
            stack.pop()
            answer = ending.value if isinstance(ending, StopIteration) else ending.with_traceback(None)
        except Exception as error:
            if (answer := instead(error)) is None:
                raise
            stack.pop()
        if len(stack) > depth_limit:
            raise TooDeep
    result: T = answer
    return result
