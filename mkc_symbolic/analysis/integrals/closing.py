"""Closed forms of held integrals, case by case where the parameters decide the way."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import sympy as sp

from ...bounded import paced, remembered, within
from ...errors import ProofError, TimeLimit
from ...kernel import Theorem
from ...limits import INTEGRAL_QUESTIONS, LONG_STEPS, SEARCH_STEPS
from ...terms import Binder, In, Int, Named, Proposition, free, fresh, unfold
from ..cases import Fork
from ..context import Context
from .cases import joined
from .questions import NoClosedForm
from .replay import Answer
from .search import IntegralSearch
from .values import is_finite, tidied

_EFFORT = 2  # the methods ask for many signs, and fork on one that is not found soon


@dataclass(frozen=True)
class ClosedForm:
    """Wherever the facts and ``conditions`` hold, the integral converges to ``value``.

    The conditions suffice. Where one fails the integral usually diverges, but that is not claimed. ``theorems`` has the
    kernel's proof of the value, or one for each case of the parameters if the kernel cannot state them together.
    """

    value: sp.Expr
    conditions: tuple[Proposition, ...]
    theorems: tuple[Theorem, ...] = field(repr=False, compare=False)

    @property
    def theorem(self) -> Theorem | None:
        """The proof of integral = value from the facts and the conditions, unless it goes by cases."""
        return self.theorems[0] if len(self.theorems) == 1 else None


def closed_form(integral: Int, facts: Iterable[Proposition] = (), steps: int = SEARCH_STEPS) -> ClosedForm | None:
    """The value of a held integral or sum; None unless it is found within the steps, and the kernel confirms it."""
    return _closed_form(unfold(integral), tuple(facts), paced(steps))


@remembered
def _closed_form(integral: Int, facts: tuple[Proposition, ...], steps: float) -> ClosedForm | None:
    if integral.has(sp.Float, sp.I, sp.nan, sp.zoo, sp.hyper, sp.meijerg):
        return None
    try:
        found = within(steps, _derived, integral, Context(effort=_EFFORT).given(*facts))
        return ClosedForm(found.value, tuple(sorted(found.conditions, key=str)), within(LONG_STEPS, _replayed, found))
    except (NoClosedForm, ProofError, TimeLimit):
        return None


def _replayed(found: Answer) -> tuple[Theorem, ...]:
    try:
        return (found.theorem,)
    except ProofError:
        if not found.cases:
            raise
    return found.theorems


def _derived(integral: Any, context: Context, depth: int = 0) -> Answer:
    try:
        raw = IntegralSearch(context, _derived)(integral)
    except Fork as question:
        if depth >= INTEGRAL_QUESTIONS or not free(question.term):
            raise NoClosedForm from None
        return joined(integral, context, question, lambda one, known: _derived(one, known, depth + 1))
    if not is_finite(raw.value):
        raise NoClosedForm
    value = tidied(raw.value, context.given(*sorted(raw.conditions, key=str)))
    return replace(raw, value=value)


def compact(expr: Any, facts: Iterable[Any] = ()) -> Any:
    """The expression as one would print it. The two are equal wherever it has a value and the facts hold."""
    return tidied(sp.S(expr), Context(effort=_EFFORT).given(*facts))


def close(expr: Any, facts: Iterable[Any] = ()) -> Any:
    """The expression with every integral that closes under the facts replaced by its value; the rest stay held."""
    known = tuple(facts)
    closed = _close(sp.S(expr), known)
    is_one_value = closed == expr or isinstance(expr, Int) or not isinstance(closed, sp.Expr)
    return closed if is_one_value else tidied(closed, Context(effort=_EFFORT).given(*known))


def _close(expr: Any, facts: tuple[Any, ...]) -> Any:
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
