"""The value of one held integral, sum, derivative or limit, in one case of its parameters."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import sympy as sp

from ...analysis import signs
from ...analysis.integrals import close, closed_form
from ...analysis.signs.cutting import resolved, switch_term, switches
from ...analysis.signs.prover import context_of, within_budget
from ...analysis.signs.zeros import is_admitted
from ...bounded import remembered, within
from ...errors import ProofError, TimeLimit
from ...kernel import Theorem
from ...kernel.definedness import obligations
from ...kernel.integration import binders_in
from ...kernel.substitution import Substitution
from ...limits import CHECK_VALUE_STEPS
from ...terms import (
    Between,
    BothSides,
    Deriv,
    Eq,
    In,
    Int,
    Lim,
    Line,
    Positive,
    Proposition,
    SideCondition,
    free,
    fresh,
)
from .series import without_alternation

Facts = tuple[Proposition, ...]
_INFINITIES = {"+oo": sp.oo, "-oo": -sp.oo, "undefined": sp.nan}


@dataclass(frozen=True)
class HeldValue:
    """``term`` is finite, oo, -oo, nan for no value, or None if not known; it may still hold a finite integral.

    ``questions`` are terms in the parameters whose signs would tell more. ``lacks`` says why a proof cannot use it,
    and ``unclosed`` is then the same value with its integrals left held, if they are known to converge.
    """

    term: Any = None
    questions: tuple[Any, ...] = ()
    lacks: str = ""
    unclosed: Any = None
    theorem: Theorem | None = None  # that the held term equals ``term``, if the kernel has one

    @property
    def confirmed(self) -> Any:
        return self.unclosed if self.lacks else self.term


@remembered
def value_of(held: Any, facts: Facts) -> HeldValue:
    if isinstance(held, Int):
        return _integral(held, facts)
    return _derivative(held, facts) if isinstance(held, Deriv) else _limit(held, facts)


def _in_time(search: Any, *arguments: Any) -> Any:
    try:
        return within(CHECK_VALUE_STEPS, search, *arguments)
    except TimeLimit:
        return None


def _open_terms(term: Any) -> tuple[Any, ...]:
    return tuple(switch_term(one) for one in switches(term) if not isinstance(one, sp.Abs))


def _integral(integral: Int, facts: Facts) -> HeldValue:
    if not is_admitted(integral) and (parts := _smooth_parts(integral, facts)):
        return _total([_integral(part, facts) for part in parts])
    if (paired := without_alternation(integral, facts)) != integral:
        return HeldValue(sp.nan) if paired is sp.nan else _of_sum(paired, facts)
    outcome = _in_time(signs.convergence, integral, facts)
    if outcome in _INFINITIES:
        return (
            HeldValue()
            if outcome == "undefined" and _may_converge_conditionally(integral, facts)
            else HeldValue(_INFINITIES[outcome])
        )
    found = _in_time(closed_form, integral, facts)
    if found and not found.conditions and not found.value.has(sp.Piecewise):
        theorem = _in_time(lambda: found.theorem)
        is_proved = theorem is not None and theorem.conclusion == Eq(integral, found.value)
        lacks = "" if is_proved else f"the kernel did not confirm that {integral} = {found.value}"
        return HeldValue(found.value, lacks=lacks, unclosed=integral if outcome == "finite" else None, theorem=theorem)
    questions = [*(one.term for one in found.conditions), *_open_terms(found.value)] if found else []
    if not found and integral.body.has(Int) and (inner := _in_time(close, integral, facts)) is not None:
        outcome = _in_time(signs.convergence, inner, facts) if isinstance(inner, Int) and inner != integral else None
        if outcome in ("+oo", "-oo"):
            return HeldValue(_INFINITIES[outcome])
    return HeldValue(integral if outcome == "finite" else None, (*questions, *_questions(integral, facts, outcome)))


def _questions(integral: Int, facts: tuple[Any, ...], outcome: str | None) -> Iterator[Any]:
    """What the parameters may decide: the order of the ends, a break, whether the body has a value, or convergence."""
    terms = [*_open_terms(integral.body)]
    if is_admitted(integral):
        terms += [one.term for one in obligations(integral.body) if isinstance(one, SideCondition)]
    if len(integral.space.args) == 2:
        terms.append(integral.space.args[1] - integral.space.args[0])
    if outcome is None:
        terms += signs.open_questions(integral, facts)
    ends = [end for end in integral.space.args if not end.is_infinite]
    for term in sp.ordered(terms):
        yield from (term.xreplace({integral.var: end}) for end in ends) if integral.var in free(term) else [term]


def _smooth_parts(integral: Int, facts: Facts) -> list[Int]:
    var = fresh(integral.var.name, free(integral).union(*map(free, facts)))
    parts = [Int(body, var, space) for space, body in signs.pieces(integral.at(var), var, integral.space, facts) or []]
    return parts if all(map(is_admitted, parts)) else []


def _total(values: list[HeldValue]) -> HeldValue:
    terms = [value.term for value in values]
    total = sp.nan if sp.nan in terms else None if None in terms else sp.Add(*terms)
    if total is not None and total.has(sp.oo, -sp.oo) and not total.has(Int):
        total = total.as_coeff_Add()[0]
    questions = tuple(question for value in values for question in value.questions)
    confirmed = [value.confirmed for value in values]
    lacks = next((value.lacks for value in values if value.lacks), "")
    unclosed = (
        None
        if None in confirmed or total is None
        else total
        if total.is_Atom and not total.is_finite
        else sp.Add(*confirmed)
    )
    return HeldValue(total, questions, lacks, unclosed)


def _of_sum(total: Any, facts: Facts) -> HeldValue:
    return _total(
        [_integral(part, facts) if isinstance(part, Int) else HeldValue(part) for part in sp.Add.make_args(total)]
    )


def _may_converge_conditionally(integral: Int, facts: Facts) -> bool:
    """Users mean sin(x)/x as an improper integral, although it has no Lebesgue integral."""
    var, waves = integral.var, integral.body.atoms(sp.sin, sp.cos)
    if integral.space.is_finite_set or not any(var in free(wave) for wave in waves):
        return False
    envelope = integral.body.xreplace({wave: sp.Dummy(positive=True) for wave in waves if var in free(wave)})
    far = [signs.limit(envelope, var, end, 0, facts) for end in integral.space.args if end.is_infinite]
    return bool(far) and all(value is None or value == 0 for value in far)


def _closed_body(local: Any, var: Any, facts: Facts) -> HeldValue:
    """The body of a derivative or limit, with the values of its held terms put in."""
    body = local.at(var)
    values = {held: value_of(held, facts) for held in binders_in(body)}
    total = _total(list(values.values()))
    if all(value.term is not None and is_admitted(value.term) and not value.term.has(Int) for value in values.values()):
        return HeldValue(_put_in(body, {held: value.term for held, value in values.items()}, facts), lacks=total.lacks)
    return HeldValue(None, total.questions)


def _put_in(body: sp.Expr, values: dict[Any, sp.Expr], facts: Facts) -> sp.Expr | None:
    """None if a value cancels a divisor, or the like, that may be zero."""
    names = {held: sp.Dummy(real=True) for held in values}
    if not values or not is_admitted(body):  # then every need of the typed body is proved apart
        return body.xreplace(values)
    try:
        term, lost = Substitution({names[held]: values[held] for held in names}).apply(body.xreplace(names), False)
    except ProofError:
        return None
    return term if all(signs.prove(one, facts) for one in lost) else None


def neighbourhoods(point: Any, side: int, facts: Facts) -> Iterator[Between]:
    """Open intervals, ever smaller, that hold the point or, from one side, end at it."""
    if point.is_infinite:
        yield from (Between(start, sp.oo) if point is sp.oo else Between(-sp.oo, -start) for start in (0, 1, 10**6))
        return
    halves = [Between(0, sp.oo), Between(-sp.oo, 0)]
    own = [Between(*context_of(facts).ends(point))] if point.is_Symbol else []
    for space in dict.fromkeys([*own, *halves, Line]):
        if signs.prove(In(point, space), facts, 1):
            yield space
    for step in sp.S.Half, sp.Rational(1, 1000):
        yield Between(point - step * int(side <= 0), point + step * int(side >= 0))


def _near(local: Any, side: int, facts: Facts) -> tuple[Any, HeldValue]:
    var, questions = fresh(local.var.name, free(local).union(*map(free, facts))), []
    for space in neighbourhoods(local.point, side, facts):
        body = _closed_body(local, var, (*facts, In(var, space)))
        if body.term is not None:
            return var, body
        questions += [term.xreplace({var: local.point}) for term in body.questions]
        if any(map(free, questions)):
            break
    return var, HeldValue(None, tuple(questions))


def _limit(local: Lim, facts: Facts) -> HeldValue:
    values = []
    for side in [local.direction.side] if local.direction.side or local.point.is_infinite else [1, -1]:
        var, body = _near(local, side, facts)
        if body.term is None:
            return body
        value = signs.limit(body.term, var, local.point, side, facts)
        if value is None:
            return HeldValue(None, tuple(signs.open_questions(Lim(body.term, var, *local.outside), facts)))
        values.append(HeldValue(value, lacks=body.lacks))
    return _agreed(values, facts)


def _agreed(values: list[HeldValue], facts: Facts) -> HeldValue:
    """The common value from the two sides of a point."""
    first, last = values[0].term, values[-1].term
    if first is None or last is None:
        return HeldValue(None, values[0].questions + values[-1].questions)
    sign = "positive" if first.is_infinite or last.is_infinite else signs.sign_of(first - last, facts)
    if first == last or sign == "zero":
        return HeldValue(first, lacks=values[0].lacks or values[-1].lacks)
    return HeldValue(sp.nan) if sign in ("positive", "negative") else HeldValue(None, (first - last,))


def _derivative(local: Deriv, facts: Facts) -> HeldValue:
    var, body = _near(local, 0, facts)
    if body.term is not None and (slope := _slope(body.term, var, local.point, facts)) is not None:
        return HeldValue(slope, lacks=body.lacks)
    breaks = [switch_term(one) for one in switches(body.term)] if body.term is not None else []
    questions = [
        term for term in (*body.questions, *(one.xreplace({var: local.point}) for one in breaks)) if free(term)
    ]
    # At a break, the derivative is the limit of the difference quotient.
    centre = _closed_body(local, local.point, facts)
    if centre.term is None or free(local.point):
        return HeldValue(None, (*questions, *centre.questions))
    quotient = Lim((local.at(var) - centre.term) / (var - local.point), var, local.direction, local.point)
    value = _limit(quotient, facts)
    is_vertical = value.term is not None and value.term.is_infinite
    return (
        HeldValue(sp.nan)
        if is_vertical
        else HeldValue(value.term, (*questions, *value.questions), value.lacks or centre.lacks)
    )


def _slope(body: Any, var: Any, point: Any, facts: Facts) -> Any:
    """The derivative of a closed form, by the kernel's chain rule; None at or near a break."""
    for switch in list(switches(body)):
        level = switch_term(switch)
        sign = signs.sign_of(level.xreplace({var: point}), facts) if is_admitted(level) else None
        if sign in ("positive", "negative") and not isinstance(switch, sp.floor | sp.ceiling):
            near = context_of([*facts, Positive(level if sign == "positive" else -level)])
            body = within_budget(lambda near=near, body=body: resolved(body, near))  # type: ignore[misc]
            if body is None:
                return None
    slope = signs.limit_theorem(Deriv(body, var, BothSides, point), facts) if is_admitted(body) else None
    return slope.conclusion.rhs if slope and not slope.conclusion.rhs.has(Deriv) else None
