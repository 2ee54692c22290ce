"""``Le(a, b)`` is the proposition ``Ge(b, a)``, equal to it in every way. It only remembers to print as a ≤ b.

A statement that is rebuilt, as by a substitution, forgets that, and prints as b ≥ a.
"""

import copyreg

from sympy import Basic, Expr

from ..propositions import Ge, Gt, Relation

_MARK = "_is_turned"


def _made(kind: type[Relation], is_marked: bool, *sides: Basic | int) -> Relation:
    relation = kind(*sides)
    setattr(relation, _MARK, is_marked)
    return relation


def _is_marked(relation: Relation) -> bool:
    return getattr(relation, _MARK, False)


def Le(lhs: Expr | int, rhs: Expr | int) -> Relation:
    return _made(Ge, True, rhs, lhs)


def Lt(lhs: Expr | int, rhs: Expr | int) -> Relation:
    return _made(Gt, True, rhs, lhs)


def rebuilt(term: Basic, parts: tuple[Basic, ...]) -> Basic:
    """The term with other arguments, and still the same way round."""
    return _made(type(term), _is_marked(term), *parts) if isinstance(term, Relation) else term.func(*parts)


def is_turned(relation: Relation) -> bool:
    """Whether a reader sees its ``rhs`` on the left: it was written so, or else a number would stand there."""
    lhs, rhs = relation.args
    return _is_marked(relation) or bool(relation.symbol != "=" and lhs.is_number and not rhs.is_number)


def as_written(relation: Relation) -> tuple[Expr, str, Expr]:
    lhs, rhs = relation.args
    return (rhs, relation.symbol.replace(">", "<"), lhs) if is_turned(relation) else (lhs, relation.symbol, rhs)


for _kind in (Ge, Gt):  # so that it comes back from a worker as it was written
    copyreg.pickle(_kind, lambda relation: (_made, (type(relation), _is_marked(relation), *relation.args)))
