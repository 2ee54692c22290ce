"""Quick inner integrals. Most are sums of terms c(y) * a(x) * exp(u(y) * v(x)), as convolutions and posteriors are.

Then one grid in x serves every y, a(x) and v(x) are computed once, and each point costs one exponential.
"""

from functools import reduce
from typing import Any, NamedTuple

import sympy as sp

from ...terms import free
from .. import balls
from ..balls import NOTHING, Ball
from ..machine import PREC, Env
from ..nodes import holds
from .grids import PieceGrid

_MAX_TERMS = 48


_TILT = sp.exp(sp.Dummy())  # all that is left to work out at a known node


class _Split(NamedTuple):
    """outer * inner * exp(tilt). The inner part holds no outer variable, and the outer part no inner one."""

    outer: sp.Expr = sp.S.One
    inner: sp.Expr = sp.S.One
    tilt: sp.Expr = sp.S.Zero


class _Inseparable(Exception):
    pass


def separate(body: sp.Expr, x: sp.Symbol) -> dict[tuple[sp.Expr, sp.Expr], sp.Expr] | None:
    """The outer coefficient of each (inner, tilt), or None if the body is no such sum."""
    try:
        terms = _terms(body, x)
    except _Inseparable:
        return None
    result: dict[tuple[Any, Any], Any] = {}
    for outer, inner, tilt in terms:
        constant, inner = sp.powsimp(inner, combine="exp").as_independent(x, as_Add=False)
        result[inner, tilt] = result.get((inner, tilt), 0) + constant * outer
    return {key: outer for key, outer in result.items() if outer != 0}


def _terms(expr: sp.Expr, x: sp.Symbol) -> list[_Split]:
    if x not in free(expr):
        return [_Split(outer=expr)]
    if expr.is_Mul:
        return reduce(_product, (_terms(factor, x) for factor in expr.args))
    # The modes of a mixture are kept apart, since a tilt could move one behind another.
    if expr.is_Add and (free(expr) != {x} or holds(expr, (sp.exp,))):
        return [term for part in expr.args for term in _terms(part, x)]
    if isinstance(expr, sp.exp):
        return [_exponential(expr.args[0], x)]
    if isinstance(expr, sp.log) and (expr.args[0].is_Mul or expr.args[0].is_Pow):
        # Wrong only if a factor is negative, and then evaluation fails and the caller takes the general route.
        powers = [factor.as_base_exp() for factor in sp.Mul.make_args(expr.args[0])]
        return _terms(sp.Add(*(exponent * sp.log(base) for base, exponent in powers)), x)
    if free(expr) == {x}:
        return [_Split(inner=expr)]
    if expr.is_Pow and expr.exp.is_Integer and 0 < expr.exp < 8:
        return reduce(_product, [_terms(expr.base, x)] * int(expr.exp))
    if expr.is_Pow and not expr.base.is_Add:
        return [_exponential(expr.exp * sp.log(expr.base), x)]
    raise _Inseparable


def _product(left: list[_Split], right: list[_Split]) -> list[_Split]:
    if len(left) * len(right) > _MAX_TERMS:
        raise _Inseparable
    return [_Split(a.outer * b.outer, a.inner * b.inner, a.tilt + b.tilt) for a in left for b in right]


def _exponential(exponent: sp.Expr, x: sp.Symbol) -> _Split:
    outer = inner = tilt = sp.S.Zero
    for term in _terms(exponent, x):
        if term.tilt != 0:
            raise _Inseparable
        if x not in free(term.inner):
            outer += term.outer * term.inner
        elif free(term.outer):
            tilt += term.outer * term.inner
        else:
            inner += term.outer * term.inner
    return _Split(sp.exp(outer), sp.exp(inner), tilt)


def tilt_parts(tilt: sp.Expr, x: sp.Symbol) -> dict[sp.Expr, sp.Expr]:
    """u(y) for each v(x)."""
    parts: dict[Any, Any] = {}
    for term in sp.Add.make_args(tilt):
        u, v = term.as_independent(x, as_Add=False)
        parts[v] = parts.get(v, 0) + u
    return parts


class TiltedGrid:
    """The terms of a(x) * exp(sum of u * v(x)), on the grid of a(x)."""

    def __init__(self, grid: PieceGrid, shapes: list[sp.Expr]) -> None:
        self.grid, self.shapes = grid, shapes
        self.first, self.last = grid.first, grid.last
        self.nodes: dict[float, tuple[Ball, ...]] = {}
        self.weights: list[Ball] = []

    def is_remote(self, t: int) -> bool:
        return True

    def tilted(self, weights: list[Ball]) -> "TiltedGrid":
        self.weights = weights
        return self

    def _node(self, t: float) -> tuple[Ball, ...]:
        grid = self.grid
        anchor, side, distance, _ = grid.locate(t)
        env: Env = grid.env
        shapes = [grid.at(grid.machine[shape], anchor, side, distance, env) for shape in self.shapes]
        node = self.nodes[t] = grid.term(t, NOTHING), *shapes
        return node

    def __call__(self, points: list[float], floor: int) -> list[Ball]:
        prec, mul, exp, known = self.grid.env[PREC], balls.mul, balls.exp, self.nodes
        self.grid.machine.charge(_TILT, prec, len(points))
        nodes = [known.get(t) or self._node(t) for t in points]
        first, *others = self.weights
        exponents = [mul(first, node[1], prec) for node in nodes]
        for index, weight in enumerate(others, 2):
            exponents = [
                balls.add(exponent, mul(weight, node[index], prec), prec)
                for exponent, node in zip(exponents, nodes, strict=True)
            ]
        return [mul(node[0], exp(exponent, prec), prec) for exponent, node in zip(exponents, nodes, strict=True)]
