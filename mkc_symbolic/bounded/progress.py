"""Word of how a long call is going, from the worker to a bar that the user sees."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from ..limits import PROGRESS_AFTER_SECONDS, PROGRESS_SECONDS


class Headway(NamedTuple):
    text: str
    share: float  # of the work that is done, from 0 to 1


Listener = Callable[[Headway | None], None]  # None says only that time has passed
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report(text: str, share: float) -> None:
    tell(Headway(text, float(share)))


def tell(headway: Headway | None) -> None:
    if listener := _listener.get():
        listener(headway)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def progress_bar(title: str) -> Iterator[None]:
    """On standard error, if that is a terminal or Jupyter and the work inside takes long. It leaves nothing behind."""
    if not _is_watched():
        yield
        return
    bar = _Bar(title)
    try:
        with listening(bar.update):
            yield
    finally:
        bar.erase()


def _is_watched() -> bool:
    try:
        return type(sys.stderr).__module__.startswith("ipykernel") or sys.stderr.isatty()
    except (AttributeError, ValueError):  # there is no stream, or it is closed
        return False


class _Bar:
    """One line, redrawn after a carriage return: Jupyter follows no other movement of the cursor."""

    def __init__(self, title: str) -> None:
        self._title, self._headway, self._width = title, Headway("", 0.0), 0
        self._began = time.monotonic()
        self._due = self._began + PROGRESS_AFTER_SECONDS

    def update(self, headway: Headway | None) -> None:
        self._headway = headway or self._headway
        if (now := time.monotonic()) < self._due:
            return
        from rich.console import Console  # slow to import, and most calls end before this
        from rich.progress_bar import ProgressBar

        console = Console(stderr=True, force_jupyter=False, color_system=None)
        length = min(20, console.width // 4)
        bar = "".join(part.text for part in console.render(ProgressBar(1, self._headway.share, length)))
        line = (
            f"{self._title} {bar:{length}} {self._headway.share:4.0%} {now - self._began:.0f} s  {self._headway.text}"
        )
        line = line[: console.width - 1]
        print(f"\r{line:{self._width}}", end="", file=sys.stderr, flush=True)
        self._width, self._due = max(self._width, len(line)), now + PROGRESS_SECONDS

    def erase(self) -> None:
        if self._width:
            print(f"\r{'':{self._width}}\r", end="", file=sys.stderr, flush=True)
