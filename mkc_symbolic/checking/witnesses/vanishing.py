"""Arithmetic where densities are zero, with the usual conventions: 0 log 0, 0 log(0/0) and p²/q at p = q = 0 are 0."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod

import sympy as sp


@dataclass(frozen=True)
class Epsilon:
    """A value like ``sign * ε**order``, where ε stands for each density that is zero.

    Order 0 is a logarithm of ε; or, with no sign, something that has no known value, but that a zero density absorbs.
    """

    order: sp.Expr
    sign: int | None

    def settled(self) -> sp.Expr | None:
        return sp.S.Zero if self.order > 0 else None if self.sign is None else self.sign * sp.oo


NO_MASS, INDEFINITE = Epsilon(sp.S.One, 1), Epsilon(sp.S.Zero, None)


def at_an_edge(
    node: type, parts: Sequence[sp.Expr | Epsilon], sign: Callable[[sp.Expr], int]
) -> sp.Expr | Epsilon | None:
    """A node on finite parts and edges. None if it is to be taken on their settled values."""
    edges = [part for part in parts if isinstance(part, Epsilon)]
    numbers = [part for part in parts if not isinstance(part, Epsilon)]
    if node is sp.Add:
        lasting = [edge for edge in edges if edge.order <= 0]
        if numbers and not lasting:
            return sp.Add(*numbers)
        ways = {edge.sign for edge in lasting or edges}
        return Epsilon(min(edge.order for edge in edges), ways.pop() if len(ways) == 1 else None)
    if node is sp.Mul:
        return _product(edges, sign(sp.Mul(*numbers)))
    first = parts[0]
    if node is sp.Pow and isinstance(first, Epsilon) and numbers:
        return _power(first, numbers[0], sign(numbers[0]))
    if node is sp.log and isinstance(first, Epsilon):
        return Epsilon(sp.S.Zero, -1 if first.order > 0 else 1) if first.sign == 1 and first.order != 0 else INDEFINITE
    if node is sp.Abs and isinstance(first, Epsilon):
        return first if first.sign is None else Epsilon(first.order, 1)
    return INDEFINITE if INDEFINITE in edges else None


def _product(edges: list[Epsilon], weight: int) -> sp.Expr | Epsilon:
    order = sp.Add(*(edge.order for edge in edges))
    if weight == 0:
        return Epsilon(order, None) if order > 0 else INDEFINITE
    is_mixed = any(edge.order > 0 for edge in edges) and any(edge.order <= 0 for edge in edges)
    ways = [edge.sign for edge in edges if edge.sign is not None]
    return Epsilon(order, None if is_mixed or len(ways) < len(edges) else weight * prod(ways))


def _power(base: Epsilon, exponent: sp.Expr, way: int) -> sp.Expr | Epsilon:
    if way == 0 or (base.order == 0 and way < 0):
        return INDEFINITE if way else sp.S.One
    if base.sign == -1 and exponent.is_Integer:
        return Epsilon(base.order * exponent, -1 if exponent % 2 else 1)
    return Epsilon(base.order * exponent, 1 if base.sign == 1 else None)
