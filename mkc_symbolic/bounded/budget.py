"""Time budgets inside one call, so that a search can give up on one idea and try the next."""

import ctypes
import math
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from mpmath import mp

from ..errors import TimeLimit

T = TypeVar("T")
_PATIENCE = 10  # a budget also ends after this many times its length on the wall clock
_HURRY = 0.04
_pace = ContextVar("pace", default=1.0)
_end = ContextVar("end", default=math.inf)


@contextmanager
def deadline(seconds: float) -> Iterator[None]:
    token = _end.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _end.reset(token)


@contextmanager
def hurried() -> Iterator[None]:
    """Cut every ``attempt`` short, for work that is as well served by a held integral as by a closed form."""
    token = _pace.set(_HURRY)
    try:
        yield
    finally:
        _pace.reset(token)


def seconds_left() -> float:
    """Wall time until the enclosing ``run`` is stopped."""
    return _end.get() - time.monotonic()


def attempt(function: Callable[..., T], /, *args: Any, seconds: float, **keywords: Any) -> T:
    """The result, or ``TimeLimit`` after that much CPU time, which depends less on the machine's load than wall time.

    It interrupts Python code only: one long operation on huge integers is left to ``run``.
    """

    class Expired(BaseException):
        """Of this attempt alone, and out of reach of ``except Exception``."""

    seconds *= _pace.get()
    thread, precision = threading.get_ident(), mp.prec
    finished, firing = threading.Event(), threading.Lock()
    cpu_end, wall_end = time.process_time() + seconds, time.monotonic() + _PATIENCE * seconds
    running = True

    def watch() -> None:
        while not finished.wait(max(min(cpu_end - time.process_time(), wall_end - time.monotonic(), 60), 0.01)):
            with firing:
                if not running:
                    return
                if (time.process_time() >= cpu_end or time.monotonic() >= wall_end) and _interruptible(thread):
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(Expired))

    try:
        try:
            threading.Thread(target=watch, daemon=True).start()
            return function(*args, **keywords)
        finally:
            running = False
            with firing:  # an interruption under way arrives here, still inside the outer try
                finished.set()
    except Expired:
        mp.prec = precision
        raise TimeLimit(f"a step took more than its {seconds:g} s") from None


def _interruptible(thread: int) -> bool:
    """Not while it imports a module or holds a lock of ``threading``: either would be left broken."""
    for frame, _ in traceback.walk_stack(sys._current_frames()[thread]):
        if frame.f_code is attempt.__code__:
            return True
        if frame.f_globals.get("__name__") in ("importlib._bootstrap", "threading"):
            return False
    return False
