"""Whether a formula is real and not negative on its supports."""

from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from ..bounded import attempt
from ..errors import TimeLimit
from ..supports import Power, Supports, space_of
from ..supports.tables import value_at
from ..terms import Binder, In, Int, NonNegative, Points
from . import signs
from .abstract import signature_of
from .cases import Undecided, by_cases, is_nonnegative
from .pieces.cutting import cut, first_switch
from .probing import sample_points
from .setting import Facts, continuous_variables

_PROBES = 10
_SECONDS = 2.0  # for each search


def evidently_nonnegative(term: Any, supports: Supports) -> bool:
    """Whether the sign shows in the formula's outline, as for exp(energy). This is quick for a formula of any size."""
    if term.is_Mul or term.is_Add or isinstance(term, sp.Sum | sp.Product):
        parts = [term.function] if isinstance(term, sp.Sum | sp.Product) else term.args
        return all(evidently_nonnegative(part, supports) for part in parts)
    if isinstance(term, sp.exp | sp.cosh | sp.Abs | sp.KroneckerDelta):
        return _evidently_real(term.args[0])
    if term.is_Pow and term.exp.is_Integer and term.exp.is_even and term.exp > 0:
        return _evidently_real(term.base)
    if term.is_Pow:
        positive = term.base.is_Atom and term.base not in supports and term.base.is_positive
        return bool(positive and _evidently_real(term.exp))
    if isinstance(term, sp.Piecewise):
        return term.args[-1].cond is sp.true and all(evidently_nonnegative(value, supports) for value, _ in term.args)
    if isinstance(term, AppliedUndef):
        return signature_of(term) is not None or bool(term.is_nonnegative)
    return bool(term.is_Atom and term not in supports and term.is_nonnegative)


def _evidently_real(term: Any) -> bool:
    """An undefined function and a symbol count as real."""
    if isinstance(term, sp.Symbol | sp.Indexed | AppliedUndef):
        return term.is_real is not False
    if isinstance(term, sp.Sum | sp.Product):
        return _evidently_real(term.function)
    if term.is_Pow:
        whole = term.exp.is_Integer and term.exp > 0
        return bool(
            (whole and _evidently_real(term.base))
            or (term.base.is_Atom and term.base.is_positive and _evidently_real(term.exp))
        )
    if (
        term.is_Add
        or term.is_Mul
        or isinstance(term, sp.exp | sp.sin | sp.cos | sp.cosh | sp.tanh | sp.Abs | sp.KroneckerDelta)
    ):
        return all(map(_evidently_real, term.args))
    return bool(term.is_Atom and term.is_real)


def opaque_parts(term: Any, supports: Supports) -> tuple[Any, Facts]:
    """The term with a fresh symbol for each undefined function, and each sum or entry of symbolic index."""
    facts: list[Any] = []
    names: dict[Any, Any] = {}

    def hidden(part: Any) -> Any:
        if isinstance(part, sp.Product):  # its sign is that of its factors, as far as a proof of sign goes
            return (
                sp.Abs(hidden(sp.Dummy(real=True)))
                if is_nonnegative(hidden(part.function), tuple(facts))
                else name(part)
            )
        if isinstance(part, sp.Indexed):
            if isinstance(power := supports.get(part.base), Power):
                facts.append(In(name(part, {}), space_of(power.support)))
            return name(part, part.base.assumptions0)
        if isinstance(part, AppliedUndef):
            return name(part, {"nonnegative": True} if signature_of(part) else part.func.default_assumptions)
        if isinstance(part, Binder | sp.Sum | sp.Derivative) and part.has(AppliedUndef, sp.Indexed):
            positive = isinstance(part, Int) and is_nonnegative(hidden(part.body), ())
            return name(part, {"positive": True} if positive else {})
        return part.func(*map(hidden, part.args)) if part.has(AppliedUndef, sp.Indexed, sp.Product) else part

    def name(part: Any, assumptions: Any = None) -> Any:
        if part not in names:
            names[part] = sp.Dummy(str(part), **{**(assumptions or {}), "real": True})
        return names[part]

    return hidden(term), tuple(facts)


def proved_nonnegative(term: Any, facts: Facts) -> bool:
    """At every state, and at almost every point of a continuous variable."""
    try:
        return bool(attempt(_proved_nonnegative, term, facts, seconds=_SECONDS))
    except (TimeLimit, Undecided):
        return False


def _proved_nonnegative(term: Any, facts: Facts) -> bool:
    if is_nonnegative(term, facts):
        return True
    last = next((fact for fact in reversed(facts) if isinstance(fact, In) and term.has(fact.term)), None)
    if last is None or (first_switch(term) is None and not isinstance(last.space, Points) and not term.has(sp.Pow)):
        return False

    def on_each_piece(subject: Any, facts: Facts) -> Any:
        pieces = cut(_with_poles_cut(subject[0], last.term), last.term, subject[1], facts)
        holds = (is_nonnegative(value, (*facts, In(last.term, part))) for part, value in pieces)
        return sp.Integer(all(holds))

    others = tuple(fact for fact in facts if fact != last)
    return bool(by_cases(on_each_piece, sp.Tuple(term, last.space), others) == 1)


def _with_poles_cut(term: Any, var: Any) -> Any:
    """The term with even powers of linear terms written by Abs, so that their zeros become cuts."""
    return term.replace(
        lambda part: part.is_Pow and part.exp.is_even and part.exp.is_negative and part.base.diff(var).is_nonzero,
        lambda part: sp.Pow(sp.Abs(part.base), part.exp, evaluate=False),
    )


def fault_at(term: Any, point: dict[Any, Any], facts: Facts) -> str | None:
    """What is wrong with the value at an exact point. A continuous density may be undefined at single points."""
    try:
        value = value_at(term, point)
    except (TypeError, ValueError, ZeroDivisionError):
        return None
    if value.free_symbols or value.has(Binder):
        return None
    if value.has(sp.nan, sp.zoo, sp.oo, -sp.oo):
        return None if term.has(*continuous_variables(facts)) else "undefined"
    if value.is_real is False or (value.is_real is None and sp.im(value).is_zero is False):
        return "not real"
    return "negative" if value.is_negative else None


def probed_fault(term: Any, facts: Facts) -> tuple[dict[Any, Any], str] | None:
    for point in sample_points([term], facts, _PROBES, generic=True):
        if fault := fault_at(term, point, facts):
            return point, fault
    return None


def searched_fault(term: Any, facts: Facts) -> tuple[dict[Any, Any], str] | None:
    """A point where the term is negative or not real, however small the set of such points."""
    try:
        point = attempt(signs.counterexample, NonNegative(term), facts, seconds=_SECONDS)
        if point is not None and not _on_a_border(term, point, facts):
            return point, "negative"
        point = attempt(signs.undefined_at, term, facts, seconds=_SECONDS)
    except TimeLimit:
        return None
    fault = None if point is None else fault_at(term, point, facts)
    return None if fault is None or point is None else (point, fault)


def _on_a_border(term: Any, point: dict[Any, Any], facts: Facts) -> bool:
    """Whether the point is one where a branch of measure zero applies."""
    continuous = continuous_variables(facts)
    return any(test.has(*continuous) and test.xreplace(point) == True for test in term.atoms(sp.Eq))  # noqa: E712


def negative_at(term: Any, facts: Facts) -> dict[Any, Any] | None:
    """A point where the term is negative, if one is found."""
    if term.has(AppliedUndef) or proved_nonnegative(term, facts):
        return None
    found = probed_fault(term, facts) or searched_fault(term, facts)
    return found[0] if found and found[1] != "undefined" else None
