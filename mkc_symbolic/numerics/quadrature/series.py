"""Sums over integers. Terms near an end, a break or a peak are added one by one; Gregory's formula turns each smooth
stretch between them into an integral."""

from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import cache, cached_property
from itertools import pairwise

import sympy as sp
from mpmath import libmp

from ...errors import Inconclusive
from ...terms import Int, Steps, free, fresh
from .. import balls
from ..balls import NOTHING, ZERO, Ball
from ..failures import Infinite, Undefined, Unsure, one_sign
from ..machine import GOAL, PREC, Env, Machine, precisions
from ..ranges import enclose
from ..rewriting import substitute
from .divergence import limit
from .integrals import finite_or_infinite, integrate
from .pieces import PieceFinder

_FEW, _MANY = 3000, 200_000  # terms that are always added one by one, and that are when nothing else serves
_PERIODS = (2, 3, 4, 6)
_INDEX = sp.Dummy("j", integer=True)


class _TooRough(Inconclusive):
    pass


class Summation:
    def __init__(self, machine: Machine, node: Int) -> None:
        self.machine, self.node = machine, node
        self.k = fresh(node.var.name, free(node))
        self.body = node.at(self.k)

    def __call__(self, env: Env) -> Ball:
        lo, hi = self._end(self.node.space.lo, -1, env), self._end(self.node.space.hi, 1, env)
        if lo is sp.oo or hi is -sp.oo or hi < lo:
            return ZERO
        if hi - lo < _FEW:
            return self._one_by_one(range(lo, hi + 1), env)
        try:
            if _is_smooth(self.body, self.k):
                return self._smooth(lo, hi, env)
            if self._residues and sp.oo in (-lo, hi):
                return self._by_residues(lo, hi, env)
        except _TooRough:
            pass
        return self._one_by_one(range(lo, hi + 1), env) if hi - lo < _MANY else self._truncated(lo, hi, env)

    def _end(self, end: sp.Expr, side: int, env: Env) -> sp.Expr:
        end = finite_or_infinite(self.machine, end, env)
        if end.is_Integer or end in (sp.oo, -sp.oo):
            return end
        return sp.Integer(side * balls.floor(self.machine[side * end](env)))

    def _term(self, k: int, env: Env) -> Ball:
        self.machine.charge(self.body, env[PREC])
        env[self.k] = k, 0, 0
        try:
            return self.machine[self.body](env)
        except (Unsure, Undefined):
            # Exact arithmetic sees zeros that rounding hides, such as k/3 - 1, and knows that 1/(-1)! is 0.
            exact = {s: env[s][0] * sp.Integer(2) ** env[s][2] for s in free(self.body) if not env[s][1]}
            if any(abs(value) > _MANY for value in exact.values()):
                raise
        term = self.machine[substitute(self.body, exact)]
        for prec in precisions(env[PREC], 1 << 12):
            try:
                return term({**env, PREC: prec})
            except Unsure:
                continue
        raise Unsure(f"the term for {self.k} = {k} holds a quantity that cannot be told from zero")

    def _one_by_one(self, indices: Iterable[int], env: Env) -> Ball:
        terms, signs, env = [], set(), dict(env)
        for k in indices:
            try:
                terms.append(self._term(k, env))
            except Infinite as infinite:
                signs.add(infinite.sign)
        if signs:
            raise one_sign(signs, "a sum")
        return balls.total(terms, max(map(balls.size, terms), default=NOTHING), env[PREC])

    def _smooth(self, lo: sp.Expr, hi: sp.Expr, env: Env) -> Ball:
        layout = PieceFinder(self.machine, self.k, env)
        try:
            pieces = layout.pieces(self.body, lo, hi)
        except Inconclusive as error:
            raise _TooRough(str(error)) from error
        points = {point for piece in pieces for point in (piece.lo, piece.hi, piece.centre)} | {lo, hi}
        marks = sorted({self._near(point, env) for point in points - {None, sp.oo, -sp.oo}} or {0})
        for margin in (env[GOAL], 8 * env[GOAL]):
            try:
                return self._with_margin(layout, marks, margin, lo, hi, env)
            except _TooRough:
                continue
        raise _TooRough

    def _near(self, point: sp.Expr, env: Env) -> int:
        extra = max(balls.size(self.machine[point](env)), 0)
        m, _, e = self.machine[point]({**env, PREC: env[PREC] + extra})
        return balls.shifted(m, e)

    def _with_margin(
        self, layout: PieceFinder, marks: list[int], margin: int, lo: sp.Expr, hi: sp.Expr, env: Env
    ) -> Ball:
        fences = [-sp.oo] * (lo is -sp.oo) + marks + [sp.oo] * (hi is sp.oo)
        gaps = [(a + margin, b - margin) for a, b in pairwise(fences) if b - a > 4 * margin]
        edges = [lo - 1, *(end for gap in gaps for end in gap), hi + 1]
        near = [range(a + 1, b) for a, b in zip(edges[::2], edges[1::2], strict=True) if sp.oo not in (abs(a), abs(b))]
        signs, result = set(), ZERO
        try:
            result = self._one_by_one((k for indices in near for k in indices), env)
        except Infinite as infinite:
            signs.add(infinite.sign)
        for a, b in gaps:
            try:
                pieces = layout.pieces(self.body, sp.sympify(a), sp.sympify(b))
                value = integrate(self.machine, pieces, self.k, env, balls.size(result))
                result = balls.add(result, value, env[PREC])
                for end, inward in ((a, 1), (b, -1)):
                    if isinstance(end, int) and not signs:
                        result = balls.add(result, self._gregory(end, inward, margin, result, env), env[PREC])
            except Infinite as infinite:
                signs.add(infinite.sign)
        if signs:
            raise one_sign(signs, "a sum")
        return result

    def _gregory(self, end: int, inward: int, length: int, beside: Ball, env: Env) -> Ball:
        """By how much the sum exceeds the integral, at one end."""
        prec = 2 * env[PREC] + max(end.bit_length() - 32, 0)
        precise, result, small = {**env, PREC: prec}, ZERO, 0
        row: list[Ball] = []
        for order in range(min(length, env[GOAL])):
            new = [self._term(end + inward * order, precise)]
            for old in row:
                new.append(balls.sub(new[-1], old, prec))
            row, weight = new, _gregory_coefficient(order + 1)
            term = balls.mul(row[-1], balls.rational(weight.numerator, weight.denominator, prec), prec)
            result = balls.add(result, term, prec)
            floor = max(max(balls.size(beside), balls.size(result)) - env[GOAL] - 4, balls.error(term) + 2)
            small = small + 1 if balls.size(term) <= floor else 0
            if small == 3:
                return balls.widened(result, floor + 2 if result[0] or result[1] else NOTHING, env[PREC])
        raise _TooRough

    @cached_property
    def _residues(self) -> list[sp.Expr]:
        """The terms at period * k, period * k + 1, ..., for a period that makes each smooth, as 2 does (-1)**k."""
        signed = self.body.replace(
            lambda node: node.is_Pow and node.base.is_negative and self.k in free(node.exp),
            lambda node: sp.cos(sp.pi * node.exp) * (-node.base) ** node.exp if _is_whole(node.exp, self.k) else node,
        )
        for period in _PERIODS:
            classes = [signed.xreplace({self.k: period * _INDEX + r}) for r in range(period)]
            classes = [term.replace(sp.cos, _expanded(sp.cos)).replace(sp.sin, _expanded(sp.sin)) for term in classes]
            if all(_is_smooth(term, _INDEX) for term in classes):
                return [term.xreplace({_INDEX: self.k}) for term in classes]
        return []

    def _by_residues(self, lo: sp.Expr, hi: sp.Expr, env: Env) -> Ball:
        period = len(self._residues)
        spaces = [Steps(sp.ceiling((lo - r) / period), sp.floor((hi - r) / period)) for r in range(period)]
        parts = [Int(term, self.k, space) for term, space in zip(self._residues, spaces, strict=True)]
        try:
            return self.machine[sp.Add(*parts)](env)
        except Undefined:
            # A one-sided series whose terms vanish may be summed in whole periods.
            far = sp.Dummy(positive=True)
            limits = (limit(self.machine, term.xreplace({self.k: far}), far, env) for term in self._residues)
            if lo is -sp.oo or any(value != 0 for value in limits):
                raise
        first = sp.ceiling(lo / period)
        rest = self.machine[Int(sp.Add(*self._residues), self.k, Steps(first, hi))](env)
        return balls.add(self._one_by_one(range(lo, first * period), env), rest, env[PREC])

    def _truncated(self, lo: sp.Expr, hi: sp.Expr, env: Env) -> Ball:
        """Add terms until interval arithmetic shows that the rest are negligible."""
        start = int(lo if lo is not -sp.oo else hi if hi is not sp.oo else 0)
        sides = [side for side, end in ((-1, lo), (1, hi)) if end != start]
        result, done, count = self._one_by_one([start], env), 0, 64
        while count < _MANY:
            indices = (start + side * n for side in sides for n in range(done + 1, count + 1))
            result = balls.add(result, self._one_by_one(indices, env), env[PREC])
            floor = balls.size(result) - env[GOAL] - 12
            if all(self._tail_is_below(floor, start, side, count, env) for side in sides):
                return balls.widened(result, floor + 10, env[PREC])
            done, count = count, 2 * count
        raise Inconclusive("the terms of a sum are not smooth in its index, and do not die away quickly")

    def _tail_is_below(self, floor: int, start: int, side: int, count: int, env: Env) -> bool:
        for doubling in range(400):
            box = sorted(start + side * (count << doubling + step) for step in (0, 1))
            ends = enclose(self.machine, self.body, self.k, tuple(map(libmp.from_int, box)), env)
            sizes = [end[2] + end[3] for end in ends if end != libmp.fzero]
            if {libmp.finf, libmp.fninf} & set(ends) or max(
                sizes, default=NOTHING
            ) + count.bit_length() + doubling > floor:
                return False
        return True


def _expanded(function: sp.FunctionClass) -> Callable[[sp.Expr], sp.Expr]:
    return lambda argument: function(sp.expand(argument))


def _is_whole(exponent: sp.Expr, k: sp.Symbol) -> bool:
    return bool(exponent.xreplace({k: _INDEX}).is_integer)


def _is_smooth(body: sp.Expr, k: sp.Symbol) -> bool:
    """Whether the term varies between the integers as it does from one to the next."""
    waves = [node for node in body.atoms(sp.sin, sp.cos) if not _vanishes_far_out(node.args[0], k)]
    rough = [*waves, *body.atoms(sp.floor, sp.besselj, sp.bessely)]
    rough += [node.exp for node in body.atoms(sp.Pow) if node.base.is_negative]
    return not any(k in free(node) for node in rough)


def _vanishes_far_out(argument: sp.Expr, k: sp.Symbol) -> bool:
    top, bottom = argument.as_numer_denom()
    return k not in free(top) and bool(bottom.is_polynomial(k))


@cache
def _gregory_coefficient(n: int) -> Fraction:
    """Of z**n in z / log(1 + z)."""
    return sum(
        (_gregory_coefficient(n - j) * Fraction((-1) ** (j + 1), j + 1) for j in range(1, n + 1)), Fraction(n == 0)
    )
