"""Budgets inside one call, so that a search can give up on one idea and try the next.

A search is bounded by a count of steps, which no load on the machine changes. Seconds bound only what cannot count:
one call into sympy.
"""

import ctypes
import math
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from functools import lru_cache
from typing import ParamSpec, TypeVar, cast

from mpmath import mp

from ..errors import TimeLimit
from ..limits import HURRIED_SHARE, REMEMBERED_ANSWERS, STEPS_PER_SECOND, SYMPY_SECONDS

T = TypeVar("T")
P = ParamSpec("P")
_PATIENCE = 10  # seconds of CPU also end after this many times their length on the wall clock
_LOOKS = 10  # at the clock, in the time that is allowed


@dataclass
class _Meter:
    """Shared by budgets that are nested."""

    spent: int = 0
    seconds: float = 0  # for the step under way


@dataclass(frozen=True)
class _Budget:
    meter: _Meter
    end: float


class _Exhausted(BaseException):
    """Out of reach of ``except Exception``, so that no inner search takes it for a failure of its own."""


class _Stalled(BaseException):
    """One step has run away."""


_budget: ContextVar[_Budget | None] = ContextVar("budget", default=None)
_pace = ContextVar("pace", default=1.0)
_end: ContextVar[float | None] = ContextVar("end", default=None)
_forgetters: list[Callable[[], None]] = []


def spend(steps: int = 1) -> None:
    """Charge every enclosing ``within``."""
    if budget := _budget.get():
        budget.meter.spent += steps
        if budget.meter.spent > budget.end:
            raise _Exhausted


def within(steps: float, search: Callable[..., T], /, *args: object, seconds: float = SYMPY_SECONDS) -> T:
    """The result, or ``TimeLimit`` once the search and those inside it have spent more than so many steps.

    ``seconds`` bounds each single step, here and inside, for the sake of the calls into sympy that it makes.
    """
    outer = _budget.get()
    meter = outer.meter if outer else _Meter(seconds=seconds)
    seconds = min(seconds, meter.seconds)
    budget = _Budget(meter, min(meter.spent + steps, outer.end if outer else math.inf))
    before, meter.seconds, precision = meter.seconds, seconds, mp.prec

    def counted() -> T:
        _budget.set(budget)
        return search(*args) if outer else _watched(lambda: search(*args), meter, _Stalled)

    try:
        return copy_context().run(counted)
    except _Exhausted:
        spend(0)  # an outer budget may have ended too
        raise TimeLimit(f"a search took more than its {steps:g} steps") from None
    except _Stalled:
        raise _ran_away(seconds, precision) from None
    finally:
        meter.seconds = before


def attempt(function: Callable[..., T], /, *args: object, seconds: float, **keywords: object) -> T:
    """A call into sympy: its result, or ``TimeLimit`` after that much CPU time.

    It interrupts Python code only: one long operation on huge integers is left to ``run``.
    """

    class Expired(BaseException):
        """Of this attempt alone."""

    meter = budget.meter if (budget := _budget.get()) else _Meter()
    before, meter.seconds, precision = meter.seconds, math.inf, mp.prec
    try:
        return _watched(lambda: function(*args, **keywords), _Meter(seconds=seconds), Expired)
    except Expired:
        raise _ran_away(seconds, precision) from None
    finally:
        meter.seconds = before


def _ran_away(seconds: float, precision: int) -> TimeLimit:
    """The time is charged as steps, so that a search cannot lose it again and again."""
    mp.prec = precision
    spend(int(seconds * STEPS_PER_SECOND))
    return TimeLimit(f"a step took more than its {seconds:g} s")


def _watched(call: Callable[[], T], meter: _Meter, signal: type[BaseException]) -> T:
    """Throw the signal into the call whenever the meter has stood still for its seconds."""
    thread, finished, firing = threading.get_ident(), threading.Event(), threading.Lock()
    running = True

    def watch() -> None:
        seen, cpu, wall = (meter.spent, meter.seconds), time.process_time(), time.monotonic()
        while not finished.wait(min(max(meter.seconds / _LOOKS, 0.01), 0.25)):
            with firing:
                if not running:
                    return
                if seen == (meter.spent, meter.seconds):
                    used = max(time.process_time() - cpu, (time.monotonic() - wall) / _PATIENCE)
                    if used < meter.seconds or not _interruptible(thread):
                        continue
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(signal))
                seen, cpu, wall = (meter.spent, meter.seconds), time.process_time(), time.monotonic()

    try:
        threading.Thread(target=watch, daemon=True).start()
        return call()
    finally:
        running = False
        with firing:  # an interruption under way arrives here, still inside the caller's try
            finished.set()


def _interruptible(thread: int) -> bool:
    """Not while it imports a module or holds a lock of ``threading``: either would be left broken."""
    for frame, _ in traceback.walk_stack(sys._current_frames()[thread]):
        if frame.f_code is _watched.__code__:
            return True
        if frame.f_globals.get("__name__") in ("importlib._bootstrap", "threading"):
            return False
    return False


def remembered(function: Callable[P, T]) -> Callable[P, T]:
    """A cache for work that spends steps. It lasts for one public call, so that no call is cheaper for an earlier."""
    cached = lru_cache(maxsize=REMEMBERED_ANSWERS)(function)
    _forgetters.append(cached.cache_clear)
    return cast(Callable[P, T], cached)


def forget() -> None:
    """Empty every ``remembered`` cache."""
    for clear in _forgetters:
        clear()


@contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """One public call."""
    forget()
    token = _end.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _end.reset(token)


def seconds_left() -> float:
    """Wall time until the enclosing ``run`` is stopped."""
    return math.inf if (end := _end.get()) is None else end - time.monotonic()


def has_deadline() -> bool:
    """Whether a ``run`` encloses this work, even one that may take for ever."""
    return _end.get() is not None


@contextmanager
def hurried() -> Iterator[None]:
    """Cut the ``paced`` searches short, for work that is as well served by a held integral as by a closed form."""
    token = _pace.set(HURRIED_SHARE)
    try:
        yield
    finally:
        _pace.reset(token)


def paced(budget: float) -> float:
    """The steps, or the seconds for one of them, of a search whose answer is welcome but not needed."""
    return budget * _pace.get()
