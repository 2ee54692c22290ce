"""Closed forms of held integrals, case by case where the parameters decide the way."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import sympy as sp

from ...bounded import remembered
from ...errors import ProofError
from ...kernel import Theorem
from ...terms import Binder, In, Int, Named, free, fresh, unfold
from .cases import by_cases
from .context import Context, NoClosedForm, Undecided
from .replay import Answer, concluded
from .search import IntegralSearch
from .values import is_finite, tidied

CASE_DEPTH = 3  # how many questions about the parameters may be open at once


@dataclass(frozen=True)
class ClosedForm:
    """Wherever the facts and ``conditions`` hold, the integral converges to ``value``.

    The conditions suffice. Where one fails the integral usually diverges, but that is not claimed.
    """

    value: Any
    conditions: tuple[Any, ...]
    _answer: Answer = field(repr=False, compare=False)

    @cached_property
    def theorem(self) -> Theorem | None:
        """The kernel's proof of integral = value from the facts and the conditions; None if there is none."""
        try:
            return self._answer.theorem
        except ProofError:
            return None


def closed_form(integral: Any, facts: Iterable[Any] = ()) -> ClosedForm | None:
    """The value of a held integral or sum, or None if no method finds one."""
    return _closed_form(unfold(integral), tuple(facts))


@remembered
def _closed_form(integral: Any, facts: tuple[Any, ...]) -> ClosedForm | None:
    if integral.has(sp.Float, sp.I, sp.nan, sp.zoo):
        return None
    try:
        found = _derived(integral, Context(facts))
    except NoClosedForm:
        return None
    return ClosedForm(found.value, tuple(sorted(found.conditions, key=str)), found)


def _derived(integral: Any, context: Context, depth: int = 0) -> Answer:
    try:
        raw = IntegralSearch(context, _derived)(integral)
    except Undecided as question:
        if depth >= CASE_DEPTH or not free(question.term):
            raise NoClosedForm from None
        return by_cases(integral, context, question, lambda one, known: _derived(one, known, depth + 1))
    if not is_finite(raw.value):
        raise NoClosedForm
    value = tidied(raw.value, context.given(*sorted(raw.conditions, key=str)))
    return Answer(integral, value, raw.conditions, context, lambda it: concluded(it, raw.theorem))


def compact(expr: Any, facts: Iterable[Any] = ()) -> Any:
    """The expression as one would print it. The two are equal wherever it has a value and the facts hold."""
    return tidied(sp.S(expr), Context(facts))


def close(expr: Any, facts: Iterable[Any] = ()) -> Any:
    """The expression with every integral that closes under the facts replaced by its value; the rest stay held."""
    known = tuple(facts)
    closed = _close(sp.S(expr), known)
    is_one_value = closed == expr or isinstance(expr, Int) or not isinstance(closed, sp.Expr)
    return closed if is_one_value else tidied(closed, Context(known))


def _close(expr: Any, facts: tuple[Any, ...]) -> Any:
    if not expr.has(Int):
        return expr
    if isinstance(expr, Named):
        closed = _close(expr.body, facts)
        return expr if closed == expr.body else closed
    if not isinstance(expr, Binder):
        return expr.func(*(_close(argument, facts) for argument in expr.args))
    if isinstance(expr, Int) and (found := closed_form(expr, facts)) and not found.conditions:
        return found.value
    # Nothing is known of the variable of a derivative or a limit, so it must not be one of which the facts speak.
    taken = frozenset().union(*map(free, (*facts, *expr.outside)))
    var = fresh(expr.var.name, taken | free(expr)) if expr.var in taken else expr.var
    inside = (*facts, In(var, expr.space)) if isinstance(expr, Int) else facts
    return expr._bind(_close(expr.at(var), inside), var, *(_close(part, facts) for part in expr.outside))
