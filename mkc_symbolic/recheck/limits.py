"""Every limit, and the workspace in which one certificate is checked."""

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from threading import RLock
from typing import TypeVar, cast

LIMITS = {"bytes": 4_000_000, "levels of JSON": 12, "nodes": 100_000, "steps": 50_000, "theorems": 1_000}
LIMITS |= {"names": 2_000, "characters in a name": 200, "bits in a number": 40_000, "units of work": 5_000_000}
LIMITS |= {"levels in a term": 250, "nodes in a term written out": 100_000, "nodes to print": 200_000}
LIMITS |= {"terms or factors to write out": 2_000, "steps on trust": 1_000}
Function = TypeVar("Function", bound=Callable[..., object])
_lock, _work = RLock(), [0]
CLEANERS: list[Callable[[], None]] = [lambda: _work.__setitem__(0, 0)]


class Rejected(Exception):
    """The certificate is malformed, is past a limit, or has a step that does not follow."""


def require(condition: object, cause: str) -> None:
    if not condition:
        raise Rejected(cause)


def limit(what: str, amount: int) -> int:
    if amount > LIMITS[what]:
        raise Rejected(f"past the limit of {LIMITS[what]:,} {what}")
    return amount


def spend(units: int) -> None:
    _work[0] += units
    if _work[0] > LIMITS["units of work"]:
        limit("units of work", _work[0])


def remembered(function: Function) -> Function:
    CLEANERS.append((cached := cache(function)).cache_clear)
    return cast(Function, cached)


@contextmanager
def workspace() -> Iterator[None]:
    """One certificate at a time, with stack enough for the deepest term. Nothing is left of it afterwards."""
    with _lock:
        frames, thresholds = sys.getrecursionlimit(), gc.get_threshold()
        sys.setrecursionlimit(frames + 4_000)
        gc.set_threshold(100_000)  # nearly all that is made is kept to the end
        try:
            yield
        finally:
            sys.setrecursionlimit(frames)
            gc.set_threshold(*thresholds)
            for clean in CLEANERS:
                clean()
