"""Pairs of laws on which an operator's contraction, computed from its definition, has a given exact sign."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice, takewhile

import sympy as sp
from sympy.logic.boolalg import Boolean

from ...analysis.context import Context
from ...analysis.pieces.cutting import is_smooth
from ...analysis.probing import sample_points, value_sets
from ...analysis.setting import Setting
from ...analysis.state_values import Unlisted
from ...bounded import seconds_left, within
from ...densities import Density
from ...densities.divergences import divergence
from ...densities.law import substituted
from ...errors import MkcError, TimeLimit
from ...limits import LONG_STEPS, SEARCH_STEPS, TRIAL_PAIRS, TRIAL_STEPS
from ...operators import Operator, contraction
from ...operators.matrices.state_lists import TooManyStates
from ...operators.operator import instance
from ...operators.rules.rule import Pair, symbols_of
from ...terms import Int
from ...verdict import Verdict

Witness = dict[str | sp.Expr, Density | sp.Expr]
BLIND = "these laws differ, and their contraction is exactly 0"
_EXPANDED = 200  # operations in a held integrand that is multiplied out
_SHOWN = 20  # operations in a contraction that is printed exactly


def rises(pair: Witness, value: sp.Expr, strictly: bool) -> Verdict:
    shown = value if sp.count_ops(value) <= _SHOWN else f"about {value.evalf(5)}"
    reason = f"on this pair the contraction is {shown}, below 0"
    return Verdict("refuted", f"the operator does not even contract: {reason}" if strictly else reason, witness=pair)


def contraction_at(operator: Operator, values: dict[sp.Expr, sp.Expr], p: Density, q: Density) -> sp.Expr:
    return within(SEARCH_STEPS, contraction, instance(operator, values) if values else operator, p, q)


def sign_of_number(value: sp.Expr) -> str | None:
    value = value.xreplace({held: sp.S.Zero for held in value.atoms(Int) if _cancels(held.body)})
    return None if value.has(Int) or value.is_finite is False else Context().sign(value)


def _cancels(body: sp.Expr) -> bool:
    """Once the positive rational factors are taken out of the logarithms."""

    def split(argument: sp.Expr) -> sp.Expr:
        content, rest = argument.as_content_primitive()
        return sp.expand_log(sp.log(content), factor=True) + sp.log(rest)

    return sp.count_ops(body) <= _EXPANDED and sp.expand_mul(body.replace(sp.log, split)) == 0


def free_constants(operator: Operator, model: Density) -> tuple[set[sp.Expr], Boolean]:
    """The symbols of the operator and of the supports, and what is asked of them."""
    symbols, where = symbols_of(operator, model)
    ends = {one for one in model.parameters if any(support.has(one) for support in model.supports.values())}
    return symbols | ends, where & model.where if ends or model.where.has(*symbols) else where


def witness(
    operator: Operator, model: Density, pairs: Iterable[Pair], signs: tuple[str, ...], obstacle: Unlisted | None = None
) -> tuple[Witness, sp.Expr] | None:
    """Two different laws, with values for the ``free_constants``, and their contraction."""
    symbols, where = free_constants(operator, model)
    values, end = next(value_sets(symbols, where, 1), {}) if symbols else {}, seconds_left() / 4

    def search() -> tuple[Witness, sp.Expr] | None:
        for pair in takewhile(lambda _: seconds_left() >= end, islice(pairs, TRIAL_PAIRS)):
            with suppress(MkcError):
                p, q = (substituted(law, values) for law in pair)
                value = contraction_at(operator, values, p, q)
                if (sign := sign_of_number(value)) in signs and (sign != "zero" or _differ(p, q)):
                    return {"p": p, "q": q, **values}, value
        return None

    with suppress(TimeLimit):  # each pair on very many states is slow, and is seldom the one
        return within(TRIAL_STEPS if isinstance(obstacle, TooManyStates) else LONG_STEPS, search)
    return None


def _differ(p: Density, q: Density) -> bool:
    """Smooth laws that differ at one inner point differ around it."""
    if p.normalized and q.normalized and p.supports == q.supports and is_smooth(gap := p.expr - q.expr):
        setting = Setting([gap], p.supports, sp.true)
        gap, context = setting.inward(gap), setting.context_on(p.supports)
        values = (gap.xreplace(point) for point in sample_points([gap], context, 3, generic=True))
        if any(sign_of_number(value) in ("positive", "negative") for value in values):
            return True
    value = within(SEARCH_STEPS, divergence, p, q)
    return value is sp.oo or sign_of_number(value) == "positive"
