"""The arguments of ``check``, made exact or refused with the reason."""

import sympy as sp
from sympy.core.relational import Relational

from .. import terms
from ..errors import InputError
from ..inputs import condition, expression

_RELATIONS = {**{name: name for name in ("==", "!=", ">=", "<=", ">", "<")}, "=": "==", "≠": "!=", "≥": ">=", "≤": "<="}
_APART = 'give the sides apart, as in check(lhs, "==", rhs)'


class Collapsed(Exception):
    """The claim was lost before it arrived."""


def read_claim(lhs: object, relation: object, rhs: object) -> tuple[sp.Expr, str, sp.Expr]:
    if relation is None and rhs is None:
        lhs, relation, rhs = _taken_apart(lhs)
    if not isinstance(relation, str) or relation.strip() not in _RELATIONS:
        raise InputError(
            f'the relation must be "==", "!=", ">=", "<=", ">" or "<", not {relation!r}. '
            "Assumptions are given by name: assuming=..."
        )
    if rhs is None:
        raise InputError(f"the right side is missing: {_APART}")
    return _side(lhs, "the left side"), _RELATIONS[relation.strip()], _side(rhs, "the right side")


def _side(value: object, what: str) -> sp.Expr:
    exact = expression(value, what)
    return _uncancelled(value, what) if isinstance(value, sp.Expr) and not value.is_Matrix else exact


def _uncancelled(term: sp.Basic, what: str) -> sp.Basic:
    """With exact numbers for its floats, but with (x - 1.0)/(x - 1) still a quotient."""
    if isinstance(term, sp.Float) or not term.has(sp.Float):
        return expression(term, what) if isinstance(term, sp.Float) else term
    parts = [_uncancelled(part, what) for part in term.args]
    is_arithmetic = isinstance(term, sp.Add | sp.Mul | sp.Pow | sp.exp | sp.log)
    return term.func(*parts, evaluate=False) if is_arithmetic else term.func(*parts)


def _taken_apart(claim: object) -> tuple[sp.Expr, str, sp.Expr]:
    if isinstance(claim, Relational):
        return claim.lhs, claim.rel_op, claim.rhs
    if isinstance(claim, terms.Relation):
        return claim.lhs, claim.symbol, claim.rhs
    if claim is sp.true or claim is sp.false:
        raise Collapsed(
            f"sympy reduced the claim to {claim} before check saw it. That is no proof, since sympy also calls a "
            f"divergent integral equal to itself: {_APART}"
        )
    if isinstance(claim, bool):
        raise InputError(f"the claim is Python's {claim}, since == and != compare at once: use sympy.Eq, or {_APART}")
    if isinstance(claim, str):
        raise InputError("the claim is a string, and strings are never evaluated: build it from sympy symbols")
    raise InputError(f"a claim is one equation or inequality, not a value of type {type(claim).__name__}: {_APART}")


def read_assumptions(assuming: object) -> tuple[sp.Basic, ...]:
    """The assumptions one by one, without those that sympy already found true."""
    given = [] if assuming is None else assuming if isinstance(assuming, list | tuple | set | frozenset) else [assuming]
    assumptions = []
    for one in given:
        read = one if isinstance(one, terms.Proposition) else condition(one, "an assumption")
        if read is sp.false:
            raise InputError(
                "an assumption is False: it contradicts how its symbols were declared, or was written with == "
                "where sympy.Eq is needed"
            )
        assumptions += sp.ordered(read.args) if isinstance(read, sp.And) else [read]
    return tuple(one for one in dict.fromkeys(assumptions) if one is not sp.true)
