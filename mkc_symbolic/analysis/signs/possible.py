"""The signs that a term might have: from the facts about it and from its form, and then by the prover.

Fewer than three signs are given only for a term that has a value wherever the facts hold.
"""

from functools import lru_cache

import sympy as sp
from sympy.core.function import AppliedUndef

from ...bounded import remembered
from ...kernel.definedness import own_conditions
from ...kernel.functions import DOMAINS
from ...terms import Between, Binder, Eq, In, NonNegative, Positive, Proposition, Steps, free
from ..relations import ANY_SIGN, STATED, Signs, gap_of, gaps
from .cutting import cases
from .prover import Prover, context_of, within_budget
from .zeros import is_admitted, is_tame

_Facts = tuple[Proposition, ...]
_UNKNOWNS = sp.Symbol, sp.Function
_POSITIVE = frozenset({1})


@lru_cache(maxsize=1 << 14)
def normal(term: sp.Expr) -> sp.Expr:
    """A form in which equal rational functions are equal expressions."""
    if term.is_Atom or term.is_infinite:
        return term
    if any(power.exp.is_negative and power.base.is_Add for power in term.atoms(sp.Pow)):
        return sp.cancel(term)
    return sp.expand(term, log=False, power_exp=False, power_base=False)


@remembered
def possible_signs(term: sp.Expr, facts: _Facts, effort: int) -> Signs:
    """With effort 0 the prover is not asked."""
    if term.is_Rational or term in (sp.oo, -sp.oo):
        return frozenset({int(sp.sign(term))})
    possible = ANY_SIGN
    for gap, allowed in _stated(facts):
        if gap in (term, -term):
            possible = _narrowed(possible, allowed, 1 if gap == term else -1)
    if len(possible) > 1:
        hinted = _by_multiples(term, facts, _by_form(term, facts, effort))
        if possible != ANY_SIGN or (hinted != ANY_SIGN and _has_value(term, facts, effort)):
            possible = _narrowed(possible, hinted)
    if len(possible) == 1 or not effort or _is_arbitrary(term, facts):
        return possible
    found = frozenset[int]()
    for prover, formula in within_budget(lambda: list(cases(term, context_of(facts)))) or ():
        if (found := found | _proved(formula, prover, possible, effort)) == possible:
            break
    return found or possible


def _narrowed(possible: Signs, allowed: Signs, way: int = 1) -> Signs:
    """Under facts that contradict each other any answer is right, so one sign is always left."""
    return possible & {way * sign for sign in allowed} or possible


@remembered
def _stated(facts: _Facts) -> list[tuple[sp.Expr, Signs]]:
    ranges = (fact for fact in facts if isinstance(fact, In) and isinstance(fact.space, Between | Steps))
    bounds = [bound for member in ranges for bound in gaps(member)]
    return [(gap_of(fact), STATED[type(fact)]) for fact in (*facts, *bounds) if type(fact) in STATED]


def _by_multiples(term: sp.Expr, facts: _Facts, possible: Signs) -> Signs:
    for gap, allowed in _stated(facts):
        is_alike = len(possible) > 1 and free(term) and term.atoms(*_UNKNOWNS) == gap.atoms(*_UNKNOWNS)
        if is_alike and is_tame(term) and is_tame(gap) and (ratio := normal(term / gap)).is_Rational and ratio != 0:
            possible = _narrowed(possible, allowed, 1 if ratio > 0 else -1)
    return possible


def _by_form(term: sp.Expr, facts: _Facts, effort: int) -> Signs:
    """The signs that the term might have where it has a value."""
    if type(term) in (sp.exp, sp.cosh) or (type(term) is sp.besseli and term.args[0] == 0):
        return _POSITIVE
    if type(term) in (sp.gamma, sp.besselk, sp.uppergamma) and possible_signs(term.args[-1], facts, effort) == {1}:
        return _POSITIVE
    if type(term) is sp.Abs:
        return frozenset(map(abs, possible_signs(term.args[0], facts, effort)))
    found = ANY_SIGN
    if term.is_Mul:
        found = _POSITIVE
        for factor in term.args:
            if found != ANY_SIGN:
                found = frozenset(a * b for a in found for b in possible_signs(factor, facts, effort))
    elif term.is_Add:
        parts = [possible_signs(part, facts, 0) for part in term.args]
        for sign in 1, -1:
            if all(-sign not in part for part in parts):
                found = frozenset({sign, 0} if all(0 in part for part in parts) else {sign})
    elif term.is_Pow:
        base = possible_signs(term.base, facts, effort)
        if term.exp.is_Integer:
            found = frozenset(sign ** abs(term.exp.p) for sign in base)
        elif base == {1} or (base == {0, 1} and term.exp.is_positive):
            found = base
    if len(found) > 1 and (term.is_Atom or isinstance(term, AppliedUndef) or not is_admitted(term)):
        declared = (-1, term.is_negative), (0, term.is_zero), (1, term.is_positive)
        found = _narrowed(found, frozenset(sign for sign, has_it in declared if has_it is not False))
    return found


@remembered
def _has_value(term: sp.Expr, facts: _Facts, effort: int) -> bool:
    """Whether its outline shows it to be a finite real number."""
    if isinstance(term, Binder) or (isinstance(term, sp.Piecewise) and term.args[-1].cond is not sp.true):
        return False
    if not all(_has_value(part, facts, effort) for part in term.args if isinstance(part, sp.Expr)):
        return False
    if type(term) in (sp.Add, sp.Mul, sp.Pow, sp.log, *DOMAINS):
        needs = own_conditions(term)
        if all(possible_signs(need.term, facts, effort) <= STATED[type(need)] for need in needs):
            return True
    return bool(term.is_real)


def _is_arbitrary(term: sp.Expr, facts: _Facts) -> bool:
    """Whether no search could say more: the term is linear in symbols of which no fact speaks."""
    parts = [part.as_coeff_Mul()[1] for part in sp.Add.make_args(term)]
    is_linear = all(part is sp.S.One or (part.is_Symbol and not part.is_integer) for part in parts)
    return is_linear and all(free(term).isdisjoint(free(fact)) for fact in facts)


def _proved(term: sp.Expr, prover: Prover, possible: Signs, effort: int) -> Signs:
    def holds(goal: Proposition, effort: int) -> bool:
        return bool(within_budget(lambda: prover.holds(goal, effort=effort)))

    if 0 in possible and holds(Eq(term, 0), 0):
        return frozenset({0})
    for level in sorted({1, effort}):
        for way in 1, -1:
            if way in possible and (-way not in possible or holds(NonNegative(way * term), level)):
                if 0 not in possible or holds(Positive(way * term), effort):
                    return frozenset({way})
                return frozenset({0} if holds(NonNegative(-way * term), effort) else {way, 0})
    return possible
