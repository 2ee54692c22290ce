"""``Le(a, b)`` is b ≥ a to the kernel, and a ≤ b to a reader. A piece of notation round a remembers that."""

from sympy import Basic, Expr

from ..nodes import Named
from ..propositions import Ge, Gt, Relation

_MARK = r"\text{written first}", "written first"


def Le(lhs: Expr | int, rhs: Expr | int) -> Ge:
    return Ge(rhs, Named(*_MARK, lhs))


def Lt(lhs: Expr | int, rhs: Expr | int) -> Gt:
    return Gt(rhs, Named(*_MARK, lhs))


def is_mark(term: Basic) -> bool:
    return isinstance(term, Named) and (term.latex_template, term.text_template) == _MARK


def unmarked(term: Basic) -> Basic:
    while is_mark(term):
        term = term.body
    return term


def is_turned(relation: Relation) -> bool:
    """Whether a reader sees its ``rhs`` on the left: it was written so, or else a number would stand there."""
    lhs, rhs = relation.args
    return relation.symbol != "=" and (is_mark(rhs) or bool(lhs.is_number and not rhs.is_number))


def as_written(relation: Relation) -> tuple[Expr, str, Expr]:
    lhs, rhs = map(unmarked, relation.args)
    return (rhs, relation.symbol.replace(">", "<"), lhs) if is_turned(relation) else (lhs, relation.symbol, rhs)
