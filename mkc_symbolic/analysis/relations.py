"""Between sympy's relations and the kernel's facts."""

from functools import lru_cache

import sympy as sp
from sympy.logic.boolalg import Boolean

from ..terms import Eq, Ge, Gt, In, NonNegative, NonZero, Positive, Proposition, Relation

Signs = frozenset[int]
ANY_SIGN = frozenset({-1, 0, 1})
SATISFYING = {  # the signs of lhs - rhs
    operator: frozenset(signs)
    for operator, signs in {">": [1], ">=": [0, 1], "<": [-1], "<=": [-1, 0], "==": [0], "!=": [-1, 1]}.items()
}
_OPERATORS = {Positive: ">", Gt: ">", NonNegative: ">=", Ge: ">=", NonZero: "!=", Eq: "=="}
STATED = {kind: SATISFYING[operator] for kind, operator in _OPERATORS.items()}


def gap_of(fact: Proposition) -> sp.Expr:
    """The term whose sign a fact states."""
    return fact.lhs - fact.rhs if isinstance(fact, Relation) else fact.term


def gaps(member: In) -> list[Proposition]:
    """What it takes to lie within the ends of a range."""
    kind, ends = NonNegative if member.space.is_counting else Positive, ((1, member.space.lo), (-1, member.space.hi))
    return [kind(way * (member.term - end)) for way, end in ends if not end.is_infinite]


def as_sign_fact(fact: Proposition) -> Proposition:
    """An inequality as a condition on the difference of its sides; any other fact as it is."""
    return (Positive if isinstance(fact, Gt) else NonNegative)(gap_of(fact)) if isinstance(fact, Ge | Gt) else fact


@lru_cache(maxsize=1 << 14)
def as_fact(relation: Boolean) -> Proposition | None:
    """None for what is no relation, or says only that a term is finite."""
    if not isinstance(relation, sp.Rel):
        return None
    if isinstance(relation, sp.Eq):
        return Eq(*relation.args)
    gap = relation.lhs - relation.rhs if isinstance(relation, sp.Ne) else relation.gts - relation.lts
    kind = NonZero if isinstance(relation, sp.Ne) else Positive if relation.rel_op in ("<", ">") else NonNegative
    return None if gap.as_coeff_Add()[0] is sp.oo else kind(gap)


def as_facts(condition: Boolean) -> list[Proposition] | None:
    """The facts that say just what a conjunction of relations says; None for any other condition."""
    parts = [part for part in sp.And.make_args(sp.sympify(condition, strict=True)) if part is not sp.true]
    if not all(isinstance(part, sp.Rel) for part in parts):
        return None
    return [fact for fact in map(as_fact, parts) if fact is not None]


def as_relation(fact: Proposition, balanced: bool = True) -> Boolean:
    """A fact about a sign as a relation: with its negative terms moved across, or else with 0 on the right."""
    terms = sp.Add.make_args(gap_of(fact))
    right = -sp.Add(*(term for term in terms if balanced and term.could_extract_minus_sign()))
    left = sp.Add(*terms) + right
    relation = sp.Rel(left, right, _OPERATORS[type(fact)])
    return relation.reversed if left.is_number and isinstance(relation, sp.Rel) else relation
