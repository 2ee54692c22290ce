"""What is known of the parameters while an integral is worked out, and the ways in which the work stops."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from ...bounded import remembered, spend
from ...limits import INTEGRALS_MET
from ...terms import Eq, Ge, Gt, In, NonNegative, NonZero, Positive, Steps, free
from .. import signs

_ANY = frozenset({-1, 0, 1})
_STATED = {Positive: {1}, Gt: {1}, NonNegative: {0, 1}, Ge: {0, 1}, NonZero: {-1, 1}, Eq: {0}}


class NoClosedForm(Exception):
    """This way leads nowhere."""


class Undecided(Exception):
    """The way on depends on which of these cases holds. Together they cover all that the facts allow."""

    def __init__(self, term: Any, *cases: Any) -> None:
        self.term, self.cases = term, cases


@lru_cache(maxsize=1 << 14)
def normal(term: Any) -> Any:
    """A form in which equal rational functions are equal expressions."""
    if term.is_Atom or term.is_infinite:
        return term
    if any(power.exp.is_negative and power.base.is_Add for power in term.atoms(sp.Pow)):
        return sp.cancel(term)
    return sp.expand(term, log=False, power_exp=False, power_base=False)


@remembered
def _signs(term: Any, facts: tuple[Any, ...], search: bool = True) -> frozenset[int]:
    """The signs that a term might have. With no ``search``, only from its form and from a fact about this very term."""
    if term.is_Rational or term in (sp.oo, -sp.oo):
        return frozenset({int(sp.sign(term))})
    possible = _by_parts(term, facts, search)
    for fact in facts:
        if type(fact) in _STATED and len(possible) > 1:
            stated = fact.args[0] - fact.args[1] if len(fact.args) == 2 else fact.term
            if free(stated) == free(term) != set() and (ratio := normal(term / stated)).is_Rational and ratio != 0:
                possible &= {sign if ratio > 0 else -sign for sign in _STATED[type(fact)]}
    is_power = term.is_Pow and term.exp.is_Integer
    if len(possible) == 1 or not search or is_power or _is_arbitrary(term, facts):
        return possible
    if term.is_Add and term.is_rational_function() and not (factored := sp.factor(term)).is_Add:
        return possible & _signs(factored, facts)
    return _by_search(term, facts, possible)


def _by_search(term: Any, facts: tuple[Any, ...], possible: frozenset[int]) -> frozenset[int]:
    def holds(goal: Any) -> bool:
        return bool(signs.prove(goal, facts, 1 if free(term) and term.is_rational_function() else 2))

    for sign in 1, -1:
        if len(possible) > 1 and sign in possible:
            if holds(Positive(sign * term)):
                return frozenset({sign})
            if -sign in possible and holds(NonNegative(sign * term)):
                possible -= {-sign}
    return frozenset({0}) if 0 in possible and not free(term) and holds(Eq(term, 0)) else possible


def _by_parts(term: Any, facts: tuple[Any, ...], search: bool) -> frozenset[int]:
    if term.is_Symbol or isinstance(term, sp.NumberSymbol | sp.Indexed | AppliedUndef):
        excluded = (-1, term.is_negative), (0, term.is_zero), (1, term.is_positive)
        return frozenset(sign for sign, has_it in excluded if has_it is not False)
    if type(term) is sp.exp or (type(term) is sp.besseli and term.args[0] == 0):
        return frozenset({1})
    if type(term) in (sp.gamma, sp.besselk, sp.uppergamma) and _signs(term.args[-1], facts, search) == {1}:
        return frozenset({1})
    if term.is_Mul:
        found = frozenset({1})
        for factor in term.args:
            found = frozenset(a * b for a in found for b in _signs(factor, facts, search))
        return found
    if term.is_Add:
        parts = [_signs(part, facts, False) for part in term.args]
        for sign in 1, -1:
            if all(-sign not in part for part in parts):
                return frozenset({sign, 0} if all(0 in part for part in parts) else {sign})
    if term.is_Pow:
        base = _signs(term.base, facts, search)
        if term.exp.is_Integer and not (term.exp < 0 and 0 in base):
            return frozenset(sign ** abs(term.exp.p) for sign in base)
        return base if base == {1} or (base == {0, 1} and term.exp.is_positive) else _ANY
    return frozenset(map(abs, _signs(term.args[0], facts, search))) if type(term) is sp.Abs else _ANY


def _is_arbitrary(term: Any, facts: tuple[Any, ...]) -> bool:
    """Whether no search could say more: the term is linear in symbols of which no fact speaks."""
    parts = [part.as_coeff_Mul()[1] for part in sp.Add.make_args(term)]
    is_linear = all(part is sp.S.One or (part.is_Symbol and not part.is_integer) for part in parts)
    return is_linear and all(free(term).isdisjoint(free(fact)) for fact in facts)


class Context:
    """The facts in force. Each question is answered with certainty, or raises ``Undecided``."""

    def __init__(self, facts: Iterable[Any], budget: list[int] | None = None) -> None:
        self.facts = tuple(dict.fromkeys(facts))
        self._budget = [INTEGRALS_MET] if budget is None else budget

    def given(self, *facts: Any) -> "Context":
        return Context((*self.facts, *facts), self._budget)

    def instead(self, *facts: Any) -> "Context":
        return Context(facts, self._budget)

    def spend(self) -> None:
        spend(4)
        self._budget[0] -= 1
        if self._budget[0] < 0:
            raise NoClosedForm

    def signs(self, term: Any) -> frozenset[int]:
        """The signs that a term might have."""
        possible = _signs(term, self.facts)
        return possible if len(possible) == 1 else possible & _signs(normal(term), self.facts)

    def is_positive(self, term: Any) -> bool:
        return self.signs(term) == {1}

    def sign(self, term: Any) -> int:
        if len(possible := self.signs(term)) == 1:
            return min(possible)
        if (plain := self._plainest(term)) != term:
            return self.sign(plain)
        raise Undecided(term, *(Positive(sign * term) if sign else Eq(term, 0) for sign in sorted(possible)[::-1]))

    def is_zero(self, term: Any) -> bool:
        if 0 not in (possible := self.signs(term)) or len(possible) == 1:
            return 0 in possible
        if (plain := self._plainest(term)).is_Mul or plain.is_Pow:
            powers = (part.as_base_exp() if part.is_Pow else (part, sp.S.One) for part in sp.Mul.make_args(plain))
            return any(self.is_zero(base) for base, power in powers if not power.is_negative)
        if plain != term:
            return self.is_zero(plain)
        raise Undecided(term, NonZero(term), Eq(term, 0))

    def side(self, term: Any) -> int:
        """1 if the term is at least zero, and -1 if it is at most zero."""
        if not {-1, 1} <= (possible := self.signs(term)):
            return -1 if -1 in possible else 1
        if (plain := self._plainest(term)) != term:
            return self.side(plain)
        raise Undecided(term, NonNegative(term), NonNegative(-term))

    def needs(self, terms: Iterable[Any]) -> frozenset[Any]:
        """The conditions that these terms are positive, less those that are known."""
        unknown = [self._plainest(term) for term in terms if not self.is_positive(term)]
        if any(1 not in self.signs(term) for term in unknown):
            raise NoClosedForm
        return frozenset(Positive(term) for term in unknown if not self.is_positive(term))

    def _plainest(self, term: Any) -> Any:
        """A term of the same sign, without positive factors, and with an outer exp or log undone."""
        parts = sp.Mul.make_args(sp.factor(term) if term.is_rational_function() else sp.factor_terms(term))
        term = sp.Mul(*(part if len(known := self.signs(part)) > 1 else min(known) for part in parts))
        if type(term) is sp.log:
            return self._plainest(term.args[0] - 1)
        if term.is_Add and len(term.args) == 2 and term.has(sp.exp):
            above, below = sorted(term.args, key=lambda part: part.could_extract_minus_sign())
            if all(part == 1 or type(part) is sp.exp for part in (above, -below)):
                return self._plainest(sp.log(above) - sp.log(-below))
        return term

    @property
    def integers(self) -> list[Any]:
        """The facts that put a variable in a range of integers."""
        return [fact for fact in self.facts if isinstance(fact, In) and isinstance(fact.space, Steps)]

    def is_integer(self, term: Any) -> bool:
        return bool(term.xreplace({fact.term: sp.Dummy(integer=True) for fact in self.integers}).is_integer)
