"""The integral of a term over an interval."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

import sympy as sp

from ...errors import Inconclusive
from ...terms import Int, free, fresh
from .. import balls
from ..balls import NOTHING, ZERO, Ball
from ..failures import Infinite, Unsure, one_sign
from ..machine import GOAL, PREC, SLACK, Env, Machine, Tilted, environment
from ..roots import compare
from .divergence import divergent_sign
from .grids import PieceGrid
from .pieces import PieceFinder, SmoothPiece
from .separation import TiltedGrid, separate, tilt_parts
from .trapezoid import OpenEnd, Trapezoid, add_up


def finite_or_infinite(machine: Machine, end: sp.Expr, env: Env) -> sp.Expr:
    try:
        machine[end](env)
    except Infinite as infinite:
        return infinite.sign * sp.oo
    return end


def integrate(machine: Machine, pieces: list[SmoothPiece], x: sp.Symbol, env: Env, least_scale: int = NOTHING) -> Ball:
    rules, signs = [], set()
    for piece in pieces:

        def on_open_end(end: OpenEnd, piece: SmoothPiece = piece) -> None:
            side = -end.side if piece.lo is -sp.oo and piece.hi is not sp.oo else end.side
            where = piece.hi if side > 0 else piece.lo
            signs.add(divergent_sign(machine, piece.body, x, where, -side, env, end.seen))

        try:
            grid = PieceGrid(machine, piece, x, env)
            rules.append(Trapezoid(grid, env[GOAL] - env[SLACK], env[PREC], on_open_end, machine.cross_checked))
        except Infinite as infinite:
            signs.add(infinite.sign)
    if signs:
        raise one_sign(signs, "an integral or sum")
    return add_up(rules, least_scale, env[PREC])


class Integral:
    def __init__(self, machine: Machine, node: Int) -> None:
        self.machine, self.node = machine, node
        self.x = fresh(node.var.name, free(node))
        self.body, self.lo, self.hi = node.at(self.x), node.space.lo, node.space.hi

    def __call__(self, env: Env) -> Ball:
        if self._separated is not None:
            with suppress(Inconclusive):
                value, scale = self._separated(env)
                if balls.error(value) < scale - (env[GOAL] - env[SLACK]) // 2:
                    return value
        lo, hi = (finite_or_infinite(self.machine, end, env) for end in (self.lo, self.hi))
        order = compare(self.machine, hi, lo, env)
        if order == 0 and lo != hi and self.machine[hi - lo](env)[1]:
            raise Unsure("the ends of an integral cannot be told apart")
        if order <= 0:
            return ZERO
        value = integrate(self.machine, PieceFinder(self.machine, self.x, env).pieces(self.body, lo, hi), self.x, env)
        return ZERO if abs(value[0]) <= value[1] and self._is_odd else value

    @cached_property
    def _is_odd(self) -> bool:
        if (self.lo, self.hi) != (-sp.oo, sp.oo) and sp.oo in (-self.lo, self.hi):
            return False
        twice_centre = self.lo + self.hi if self.hi is not sp.oo else 0
        return self.body + self.body.xreplace({self.x: twice_centre - self.x}) == 0

    @cached_property
    def _separated(self) -> Callable[[Env], tuple[Ball, int]] | None:
        if not free(self.node) or free(self.node.space) or (terms := separate(self.body, self.x)) is None:
            return None
        if not all(_is_monotone(v, self.x) for _, tilt in terms if tilt != 0 for v in tilt_parts(tilt, self.x)):
            return None
        machine, space = self.machine, self.node.space
        parts = []
        for (inner, tilt), outer in terms.items():
            integral = Int(inner, self.x, space) if tilt == 0 else Tilted(sp.Tuple(inner, tilt), self.x, space)
            parts.append((machine[outer], machine[integral]))

        def separated(env: Env) -> tuple[Ball, int]:
            values = [balls.mul(outer(env), inner(env), env[PREC]) for outer, inner in parts]
            scale = max(map(balls.size, values), default=NOTHING)
            return balls.total(values, scale, env[PREC]), scale

        return separated


def _is_monotone(v: sp.Expr, x: sp.Symbol) -> bool:
    """Whether a tilt by v(x) has no narrow peaks of its own."""
    base, exponent = v.as_base_exp()
    return v == sp.log(x) or (base == x and exponent.is_Rational and abs(exponent) <= 2)


class TiltedIntegral:
    def __init__(self, machine: Machine, node: Tilted) -> None:
        self.machine, self.node = machine, node
        self.parts = tilt_parts(node.body[1], node.var)
        self.grids: dict[int, list[TiltedGrid]] = {}

    def __call__(self, env: Env) -> Ball:
        machine, x, goal = self.machine, self.node.var, env[GOAL]
        if goal not in self.grids:
            plain = environment(goal)
            lo, hi = self.node.outside[0].args
            is_empty = compare(machine, hi, lo, plain) <= 0
            pieces = [] if is_empty else PieceFinder(machine, x, plain).pieces(self.node.body[0], lo, hi)
            self.grids[goal] = [TiltedGrid(PieceGrid(machine, piece, x, plain), list(self.parts)) for piece in pieces]
        weights = [machine[u](env) for u in self.parts.values()]
        # One smooth mode under a monotone tilt has no second scale at which convergence could slow down.
        rules = [
            Trapezoid(grid.tilted(weights), goal - env[SLACK], env[PREC], _give_up, True) for grid in self.grids[goal]
        ]
        return add_up(rules, NOTHING, env[PREC])


def _give_up(end: OpenEnd) -> None:
    raise Inconclusive("an inner integral does not settle")
