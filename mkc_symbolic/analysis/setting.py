"""A problem in the symbols that the tactics need, which are real and carry their ranges as facts; and the way back."""

from collections.abc import Iterable

import sympy as sp
from sympy.logic.boolalg import Boolean

from ..inputs import as_real
from ..notation import has_stand_in, on_entries
from ..supports import Supports, outermost_first, space_of, vector_lengths
from ..symbols import renamed, unknowns
from ..terms import NonZero, from_sympy, variable
from .cases import solutions
from .context import Context, Frame
from .relations import as_fact, gap_of


class Setting:
    """Real twins for the symbols of ``terms``, with ``where`` as facts.

    An equation in ``where`` is used to eliminate a parameter. A part of it that is no relation is left out, which
    only weakens what can be proved.
    """

    def __init__(self, terms: Iterable[sp.Expr], supports: Supports, where: Boolean = sp.true) -> None:
        terms = list(terms)
        where = on_entries(where, *terms)
        symbols = unknowns(*terms, where, *set(supports.values())) | set(supports)
        counts = unknowns(*(support for support in supports.values() if isinstance(support, sp.Range)))
        twins = {symbol: _twin(symbol, symbol in supports, symbol in counts) for symbol in symbols}
        self._twins = {old: new for old, new in twins.items() if old != new}
        self._originals = {new: old for old, new in self._twins.items()}
        self._eliminated: dict[sp.Expr, sp.Expr] = {}
        for relation in sp.And.make_args(where):
            found = (
                solutions(self.inward(relation.lhs - relation.rhs), Context()) if isinstance(relation, sp.Eq) else ()
            )
            if solved := next(iter(found), None):
                self._eliminated = {old: new.xreplace(solved) for old, new in self._eliminated.items()} | solved
        declared = [s.xreplace(self._eliminated) > 0 for s in self._eliminated if s.is_positive]
        declared += [s.xreplace(self._eliminated) >= 0 for s in self._eliminated if s.is_nonnegative]
        self.where = sp.And(self.inward(where), *declared)
        facts = [fact for fact in map(as_fact, sp.And.make_args(self.where)) if fact is not None]
        # A relation holds only where its sides have values, so 1/r > 0 also says that r is not 0.
        factors = (factor for fact in facts for factor in sp.Mul.make_args(gap_of(fact)))
        divisors = (factor.base for factor in factors if factor.is_Pow and factor.exp == -1)
        self.context = Context.of([*facts, *map(NonZero, divisors)])

    def inward(self, term: sp.Basic) -> sp.Basic:
        term = renamed(renamed(term, self._twins), self._eliminated)
        return from_sympy(term) if term.has(sp.Sum, sp.Integral) and not term.has(sp.Indexed) else term

    def outward(self, term: sp.Basic) -> sp.Basic:
        return renamed(term, self._originals)

    def frames(self, supports: Supports) -> list[Frame]:
        """Each variable with its space, outermost first."""
        return [(self.inward(v), self.inward(space_of(supports[v]))) for v in outermost_first(supports)]

    def context_on(self, supports: Supports) -> Context:
        """At a point of the supports."""
        vectors = vector_lengths(supports)
        return self.context.inside(*self.frames({v: support for v, support in supports.items() if v not in vectors}))


def _twin(symbol: sp.Symbol, is_variable: bool, is_count: bool) -> sp.Symbol:
    if isinstance(symbol, sp.IndexedBase):
        return symbol
    if isinstance(symbol, sp.Indexed):
        known = {} if is_variable else symbol.base.assumptions0
        return sp.Symbol(str(symbol), **{**known, "real": True})
    if has_stand_in(symbol):
        return variable(symbol.name)
    if is_variable:
        return sp.Dummy(symbol.name, real=True) if isinstance(symbol, sp.Dummy) else variable(symbol.name)
    if is_count and symbol.is_integer is None:
        return sp.Symbol(symbol.name, **{**symbol.assumptions0, "integer": True})
    return as_real(symbol).get(symbol, symbol)
