"""Derivatives: by the rules where those are safe, else by differences from each side, which must agree."""

import itertools
from typing import Any

import sympy as sp

from ..errors import InputError
from ..terms import Along, Binder, Deriv, Int, free, fresh
from . import balls
from .balls import Ball
from .failures import Infinite, Undefined
from .machine import GOAL, PREC, SLACK, Env, Machine, environment
from .nodes import holds
from .switches import KINKS, SWITCHES, tests

_ORDER = 3  # of each one-sided difference


def differentiate(body: sp.Expr, var: sp.Symbol, almost_everywhere: bool) -> sp.Expr | None:
    """The derivative, or None. The rules can fail at single points: at a kink or jump, or under an integral sign."""
    if var not in free(body):
        return sp.S.Zero if not holds(body, (Int,)) else None
    if not almost_everywhere and holds(body, (Binder, sp.floor, sp.acot, sp.atan2, *SWITCHES)):
        return None
    try:
        return _derivative(body, var, frozenset())
    except NotImplementedError:
        return None


def _derivative(node: sp.Expr, var: sp.Symbol, bound: frozenset[Any]) -> sp.Expr:
    if var not in free(node) or isinstance(node, sp.floor) and not free(node) & bound:  # noqa: RUF021
        return sp.S.Zero
    if not holds(node, (Binder, sp.floor, *SWITCHES)):
        result = node.diff(var)
        if result.has(sp.Derivative):
            raise NotImplementedError
        return result
    if isinstance(node, Int) and var not in free(node.space):
        inner = fresh(node.var.name, free(node) | bound)
        return Int(_derivative(node.at(inner), var, bound | {inner}), inner, node.space)
    if isinstance(node, (Binder, sp.floor)):
        raise NotImplementedError
    if isinstance(node, KINKS):
        if isinstance(node, sp.Abs):
            return sp.sign(node.args[0], evaluate=False) * _derivative(node.args[0], var, bound)
        node = node.rewrite(sp.Piecewise, deep=False)
    elif isinstance(node, SWITCHES) and any(var in free(g) and free(g) & bound for g in tests(node)):
        raise NotImplementedError  # a jump that moves under an integral sign adds a term of its own
    if isinstance(node, sp.Piecewise):
        return sp.Piecewise(*((_derivative(value, var, bound), when) for value, when in node.args))
    if isinstance(node, SWITCHES):
        return sp.S.Zero
    slots = {sp.Dummy(real=True): arg for arg in node.args if var in free(arg)}
    generic = node.func(*({arg: slot for slot, arg in slots.items()}.get(arg, arg) for arg in node.args))
    return sp.Add(
        *(_derivative(generic, s, bound).xreplace(slots) * _derivative(a, var, bound) for s, a in slots.items())
    )


class Derivative:
    def __init__(self, machine: Machine, node: Deriv) -> None:
        if not isinstance(node.direction, Along):
            raise InputError("a partial derivative in a symbolic dimension has no numerical value")
        self.machine, self.node = machine, node

    def __call__(self, env: Env) -> Ball:
        node = self.node
        is_central = self.machine.cross_checked and not node.direction.side
        step = env[GOAL] // (2 if is_central else _ORDER) + 2
        goal = env[GOAL] + step
        fine = env | environment(goal, env[SLACK])
        prec, (m, _, e) = fine[PREC], self.machine[node.point](fine)
        unit = min(balls.size((m, 0, e)), 0) - step if m else -step

        def at(steps: int) -> Ball:
            try:
                return self.machine[node.body]({**fine, node.var: balls.add((m, 0, e), (steps, 0, unit), 2 * prec)})
            except Infinite:
                raise Undefined("it differentiates an infinite value") from None

        if is_central:
            slope = balls.scaled(balls.sub(at(1), at(-1), prec), -unit - 1)
            return balls.widened(slope, max(balls.size(slope), 0) - env[GOAL], prec)
        # Each side gives an estimate of the order stated. One side alone is checked by a step twice as long.
        strides = (node.direction.side, 2 * node.direction.side) if node.direction.side else (1, -1)
        first, second = (_slope([at(n * stride) for n in range(_ORDER + 1)], stride, prec) for stride in strides)
        gap = balls.sub(first, second, prec)
        if abs(gap[0]) > 4 * gap[1] and balls.size(gap) - unit > max(balls.size(first) - unit, 0) - step // 2:
            raise Undefined("a derivative does not seem to exist: its difference quotients do not agree")
        return balls.scaled(balls.widened(first, balls.size(gap) + 2, prec), -unit)


def _slope(values: list[Ball], stride: int, prec: int) -> Ball:
    """Newton's forward formula."""
    result = balls.ZERO
    for order in range(1, len(values)):
        values = [balls.sub(b, a, prec) for a, b in itertools.pairwise(values)]
        result = balls.add(result, balls.div(values[0], ((-1) ** (order + 1) * order * stride, 0, 0), prec), prec)
    return result
