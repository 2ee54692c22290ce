"""Answers that depend on the parameters. A question that the facts leave open forks the work."""

from collections.abc import Callable, Iterator

import sympy as sp
from sympy.logic.boolalg import Boolean

from ..errors import Inconclusive
from ..limits import OPEN_QUESTIONS
from ..numerics.wording import text
from ..terms import Eq, NonNegative, NonZero, Positive, Proposition, free
from .context import Context
from .relations import as_relation, as_sign_fact

Values = dict[sp.Symbol, sp.Expr]


class Undecided(Inconclusive):
    """The shape of a formula is beyond what can be cut into cases."""


class Fork(Exception):
    """The way on depends on which of these facts about the term holds. Together they cover all that is allowed."""

    def __init__(self, term: sp.Expr, *cases: Proposition) -> None:
        self.term, self.cases = term, cases


def sign_cases(term: sp.Expr, context: Context) -> list[Proposition]:
    """One fact for each sign that the term might have."""
    return [Positive(sign * term) if sign else Eq(term, 0) for sign in sorted(context.signs(term), reverse=True)]


def solutions(zero: sp.Expr, context: Context) -> Iterator[Values]:
    """Each ``{symbol: value}`` that holds just where the term is zero, as it is linear in that symbol."""
    zero = sp.numer(sp.together(zero))
    for symbol in sorted(zero.free_symbols, key=sp.default_sort_key, reverse=True):
        slope = zero.diff(symbol)
        if not slope.has(symbol) and zero.is_polynomial(symbol) and 0 not in context.signs(slope):
            yield {symbol: sp.expand_mul(-zero.xreplace({symbol: sp.S.Zero}) / slope)}


def assuming(case: Proposition, context: Context) -> tuple[Values, Context]:
    """What to put into the work in one case, and what is then known. An equation removes a symbol if it can."""
    if not isinstance(case, Eq):
        return {}, context.given(case)
    if not (values := next(solutions(case.lhs, context), None)):
        factors = (factor.as_base_exp()[0] for factor in sp.Mul.make_args(sp.factor(case.lhs)))
        vanishing = [factor for factor in factors if 0 in context.signs(factor)]
        values = next(solutions(vanishing[0], context), None) if len(vanishing) == 1 else None
    return (values, context.at(values)) if values else ({case.lhs: sp.S.Zero}, context.given(case))


def by_cases(
    work: Callable[[sp.Basic, Context], sp.Expr], subject: sp.Basic, context: Context, depth: int = 0
) -> sp.Expr:
    """``work(subject, context)``, done again for each answer to a question that it asks through ``whether...``."""
    try:
        return work(subject, context)
    except Fork as fork:
        first, second = fork.cases
    if depth == OPEN_QUESTIONS:
        raise Undecided("the parameters give too many cases: restrict them with `where`")
    branches = (assuming(case, context) for case in (first, second))
    then, otherwise = (by_cases(work, subject.xreplace(values), known, depth + 1) for values, known in branches)
    return then if then == otherwise else _joined(as_relation(first), then, otherwise)


def _joined(condition: Boolean, then: sp.Expr, otherwise: sp.Expr) -> sp.Expr:
    """One flat Piecewise."""
    inner = then.args if isinstance(then, sp.Piecewise) else [(then, sp.true)]
    rest = otherwise.args if isinstance(otherwise, sp.Piecewise) else [(otherwise, sp.true)]
    return sp.Piecewise(*((value, test & condition) for value, test in inner), *rest)


def _fork(term: sp.Expr, *cases: Proposition) -> Fork | Undecided:
    is_open = free(term) and not term.as_coeff_Add()[0].is_infinite
    return Fork(term, *cases) if is_open else Undecided(f"the sign of {text(term)} could not be decided")


def whether_positive(term: sp.Expr, context: Context) -> bool:
    possible = context.signs(term)
    if 1 not in possible or len(possible) == 1 or (-1 not in possible and context.varies(term)):
        return 1 in possible
    raise _fork(term, Positive(term), NonNegative(-term) if -1 in possible else Eq(term, 0))


def whether_zero(term: sp.Expr, context: Context) -> bool:
    """Whether a term is zero. One that varies smoothly with a continuous variable is so only on a null set."""
    possible = context.signs(term)
    if 0 not in possible or len(possible) == 1 or context.varies(term):
        return possible == {0}
    raise _fork(term, Eq(term, 0), NonZero(term) if len(possible) == 3 else Positive(sum(possible) * term))


def whether_at_most(a: sp.Expr, b: sp.Expr, context: Context, tie_matters: bool = False) -> bool:
    """Whether a <= b. Unless ``tie_matters``, either answer may be given where they are equal."""
    if a is -sp.oo or b is sp.oo or a is sp.oo or b is -sp.oo:
        return a is -sp.oo or b is sp.oo
    gap = sp.expand_mul(b - a)
    possible = context.signs(gap)
    if -1 not in possible or possible <= ({-1} if tie_matters else {-1, 0}):
        return -1 not in possible
    if not context.is_integer(gap):
        raise _fork(gap, NonNegative(gap), Positive(-gap))
    if context.is_nonnegative(-gap - 1):
        return False
    raise _fork(gap, NonNegative(gap), NonNegative(-gap - 1))


def whether(fact: Proposition, context: Context) -> bool:
    """Whether a sign condition holds."""
    if isinstance(fact := as_sign_fact(fact), NonZero):
        return not whether_zero(fact.term, context)
    if isinstance(fact, Positive):
        return whether_positive(fact.term, context)
    return whether_at_most(sp.S.Zero, fact.term, context, tie_matters=True)
