"""The search for exact points at which a goal fails."""

import heapq
import random
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise, product

import sympy as sp

from ...errors import ProofError
from ...terms import Binder, Eq, In, Points, Proposition, Steps, free
from ..relations import gap_of, gaps
from ..switches import switch_term, switches
from .points import Point, allows, truth_at, value_at
from .sampling import enclosure_at, exact, ordered
from .zeros import is_admitted, is_tame, polynomial_in, zeros

_SMALL = [*map(sp.Rational, "1 0 2 -1 1/2 3 -2 1/3 -1/2 3/4 3/2 5 1/10 9/10 10 -3 -10 4 7".split())]  # noqa: SIM905
_EXTREME = [way * sp.Integer(10) ** (n * turn) for n in (2, 3, 6, 12, 40, 100) for turn in (1, -1) for way in (1, -1)]
_TINY = [sp.Integer(10) ** -n for n in (1, 3, 12, 60)]


def _real_roots(term: sp.Expr, var: sp.Symbol) -> list[sp.Expr]:
    """Rationals on both sides of each real root of a rational function, closer than the roots are to each other."""
    if not (term.is_rational_function(var) and is_tame(term)):
        return []
    found = []
    for part in term.as_numer_denom():
        coefficients = polynomial_in(part, var, 60)
        if coefficients and len(coefficients) > 2 and all(c.is_number and is_admitted(c) for c in coefficients):
            rounded = [c if c.is_Rational else sp.Rational(c.evalf(80)) for c in coefficients]
            found += [end for ends, _ in sp.Poly(rounded, var).intervals(eps=_TINY[1]) for end in ends]
    return found


def _landmarks(terms: Sequence[sp.Expr], var: sp.Symbol) -> list[sp.Expr]:
    """Zeros, poles, breaks and turning points of terms in one symbol, and points around and between them."""
    parts = []
    for term in terms:
        inner = [switch_term(one) for one in switches(term)]
        inner += [node.args[0] for node in term.atoms(sp.Pow, sp.Function) if isinstance(node.args[0], sp.Expr)]
        inner += [node.args[0].diff(var) for node in term.atoms(sp.exp) if node.args[0].is_polynomial(var)]
        slope = [term.diff(var)] if is_admitted(term) and not term.has(Binder, sp.Abs) else []
        parts += [term, *slope, *sorted(inner, key=sp.default_sort_key)]
    parts = [part for part in dict.fromkeys(parts) if free(part) == {var} and is_admitted(part)][:24]
    marks = [mark for part in parts for mark in (*zeros(part, var)[:8], *_real_roots(part, var)) if mark.is_number]
    near = {}
    for mark in dict.fromkeys(marks):
        try:
            image = enclosure_at({}, 400)(mark)
        except ProofError:
            continue
        if abs(image).hi < 1e300:
            near[mark] = mark if mark.is_Rational else exact(image.lo)
    middles = [_simplest(a, b) for a, b in pairwise(sorted(set(near.values())))]
    whole = [sp.floor(value) + n for value in near.values() for n in (0, 1, -1)]
    around = [
        _simplest(value + way * step / 2, value + way * step)
        for step in _TINY
        for value in near.values()
        for way in (1, -1)
    ]
    return [*near, *middles, *whole, *around]


def _simplest(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    """A rational of small denominator strictly between two."""
    middle, width = (a + b) / 2, abs(b - a)
    simple = middle.limit_denominator(int(4 / width) + 1)
    return simple if abs(simple - middle) < width / 2 else middle


class PointSearch:
    """Points that meet the facts, the likeliest to break a claim about ``terms`` first."""

    def __init__(self, terms: Sequence[sp.Expr], facts: Sequence[Proposition]) -> None:
        self.facts = list(facts)
        members = [fact for fact in facts if isinstance(fact, In)]
        conditions = [fact for fact in facts if not isinstance(fact, In)]
        conditions += [gap for fact in members if not isinstance(fact.space, Points) for gap in gaps(fact)]
        self.terms = [*terms, *map(gap_of, conditions)]
        self.symbols = ordered(frozenset().union(*map(free, (*terms, *facts))))
        self._listed = {fact.term: fact.space.args for fact in members if isinstance(fact.space, Points)}
        self._whole = {fact.term for fact in members if isinstance(fact.space, Steps)}

    def _values(self, symbol: sp.Symbol, values: Sequence[sp.Expr]) -> list[sp.Expr]:
        if symbol in self._listed:
            return [value for value in self._listed[symbol] if not free(value)]
        own = [fact for fact in self.facts if free(fact) == {symbol}]
        kept = (v for v in dict.fromkeys(values) if (v.is_integer or symbol not in self._whole) and allows(symbol, v))
        return [value for value in kept if all(truth_at(fact, {symbol: value}) for fact in own)]

    def points(self) -> Iterator[Point]:
        seen = set()
        for point in self._candidates():
            key = frozenset(point.items())
            if key not in seen and all(truth_at(fact, point) for fact in self.facts):
                yield {symbol: point[symbol] for symbol in self.symbols}
            seen.add(key)

    def _along_a_valley(self) -> Iterator[Point]:
        """Tie one symbol to the others, by an equation among the facts or else at a turning point of the claim."""
        ties = [gap_of(fact) for fact in self.facts if isinstance(fact, Eq)]
        for symbol in self.symbols if len(self.symbols) > 1 else ():
            slopes = [
                term.diff(symbol) for term in self.terms[:1] if is_admitted(term) and not term.has(Binder, sp.Abs)
            ]
            for value in [value for term in ties or slopes for value in zeros(term, symbol)][:1]:
                terms = [value_at(term, {symbol: value}) for term in self.terms]
                facts = [fact.xreplace({symbol: value}) for fact in self.facts]
                if all(term is not None and term is not sp.nan for term in terms) and all(map(is_admitted, facts)):
                    for point in islice(
                        PointSearch([*terms, *free(value), *(set(self.symbols) - {symbol})], facts).points(), 150
                    ):
                        if (tied := value_at(value, point)) is not None and allows(symbol, tied):
                            yield point | {symbol: tied}
                    return

    def _candidates(self) -> Iterator[Point]:
        symbols, draw = self.symbols, random.Random(0)
        pools = {}
        for symbol in symbols:
            pools[symbol] = self._values(symbol, _SMALL)
            if len(pools[symbol]) < 3:
                pools[symbol] = self._values(symbol, [*_SMALL, *_landmarks(self.terms, symbol), *_EXTREME])
        if not all(pools.values()):
            return
        ranks = product(*(range(min(len(pool), 20 if len(symbols) < 3 else 4)) for pool in pools.values()))
        grid = [
            {s: pools[s][n] for s, n in zip(symbols, rank, strict=True)}
            for rank in heapq.nsmallest(40, islice(ranks, 5000), key=sum)
        ]
        scattered = [{symbol: draw.choice(pools[symbol]) for symbol in symbols} for _ in range(30 * (len(symbols) > 1))]
        yield from grid + scattered
        yield from self._along_a_valley()
        for base in grid[:1] + scattered[:3]:
            for symbol in symbols:
                others = {other: value for other, value in base.items() if other != symbol}
                terms = [value for term in self.terms if (value := value_at(term, others)) is not None]
                values = self._values(symbol, [*_landmarks(terms, symbol), *_EXTREME])
                yield from (base | {symbol: value} for value in values)
        wide = {symbol: pools[symbol] + self._values(symbol, _EXTREME) for symbol in symbols}
        yield from ({symbol: draw.choice(wide[symbol]) for symbol in symbols} for _ in range(40 * (len(symbols) > 1)))
        if len(symbols) == 1:
            steps = [sp.Rational(n, d) for d, top in ((1, 70), (16, 130)) for n in range(-top, top)]
            yield from ({symbols[0]: value} for value in self._values(symbols[0], sorted(steps, key=abs)))
