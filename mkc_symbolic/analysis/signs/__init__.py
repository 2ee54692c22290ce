"""Proofs, limits and convergence for concrete terms. Each function returns None when it is not sure."""

from collections.abc import Iterable
from functools import partial
from typing import Any, Literal

import sympy as sp
from sympy.core.relational import Relational

from ...kernel import Theorem
from ...kernel.concrete.ends import Convergence, behaviour, limit_value
from ...kernel.definedness import obligations
from ...terms import (
    Along,
    Eq,
    ForAll,
    Ge,
    Gt,
    In,
    Int,
    Lim,
    MeasureSpace,
    NonNegative,
    NonZero,
    Positive,
    Proposition,
    free,
    unfold,
)
from ..relations import as_sign_fact, gap_of
from .calculus import by_calculus, seems_false
from .cutting import cases, smooth_pieces
from .divergence import integral_behaviour, one_sided_limit
from .goals import equation_for
from .points import is_real_number, truth_at, value_at
from .pointwise import by_normal_form
from .prover import FULL_EFFORT, Prover, context_of, within_budget
from .witness import PointSearch
from .zeros import is_admitted

__all__ = [
    "CHECKABLE",
    "FULL_EFFORT",
    "convergence",
    "counterexample",
    "identity",
    "inequality",
    "is_admitted",
    "limit",
    "limit_theorem",
    "open_questions",
    "pieces",
    "prove",
    "settle",
    "undefined_at",
]

CHECKABLE = Positive, NonNegative, NonZero, Eq, In  # the facts that can be tested at a point


def _term(value: object) -> sp.Expr:
    return unfold(sp.sympify(value, strict=True))


def prove(goal: Proposition, facts: Iterable[Proposition] = (), effort: int = FULL_EFFORT) -> Theorem | None:
    """A theorem for the goal whose hypotheses are among the facts. Effort 0 or 1 tries only what is quick."""
    context, goal = context_of(facts), unfold(goal)

    def thoroughly() -> Theorem | None:
        return None if effort > 1 and seems_false(context, goal) else context.show(goal, effort)

    theorem = within_budget(lambda: context.show(goal, min(effort, 1)) or thoroughly())
    return theorem or (by_calculus(context, goal) if effort == FULL_EFFORT else None)


def inequality(goal: Proposition, facts: Iterable[Proposition] = (), turns: Iterable[sp.Expr] = ()) -> Theorem | None:
    """As ``prove``, for a sign that may be tight. Only floats guide this search, so it soon gives up.

    ``turns`` are guesses at values of a symbol at which the term is least.
    """
    return by_calculus(context_of(facts), unfold(goal), tuple(turns))


def identity(goal: Eq, facts: Iterable[Proposition] = ()) -> Theorem | None:
    """An equation that is expected to hold, so that it is not tried at points first. Side conditions may stay open."""
    prover, effort = context_of(facts), 2 if goal.has(sp.Abs) else 0
    return within_budget(lambda: next(by_normal_form(prover, goal, 0), None) or prover.show(goal, effort))


def settle(theorem: Theorem, facts: Iterable[Proposition] = ()) -> Theorem | None:
    """The theorem with each hypothesis outside the facts proved from them."""
    context = context_of(facts)
    for hypothesis in theorem.hypotheses:  # each gets a budget of its own
        if not prove(hypothesis, context.facts):
            return None
    return within_budget(lambda: context.settle(theorem))


def _checkable(facts: Iterable[Proposition]) -> list[Proposition] | None:
    conditions = [as_sign_fact(unfold(fact)) for fact in facts]
    return conditions if all(isinstance(one, CHECKABLE) for one in conditions) else None


def counterexample(goal: Proposition, facts: Iterable[Proposition] = ()) -> dict[sp.Expr, sp.Expr] | None:
    """Exact values that meet the facts, at which the goal's terms have values and it is false."""
    goal, facts = unfold(goal), list(facts)
    while isinstance(goal, ForAll):
        goal, facts = goal.body, [*facts, In(goal.var, goal.space)]
    conditions = _checkable([goal, *facts])
    if conditions is None or prove(conditions[0], conditions[1:], 0):
        return None
    goal, *facts = conditions
    search = PointSearch([gap_of(goal)], facts)
    return next((point for point in search.points() if truth_at(goal, point) is False), None)


def undefined_at(expr: sp.Expr, facts: Iterable[Proposition] = ()) -> dict[sp.Expr, sp.Expr] | None:
    """Exact values that meet the facts, at which a term is infinite, not a number or not real."""
    term, conditions = _term(expr), _checkable(facts)
    if conditions is None or (is_admitted(term) and all(prove(one, conditions, 1) for one in obligations(term))):
        return None
    for point in PointSearch([term], conditions).points():
        value = value_at(term, point)
        if value is not None and not free(value) and is_real_number(value) is False:
            return point
    return None


def limit(
    expr: sp.Expr, var: sp.Symbol, point: sp.Expr, side: int | str | Along = 0, facts: Iterable[Proposition] = ()
) -> Any:
    """A limit, perhaps infinite. ``side`` is 1 or "+" from the right, -1 or "-" from the left, and 0 from both."""
    context, point = context_of(facts), _term(point)
    side = side.side if isinstance(side, Along) else {"+": 1, "-": -1, "+-": 0}[side] if isinstance(side, str) else side
    sides = [-sp.sign(point)] if point.is_infinite else [side] if side else [1, -1]
    values = {within_budget(partial(one_sided_limit, _term(expr), var, point, int(way), context)) for way in sides}
    return values.pop() if len(values) == 1 else None


def limit_theorem(local: Lim, facts: Iterable[Proposition] = ()) -> Theorem | None:
    """The theorem that gives a finite limit its value."""
    context = context_of(facts)
    return within_budget(lambda: context.settle(equation_for(context, unfold(local))))


def convergence(integral: Int, facts: Iterable[Proposition] = ()) -> Convergence | None:
    """Whether an integral or sum converges absolutely, diverges to one infinity, or has no value at all."""
    return within_budget(lambda: integral_behaviour(unfold(integral), context_of(facts)))


def open_questions(held: Int | Lim, facts: Iterable[Proposition] = ()) -> list[sp.Expr]:
    """Terms in the parameters whose unknown signs stand in the way of ``convergence`` or ``limit``."""
    context, asked = context_of(facts), []

    def oracle(term: sp.Expr) -> int | None:
        sign = context.sign(term)
        asked.extend([term] * (sign is None and free(term) <= free(held)))
        return sign

    within_budget(lambda: behaviour(held, oracle) if isinstance(held, Int) else limit_value(held, oracle))
    return list(dict.fromkeys(asked))


def pieces(
    expr: sp.Expr, var: sp.Symbol, space: MeasureSpace, facts: Iterable[Proposition] = ()
) -> list[tuple[MeasureSpace, sp.Expr]] | None:
    """The space in order, cut so that on each part the term has one formula, free of case distinctions in ``var``."""
    return within_budget(lambda: smooth_pieces(_term(expr), var, space, context_of(facts)))
