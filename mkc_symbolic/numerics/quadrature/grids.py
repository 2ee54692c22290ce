"""The change of variable that stretches a piece over the whole line, and the integrand's terms on it.

With z = t - exp(first - t) + exp(t - last), the distance from an end is about exp(-|z|), or exp(z) towards infinity.
So every scale between the finest and the widest gets the same number of points, and beyond them the terms die away
double-exponentially, even at a singular end or in a heavy tail.
"""

import math
from contextlib import suppress
from functools import cached_property, lru_cache

import sympy as sp

from ...errors import Inconclusive
from ...terms import Binder, free
from .. import balls
from ..balls import NOTHING, ONE, Ball
from ..failures import Infinite, OutOfRange, Unsure
from ..held_constants import fractions_in
from ..machine import COSTLY, GOAL, PREC, SLACK, Compiled, Env, Machine, is_exact, precisions
from ..nodes import holds
from ..rewriting import shift
from ..switches import difference
from .pieces import SmoothPiece

DISTANCE = sp.Dummy("d", positive=True)
_LOG_2 = math.log(2)
_REMOTE_BITS = 400
_ROUGH_BITS = 12


@lru_cache(maxsize=1 << 16)
def _node(ends: int, first: int, last: int, t: float, prec: int) -> tuple[int, Ball, Ball]:
    """For a piece with that many finite ends: the sign of z, the exact offset from an end or the centre, the weight."""
    add, mul, exp = balls.add, balls.mul, balls.exp
    point = balls.rational(*t.as_integer_ratio(), prec)
    below, above = exp(balls.sub((first, 0, 0), point, prec), prec), exp(add(point, (-last, 0, 0), prec), prec)
    z, speed = add(point, balls.sub(above, below, prec), prec), add(ONE, add(above, below, prec), prec)
    # Taking rounded values as exact moves the node by a rounding error in t, which the guard bits absorb.
    m, _, e = exp((z[0] if ends == 1 else abs(z[0]), 0, z[2]), prec)
    growth = m, 0, e
    if ends == 1:
        return 1, growth, mul(growth, speed, prec)
    if ends == 2:
        m, _, e = balls.div(ONE, add(ONE, growth, prec), prec)
        offset, slope = (m, 0, e), mul((m, 0, e), balls.sub(ONE, (m, 0, e), prec), prec)
    else:
        decay = balls.div(ONE, growth, prec)
        m, _, e = balls.sub(growth, decay, prec)
        offset, slope = (m, 0, e), add(growth, decay, prec)
    return 1 if z[0] > 0 else -1, offset, mul(slope, speed, prec)


class PieceGrid:
    """The terms of the trapezoidal rule for one piece."""

    def __init__(self, machine: Machine, piece: SmoothPiece, x: sp.Symbol, env: Env) -> None:
        self.machine, self.piece, self.x, self.env = machine, piece, x, dict(env)
        self.nested = holds(piece.body, COSTLY) and any(x in free(part) for part in piece.body.atoms(*COSTLY))
        self.thorough = is_exact(env) and not self.nested and not machine.cross_checked
        self.body = machine[piece.body]
        self.sizes: dict[float, int] = {}
        self.ends = (piece.lo is not -sp.oo) + (piece.hi is not sp.oo)
        if self.ends == 2:
            self.length = machine[difference(piece.hi, piece.lo)]
            span = balls.size(self._accurate_length)
            self.first, self.last = (
                side * max(_nats(span - finest) - 1, 0) for side, finest in zip((-1, 1), piece.finest, strict=True)
            )
        elif self.ends == 1:
            self.first, self.last = _nats(piece.finest[piece.lo is -sp.oo]), _nats(piece.widest) + 5
        else:
            self.last = _nats(piece.widest - piece.finest[0]) + 3
            self.first = -self.last

    @cached_property
    def _accurate_length(self) -> Ball:
        for prec in precisions(self.env[PREC]):
            length = self.length({**self.env, PREC: prec})
            if balls.error(length) < balls.size(length) - self.env[GOAL]:
                break
        return length

    @cached_property
    def _remote(self) -> float:
        """How far beyond the features, in t, the tails are followed: farther than the body's numbers could matter."""
        digits = sum(number.p.bit_length() + number.q.bit_length() for number in fractions_in(self.piece.body))
        return math.log(_REMOTE_BITS + digits)

    def is_remote(self, t: int) -> bool:
        return not self.thorough or max(self.first - t, t - self.last) >= self._remote

    def locate(self, t: float) -> tuple[sp.Expr, int, Ball, Ball]:
        """The point as an anchor, a direction and a distance; and its weight."""
        piece, prec = self.piece, self.env[PREC]
        side, offset, weight = _node(self.ends, self.first, self.last, t, prec)
        if self.ends == 1:
            return (piece.lo, 1, offset, weight) if piece.hi is sp.oo else (piece.hi, -1, offset, weight)
        if self.ends == 0:
            return piece.centre, side, balls.scaled(offset, piece.finest[0]), balls.scaled(weight, piece.finest[0])
        length = self._accurate_length
        m, _, e = balls.mul(offset, length, prec)
        return piece.hi if side > 0 else piece.lo, -side, (m, 0, e), balls.mul(weight, length, prec)

    def __call__(self, points: list[float], floor: int) -> list[Ball]:
        if self.nested and floor == NOTHING:
            floor = max(map(balls.size, self._terms(points, math.inf))) - self.env[GOAL] + self.env[SLACK] - 6
        return self._terms(points, floor)

    def _terms(self, points: list[float], floor: float) -> list[Ball]:
        values, signs = [], set()
        for t in points:
            try:
                values.append(self._nested_term(t, floor) if self.nested else self.term(t, floor))
            except Infinite as infinite:
                signs.add(infinite.sign)
        if signs:
            # A smooth body that is infinite at every point tried is so throughout, as where q = 0 < p.
            if values or len(signs) > 1:
                raise Inconclusive("the integrand is infinite at some points")
            raise Infinite(*signs)
        return values

    def _nested_term(self, t: float, floor: float) -> Ball:
        """Inner integrals get only the bits that this term needs, judged at first by its neighbours."""
        anchor, side, distance, weight = self.locate(t)
        env, goal, step = dict(self.env), self.env[GOAL], 1 / t.as_integer_ratio()[1]
        near = [self.sizes[u] for u in ((t - step, t + step) if step < 1 else (t,)) if u in self.sizes]
        bits = max(near) - floor if near and floor != math.inf else 0
        while True:
            env[SLACK] = max(goal - max(bits, _ROUGH_BITS), self.env[SLACK])
            last = env[SLACK] == self.env[SLACK]
            try:
                value = balls.mul(self.at(self.body, anchor, side, distance, env), weight, env[PREC])
            except Unsure:
                if last and env[PREC] > 2 * self.env[PREC]:
                    raise
                bits, env[PREC] = 2 * (goal - env[SLACK]), env[PREC] * (2 if last else 1)
                continue
            if balls.error(value) <= floor + 4 or last:
                self.sizes[t] = balls.size(value)
                return value
            bits = goal - env[SLACK] + max(balls.error(value) - floor, _ROUGH_BITS)

    def term(self, t: float, floor: float) -> Ball:
        """The weighted body, to the goal's relative accuracy or to within ``floor``, if more bits can achieve that."""
        anchor, side, distance, weight = self.locate(t)
        env, prec, wanted = self.env, self.env[PREC], self.env[GOAL] - self.env[SLACK] + 4
        best = None
        with suppress(Unsure):
            best = balls.mul(self.at(self.body, anchor, side, distance, env), weight, prec)
            if _suffices(best, floor, wanted):
                return best
        # sympy turns exp(n * log(a)) into a**n however large n is, so no logarithm is substituted.
        plain = anchor == 0 or holds(anchor, (sp.log, Binder))
        body = self.body if plain else self.machine[shift(self.piece.body, self.x, anchor, side, DISTANCE)]
        for bits in precisions(2 * prec if plain else prec, 1 << 13):
            try:
                value = balls.mul(
                    self.at(body, anchor, side, distance, {**env, PREC: bits, DISTANCE: distance}), weight, prec
                )
            except Unsure:
                continue
            except OutOfRange:
                if best is None:
                    raise
                break
            stuck = best is not None and bits > 2 * prec and abs(balls.error(value) - balls.error(best)) < 8
            vanishes = bits > 2 * prec and floor == NOTHING and balls.size(value) < -2 * prec
            best = value
            if stuck or vanishes or _suffices(value, floor, wanted):
                break
        if best is None:
            raise Unsure("the integrand cannot be evaluated at some point: a quantity there cannot be told from zero")
        return best

    def at(self, function: Compiled, anchor: sp.Expr, side: int, distance: Ball, env: Env) -> Ball:
        self.machine.charge(self.piece.body, env[PREC])
        offset = distance if side > 0 else balls.neg(distance)
        env[self.x] = offset if anchor is sp.S.Zero else balls.add(self.machine[anchor](env), offset, env[PREC])
        return function(env)


def _nats(bits: int) -> int:
    return round(bits * _LOG_2)


def _suffices(value: Ball, floor: float, bits: int) -> bool:
    m, r, e = value
    return r << bits <= abs(m) or r.bit_length() + e < floor
