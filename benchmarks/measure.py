"""Timing and reporting shared by the benchmarks."""

import subprocess
import sys
import time
from collections.abc import Callable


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


def sympy_import_seconds() -> float:
    return python_seconds("-c", "import sympy", repeats=5)


def report(what: str, ours: float, peer: float, at_most: float, unit: str = "s") -> None:
    """Print one line: our figure, the peer's, and their ratio against its target."""
    ratio = ours / peer
    outcome = "met" if ratio <= at_most else "MISSED"
    print(f"{what}: {ours:.3g} {unit} against {peer:.3g} {unit}, ratio {ratio:.3g} (at most {at_most:.3g}: {outcome})")
