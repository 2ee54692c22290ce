"""``derive`` on arrays, on each row of ``objective_rows``, and on a long ring of spins.

python -m benchmarks.derive [--alone | --arrays]
"""

import subprocess
import sys
from collections.abc import Callable
from typing import Any

import sympy as sp
from sympy.core.cache import clear_cache

import mkc_symbolic as mkc
from mkc_symbolic.bounded import in_place

from .measure import allocated, capped, report, seconds, sympy_import_seconds
from .objective_rows import ROWS, SPIN, J, h, unnormalised
from .plain_sympy import from_definition, from_generator

# Building the row starts the worker. Its theorems are proved, and its caches filled, within the time.
FIRST_CALL = """
import mkc_symbolic as mkc
from benchmarks.measure import seconds
from benchmarks.objective_rows import ROWS
row, derive = ROWS[{name!r}](), mkc.derive
print(seconds(lambda: derive(row.operator, row.model, row.parameters).derivation))
"""


def first_call_seconds(name: str) -> float:
    return float(subprocess.check_output([sys.executable, "-c", FIRST_CALL.format(name=name)]))


def peer(function: Callable[..., Any], name: str) -> str:
    row = ROWS[name]()
    answer, spent = capped(function, row.operator, row.model)
    is_closed = answer is not None and not answer.has(sp.Integral, sp.Sum, sp.Limit)
    return f"{spent:.2f} s" + ("" if is_closed else " with no closed form")


def ring(length: int, flips: bool) -> Callable[[], Any]:
    spins = sp.symbols(f"s:{length}", real=True)
    energy = sp.Add(*(J * spins[n - 1] * spins[n] + h * spins[n] for n in range(length)))

    def derive() -> Any:
        model = unnormalised(sp.exp(energy), dict.fromkeys(spins, SPIN))
        if flips:
            return mkc.derive(mkc.Jumps([({spin: -spin}, 1) for spin in spins]), model)
        return mkc.derive(mkc.Average([mkc.Marginalization(drop=[spin]) for spin in spins]), model)

    return derive


def array_models(d: Any) -> dict[str, Callable[[], Any]]:
    """Each builds its model and derives its loss, for a length that is a number or a symbol."""
    i, j, k = sp.symbols("i j k", integer=True)
    x, z, precision, factor = (sp.MatrixSymbol(*one) for one in (("x", d, 1), ("z", d, 1), ("K", d, d), ("L", d, 5)))
    s, table = sp.IndexedBase("s"), sp.IndexedBase("T")
    line, pairs = mkc.Power(sp.Reals, d), ((j, i + 1, d), (i, 1, d))

    def derived(operator: mkc.Operator, energy: Any, supports: Any, **options: Any) -> Callable[[], Any]:
        return lambda: mkc.derive(operator, mkc.Density(sp.exp(energy), supports, normalized=False, **options)).loss

    pseudo = mkc.Average([mkc.Marginalization(drop=[s[k]])], over=(k, 1, d))
    return {
        "Gaussian": derived(mkc.Diffusion(), -x.T * precision * x / 2, {x: line}, where=sp.Q.symmetric(precision)),
        "low rank": derived(mkc.Diffusion(), -x.T * (factor * factor.T + sp.Identity(d)) * x / 2, {x: line}),
        "Ising": derived(pseudo, sp.Sum(table[i, j] * s[i] * s[j], *pairs), {s: mkc.Power(SPIN, d)}),
        "Potts": derived(pseudo, sp.Sum(table[i, j, s[i], s[j]], *pairs), {s: mkc.Power(sp.Range(21), d)}),
        "logistic": derived(mkc.Likelihood(), k * x.T * z, {k: sp.Range(2)}, given={z: line}),
    }


def afresh(call: Callable[[], Any]) -> Callable[[], Any]:
    """In this process and with empty caches, so that neither length gains from the other."""

    def run() -> Any:
        clear_cache()
        with in_place():
            return call()

    return run


def at_a_hundred() -> None:
    numeric, symbolic = array_models(100), array_models(sp.Symbol("d", integer=True, positive=True))
    for name in numeric:
        ours, peer_seconds = (seconds(afresh(models[name]), repeats=3) for models in (numeric, symbolic))
        report(f"{name}, d = 100 against a symbol", ours, peer_seconds, 3)


def main() -> None:
    at_a_hundred()
    if "--arrays" in sys.argv:
        return
    for name, build in ROWS.items():
        # The peer is timed anew for each row, since the machine's load drifts over so long a run.
        report(name, first_call_seconds(name), sympy_import_seconds(), 5)
        if "--alone" not in sys.argv:
            is_flow = isinstance(build().operator, mkc.Diffusion | mkc.Jumps)
            formula = f"; generator formula {peer(from_generator, name)}" if is_flow else ""
            print(f"    sympy from the definition {peer(from_definition, name)}{formula}", flush=True)
    for what, flips in ("site flips", True), ("pseudo-likelihood", False):
        ring(5, flips)()
        allocated(ring(5, flips))  # the general theorems are proved once in each process
        small, large = ring(40, flips), ring(400, flips)
        report(f"{what}, 400 spins against 40", seconds(large), seconds(small), 15)
        report("their memory", allocated(large), allocated(small), 15, "MiB")


if __name__ == "__main__":
    main()
