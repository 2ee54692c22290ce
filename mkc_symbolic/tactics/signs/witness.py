"""The search for exact points at which a goal fails."""

import heapq
import random
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise, product
from typing import Any

import sympy as sp

from ...errors import ProofError
from ...kernel.concrete.enclosure import has_sign
from ...terms import Binder, Eq, In, NonNegative, NonZero, Points, Positive, Steps, free
from .context import context_of, within_budget
from .cutting import resolved, switch_term, switches
from .sampling import condition_term, enclosure_at, exact, ordered, violates
from .zeros import is_admitted, is_tame, polynomial_in, zeros

Point = dict[Any, Any]
_SMALL = [*map(sp.Rational, "1 0 2 -1 1/2 3 -2 1/3 -1/2 3/4 3/2 5 1/10 9/10 10 -3 -10 4 7".split())]  # noqa: SIM905
_EXTREME = [way * sp.Integer(10) ** (n * turn) for n in (2, 3, 6, 12, 40, 100) for turn in (1, -1) for way in (1, -1)]
_TINY = [sp.Integer(10) ** -n for n in (1, 3, 12, 60)]


def allows(symbol: Any, value: Any) -> bool:
    return all(getattr(value, f"is_{name}") == holds for name, holds in symbol.assumptions0.items())


def value_at(term: Any, point: Point) -> Any:
    """The term at the point, or None where that number is too large to write down."""
    if free(term).isdisjoint(point) or term.is_Symbol or isinstance(term, Binder):
        return term.xreplace(point)
    if isinstance(term, sp.Piecewise):
        for branch, condition in term.args:
            if (truth := value_at(condition, point)) is None:
                return None
            if (truth := resolved(truth, context_of(()))) is not sp.false:
                return value_at(branch, point) if truth is sp.true else term.xreplace(point)
        return sp.nan
    parts = [value_at(part, point) for part in term.args]
    if any(part is None for part in parts):
        return None
    if term.is_Mul and 0 in parts and all(not part.has(sp.nan) for part in parts):  # 0 * log(0) = 0
        if all(
            part.has(sp.zoo) <= isinstance(old.as_base_exp()[0], sp.log)
            for part, old in zip(parts, term.args, strict=True)
        ):
            return sp.S.Zero
    is_costly = term.is_Pow or (
        term.is_Function and not isinstance(term, (*_ELEMENTARY, sp.core.function.AppliedUndef))
    )
    if is_costly and any(
        max(abs(n.p), n.q if term.is_Pow else 1) > 2000
        for part in parts[term.is_Pow :]
        for n in part.atoms(sp.Rational)
    ):
        return None
    try:
        return term.func(*parts)
    except (TypeError, ValueError):  # a comparison with a number that is not real
        return sp.nan


_ELEMENTARY = (
    sp.exp,
    sp.log,
    sp.sin,
    sp.cos,
    sp.atan,
    sp.Abs,
    sp.erf,
    sp.erfc,
    sp.sign,
    sp.Heaviside,
    sp.floor,
    sp.KroneckerDelta,
)


def truth_at(goal: Any, point: Point) -> bool | None:
    """Whether a comparison or membership holds at a point; None if that is not shown, or a term has no value."""
    if isinstance(goal, In):
        return _is_member(goal, point)
    term, kind = condition_term(goal), type(goal)
    try:
        image = enclosure_at(point)(term)
        if violates(image, kind) or (image.lo == image.hi == 0 if kind is Eq else has_sign(image, kind)):
            return not violates(image, kind)
    except ProofError:
        pass
    value, nothing = value_at(term, point), context_of(())
    sign = None if value is None or free(value) else within_budget(lambda: nothing.sign(resolved(value, nothing), 1))
    return (
        None if sign is None else {Positive: sign > 0, NonNegative: sign >= 0, NonZero: sign != 0, Eq: sign == 0}[kind]
    )


def _is_member(goal: In, point: Point) -> bool | None:
    value, space = goal.xreplace(point).args
    if isinstance(space, Points):
        return any(truth_at(Eq(value, one), {}) for one in space.args)
    return bool(value.is_integer or not space.is_counting) and all(truth_at(one, {}) for one in _gaps(In(value, space)))


def _gaps(member: In) -> list[Any]:
    kind, ends = NonNegative if member.space.is_counting else Positive, ((1, member.space.lo), (-1, member.space.hi))
    return [kind(way * (member.term - end)) for way, end in ends if not end.is_infinite]


def _real_roots(term: Any, var: Any) -> list[Any]:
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


def _landmarks(terms: Sequence[Any], var: Any) -> list[Any]:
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


def _simplest(a: Any, b: Any) -> Any:
    """A rational of small denominator strictly between two."""
    middle, width = (a + b) / 2, abs(b - a)
    simple = middle.limit_denominator(int(4 / width) + 1)
    return simple if abs(simple - middle) < width / 2 else middle


class Search:
    """Points that meet the facts, the likeliest to break a claim about ``terms`` first."""

    def __init__(self, terms: Sequence[Any], facts: Sequence[Any]) -> None:
        self.facts = list(facts)
        members = [fact for fact in facts if isinstance(fact, In)]
        conditions = [fact for fact in facts if not isinstance(fact, In)]
        conditions += [gap for fact in members if not isinstance(fact.space, Points) for gap in _gaps(fact)]
        self.terms = [*terms, *map(condition_term, conditions)]
        self.symbols = ordered(frozenset().union(*map(free, (*terms, *facts))))
        self._listed = {fact.term: fact.space.args for fact in members if isinstance(fact.space, Points)}
        self._whole = {fact.term for fact in members if isinstance(fact.space, Steps)}

    def _values(self, symbol: Any, values: Sequence[Any]) -> list[Any]:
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
