"""Timing and reporting shared by the benchmarks."""

import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psutil
from sympy.core.cache import clear_cache

from mkc_symbolic.bounded import in_place, run


def seconds(call: Callable[[], object], repeats: int = 1) -> float:
    """The best wall time of several calls."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def python_seconds(*arguments: str, repeats: int = 1) -> float:
    """The best wall time of a fresh interpreter."""
    command = [sys.executable, *arguments]
    return seconds(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL), repeats)


def watched(*arguments: str) -> tuple[float, int]:
    """The wall time of a fresh interpreter, and the most resident memory seen in any one of its processes."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, *(one.memory_info().rss for one in (process, *process.children(recursive=True))))
        time.sleep(0.1)
    if process.returncode:
        sys.exit(f"python {' '.join(arguments)} failed")
    return time.perf_counter() - start, peak


def allocated(call: Callable[[], object]) -> float:
    """The most MiB that Python holds for the call, with its work done in this process."""
    clear_cache()
    tracemalloc.start()
    with in_place():
        call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def capped(function: Callable[..., Any], *arguments: Any, cap: float = 10) -> tuple[Any, float]:
    """A peer's answer and its time, in a worker that has started. None if it fails, or has not ended by the cap."""
    run(int)
    start = time.perf_counter()
    try:
        answer = run(function, *arguments, timeout=cap)
    except Exception:  # the peers raise all sorts
        answer = None
    return answer, min(time.perf_counter() - start, cap)


def sympy_import_seconds() -> float:
    return python_seconds("-c", "import sympy", repeats=5)


def report(what: str, ours: float, peer: float, at_most: float, unit: str = "s") -> None:
    """Print one line: our figure, the peer's, and their ratio against its target."""
    ratio = ours / peer
    outcome = "met" if ratio <= at_most else "MISSED"
    print(f"{what}: {ours:.3g} {unit} against {peer:.3g} {unit}, ratio {ratio:.3g} (at most {at_most:.3g}: {outcome})")
