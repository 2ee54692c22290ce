"""What the methods ask about the parameters. Each question is answered at every point, or forks the search."""

from collections.abc import Iterable

import sympy as sp

from ...terms import Eq, NonNegative, NonZero, Positive
from ..cases import Fork, sign_cases
from ..context import Context


class NoClosedForm(Exception):
    """This way leads nowhere."""


def which_sign(term: sp.Expr, context: Context) -> int:
    if len(possible := context.signs(term)) == 1:
        return min(possible)
    if (plain := _plainest(term, context)) != term:
        return which_sign(plain, context)
    raise Fork(term, *sign_cases(term, context))


def is_zero(term: sp.Expr, context: Context) -> bool:
    if 0 not in (possible := context.signs(term)) or len(possible) == 1:
        return 0 in possible
    if (plain := _plainest(term, context)).is_Mul or plain.is_Pow:
        powers = (part.as_base_exp() if part.is_Pow else (part, sp.S.One) for part in sp.Mul.make_args(plain))
        return any(is_zero(base, context) for base, power in powers if not power.is_negative)
    if plain != term:
        return is_zero(plain, context)
    raise Fork(term, NonZero(term), Eq(term, 0))


def which_side(term: sp.Expr, context: Context) -> int:
    """1 if the term is at least zero, and -1 if it is at most zero."""
    if not {-1, 1} <= (possible := context.signs(term)):
        return -1 if -1 in possible else 1
    if (plain := _plainest(term, context)) != term:
        return which_side(plain, context)
    raise Fork(term, NonNegative(term), NonNegative(-term))


def needs(terms: Iterable[sp.Expr], context: Context) -> frozenset[Positive]:
    """The conditions that these terms are positive, less those that are known."""
    unknown = [_plainest(term, context) for term in terms if not context.is_positive(term)]
    if any(1 not in context.signs(term) for term in unknown):
        raise NoClosedForm
    return frozenset(Positive(term) for term in unknown if not context.is_positive(term))


def _plainest(term: sp.Expr, context: Context) -> sp.Expr:
    """A term of the same sign, without positive factors, and with an outer exp or log undone."""
    parts = sp.Mul.make_args(sp.factor(term) if term.is_rational_function() else sp.factor_terms(term))
    term = sp.Mul(*(part if len(known := context.signs(part)) > 1 else min(known) for part in parts))
    if type(term) is sp.log:
        return _plainest(term.args[0] - 1, context)
    if term.is_Add and len(term.args) == 2 and term.has(sp.exp):
        above, below = sorted(term.args, key=lambda part: part.could_extract_minus_sign())
        if all(part == 1 or type(part) is sp.exp for part in (above, -below)):
            return _plainest(sp.log(above) - sp.log(-below), context)
    return term
