"""A problem in the symbols that the tactics need, which are real and carry their ranges as facts; and the way back."""

from collections.abc import Iterable
from typing import Any

import sympy as sp

from ..inputs import as_real
from ..supports import Power, Supports, outermost_first, space_of
from ..symbols import renamed, unknowns
from ..terms import Eq, In, NonNegative, NonZero, Positive, Steps, from_sympy, variable

Facts = tuple[Any, ...]
Frame = tuple[Any, Any]  # a variable and its measure space


class Setting:
    """Real twins for the symbols of ``terms``, with ``where`` as facts.

    An equation in ``where`` is used to eliminate a parameter. A part of it that is no relation is left out, which
    only weakens what can be proved.
    """

    def __init__(self, terms: Iterable[Any], supports: Supports, where: Any = sp.true) -> None:
        symbols = unknowns(*terms, where, *set(supports.values())) | set(supports)
        counts = unknowns(*(support for support in supports.values() if isinstance(support, sp.Range)))
        twins = {symbol: _twin(symbol, symbol in supports, symbol in counts) for symbol in symbols}
        self._twins = {old: new for old, new in twins.items() if old != new}
        self._originals = {new: old for old, new in self._twins.items()}
        self._eliminated: dict[Any, Any] = {}
        for relation in sp.And.make_args(where):
            if isinstance(relation, sp.Eq) and (solved := solved_for(self.inward(relation.lhs - relation.rhs))):
                self._eliminated = {old: new.xreplace(solved) for old, new in self._eliminated.items()} | solved
        declared = [s.xreplace(self._eliminated) > 0 for s in self._eliminated if s.is_positive]
        declared += [s.xreplace(self._eliminated) >= 0 for s in self._eliminated if s.is_nonnegative]
        self.where = sp.And(self.inward(where), *declared)
        self.facts: Facts = tuple(filter(lambda fact: fact is not None, map(as_fact, sp.And.make_args(self.where))))

    def inward(self, term: Any) -> Any:
        term = renamed(renamed(term, self._twins), self._eliminated)
        return from_sympy(term) if term.has(sp.Sum, sp.Integral) and not term.has(sp.Indexed) else term

    def outward(self, term: Any) -> Any:
        return renamed(term, self._originals)

    def frames(self, supports: Supports) -> list[Frame]:
        """Each variable with its space, outermost first."""
        return [(self.inward(v), self.inward(space_of(supports[v]))) for v in outermost_first(supports)]

    def facts_on(self, supports: Supports) -> Facts:
        """The facts at a point of the supports."""
        scalars = {v: support for v, support in supports.items() if not isinstance(support, Power)}
        return self.facts + membership(self.frames(scalars))


def _twin(symbol: Any, is_variable: bool, is_count: bool) -> Any:
    if isinstance(symbol, sp.IndexedBase):
        return symbol
    if isinstance(symbol, sp.Indexed):
        known = {} if is_variable else symbol.base.assumptions0
        return sp.Symbol(str(symbol), **{**known, "real": True})
    if is_variable:
        return sp.Dummy(symbol.name, real=True) if isinstance(symbol, sp.Dummy) else variable(symbol.name)
    if is_count and symbol.is_integer is None:
        return sp.Symbol(symbol.name, **{**symbol.assumptions0, "integer": True})
    return as_real(symbol).get(symbol, symbol)


def membership(frames: Iterable[Frame]) -> Facts:
    return tuple(In(var, space) for var, space in frames)


def as_fact(relation: Any) -> Any:
    """A sympy relation as a fact, or None."""
    if isinstance(relation, sp.Eq):
        return Eq(relation.lhs - relation.rhs, 0)
    if isinstance(relation, sp.Ne):
        return NonZero(relation.lhs - relation.rhs)
    if not isinstance(relation, sp.Rel) or relation.has(sp.oo, -sp.oo):
        return None
    return (Positive if relation.rel_op in ("<", ">") else NonNegative)(relation.gts - relation.lts)


def as_condition(fact: Any) -> Any:
    """A sign condition as a sympy relation, with its negative terms moved across."""
    terms = sp.Add.make_args(fact.args[0] - fact.args[1] if len(fact.args) == 2 else fact.term)
    right = -sp.Add(*(term for term in terms if term.could_extract_minus_sign()))
    left = sp.Add(*terms) + right
    kind = {"Positive": sp.Gt, "Gt": sp.Gt, "NonNegative": sp.Ge, "Ge": sp.Ge, "NonZero": sp.Ne, "Eq": sp.Eq}
    relation = kind[type(fact).__name__](left, right)
    return relation.reversed if left.is_number and isinstance(relation, sp.Rel) else relation


def solved_for(zero: Any) -> dict[Any, Any]:
    """``{symbol: value}`` that makes the term zero, where it is linear in a symbol with a nonzero slope."""
    zero = sp.numer(sp.together(zero))
    for symbol in sorted(zero.free_symbols, key=sp.default_sort_key, reverse=True):
        slope = zero.diff(symbol)
        if slope.is_nonzero and not slope.has(symbol):
            return {symbol: sp.expand_mul(-zero.xreplace({symbol: sp.S.Zero}) / slope)}
    return {}


def continuous_variables(facts: Facts) -> set[Any]:
    return {fact.term for fact in facts if isinstance(fact, In) and not fact.space.is_counting}


def is_integer(term: Any, facts: Facts) -> bool:
    counters = (fact.term for fact in facts if isinstance(fact, In) and _holds_integers(fact.space))
    return bool(
        term.xreplace({counter: sp.Dummy(integer=True) for counter in counters if counter.is_Symbol}).is_integer
    )


def _holds_integers(space: Any) -> bool:
    return isinstance(space, Steps) or (space.is_counting and all(point.is_integer for point in space.args))
