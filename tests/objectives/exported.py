"""Values and slopes of exported losses in each backend, and of formulas by mpmath in high precision."""

from contextlib import contextmanager

import mpmath
import numpy as np
import pytest
import sympy as sp

from mkc_symbolic.export import lambdify
from mkc_symbolic.export.code.program import load, write
from mkc_symbolic.export.lowered.differentiation import differentiate
from mkc_symbolic.export.lowered.lowering import Lowering

BACKENDS = ["numpy", "torch", "jax"]


@contextmanager
def in_double_precision(backend):
    library = pytest.importorskip(backend)
    if backend != "jax":
        yield backend
        return
    library.config.update("jax_enable_x64", True)
    try:
        yield backend
    finally:
        library.config.update("jax_enable_x64", False)


def slopes_of(spec, symbol, backend, order=2, jit=False):
    """``f(rows, point)``: the total loss and its first slopes in the symbol. NumPy's are those that `fit` takes."""
    name = symbol.name
    if backend == "numpy":
        lowering = Lowering(spec)
        lines = [lowering(spec.term)]
        for done in range(order):
            # `fit` stops at the first slope. The next would square the rounding of huge factors that cancel on paper.
            terms = sp.Add(*(sp.expand_mul(term, deep=False) for term in sp.Add.make_args(lines[-1])))
            lines.append(differentiate(terms if done else lines[-1], lowering.symbol(symbol)))
        stacked = load(write(lowering, lines, "numpy", axes=[()] * len(lines)))
        return lambda rows, point: stacked(rows, **point).sum(1).tolist()
    loss = lambdify(spec, backend)
    if backend == "torch":
        import torch

        def by_torch(rows, point):
            at = torch.tensor(point[name], dtype=torch.float64, requires_grad=True)
            found = [loss(rows, **{**point, name: at}).sum()]
            for _ in range(order):
                found += torch.autograd.grad(found[-1] + 0 * at, at, create_graph=True)
            return [value.item() for value in found]

        return by_torch
    import jax

    def by_jax(rows, point):
        def total(at):
            return loss(rows, **{**point, name: at}).sum()

        if order == 1:
            return jax.value_and_grad(total)(point[name])
        (value, slope), (_, bend) = jax.jvp(jax.value_and_grad(total), (point[name],), (1.0,))
        return value, slope, bend

    run = jax.jit(by_jax) if jit else by_jax
    return lambda rows, point: [float(v) for v in run(np.array(rows, float), {k: float(v) for k, v in point.items()})]


def exact_slopes(function, at, order=2, digits=250):
    """Central differences that never touch the point itself, where the formula may be 0/0."""
    with mpmath.workdps(digits):
        step = mpmath.mpf(10) ** (-digits // 10) * (abs(at) or 1)
        far_left, left, right, far_right = (function(mpmath.mpf(at) + n * step) for n in (-3, -1, 1, 3))
        bend = (far_left - left - right + far_right) / (8 * step**2)
        return [float(mpmath.re(v)) for v in ((left + right) / 2, (right - left) / (2 * step), bend)][: order + 1]


def total_of(expr, variables, rows, symbol, point):
    """The formula summed over the rows, as an mpmath function of one symbol."""
    others = [s for s in expr.free_symbols if s.name in point and s != symbol]
    function = sp.lambdify([symbol, *others, *variables], expr, "mpmath")
    values = [mpmath.mpf(point[s.name]) for s in others]
    return lambda at: sum(function(at, *values, *map(mpmath.mpf, np.atleast_1d(row).tolist())) for row in rows)
