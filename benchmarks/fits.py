"""``fit`` on models of real size, beside code written by hand: python -m benchmarks.fits [NAME ...].

The time of ``derive`` is left out. The Gaussian graph's peer needs scikit-learn.
"""

import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import sympy as sp
from scipy import optimize, special

import mkc_symbolic as mkc
from mkc_symbolic.limits import MAX_COVARIANCE, MAX_FITTED_ENTRIES, MAX_MEMORY

from .measure import allocated, report, seconds, watched

Array = Any
i, j = sp.symbols("i j", integer=True)
d = sp.Symbol("d", integer=True, positive=True)
s, J, h = map(sp.IndexedBase, "sJh")
RIDGE, LASSO = 0.01, 0.1


def pseudo_likelihood(energy: sp.Expr, states: sp.Set) -> mkc.Objective:
    model = mkc.Density(sp.exp(energy), {s: mkc.Power(states, d)}, normalized=False)
    return mkc.derive(mkc.Average([mkc.Marginalization(drop=[s[i]])], over=(i, 1, d)), model)


@cache
def ising() -> mkc.Objective:
    energy = sp.Sum(J[i, j] * s[i] * s[j], (j, i + 1, d), (i, 1, d)) + sp.Sum(h[i] * s[i], (i, 1, d))
    return pseudo_likelihood(energy, sp.FiniteSet(-1, 1))


@cache
def gaussian() -> mkc.Objective:
    x, K = sp.MatrixSymbol("x", d, 1), sp.MatrixSymbol("K", d, d)
    formula, supports = sp.exp(-x.T * K * x / 2), {x: mkc.Power(sp.Reals, d)}
    return mkc.derive(mkc.Diffusion(), mkc.Density(formula, supports, normalized=False, where=sp.Q.symmetric(K)))


def chain(rows: int, size: int) -> Array:
    """Gaussian rows whose precision matrix has three diagonals."""
    draws = np.random.default_rng(0).normal(size=(rows, size))
    for k in range(1, size):
        draws[:, k] = 0.5 * draws[:, k - 1] + 0.75**0.5 * draws[:, k]
    return draws


def spins(rows: int, size: int) -> Array:
    return np.sign(chain(rows, size) + 0.2)


def ising_by_hand(theta: Array, data: Array) -> tuple[float, Array]:
    size = data.shape[1]
    upper, couplings = np.triu_indices(size, 1), np.zeros((size, size))
    couplings[upper] = theta[:-size]
    margins = -2 * data * (data @ (couplings + couplings.T) + theta[-size:])
    pulls = -2 * data * special.expit(margins) / data.size
    slopes = data.T @ pulls
    value = np.logaddexp(0, margins).mean() + RIDGE * theta[:-size] @ theta[:-size]
    return value, np.append((slopes + slopes.T)[upper] + 2 * RIDGE * theta[:-size], pulls.sum(0))


def ising_with_ridge(data: Array) -> Any:
    return ising().fit(data, l2={J: RIDGE})


def sparse_graph(data: Array, penalty: float = LASSO) -> Any:
    return gaussian().fit(data, l1={"K": penalty * (1 - np.eye(data.shape[1]))})


def first_fits(objective: str, fit: str, data: str, rows: int, size: int) -> None:
    """In a fresh interpreter, after ``derive``: with the imports, and then at a new size, which needs new code."""
    timed = (f"seconds(partial({fit}, {data.format(rows, one)}))" for one in (size, size + 1))
    script = f"from benchmarks.fits import *; {objective}(); print({', '.join(timed)})"
    runs = [subprocess.check_output([sys.executable, "-c", script], text=True).split() for _ in range(2)]
    cold, new = np.array(runs, float).min(0)
    print(f"the first fit of a process: {cold:.2f} s; the first at another size: {new:.2f} s")


def against_numpy() -> None:
    data = spins(1800, 64)
    ours = seconds(partial(ising_with_ridge, data), 6)
    params = ising_with_ridge(data).params
    theta = np.append(params[J][np.triu_indices(64, 1)], params[h])
    options = {"gtol": np.abs(ising_by_hand(theta, data)[1]).max(), "ftol": 0}
    peer = partial(optimize.minimize, ising_by_hand, 0 * theta, (data,), "L-BFGS-B", True, options=options)
    report(f"Ising with l2, 64 spins, to a gradient of {options['gtol']:.0e}", ours, seconds(peer, 5), 2)
    first_fits("ising", "ising_with_ridge", "spins({}, {})", 1800, 64)


def against_glasso() -> None:
    from sklearn.covariance import GraphicalLasso

    data = chain(1000, 200)
    ours = seconds(partial(sparse_graph, data), 6)
    peer = seconds(partial(GraphicalLasso(alpha=LASSO, enet_tol=1e-7, max_iter=1000).fit, data), 3)
    report("sparse Gaussian graph, d = 200", ours, peer, 3)
    first_fits("gaussian", "sparse_graph", "chain({}, {})", 1000, 200)


def harder_graphs() -> None:
    from sklearn.covariance import GraphicalLasso

    rows = chain(1000, 200)
    cases = {"a small penalty": (rows, 0.01), "a common factor": (0.9 * rows + 0.4 * chain(1000, 1), LASSO)}
    for name, (data, penalty) in cases.items():
        ours = seconds(partial(sparse_graph, data, penalty), 2)
        report(name, ours, seconds(partial(GraphicalLasso(alpha=penalty, enet_tol=1e-7, max_iter=1000).fit, data)), 3)


def growth() -> None:
    cases: dict[str, tuple[Callable[[Array], Any], Array, Array]] = {
        "Ising, ten times the rows": (ising_with_ridge, spins(18_000, 64), spins(1800, 64)),
        "Ising, ten times the parameters": (ising_with_ridge, spins(1800, 203), spins(1800, 64)),
        "graph, ten times the rows": (sparse_graph, chain(10_000, 200), chain(1000, 200)),
        "graph, ten times the parameters": (sparse_graph, chain(1000, 634), chain(1000, 200)),
    }
    for name, (fit, *samples) in cases.items():
        large, small = (partial(fit, data) for data in samples)
        report(name, seconds(large, 2), seconds(small, 2), 12)
        allocated(large), allocated(small)  # so that neither is charged for its code
        report("its memory", allocated(large), allocated(small), 12, "MiB")


def middle_sizes() -> None:
    for size in (10, 20, 33, 64):
        fit = partial(ising().fit, spins(1800, size))
        first, again, result, began = seconds(fit), seconds(fit), fit(), time.perf_counter()
        count = len(result.covariance)
        print(
            f"Ising, {count} parameters: {first:.2f} s, again {again:.2f} s, errors {time.perf_counter() - began:.2f} s"
        )


def potts() -> None:
    objective = pseudo_likelihood(sp.Sum(J[i, j, s[i], s[j]], (j, i + 1, d), (i, 1, d)), sp.Range(21))
    data = np.floor(21 * special.ndtr(chain(1000, 50)))
    with warnings.catch_warnings(action="error"):
        took = seconds(partial(objective.fit, data, l2={J: 1e-4}))
    print(f"Potts with l2, 50 sites, 21 states, 1,000 rows, {50 * 49 // 2 * 21**2:,} parameters: {took:.3g} s")


def regression(outputs: int, inputs: int, **options: Any) -> Any:
    """On 30 rows. Every entry of its array is estimated, which takes the most memory."""
    m = sp.Symbol("m", integer=True, positive=True)
    x, z, W = sp.MatrixSymbol("x", d, 1), sp.MatrixSymbol("z", m, 1), sp.MatrixSymbol("W", d, m)
    formula, given = sp.exp(x.T * W * z - x.T * x / 2), {z: mkc.Power(sp.Reals, m)}
    model = mkc.Density(formula, {x: mkc.Power(sp.Reals, d)}, normalized=False, given=given)
    rows = chain(30, outputs + inputs)
    return mkc.derive(mkc.Diffusion(), model).fit({x: rows[:, :outputs], z: rows[:, outputs:]}, **options)


def limits(share: float = 1) -> None:
    """The peak memory at a share of each limit of ``fit``. This takes minutes, so it runs only when it is named.

    Memory is linear in the entries of a fit. That of errors is quadratic, and greatest if little is identified.
    """
    side, outputs = int((share * MAX_FITTED_ENTRIES) ** 0.5), int(share**0.5 * MAX_COVARIANCE / 100)
    ridge = f"np.outer(np.arange({outputs}) == 0, np.ones(100))"  # which identifies one row
    scripts = {
        f"{side**2:,} entries": f"regression({side}, {side}, l1={{'W': 1e-5}}, l2={{'W': 1}}, timeout={200 * share})",
        f"errors of {100 * outputs:,} entries": f"regression({outputs}, 100, l2={{'W': {ridge}}}, timeout=1e4).stderr",
    }
    for name, script in scripts.items():
        took, peak = watched("-W", "ignore", "-c", f"from benchmarks.fits import *; {script}")
        report(f"{name}, in {took:.0f} s", peak / 2**30, share * MAX_MEMORY / 2**30, 1, "GiB")


def main() -> None:
    usual = [against_numpy, against_glasso, harder_graphs, growth, middle_sizes, potts]
    named = {one.__name__: one for one in (*usual, limits)}
    for benchmark in [named[name] for name in sys.argv[1:]] or usual:
        benchmark()


if __name__ == "__main__":
    main()
