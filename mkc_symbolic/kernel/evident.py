"""What the form of a term shows of its sign, and whether it is an integer. Only a symbol's declaration is believed."""

from collections.abc import Collection, Iterable, Mapping
from itertools import product
from math import prod

import sympy as sp

from ..terms import NonNegative, NonZero, Positive, Proposition, SideCondition

Signs = frozenset[int]
ANY: Signs = frozenset([-1, 0, 1])
ALLOWED: dict[type, Signs] = {Positive: frozenset([1]), NonNegative: ANY - {-1}, NonZero: ANY - {0}}


def declares(symbol: sp.Symbol, fact: str) -> bool:
    return bool(symbol.assumptions0.get(fact))


def signs(term: sp.Expr, given: Mapping[sp.Expr, Signs] | None = None) -> Signs:
    """The signs that a term may have wherever it has a value, if the ``given`` terms have theirs."""
    found = ANY
    if term.is_Rational:
        found = frozenset([(term.p > 0) - (term.p < 0)])
    elif term.is_Symbol:
        facts = {-1: "negative", 0: "zero", 1: "positive"}
        found = frozenset(sign for sign, fact in facts.items() if term.assumptions0.get(fact) is not False)
    elif isinstance(term, sp.NumberSymbol) or type(term) in (sp.exp, sp.cosh):
        found = ALLOWED[Positive]
    elif term.is_Add or term.is_Mul or term.is_Pow or type(term) is sp.Abs:
        found = _combined(term, [signs(part, given) for part in term.args])
    return found & given.get(term, ANY) if given else found


def _combined(term: sp.Expr, parts: list[Signs]) -> Signs:
    if term.is_Add:
        together = frozenset().union(*parts)
        return ANY if together >= {-1, 1} else together if all(0 in part for part in parts) else together - {0}
    if term.is_Mul:
        found = ALLOWED[Positive]
        for part in parts:
            found = frozenset(map(prod, product(found, part)))
        return found
    if not term.is_Pow or (term.exp.is_Integer and term.exp.p % 2 == 0 and term.exp.p):
        return frozenset(map(abs, parts[0]))
    is_odd_or_root = term.exp.is_Rational and term.exp.p
    return parts[0] if is_odd_or_root or parts[0] == {1} else ANY


def signs_given(conditions: Iterable[Proposition]) -> dict[sp.Expr, Signs]:
    """The signs that true conditions leave to their terms, and to the factors and bases of those."""
    given: dict[sp.Expr, Signs] = {}

    def narrow(term: sp.Expr, allowed: Signs) -> None:
        given[term] = allowed & given.get(term, ANY)
        if term.is_Mul or term.is_Pow or type(term) is sp.Abs:
            parts = [signs(part) for part in term.args]
            for n, part in enumerate(term.args if term.is_Mul else term.args[:1]):
                trials = {sign: [*parts[:n], frozenset([sign]), *parts[n + 1 :]] for sign in ANY}
                narrow(part, frozenset(sign for sign, trial in trials.items() if _combined(term, trial) & allowed))

    for condition in conditions:
        if type(condition) in ALLOWED:
            narrow(condition.term, ALLOWED[type(condition)])
    return given


def is_evident(condition: SideCondition, given: Mapping[sp.Expr, Signs] | None = None) -> bool:
    """Whether a sign condition holds wherever its term has a value."""
    return type(condition) in ALLOWED and signs(condition.term, given) <= ALLOWED[type(condition)]


def is_whole(term: sp.Expr, integers: Collection[sp.Expr] = ()) -> bool:
    """Whether a term is an integer wherever it has a value, if each of ``integers`` is."""
    if term.is_Integer or term in integers or (term.is_Symbol and declares(term, "integer")):
        return True
    if term.is_Pow and -1 in signs(term.exp) and term.base != -1:
        return False
    if (term.is_Add or term.is_Mul) and any(part.as_coeff_Mul(rational=True)[0].q == 2 for part in term.args):
        return _parity(2 * term, integers) == 0
    keeps_integers = type(term) in (sp.Add, sp.Mul, sp.Pow, sp.Abs, sp.factorial, sp.binomial)
    return keeps_integers and all(is_whole(part, integers) for part in term.args)


def _parity(term: sp.Expr, integers: Collection[sp.Expr]) -> int | None:
    """0 for an even term and 1 for an odd one, where the declarations show it."""
    if term.is_Integer:
        return term.p % 2
    if term.is_Symbol:
        return 0 if declares(term, "even") else 1 if declares(term, "odd") else None
    if not ((term.is_Add or term.is_Mul) and all(is_whole(part, integers) for part in term.args)):
        return None
    known = [parity for part in term.args if (parity := _parity(part, integers)) is not None]
    if term.is_Mul and 0 in known:
        return 0
    return None if len(known) < len(term.args) else sum(known) % 2 if term.is_Add else 1
