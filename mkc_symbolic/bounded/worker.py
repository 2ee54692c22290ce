"""The worker process: it answers one request at a time, and ends when its caller does."""

import faulthandler
import gc
import io
import math
import os
import pickle
import queue
import secrets
import sys
import threading
import time
import traceback
import warnings
from contextlib import redirect_stdout, suppress
from functools import _lru_cache_wrapper as _Cache
from typing import IO, Any, cast

from sympy import Dummy
from sympy.core.cache import clear_cache

from ..errors import Inconclusive, InputError, MkcError
from ..limits import MAX_REMEMBERED_BLOCKS, MAX_SHARED_BLOCKS, PROGRESS_SECONDS, WORKER_GRACE_SECONDS
from . import wire
from .budget import deadline
from .calls import in_place, shares_work
from .progress import Headway, Listener, listening

_PACKAGE = __name__.partition(".")[0]


def serve() -> None:
    requests, replies = open(os.dup(0), "rb", 0), open(os.dup(1), "wb", 0)  # noqa: SIM115
    null = os.open(os.devnull, os.O_RDWR)
    os.dup2(null, 0)
    os.dup2(null, 1)
    Dummy._base_dummy_index = secrets.randbits(60)  # so that no Dummy made here equals one of the caller's
    gc.set_threshold(50_000)  # terms are many, small and seldom cyclic, so frequent collections find nothing
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    replies.write(wire.GREETING)
    settled = sys.getallocatedblocks()
    while True:
        wire.write(replies, _answer(inbox.get(), inbox.get(), replies, null))
        allowed = MAX_SHARED_BLOCKS if shares_work.is_set() else MAX_REMEMBERED_BLOCKS
        shares_work.clear()
        if sys.getallocatedblocks() > settled + allowed:
            _empty_caches()
            settled = sys.getallocatedblocks()


def _empty_caches() -> None:
    """Each call makes dummy symbols of its own, so most of what it leaves in a cache is never asked for again.

    A cache with no bound holds one of a few lasting things, such as a proved lemma, and stays.
    """
    clear_cache()
    for name, module in list(sys.modules.items()):
        if name.startswith(_PACKAGE):
            for value in list(vars(module).values()):
                if isinstance(value, _Cache) and value.cache_parameters()["maxsize"] is not None:
                    value.cache_clear()
    gc.collect()


def _listen(requests: IO[bytes], inbox: "queue.SimpleQueue[bytes]") -> None:
    """The pipe closes when the caller ends, however it ends."""
    try:
        while True:
            inbox.put(wire.read(requests))
    finally:
        os._exit(0)


def _answer(path: bytes, request: bytes, replies: IO[bytes], null: int) -> bytes:
    sys.path[:] = os.fsdecode(path).split("\0")
    printed = io.StringIO()
    borrowed: dict[int, Any] = {}
    value = None
    error: BaseException | None = None
    with in_place(), redirect_stdout(printed), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        try:
            try:
                (function, args, keywords, seconds), borrowed = wire.load_request(request)
            except Exception as cause:
                raise InputError(f"the input cannot be rebuilt in the worker process: {cause!r}") from cause
            finally:
                wire.write(replies, b"")  # the clock starts now, after the imports
            if seconds < math.inf:
                # This needs no interpreter lock, so it ends even an orphan that is inside one huge multiplication.
                faulthandler.dump_traceback_later(min(seconds, 1e6) + WORKER_GRACE_SECONDS, exit=True, file=null)
            with deadline(seconds), listening(_sender(replies)):
                value = function(*args, **keywords)
        except RecursionError:
            error = Inconclusive("the expression is nested too deeply to work with")
        except MemoryError:
            error = Inconclusive("memory ran out")
        except BaseException as cause:
            error = _portable(cause, borrowed)
    notes = [(_portable(cast(Warning, note.message), borrowed), note.filename, note.lineno) for note in caught]
    try:
        return wire.dump_reply((value, error, printed.getvalue(), notes), borrowed)
    except Exception as cause:
        return wire.dump_reply((None, MkcError(f"the result cannot leave the worker process: {cause!r}"), "", []), {})
    finally:
        faulthandler.cancel_dump_traceback_later()


def _sender(replies: IO[bytes]) -> Listener:
    due = 0.0

    def send(headway: Headway | None) -> None:
        nonlocal due
        if time.monotonic() >= due:
            wire.write(replies, wire.HEADWAY + pickle.dumps(headway))
            due = time.monotonic() + PROGRESS_SECONDS

    return send


def _portable(error: BaseException, borrowed: dict[int, Any]) -> BaseException:
    """An exception or warning that pickles, with the traceback of an unexpected one as a note."""
    if error.__traceback__ and not isinstance(error, MkcError):
        error.add_note("In the worker process:\n" + "".join(traceback.format_tb(error.__traceback__)))
    with suppress(Exception):
        wire.dump_reply(error, borrowed)
        rebuild, arguments = cast(tuple[Any, ...], error.__reduce__())[:2]
        rebuild(*arguments)
        return error
    return (UserWarning if isinstance(error, Warning) else MkcError)(f"{type(error).__name__}: {error}")
