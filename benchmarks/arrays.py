"""Losses of arrays and their gradients, beside code written by hand. Neither `derive` nor writing the code is timed."""

import time
import tracemalloc
from collections.abc import Callable
from functools import cache, partial
from importlib.util import find_spec
from timeit import timeit
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from scipy.special import expit

import mkc_symbolic as mkc
from mkc_symbolic.derivation.model import Role
from mkc_symbolic.export.gradients import Differentiated

from .measure import report, watched

Array = Any
Slopes = tuple[float, list[Array]]
i, j, site = sp.symbols("i j site", integer=True)
d, m = sp.symbols("d m", integer=True, positive=True)
s, J, W, h = map(sp.IndexedBase, "sJWh")
SPINS, LINES, PAIRS = mkc.Power(sp.FiniteSet(-1, 1), d), mkc.Power(sp.Reals, d), ((j, i + 1, d), (i, 1, d))
SITES, STATES = 50, 21


def softplus(z: Array) -> Array:
    """Several times quicker than logaddexp."""
    return np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z)))


def ising(rows: Array, J: Array, h: Array) -> Slopes:
    upper = np.triu(J, 1)
    z = -2 * rows * (rows @ (upper + upper.T) + h)
    pull = rows * expit(z) * (-2 / rows.size)
    slope = rows.T @ pull
    return softplus(z).mean(), [np.triu(slope + slope.T, 1), pull.sum(0)]


def gaussian(rows: Array, J: Array) -> Slopes:
    fields = rows @ ((J + J.T) / 2)
    slope = rows.T @ fields / len(rows)
    return np.vdot(fields, fields) / 2 / len(rows) - np.trace(J), [(slope + slope.T) / 2 - np.eye(len(J))]


def machine(rows: Array, W: Array) -> Slopes:
    fields = rows @ W
    flipped = fields[:, None, :] - 2 * rows[:, :, None] * W
    z = softplus(flipped).sum(2) - softplus(fields).sum(1)[:, None]
    pull = expit(z) / rows.size
    pulls = pull[:, :, None] * expit(flipped)
    slope = rows.T @ (pulls.sum(1) - pull.sum(1)[:, None] * expit(fields)) - 2 * np.einsum("ni,nij->ij", rows, pulls)
    return softplus(z).mean(), [slope]


def tanh_layer(rows: Array, W: Array, h: Array) -> Slopes:
    level, squares = np.tanh(rows @ W), (W * W).sum(0)
    rise = 1 - level * level
    score, bend = (rise * h) @ W.T - rows, (level * rise).mean(0)
    back = score @ W / len(rows)
    pull = -2 * h * rise * (back * level + (1 - 3 * level * level) * (squares / len(rows)))
    slope = rows.T @ pull + score.T @ (rise * h) / len(rows) - 4 * W * (bend * h)
    mean = np.vdot(score, score) / 2 / len(rows) - 2 * bend @ (h * squares)
    return mean, [slope, (back * rise).sum(0) - 2 * bend * squares]


def ring(rows: Array, h: Array) -> Slopes:
    pairs = rows * np.roll(rows, -1, 1)
    z = -2 * (pairs * h + np.roll(pairs * h, 1, 1))
    pull = expit(z)
    return softplus(z).mean(), [(pairs * (pull + np.roll(pull, -1, 1))).sum(0) * (-2 / rows.size)]


class ArrayCase(NamedTuple):
    formula: sp.Expr
    support: sp.Basic
    by_hand: Callable[..., Slopes]
    rows: int
    sizes: dict[sp.Symbol, int]


FIELD = sp.Sum(s[i] * W[i, j], (i, 1, d))
CASES = {
    "Ising": ArrayCase(
        sp.exp(sp.Sum(J[i, j] * s[i] * s[j], *PAIRS) + sp.Sum(h[i] * s[i], (i, 1, d))), SPINS, ising, 1800, {d: 64}
    ),
    "Gaussian graph": ArrayCase(
        sp.exp(-sp.Sum(J[i, j] * s[i] * s[j], (j, 1, d), (i, 1, d)) / 2), LINES, gaussian, 1000, {d: 200}
    ),
    "restricted Boltzmann machine": ArrayCase(
        sp.Product(1 + sp.exp(FIELD), (j, 1, m)), SPINS, machine, 1000, {d: 40, m: 20}
    ),
    "tanh layer": ArrayCase(
        sp.exp(sp.Sum(h[j] * sp.tanh(FIELD), (j, 1, m)) - sp.Sum(s[i] ** 2, (i, 1, d)) / 2),
        LINES,
        tanh_layer,
        2000,
        {d: 50, m: 100},
    ),
    "ring": ArrayCase(sp.exp(sp.Sum(h[i] * s[i] * s[sp.Mod(i, d) + 1], (i, 1, d))), SPINS, ring, 500, {d: 1000}),
}


@cache
def objective(formula: sp.Expr, support: sp.Basic) -> mkc.Objective:
    by_site = mkc.Average([mkc.Marginalization(drop=[s[site]])], over=(site, 1, d))
    model = mkc.Density(formula, {s: support}, normalized=False)
    return mkc.derive(mkc.Diffusion() if support == LINES else by_site, model)


def problem(case: ArrayCase) -> tuple[Differentiated, Array, list[Array]]:
    """The code, the rows and values of the parameters."""
    loss, draws = objective(case.formula, case.support)._loss.sized(case.sizes), np.random.default_rng(0)
    arrays = sorted(loss.model.having(Role.PARAMETER), key=str)
    values = [draws.normal(size=loss.model.quantities[one].shape) / 10 for one in arrays]
    rows = draws.normal(size=(case.rows, case.sizes[d]))
    return Differentiated(loss, arrays, {}), rows if case.support == LINES else np.sign(rows), values


def milliseconds(ours: Callable[[], object], peer: Callable[[], object], repeats: int) -> tuple[float, float]:
    """The least processor time of each, taken in turn."""
    times = [[timeit(call, timer=time.process_time, number=1) for call in (ours, peer)] for _ in range(repeats)]
    return min(one for one, _ in times) * 1000, min(other for _, other in times) * 1000


def beside_numpy(name: str, case: ArrayCase) -> None:
    code, rows, values = problem(case)
    ours = partial(code.on(rows).mean_and_gradient, values, np.full(len(rows), 1 / len(rows)))
    by_hand = partial(case.by_hand, rows, *values)
    for found, expected in zip(ours()[1], by_hand()[1], strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-10)
    report(f"{name}, mean and gradient in NumPy", *milliseconds(ours, by_hand, 15), 1.2, "ms")


def prepared(case: ArrayCase) -> tuple[Callable[[], Slopes], float]:
    """One gradient, and the most MiB that it takes with all that is kept of the data."""
    code, rows, values = problem(case)
    tracemalloc.start()
    gradient = partial(code.on(rows).mean_and_gradient, values, np.full(len(rows), 1 / len(rows)))
    gradient()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return gradient, peak / 2**20


def potts() -> tuple[Callable[[], Array], Callable[[], Array]]:
    """The gradient in PyTorch by the exported loss, and by hand."""
    import torch

    torch.manual_seed(0)
    formula, support = sp.exp(sp.Sum(J[i, j, s[i], s[j]], *PAIRS)), mkc.Power(sp.Range(STATES), d)
    exported, rows = objective(formula, support).lambdify("torch"), torch.randint(STATES, (1000, SITES))
    table = (torch.randn(SITES, SITES, STATES, STATES) / 10).requires_grad_()

    def by_hand() -> Array:
        one_hot = torch.nn.functional.one_hot(rows, STATES).to(table)
        upper = table * torch.ones(SITES, SITES).triu(1)[:, :, None, None]
        fields = torch.einsum("ijab,njb->nia", upper + upper.permute(1, 0, 3, 2), one_hot)
        return torch.autograd.grad((fields.logsumexp(2) - (fields * one_hot).sum(2)).mean(), table)[0]

    return lambda: torch.autograd.grad(exported(rows, J=table).mean(), table)[0], by_hand


def beside_torch() -> None:
    ours, by_hand = potts()
    np.testing.assert_allclose(ours(), by_hand(), atol=1e-7)
    report("Potts, loss and gradient in PyTorch", *milliseconds(ours, by_hand, 7), 2, "ms")


def growth() -> None:
    for name, more in (("Ising", {d: 203}), ("restricted Boltzmann machine", {d: 40, m: 200}), ("ring", {d: 10_000})):
        case = CASES[name]
        small, least = prepared(case)
        for what, larger in (("rows", case._replace(rows=10 * case.rows)), ("parameters", case._replace(sizes=more))):
            large, peak = prepared(larger)
            report(f"{name}, ten times the {what}", *milliseconds(large, small, 5), 12, "ms")
            report("its memory", peak, least, 12, "MiB")


def main() -> None:
    for name, case in CASES.items():
        beside_numpy(name, case)
    growth()
    if find_spec("torch"):
        beside_torch()
        peak = watched("-c", "from benchmarks.arrays import potts; potts()[0]()")[1]
        report("its largest process", peak / 2**20, 2048, 1, "MiB")


if __name__ == "__main__":
    main()
