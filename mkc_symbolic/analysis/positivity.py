"""Whether a formula is real and not negative on its supports."""

from collections.abc import Iterable, Mapping

import sympy as sp
from sympy.core.function import AppliedUndef

from ..bounded import within
from ..errors import TimeLimit
from ..limits import POSITIVITY_STEPS
from ..supports import Supports, as_support
from ..supports.tables import value_at
from ..terms import Binder, In, Int, NonNegative, Points, Proposition
from . import signs
from .abstract import signature_of
from .cases import Undecided, by_cases
from .context import Context
from .pieces.cutting import cut, first_switch
from .probing import sample_points

_PROBES = 10


def opaque_parts(term: sp.Expr, supports: Supports) -> tuple[sp.Expr, tuple[In, ...]]:
    """The term with a fresh symbol for each undefined function, and each sum or entry of symbolic index."""
    facts: list[Proposition] = []
    names: dict[sp.Expr, sp.Expr] = {}

    def hidden(part: sp.Expr) -> sp.Expr:
        if isinstance(part, sp.Product):  # its sign is that of its factors, as far as a proof of sign goes
            factor = hidden(part.function)
            return sp.Abs(sp.Dummy(real=True)) if Context.of(facts).is_nonnegative(factor) else name(part)
        if isinstance(part, sp.Indexed):
            if part.base in supports:
                facts.append(In(name(part, {}), as_support(supports[part.base]).entry.space))
            return name(part, part.base.assumptions0)
        if isinstance(part, AppliedUndef):
            return name(part, {"nonnegative": True} if signature_of(part) else part.func.default_assumptions)
        if isinstance(part, Binder | sp.Sum | sp.Derivative) and part.has(AppliedUndef, sp.Indexed):
            positive = isinstance(part, Int) and Context().is_nonnegative(hidden(part.body))
            return name(part, {"positive": True} if positive else {})
        return part.func(*map(hidden, part.args)) if part.has(AppliedUndef, sp.Indexed, sp.Product) else part

    def name(part: sp.Expr, assumptions: Mapping[str, bool] | None = None) -> sp.Expr:
        if part not in names:
            names[part] = sp.Dummy(str(part), **{**(assumptions or {}), "real": True})
        return names[part]

    return hidden(term), tuple(facts)


def proved_nonnegative(term: sp.Expr, facts: Iterable[Proposition]) -> bool:
    """At every state, and at almost every point of a continuous variable."""
    try:
        return bool(within(POSITIVITY_STEPS, _proved_nonnegative, term, Context.of(facts)))
    except (TimeLimit, Undecided):
        return False


def _proved_nonnegative(term: sp.Expr, context: Context) -> bool:
    if context.is_nonnegative(term):
        return True
    last = next((fact for fact in reversed(tuple(context)) if isinstance(fact, In) and term.has(fact.term)), None)
    if last is None or (first_switch(term) is None and not isinstance(last.space, Points) and not term.has(sp.Pow)):
        return False

    def on_each_piece(subject: sp.Tuple, context: Context) -> sp.Expr:
        pieces = cut(_with_poles_cut(subject[0], last.term), last.term, subject[1], context)
        holds = (context.given(In(last.term, part)).is_nonnegative(value) for part, value in pieces)
        return sp.Integer(all(holds))

    others = Context.of(fact for fact in context if fact != last)
    return bool(by_cases(on_each_piece, sp.Tuple(term, last.space), others) == 1)


def _with_poles_cut(term: sp.Expr, var: sp.Symbol) -> sp.Expr:
    """The term with even powers of linear terms written by Abs, so that their zeros become cuts."""
    return term.replace(
        lambda part: part.is_Pow and part.exp.is_even and part.exp.is_negative and part.base.diff(var).is_nonzero,
        lambda part: sp.Pow(sp.Abs(part.base), part.exp, evaluate=False),
    )


def fault_at(term: sp.Expr, point: dict[sp.Expr, sp.Expr], context: Context) -> str | None:
    """What is wrong with the value at an exact point. A continuous density may be undefined at single points."""
    try:
        value = value_at(term, point)
    except (TypeError, ValueError, ZeroDivisionError):
        return None
    if value.free_symbols or value.has(Binder):
        return None
    if value.has(sp.nan, sp.zoo, sp.oo, -sp.oo):
        return None if term.has(*context.continuous) else "undefined"
    if value.is_real is False or (value.is_real is None and sp.im(value).is_zero is False):
        return "not real"
    return "negative" if value.is_negative else None


def probed_fault(term: sp.Expr, context: Context) -> tuple[dict[sp.Expr, sp.Expr], str] | None:
    for point in sample_points([term], context, _PROBES, generic=True):
        if fault := fault_at(term, point, context):
            return point, fault
    return None


def searched_fault(term: sp.Expr, context: Context) -> tuple[dict[sp.Expr, sp.Expr], str] | None:
    """A point where the term is negative or not real, however small the set of such points."""
    try:
        point = within(POSITIVITY_STEPS, signs.counterexample, NonNegative(term), context)
        if point is not None and not _on_a_border(term, point, context):
            return point, "negative"
        point = within(POSITIVITY_STEPS, signs.undefined_at, term, context)
    except TimeLimit:
        return None
    fault = None if point is None else fault_at(term, point, context)
    return None if fault is None or point is None else (point, fault)


def _on_a_border(term: sp.Expr, point: dict[sp.Expr, sp.Expr], context: Context) -> bool:
    """Whether the point is one where a branch of measure zero applies."""
    continuous = context.continuous
    return any(test.has(*continuous) and test.xreplace(point) == True for test in term.atoms(sp.Eq))  # noqa: E712


def negative_at(term: sp.Expr, facts: Iterable[Proposition]) -> dict[sp.Expr, sp.Expr] | None:
    """A point where the term is negative, if one is found."""
    context = Context.of(facts)
    if term.has(AppliedUndef) or proved_nonnegative(term, context):
        return None
    found = probed_fault(term, context) or searched_fault(term, context)
    return found[0] if found and found[1] != "undefined" else None
