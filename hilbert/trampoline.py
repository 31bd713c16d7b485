"""Runs recursion without Python's stack: a generator yields another generator to call it."""

from collections.abc import Generator
from typing import Any


class TooDeep(Exception):
    pass


class TooLong(Exception):
    pass


def run(task: Generator[Any, Any, Any], depth_limit: float, steps: float) -> Any:
    stack, answer = [task], None
    while stack:
        if (steps := steps - 1) < 0:
            raise TooLong
        try:
            stack.append(stack[-1].send(answer))
            answer = None
        except StopIteration as ending:
            stack.pop()
            answer = ending.value
        if len(stack) > depth_limit:
            raise TooDeep
    return answer
