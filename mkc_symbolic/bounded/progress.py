"""Word of how a long call is going, from the worker to a bar that the user sees."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from typing import Any, NamedTuple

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
    """On a terminal or in Jupyter, if the work inside takes long. It leaves nothing behind."""
    if (screen := _screen()) is None:
        yield
        return
    bar = _Bar(title, screen)
    try:
        with listening(bar.update):
            yield
    finally:
        screen.erase()


class _Terminal:
    """One line of standard error, redrawn after a carriage return."""

    width = 0

    def show(self, line: str) -> None:
        print(f"\r{line:{self.width}}", end="", file=sys.stderr, flush=True)
        self.width = max(self.width, len(line))

    def erase(self) -> None:
        if self.width:
            print(f"\r{'':{self.width}}\r", end="", file=sys.stderr, flush=True)


class _Cell:
    """One output that is replaced in place. A stored notebook would keep every line that was printed."""

    handle: Any = None

    def show(self, line: str) -> None:
        if self.handle is None:
            self.handle = import_module("IPython.display").display({"text/plain": line}, raw=True, display_id=True)
        else:
            self.handle.update({"text/plain": line}, raw=True)

    def erase(self) -> None:
        if self.handle is not None:
            self.show("")


def _screen() -> _Terminal | _Cell | None:
    if type(sys.stderr).__module__.startswith("ipykernel"):
        return _Cell()
    try:
        return _Terminal() if sys.stderr.isatty() else None
    except (AttributeError, ValueError):  # there is no stream, or it is closed
        return None


class _Bar:
    def __init__(self, title: str, screen: _Terminal | _Cell) -> None:
        self._title, self._headway, self._screen = title, Headway("", 0.0), screen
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
        self._screen.show(line[: console.width - 1])
        self._due = now + PROGRESS_SECONDS
