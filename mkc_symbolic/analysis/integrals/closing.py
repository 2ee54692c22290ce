"""Closed forms of held integrals, case by case where the parameters decide the way."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

import sympy as sp

from ...bounded import paced, remembered, within
from ...errors import ProofError, TimeLimit
from ...kernel import Theorem
from ...limits import INTEGRAL_QUESTIONS, LONG_STEPS, SEARCH_STEPS, SYMPY_SECONDS
from ...terms import Binder, Delta, In, Int, Named, Proposition, free, fresh, unfold
from ..cases import Fork, Undecided, Values, by_cases
from ..context import Context
from ..pieces.cutting import cut
from ..signs.zeros import is_admitted
from .cases import joined
from .questions import NoClosedForm
from .replay import Answer
from .search import IntegralSearch
from .statable import statable, with_zeros_apart
from .values import is_finite, tidied

_EFFORT = 2  # the methods ask for many signs, and fork on one that is not found soon


@dataclass(frozen=True)
class ClosedForm:
    """Wherever the facts and ``conditions`` hold, the integral converges to ``value``.

    The conditions suffice. Where one fails the integral usually diverges, but that is not claimed. ``theorem`` states
    integral = value. It is None where the kernel cannot say that, and has proved each case or piece of it instead.
    """

    value: sp.Expr
    conditions: tuple[Proposition, ...]
    theorem: Theorem | None = field(default=None, repr=False, compare=False)

    def at(self, values: Values) -> "ClosedForm":
        return ClosedForm(self.value.xreplace(values), tuple(one.xreplace(values) for one in self.conditions))


def closed_form(integral: Int, facts: Iterable[Proposition] = (), steps: int = SEARCH_STEPS) -> ClosedForm | None:
    """The value of a held integral or sum; None unless it is found within the steps, and the kernel confirms it."""
    return _closed_form(unfold(integral), tuple(facts), paced(steps))


@remembered
def _closed_form(integral: Int, facts: tuple[Proposition, ...], steps: float) -> ClosedForm | None:
    if integral.has(sp.Float, sp.I, sp.nan, sp.zoo, sp.hyper, sp.meijerg):
        return None
    context = Context(effort=_EFFORT).given(*facts)
    if is_admitted(guarded := with_zeros_apart(integral, context)) and not integral.has(Delta):
        return _at_once(integral, context, steps)
    with suppress(NoClosedForm, TimeLimit, Undecided):
        return within(steps + SEARCH_STEPS, _in_pieces, guarded, context, steps)
    return _at_once(integral, context, steps) if is_admitted(integral) else None


def _at_once(integral: Int, context: Context, steps: float) -> ClosedForm | None:
    with suppress(NoClosedForm, TimeLimit):
        for is_tidy in True, False:  # tidying knows identities that the kernel does not
            found = within(steps, _derived, integral, context, is_tidy, seconds=paced(SYMPY_SECONDS))
            with suppress(ProofError, TimeLimit):
                theorem = within(SEARCH_STEPS, _replayed, found)
                return ClosedForm(found.value, tuple(sorted(found.conditions, key=str)), theorem)
    return None


def _in_pieces(integral: Int, context: Context, steps: float) -> ClosedForm:
    """Of an integral that the kernel can take only once it is reworded, and cut at its branches."""
    plain, names = statable(integral, context)
    facts = Context(effort=_EFFORT).given(*(fact.xreplace(names) for fact in context))
    var, conditions = fresh(plain.var.name, free(plain).union(*map(free, facts))), {}

    def added(subject: sp.Tuple, known: Context) -> sp.Expr:
        total = sp.S.Zero
        for space, body in cut(subject[0], var, subject[1], known):
            found = _at_once(piece, known, steps) if is_admitted(piece := Int(body, var, space)) else None
            if found is None or (found.conditions and known is not facts):  # they might rule out another case
                raise NoClosedForm
            total += found.value
            conditions.update(dict.fromkeys(found.conditions))
        return total

    value = by_cases(added, sp.Tuple(plain.at(var), plain.space), facts)
    return ClosedForm(value, tuple(conditions)).at({name: term for term, name in names.items()})


def _replayed(found: Answer) -> Theorem | None:
    """None if only its cases are proved, and ProofError if not even those."""
    try:
        return found.theorem
    except ProofError:
        if not found.cases:
            raise
    for _, case in found.cases:
        _replayed(case)
    return None


def _derived(integral: Int, context: Context, is_tidy: bool, depth: int = 0) -> Answer:
    try:
        raw = IntegralSearch(context, partial(_derived, is_tidy=is_tidy))(integral)
    except Fork as question:
        if depth >= INTEGRAL_QUESTIONS or not free(question.term):
            raise NoClosedForm from None
        return joined(integral, context, question, partial(_derived, is_tidy=is_tidy, depth=depth + 1))
    if not is_finite(raw.value):
        raise NoClosedForm
    return replace(raw, value=tidied(raw.value, context.given(*sorted(raw.conditions, key=str)))) if is_tidy else raw


def compact(expr: sp.Expr, facts: Iterable[Proposition] = ()) -> sp.Expr:
    """The expression as one would print it. The two are equal wherever it has a value and the facts hold."""
    return tidied(sp.S(expr), Context(effort=_EFFORT).given(*facts))


def close(expr: sp.Expr, facts: Iterable[Proposition] = ()) -> sp.Expr:
    """The expression with every integral that closes under the facts replaced by its value; the rest stay held."""
    known = tuple(facts)
    closed = _close(sp.S(expr), known)
    is_one_value = closed == expr or isinstance(expr, Int) or not isinstance(closed, sp.Expr)
    return closed if is_one_value else compact(closed, known)


def _close(expr: sp.Expr, facts: tuple[Proposition, ...]) -> sp.Expr:
    if not expr.has(Int):
        return expr
    if isinstance(expr, Named):
        closed = _close(expr.body, facts)
        return expr if closed == expr.body else closed
    if not isinstance(expr, Binder):
        return expr.func(*(_close(argument, facts) for argument in expr.args))
    if isinstance(expr, Int) and (found := closed_form(expr, facts, LONG_STEPS)) and not found.conditions:
        return found.value
    # Nothing is known of the variable of a derivative or a limit, so it must not be one of which the facts speak.
    taken = frozenset().union(*map(free, (*facts, *expr.outside)))
    var = fresh(expr.var.name, taken | free(expr)) if expr.var in taken else expr.var
    inside = (*facts, In(var, expr.space)) if isinstance(expr, Int) else facts
    return expr._bind(_close(expr.at(var), inside), var, *(_close(part, facts) for part in expr.outside))
