"""Running a function in a reused worker, under a time limit."""

import atexit
import math
import numbers
import os
import pickle
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any, Generic, TypeVar

from ..errors import InputError
from ..limits import DEFAULT_TIMEOUT, MAX_IDLE_MEMORY
from . import wire
from .process import Worker

T = TypeVar("T")
_MAX_IDLE = 4
_direct = ContextVar("direct", default=False)
_workers: set[Worker] = set()
_idle: list[Worker] = []  # pop and append are atomic, so threads need no lock
shares_work = threading.Event()  # set by a call whose cached results the next call is likely to want


def run(function: Callable[..., T], /, *args: object, timeout: float | None = None, **keywords: object) -> T:
    """``function(*args, **keywords)``, or ``TimeLimit``. ``None`` is the default time, and infinity is no limit."""
    seconds = _seconds(timeout)
    if _direct.get():
        return function(*args, **keywords)
    return _send(_request(function, args, keywords, seconds), seconds)


class Postponed(Generic[T]):
    """A call for ``run``, to be made later. It pickles, and later changes to its arguments do not reach it."""

    def __init__(self, function: Callable[..., T], /, *args: object, timeout: float | None = None) -> None:
        self._seconds = _seconds(timeout)
        self._request = _request(function, args, {}, self._seconds)

    def __call__(self) -> T:
        if _direct.get():
            (function, args, *_), _ = wire.load_request(self._request)
            return function(*args)
        return _send(self._request, self._seconds)


def _request(function: object, args: object, keywords: object, seconds: float) -> bytes:
    try:
        return wire.dump_request((function, args, keywords, seconds))
    except (pickle.PicklingError, TypeError, RecursionError) as error:
        raise InputError(f"the input cannot be copied to the worker process that bounds the time: {error}") from error


def _send(request: bytes, seconds: float) -> Any:
    worker = _take()
    try:
        reply = worker.call(request, seconds)
    except BaseException:
        _dismiss(worker)
        raise
    if len(_idle) < _MAX_IDLE and worker.memory <= MAX_IDLE_MEMORY:
        _idle.append(worker)
    else:
        _dismiss(worker)
    value, failure, printed, notes = pickle.loads(reply)
    if printed:
        print(printed, end="")
    for message, filename, line in notes:
        warnings.warn_explicit(message, type(message), filename, line)
    if failure is not None:
        raise failure
    return value


@contextmanager
def in_place() -> Iterator[None]:
    """Make ``run`` call directly, with no time limit of its own."""
    token = _direct.set(True)
    try:
        yield
    finally:
        _direct.reset(token)


def _seconds(timeout: Any) -> float:
    if timeout is None:
        return DEFAULT_TIMEOUT
    if not isinstance(timeout, bool) and (isinstance(timeout, numbers.Number) or getattr(timeout, "is_number", False)):
        with suppress(TypeError, OverflowError):
            if 0 < float(timeout) <= math.inf:
                return float(timeout)
    raise InputError(f"timeout must be a positive number of seconds, not {timeout!r}")


def _take() -> Worker:
    with suppress(IndexError):
        while not (worker := _idle.pop()).is_alive:
            _dismiss(worker)
        return worker
    worker = Worker()
    _workers.add(worker)
    return worker


def _dismiss(worker: Worker) -> None:
    _workers.discard(worker)
    worker.kill()


@atexit.register
def _dismiss_all() -> None:
    _idle.clear()
    for worker in list(_workers):
        _dismiss(worker)


def _forget_all() -> None:
    _idle.clear()
    while _workers:
        _workers.pop().disown()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_all)
