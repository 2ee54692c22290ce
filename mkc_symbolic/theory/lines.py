"""The divergence theorem on a part X of R^d, for a symbolic d, by integrating along lines that fill it.

The kernel cannot build a point of R^d, so the lines enter by their description: γ(u, v) is the point at place v of
line u, it keeps measure, and a derivative along it is a given combination of partial derivatives.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

from sympy import S

from .. import kernel
from ..kernel import Theorem
from ..kernel.definedness import inhabited
from ..tactics.lemma import Lemma, lemma
from ..tactics.notation import everywhere, functions, variables
from ..tactics.scope import Scope
from ..terms import (
    AlmostAll,
    Between,
    Deriv,
    Eq,
    ForAll,
    FromLeft,
    FromRight,
    Int,
    Integrable,
    Lim,
    Space,
    Splits,
)
from .generator import X, x

u, v = variables("u v")
gamma, F, G = functions("gamma F G")


@dataclass(frozen=True)
class Lines:
    """One family of lines for each value of the indices in the binders ``over``. The place v runs over ``side``."""

    over: tuple[Any, ...]
    side: Between

    @property
    def labels(self) -> Space:
        return Space("U", *self.over[::2])

    @property
    def point(self) -> Any:
        return gamma(*self.over[::2], u, v)

    @property
    def splitting(self) -> Splits:
        return Splits(X, Int(Int(self.point, v, self.side), u, self.labels))

    def hypotheses(self, slope: Any) -> list[Any]:
        lengths = [one for one in inhabited(self.side) if one.free_symbols]
        lengths = [AlmostAll(u, self.labels, one) if u in one.free_symbols else one for one in lengths]
        return [self.splitting, *lengths, Integrable(Int(slope, x, X))]

    def premises(self, on_line: Any, slope: Any) -> list[Any]:
        """The term ``slope`` in x is the derivative of ``on_line`` in v, which has the same limit at both ends."""
        chain_rule = ForAll(v, self.side, Eq(Deriv(on_line, v), slope.xreplace({x: self.point})))
        ends = Eq(Lim(on_line, v, FromLeft, self.side.hi), Lim(on_line, v, FromRight, self.side.lo))
        return [AlmostAll(u, self.labels, one) for one in (chain_rule, ends)]

    def flux_hypotheses(self, slope: Any) -> list[Any]:
        return [everywhere(one, *self.over) for one in self.hypotheses(slope)]

    def flux_premises(self, flux: Any, slope: Any) -> list[Any]:
        return [everywhere(one, *self.over) for one in self.premises(flux.xreplace({x: self.point}), slope)]

    def total_vanishes(self, s: Scope, flux: Any, slope: Any) -> Theorem:
        """The sum of the slopes over all families has integral 0."""
        scopes = [s]
        for index, space in zip(self.over[::2], self.over[1::2], strict=True):
            scopes.append(scopes[-1].every(index, space))
        theorem = scopes[-1].use(_one_family(self), {F(u, v): flux.xreplace({x: self.point}), G(x): slope})
        for outer, inner in zip(scopes[-2::-1], scopes[:0:-1], strict=True):
            added = outer.accept(kernel.linear(inner.close(theorem), []))
            turned = outer.accept(kernel.swap(S.One, theorem.conclusion.lhs, inner.var, inner.space))
            theorem = outer.accept(kernel.algebra(Eq(turned.conclusion.rhs, 0), [(1, added), (-1, turned)]))
        return theorem


@cache
def _one_family(lines: Lines) -> Lemma:
    premises = chain_rule, ends = lines.premises(F(u, v), G(x))

    @lemma("A derivative along lines has integral 0", Eq(Int(G(x), x, X), 0), lines.hypotheses(G(x)), premises)
    def proof(s: Scope) -> Theorem:
        by_lines = s.accept(kernel.reindex(s.fact(lines.splitting), Int(G(x), x, X)))
        line, along = s.almost_every(u, lines.labels), by_lines.conclusion.rhs.at(u)
        same = line.accept(kernel.linear(line.fact(chain_rule.body), [(S.One, along)]))
        change = line.accept(kernel.fundamental(F(u, v), v, lines.side))
        nothing = line.accept(kernel.algebra(Eq(along, 0), [(-1, same), (1, change), (1, line.fact(ends.body))]))
        return s.accept(kernel.algebra(s.goal, [(1, by_lines), (1, line.integrate(nothing))]))

    return proof
